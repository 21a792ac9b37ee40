// Paints a history's series. A bin is flat, since nothing is known of what happened within it.
import { ticksIn } from "../model/explore/times.js";
import { clamp, fractionAt, lengthOf } from "../model/time_span.js";
import { surfaceOf } from "./time_axis.js";

/**
 * @typedef {import("../model/fields.js").Span} Span
 * @typedef {import("../model/explore/series.js").Series} Series
 *
 * @typedef {object} Scene
 * @property {Series} series
 * @property {Span} span
 * @property {boolean} stacked
 * @property {import("../model/explore/series.js").Colors} colors
 * @property {string} [lit] the name of the line that stands out
 *
 * @typedef {Scene & { surface: import("./time_axis.js").Surface, box: DOMRect,
 *   across: (bin: number) => Span, yOf: (rate: number) => number }} Plot
 */

const TICK_SPACING = 84;
const LEVEL_SPACING = 34;

/** @param {Plot} plot */
function paintStacked({ series, surface, colors, lit, across, yOf }) {
  const floors = series.total.map(() => 0);
  for (const line of series.lines) {
    surface.context.globalAlpha = lit && lit !== line.name ? 0.25 : 1;
    for (const [bin, rate] of line.rates.entries()) {
      if (!rate) continue;
      surface.fill(colors.of(line), across(bin), [yOf(floors[bin] + rate), yOf(floors[bin])]);
      floors[bin] += rate;
    }
  }
}

/** @param {Plot} plot */
function paintLines({ series, surface: { context, scale, theme }, colors, lit, across, yOf }) {
  context.lineWidth = 1.5 * scale;
  context.lineJoin = "round";
  for (const line of [...series.lines].reverse()) {
    context.globalAlpha = lit && lit !== line.name ? 0.2 : 1;
    context.strokeStyle = theme(colors.of(line));
    context.beginPath();
    for (const [bin, rate] of line.rates.entries()) {
      if (rate === null) continue;
      const [left, right] = across(bin).map((x) => x * scale);
      if (typeof line.rates[bin - 1] === "number") context.lineTo(left, yOf(rate) * scale);
      else context.moveTo(left, yOf(rate) * scale);
      context.lineTo(right, yOf(rate) * scale);
    }
    context.stroke();
  }
}

/** Hatches the bins without data, and underlines those that lack some senders. @param {Plot} plot */
function paintGaps({ series, surface, box, across }) {
  const { context, scale, theme } = surface;
  const gaps = new Path2D();
  for (const [bin, rate] of series.total.entries()) {
    const [left, right] = across(bin).map((x) => Math.round(x * scale));
    if (rate === null) gaps.rect(left, box.top * scale, right - left, box.height * scale);
    if (series.isPartial(bin))
      surface.fill("warning", across(bin), [box.bottom + 2, box.bottom + 5]);
  }
  context.save();
  context.clip(gaps);
  context.strokeStyle = theme("line");
  context.lineWidth = scale;
  context.beginPath();
  for (let x = box.left - box.height; x < box.right; x += 7) {
    context.moveTo(x * scale, box.bottom * scale);
    context.lineTo((x + box.height) * scale, box.top * scale);
  }
  context.stroke();
  context.restore();
}

/**
 * @param {HTMLCanvasElement} canvas @param {DOMRect} size the canvas's
 * @param {DOMRect} box the plot's place in it, with the axes outside @param {Scene | undefined} scene
 */
export function paintSeries(canvas, size, box, scene) {
  const surface = surfaceOf(canvas, size.width, size.height);
  if (!scene) return;
  const { context } = surface;
  const { series, span, stacked } = scene;
  const levels = series.levels(stacked, Math.max(Math.floor(box.height / LEVEL_SPACING), 2));
  /** @param {number} time */
  const xOf = (time) => box.left + clamp(fractionAt(span, time), [0, 1]) * box.width;
  /** @param {number} rate */
  const yOf = (rate) => box.bottom - (rate / levels[levels.length - 1]) * box.height;
  /** @param {number} bin */
  const across = (bin) => /** @type {[number, number]} */ (series.spanOf(bin).map(xOf));
  const plot = { ...scene, surface, box, across, yOf };

  paintGaps(plot);
  for (const { time, label } of ticksIn(span, (lengthOf(span) * TICK_SPACING) / box.width)) {
    surface.fill("line-strong", [xOf(time), xOf(time) + 1], [box.bottom, box.bottom + 18]);
    surface.label(label, xOf(time) + 4, box.bottom + 14);
  }
  context.textAlign = "right";
  for (const level of series.hasData ? levels : [0]) {
    surface.fill(
      level ? "line" : "line-strong",
      [box.left, box.right],
      [yOf(level), yOf(level) + 1],
    );
    surface.label(series.format(level), box.left - 6, yOf(level));
  }
  if (stacked) paintStacked(plot);
  else paintLines(plot);
}
