// The flamegraph tab: its toolbar and search, around the flamegraph component.

import { FlameTree } from "../model/flame_tree.js";
import { selectionOfZoom } from "../model/flame_zoom.js";
import { followFrames } from "../model/relocate.js";
import { isSome } from "../model/sample_word.js";
import { CORRECTION, isPart, selectionOf, UNZOOMED, WHOLE } from "../model/state.js";
import { iconButton, segmented, splitControl, toggle } from "../ui/controls.js";
import { el } from "../ui/dom.js";
import { createSearch, withSearch } from "../ui/flame_search.js";
import { TRUNK_KEY } from "../ui/flame_trunk.js";
import { FLAME_KEYS, Flamegraph } from "../ui/flamegraph.js";

/**
 * @typedef {import("./index.js").ViewContext} ViewContext
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../model/flame_tree.js").FlameReply} FlameReply
 * @typedef {{ reply: FlameReply, searchError: string, moved?: Partial<State> }} Data
 */

/** @param {ViewContext} context @returns {import("./index.js").View<Data>} */
export function createView({ api, summary, palette, update, warn, openMenu }) {
  /** What is on screen. @type {{ tree: FlameTree, state: State } | undefined} */
  let shown;
  /** Hashes that were found again, and that the next graph has. @type {unknown[]} */
  let relocated = [];
  /** @param {import("./index.js").Target} target */
  const withTransforms = (target) => ({ ...target, transforms: shown?.state.transforms });
  const graph = new Flamegraph({
    label: "Flamegraph",
    palette,
    onMove(change, gesture) {
      const key = change.selected && shown?.tree.frame(shown.tree.key.indexOf(change.selected)).key;
      update(key ? { ...change, function: key } : change, gesture);
    },
    onMenu: (target, at) => openMenu(withTransforms(target), at),
    onWiden: () => update({}, "resize"),
  });
  const search = createSearch(update, graph);
  const layout = segmented("Layout", { icicle: "Icicle", flame: "Flame" }, (value) =>
    update({ layout: value }),
  );
  const inverted = toggle("Inverted", (on) => update({ inverted: on, ...UNZOOMED }), {
    class: "checkbox",
    title: "Start from the innermost functions, and show their callers",
  });
  const split = splitControl(summary, (value) => update({ split: value, ...UNZOOMED }));
  const controls = [layout, inverted, split].map((control) => control.element);
  const options = el("div", { class: "flame-options" }, ...controls);
  // A phone shows the options on request, to leave its screen to the graph.
  const more = iconButton("settings", "Graph options", () =>
    more.setAttribute("aria-expanded", String(options.classList.toggle("open"))),
  );
  more.classList.add("flame-options-button");
  more.setAttribute("aria-expanded", "false");
  const toolbar = el("div", { class: "toolbar flame-toolbar" }, options, search.element, more);

  /** @param {State} state @param {FlameReply} reply @param {AbortSignal} signal */
  function follow(state, reply, signal) {
    const [zoom, selected] = [state.zoom, state.selected].map((hash) => {
      const isLost = shown?.tree.key.includes(hash) && !reply.nodes.hash.includes(hash);
      return isLost && !relocated.includes(hash) && hash;
    });
    return shown && followFrames(api, state, shown.state, { zoom, selected }, signal);
  }

  return {
    element: el("div", { class: "view graph-view" }, toolbar, graph.element),

    syncState(state) {
      layout.set(state.layout);
      inverted.set(state.inverted);
      split.set(state.split);
      search.syncState(state);
    },

    async load(state, signal) {
      const query = {
        ...selectionOf(state),
        inverted: state.inverted,
        split: state.split,
        zoom: state.zoom,
        window: isPart(state.window) && String(state.window),
        width: graph.requestWidth(),
      };
      const data = await withSearch(state, (text) =>
        api.json("flame", { ...query, ...text }, signal),
      );
      return { ...data, moved: await follow(state, data.reply, signal) };
    },

    show(state, { reply, searchError, moved }) {
      relocated = Object.values(moved ?? {});
      if (moved) return update(moved, CORRECTION);
      const tree = shown?.tree.reply === reply ? shown.tree : new FlameTree(reply, state.inverted);
      shown = { tree, state };

      const isLost = state.zoom !== "" && !reply.zoom_found;
      // A transform may drop the zoomed frame on purpose, and undoing it brings the zoom back.
      if (isLost && state.transforms.length === 0 && isSome(reply.total)) {
        warn("The zoomed frame is not in this graph, so the whole graph is shown.");
      }
      const position = isLost ? { ...state, window: WHOLE } : state;
      search.show(tree, position, searchError);
      graph.show(tree, { ...position, upward: state.layout === "flame" });
    },

    target() {
      const target = graph.target();
      return target && withTransforms(target);
    },

    zoomed() {
      if (!shown?.tree.reply.zoom) return undefined;
      const { tree, state } = shown;
      return { name: tree.frame(tree.reply.zoom).name, selection: selectionOfZoom(tree, state) };
    },

    keysDependOn: ({ search, regex }) => [search, regex],
    keys: [...FLAME_KEYS, TRUNK_KEY, ["n N", "Next and previous match"]],

    onKey({ key }) {
      if (key === "Escape") graph.zoomOut();
      if (key === "e") graph.toggleTrunk();
      if (key === "n" || key === "N") search.step(key === "n" ? 1 : -1);
    },
  };
}
