// The callers tab: one function, between a flamegraph of its callers and one of its callees.

import { FlameTree } from "../model/flame_tree.js";
import { formatShare } from "../model/format.js";
import { baseName, shortName } from "../model/names.js";
import { targetOfRow } from "../model/report.js";
import { nothingSelected, samplesWord, weightAndCount } from "../model/sample_word.js";
import { isPart, SANDWICH_UNZOOMED, selectionOf, WHOLE } from "../model/state.js";
import { ApiError } from "../net/api.js";
import { LIST_KEYS, swatch } from "../ui/cells.js";
import { actionsButton } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { FLAME_KEYS, Flamegraph } from "../ui/flamegraph.js";
import { createFunctionPicker } from "../ui/function_picker.js";

/**
 * @typedef {import("./index.js").ViewContext} ViewContext
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../model/report.js").Report} Report
 * @typedef {import("../model/report.js").ReportRow} Row
 * @typedef {import("../model/flame_tree.js").FlameReply} FlameReply
 *
 * @typedef {object} Subject A `callers` reply.
 * @property {{ unit: string }} event
 * @property {Row & Record<"key" | "symbol" | "module", string> & { namesakes: number }} function
 *
 * @typedef {{ list: Report, subject?: Subject, graphs: FlameReply[], rejection?: string }} Data
 */

/** @param {"callers" | "callees"} side @param {ViewContext} context */
function createHalf(side, { api, palette, update, openMenu }) {
  const isCallers = side === "callers";
  const title = isCallers ? "Callers" : "Callees";
  /** @type {FlameTree | undefined} */
  let tree;
  /**
   * The function under the first click of a double click. That click zooms, so the second may come
   * before or after the graph has changed.
   * @type {string | undefined}
   */
  let clicked;
  const graph = new Flamegraph({
    label: title,
    palette,
    // The root and the function itself, which the band between the halves shows instead.
    rowsLeftOut: 2,
    hint: "Click a frame to zoom, or double-click to put its function in the middle.",
    onMove(position, gesture) {
      const box = tree?.key.indexOf(position.selected ?? "") ?? -1;
      if (box >= 0) clicked ??= tree?.target(box)?.key;
      const own = Object.entries(position).map(([name, value]) => [`${side}_${name}`, value]);
      update({ callers_selected: "", callees_selected: "", ...Object.fromEntries(own) }, gesture);
    },
    onWiden: () => update({}, "resize"),
    onMenu: (target, at) => openMenu({ ...target, subtree: undefined }, at),
  });
  graph.element.addEventListener("mousedown", ({ detail }) => {
    if (detail < 2) clicked = undefined;
  });
  graph.element.addEventListener("dblclick", () => {
    if (clicked) update({ function: clicked, ...SANDWICH_UNZOOMED });
  });
  graph.footer.remove();
  const none = el("p", { class: "soft", hidden: true });
  const note = el("span", { class: "soft" }, "Shares of the function's total");
  const heading = el("header", {}, el("h2", {}, title), graph.crumbs, note);

  return {
    element: el("section", { class: `sandwich-half ${side}` }, heading, graph.element, none),
    graph,

    /** @param {State} state @param {string} key @param {AbortSignal} signal */
    load(state, key, signal) {
      const window = state[`${side}_window`];
      const query = {
        ...selectionOf(state),
        // Both transforms cut a stack at its outermost call of the function, so a sample counts
        // once.
        [isCallers ? "focus-callers" : "focus"]: key,
        inverted: isCallers,
        zoom: state[`${side}_zoom`],
        window: isPart(window) && String(window),
        width: graph.requestWidth(),
      };
      return api.json("flame", query, signal);
    },

    /** @param {State} state @param {FlameReply} reply */
    show(state, reply) {
      if (tree?.reply !== reply) tree = new FlameTree(reply, isCallers);
      const window = reply.zoom_found ? state[`${side}_window`] : WHOLE;
      graph.show(tree, { window, selected: state[`${side}_selected`], upward: isCallers });
      const why = isCallers
        ? "It is the outermost frame of its stacks."
        : "All of its time is in its own code.";
      fill(none, why).hidden = tree.rows.length > 2;
    },
  };
}

