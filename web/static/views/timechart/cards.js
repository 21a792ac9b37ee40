// The timechart's text: track names, tooltips, the line about the selection, and the legend.
import { countOf, formatCount, formatDuration, formatShare } from "../../model/format.js";
import { formatTime, lengthOf } from "../../model/time_span.js";
import { colorOf, foldableFrames, STATES, stateLabel, trackTitle } from "../../model/timechart.js";
import { openDialog } from "../../ui/dialog.js";
import { el } from "../../ui/dom.js";

/**
 * @typedef {import("../../model/timechart.js").Interval} Interval
 * @typedef {import("../../model/timechart.js").Track} Track
 * @typedef {import("../../model/timechart.js").TrackName} TrackName
 * @typedef {import("../../model/timechart.js").Picked} Picked
 * @typedef {import("../../model/timechart.js").TimechartReply} Reply
 */

const MAX_INNER_FRAMES = 6;
const MAX_FRAMES = 22;
/** From one thread's last record to the next one's first, a switch takes a few microseconds. */
const MAX_SWITCH_NS = 10_000;

/** @param {Interval["state"]} state */
function swatch(state) {
  const element = el("span", { class: `swatch ${state}` });
  element.style.setProperty("--swatch", `var(--${colorOf(state)})`);
  return element;
}

/** @param {import("../../model/timechart.js").Task} task */
export const taskLabel = ({ name, tid }) => `${name || "[unknown]"} ${tid}`;

/** @param {TrackName} track */
function heading(track) {
  const { kind, id, pid, process, members = 0 } = track;
  const more = {
    cpus: "",
    cpu: "",
    process: `process ${id}, ${countOf(members, "thread")}`,
    thread: pid && pid !== id ? `${id} in ${process || "process"} ${pid}` : String(id),
  }[kind];
  return el("span", {}, el("b", {}, trackTitle(track)), el("span", { class: "soft" }, ` ${more}`));
}

/** @param {Track["ns"]} times @param {number} whole @param {Reply} reply */
function timesTable(times, whole, reply) {
  const joined = { ...times, running: (times.running ?? 0) + (times.other ?? 0), other: 0 };
  const rows = STATES.filter((state) => joined[state]).map((state) =>
    el(
      "tr",
      {},
      el("th", {}, swatch(state), stateLabel(state, reply)),
      el("td", {}, formatDuration(joined[state] ?? 0)),
      el("td", {}, formatShare((joined[state] ?? 0) / whole)),
    ),
  );
  return el("table", {}, ...rows);
}

/** What a track did in the time on screen. @param {Track} track @param {Reply} reply */
export function trackCard(track, reply) {
  const length = lengthOf(reply.window_ns);
  const isEmpty = Object.keys(track.ns).length === 0;
  return el(
    "div",
    { class: "timechart-card" },
    heading(track),
    el(
      "p",
      { class: "soft" },
      `${isEmpty ? "Nothing in" : "In"} the ${formatDuration(length)} on screen`,
    ),
    timesTable(track.ns, length * (track.members ?? 1), reply),
  );
}

/** The facts of an interval, one per line. @param {Picked} track @param {Interval} interval */
function facts(track, interval, /** @type {Reply} */ reply) {
  const { state, span_ns, cpu, thread, woken_ns, waker } = interval;
  const isRun = state === "running" || state === "other";
  const who = track.kind === "cpu" && thread ? ` ${taskLabel(thread)}` : "";
  const where = track.kind === "thread" && isRun && cpu !== undefined ? ` on CPU ${cpu}` : "";
  const [from, to] = span_ns.map((time) => formatTime(time, 1, span_ns[1]));
  const by = waker ? taskLabel(waker) : "an interrupt, or a task that was not recorded";
  const maySwitch = state === "idle" && lengthOf(span_ns) < MAX_SWITCH_NS;
  const words = maySwitch ? "Between threads" : stateLabel(state, reply) + who + where;
  return [
    el(
      "span",
      {},
      swatch(isRun ? "running" : state),
      `${words} for `,
      el("b", {}, formatDuration(lengthOf(span_ns))),
    ),
    el("span", { class: "soft" }, `${from} to ${to}`),
    woken_ns !== undefined && el("span", {}, `Woken by ${by}`),
    state === "gap" && el("span", {}, "Records were lost here, or recording was paused."),
  ];
}

