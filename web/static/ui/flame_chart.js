// A flame chart. Like the flamegraph, it shows the tree that it is given and reports where the user
// wants to go.

import { paintChart } from "../draw/chart_painter.js";
import { ROW_HEIGHT } from "../draw/flame_painter.js";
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
import { el } from "./dom.js";
import { FlameCanvas } from "./flame_canvas.js";
import { detailsCard, detailsLine } from "./flame_parts.js";

/**
 * @typedef {import("../model/chart_tree.js").ChartTree} ChartTree
 * @typedef {import("../model/fields.js").Span} Span
 * @typedef {{ span: string, call: string, function: string }} Position
 *
 * @typedef {object} FlameChartOptions
 * @property {import("../model/palette.js").Palette} palette
 * @property {(change: Partial<Position>, gesture?: string) => void} onMove with no change when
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

/**
 * @param {ChartTree} tree @param {FlameChartOptions["palette"]} palette
 * @returns {import("./flame_canvas.js").Look}
 */
const lookOf = (tree, palette) => ({
  card: (box) => detailsCard(tree.details(box)),
  line: (box) => detailsLine(tree.details(box)),
  note: (box) => tree.durationOf(box),
  legend() {
    const hasBroken = tree.boxes.absent.some((_, box) => tree.isIntermittent(box));
    return [...palette.legendOf(tree), ...(hasBroken ? [INTERMITTENT] : [])];
  },
});

/** @param {ChartTree} tree */
function whyEmpty({ rows, chart }) {
  if (rows.length > 0 || chart.deepest > 0) return "";
  if (!isSome(chart.total)) return nothingSelected();
  return samplesWord() === "samples"
    ? "This thread was not sampled in this time."
    : `This thread has no ${samplesWord()} here.`;
}

/** @extends {FlameCanvas<ChartTree>} */
export class FlameChart extends FlameCanvas {
  /** @type {Position} */
  #position = { span: "", call: "", function: "" };
  /** The call that was last scrolled to. */
  #revealed = "";
  #asked = { width: 0, depth: 0, depths: 0 };
  #options;
  #ruler = el("canvas", { "aria-hidden": "true" });

  /** @param {FlameChartOptions} options */
  constructor(options) {
    super({
      ...options,
      label: "Flame chart",
      hint: HINT,
      wheelZooms: true,
      look: () => lookOf(this.tree, options.palette),
      window: () => this.window(),
      magnified: (factor, anchor) => {
        const { limits, period_ns } = this.tree.chart;
        const shortest = MIN_SAMPLES_ACROSS * period_ns || 1000;
        return magnified(this.window(), factor, anchor, limits, shortest);
      },
      shifted: (from, screens) => shifted(from, screens * lengthOf(from), this.tree.chart.limits),
      slide: (window) => options.onMove({ span: textFromSpan(window) }, "slide"),
      paint: (canvas, scene) => this.#paint(canvas, scene),
      select: (box, anchor) => this.#select(box, anchor),
      click: (box, anchor) => this.#select(box, anchor),
      step: (from, way) => {
        if (from !== NONE) return this.tree.step(from, way, this.window());
        const topRow = Math.ceil(this.scrolled / ROW_HEIGHT);
        return this.tree.boxesIn(topRow, this.window())[0] ?? NONE;
      },
      isZoomedTo: (box) => String(this.tree.timeOf(box)) === String(this.window()),
      zoomTo: (box) => this.#fit(box),
    });
    this.#options = options;
    this.canvas.addEventListener("dblclick", (event) => this.#fit(this.boxUnder(event)));
    this.element.prepend(el("div", { class: "chart-ruler" }, this.#ruler));
    this.element.classList.add("flame-chart");
  }

  /** The pixels and rows to request. They change in steps, to avoid frequent refetching. */
  requestSize() {
    const rows = Math.ceil(innerHeight / ROW_HEIGHT / DEPTH_STEP);
    const stepsAbove = Math.floor(this.scrolled / ROW_HEIGHT / DEPTH_STEP);
    this.#asked = {
      width: this.roundedWidth(),
      depth: Math.max(stepsAbove - 1, 0) * DEPTH_STEP,
      depths: Math.min((rows + 2) * DEPTH_STEP, 256),
    };
    return this.#asked;
  }

  /** Stretches the current boxes until more detailed ones arrive. @param {Position} position */
  syncState(position) {
    this.#position = position;
    if (this.tree) this.setSelected(this.tree.boxAtPlace(position.call, position.function));
  }

  /** Paints synchronously. @param {ChartTree} tree */
  show(tree) {
    const { call } = this.#position;
    const box = tree.boxAtPlace(call, this.#position.function);
    this.setTree(tree, box, { rowCount: tree.chart.deepest + 1, ifEmpty: whyEmpty(tree) });
    // A link may name a call in a row that is not fetched yet.
    if (call && call !== this.#revealed) this.reveal(tree.depth[box] ?? Number.parseInt(call, 10));
    this.#revealed = call;
    this.paint();
  }

  /** @returns {Span} */
  window() {
    const { limits = [0, 1], window = limits } = this.tree?.chart ?? {};
    const asked = spanFromText(this.#position.span) ?? window;
    const [from, to] = asked.map((time) => clamp(time, limits));
    return from < to ? [from, to] : window;
  }

  /** Selects a box, or zooms in on the start of a run. @param {number} box */
  select(box) {
    if (!this.tree.isRun(box)) return this.#select(box);
    this.magnify(10, clamp(fractionAt(this.window(), this.tree.start[box]), [0, 1]));
  }

  /** @param {number} box @param {number} time one within it */
  #selecting(box, time = this.tree.start[box]) {
    const call = this.tree.placeOf(box, Math.min(time, this.tree.end(box) - 1));
    return { call, function: this.tree.frame(box).key };
  }

  /** @param {number} box */
  #fit(box) {
    if (box === NONE) return;
    this.#options.onMove({ span: textFromSpan(this.tree.timeOf(box)), ...this.#selecting(box) });
  }

  /** @param {number} box @param {number} anchor */
  #select(box, anchor = 0) {
    const window = this.window();
    const time = snap(timeAt(window, anchor), lengthOf(window));
    this.#options.onMove(box === NONE ? { call: "" } : this.#selecting(box, time), "select");
    if (box !== NONE) this.reveal(this.tree.depth[box]);
  }

  /** @type {import("./flame_canvas.js").Behaviour["paint"]} */
  #paint(canvas, scene) {
    paintChart(this.#ruler, canvas, { ...scene, tree: this.tree });
    const asked = this.#asked;
    const first = scene.scrolled / ROW_HEIGHT;
    const lacksRows =
      first < asked.depth || first + scene.height / ROW_HEIGHT > asked.depth + asked.depths;
    const needs = lacksRows || scene.width > asked.width;
    if (needs && JSON.stringify(asked) !== JSON.stringify(this.requestSize()))
      this.#options.onMove({}, "scroll");
  }
}
