// A page of the timechart's tracks: the reply, the states in each column of pixels, and labels. The
// API and the URL call these tracks lanes.
import { countOf } from "./format.js";
import { clamp, lengthOf, secondsText } from "./time_span.js";

/**
 * @typedef {import("./fields.js").Span} Span
 * @typedef {"running" | "runnable" | "sleeping" | "io" | "gap" | "other"} StateName
 * @typedef {Partial<Record<StateName, number>>} Times nanoseconds in each state
 * @typedef {{ tid: number, name: string, has_lane: boolean, row?: number }} Task
 *
 * @typedef {object} TrackName
 * @property {"cpus" | "cpu" | "process" | "thread"} kind
 * @property {number} id
 * @property {string} name
 * @property {boolean} [nested]
 * @property {boolean} [reused] another thread had the same tid
 * @property {number} [members]
 * @property {number} [pid]
 * @property {string} [process]
 * @property {Span} [life_ns]
 *
 * @typedef {TrackName & { row: number, ns: Times, intervals: number[],
 *   mix?: Partial<Record<StateName, string>> }} Track
 *
 * @typedef {object} Interval
 * @property {StateName | "idle"} state
 * @property {Span} span_ns
 * @property {number} [cpu]
 * @property {Task} [thread]
 * @property {{ name: string, kernel?: boolean, library?: boolean, file?: string, line?: number }[]} stack
 * @property {number} depth
 * @property {number} [woken_ns]
 * @property {Task} [waker]
 *
 * @typedef {TrackName & { row?: number, interval?: Interval,
 *   near?: { intervals: number, ns: Times } }} Picked
 *
 * @typedef {object} TimechartReply
 * @property {number} duration_ns
 * @property {Span} window_ns
 * @property {boolean} all_switches
 * @property {boolean} has_wakeups
 * @property {boolean} cpus_open
 * @property {number} threads
 * @property {number} listed_threads
 * @property {number} rows
 * @property {number} bins
 * @property {Track[]} lanes
 * @property {string[]} labels
 * @property {number} wakeup_count
 * @property {number[]} wakeups a time in the window, the waker's row and the woken thread's row, repeated
 * @property {Picked} [picked]
 */

/** In the order of the server's numbers, which start at 1. @type {StateName[]} */
export const STATES = ["running", "runnable", "sleeping", "io", "gap", "other"];

const SHARP_COLUMNS = 3;
const LEVELS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/";
const SHARE_OF_CODE = new Float32Array(128);
for (const [level, sign] of [...LEVELS].entries()) {
  SHARE_OF_CODE[sign.charCodeAt(0)] = level / (LEVELS.length - 1);
}

/** The property of the theme that has a state's colour. @param {StateName | "idle"} state */
export const colorOf = (state) =>
  state === "idle" ? "surface" : `state-${state === "gap" ? "unknown" : state}`;

/** @param {StateName | "idle"} state @param {{ all_switches: boolean }} reply */
export function stateLabel(state, { all_switches }) {
  return {
    running: "Running",
    other: "Running",
    runnable: "Runnable",
    sleeping: "Sleeping",
    io: "I/O wait",
    gap: "Not recorded",
    idle: all_switches ? "Idle" : "Idle, or running another program",
  }[state];
}

/** @param {TrackName} track */
export function trackTitle({ kind, id, name, members = 0 }) {
  if (kind === "cpus") return countOf(members, "CPU");
  return kind === "cpu" ? `CPU ${id}` : name || "[unknown]";
}

/**
 * How many of a stack's innermost frames can be folded, so that it starts with the call that the
 * program's own code made. Without any own code, those are the kernel's.
 * @param {Interval["stack"]} stack
 */
export function foldableFrames(stack) {
  const inKernel = stack.findIndex(({ kernel }) => !kernel);
  const own = stack.findIndex(({ kernel, library }) => !kernel && !library);
  return Math.max(inKernel, own - 1, 0);
}

