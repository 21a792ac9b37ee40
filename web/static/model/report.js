// The report's keys and rows.
import { isLabelKey } from "./labels.js";

/** In the order of their columns. */
export const GROUP_KEYS = /** @type {const} */ ([
  "symbol",
  "srcline",
  "dso",
  "comm",
  "cmdline",
  "pid",
  "tid",
  "cpu",
]);

/**
 * @typedef {import("./labels.js").LabelKey} LabelKey
 * @typedef {(typeof GROUP_KEYS)[number] | LabelKey} GroupKey
 * @typedef {Record<`${"self" | "total"}_${"weight" | "samples" | "share"}`, number>} Amounts
 * @typedef {Amounts
 *   & Partial<Record<"comm" | "dso" | "symbol" | "srcline" | "cmdline" | "process" | "thread" | "key" | "module" | LabelKey, string>
 *   & Record<"pid" | "tid" | "cpu" | "total_waiting", number>>
 *   & { kind: import("./flame_tree.js").FrameKind }} ReportRow
 * @typedef {{ event: { name: string, unit: string }, row_count: number, rows: ReportRow[] }} Report
 */

/** Returns the valid keys among the names, with labels first. @param {readonly string[]} names */
export const inColumnOrder = (names) => [
  ...names.filter(isLabelKey),
  ...GROUP_KEYS.filter((key) => names.includes(key)),
];

/** @param {ReportRow} row */
const keysOfRow = (row) => inColumnOrder(Object.keys(row));

/** @type {import("./fields.js").Field<readonly GroupKey[]>} */
export const groupField = {
  initial: ["symbol", "dso", "comm"],
  parse(text) {
    const names = new Set(text.split(","));
    const keys = inColumnOrder([...names]);
    return keys.length === names.size ? keys : undefined;
  },
  print: (keys) => keys.join(","),
};

/** Identifies a row, regardless of its amounts. @param {ReportRow} row */
export const identityOf = (row) =>
  JSON.stringify([row.key, ...keysOfRow(row).map((key) => row[key])]);

/** What a menu or a key acts on at a row. @param {ReportRow} row */
export function targetOfRow(row) {
  const { key, module = row.dso, comm, tid } = row;
  const first = keysOfRow(row).find((each) => !isLabelKey(each)) ?? keysOfRow(row)[0] ?? "symbol";
  const name =
    typeof row[first] === "number" ? `${first} ${row[first]}` : String(row[first] ?? "off CPU");
  const line = /:\d+$/.test(row.srcline ?? "") ? row.srcline : undefined;
  return { name, key, module, comm, tid, ...(line && { line }) };
}

/**
 * The changes that open the source view on a function, a line, or both.
 * @param {{ key?: string, line?: string }} target
 */
export const showingSource = ({ key = "", line }) => ({
  view: "source",
  function: key,
  ...(line && { at: line }),
});
