// The switch between the time from the start and the time of day, for any view that shows times.
import { startOf } from "../model/summary.js";
import { toggle } from "./controls.js";

/** It is hidden if the profile does not say when it began. @param {import("../views/index.js").ViewContext} context */
export function createClockSwitch({ summary, update }) {
  const { element, set } = toggle("Time of day", (clock) => update({ clock }), {
    class: "checkbox clock-switch",
  });
  return {
    element,
    /** @param {import("../model/state.js").State} state */
    syncState({ clock }) {
      const start = startOf(summary.facts);
      element.hidden = !start;
      element.title = `Show times in your time zone. The recording began on ${start}`;
      set(clock);
    },
  };
}
