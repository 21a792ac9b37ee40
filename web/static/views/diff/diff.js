// The Compare tab: the verdict, the two sides, a differential flamegraph, the table of changes and
// the selected function's source.

import { DiffTree } from "../../model/change.js";
import { DIFF_UNZOOMED, isPart, selectionOf, UNZOOMED, WHOLE } from "../../model/state.js";
import { spanFromText } from "../../model/time_span.js";
import { COUNTS_TITLE } from "../../model/verdict.js";
import { LIST_KEYS } from "../../ui/cells.js";
import { createClockSwitch } from "../../ui/clock_switch.js";
import { message, segmented, setOptions, toggle } from "../../ui/controls.js";
import { el, fill, prose } from "../../ui/dom.js";
import { createSearch, withSearch } from "../../ui/flame_search.js";
import { TRUNK_KEY } from "../../ui/flame_trunk.js";
import { FLAME_KEYS, Flamegraph } from "../../ui/flamegraph.js";
import { createChangeTable } from "./change_table.js";
import { createChangedSource } from "./changed_source.js";
import { differentialLook, matchedOf } from "./look.js";
import { createSides, isInvalidComparison } from "./sides.js";
import { createVerdict } from "./verdict.js";

/**
 * @typedef {import("../../model/state.js").State} State
 *
 * @typedef {object} Data
 * @property {import("./sides.js").SidesData} sides
 * @property {{ reply: import("../../model/change.js").DiffFlameReply, searchError: string }} [flame]
 * @property {import("./change_table.js").Page} [rows]
 * @property {import("./changed_source.js").Data} [lines]
 * @property {string} [rejection] why these sides cannot be compared
 */

/** @param {State} state */
function rangesOverlap({ base, base_time, time }) {
  const [a, b] = [base_time, time].map(spanFromText);
  return !base && a && b && a[0] < b[1] && b[0] < a[1];
}

/** @param {string} label @param {{ element: HTMLElement }} control */
const labelled = (label, { element }) =>
  el(
    "div",
    { class: "labelled" },
    el("span", { class: "soft", "aria-hidden": "true" }, label),
    element,
  );

/** Chooses an event for the base that is not the new side's. @param {import("../index.js").ViewContext["update"]} update */
function createBaseEventPicker(update) {
  /** @type {HTMLSelectElement} */
  const select = el("select", {
    "aria-label": "Base event",
    // Two events seldom have one unit, so only their shares compare.
    onchange: () =>
      update({
        base_event: select.value,
        by: select.value ? "share" : "",
        change_page: 1,
        ...DIFF_UNZOOMED,
      }),
  });
  const element = labelled("Base event", { element: select });
  return {
    element,
    /** @param {State} state @param {string[]} events the base's @param {boolean} isRejected */
    show({ base_event }, events, isRejected) {
      const options = [...new Set(["", ...events])].map((name) => [name, name || "Same as new"]);
      setOptions(select, options, base_event);
      element.hidden = !base_event && events.length < (isRejected ? 1 : 2);
    },
  };
}

