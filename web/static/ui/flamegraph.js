// A flamegraph for any view. It fetches nothing and owns no state: it shows the tree it is given
// and reports where the user wants to go. It needs ui/flamegraph.css.

import { keepPainted } from "../draw/canvas.js";
import { boxAtPoint, paintFlame, ROW_HEIGHT } from "../draw/flame_painter.js";
import { NONE } from "../model/flame_tree.js";
import { magnify, pan, windowIntoRun } from "../model/flame_window.js";
import { detailsOf } from "../model/frame_details.js";
import { isSome, nothingSelected } from "../model/sample_word.js";
import { isPart, WHOLE } from "../model/state.js";
import { actionsButton } from "./controls.js";
import { el, fill, isTyping } from "./dom.js";
import { breadcrumbs, detailsCard, detailsLine, legendItems } from "./flame_parts.js";
import { selectedTarget } from "./flame_target.js";
import { createTooltip } from "./tooltip.js";

/**
 * @typedef {import("../model/flame_tree.js").FlameTree} FlameTree
 * @typedef {import("../model/state.js").Span} Span
 * @typedef {{ zoom: string, window: Span, selected: string }} Position boxes are identified by their keys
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
 *
 * @typedef {object} Look How the boxes of the shown tree are coloured and described.
 * @property {import("../draw/flame_painter.js").Scene["tint"]} [tint]
 * @property {(box: number) => string} [note]
 * @property {(box: number) => Node} card for the tooltip
 * @property {(box: number) => import("./dom.js").Child[]} line for the selected box
 * @property {() => Parameters<typeof legendItems>[0]} legend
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

export class Flamegraph {
  /** @type {FlameTree | undefined} */
  #tree;
  #window = WHOLE;
  #upward = false;
  #selected = NONE;
  #hovered = NONE;
  /** The scroll offset from the root, which the element loses when it is detached. */
  #scrolled = 0;
  #widthAsked = Number.POSITIVE_INFINITY;

  #options;
  #requestPaint;
  #canvas = el("canvas");
  #rows = el("div", { class: "flame-rows" }, this.#canvas);
  #scroller = el("div", { class: "flame-scroller", tabindex: "0" }, this.#rows);
  #crumbs = el("nav", { class: "flame-crumbs", "aria-label": "Zoom" });
  #details = el("div", { class: "flame-details", role: "status", "aria-label": "Selected frame" });
  #legend = el("ul", { class: "flame-legend", "aria-label": "Legend" });
  #tooltip = createTooltip();
  #empty = el("p", { class: "empty-note", hidden: true });
  #actions = actionsButton((button) => this.#openMenu(button));

  /** @param {FlamegraphOptions} options */
  constructor(options) {
    this.#options = options;
    /** A view may move these two elsewhere. */
    this.crumbs = this.#crumbs;
    this.footer = el("div", { class: "flame-footer" }, this.#details, this.#actions, this.#legend);
    const parts = [this.#crumbs, this.#empty, this.#scroller, this.footer, this.#tooltip.element];
    this.element = el("div", { class: "flamegraph" }, ...parts);
    this.#requestPaint = keepPainted(this.#scroller, () => this.#paint());

    this.#scroller.setAttribute("role", "application");
    this.#scroller.setAttribute("aria-label", options.label);
    this.#scroller.setAttribute("aria-description", HINT);
    this.#scroller.addEventListener("scroll", () => {
      this.#scrolled = Math.abs(this.#scroller.scrollTop);
      this.#hover(undefined);
    });
    this.#scroller.addEventListener("keydown", (event) => this.#press(event));
    this.#canvas.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "touch") this.#hover(event);
    });
    this.#canvas.addEventListener("pointerleave", () => this.#hover(undefined));
    this.#canvas.addEventListener("click", (event) => {
      this.#zoomTo(this.#boxUnder(event), event.offsetX / this.#rows.clientWidth);
    });
    this.#scroller.addEventListener("contextmenu", (event) => {
      // The keyboard's menu key fires this on the focused element, and a pointer on the canvas.
      const byPointer = event.target === this.#canvas;
      const box = byPointer ? this.#boxUnder(event) : this.#selected;
      if (box === NONE || !this.#tree?.target(box)) return;
      event.preventDefault();
      this.select(box);
      this.#openMenu(byPointer ? event : undefined);
    });
    this.#canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** The width to request. It changes in steps, so that resizing rarely refetches. */
  requestWidth() {
    this.#widthAsked = Math.max(Math.ceil(this.#rows.clientWidth / 128), 1) * 128;
    return this.#widthAsked;
  }

  /**
   * Paints synchronously.
   * @param {FlameTree} tree @param {{ window: Span, selected: string, upward: boolean }} settings
   */
  show(tree, { window, selected, upward }) {
    const before = this.#tree;
    const zoom = tree.reply.zoom;
    const sameZoom = before?.key[before.reply.zoom] === tree.key[zoom];
    const sameSelection = (before?.key[this.#selected] ?? "") === selected;
    this.#tree = tree;
    this.#window = window;
    this.#upward = upward;
    this.#selected = tree.key.indexOf(selected);
    if (tree.depth[this.#selected] < this.#firstRow()) this.#selected = NONE;
    if (tree !== before) fill(this.#legend, ...legendItems(this.#look(tree).legend()));
    const focused = [...this.#crumbs.children].findIndex((each) => each.matches(":focus"));
    fill(this.#crumbs, ...breadcrumbs(tree, window, (box) => this.#zoomTo(box), this.#firstRow()));
    this.#crumbs.scrollLeft = this.#crumbs.scrollWidth;
    const crumb = sameZoom && this.#crumbs.children[focused];
    if (crumb instanceof HTMLButtonElement) crumb.focus({ preventScroll: true });
    else if (focused >= 0) this.focus();
    if (!sameSelection || tree !== before) this.#describeSelection();

    fill(this.#empty, nothingSelected()).hidden = isSome(tree.reply.total);
    this.#rows.style.height = `${(tree.rows.length - this.#firstRow()) * ROW_HEIGHT}px`;
    this.#scroller.classList.toggle("upward", upward);
    this.#scrollTo(this.#scrolled);
    if (!sameZoom) this.#reveal(zoom, 0.5);
    if (!sameSelection && this.#selected !== NONE) this.#reveal(this.#selected, 0);
    if (tree !== before) this.#hover(sameZoom ? this.#tooltip.resting() : undefined);
    this.#paint();
  }

  focus() {
    this.#scroller.focus();
  }

  /** Selects a box of the shown tree, as if the user had. @param {number} box */
  select(box) {
    if (!this.#tree) return;
    this.#selected = box;
    this.#describeSelection();
    this.#reveal(box, 0);
    this.#requestPaint();
    this.#options.onMove({ selected: this.#tree.key[box] }, "select");
  }

  /** Leaves the window if there is one, and else shows the whole tree. */
  zoomOut() {
    this.#options.onMove(
      isPart(this.#window) ? { window: WHOLE } : { zoom: "", window: WHOLE, selected: "" },
    );
  }

  /** The selected function, with the place of its frame on the screen. */
  target() {
    return selectedTarget(this.#scene(), this.#canvas);
  }

  /** @param {import("./menu.js").Place} [place] by default, the selected frame */
  #openMenu(place) {
    const target = this.target();
    this.#hover(undefined);
    if (target) this.#options.onMenu(target, place ?? target.at);
  }

  /** @param {FlameTree} tree @returns {Look} */
  #look(tree) {
    return (
      this.#options.look ?? {
        card: (box) => detailsCard(detailsOf(tree, box)),
        line: (box) => detailsLine(detailsOf(tree, box)),
        legend: () => this.#options.palette.legendOf(tree),
      }
    );
  }

  #firstRow() {
    return this.#options.rowsLeftOut ?? 0;
  }

  #describeSelection() {
    this.#actions.disabled = !this.target();
    if (!this.#tree || this.#selected === NONE) fill(this.#details, this.#options.hint ?? HINT);
    else fill(this.#details, ...this.#look(this.#tree).line(this.#selected));
  }

  /** @param {number} scrolled */
  #scrollTo(scrolled) {
    this.#scroller.scrollTop = this.#upward ? -scrolled : scrolled;
    this.#scrolled = Math.abs(this.#scroller.scrollTop);
  }

  /** @param {number} box @param {number} beyond the share of the height to keep for its children */
  #reveal(box, beyond) {
    const near = ((this.#tree?.depth[box] ?? 0) - this.#firstRow()) * ROW_HEIGHT;
    const least = near + ROW_HEIGHT - this.#scroller.clientHeight * (1 - beyond);
    this.#scrollTo(Math.min(Math.max(this.#scrolled, least), near));
  }

  /** @returns {import("../draw/flame_painter.js").Scene | undefined} */
  #scene() {
    return (
      this.#tree && {
        tree: this.#tree,
        palette: this.#options.palette,
        span: this.#tree.spanOf(this.#window),
        width: this.#rows.clientWidth,
        height: this.#scroller.clientHeight,
        scrolled: this.#scrolled + this.#firstRow() * ROW_HEIGHT,
        upward: this.#upward,
        selected: this.#selected,
        hovered: this.#hovered,
        tint: this.#options.look?.tint,
        note: this.#options.look?.note,
      }
    );
  }

  #paint() {
    const scene = this.#scene();
    if (!scene?.width) return;
    paintFlame(this.#canvas, scene);
    if (scene.width > this.#widthAsked) this.#options.onWiden();
  }

  /** @param {MouseEvent} event */
  #boxUnder({ clientX, clientY }) {
    const scene = this.#scene();
    const { left, top } = this.#canvas.getBoundingClientRect();
    return scene ? boxAtPoint(scene, clientX - left, clientY - top) : NONE;
  }

  /** @param {MouseEvent | undefined} event */
  #hover(event) {
    const box = event ? this.#boxUnder(event) : NONE;
    if (box !== this.#hovered || !event) this.#requestPaint();
    this.#hovered = box;
    this.#canvas.classList.toggle("over-frame", box !== NONE);
    if (!event || !this.#tree || box === NONE) this.#tooltip.hide();
    else this.#tooltip.show(event, this.#look(this.#tree).card(box));
  }

  /** @param {number} box @param {number} [anchor] where on the screen, as a fraction */
  #zoomTo(box, anchor) {
    const tree = this.#tree;
    if (!tree || box === NONE) return;
    const isRun = tree.isRun(box);
    const node = isRun ? tree.parent[box] : box;
    const window = isRun ? windowIntoRun(tree, box, tree.spanOf(this.#window), anchor) : WHOLE;
    this.#options.onMove({ zoom: tree.zoomKey(node), window, selected: tree.key[node] });
  }

  /** Stretches the current frames until more detailed ones arrive. @param {Span} window */
  #slide(window) {
    if (!this.#tree || String(window) === String(this.#window)) return;
    this.#window = window;
    this.#hover(undefined);
    this.#options.onMove({ zoom: this.#tree.zoomKey(this.#tree.reply.zoom), window }, "slide");
  }

  /** Browsers report a pinch on a trackpad as Ctrl with the wheel. @param {WheelEvent} event */
  #wheel(event) {
    const width = this.#rows.clientWidth;
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : ROW_HEIGHT;
    if (event.ctrlKey || event.metaKey) {
      const factor = 2 ** Math.min(Math.max((-event.deltaY * unit) / 70, -1), 1);
      this.#slide(magnify(this.#window, factor, event.offsetX / width));
    } else if (isPart(this.#window) && Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.#slide(pan(this.#window, (event.deltaX * unit) / width));
    } else return;
    event.preventDefault();
  }

  /**
   * @param {FlameTree} tree @param {number} from
   * @param {Parameters<FlameTree["step"]>[1]} way @param {Span} span
   */
  #step(tree, from, way, span) {
    const first = this.#firstRow();
    // From a hidden row, any key moves to the widest visible frame.
    let to = tree.depth[from] < first ? from : tree.step(from, way, span);
    for (let row = tree.depth[from]; row < first; row++) to = tree.step(to, "child", span);
    if (tree.depth[to] >= first) this.select(to);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const tree = this.#tree;
    if (!tree || isTyping(event)) return;
    const span = tree.spanOf(this.#window);
    const from = this.#selected === NONE ? tree.reply.zoom : this.#selected;
    const isZoomedTo = this.#selected === tree.reply.zoom && !isPart(this.#window);
    /** @param {Parameters<FlameTree["step"]>[1]} way */
    const step = (way) => this.#step(tree, from, way, span);
    const middle = (tree.start[from] + tree.weight[from] / 2 - span[0]) / (span[1] - span[0]);
    /** @param {number} factor */
    const zoomBy = (factor) =>
      this.#slide(magnify(this.#window, factor, middle >= 0 && middle <= 1 ? middle : 0.5));
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => step(this.#upward ? "child" : "parent"),
      ArrowDown: () => step(this.#upward ? "parent" : "child"),
      ArrowLeft: () => (event.shiftKey ? this.#slide(pan(this.#window, -0.5)) : step("left")),
      ArrowRight: () => (event.shiftKey ? this.#slide(pan(this.#window, 0.5)) : step("right")),
      Enter: () => (isZoomedTo ? this.#openMenu() : this.#zoomTo(from)),
      Backspace: () => this.#zoomTo(tree.parent[tree.reply.zoom]),
      "+": () => zoomBy(2),
      "=": () => zoomBy(2),
      "-": () => zoomBy(0.5),
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  }
}
