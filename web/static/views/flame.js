// The flamegraph tab: its toolbar and search, around the flamegraph component.
import { FlameTree } from "../model/flame_tree.js";
import { countOf, formatShare, formatWeight } from "../model/format.js";
import { isPart, selectionOf, UNZOOMED, WHOLE } from "../model/state.js";
import { ApiError } from "../net/api.js";
import { iconButton, searchField, segmented, toggle } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { Flamegraph } from "../ui/flamegraph.js";

/**
 * @typedef {import("./index.js").ViewContext} ViewContext
 * @typedef {import("../model/state.js").State} State
 * @typedef {{ reply: import("../model/flame_tree.js").FlameReply, searchError: string }} Data
 */

/** @param {ViewContext["update"]} update @param {Flamegraph} graph */
function createSearch(update, graph) {
  /** @type {number[]} */
  let matches = [];
  let current = -1;
  /** @param {number} by */
  function step(by) {
    if (matches.length === 0) return;
    current = (Math.max(current, by < 0 ? 0 : -1) + by + matches.length) % matches.length;
    graph.select(matches[current]);
  }

  const about = { class: "quiet", title: "Regular expression", "aria-label": "Regular expression" };
  const regex = toggle(".*", (on) => update({ regex: on }), about);
  /** @param {string} search */
  const onInput = (search) => update({ search }, "search");
  const field = searchField("Search functions", onInput, regex.element);
  field.input.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Enter") step(shiftKey ? -1 : 1);
  });
  const result = el("span", { class: "flame-matched", role: "status", "aria-label": "Matches" });
  const previous = iconButton("up", "Previous match", () => step(-1));
  const next = iconButton("down", "Next match", () => step(1));

  return {
    element: el("div", { class: "flame-search" }, result, field.element, previous, next),
    step,
    /** @param {State} state */
    reflect(state) {
      field.set(state.search);
      regex.set(state.regex);
    },
    /** @param {FlameTree} tree @param {State} state @param {string} error */
    show(tree, { window, selected }, error) {
      const { search, total, event } = tree.reply;
      matches = search ? tree.matchesIn(tree.spanOf(window)) : [];
      current = matches.findIndex((box) => tree.key[box] === selected);
      previous.disabled = next.disabled = matches.length === 0;
      field.input.setAttribute("aria-invalid", String(Boolean(error)));
      result.title = error;
      if (error) fill(result, el("span", { class: "danger" }, error));
      else if (!search?.samples) fill(result, search ? "No matches" : "");
      else {
        const drawn = matches.filter((box) => !tree.isRun(box)).length;
        const place = current >= 0 && current < drawn ? `${current + 1} of ` : "";
        const hidden = drawn < matches.length ? ", more too thin to draw" : "";
        const share = el("b", {}, formatShare(search.weight / total.weight));
        fill(result, share, ` matched · ${place}${drawn} in view${hidden}`);
        result.title = `${formatWeight(search.weight, event.unit)}, ${countOf(search.samples, "sample")}`;
      }
    },
  };
}

/** @param {ViewContext} context @returns {import("./index.js").View<Data>} */
export function createView({ api, summary, palette, update, warn }) {
  /** @type {FlameTree | undefined} */
  let tree;
  const graph = new Flamegraph({
    label: "Flamegraph",
    palette,
    onMove: update,
    onWiden: () => update({}, "resize"),
  });
  const search = createSearch(update, graph);
  const layout = segmented("Layout", { icicle: "Icicle", flame: "Flame" }, (value) =>
    update({ layout: value }),
  );
  const inverted = toggle("Inverted", (on) => update({ inverted: on, ...UNZOOMED }), {
    class: "checkbox",
    title: "Start from the functions that were running, and show their callers",
  });
  const splits = { none: "Merged", process: "Processes", thread: "Threads" };
  const split = segmented("Split", splits, (value) => update({ split: value, ...UNZOOMED }));
  split.element.hidden = summary.threads === 0;
  const controls = [layout, inverted, split, search].map((control) => control.element);
  const toolbar = el("div", { class: "toolbar" }, ...controls);

  return {
    element: el("div", { class: "view" }, toolbar, graph.element),

    reflect(state) {
      layout.set(state.layout);
      inverted.set(state.inverted);
      split.set(state.split);
      search.reflect(state);
    },

    async load(state, signal) {
      const query = {
        ...selectionOf(state),
        inverted: state.inverted,
        split: state.split,
        zoom: state.zoom,
        window: isPart(state.window) && String(state.window),
        width: graph.widthToAsk(),
      };
      const searched = { search: state.search, regex: state.regex && state.search !== "" };
      try {
        return {
          reply: await api.json("flame", { ...query, ...searched }, signal),
          searchError: "",
        };
      } catch (error) {
        // A pattern is often invalid while it is being typed, and the graph should stay.
        if (!(error instanceof ApiError && error.status === 400 && state.search)) throw error;
        return { reply: await api.json("flame", query, signal), searchError: error.message };
      }
    },

    show(state, { reply, searchError }) {
      if (tree?.reply !== reply) tree = new FlameTree(reply, state.inverted);
      const isLost = state.zoom !== "" && !reply.zoom_found;
      if (isLost) warn("The link zooms to a frame that is not in this graph, so all is shown.");
      const shown = isLost ? { ...state, window: WHOLE } : state;
      search.show(tree, shown, searchError);
      graph.show(tree, { ...shown, upward: state.layout === "flame" });
    },

    onKey({ key }) {
      if (key === "Escape") graph.zoomOut();
      if (key === "n" || key === "N") search.step(key === "n" ? 1 : -1);
    },
  };
}
