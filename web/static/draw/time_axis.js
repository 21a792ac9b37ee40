// The ruler above anything that has time from left to right.
import { clockStart } from "../model/clock.js";
import { formatTime, fractionAt, lengthOf, ticksOf } from "../model/time_span.js";
import { prepareCanvas, themeReader } from "./canvas.js";

/** @typedef {import("../model/fields.js").Span} Span */

export const AXIS_HEIGHT = 18;
const TICK_SPACING = 62;
const DIGIT_WIDTH = 7;

/** A cleared canvas, with the theme and with small labels set up. Lengths are in CSS pixels. */
export function surfaceOf(
  /** @type {HTMLCanvasElement} */ canvas,
  /** @type {number} */ width,
  /** @type {number} */ height,
) {
  const { context, scale } = prepareCanvas(canvas, width, height);
  const theme = themeReader();
  context.font = `${10.5 * scale}px ${theme("font")}`;
  context.textBaseline = "middle";
  /** @param {number} length */
  const pixels = (length) => Math.round(length * scale);
  return {
    context,
    scale,
    theme,
    width,
    /**
     * Fills whole device pixels, at least one each way.
     * @param {string} color a property of the theme @param {Span} across @param {Span} down
     */
    fill(color, across, down) {
      const [[x, right], [y, bottom]] = [across, down].map((edges) => edges.map(pixels));
      context.fillStyle = theme(color);
      context.fillRect(x, y, Math.max(right - x, 1), Math.max(bottom - y, 1));
    },
    /** Leaves out text that would not fit. @param {string} text @param {number} x @param {number} y */
    label(text, x, y) {
      context.fillStyle = theme("text-soft");
      const fits = pixels(x) + context.measureText(text).width <= canvas.width;
      if (fits || context.textAlign === "right") context.fillText(text, pixels(x), pixels(y));
    },
  };
}

/** @typedef {ReturnType<typeof surfaceOf>} Surface */

/**
 * Paints along the top of a surface.
 * @param {Surface} surface @param {Span} axis
 * @param {object} [options]
 * @param {number} [options.left] where the axis starts
 * @param {number} [options.column] the length of a heatmap's columns, whose edges get the ticks
 * @param {number} [options.start] from clockStart
 */
export function paintTimeAxis(surface, axis, { left = 0, column = 0, start = clockStart() } = {}) {
  const width = surface.width - left;
  // Far into a long recording, labels have many digits, and so does the time of day.
  const magnitude = Math.log10((start ? 1e12 : axis[1]) / lengthOf(axis));
  const spacing = TICK_SPACING + DIGIT_WIDTH * (Math.max(magnitude - 2, 0) + (start ? 2 : 0));
  const least = Math.max((lengthOf(axis) * spacing) / width, column, 1);
  const ticks =
    start && column
      ? ticksOf(axis, least).map(({ time }) => ({
          time,
          label: formatTime(time, column / 10, time, start),
        }))
      : ticksOf(axis, least, start);
  for (const { time, label } of ticks) {
    const x = left + fractionAt(axis, time) * width;
    surface.fill("line-strong", [x, x + 1], [4, AXIS_HEIGHT]);
    surface.label(label, x + 4, AXIS_HEIGHT / 2 + 1);
  }
  surface.fill("line", [left, surface.width], [AXIS_HEIGHT - 1, AXIS_HEIGHT]);
}
