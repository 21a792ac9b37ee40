// A flamegraph for any view. It fetches nothing and owns no state: it shows the tree it is given
// and reports where the user wants to go.

import { paintFlame } from "../draw/flame_painter.js";
import { NONE } from "../model/flame_tree.js";
import { magnify, pan, windowIntoRun } from "../model/flame_window.js";
import { detailsOf } from "../model/frame_details.js";
import { isSome, nothingSelected } from "../model/sample_word.js";
import { isPart, WHOLE } from "../model/state.js";
import { el, fill } from "./dom.js";
import { FlameCanvas } from "./flame_canvas.js";
import { breadcrumbs, detailsCard, detailsLine } from "./flame_parts.js";
import { createTrunkControl } from "./flame_trunk.js";

/**
 * @typedef {import("../model/flame_tree.js").FlameTree} FlameTree
 * @typedef {import("../model/state.js").Span} Span
 * @typedef {import("./flame_canvas.js").Look} Look
 * @typedef {{ zoom: string, window: Span, selected: string, trunk: "folded" | "open" }} Position
 *   boxes are identified by their keys
 *
 * @typedef {object} FlamegraphOptions
 * @property {string} label for screen readers
 * @property {import("../model/palette.js").Palette} palette
 * @property {(change: Partial<Position>, gesture?: string) => void} onMove
 *   `gesture` names a move that comes in bursts, as for ViewContext.update
 * @property {() => void} onWiden called when there is space for frames that the tree omitted
 * @property {import("../views/index.js").ViewContext["openMenu"]} onMenu
 * @property {number} [rowsLeftOut] the number of rows to hide, starting at the root
 * @property {string} [hint] shown while nothing is selected
 * @property {Look} [look] by default, that of one profile
 */

const HINT = matchMedia("(hover: none)").matches
  ? "Tap a frame to zoom in and see its details. Tap one of its callers to go back."
  : "Click a frame to zoom, or right-click for more. Arrow keys move, and ? lists the keys.";

/** @type {import("../views/index.js").KeyList} */
export const FLAME_KEYS = [
  ["↑ ↓ ← →", "Select a caller, the widest callee or a neighbour"],
  ["Enter", "Zoom to the frame; press again for its menu"],
  ["Backspace", "Zoom out by one frame"],
  ["Escape", "Zoom all the way out"],
  ["+ -", "Magnify"],
  ["Shift+← Shift+→", "Move along a magnified frame"],
];

/** @extends {FlameCanvas<FlameTree>} */
export class Flamegraph extends FlameCanvas {
  #window = WHOLE;
  /** The zoomed node, which is ahead of the tree's while a reply is on its way. */
  #zoom = 0;
  #widthAsked = Number.POSITIVE_INFINITY;
  #trunk = createTrunkControl(() => this.toggleTrunk());
  #options;
  /** A view may move this and `footer` elsewhere. */
  crumbs = el("nav", { class: "flame-crumbs", "aria-label": "Zoom" });

