// The process tree's rows, its part of the state, and the text that the page makes from them.
import { flag, oneOf, ordinal, text, textIf } from "./fields.js";
import { formatBareWeight, formatBytes, formatDuration } from "./format.js";

/**
 * @typedef {Record<`${"self" | "total"}_${"weight" | "samples" | "share"}`, number>
 *   & Record<"self_cpu_ns" | "total_cpu_ns" | "peak_rss", number | null>
 *   & Record<"pid" | "start_ns" | "end_ns" | "depth" | "children" | "descendants", number>
 *   & Record<"id" | "name" | "label" | "command", string>
 *   & Record<"open" | "matches" | "peak_is_exact", boolean>
 *   & Record<"titles" | "earlier_commands", string[]>
 *   & { parent: string | null, arguments?: string,
 *       command_from: "arguments" | "title" | "inherited" | "hidden" | "unknown",
 *       began: "during" | "before" | "unknown",
 *       ended: "exited" | "running" | "left" | "unknown" }} ProcessRow
 * @typedef {{ event: { name: string, unit: string }, cpu_ns: number | null, duration_ns: number,
 *   process_count: number, notes: string[], row_count: number, rows: ProcessRow[] }} ProcessList
 */

const ID = /^\d{1,10}(\.[1-9]\d{0,8})?$/;

/** IDs with commas between. */
export const processIds = () => textIf((value) => value.split(",").every((id) => ID.test(id)));

export const PROCESS_FIELDS = {
  proc: processIds(),
  proc_flat: flag(),
  /** The tree is open unless this is set, and `proc_toggled` lists the exceptions. */
  proc_closed: flag(),
  proc_toggled: processIds(),
  proc_sort: oneOf("start", "total", "self", "duration", "peak", "command", "pid"),
  proc_order: oneOf("asc", "desc"),
  proc_filter: text(),
  proc_page: ordinal(),
  wakers: oneOf("function", "thread", "both"),
  waker: text(),
};

/** Adds the ID to the list, or removes it. @param {string} list @param {string} id */
export function togglingId(list, id) {
  const others = list.split(",").filter((each) => each && each !== id);
  return (list.split(",").includes(id) ? others : [...others, id]).join(",");
}

/** @typedef {Record<"process-id" | "process-tree", string>} ProcessSelection */

/** @param {ProcessSelection} state */
export const processSelectionOf = (state) => ({
  "process-id": state["process-id"],
  "process-tree": state["process-tree"],
});

/** The same in words. @param {ProcessSelection} state */
export const processPhrases = ({ "process-id": ids, "process-tree": roots }) => [
  ...(ids ? [`process ${ids}`] : []),
  ...(roots ? [`process ${roots} and its descendants`] : []),
];

/** @param {ProcessRow} row @param {"self" | "total"} part @param {string} unit of the event */
export function amountText(row, part, unit) {
  const [cpu, weight] = [row[`${part}_cpu_ns`], row[`${part}_weight`]];
  if (cpu === 0 || weight === 0) return "–";
  return cpu === null ? formatBareWeight(weight, unit) : formatDuration(cpu);
}

/** @param {ProcessRow} row */
export const peakText = ({ peak_rss, peak_is_exact }) =>
  peak_rss === null ? "–" : `${peak_is_exact ? "" : "≥ "}${formatBytes(peak_rss)}`;

/** @param {ProcessRow} row */
export function lifetimeText({ began, ended, start_ns, end_ns }) {
  const [start, end] = [start_ns, end_ns].map(formatDuration);
  if (began === "unknown") return `Sampled from ${start} to ${end}`;
  const beginning = began === "before" ? "Was already running" : `Began at ${start}`;
  if (ended === "running") return `${beginning}, and had not ended`;
  return `${beginning}, and ${ended === "left" ? "was not followed after" : "exited at"} ${end}`;
}

/**
 * A row's text, as what tells it from others and then the rest.
 * @param {ProcessRow} row @returns {[string, string]}
 */
export function commandParts({ name, label, command, command_from }) {
  if (command_from === "hidden" || command_from === "unknown") return [label, ""];
  if (command_from === "inherited") return [label, "(forked)"];
  if (command_from === "title") return [command, ""];
  const rest = command.includes(" ") ? command.slice(command.indexOf(" ") + 1) : "";
  return [label, label === name || label.includes("…") ? rest : ""];
}