/** @param {Subject} subject @param {ViewContext["palette"]} palette */
function describe({ event, function: row }, palette) {
  /** @param {string} label @param {"self" | "total"} part */
  function amount(label, part) {
    const own = { weight: row[`${part}_weight`], samples: row[`${part}_samples`] };
    const share = el("b", {}, formatShare(row[`${part}_share`]));
    return el("span", {}, `${label} `, share, ` (${weightAndCount(own, event.unit)}) `);
  }
  const name = el("b", { title: row.symbol }, swatch(row, palette), shortName(row.symbol, 70));
  return [
    name,
    " ",
    el("span", {}, baseName(row.module)),
    " ",
    amount("Total", "total"),
    amount("Self", "self"),
  ];
}

/** @param {ViewContext} context @returns {import("./index.js").View<Data>} */
export function createView(context) {
  const { api, palette, openMenu } = context;
  const picker = createFunctionPicker(context);
  const halves = [createHalf("callers", context), createHalf("callees", context)];
  /** @type {Subject | undefined} */
  let shown;

  const figures = el("div", { role: "status", "aria-label": "Function" });
  const actions = actionsButton((button) => shown && openMenu(targetOfRow(shown.function), button));
  /** @param {MouseEvent} event */
  const oncontextmenu = (event) => shown && openMenu(targetOfRow(shown.function), event);
  const band = el("div", { class: "sandwich-band", oncontextmenu }, figures, actions);
  const footer = el("div");
  const empty = el("p", { class: "empty-note" });
  const graphs = el(
    "div",
    { class: "sandwich" },
    halves[0].element,
    band,
    empty,
    halves[1].element,
    footer,
  );

  /** A link may have a name that matches several functions. The heaviest is shown. */
  async function fetchSubject(
    /** @type {State} */ state,
    ref = "",
    /** @type {AbortSignal} */ signal,
  ) {
    /** @param {string} key @returns {Promise<Subject>} */
    const ask = (key) =>
      api.json("callers", { ...selectionOf(state), function: key, limit: 0 }, signal);
    const subject = await ask(ref);
    return subject.function.namesakes > 1 ? ask(subject.function.key) : subject;
  }

  const halfInUse = () => halves.find(({ graph }) => graph.target());

  return {
    element: el("div", { class: "view with-picker callers-view" }, picker.element, graphs),

    syncState: picker.syncState,
    keysDependOn: (state, key, target) => picker.keysDependOn(state, key, target, state.function),

    async load(state, signal) {
      const list = await picker.load(state, signal);
      const ref = state.function || list.rows[0]?.key;
      if (!ref) return { list, graphs: [] };
      const subject = await fetchSubject(state, ref, signal);
      const loading = halves.map((half) => half.load(state, subject.function.key, signal));
      try {
        return { list, subject, graphs: await Promise.all(loading) };
      } catch (error) {
        // Negative weights cannot be drawn, but the list and the function's figures are still
        // valid.
        if (!(error instanceof ApiError && error.status === 400)) throw error;
        return { list, subject, graphs: [], rejection: error.message };
      }
    },

    show(state, { list, subject, graphs: replies, rejection }) {
      picker.show(state, list, subject?.function.key);
      if (subject && subject !== shown) fill(figures, ...describe(subject, palette));
      shown = subject;
      band.hidden = !subject;
      const hasSamples = Boolean(subject?.function.total_samples || subject?.function.total_weight);
      graphs.classList.toggle("empty", !hasSamples || Boolean(rejection));
      fill(
        empty,
        rejection ||
          (subject
            ? samplesWord() === "samples"
              ? "No selected sample has this function."
              : "This function is in no selected stack."
            : state.list
              ? "No function is selected."
              : nothingSelected()),
      );
      for (const [index, reply] of replies.entries()) halves[index].show(state, reply);
      const { graph } = halfInUse() ?? halves[1];
      if (graph.footer.parentNode !== footer) fill(footer, graph.footer);
    },

    target() {
      const frame = !picker.element.contains(document.activeElement) && halfInUse()?.graph.target();
      if (frame) return { ...frame, subtree: undefined };
      return shown && { ...targetOfRow(shown.function), at: picker.target()?.at ?? band };
    },

    keys: [
      ["Tab", "Go to the list, the callers or the callees"],
      ["c", "Put the selected frame in the middle"],
      LIST_KEYS[1],
      ...FLAME_KEYS,
    ],

    onKey({ key }) {
      if (key === "Escape") context.update(SANDWICH_UNZOOMED);
    },
  };
}
