// A flamegraph for any view. It fetches nothing and owns no state: it shows the tree it is given
// and reports where the user wants to go.

import { paintFlame } from "../draw/flame_painter.js";
import { NONE } from "../model/flame_tree.js";
import { trunksOf } from "../model/flame_trunk.js";
import { magnify, pan, windowIntoRun } from "../model/flame_window.js";
import { formatCount } from "../model/format.js";
import { detailsOf } from "../model/frame_details.js";
import { isSome, nothingSelected } from "../model/sample_word.js";
import { isPart, WHOLE } from "../model/state.js";
import { el, fill } from "./dom.js";
import { FlameCanvas } from "./flame_canvas.js";
import { breadcrumbs, detailsCard, detailsLine } from "./flame_parts.js";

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

/** @type {import("../views/index.js").KeyList[number]} */
export const TRUNK_KEY = ["e", "Expand or fold the frames that nearly all samples share"];

export class Flamegraph {
  /** Set by the first `show`. @type {FlameTree} */
  #tree = /** @type {any} */ (undefined);
  /** @type {Look | undefined} */
  #look;
  #window = WHOLE;
  /** The zoomed node, which is ahead of the tree's while a reply is on its way. */
  #zoom = 0;
  #widthAsked = Number.POSITIVE_INFINITY;
  /** @type {number[][]} */
  #trunks = [];
  #isTrunkOpen = false;
  /** @type {HTMLButtonElement} */
  #trunkButton = el("button", { class: "quiet", hidden: true, onclick: () => this.toggleTrunk() });
  #options;
  #canvas;
  /** A view may move this and `footer` elsewhere. */
  crumbs = el("nav", { class: "flame-crumbs", "aria-label": "Zoom" });

