// The flamegraph tab: its toolbar and search, around the flamegraph component.

import { FlameTree } from "../model/flame_tree.js";
import { relocate } from "../model/relocate.js";
import { isSameAmount, isSome } from "../model/sample_word.js";
import { CORRECTION, isPart, selectionOf, UNZOOMED, WHOLE } from "../model/state.js";
import { segmented, splitControl, toggle } from "../ui/controls.js";
import { el } from "../ui/dom.js";
import { createSearch, withSearch } from "../ui/flame_search.js";
import { FLAME_KEYS, Flamegraph } from "../ui/flamegraph.js";

/**
 * @typedef {import("./index.js").ViewContext} ViewContext
 * @typedef {{ reply: import("../model/flame_tree.js").FlameReply, searchError: string }} Data
 */

/**
 * The changes that keep the zoom and the selection on their frames, if a transform moved them.
 * @param {import("../model/state.js").State} state
 * @param {FlameTree} before @param {FlameTree} tree @param {boolean} isUndo
 */
function followFrames(state, before, tree, isUndo) {
  if (!isSameAmount(before.reply.total, tree.reply.total)) return undefined;
  /** @param {string} hash */
  function follow(hash) {
    const old = before.key.indexOf(hash);
    if (old < 0 || tree.key.includes(hash)) return hash;
    const path = before
      .pathTo(old)
      .slice(1)
      .map((box) => before.frame(box));
    return tree.zoomKey(relocate(tree, path, isUndo));
  }
  const [zoom, selected] = [state.zoom, state.selected].map(follow);
  if (zoom === state.zoom && selected === state.selected) return undefined;
  const key = selected && tree.frame(tree.key.indexOf(selected)).key;
  return { zoom, selected, function: key || state.function };
}

/** @param {ViewContext} context @returns {import("./index.js").View<Data>} */
export function createView({ api, summary, palette, update, warn, openMenu }) {
  /** @type {FlameTree | undefined} */
  let tree;
  let transformCount = 0;
  const graph = new Flamegraph({
    label: "Flamegraph",
    palette,
    onMove(change, gesture) {
      const key = change.selected && tree?.frame(tree.key.indexOf(change.selected)).key;
      update(key ? { ...change, function: key } : change, gesture);
    },
    onMenu: openMenu,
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
  const controls = [layout, inverted, split, search].map((control) => control.element);
  const toolbar = el("div", { class: "toolbar" }, ...controls);

  return {
    element: el("div", { class: "view" }, toolbar, graph.element),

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
      return withSearch(state, (search) => api.json("flame", { ...query, ...search }, signal));
    },

    show(state, { reply, searchError }) {
      const before = tree;
      const added = state.transforms.length - transformCount;
      transformCount = state.transforms.length;
      if (tree?.reply !== reply) tree = new FlameTree(reply, state.inverted);
      const moved = before && added !== 0 && followFrames(state, before, tree, added < 0);
      if (moved) return update(moved, CORRECTION);

      const isLost = state.zoom !== "" && !reply.zoom_found;
      // A transform may drop the zoomed frame on purpose, and undoing it brings the zoom back.
      if (isLost && state.transforms.length === 0 && isSome(reply.total)) {
        warn("The zoomed frame is not in this graph, so the whole graph is shown.");
      }
      const shown = isLost ? { ...state, window: WHOLE } : state;
      search.show(tree, shown, searchError);
      graph.show(tree, { ...shown, upward: state.layout === "flame" });
    },

    target: () => graph.target(),
    keys: [...FLAME_KEYS, ["n N", "Next and previous match"]],

    onKey({ key }) {
      if (key === "Escape") graph.zoomOut();
      if (key === "n" || key === "N") search.step(key === "n" ? 1 : -1);
    },
  };
}
