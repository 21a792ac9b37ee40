// A heatmap in which a time range can be chosen. It needs ui/heatmap.css and ui/flamegraph.css.

import { keepPainted } from "../draw/canvas.js";
import { cellAtPoint, isOnMap, paintHeat } from "../draw/heat_painter.js";
import { formatAmount, formatLevel } from "../model/activity.js";
import { isSome, isWallTime, samplesWord } from "../model/sample_word.js";

import { clamp, formatSpan, formatStep } from "../model/time_span.js";
import { el, fill, isTyping } from "./dom.js";
import { watchGestures } from "./drag.js";
import { createTooltip } from "./tooltip.js";

/**
 * @typedef {import("../model/heat_grid.js").HeatGrid} HeatGrid
 * @typedef {import("../model/fields.js").Span} Span
 */

const HINT = matchMedia("(hover: none)").matches
  ? "Drag from one cell to another to select the time between."
  : "Drag to select a time, or use the arrow keys with Shift.";
const MIN_COLUMN_WIDTH = 3;

/** @type {import("../views/index.js").KeyList} */
export const HEAT_KEYS = [
  ["↑ ↓ ← →", "In the map: go from cell to cell, starting at the hottest. With Shift, select"],
  ["Enter Escape", "In the map: select the cell; clear the range"],
];

/** Of wall time, the map shows only the part that ran. @param {HeatGrid} grid @param {number} level */
const levelText = ({ reply }, level) =>
  formatLevel(reply, level, reply.cell_ns) + (isWallTime(reply.event) ? " running" : "");

export class Heatmap {
  /** @type {HeatGrid | undefined} */
  #grid;
  /**
   * Data that arrived during a drag. It is held back so that the cells do not move.
   * @type {HeatGrid | undefined}
   */
  #held;
  /** @type {Span | undefined} */
  #range;
  /** @type {Span | undefined} */
  #draft;
  /** @type {number | undefined} */
  #cursor;
  /** The cell that Shift with an arrow selects from. @type {number | undefined} */
  #anchor;

  #onChoose;
  #requestPaint;
  #isDragging;
  #canvas = el("canvas");
  #map = el("div", { class: "heat-map", role: "application", tabindex: "0" }, this.#canvas);
  #details = el("p", { class: "flame-legend", role: "status", "aria-label": "Cell" }, HINT);
  #legend = el("p", { class: "flame-legend" });
  #tooltip = createTooltip();

  /** @param {(range: Span | undefined, gesture?: string) => void} onChoose */
  constructor(onChoose) {
    this.#onChoose = onChoose;
    const footer = el("div", { class: "flame-footer" }, this.#details, this.#legend);
    this.element = el("div", { class: "heatmap" }, this.#map, footer, this.#tooltip.element);
    this.#requestPaint = keepPainted(this.#map, () => this.#paint());
    this.#map.setAttribute("aria-label", "Heatmap");
    this.#map.setAttribute("aria-description", HINT);
    this.#map.addEventListener("keydown", (event) => this.#press(event));
    this.#isDragging = watchGestures(this.#canvas, {
      accepts: ({ offsetX, offsetY }) => isOnMap(offsetX, offsetY),
      drag: (down) => this.#drag(down),
      click: (down) => this.#moveCursor(this.#cellUnder(down), true, down.shiftKey),
    });
    this.#canvas.addEventListener("pointermove", (event) => this.#hover(event));
    this.#canvas.addEventListener("pointerleave", () => this.#tooltip.hide());
  }

