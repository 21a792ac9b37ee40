// Paints a heatmap with its two axes, and the selected range over it.

import { formatStep, ticksOf } from "../model/time_span.js";
import { AXIS_HEIGHT, paintTimeAxis, surfaceOf } from "./time_axis.js";

/**
 * @typedef {import("../model/fields.js").Span} Span
 * @typedef {object} HeatScene Lengths are in CSS pixels.
 * @property {import("../model/heat_grid.js").HeatGrid} grid
 * @property {number} width
 * @property {number} height
 * @property {Span | undefined} range
 * @property {number | undefined} cursor a cell to outline
 */

const LEFT = 58;
const TOP = AXIS_HEIGHT + 2;
/**
 * A cell with any activity must look different from an empty one. heatmap.css has the same value.
 */
const MIN_OPACITY = 0.22;

/**
 * The colours to layer for a cell, each with its opacity. Lightness changes over the whole range,
 * so it can be read without colour vision.
 * @param {number | undefined} heat from 0 to 1 @returns {[string, number][]}
 */
function colorLayersOf(heat) {
  if (heat === undefined) return [["surface-bar", 1]];
  const warm = Math.min(MIN_OPACITY + (1 - MIN_OPACITY) * 2 * heat, 1);
  return [
    ["frame-module-0", warm],
    ["accent", Math.max(2 * heat - 1, 0)],
  ];
}

/** @param {HeatScene} scene @param {number} x @param {number} y */
export const cellAtPoint = ({ grid, width, height }, x, y) =>
  grid.cellAt((x - LEFT) / (width - LEFT), (y - TOP) / (height - TOP));

/** @param {number} x @param {number} y */
export const isOnMap = (x, y) => x >= LEFT && y >= TOP;

/**
 * The corners of a range of cells, which wraps from the bottom of a column to the top of the next.
 */
function outlineOf(/** @type {number} */ rows, /** @type {Span} */ [from, to]) {
  const [first, last] = [Math.floor(from / rows), Math.ceil(to / rows) - 1];
  const [head, foot] = [from - first * rows, to - last * rows];
  const start = [
    [first, head],
    [first + 1, head],
  ];
  const end = [
    [last + 1, foot],
    [last, foot],
  ];
  if (first === last) return [...start, ...end];
  return [...start, [first + 1, 0], [last + 1, 0], ...end, [last, rows], [first, rows]];
}

/** @param {HTMLCanvasElement} canvas @param {HeatScene} scene */
export function paintHeat(canvas, { grid, width, height, range, cursor }) {
  const surface = surfaceOf(canvas, width, height);
  const { context, scale, theme } = surface;
  const { rows, columns, columnLength, reply } = grid;
  const [cellWidth, cellHeight] = [(width - LEFT) / columns, (height - TOP - 1) / rows];
  /** @param {number} column */
  const xOf = (column) => LEFT + column * cellWidth;
  /** @param {number} row */
  const yOf = (row) => TOP + row * cellHeight;

  paintTimeAxis(surface, [reply.start_ns, reply.start_ns + columns * columnLength], {
    left: LEFT,
    column: columnLength,
  });
  context.textAlign = "right";
  for (const { time } of ticksOf([0, columnLength], (columnLength * 36) / height)) {
    const y = yOf(time / reply.cell_ns);
    surface.fill("line-strong", [LEFT - 5, LEFT - 1], [y, y + 1]);
    surface.label(`+${time ? formatStep(time) : 0}`, LEFT - 7, y + 1);
  }

  const gap = Math.min(cellWidth, cellHeight) >= 7 ? 1 : 0;
  for (let cell = 0; cell < grid.count; cell++) {
    const [column, row] = [Math.floor(cell / rows), cell % rows];
    const across = /** @type {Span} */ ([xOf(column), xOf(column + 1) - gap]);
    for (const [color, alpha] of colorLayersOf(grid.heatOf(cell))) {
      context.globalAlpha = alpha;
      surface.fill(color, across, [yOf(row), yOf(row + 1) - gap]);
    }
  }

  /** @param {Span} cells @param {string} color */
  function outline(cells, color) {
    const path = new Path2D();
    for (const [column, row] of outlineOf(rows, cells))
      path.lineTo(xOf(column) * scale, yOf(row) * scale);
    path.closePath();
    context.globalAlpha = 1;
    for (const [style, thickness] of /** @type {const} */ ([
      ["surface", 4],
      [color, 2],
    ])) {
      context.lineWidth = thickness * scale;
      context.strokeStyle = theme(style);
      context.stroke(path);
    }
  }
  const [from, to] = range?.map((time) => grid.placeOf(time)) ?? [0, 0];
  if (from < to) outline([from, to], "focus");
  if (cursor !== undefined && cursor < grid.count) outline([cursor, cursor + 1], "text");
}