/** @param {import("../index.js").ViewContext} context @returns {import("../index.js").View<Data>} */
export function createView(context) {
  const { palette, update, warn, openMenu } = context;
  /** @type {DiffTree} */
  let tree;
  let lit = "";
  const sides = createSides(context);
  const table = createChangeTable(context);
  const verdict = createVerdict();
  const source = createChangedSource(context, table.focus);
  const graph = new Flamegraph({
    label: "Differential flamegraph",
    palette,
    look: differentialLook(
      () => tree,
      () => lit,
    ),
    onMove(change, gesture) {
      const named = Object.entries(change).map(([name, value]) => [`diff_${name}`, value]);
      const box = tree.key.indexOf(change.selected ?? "");
      const selects = "selected" in change && {
        lit: "",
        function: box < 0 ? "" : tree.frame(box).key,
      };
      update({ ...Object.fromEntries(named), ...selects }, gesture);
    },
    onMenu: openMenu,
    onWiden: () => update({}, "resize"),
  });
  const search = createSearch(update, graph);
  const by = segmented("Measure", { weight: "By cost", share: "By share" }, (value) =>
    update({ by: value, diff_window: WHOLE, change_page: 1 }),
  );
  const counts = toggle(COUNTS_TITLE, (on) => update({ counts: on }), {
    class: "checkbox",
    title: "Estimate the noise of folded stacks from their values",
    hidden: "",
  });
  const widths = segmented("Widths", { both: "Both", base: "Base", new: "New" }, (value) =>
    update({ widths: value, diff_window: WHOLE }),
  );
  const layout = segmented("Layout", { icicle: "Icicle", flame: "Flame" }, (value) =>
    update({ layout: value }),
  );
  layout.element.classList.add("wide-only");
  const inverted = toggle("Inverted", (on) => update({ inverted: on, ...UNZOOMED }), {
    class: "checkbox",
    title: "Start from the innermost functions, and show their callers",
  });
  const baseEvent = createBaseEventPicker(update);
  const clock = createClockSwitch(context);
  const controls = [
    baseEvent.element,
    by.element,
    counts.element,
    labelled("Widths", widths),
    layout.element,
    inverted.element,
    clock.element,
  ];
  const toolbar = el("div", { class: "toolbar" }, ...controls, search.element);
  const results = el(
    "div",
    { class: "diff-results" },
    graph.element,
    table.element,
    source.element,
  );
  const notice = el("div", { class: "diff-notice" });
  const element = el(
    "div",
    { class: "view diff" },
    verdict.element,
    sides.element,
    toolbar,
    results,
    notice,
  );

  /** @param {State} state @param {NonNullable<Data["flame"]>} flame */
  function showGraph(state, { reply, searchError }) {
    if (tree?.reply !== reply) tree = new DiffTree(reply, state.inverted);
    const isLost = state.diff_zoom !== "" && !reply.zoom_found;
    if (isLost) warn("The zoomed frame is not in this graph, so the whole graph is shown.");
    else if (rangesOverlap(state))
      warn("The two ranges overlap, which makes any change look smaller.");
    const place = { window: isLost ? WHOLE : state.diff_window, selected: state.diff_selected };
    lit = state.lit;
    search.show(tree, { ...state, ...place }, searchError, matchedOf(tree));
    graph.show(tree, { ...place, trunk: state.diff_trunk, upward: state.layout === "flame" });
  }

  return {
    element,

    syncState(state) {
      for (const part of [sides, search, table, source, clock]) part.syncState(state);
      if (state.by) by.set(state.by);
      counts.set(state.counts);
      widths.set(state.widths);
      layout.set(state.layout);
      inverted.set(state.inverted);
    },

    async load(state, signal) {
      const chosen = await sides.load(state, signal);
      const ask = sides.requesterOf(state, chosen, signal);
      if (!ask) return { sides: chosen };
      results.hidden = false;
      const query = {
        widths: state.widths,
        inverted: state.inverted,
        zoom: state.diff_zoom,
        window: isPart(state.diff_window) && String(state.diff_window),
        width: graph.requestWidth(),
      };
      results.hidden = notice.hasChildNodes();
      try {
        const [flame, rows, lines] = await Promise.all([
          withSearch(state, (text) => ask("flame", { ...query, ...text })),
          table.load(state, (page) => ask("table", page)),
          source.load(state, (chosen) => ask("source", chosen)),
        ]);
        return { sides: chosen, flame, rows, lines };
      } catch (error) {
        if (!(error instanceof Error && isInvalidComparison(error))) throw error;
        return { sides: chosen, rejection: error.message };
      }
    },

    show(state, { sides: chosen, flame, rows, lines, rejection }) {
      verdict.show(rows?.reply);
      sides.show(chosen);
      baseEvent.show(state, chosen.baseEvents, Boolean(rejection));
      const standIn = rejection
        ? message("These sides cannot be compared", el("p", {}, ...prose(rejection)))
        : !flame && sides.placeholder(state);
      if (notice.firstChild !== standIn) fill(notice, standIn);
      results.hidden = !flame;
      // The error may be about the measure, so its control must stay visible.
      toolbar.hidden = !flame && !rejection;
      counts.element.hidden = !state.counts && rows?.reply.noise_known !== false;
      source.show(state, lines);
      if (flame) showGraph(state, flame);
      if (!rows) return;
      by.set(rows.reply.by);
      table.show(state, rows);
    },

    keysDependOn: (state) => [
      selectionOf(state),
      table.rowsOf(state),
      [state.base, state.base_time, state.base_event, state.by, state.counts, state.inverted],
      [state.search, state.regex],
    ],

    target() {
      if (results.hidden) return undefined;
      return table.element.matches(":focus-within")
        ? table.target()
        : (graph.target() ?? table.target());
    },
    keys: [
      ...FLAME_KEYS,
      TRUNK_KEY,
      ["n N", "Next and previous match"],
      ...LIST_KEYS,
      ["v", "Go to the selected function's lines; Escape closes them"],
    ],

    onKey(event) {
      const { key } = event;
      if (key === "/") {
        event.preventDefault();
        // The first field of the view is in the menu of profiles, which is closed.
        const field = (results.hidden ? notice : toolbar).querySelector("input");
        field?.focus();
        field?.select();
      }
      if (results.hidden) return;
      if (key === "e") graph.toggleTrunk();
      if (key === "v") source.focus();
      if (key === "Escape") graph.zoomOut();
      if (key === "n" || key === "N") search.step(key === "n" ? 1 : -1);
    },
  };
}
