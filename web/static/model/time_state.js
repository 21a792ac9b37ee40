// The part of the state that the views of time set: when, and on which threads or CPUs.
import { flag, oneOf, ordinal, text, textIf } from "./fields.js";
import { parseIds } from "./id_list.js";
import { processIds, processSelectionOf } from "./processes.js";
import { spanFromText } from "./time_span.js";

/** @param {(value: string) => string | undefined} parse */
const checked = (parse) => ({ ...text(), parse });

export const TIME_FIELDS = {
  // The selection.
  time: textIf(spanFromText),
  pid: checked(parseIds),
  tid: checked(parseIds),
  cpu: checked(parseIds),
  "process-id": processIds(),
  "process-tree": processIds(),

  /** Whether times are shown as the time of day. */
  clock: flag(),

  // The timeline. The heatmap shows the same `axis`.
  timeline: oneOf("compact", "tall", "closed"),
  tracks: oneOf("thread", "process", "cpu"),
  track_order: oneOf("busiest", "start"),
  track_filter: text(),
  axis: textIf(spanFromText),

  // The flame chart. A call is DEPTH,SECONDS.
  thread: textIf((value) => /^\d{1,9}$/.test(value)),
  span: textIf(spanFromText),
  call: textIf((value) => /^\d{1,9},\d{1,10}(\.\d{1,9})?$/.test(value)),

  // The timechart. `lane` is the selected track: a tid or "cpu" and a number, and a moment is in seconds.
  during: textIf(spanFromText),
  lane: textIf((value) => /^(cpu)?\d{1,9}$/.test(value)),
  moment: textIf((value) => /^\d{1,9}(\.\d{1,9})?$/.test(value)),
  lane_order: oneOf("running", "runnable", "io", "start"),
  lane_filter: text(),
  /** The first track in sight, or 0 for wherever the selected one is. */
  lane_top: { ...ordinal(), initial: 0 },
  active: flag(),
  cpu_lanes: oneOf("auto", "open", "closed"),
};

/** @param {import("./state.js").State} state */
export const timeSelectionOf = ({ time, pid, tid, cpu, ...rest }) => ({
  time,
  pid,
  tid,
  cpu,
  ...processSelectionOf(rest),
});

export const NO_TRACKS = { pid: "", tid: "", cpu: "", "process-id": "", "process-tree": "" };

/** Whether it selects threads, processes or CPUs. @param {typeof NO_TRACKS} state */
export const selectsTracks = (state) =>
  Object.entries(state).some(([name, ids]) => name in NO_TRACKS && ids);

/** The changes that choose a time range, or none for "". @param {string} time */
export const selectingTime = (time) => ({ time, span: "", call: "", page: 1 });

/** The same for threads, processes or CPUs. @param {Partial<typeof NO_TRACKS>} ids */
export const selectingTracks = (ids) => ({ ...ids, thread: "", span: "", call: "", page: 1 });

export const NOTHING_SELECTED = { ...selectingTime(""), ...selectingTracks(NO_TRACKS) };