  /** @param {FlamegraphOptions} options */
  constructor(options) {
    this.#options = options;
    /** @type {import("./flame_canvas.js").Owner} */
    const owner = {
      ...options,
      hint: options.hint ?? HINT,
      firstRow: this.#firstRow(),
      axis: {
        window: () => this.#window,
        span: () => this.#span(),
        magnified: (factor, anchor) => magnify(this.#window, factor, anchor),
        shifted: pan,
        slide: (window) => {
          this.#window = window;
          this.#zoom = this.#tree.reply.zoom;
          this.#move({ zoom: this.#tree.zoomKey(this.#zoom), window }, "slide");
        },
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
    };
    const heading = el("div", { class: "flame-heading" }, this.crumbs, this.#trunkButton);
    this.#canvas = new FlameCanvas(owner, heading);
    this.element = this.#canvas.element;
    this.footer = this.#canvas.footer;
  }

  requestWidth() {
    this.#widthAsked = this.#canvas.roundedWidth();
    return this.#widthAsked;
  }

  /**
   * Paints synchronously.
   * @param {FlameTree} tree
   * @param {{ window: Span, selected: string, upward: boolean, trunk?: Position["trunk"] }} settings
   *   without `trunk`, nothing is ever folded
   */
  show(tree, { window, selected, upward, trunk }) {
    const before = this.#tree;
    const { zoom, total } = tree.reply;
    const sameZoom = before?.key[before.reply.zoom] === tree.key[zoom];
    const sameSelection = (before?.key[this.#canvas.selected()] ?? "") === selected;
    this.#tree = tree;
    this.#window = window;
    this.#zoom = zoom;
    const isRefolded = this.#fold(trunk, selected);
    if (!this.#look || tree !== before || isRefolded) this.#look = this.#lookOf(tree);

    const found = tree.key.indexOf(selected);
    const box = tree.depth[found] >= this.#firstRow() ? found : NONE;
    const ifEmpty = isSome(total) ? "" : nothingSelected();
    this.#canvas.show({ tree, look: this.#look, rowCount: tree.rows.length, upward, ifEmpty }, box);
    this.#showCrumbs(sameZoom);
    if (!sameZoom) this.#canvas.reveal(tree.depth[zoom], 0.5);
    if (box !== NONE && (!sameSelection || isRefolded)) this.#canvas.reveal(tree.depth[box]);
    this.#canvas.paint();
  }

  focus() {
    this.#canvas.focus();
  }

  /** Selects a box of the shown tree, as if the user had. @param {number} box */
  select(box) {
    if (!this.#tree) return;
    this.#canvas.setSelected(box);
    this.#canvas.reveal(this.#tree.depth[box]);
    this.#move({ selected: this.#tree.key[box] }, "select");
  }

  /** Leaves the window if there is one, and else shows the whole tree. */
  zoomOut() {
    if (isPart(this.#window)) return this.#move({ window: WHOLE });
    this.#zoom = 0;
    this.#canvas.setSelected(NONE);
    this.#move({ zoom: "", window: WHOLE, selected: "" });
  }

  /** The selected function, with the place of its frame on the screen. */
  target() {
    return this.#canvas.target();
  }

  /** Folds or expands the trunk. The zoom and the selection must not be hidden by that. */
  toggleTrunk() {
    if (this.#trunks.length === 0) return;
    const tree = this.#tree;
    const box = this.#canvas.selected();
    if (!this.#isTrunkOpen) return this.#expand(box);
    const holder = this.#trunks.find((trunk) => trunk.includes(box));
    const hidesZoom = this.#trunks.some((trunk) => trunk.includes(this.#zoom));
    this.#options.onMove({
      trunk: "folded",
      ...(holder && { selected: tree.foldKey(holder) }),
      ...(hidesZoom && { zoom: "", window: WHOLE }),
    });
  }

  /** @param {number} box if it is a fold, its first frame is selected */
  #expand(box) {
    const first = this.#tree.folds.get(box)?.[0];
    this.#options.onMove({ trunk: "open", ...(first && { selected: this.#tree.key[first] }) });
  }

  /**
   * Returns whether the tree's rows have changed.
   * @param {Position["trunk"] | undefined} trunk @param {string} selected
   */
  #fold(trunk, selected) {
    const tree = this.#tree;
    this.#trunks = trunk ? trunksOf(tree) : [];
    const frames = this.#trunks.flat();
    const holdsPosition = frames.some((node) => node === this.#zoom || tree.key[node] === selected);
    this.#isTrunkOpen = trunk === "open" || holdsPosition;
    const count = this.#trunks.length > 1 ? "" : `${formatCount(frames.length)} `;
    const text = `${this.#isTrunkOpen ? "Fold" : "Expand"} ${count}shared frames`;
    fill(this.#trunkButton, text).hidden = frames.length === 0;
    this.#trunkButton.setAttribute("aria-expanded", String(this.#isTrunkOpen));
    return tree.fold(this.#isTrunkOpen ? [] : this.#trunks);
  }

  /** A trunk that a position opened stays open. @type {FlamegraphOptions["onMove"]} */
  #move(change, gesture) {
    this.#options.onMove(this.#isTrunkOpen ? { ...change, trunk: "open" } : change, gesture);
  }

  /** @param {FlameTree} tree @returns {Look} */
  #lookOf(tree) {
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
    return this.#tree.spanOf(this.#window);
  }

  /** @param {boolean} sameZoom */
  #showCrumbs(sameZoom) {
    const { crumbs } = this;
    const focused = [...crumbs.children].findIndex((each) => each.matches(":focus"));
    const onPick = (/** @type {number} */ box) => this.#zoomTo(box);
    fill(crumbs, ...breadcrumbs(this.#tree, this.#window, onPick, this.#firstRow()));
    crumbs.scrollLeft = crumbs.scrollWidth;
    const crumb = sameZoom && crumbs.children[focused];
    if (crumb instanceof HTMLButtonElement) crumb.focus({ preventScroll: true });
    else if (focused >= 0) this.focus();
  }

  /** @param {number} box @param {number} [anchor] where on the screen, as a fraction */
  #zoomTo(box, anchor) {
    const tree = this.#tree;
    if (box === NONE) return;
    if (tree.folds.has(box)) return this.#expand(box);
    const isRun = tree.isRun(box);
    const node = isRun ? tree.parent[box] : box;
    const window = isRun ? windowIntoRun(tree, box, this.#span(), anchor) : WHOLE;
    this.#zoom = node;
    this.#canvas.setSelected(tree.depth[node] < this.#firstRow() ? NONE : node);
    this.#move({ zoom: tree.zoomKey(node), window, selected: tree.key[node] });
  }

  #zoomOutOnce() {
    const tree = this.#tree;
    const above = tree.shownAs(tree.parent[this.#zoom]);
    this.#zoomTo(tree.folds.has(above) ? tree.parent[above] : above);
  }

  /** @param {number} selected @param {import("../model/flame_tree.js").Way} way */
  #step(selected, way) {
    const tree = this.#tree;
    const first = this.#firstRow();
    const from = selected === NONE ? tree.reply.zoom : selected;
    // From a hidden row, any key moves to the widest visible frame.
    let to = tree.depth[from] < first ? from : tree.step(from, way, this.#span());
    for (let row = tree.depth[from]; row < first; row++) to = tree.step(to, "child", this.#span());
    return tree.depth[to] < first ? NONE : to;
  }
}
