// A flame chart. Like the flamegraph, whose stylesheet it shares, it shows the tree that it is given
// and reports where the user wants to go.

import { keepPainted } from "../draw/canvas.js";
import { paintChart } from "../draw/chart_painter.js";
import { boxAtPoint, ROW_HEIGHT } from "../draw/flame_painter.js";
import { NONE } from "../model/flame_tree.js";
import { isSome, nothingSelected, samplesWord } from "../model/sample_word.js";
import {
  clamp,
  fractionAt,
  lengthOf,
  magnified,
  shifted,
  snap,
  spanFromText,
  textFromSpan,
  timeAt,
} from "../model/time_span.js";
import { actionsButton } from "./controls.js";
import { el, fill, isTyping } from "./dom.js";
import { watchGestures, wheelDistance, wheelFactor } from "./drag.js";
import { detailsCard, detailsLine, legendItems } from "./flame_parts.js";
import { selectedTarget } from "./flame_target.js";
import { createTooltip } from "./tooltip.js";

/**
 * @typedef {import("../model/chart_tree.js").ChartTree} ChartTree
 * @typedef {import("../model/fields.js").Span} Span
 * @typedef {{ span: string, call: string }} Position
 *
 * @typedef {object} FlameChartOptions
 * @property {import("../model/palette.js").Palette} palette
 * @property {(change: Partial<Position & { function: string }>, gesture?: string) => void} onMove with no change when
 *   there is now room for boxes that the tree left out
 * @property {import("../views/index.js").ViewContext["openMenu"]} onMenu
 */

const HINT = matchMedia("(hover: none)").matches
  ? "Pinch to zoom and drag to move. Tap a call for its details."
  : "The wheel zooms and dragging moves. Double-click a call to zoom to it, or right-click for more.";
const INTERMITTENT = { label: "on and off", color: "module-0", pattern: "broken" };
/** Rows are fetched in steps of this many, with that many to spare on each side. */
const DEPTH_STEP = 16;
const MIN_SAMPLES_ACROSS = 3;

/** @type {import("../views/index.js").KeyList} */
export const CHART_KEYS = [
  ["↑ ↓ ← →", "Select the caller, the longest callee, or the call before or after"],
  ["Enter", "Zoom to the call; press again for its menu"],
  ["+ -", "Zoom"],
  ["Shift+← Shift+→", "Move along the time axis"],
];

export class FlameChart {
  /** @type {ChartTree | undefined} */
  #tree;
  /** @type {Position} */
  #position = { span: "", call: "" };
  #hovered = NONE;
  /** The scroll offset, which the element loses when it is detached. */
  #scrolled = 0;
  #asked = { width: 0, depth: 0, depths: 0 };

  #options;
  #requestPaint;
  #ruler = el("canvas", { "aria-hidden": "true" });
  #canvas = el("canvas");
  #rows = el("div", { class: "flame-rows" }, this.#canvas);
  #scroller = el("div", { class: "flame-scroller", tabindex: "0" }, this.#rows);
  #details = el("div", { class: "flame-details", role: "status", "aria-label": "Selected frame" });
  #legend = el("ul", { class: "flame-legend", "aria-label": "Legend" });
  #tooltip = createTooltip();
  #empty = el("p", { class: "empty-note", hidden: true });
  #actions = actionsButton((button) => this.#openMenu(button));

