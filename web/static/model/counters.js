// Formats the counters of a recording.
import { formatCount, formatDuration, formatShare } from "./format.js";

/**
 * @typedef {object} Counter
 * @property {string} name
 * @property {number | null} value null if it never got a counter
 * @property {string} unit
 * @property {number} running_share below 1, the value is an estimate
 * @property {{ value: number, unit: string }} [metric]
 */

/**
 * The counter's total, then its ratio, and a note if it is an estimate.
 * @param {Counter} counter
 */
export function counterText({ value, unit, running_share, metric }) {
  if (value === null) return "not counted";
  const parts = [unit === "nanoseconds" ? formatDuration(value) : formatCount(value)];
  if (metric && value > 0) {
    parts.push(`${metric.value.toFixed(2)}${/^[%/]/.test(metric.unit) ? "" : " "}${metric.unit}`);
  }
  if (running_share < 1) parts.push(`estimated from ${formatShare(running_share)} of the time`);
  return parts.join(" · ");
}
