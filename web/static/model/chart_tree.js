// A `chart` reply as a flame tree whose positions are times, so the flamegraph's painter draws it.

import { FlameTree, NODE, NONE } from "./flame_tree.js";
import { formatDuration, formatShare, formatWeight } from "./format.js";
import { detailsOf, waitingText } from "./frame_details.js";
import { countOfSamples } from "./sample_word.js";
import { formatSpan, secondsText } from "./time_span.js";

/**
 * @typedef {import("./fields.js").Span} Span
 * @typedef {import("./activity.js").Track} Track
 * @typedef {import("./flame_tree.js").FlameReply} FlameReply
 * @typedef {"depth" | "function" | "start" | "length" | "absent" | "weight" | "samples" | "flags"
 *   } BoxColumn
 * @typedef {import("./activity.js").TimeReply & Pick<FlameReply, "functions" | "modules" | "search">
 *   & { thread: Track | null, thread_count: number, threads: Track[], limits: Span, window: Span,
 *   deepest: number, marks: Span[], nodes: Record<BoxColumn, number[]> }} ChartReply
 */

/** The marks that no drawn box accounts for. @param {ChartReply} reply */
function hiddenMarks({ nodes: { start, length, flags }, marks }) {
  const drawn = [...flags.keys()].filter((box) => flags[box] & NODE.matches);
  return marks.filter(
    ([from, to]) => !drawn.some((box) => start[box] < to && start[box] + length[box] > from),
  );
}

/**
 * Returns the reply's boxes, plus two kinds that are in no row. First comes the window, because box
 * 0 of a flame tree is its root. Last comes a run for each hidden mark, so that a search can step
 * to it.
 * @param {ChartReply} reply
 */
function allBoxes(reply) {
  /** @param {Span} span @param {number} depth @returns {Record<string, number>} */
  const boxOver = ([from, to], depth) => ({
    start: from,
    length: to - from,
    function: NONE,
    depth,
  });
  const root = boxOver(reply.window, 0);
  const runs = hiddenMarks(reply).map((mark) => boxOver(mark, 1));
  const columns = Object.entries(reply.nodes).map(([name, values]) => [
    name,
    [root[name] ?? 0, ...values, ...runs.map((run) => run[name] ?? 0)],
  ]);
  return /** @type {ChartReply["nodes"]} */ (Object.fromEntries(columns));
}

export class ChartTree extends FlameTree {
  /** @param {ChartReply} chart */
  constructor(chart) {
    const boxes = allBoxes(chart);
    const zeros = boxes.start.map(() => 0);
    const parent = zeros.map(() => NONE);
    const hash = zeros.map((_, box) => String(box));
    const nodes = { ...boxes, weight: boxes.length, parent, self: zeros, matched: zeros, hash };
    super({ ...chart, total: chart.thread ?? chart.total, nodes, zoom: 0, zoom_found: true });
    this.chart = chart;
    this.boxes = boxes;
    this.depth.set(boxes.depth);
    this.rows.length = 0;
    for (let box = 1; box <= chart.nodes.depth.length; box++) {
      this.rows[this.depth[box]] ??= [];
      this.rows[this.depth[box]].push(box);
    }
  }

  /** @override @param {number} box */
  isRun(box) {
    return this.boxes.function[box] === NONE && this.depth[box] > 0;
  }

  /** @override @param {number} box */
  frame(box) {
    if (this.boxes.function[box] !== NONE || this.isRun(box)) return super.frame(box);
    const { thread } = this.chart;
    return { ...super.frame(0), name: thread ? `${thread.name} ${thread.id}` : "all" };
  }

  /** @override @param {number} box */
  waitingShare(box) {
    return super.waitingShare(box, this.boxes.weight[box]);
  }

  /** @override @param {number} box */
  target(box) {
    const { key, name, module } = this.frame(box);
    return key ? { key, name, module, tid: this.chart.thread?.id, subtree: undefined } : undefined;
  }

  /** The drawn matches in time order, then those too thin to draw. @override @param {Span} span */
  matchesIn(span) {
    const drawn = super.matchesIn(span).sort((a, b) => this.start[a] - this.start[b]);
    return [...drawn, ...[...this.start.keys()].slice(this.chart.nodes.depth.length + 1)];
  }

  /** @param {number} box @returns {Span} */
  timeOf(box) {
    return [this.start[box], this.end(box)];
  }

  /** Whether the box is several calls, too close to draw separately. @param {number} box */
  isIntermittent(box) {
    return this.boxes.absent[box] > 0 && !this.isRun(box);
  }

  /** How long the function was on the stack. @param {number} box */
  durationOf(box) {
    return formatDuration(this.boxes.length[box] - this.boxes.absent[box]);
  }

  /**
   * Identifies a box in a URL by its depth and time, which are valid at any zoom.
   * @param {number} box
   */
  placeOf(box, time = this.start[box]) {
    return `${this.depth[box]},${secondsText(Math.max(time, this.start[box]))}`;
  }

  /**
   * A transform or a wider view may put another function at a place. The box is then the nearest
   * call of the same function at that time, if there is one.
   * @param {string} place @param {string} ref the function's key or name, or "" for any
   */
  boxAtPlace(place, ref) {
    const [depth, seconds] = place.split(",").map(Number);
    const isFetched = this.rows[depth] || depth > this.chart.deepest;
    if (!place || !isFetched) return NONE;
    const time = Math.round(seconds * 1e9);
    if (!ref) return this.boxAt(depth, time);
    /** @param {number} box */
    const distance = (box) => Math.abs(this.depth[box] - depth);
    const calls = this.rows
      .flatMap((_, row) => this.boxAt(row, time))
      .filter((box) => box !== NONE && [this.frame(box).key, this.frame(box).name].includes(ref));
    return calls.sort((a, b) => distance(a) - distance(b))[0] ?? NONE;
  }

  /** @override @type {FlameTree["step"]} */
  step(box, way, span) {
    if (way === "left" || way === "right") return super.step(box, way, span);
    const depth = this.depth[box] + (way === "parent" ? -1 : 1);
    /** @type {Span} */
    const within = [Math.max(this.start[box], span[0]), Math.min(this.end(box), span[1])];
    return this.boxesIn(depth, within).sort((a, b) => this.weight[b] - this.weight[a])[0] ?? box;
  }

  /** @param {number} box @returns {import("./frame_details.js").FrameDetails} */
  details(box) {
    const { total, event } = this.reply;
    const details = detailsOf(this, box);
    const when = formatSpan(this.timeOf(box));
    if (this.isRun(box)) return { ...details, amounts: [], hint: `${when}. Zoom in to see them.` };
    const amount = {
      label: this.chart.thread ? "Of the thread" : "Of all",
      share: formatShare(this.boxes.weight[box] / total.weight),
      weight: formatWeight(this.boxes.weight[box], event.unit),
      samples: waitingText(this, box) || countOfSamples(this.boxes.samples[box]),
    };
    const present = formatShare(1 - this.boxes.absent[box] / this.boxes.length[box]);
    const hint = this.isIntermittent(box) ? `On and off, for ${present} of ${when}` : when;
    return { ...details, amounts: [amount], hint };
  }
}