  /** @param {FlameChartOptions} options */
  constructor(options) {
    this.#options = options;
    const footer = el("div", { class: "flame-footer" }, this.#details, this.#actions, this.#legend);
    const ruler = el("div", { class: "chart-ruler" }, this.#ruler);
    const parts = [ruler, this.#empty, this.#scroller, footer, this.#tooltip.element];
    this.element = el("div", { class: "flamegraph flame-chart" }, ...parts);
    this.#requestPaint = keepPainted(this.#scroller, () => this.#paint());

    this.#scroller.setAttribute("role", "application");
    this.#scroller.setAttribute("aria-label", "Flame chart");
    this.#scroller.setAttribute("aria-description", HINT);
    this.#scroller.addEventListener("scroll", () => this.#scrollTo(this.#scroller.scrollTop));
    this.#scroller.addEventListener("keydown", (event) => this.#press(event));
    const canvas = this.#canvas;
    watchGestures(canvas, {
      drag: (down) => this.#drag(down),
      click: (down) => this.#selectUnder(down),
      pinch: (factor, clientX) => this.magnify(factor, this.#anchor({ clientX })),
    });
    canvas.addEventListener("pointermove", (event) =>
      this.#hover(event.buttons ? undefined : event),
    );
    canvas.addEventListener("pointerleave", () => this.#hover(undefined));
    canvas.addEventListener("dblclick", (event) => this.#fit(this.#boxUnder(event)));
    this.#scroller.addEventListener("contextmenu", (event) => {
      // The keyboard's menu key fires this on the focused element, and a pointer on the canvas.
      if (event.target === canvas) this.#selectUnder(event);
      if (this.target()) event.preventDefault();
      this.#openMenu(event.target === canvas ? event : undefined);
    });
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  #visibleSize() {
    const rows = Math.ceil(innerHeight / ROW_HEIGHT / DEPTH_STEP);
    return {
      width: Math.max(Math.ceil(this.#rows.clientWidth / 128), 1) * 128,
      depth: Math.max(Math.floor(this.#scrolled / ROW_HEIGHT / DEPTH_STEP) - 1, 0) * DEPTH_STEP,
      depths: Math.min((rows + 2) * DEPTH_STEP, 256),
    };
  }

  /** The pixels and rows to request. They change in steps, to avoid frequent refetching. */
  requestSize() {
    this.#asked = this.#visibleSize();
    return this.#asked;
  }

  /** Stretches the current boxes until more detailed ones arrive. @param {Position} position */
  syncState({ span, call }) {
    const depth = call === this.#position.call ? Number.NaN : Number.parseInt(call, 10);
    this.#position = { span, call };
    if (depth >= 0) {
      const top = depth * ROW_HEIGHT;
      const least = top + ROW_HEIGHT - this.#scroller.clientHeight;
      this.#scrolled = clamp(this.#scrolled, [least, top]);
    }
    this.#requestPaint();
  }

  /** Paints synchronously. @param {ChartTree} tree */
  show(tree) {
    if (tree !== this.#tree) {
      this.#tree = tree;
      this.#hover(this.#tooltip.resting());
      const hasBroken = tree.boxes.absent.some((_, box) => tree.isIntermittent(box));
      const entries = [
        ...this.#options.palette.legendOf(tree),
        ...(hasBroken ? [INTERMITTENT] : []),
      ];
      fill(this.#legend, ...legendItems(entries));
    }
    const box = this.selected();
    fill(this.#details, ...(box === NONE ? [HINT] : detailsLine(tree.details(box))));
    this.#actions.disabled = !this.target();
    this.#empty.hidden = tree.rows.length > 0 || tree.chart.deepest > 0;
    fill(
      this.#empty,
      isSome(tree.chart.total)
        ? samplesWord() === "samples"
          ? "This thread was not sampled in this time."
          : `This thread has no ${samplesWord()} here.`
        : nothingSelected(),
    );
    this.#rows.style.height = `${(tree.chart.deepest + 1) * ROW_HEIGHT}px`;
    this.#scrollTo(this.#scrolled);
    this.#paint();
  }

  /** @returns {Span} */
  window() {
    const { limits = [0, 1], window = limits } = this.#tree?.chart ?? {};
    const asked = spanFromText(this.#position.span) ?? window;
    const [from, to] = asked.map((time) => clamp(time, limits));
    return from < to ? [from, to] : window;
  }

  selected() {
    return this.#tree?.boxAtPlace(this.#position.call) ?? NONE;
  }

  /** Selects a box, or zooms in on the start of a run. @param {number} box */
  select(box) {
    const tree = this.#tree;
    if (!tree?.isRun(box)) return this.#select(box);
    this.magnify(10, clamp(fractionAt(this.window(), tree.start[box]), [0, 1]));
  }

  target() {
    return selectedTarget(this.#scene(), this.#canvas);
  }

  /** @param {import("./menu.js").Place} [place] by default, the selected box */
  #openMenu(place) {
    const target = this.target();
    this.#hover(undefined);
    if (target) this.#options.onMenu(target, place ?? target.at);
  }

  /** @param {number} factor @param {number} [anchor] by default the selected call, or the middle */
  magnify(factor, anchor = this.#selectedAnchor()) {
    if (!this.#tree) return;
    const { limits, period_ns } = this.#tree.chart;
    const shortest = MIN_SAMPLES_ACROSS * period_ns || 1000;
    this.#slide(magnified(this.window(), factor, anchor, limits, shortest));
  }

  #selectedAnchor() {
    const box = this.selected();
    if (!this.#tree || box === NONE) return 0.5;
    const ends = this.#tree
      .timeOf(box)
      .map((time) => clamp(fractionAt(this.window(), time), [0, 1]));
    return (ends[0] + ends[1]) / 2;
  }

  /** @param {{ clientX: number }} event */
  #anchor({ clientX }) {
    const { left, width } = this.#canvas.getBoundingClientRect();
    return (clientX - left) / width;
  }

  /** @param {Span} window */
  #slide(window) {
    this.#hover(undefined);
    const isSame = String(window) === String(this.window());
    if (!isSame) this.#options.onMove({ span: textFromSpan(window) }, "slide");
  }

  /** @param {number} screens @param {Span} from */
  #pan(screens, from = this.window()) {
    if (this.#tree) this.#slide(shifted(from, screens * lengthOf(from), this.#tree.chart.limits));
  }

  /** @param {number} box */
  #fit(box) {
    if (!this.#tree || box === NONE) return;
    const span = textFromSpan(this.#tree.timeOf(box));
    this.#options.onMove({ span, call: this.#tree.placeOf(box) });
  }

  /** @param {number} box @param {number} time one within it, if not its start */
  #select(box, time = this.window()[0]) {
    const tree = this.#tree;
    if (!tree) return;
    const rounded = snap(time, lengthOf(this.window()));
    const call = box === NONE ? "" : tree.placeOf(box, Math.min(rounded, tree.end(box) - 1));
    const key = box !== NONE && tree.frame(box).key;
    this.#options.onMove(key ? { call, function: key } : { call }, "select");
    this.show(tree);
  }

  /** @param {MouseEvent} event */
  #selectUnder(event) {
    this.#select(this.#boxUnder(event), timeAt(this.window(), this.#anchor(event)));
  }

  /** @param {number} scrolled */
  #scrollTo(scrolled) {
    if (this.#scroller.scrollTop !== scrolled) this.#scroller.scrollTop = scrolled;
    this.#scrolled = Math.max(this.#scroller.scrollTop, 0);
    this.#requestPaint();
  }

  /** @returns {import("../draw/chart_painter.js").ChartScene | undefined} */
  #scene() {
    return (
      this.#tree && {
        tree: this.#tree,
        palette: this.#options.palette,
        span: this.window(),
        width: this.#rows.clientWidth,
        height: this.#scroller.clientHeight,
        scrolled: this.#scrolled,
        upward: false,
        selected: this.selected(),
        hovered: this.#hovered,
      }
    );
  }

  #paint() {
    const scene = this.#scene();
    if (!scene?.width) return;
    paintChart(this.#ruler, this.#canvas, scene);
    const asked = this.#asked;
    const first = scene.scrolled / ROW_HEIGHT;
    const lacksRows =
      first < asked.depth || first + scene.height / ROW_HEIGHT > asked.depth + asked.depths;
    const needs = lacksRows || scene.width > asked.width;
    if (needs && JSON.stringify(asked) !== JSON.stringify(this.requestSize()))
      this.#options.onMove({}, "scroll");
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
    if (box !== this.#hovered) this.#requestPaint();
    this.#hovered = box;
    if (!event || !this.#tree || box === NONE) this.#tooltip.hide();
    else this.#tooltip.show(event, detailsCard(this.#tree.details(box)));
  }

  /** @param {PointerEvent} down @returns {import("./drag.js").Drag} */
  #drag(down) {
    const window = this.window();
    const scrolled = this.#scrolled;
    return {
      move: (event) => {
        this.#pan(this.#anchor(down) - this.#anchor(event), window);
        this.#scrollTo(scrolled + down.clientY - event.clientY);
      },
      end: (finished) => finished || this.#slide(window),
    };
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    const { x, y } = wheelDistance(event);
    event.preventDefault();
    if (event.shiftKey) this.#scrollTo(this.#scrolled + x + y);
    else if (Math.abs(x) > Math.abs(y)) this.#pan(x / this.#rows.clientWidth);
    else this.magnify(wheelFactor(event), this.#anchor(event));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const tree = this.#tree;
    if (!tree || isTyping(event)) return;
    const window = this.window();
    const box = this.selected();
    const isFitted = box !== NONE && String(tree.timeOf(box)) === String(window);
    const topmost = tree.boxesIn(Math.ceil(this.#scrolled / ROW_HEIGHT), window)[0] ?? NONE;
    /** @param {Parameters<ChartTree["step"]>[1]} way */
    const step = (way) => this.#select(box === NONE ? topmost : tree.step(box, way, window));
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => step("parent"),
      ArrowDown: () => step("child"),
      ArrowLeft: () => (event.shiftKey ? this.#pan(-0.5) : step("left")),
      ArrowRight: () => (event.shiftKey ? this.#pan(0.5) : step("right")),
      Enter: () => (isFitted ? this.#openMenu() : this.#fit(box)),
      "+": () => this.magnify(2),
      "=": () => this.magnify(2),
      "-": () => this.magnify(0.5),
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  }
}
