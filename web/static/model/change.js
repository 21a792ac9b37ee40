// The replies of a comparison, and the text and colour of a change.
import { FlameTree } from "./flame_tree.js";
import { countOf, formatBareWeight, formatCount, formatShare } from "./format.js";

/**
 * @typedef {"same" | "grew" | "shrank" | "unclear" | "unknown"} Verdict
 * @typedef {{ share: number, weight: number }} Value
 * @typedef {{ base: Value, new: Value, change: number, noise: number | null, verdict: Verdict
 *   }} Change `change` and `noise` are shares or weights, as the reply's `by` says
 *
 * @typedef {{ event: string, unit: string, weight: number, samples: number, runs: number }} Side
 *   The weight is for one run.
 * @typedef {{ by: "share" | "weight", basis: string, noise_known: boolean,
 *   noise_measured: boolean, base: Side, new: Side }} Sides What every reply begins with.
 *
 * @typedef {object} ChangeRow
 * @property {string} symbol
 * @property {string} module
 * @property {string | null} key in the new profile
 * @property {string | null} base_key
 * @property {boolean} displaced
 * @property {boolean} inherited
 * @property {keyof typeof WARNINGS | null} doubt
 * @property {Change} self
 * @property {Change} total
 *
 * @typedef {Sides & import("./verdict.js").Judgement & {
 *   function_count: number, changed_count: number, row_count: number,
 *   largest_noise: number | null, notes: { text: string }[], rows: ChangeRow[] }} DiffReply
 *
 * @typedef {Record<"base" | "new" | "noise", number[]> & { verdict: Verdict[] }} ChangeColumns
 * @typedef {import("./flame_tree.js").FlameReply & Sides & {
 *   matched: { base: number, new: number } | null,
 *   changes: { self: ChangeColumns, total: ChangeColumns, base_only: number[] } }} DiffFlameReply
 */

export const WARNINGS = {
  unnamed: "One side has no name for this code",
  inlined: "The weight may only have moved between a function and its caller",
  truncated: "One side lacks more of its callers",
  thread: "This is a thread's name, which one side stores as a frame",
};

/** The ratios at which a change gets the second and the third colour. */
const COLOR_STEPS = [1.25, 2];

/** @param {Change} change */
export const isReal = ({ verdict }) => verdict === "grew" || verdict === "shrank";

/** Where the noise is not known, every difference is shown. @param {Change} change */
export const isShown = (change) => isReal(change) || change.verdict === "unknown";

/** @param {Change} change */
export function presenceOf(change) {
  if (!isShown(change)) return undefined;
  return change.base.weight === 0 ? "appeared" : change.new.weight === 0 ? "vanished" : undefined;
}

/** @param {Change} change @param {Sides} sides */
const ratioOf = (change, { by }) => change.new[by] / change.base[by];

/** The name of a --frame-* property. @param {Change} change @param {Sides} sides */
export function colorOf(change, sides) {
  if (!isShown(change)) return "plain";
  const ratio = ratioOf(change, sides);
  const step = COLOR_STEPS.filter((min) => Math.max(ratio, 1 / ratio) >= min).length;
  return `${ratio > 1 ? "more" : "less"}-${step + 1}`;
}

/** Percentage points, or a weight. @param {number} size @param {Sides} sides */
export const formatSize = (size, sides) =>
  sides.by === "share"
    ? formatShare(size).replace("%", " pp")
    : formatBareWeight(size, sides.new.unit);

/** @param {Change} change @param {"base" | "new"} side @param {Sides} sides */
export const formatValue = (change, side, sides) =>
  sides.by === "share"
    ? formatShare(change[side].share)
    : change[side].weight
      ? formatBareWeight(change[side].weight, sides[side].unit)
      : "0";

/** "+2.5 pp", "−120 ms". @param {Change} change @param {Sides} sides */
export const formatChange = ({ change }, sides) =>
  change ? `${change > 0 ? "+" : "−"}${formatSize(Math.abs(change), sides)}` : "0";

/** @param {Change} change @param {Sides} sides */
export const formatNoise = ({ noise }, sides) =>
  noise === null ? "±?" : noise ? `±${formatSize(noise, sides)}` : "";

/** "30% more", "2.5× as much", "appeared", "within noise". @param {Change} change */
export function formatVerdict(change, /** @type {Sides} */ sides) {
  if (change.verdict === "same") return change.change ? "within noise" : "the same";
  if (change.verdict === "unclear") return "unclear";
  const ratio = ratioOf(change, sides);
  const percent = Math.min(Math.max(Math.round(Math.abs(ratio - 1) * 100), 1), 99);
  const times = ratio < 10 ? ratio.toFixed(1) : Math.round(ratio);
  return (
    presenceOf(change) ??
    (ratio >= 2 ? `${times}× as much` : `${percent}% ${ratio > 1 ? "more" : "less"}`)
  );
}

/** The outcome in a sentence or two. @param {DiffReply} reply */
export function formatOutcome(reply) {
  const { changed_count: changed, function_count: all, largest_noise: noise } = reply;
  if (noise === null || reply.cannot_judge)
    return `${countOf(all, "function")} compared, without a verdict.`;
  const found = changed
    ? `${formatCount(changed)} of ${countOf(all, "function")} changed beyond the noise.`
    : "No function changed beyond the noise.";
  return noise ? `${found} A change of up to ${formatSize(noise, reply)} could hide in it.` : found;
}

/** A `diff/flame` reply. Its weights are only widths. */
export class DiffTree extends FlameTree {
  /** @param {DiffFlameReply} reply @param {boolean} inverted */
  constructor(reply, inverted) {
    super(reply, inverted);
    this.diff = reply;
  }

  /** @param {number} node @param {"self" | "total"} extent @returns {Change} */
  change(node, extent = "total") {
    const { diff } = this;
    const columns = diff.changes[extent];
    const [base, now] = /** @type {const} */ (["base", "new"]).map((side) => ({
      weight: columns[side][node],
      share: Math.min(columns[side][node] / diff[side].weight, 1),
    }));
    const change = now[diff.by] - base[diff.by];
    return {
      base,
      new: now,
      // Floating-point sums in a different order round differently.
      change: Math.abs(change) > 1e-12 * base[diff.by] ? change : 0,
      noise: diff.noise_known ? columns.noise[node] : null,
      verdict: columns.verdict[node],
    };
  }

  /** A frame that has changed stays in sight. @override @param {number} node */
  canFold(node) {
    const hasChanged = presenceOf(this.change(node)) || isReal(this.change(node, "self"));
    return !hasChanged && super.canFold(node);
  }

  /**
   * The other views cannot use this graph's paths, or a function that only the base has.
   * @override @param {number} box
   */
  target(box) {
    const { key, name, module } = this.frame(box);
    if (!key) return undefined;
    const known = this.diff.changes.base_only[box] ? { key: "", module: "" } : { key, module };
    return { name, ...known, tid: undefined, subtree: undefined };
  }
}
