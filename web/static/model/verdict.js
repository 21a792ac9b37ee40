// The verdict on a comparison as a whole, in words and figures.
import { countOf, formatBareWeight, formatBytes, formatCount } from "./format.js";

/**
 * @typedef {import("./change.js").DiffReply} DiffReply
 * @typedef {import("./change.js").Verdict} Verdict
 * @typedef {"wall_time" | "cpu_time" | "peak_rss" | "event"} MeasureKey
 * @typedef {{ mean: number, margin: number | null }} Mean
 * @typedef {{ unit: string, base: Mean, new: Mean, change: number, noise: number | null,
 *   verdict: Verdict }} Measure
 *
 * @typedef {object} Judgement All but `cannot_judge` are null if shares are compared.
 * @property {MeasureKey | null} decided_by
 * @property {Partial<Record<MeasureKey, Measure>> | null} whole
 * @property {string | null} cannot_judge
 *
 * @typedef {"worse" | "better" | "neutral" | "doubtful"} Tone
 */

/** The viewer's control for the command line's --counts. */
export const COUNTS_TITLE = "Values are sample counts";

const TITLES = { wall_time: "Wall time", cpu_time: "CPU time", peak_rss: "Peak RSS" };
const NOUNS = { ...TITLES, wall_time: "wall time" };

/** @param {Measure} measure @param {number} size */
function percentOf({ base }, size) {
  const percent = (100 * Math.abs(size)) / base.mean;
  return `${percent.toFixed(percent < 0.1 ? 2 : percent < 100 ? 1 : 0)}%`;
}

/** @param {DiffReply} reply */
function functionsOf({ changed_count }) {
  return changed_count
    ? `${countOf(changed_count, "function")} changed beyond the noise`
    : "No function changed beyond the noise";
}

/**
 * The verdict in a few words, and the sentence that backs it.
 * @param {DiffReply} reply @returns {{ tone: Tone, headline: string, detail: string }}
 */
export function verdictOf(reply) {
  const { cannot_judge, decided_by, whole, changed_count } = reply;
  if (cannot_judge) {
    const detail = cannot_judge.replace("add --counts", `tick “${COUNTS_TITLE}”`);
    return { tone: "doubtful", headline: "No verdict", detail };
  }
  const measure = decided_by && whole?.[decided_by];
  if (!measure) {
    return {
      tone: "neutral",
      headline: changed_count
        ? `The share of ${countOf(changed_count, "function")} changed`
        : "No clear change in any share",
      detail: "Shares do not show whether the whole became slower or faster.",
    };
  }
  const noun = decided_by === "event" ? reply.new.event : NOUNS[decided_by];
  const noise = percentOf(measure, measure.noise ?? 0);
  if (measure.verdict === "same") {
    const changed = changed_count ? `, but ${countOf(changed_count, "function")} changed` : "";
    return {
      tone: "neutral",
      headline: `No clear change in the whole${changed}`,
      detail: `A change of up to ${noise} in its ${noun} could hide in the noise.`,
    };
  }
  const grew = measure.change > 0;
  const amount = `${percentOf(measure, measure.change)} ${grew ? "more" : "less"} ${noun}`;
  if (measure.verdict !== "grew" && measure.verdict !== "shrank")
    return { tone: "doubtful", headline: "No verdict", detail: `The new side has ${amount}.` };
  const [more, less] =
    measure.unit === "nanoseconds" ? ["is slower", "is faster"] : ["costs more", "costs less"];
  return {
    tone: grew ? "worse" : "better",
    headline: `The new side ${grew ? more : less}`,
    detail: `It has ${amount}, give or take ${noise}. ${functionsOf(reply)}.`,
  };
}

/** Names the event, and says what was compared and how. @param {DiffReply} reply */
export function basisOf(reply) {
  const [base, now] = [reply.base.runs, reply.new.runs];
  const runs =
    base === now
      ? `${formatCount(now)} runs of each side`
      : `${countOf(base, "run")} of the base and ${formatCount(now)} of the new side`;
  const noise = reply.noise_measured
    ? ` The noise is measured from ${runs}.`
    : reply.noise_known && reply.by === "weight"
      ? " With one run, the noise is partly assumed; `hearth compare` measures it."
      : "";
  return { events: [...new Set([reply.base.event, reply.new.event])], text: reply.basis + noise };
}

/** @param {Measure} measure @param {number} amount */
const formatAmount = ({ unit }, amount) =>
  unit === "bytes" ? formatBytes(Math.round(amount)) : formatBareWeight(amount, unit);

/** @param {Measure} measure @param {Mean} mean */
const formatMean = (measure, { mean, margin }) =>
  formatAmount(measure, mean) + (margin === null ? "" : ` ± ${formatAmount(measure, margin)}`);

/** @type {Record<Verdict, string>} */
const JUDGED = {
  grew: "grew",
  shrank: "shrank",
  same: "within noise",
  unclear: "not judged",
  unknown: "not judged",
};

/**
 * The figures of each measure of the whole. `interval` is the confidence interval of its change, on
 * a scale from -1 to 1 that all the measures share.
 * @param {DiffReply} reply
 */
export function measuresOf(reply) {
  const all = /** @type {[MeasureKey, Measure][]} */ (Object.entries(reply.whole ?? {}));
  const reaches = all.map(
    ([, { change, noise, base }]) => (Math.abs(change) + (noise ?? 0)) / base.mean,
  );
  const reach = Math.max(...reaches, 0.01);
  const legend = reply.noise_measured ? " Each ± is a 99.9% confidence interval." : "";
  return all.map(([key, measure]) => {
    const { change, base } = measure;
    const verdict = reply.cannot_judge ? "unknown" : measure.verdict;
    const noise = verdict === "unknown" ? null : measure.noise;
    return {
      title: key === "event" ? reply.new.event : TITLES[key],
      verdict,
      change: `${change < 0 ? "−" : "+"}${percentOf(measure, change)}`,
      noise: noise === null ? JUDGED[verdict] : `± ${percentOf(measure, noise)}`,
      means: [base, measure.new].map(({ mean }) => formatAmount(measure, mean)).join(" → "),
      about: `${formatMean(measure, base)} → ${formatMean(measure, measure.new)}: ${JUDGED[verdict]}.${legend}`,
      interval:
        noise === null ? undefined : [-noise, noise].map((by) => (change + by) / base.mean / reach),
    };
  });
}
