// Activity levels, as the timeline and the heatmap measure them, and their labels.

import { countOf, formatCount, formatShare, formatWeight } from "./format.js";
import { countIds, hasId } from "./id_list.js";
import { processPhrases } from "./processes.js";
import { isSome, isWallTime, samplesWord, weightAndCount } from "./sample_word.js";
import { clamp, formatSpan, lengthOf, roundStep, spanFromText } from "./time_span.js";

/**
 * @typedef {import("./state.js").State} State
 * @typedef {import("./fields.js").Span} Span
 * @typedef {import("./sample_word.js").Amount} Amount
 *
 * @typedef {object} TimeReply What every reply with a time axis has.
 * @property {{ name: string, unit: string, measure?: string }} event
 * @property {Amount} total
 * @property {Amount} whole
 * @property {number} duration_ns 0 if the samples have no times
 * @property {number} period_ns
 *
 * @typedef {TimeReply & { start_ns: number, unit_weight: number, clock: boolean }} BinnedReply
 *   Its levels are thousandths of `unit_weight`.
 * @typedef {Partial<Record<(typeof LAYERS)[number]["id"], number[]>>} Activity levels; those missing are 0
 * @typedef {Amount & { kind: State["tracks"], id: number, name: string, threads?: number,
 *   pid?: number, process?: string, nested?: boolean }} Track
 * @typedef {BinnedReply & { has_threads: boolean, has_cpus: boolean, window: Span,
 *   in_window: Amount, bin_ns: number, all: Activity, track_count: number, offset: number,
 *   start_unix_ns: number, losses: import("./losses.js").Loss[],
 *   tracks: (Track & Activity)[] }} TimelineReply
 */

export const FULL_LEVEL = 1000;

/** From the bottom up. The colours are the flamegraph's. */
export const LAYERS = /** @type {const} */ ([
  { id: "kernel", label: "Kernel", color: "frame-kernel-edge" },
  { id: "jit", label: "JIT", color: "frame-jit-edge" },
  { id: "user", label: "User", color: "frame-module-0" },
  { id: "idle", label: "Idle", color: "frame-plain" },
  { id: "runnable", label: "Waiting for a CPU", color: "frame-runnable" },
  { id: "io_wait", label: "I/O wait", color: "state-io" },
  { id: "sleeping", label: "Sleeping", color: "frame-waiting" },
  { id: "unknown", label: "Not recorded", color: "frame-marker" },
]);

/** @param {Activity} activity */
export const binCount = (activity) =>
  Math.max(...LAYERS.map(({ id }) => activity[id]?.length ?? 0));

/** @param {Activity} activity @param {number} bin */
export const levelAt = (activity, bin) =>
  LAYERS.reduce((sum, { id }) => sum + (activity[id]?.[bin] ?? 0), 0);

/** An imported "time" may count threads that only wait. @param {BinnedReply} reply */
const measuresCpu = ({ clock, event }) => clock && /^(?:cpu|task-clock)/.test(event.name);

/** @param {Activity} activity */
const peakOf = (activity) =>
  Math.max(0, ...Array.from({ length: binCount(activity) }, (_, bin) => levelAt(activity, bin)));

/**
 * Returns the level that fills the sum's track, and the level that fills each other track. For a
 * clock it is a whole number of CPUs, capped at the number that could be used, because a late timer
 * can put more in a bin than there was time for. If the sum stays far below one CPU, every track
 * uses the same round fraction of a CPU.
 * @param {TimelineReply} reply @param {number} cpus
 */
export function fullLevelsOf(reply, cpus) {
  /** @param {number} peak @param {number} max */
  const fullFor = (peak, max) =>
    reply.clock
      ? FULL_LEVEL * clamp(Math.ceil(peak / FULL_LEVEL - 0.1), [1, max])
      : Math.max(peak, FULL_LEVEL);
  const peak = peakOf(reply.all);
  const isQuiet = reply.clock && peak > 0 && peak <= FULL_LEVEL / 5;
  const sum = isQuiet ? roundStep(Math.max(peak, 10)) : fullFor(peak, cpus);
  const tracks = reply.tracks.map((track) => {
    // The idle task is on every CPU.
    const max = track.kind !== "cpu" && track.id === 0 ? cpus : (track.threads ?? 1);
    return Math.min(fullFor(peakOf(track), max), sum);
  });
  return { sum, tracks };
}

