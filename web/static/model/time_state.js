// The part of the state that the timeline sets: when, and on which threads or CPUs.
import { text } from "./fields.js";

export const TIME_FIELDS = {
  time: text(),
  pid: text(),
  tid: text(),
  cpu: text(),
};

/** @param {import("./state.js").State} state */
export const timeSelectionOf = ({ time, pid, tid, cpu }) => ({ time, pid, tid, cpu });
