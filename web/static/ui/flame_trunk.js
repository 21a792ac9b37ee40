// The button that folds and expands a flamegraph's trunk, and what that does to the position.
import { trunksOf } from "../model/flame_trunk.js";
import { formatCount } from "../model/format.js";
import { WHOLE } from "../model/state.js";
import { el, fill } from "./dom.js";

/**
 * @typedef {import("../model/flame_tree.js").FlameTree} FlameTree
 * @typedef {import("./flamegraph.js").Position} Position
 */

/** @type {import("../views/index.js").KeyList[number]} */
export const TRUNK_KEY = ["e", "Expand or fold the frames that nearly all samples share"];

/** @param {() => void} onclick */
export function createTrunkControl(onclick) {
  const element = el("button", { class: "quiet", hidden: true, onclick });
  /** @type {number[][]} */
  let trunks = [];
  let isOpen = false;

  return {
    element,
    isOpen: () => isOpen,

    /**
     * Folds the tree, unless that would hide the zoomed or the selected frame. Returns whether its
     * rows have changed.
     * @param {FlameTree} tree @param {Position["trunk"] | undefined} trunk @param {string} selected
     */
    show(tree, trunk, selected) {
      trunks = trunk ? trunksOf(tree) : [];
      const frames = trunks.flat();
      const isInUse = frames.some(
        (node) => node === tree.reply.zoom || tree.key[node] === selected,
      );
      isOpen = trunk === "open" || isInUse;
      const count = trunks.length > 1 ? "" : `${formatCount(frames.length)} `;
      fill(element, `${isOpen ? "Fold" : "Expand"} ${count}shared frames`);
      element.hidden = frames.length === 0;
      element.setAttribute("aria-expanded", String(isOpen));
      return tree.fold(isOpen ? [] : trunks);
    },

    /**
     * The change that folds or expands it. A selection goes from a fold to its first frame, and back.
     * @param {FlameTree} tree @param {number} box the selected one @param {number} zoom
     * @returns {Partial<Position>}
     */
    toggling(tree, box, zoom) {
      const first = tree.folds.get(box)?.[0];
      if (!isOpen) return { trunk: "open", ...(first && { selected: tree.key[first] }) };
      const holder = trunks.find((trunk) => trunk.includes(box));
      return {
        trunk: "folded",
        ...(holder && { selected: tree.foldKey(holder) }),
        ...(trunks.flat().includes(zoom) && { zoom: "", window: WHOLE }),
      };
    },
  };
}