/** The number of CPUs that no real level exceeds. @param {BinnedReply} reply */
export const maxCpus = (reply, /** @type {import("./summary.js").Summary} */ { facts }) =>
  (measuresCpu(reply) && facts.cpus) || Number.POSITIVE_INFINITY;

/**
 * "85% of a CPU", "2.5 CPUs" or "3.1G events/s".
 * @param {BinnedReply} reply @param {number} level @param {number} binLength
 */
export function formatLevel(reply, level, binLength) {
  const units = level / FULL_LEVEL;
  if (!reply.clock) {
    return `${formatWeight((units * reply.unit_weight * 1e9) / binLength, reply.event.unit)}/s`;
  }
  const noun = measuresCpu(reply) ? "CPU" : "thread";
  if (units >= 0.995) return countOf(Number(units.toFixed(units < 10 ? 2 : 1)), noun);
  return `${level > 0 && units < 0.01 ? "<1" : Math.round(units * 100)}% of a ${noun}`;
}

/** "1.20 s in 1,198 samples". @param {TimeReply} reply @param {Amount} amount */
export const formatAmount = ({ event }, amount) =>
  isSome(amount) ? weightAndCount(amount, event.unit, " in ") : `no ${samplesWord()}`;

/**
 * Returns the figure beside a track's name. Threads that live equally long have equal wall time, so
 * for wall time it is how much of the time each ran.
 * @param {TimelineReply} reply @param {Track} track
 */
export function trackShare({ event, in_window, window }, { kind, weight, waiting }) {
  if (!isWallTime(event) || waiting === undefined) return formatShare(weight / in_window.weight);
  const share = kind === "cpu" ? weight / lengthOf(window) : 1 - waiting / weight;
  return share > 0 ? `ran ${share < 0.01 ? "<1" : Math.floor(share * 100)}%` : "idle";
}

/** @param {Track} track */
export const trackTitle = ({ kind, name, id }) => (kind === "cpu" ? `CPU ${id}` : `${name} ${id}`);

/**
 * Whether the selection includes this track. Returns undefined if it does not filter this kind of
 * track.
 * @param {Pick<State, "pid" | "tid" | "cpu">} state @param {Track} track
 */
export function isChosen({ pid, tid, cpu }, track) {
  if (track.kind === "cpu") return cpu ? hasId(cpu, track.id) : undefined;
  if (!pid && !tid) return undefined;
  const inProcess = !pid || hasId(pid, track.pid ?? track.id);
  if (track.kind === "thread") return inProcess && (!tid || hasId(tid, track.id));
  return inProcess && (!tid || (track.threads === 1 && hasId(tid, track.id)));
}

/**
 * When and where the selection is, as phrases.
 * @param {Pick<State, "time" | "pid" | "tid" | "cpu" | "process-id" | "process-tree">} state
 * @param {number} duration @param {Track[]} known tracks in which to look up an id's name
 */
export function selectionPhrases(state, duration, known) {
  const range = spanFromText(state.time);
  const end = range && range[0] < duration ? Math.min(range[1], duration) : undefined;
  const when = range && (end ? formatSpan([range[0], end]) : "after the end of the recording");
  const places = /** @type {const} */ ([
    [state.pid, "process", "processes"],
    [state.tid, "thread", "threads"],
    [state.cpu, "cpu", "CPUs"],
  ]).map(([list, kind, plural]) => {
    if (countIds(list) !== 1) return list && `${formatCount(countIds(list))} ${plural}`;
    const track = known.find((each) => each.kind === kind && String(each.id) === list);
    return kind === "cpu" ? `CPU ${list}` : `${kind} ${track ? trackTitle(track) : list}`;
  });
  return [when ?? "", ...processPhrases(state), ...places].filter(Boolean);
}

/** The selection's share of the whole event. @param {TimeReply} reply */
export const selectedShare = ({ total, whole }) => formatShare(total.weight / whole.weight);