/** The value of `lane` in a URL, or "" for a heading. @param {TrackName} track */
export const trackKey = ({ kind, id }) =>
  kind === "cpu" ? `cpu${id}` : kind === "thread" ? String(id) : "";

/** The same in every reply. @param {TrackName} track */
export const trackIdentity = ({ kind, id, life_ns }) => `${kind} ${id} ${life_ns?.[0]}`;

/**
 * Returns the changes that select a track and a time in it. Only the time distinguishes two threads
 * with the same tid.
 * @param {TrackName} track @param {number} [time]
 */
export function picking(track, time) {
  const life = track.reused && track.life_ns;
  const moment = life ? clamp(time ?? 0, [life[0], life[1] - 1]) : time;
  const text = moment === undefined ? "" : secondsText(Math.max(Math.floor(moment), 0));
  return { lane: trackKey(track), moment: text };
}

/**
 * The intervals that a track has exactly, and not only in bins.
 * @param {Track} track @param {TimechartReply} reply
 */
export function* intervalsOf({ intervals }, { window_ns, labels }) {
  for (let at = 0; at < intervals.length; at += 4) {
    const from = window_ns[0] + intervals[at];
    const to = from + intervals[at + 1];
    yield { from, to, state: intervals[at + 2] - 1, label: labels[intervals[at + 3]] };
  }
}

/** Rounds each edge that is not close to another, so that wide boxes get sharp sides. */
function sharpened(/** @type {number[]} */ edges) {
  return edges.map((edge, at) => {
    const before = edges[edges[at - 1] === edge ? at - 2 : at - 1] ?? -Infinity;
    const after = edges[edges[at + 1] === edge ? at + 2 : at + 1] ?? Infinity;
    return Math.min(edge - before, after - edge) >= SHARP_COLUMNS ? Math.round(edge) : edge;
  });
}

/**
 * The share of each column's time that each state has, by column and then by index in STATES.
 * @param {Track} track @param {TimechartReply} reply
 * @param {Span} window what the columns cover, which need not be the reply's
 * @param {number} columns
 */
export function columnShares(track, reply, window, columns) {
  const shares = new Float32Array(columns * STATES.length);
  const perNs = columns / lengthOf(window);
  /** @param {number} time */
  const columnAt = (time) => clamp((time - window[0]) * perNs, [0, columns]);
  /** @param {number} from @param {number} to @param {number} state @param {number} share */
  function add(from, to, state, share) {
    for (let column = Math.floor(from); column < to; column++) {
      const part = Math.min(to, column + 1) - Math.max(from, column);
      // An end on the edge of a column must leave no rounding error in the next.
      if (part > 1e-4 || to - from <= 2e-4) shares[column * STATES.length + state] += part * share;
    }
  }

  const binLength = lengthOf(reply.window_ns) / reply.bins;
  for (const [state, name] of STATES.entries()) {
    const levels = track.mix?.[name] ?? "";
    for (let bin = 0; bin < levels.length; bin++) {
      const share = SHARE_OF_CODE[levels.charCodeAt(bin)];
      const from = reply.window_ns[0] + bin * binLength;
      if (share) add(columnAt(from), columnAt(from + binLength), state, share);
    }
  }
  const intervals = [...intervalsOf(track, reply)];
  const edges = sharpened(intervals.flatMap(({ from, to }) => [columnAt(from), columnAt(to)]));
  for (const [index, { state }] of intervals.entries()) {
    const [left, right] = edges.slice(2 * index, 2 * index + 2);
    if (!track.mix) add(left, right, state, 1);
    // The bins already include it, but with blurred ends.
    for (let column = Math.ceil(left); track.mix && column + 1 <= right; column++) {
      shares.fill(0, column * STATES.length, (column + 1) * STATES.length);
      shares[column * STATES.length + state] = 1;
    }
  }
  return shares;
}
