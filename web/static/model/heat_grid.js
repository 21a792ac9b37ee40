// The cells of a `heatmap` reply. They are numbered in time order, down each column.
import { FULL_LEVEL } from "./activity.js";
import { clamp } from "./time_span.js";

/**
 * @typedef {import("./fields.js").Span} Span
 * @typedef {import("./activity.js").BinnedReply & { cell_ns: number, rows: number,
 *   cells: Record<"weight" | "samples" | "level", number[]> }} HeatmapReply
 */

/** The level that nine cells in ten reach, unless it is the peak. @param {number[]} levels @param {number} peak */
function usualLow(levels, peak) {
  const below = levels.toSorted((a, b) => a - b).slice(0, Math.ceil(levels.length / 10));
  return below.findLast((level) => level < peak) ?? 0;
}

export class HeatGrid {
  /** @param {HeatmapReply} reply @param {number} cpus the cap on a clock's level, in CPUs */
  constructor(reply, cpus) {
    this.reply = reply;
    this.count = reply.cells.samples.length;
    this.rows = reply.rows;
    this.columns = Math.ceil(this.count / reply.rows);
    this.columnLength = reply.rows * reply.cell_ns;
    const peak = reply.cells.level.reduce((most, level) => Math.max(most, level), 1);
    /** The level of the strongest colour. */
    this.peak = Math.min(peak, cpus * FULL_LEVEL);
    /** The level of the weakest. Most threads wait all the time, so only the changes tell anything. */
    this.floor = reply.event.measure === "off_cpu" ? usualLow(reply.cells.level, this.peak) : 0;
  }

  /** From 0 to 1, or undefined for an empty cell. @param {number} cell */
  heatOf(cell) {
    const level = this.levelOf(cell);
    return level ? Math.max(level - this.floor, 0) / (this.peak - this.floor) : undefined;
  }

  /** @param {number} cell */
  levelOf(cell) {
    return Math.min(this.reply.cells.level[cell] ?? 0, this.peak);
  }

  /** The nearest cell to a point given as fractions of the map. @param {number} x @param {number} y */
  cellAt(x, y) {
    const column = clamp(Math.floor(x * this.columns), [0, this.columns - 1]);
    const row = clamp(Math.floor(y * this.rows), [0, this.rows - 1]);
    return Math.min(column * this.rows + row, this.count - 1);
  }

  /** The time of two cells and all between. @param {number} one @returns {Span} */
  timeOf(one, other = one) {
    const { start_ns, cell_ns } = this.reply;
    return [
      start_ns + Math.min(one, other) * cell_ns,
      start_ns + (Math.max(one, other) + 1) * cell_ns,
    ];
  }

  /** Where a time falls, in cells and within the map. @param {number} time */
  placeOf(time) {
    return clamp((time - this.reply.start_ns) / this.reply.cell_ns, [0, this.count]);
  }

  /** The hottest cell, which is where the keyboard starts. */
  hottest() {
    return Math.max(
      this.reply.cells.level.findIndex((level) => level >= this.peak),
      0,
    );
  }
}
