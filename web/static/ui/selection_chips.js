// The selected time and threads, each with a button to drop it, for a view that hides the timeline.
// It needs ui/selection_chips.css.
import { processPhrases } from "../model/processes.js";
import { formatSpan, spanFromText } from "../model/time_span.js";
import { NO_TRACKS, selectingTime, selectingTracks } from "../model/time_state.js";
import { iconButton } from "./controls.js";
import { el, fill } from "./dom.js";

/** @typedef {import("../model/state.js").State} State */

/** @param {(changes: Partial<State>) => void} update */
export function createSelectionChips(update) {
  const element = el("div", { class: "selection-chips" });
  /** @param {string} text @param {string} label @param {Partial<State>} changes */
  const chip = (text, label, changes) =>
    el(
      "span",
      {},
      text,
      iconButton("close", label, () => update(changes)),
    );
  return {
    element,
    /** @param {Pick<State, "time" | "pid" | "tid" | "cpu" | "process-id" | "process-tree">} state */
    syncState(state) {
      const range = spanFromText(state.time);
      const only = Object.entries({ process: state.pid, thread: state.tid, CPU: state.cpu })
        .flatMap(([noun, ids]) => (ids ? `${noun} ${ids}` : []))
        .concat(processPhrases(state))
        .join(", ");
      fill(
        element,
        range && chip(formatSpan(range), "Clear the range", selectingTime("")),
        only && chip(`Only ${only}`, "Show all threads", selectingTracks(NO_TRACKS)),
      );
    },
  };
}