  /** The maximum number of columns to request. */
  requestColumns() {
    return clamp(Math.floor(this.#map.clientWidth / MIN_COLUMN_WIDTH / 20) * 20, [60, 400]);
  }

  /** @param {Span | undefined} range */
  syncState(range) {
    this.#range = range;
    this.#requestPaint();
  }

  /** Paints synchronously, unless a drag is in progress. @param {HeatGrid} grid */
  show(grid) {
    this.#held = grid;
    if (this.#isDragging()) return;
    const { reply } = grid;
    if (String(this.#grid?.timeOf(0)) !== String(grid.timeOf(0))) {
      this.#cursor = this.#anchor = undefined;
      fill(this.#details, HINT);
    }
    this.#grid = grid;
    if (this.#cursor !== undefined && this.#cursor < grid.count)
      fill(this.#details, ...this.#textFor(grid, this.#cursor));
    const hasHeat = isSome(reply.total) && reply.cells.level.length > 0;
    const floor = grid.floor ? `≤ ${levelText(grid, grid.floor)}` : "0";
    const nothing =
      isWallTime(reply.event) && isSome(reply.total)
        ? "The selection only waited. Choose the off-cpu event to map its waits."
        : `No ${samplesWord()} in the selected tracks.`;
    const sizes = `${formatStep(grid.columnLength)} a column, ${formatStep(reply.cell_ns)} a cell`;
    const scale = el(
      "span",
      {},
      floor,
      el("span", { class: "heat-ramp" }),
      levelText(grid, grid.peak),
    );
    fill(this.#legend, hasHeat ? scale : nothing, " ", el("span", {}, sizes));
    this.#paint();
  }

  /** @returns {import("../draw/heat_painter.js").HeatScene | undefined} */
  #scene() {
    const { clientWidth: width, clientHeight: height } = this.#map;
    const range = this.#draft ?? this.#range;
    return this.#grid && { grid: this.#grid, width, height, range, cursor: this.#cursor };
  }

  #paint() {
    const scene = this.#scene();
    if (scene?.width) paintHeat(this.#canvas, scene);
  }

  /** @param {MouseEvent} event */
  #cellUnder({ clientX, clientY }) {
    const scene = this.#scene();
    const { left, top } = this.#canvas.getBoundingClientRect();
    return scene ? cellAtPoint(scene, clientX - left, clientY - top) : 0;
  }

  /** @param {HeatGrid} grid @param {number} cell */
  #textFor(grid, cell) {
    const { reply } = grid;
    const amount = { weight: reply.cells.weight[cell], samples: reply.cells.samples[cell] };
    const level = el("b", {}, levelText(grid, grid.levelOf(cell)));
    return [
      el("span", {}, formatSpan(grid.timeOf(cell))),
      " ",
      el("span", {}, level, ` (${formatAmount(reply, amount)})`),
    ];
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    if (!this.#grid || event.buttons || !isOnMap(event.offsetX, event.offsetY))
      this.#tooltip.hide();
    else {
      const words = this.#textFor(this.#grid, this.#cellUnder(event));
      this.#tooltip.show(event, el("div", { class: "heat-card" }, ...words));
    }
  }

  /** @param {PointerEvent} down @returns {import("./drag.js").Drag} */
  #drag(down) {
    const first = this.#cellUnder(down);
    this.#cursor = undefined;
    return {
      move: (event) => {
        this.#draft = this.#grid?.timeOf(first, this.#cellUnder(event));
        fill(this.#details, this.#draft && formatSpan(this.#draft));
        this.#requestPaint();
      },
      end: (finished) => {
        const draft = this.#draft;
        this.#draft = undefined;
        this.#anchor = first;
        fill(this.#details, HINT);
        if (this.#held) this.show(this.#held);
        if (finished) this.#onChoose(draft);
      },
    };
  }

  /** @param {number} to @param {boolean} selects @param {boolean} extend from the last cell chosen */
  #moveCursor(to, selects, extend) {
    const grid = this.#grid;
    if (!grid) return;
    const cell = clamp(to, [0, grid.count - 1]);
    this.#anchor = extend ? (this.#anchor ?? this.#cursor ?? cell) : cell;
    this.#cursor = cell;
    fill(this.#details, ...this.#textFor(grid, cell));
    this.#requestPaint();
    if (selects) this.#onChoose(grid.timeOf(this.#anchor, cell), extend ? "cells" : undefined);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const grid = this.#grid;
    if (!grid || isTyping(event)) return;
    const { key, shiftKey } = event;
    /** @type {Record<string, number>} */
    const steps = {
      ArrowUp: -1,
      ArrowDown: 1,
      ArrowLeft: -grid.rows,
      ArrowRight: grid.rows,
      Home: -grid.count,
      End: grid.count,
      Enter: 0,
      " ": 0,
    };
    if (key === "Escape") this.#onChoose(undefined);
    else if (Object.hasOwn(steps, key)) {
      const to = this.#cursor === undefined ? grid.hottest() : this.#cursor + steps[key];
      this.#moveCursor(to, shiftKey || steps[key] === 0, shiftKey);
    } else return;
    event.preventDefault();
  }
}