  /** @param {FlamegraphOptions} options */
  constructor(options) {
    super({
      ...options,
      hint: options.hint ?? HINT,
      firstRow: options.rowsLeftOut,
      look: () => this.#look(),
      window: () => this.#window,
      span: () => this.#span(),
      magnified: (factor, anchor) => magnify(this.#window, factor, anchor),
      shifted: pan,
      slide: (window) => {
        this.#window = window;
        this.#zoom = this.tree.reply.zoom;
        this.#move({ zoom: this.tree.zoomKey(this.#zoom), window }, "slide");
      },
      paint: (canvas, scene) => {
        paintFlame(canvas, scene);
        if (scene.width > this.#widthAsked) options.onWiden();
      },
      select: (box) => this.select(box),
      click: (box, anchor) => this.#zoomTo(box, anchor),
      step: (from, way) => this.#step(from, way),
      isZoomedTo: (box) => box === this.#zoom && !isPart(this.#window),
      zoomTo: (box) => this.#zoomTo(box === NONE ? this.#zoom : box),
      keys: { Backspace: () => this.#zoomOutOnce() },
    });
    this.#options = options;
    this.element.prepend(el("div", { class: "flame-heading" }, this.crumbs, this.#trunk.element));
  }

  requestWidth() {
    this.#widthAsked = this.roundedWidth();
    return this.#widthAsked;
  }

  /**
   * Paints synchronously.
   * @param {FlameTree} tree
   * @param {{ window: Span, selected: string, upward: boolean, trunk?: Position["trunk"] }} settings
   *   without `trunk`, nothing is ever folded
   */
  show(tree, { window, selected, upward, trunk }) {
    const before = this.tree;
    const { zoom, total } = tree.reply;
    const sameZoom = before?.key[before.reply.zoom] === tree.key[zoom];
    const sameSelection = (before?.key[this.selected] ?? "") === selected;
    const isRefolded = this.#trunk.show(tree, trunk, selected);
    this.#window = window;
    this.#zoom = zoom;
    const found = tree.key.indexOf(selected);
    const box = tree.depth[found] >= this.#firstRow() ? found : NONE;
    const ifEmpty = isSome(total) ? "" : nothingSelected();
    const isNew = tree !== before || isRefolded;
    this.setTree(tree, box, { rowCount: tree.rows.length, ifEmpty, upward, isNew });
    this.#showCrumbs(sameZoom);
    if (!sameZoom) this.reveal(tree.depth[zoom], 0.5);
    if (box !== NONE && (!sameSelection || isRefolded)) this.reveal(tree.depth[box]);
    this.paint();
  }

  /** Selects a box of the shown tree, as if the user had. @param {number} box */
  select(box) {
    if (!this.tree) return;
    this.setSelected(box);
    this.reveal(this.tree.depth[box]);
    this.#move({ selected: this.tree.key[box] }, "select");
  }

  /** Leaves the window if there is one, and else shows the whole tree. */
  zoomOut() {
    if (isPart(this.#window)) return this.#move({ window: WHOLE });
    this.#zoom = 0;
    this.setSelected(NONE);
    this.#move({ zoom: "", window: WHOLE, selected: "" });
  }

  /** @param {number} box @returns {void} */
  toggleTrunk(box = this.selected) {
    if (this.#trunk.element.hidden) return;
    this.#options.onMove(this.#trunk.toggling(this.tree, box, this.#zoom));
  }

  /** A trunk that a position opened stays open. @type {FlamegraphOptions["onMove"]} */
  #move(change, gesture) {
    this.#options.onMove(this.#trunk.isOpen() ? { ...change, trunk: "open" } : change, gesture);
  }

  /** @returns {Look} */
  #look() {
    const { tree } = this;
    const { look, palette } = this.#options;
    // Under another look, the weights are only widths.
    const details = (/** @type {number} */ box) => ({
      ...detailsOf(tree, box),
      ...(look && { amounts: [] }),
    });
    return {
      legend: () => palette.legendOf(tree),
      ...look,
      card: (box) => (look && !tree.folds.has(box) ? look.card(box) : detailsCard(details(box))),
      line: (box) => (look && !tree.folds.has(box) ? look.line(box) : detailsLine(details(box))),
    };
  }

  #firstRow() {
    return this.#options.rowsLeftOut ?? 0;
  }

  #span() {
    return this.tree.spanOf(this.#window);
  }

  /** @param {boolean} sameZoom */
  #showCrumbs(sameZoom) {
    const { crumbs } = this;
    const focused = [...crumbs.children].findIndex((each) => each.matches(":focus"));
    const onPick = (/** @type {number} */ box) => this.#zoomTo(box);
    fill(crumbs, ...breadcrumbs(this.tree, this.#window, onPick, this.#firstRow()));
    crumbs.scrollLeft = crumbs.scrollWidth;
    const crumb = sameZoom && crumbs.children[focused];
    if (crumb instanceof HTMLButtonElement) crumb.focus({ preventScroll: true });
    else if (focused >= 0) this.focus();
  }

  /** @param {number} box @param {number} [anchor] where on the screen, as a fraction */
  #zoomTo(box, anchor) {
    const tree = this.tree;
    if (box === NONE) return;
    if (tree.folds.has(box)) return this.toggleTrunk(box);
    const isRun = tree.isRun(box);
    const node = isRun ? tree.parent[box] : box;
    const window = isRun ? windowIntoRun(tree, box, this.#span(), anchor) : WHOLE;
    this.#zoom = node;
    this.setSelected(tree.depth[node] < this.#firstRow() ? NONE : node);
    this.#move({ zoom: tree.zoomKey(node), window, selected: tree.key[node] });
  }

  #zoomOutOnce() {
    const tree = this.tree;
    const above = tree.shownAs(tree.parent[this.#zoom]);
    this.#zoomTo(tree.folds.has(above) ? tree.parent[above] : above);
  }

  /** @param {number} selected @param {import("../model/flame_tree.js").Way} way */
  #step(selected, way) {
    const tree = this.tree;
    const first = this.#firstRow();
    const from = selected === NONE ? tree.reply.zoom : selected;
    // From a hidden row, any key moves to the widest visible frame.
    let to = tree.depth[from] < first ? from : tree.step(from, way, this.#span());
    for (let row = tree.depth[from]; row < first; row++) to = tree.step(to, "child", this.#span());
    return tree.depth[to] < first ? NONE : to;
  }
}
