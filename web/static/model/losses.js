// The times at which samples were lost or sampling was throttled, which would look like idle time.
import { countOf, formatDuration } from "./format.js";
import { clamp, formatSpan, formatTime, lengthOf } from "./time_span.js";

/**
 * @typedef {object} Loss A span without length is only known to be the latest time for it.
 * @property {"lost" | "throttled"} kind
 * @property {import("./fields.js").Span} span_ns
 * @property {number} amount samples, or for "throttled", nanoseconds of CPU time
 */

export const LOSS_KINDS = /** @type {const} */ ({
  lost: { label: "Lost", color: "danger" },
  throttled: { label: "Throttled", color: "warning" },
});

/** @param {Pick<Loss, "kind" | "amount">} loss */
export const formatLossAmount = ({ kind, amount }) =>
  kind === "lost" ? countOf(amount, "sample") : `${formatDuration(amount)} of CPU time`;

/** @param {Loss} loss */
export const formatLossTime = ({ span_ns }) =>
  lengthOf(span_ns) ? formatSpan(span_ns) : `at or before ${formatTime(span_ns[1], 1e6)}`;

/** The sum of each kind that there is. @param {Loss[]} losses */
export const lossTotals = (losses) =>
  [...new Set(losses.map(({ kind }) => kind))].map((kind) => ({
    kind,
    amount: losses.reduce((sum, loss) => sum + (loss.kind === kind ? loss.amount : 0), 0),
  }));

/** How much of one CPU's time it took away, from 0 to 1. @param {Loss} loss @param {number} period */
export function severityOf({ kind, span_ns, amount }, period) {
  const missed = kind === "lost" ? amount * period : amount;
  return missed ? clamp(missed / lengthOf(span_ns), [0, 1]) : 1;
}
