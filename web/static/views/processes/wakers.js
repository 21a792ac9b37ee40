// The wakers tab: who ended the sleeps of the selected threads, ranked by the time that those took.

import { formatCount, formatDuration, formatShare } from "../../model/format.js";
import { shortName } from "../../model/names.js";
import { selectionOf } from "../../model/state.js";
import { LIST_KEYS, overhead } from "../../ui/cells.js";
import { message, segmented } from "../../ui/controls.js";
import { el, fill, prose } from "../../ui/dom.js";
import { createRowTable } from "../../ui/row_table.js";
import { createSelectionChips } from "../../ui/selection_chips.js";

/**
 * @typedef {{ name: string, key: string } | null} Code
 * @typedef {Record<"waited_ns" | "direct_ns" | "share" | "wakeups" | "waiters" | "stack_ns", number>
 *   & { tid?: number, label?: string, function?: Code, waited_in: Code, stack: string[] }} Row
 * @typedef {Record<"slept_ns" | "external_ns" | "unfinished_ns" | "row_count", number>
 *   & { rows: Row[] }} Wakers
 * @typedef {import("../../ui/row_table.js").Column<Row>} Column
 */

const MOST_ROWS = 500;

const noWakeupsMessage = () =>
  message(
    "No wake-ups",
    el(
      "p",
      {},
      "This profile does not say who woke its threads, which the kernel tells only root.",
    ),
    el("p", { class: "soft" }, ...prose("Record it with `sudo hearth record --wall COMMAND`.")),
  );

/** @param {Row} row */
const identityOf = (row) => `${row.tid ?? ""}:${row.function?.key ?? ""}`;

/** @param {Code | undefined} code */
const codeCell = (code) =>
  code
    ? el("span", { title: code.name }, shortName(code.name, 80))
    : el("span", { class: "soft" }, "stack not seen");

/** @param {import("../../model/state.js").State["wakers"]} group @returns {Column[]} */
function columnsFor(group) {
  /** @type {Omit<Column, "fixed">[]} */
  const columns = [
    {
      id: "self",
      title: "Waited",
      cell: (row) => overhead(row.share, row.waited_ns, "nanoseconds"),
    },
    { id: "thread", title: "Woken by thread", cell: (row) => `${row.label} ${row.tid}` },
    { id: "function", title: "Woken by function", cell: (row) => codeCell(row.function) },
    { id: "place", title: "Mostly waited in", cell: (row) => codeCell(row.waited_in) },
    { id: "direct", title: "Directly", cell: (row) => formatDuration(row.direct_ns) },
    { id: "wakeups", title: "Wake-ups", cell: (row) => formatCount(row.wakeups) },
    { id: "waiters", title: "Waiters", cell: (row) => formatCount(row.waiters) },
  ];
  const omitted = { function: "thread", thread: "function", both: "" }[group];
  return columns.filter(({ id }) => id !== omitted).map((column) => ({ ...column, fixed: true }));
}

/** @param {Wakers} wakers */
function overall({ slept_ns, external_ns, unfinished_ns, rows, row_count }) {
  /** @param {number} part @param {string} what */
  const shareOf = (part, what) => (part > 0 ? ` ${formatShare(part / slept_ns)} ${what}.` : "");
  return [
    `The selected threads slept for ${formatDuration(slept_ns)}.`,
    shareOf(external_ns, "was ended by a timer, a device or a task that was not recorded"),
    shareOf(unfinished_ns, "has no wake-up in the recording"),
    row_count > rows.length
      ? ` These are the first ${rows.length} of ${formatCount(row_count)}.`
      : "",
  ].join("");
}

/** @param {Row} row */
const stackDetails = ({ stack, stack_ns, waited_ns }) => [
  el("b", {}, `The waker's stack for ${formatShare(stack_ns / waited_ns)} of this time`),
  el("ol", {}, ...stack.map((name) => el("li", {}, el("code", {}, name)))),
];

/**
 * @param {import("../index.js").ViewContext} context
 * @returns {import("../index.js").View<Wakers | undefined>}
 */
export function createView({ api, summary, update, openMenu }) {
  /** @type {Wakers | undefined} */
  let shown;
  const table = createRowTable({
    name: "wakers",
    label: "Wakers",
    targetOf: (/** @type {Row} */ row) => ({
      name: row.function?.name ?? row.label ?? "stack not seen",
      key: row.function?.key,
      tid: row.tid,
    }),
    openMenu,
    onSort() {},
    onSelect: (row) => update({ waker: identityOf(row) }, "waker"),
  });
  const groups = { function: "By function", thread: "By thread", both: "By both" };
  const grouping = segmented("A row for each", groups, (wakers) => update({ wakers, waker: "" }));
  const chips = createSelectionChips(update);
  const totals = el("p", { class: "process-notes soft", role: "status" });
  const details = el("section", { class: "row-details", "aria-label": "Stack", hidden: true });
  const toolbar = el("div", { class: "toolbar" }, grouping.element, chips.element);
  const element = el("div", { class: "view" });

  return {
    element,

    syncState(state) {
      grouping.set(state.wakers);
      chips.syncState(state);
    },

    async load(state, signal) {
      if (!summary.has_wakeups) return undefined;
      const group = state.wakers === "both" ? "thread,function" : state.wakers;
      return api.json("wakers", { ...selectionOf(state), group, limit: MOST_ROWS }, signal);
    },

    show(state, wakers) {
      if (!wakers) return void fill(element, noWakeupsMessage());
      if (!toolbar.parentNode) fill(element, toolbar, table.element, details, totals);
      if (wakers !== shown) {
        const ifEmpty = "No recorded thread woke another in the selection.";
        table.show(columnsFor(state.wakers), wakers.rows, { sort: "", order: "desc", ifEmpty });
      }
      shown = wakers;
      fill(totals, overall(wakers));
      const chosen = wakers.rows.find((row) => identityOf(row) === state.waker);
      table.markWhere((row) => row === chosen);
      fill(details, ...(chosen ? stackDetails(chosen) : [])).hidden = !chosen?.stack.length;
    },

    keysDependOn: (state) => [selectionOf(state), state.wakers],
    target: table.target,
    keys: LIST_KEYS,
  };
}
