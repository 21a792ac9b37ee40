// The report's keys and rows.

/** In the order of their columns. */
export const GROUP_KEYS = /** @type {const} */ ([
  "symbol",
  "srcline",
  "dso",
  "comm",
  "pid",
  "tid",
  "cpu",
]);

/**
 * @typedef {(typeof GROUP_KEYS)[number]} GroupKey
 * @typedef {Record<`${"self" | "total"}_${"weight" | "samples" | "share"}`, number>} Amounts
 * @typedef {Amounts
 *   & Partial<Record<"comm" | "dso" | "symbol" | "srcline" | "key" | "module", string>
 *   & Record<"pid" | "tid" | "cpu" | "total_waiting", number>>
 *   & { kind: import("./flame_tree.js").FrameKind }} ReportRow
 * @typedef {{ event: { name: string, unit: string }, row_count: number, rows: ReportRow[] }} Report
 */

/** @type {import("./fields.js").Field<readonly GroupKey[]>} */
export const groupField = {
  initial: ["symbol", "dso", "comm"],
  parse(text) {
    const names = new Set(text.split(","));
    const keys = GROUP_KEYS.filter((key) => names.has(key));
    return keys.length === names.size ? keys : undefined;
  },
  print: (keys) => keys.join(","),
};

/** Tells a row from the others, whatever its amounts. @param {ReportRow} row */
export const identityOf = (row) => JSON.stringify([row.key, ...GROUP_KEYS.map((key) => row[key])]);

/** What a menu or a key acts on at a row. @param {ReportRow} row */
export function targetOfRow(row) {
  const { key, module = row.dso, comm, tid } = row;
  const first = GROUP_KEYS.find((each) => row[each] !== undefined) ?? "symbol";
  const name = typeof row[first] === "number" ? `${first} ${row[first]}` : String(row[first]);
  return { name, key, module, comm, tid };
}
