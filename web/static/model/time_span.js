// Spans of time, in nanoseconds from the start of the recording: in URLs, on an axis and in words.
import { clockStart, formatTimeOfDay, sinceMidnight } from "./clock.js";
import { formatDuration } from "./format.js";

/** @typedef {import("./fields.js").Span} Span */

const LATEST = 2e18;
const SECOND = 1e9;
const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 1800, 3600].map((seconds) => seconds * SECOND);

/**
 * Reads "FROM,TO" in seconds, where one end may be left out.
 * @param {string} text @returns {Span | undefined}
 */
export function spanFromText(text) {
  const [, from, to] = /^(\d*\.?\d+)?,(\d*\.?\d+)?$/.exec(text) ?? [];
  const start = Math.round(Number(from ?? 0) * SECOND);
  const end = to ? Math.round(Number(to) * SECOND) : LATEST;
  return (from || to) && start < end && end <= LATEST ? [start, end] : undefined;
}

/** @param {number} time */
export const secondsText = (time) => (time / SECOND).toFixed(9).replace(/\.?0+$/, "");

/** @param {Span | undefined} span */
export const textFromSpan = (span) => span?.map(secondsText).join(",") ?? "";

/** @param {Span} span */
export const lengthOf = ([from, to]) => to - from;

/** @param {number} value @param {Span} limits */
export const clamp = (value, [min, max]) => Math.min(Math.max(value, min), max);

/** @param {Span} axis @param {number} fraction */
export const timeAt = (axis, fraction) => axis[0] + fraction * lengthOf(axis);

/** @param {Span} axis @param {number} time */
export const fractionAt = (axis, time) => (time - axis[0]) / lengthOf(axis);

/** Rounds to about a thousandth of an axis, which keeps URLs short. @param {number} time */
export function snap(time, /** @type {number} */ axisLength) {
  const grain = 10 ** Math.max(Math.floor(Math.log10(axisLength)) - 3, 0);
  return Math.round(time / grain) * grain;
}

/** Returns a span of this length, moved and clipped to fit the limits. @returns {Span} */
function placed(
  /** @type {number} */ from,
  /** @type {number} */ length,
  /** @type {Span} */ limits,
) {
  const size = Math.min(length, lengthOf(limits));
  const start = clamp(snap(from, size), [limits[0], limits[1] - size]);
  return [start, start + size];
}

/** @param {Span} span @param {number} by @param {Span} limits */
export const shifted = (span, by, limits) => placed(span[0] + by, lengthOf(span), limits);

/**
 * Magnifies a span, keeping in place what is at `anchor`, a fraction of its length.
 * @param {Span} span @param {number} factor @param {number} anchor
 * @param {Span} limits @param {number} shortest
 */
export function magnified(span, factor, anchor, limits, shortest) {
  const wanted = Math.max(lengthOf(span) / factor, Math.min(shortest, lengthOf(span)), 1);
  const length = snap(wanted, wanted);
  return placed(timeAt(span, anchor) - anchor * length, length, limits);
}

/**
 * "1.25 s", "2:05.5" or "14:03:07.25", with enough digits to distinguish times that are `grain` apart.
 * @param {number} time @param {number} grain @param {number} latest the largest time shown beside it
 * @param {number} start from clockStart
 */
export function formatTime(time, grain, latest = time, start = clockStart()) {
  const digits = clamp(Math.ceil(-Math.log10(grain / SECOND) - 1e-9), [0, 9]);
  if (start) return formatTimeOfDay(start, time, digits);
  const text = (time / SECOND).toFixed(digits);
  const whole = Math.floor(Number(text));
  if (latest < 120 * SECOND) return `${text} s`;
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  const clock = parts
    .slice(parts[0] ? 0 : 1)
    .map((part, index) => String(part).padStart(index ? 2 : 1, "0"));
  return clock.join(":") + text.slice(String(whole).length);
}

/** "0.50 s to 1.20 s (700 ms)". @param {Span} span @param {number} start from clockStart */
export function formatSpan(span, start = clockStart()) {
  const [from, to] = span.map((time) =>
    formatTime(time, Math.max(lengthOf(span) / 20, 1), span[1], start),
  );
  return `${from} to ${to} (${formatDuration(lengthOf(span))})`;
}

/** "2 min" or "20 ms", for a length that is exactly that. @param {number} length */
export const formatStep = (length) =>
  formatDuration(length)
    .replace(/\.0+(?= )| 0 \w+$/, "")
    .replace(/(\.\d)0 /, "$1 ");

/** The smallest round length that is at least `min`. @param {number} min */
export function roundStep(min) {
  const clock = min > 10 * SECOND && CLOCK_STEPS.find((step) => step >= min);
  const base = min > 10 * SECOND ? 3600 * SECOND : 1;
  const power = base * 10 ** Math.max(Math.floor(Math.log10(min / base)), 0);
  return clock || power * ([1, 2, 5].find((digit) => digit * power >= min) ?? 10);
}

/**
 * Round times on an axis, at least `min` apart. With a `start` from clockStart, they are round times
 * of day.
 * @param {Span} axis @param {number} min
 */
export function ticksOf([from, to], min, start = 0) {
  const step = roundStep(min);
  const phase = start ? sinceMidnight(start) % step : 0;
  const first = Math.ceil((from + phase) / step);
  return Array.from({ length: Math.ceil((to + phase) / step) - first }, (_, index) => {
    const time = (first + index) * step - phase;
    return { time, label: time || start ? formatTime(time, step, to, start) : "0" };
  });
}