/**
 * Innermost first.
 * @param {Interval} interval @param {number} maxInner frames to keep of those that can be folded
 * @param {number} maxFrames
 */
function stackList({ stack, depth }, maxInner, maxFrames = MAX_FRAMES) {
  const inner = foldableFrames(stack);
  const kept = inner > maxInner + 1 ? maxInner : inner;
  const outer = stack.slice(inner, inner + maxFrames - kept);
  const rest = depth - inner - outer.length;
  const folded = stack.slice(kept, inner);
  const owners = new Set(folded.map(({ kernel }) => (kernel ? "kernel" : "library")));
  /** @param {Interval["stack"][number]} frame */
  const item = ({ name, kernel, file, line }) =>
    el(
      "li",
      { class: kernel && "kernel" },
      name,
      file !== undefined && el("span", { class: "soft" }, ` ${file}:${line}`),
    );
  return el(
    "ol",
    { class: "timechart-stack", "aria-label": "Stack" },
    ...stack.slice(0, kept).map(item),
    kept < inner &&
      el("li", { class: "soft" }, countOf(inner - kept, `${[...owners].join(" and ")} frame`)),
    ...outer.map(item),
    rest > 0 && el("li", { class: "soft" }, `${formatCount(rest)} more`),
  );
}

/** @param {Picked} picked @param {Reply} reply @param {number} reach to each side, in nanoseconds */
export function intervalCard(picked, reply, reach) {
  const { interval, near } = picked;
  const isMixed = interval && near && near.intervals > 3;
  return el(
    "div",
    { class: "timechart-card" },
    heading(picked),
    ...(isMixed
      ? [
          el(
            "p",
            { class: "soft" },
            `${countOf(near.intervals, "interval")} in ${formatDuration(2 * reach)} here`,
          ),
          timesTable(near.ns, 2 * reach, reply),
          el("p", { class: "soft" }, "The longest of those that fit:"),
        ]
      : []),
    ...(interval ? [...facts(picked, interval, reply), stackList(interval, MAX_INNER_FRAMES)] : []),
  );
}

/** @param {Picked} picked @param {Reply} reply */
export function pickedLines(picked, reply) {
  const { interval } = picked;
  const hidden = picked.row === undefined && el("span", { class: "soft" }, "(its track is hidden)");
  return [
    el("div", {}, heading(picked), hidden, ...(interval ? facts(picked, interval, reply) : [])),
    interval && stackList(interval, 0),
  ];
}

/** The footer has one line for a stack, and this shows all of it. @param {Picked} picked */
export function stackButton(picked) {
  const { interval } = picked;
  if (!interval?.depth) return undefined;
  const title = `Stack of ${trackTitle(picked)}`;
  const onclick = () => openDialog(title, "whole-stack", stackList(interval, Infinity, Infinity));
  return el("button", { onclick }, "Whole stack");
}

/** @param {Reply} reply @param {boolean} allArrows */
export function legendItems(reply, allArrows) {
  /** @param {Interval["state"]} state @param {string} words */
  const item = (state, words = stateLabel(state, reply)) => el("li", {}, swatch(state), words);
  const arrows = allArrows
    ? "Wake-up"
    : `${countOf(reply.wakeup_count, "wake-up")}: zoom in for all arrows`;
  return [
    item("running"),
    item("runnable", "Runnable: waiting for a CPU"),
    item("sleeping", reply.has_wakeups ? undefined : "Sleeping, with the wait for a CPU after it"),
    item("io"),
    item("gap"),
    reply.lanes.some(({ ns }) => ns.other) && item("other", "Other threads"),
    item("idle", reply.all_switches ? "Idle CPU" : "CPU idle, or running another program"),
    reply.has_wakeups && el("li", {}, `↓ ${arrows}`),
  ];
}
