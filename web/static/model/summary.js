// A profile's summary, and the text that the page makes from it.
import { countOf, formatCount, formatDuration, formatMoment, formatShare } from "./format.js";
import { baseName } from "./names.js";

/**
 * @typedef {{ name: string, unit: string, samples: number, weight: number, measure?: string,
 *   labels?: import("./labels.js").LabelTotals[] }} ProfileEvent
 * @typedef {{ kind: string, text: string, remedy?: string, share?: number, significant?: boolean
 *   }} Finding
 *
 * @typedef {Partial<Record<"command" | "commit" | "host" | "kernel" | "arch" | "recorder"
 *   | "sample_is", string>
 *   & Record<"cpus" | "start_unix_ns" | "duration_ns" | "paused_ns" | "cpu_time_ns"
 *   | "exit_status", number>>} Facts An imported profile may have none.
 *
 * @typedef {object} Summary
 * @property {string} id
 * @property {string} name
 * @property {string} notes this, the next five and `id` are absent on a shared link
 * @property {Record<string, string>} labels
 * @property {number} revision
 * @property {number} added_unix
 * @property {number} added_order
 * @property {string} added_by
 * @property {number} [kept_until_unix] when the server's --retention deletes it
 * @property {import("./shares.js").Terms} [share] only on a shared link
 * @property {boolean} [merge] it is a part of a history, and its notes list the labels that chose it
 * @property {boolean} temporary it is not saved in a file
 * @property {Facts} facts
 * @property {ProfileEvent[]} events
 * @property {string} default_event
 * @property {boolean} has_thread_states
 * @property {boolean} has_wakeups
 * @property {boolean} has_rss
 * @property {boolean} has_heap
 * @property {Record<`${"running" | "runnable" | "sleeping" | "io_wait" | "unknown"}_ns`, number>}
 *   [thread_time] of all threads together
 * @property {import("./counters.js").Counter[]} counters
 * @property {{ text: string }[]} readings what their ratios mean
 * @property {number} processes
 * @property {number} threads
 * @property {boolean} finished
 * @property {boolean} damaged
 * @property {boolean} live the file is being written
 * @property {boolean} can_stop
 * @property {number} bytes of the file, so far
 * @property {{ code_bytes: number, source_bytes: number, source_files: string[] }} embedded
 * @property {{ name: string[], color: number[] }} module_colors
 * @property {Finding[]} quality
 * @property {Finding[]} notices
 */

export const TEMPORARY_NOTE = "kept only until the server exits";

/** @param {Summary} summary */
export const titleOf = (summary) => summary.facts.command || summary.name || "profile";

/** How the names of downloads begin. @param {Summary} summary */
export const fileStemOf = ({ name }) => baseName(name || "profile").replace(/\.hearth$/, "");

/** The named event, or else the default one. @param {Summary} summary @param {string} name */
export const eventOf = (summary, name) =>
  summary.events.find((event) => event.name === name) ??
  summary.events.find((event) => event.name === summary.default_event) ??
  summary.events.at(0);

/** @param {Facts} facts */
export const startOf = ({ start_unix_ns }) =>
  start_unix_ns ? formatMoment(start_unix_ns / 1e9) : "";

/** The facts that the profile has, as labels and values. @param {Summary} summary */
export function factsOf({ name, temporary, facts, processes, threads, embedded }) {
  const rows = [
    ["Command", facts.command],
    ["Commit", facts.commit],
    ["Profile", temporary ? `${name}, ${TEMPORARY_NOTE}` : name],
    ["Recorded", startOf(facts)],
    ["Duration", facts.duration_ns && formatDuration(facts.duration_ns)],
    ["Paused", facts.paused_ns && formatDuration(facts.paused_ns)],
    ["CPU time", facts.cpu_time_ns && formatDuration(facts.cpu_time_ns)],
    ["Processes", processes && formatCount(processes)],
    ["Threads", threads && formatCount(threads)],
    ["Exit status", facts.exit_status?.toString()],
    ["Machine code", embedded.code_bytes && countOf(embedded.code_bytes, "byte")],
    ["Source from", embedded.source_files.map(baseName).join(", ")],
    ["Host", facts.host],
    ["Kernel", [facts.kernel, facts.arch].filter(Boolean).join(" ")],
    ["CPUs", facts.cpus && formatCount(facts.cpus)],
    ["Recorder", facts.recorder],
  ];
  return /** @type {[string, string][]} */ (rows.filter(([, value]) => value));
}

/** @param {Summary} summary */
const wholeTimeOf = ({ thread_time }) =>
  Object.values(thread_time ?? {}).reduce((sum, time) => sum + time, 0);

/** "12.5% running", or "" without thread states. @param {Summary} summary */
export const runningOf = (summary) =>
  summary.thread_time
    ? `${formatShare(summary.thread_time.running_ns / wholeTimeOf(summary))} running`
    : "";

/** How the time of all threads divides, as labels and values. @param {Summary} summary */
export function threadTimeOf(summary) {
  const time = summary.thread_time;
  if (!time) return [];
  /** @type {[string, number][]} */
  const rows = [
    ["Running", time.running_ns],
    ["Waiting for a CPU", time.runnable_ns],
    ["Sleeping", time.sleeping_ns],
    ["I/O wait", time.io_wait_ns],
    ["Not recorded", time.unknown_ns],
  ];
  const whole = wholeTimeOf(summary);
  return rows
    .filter(([, part]) => part > 0)
    .map(([name, part]) => [name, `${formatDuration(part)} (${formatShare(part / whole)})`]);
}

/**
 * `warnings` change how the numbers should be read, and `notes` do not. `emptiness` says why a
 * profile has no samples.
 * @param {Summary} summary
 */
export function findingsOf({ quality, notices }) {
  const emptiness = notices.find(({ kind }) => kind === "no_samples");
  const all = [
    ...notices.map((notice) => ({
      ...notice,
      significant: notice !== emptiness && notice.kind !== "heap_of_runtime",
    })),
    ...quality,
  ];
  return {
    warnings: all.filter((finding) => finding.significant),
    notes: all.filter((finding) => !finding.significant),
    emptiness,
  };
}

/**
 * Returns a finding's first clause, without its causes and asides, or a notice's whole text.
 * @param {Finding} finding
 */
export function headlineOf({ text, share }) {
  const headline = share === undefined ? text : text.replace(/ \(.*\)/, "").split(/[:;] /)[0];
  return headline.replace(/\.$/, "").replaceAll("`", "");
}
