// The noun for the current event's counts. Some formats count lines, records or intervals, and
// off-cpu counts waits. The counts of wall-time mix samples with waits, so the page shows the share
// spent waiting instead.
import { countOf, formatCount, formatShare, formatWeight } from "./format.js";

/** A page shows one event at a time, and sets these when that changes. */
let word = "sample";
let isWall = false;

/** @typedef {{ name: string, measure?: string }} MeasuredEvent */

/** @param {MeasuredEvent | undefined} event */
export const isWallTime = (event) => event?.measure === "wall_time";

/**
 * @param {MeasuredEvent | undefined} event
 * @param {string | undefined} sampleIs the profile's fact of that name
 */
export function setSampleWord(event, sampleIs) {
  isWall = isWallTime(event);
  word = sampleIs || (event?.measure === "off_cpu" ? "wait" : "sample");
}

/** "1 sample", "2,048 lines"; "" for wall-time. @param {number} count */
export const countOfSamples = (count) => (isWall ? "" : countOf(count, word));

/** As in "No samples are selected". */
export const samplesWord = () => (isWall ? "time" : `${word}s`);

export const nothingSelected = () => `No ${samplesWord()} ${isWall ? "is" : "are"} selected.`;

/** @typedef {{ weight: number, samples: number, waiting?: number }} Amount */

/** A part of a span has weight but may count nothing. @param {Amount | null | undefined} amount */
export const isSome = (amount) => Boolean(amount && (amount.samples || amount.weight));

/** @param {Amount} a @param {Amount} b */
export const isSameAmount = (a, b) => a.samples === b.samples && a.weight === b.weight;

/** "1.20 s, 1,198 samples". @param {Amount} amount @param {string} unit */
export const weightAndCount = ({ weight, samples }, unit, between = ", ") =>
  [formatWeight(weight, unit), countOfSamples(samples)].filter(Boolean).join(between);

/** For a column. */
export const samplesHeading = () =>
  isWall ? "Waiting" : `${word[0].toUpperCase()}${word.slice(1)}s`;

/** The value in that column. @param {Amount} amount */
export function samplesCell({ weight, samples, waiting }) {
  if (!isWall) return formatCount(samples);
  return weight && waiting !== undefined ? formatShare(waiting / weight) : "";
}
