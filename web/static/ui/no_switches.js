// The message shown instead of a scheduling view when the profile has no thread states.
import { message } from "./controls.js";
import { el, prose } from "./dom.js";

const WAYS = [
  "`hearth record --wall COMMAND` records when each thread runs and waits, and needs no root.",
  "`sudo hearth sched record COMMAND` adds every other task, and who woke whom.",
  "A `perf.data` from `perf sched record` or `perf timechart record` opens here too.",
];

export const noSwitchesMessage = () =>
  message(
    "No switch data",
    el("p", {}, "This profile does not say when its threads were switched on and off the CPUs."),
    ...WAYS.map((way) => el("p", { class: "soft" }, ...prose(way))),
  );
