// The report tab: a table that the server groups, sorts, filters and pages.

import { formatCount } from "../model/format.js";
import { isLabelKey, keyOfLabel, togglingLabel } from "../model/labels.js";
import { baseName, shortName } from "../model/names.js";
import {
  GROUP_KEYS,
  identityOf,
  inColumnOrder,
  showingSource,
  targetOfRow,
} from "../model/report.js";
import { isWallTime, nothingSelected, samplesCell, samplesHeading } from "../model/sample_word.js";
import { selectionOf } from "../model/state.js";
import { eventOf, fileStemOf } from "../model/summary.js";
import { errorText } from "../net/api.js";
import { LIST_KEYS, moduleLabel, overhead } from "../ui/cells.js";
import { iconButton, labelPicker, searchField, toggle } from "../ui/controls.js";
import { el, fill, saveFile } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { createRowTable } from "../ui/row_table.js";
import { createTablePager } from "../ui/table_pager.js";

/**
 * @typedef {import("./index.js").ViewContext} ViewContext
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../model/report.js").GroupKey} GroupKey
 * @typedef {import("../model/report.js").Report} Report
 * @typedef {import("../model/report.js").ReportRow} Row
 * @typedef {import("../ui/row_table.js").Column<Row>} Column
 * @typedef {{ reply: Report, page: number }} Data
 */

const PAGE_SIZE = 100;
const THREAD_KEYS = ["comm", "cmdline", "pid", "tid", "cpu"];
const AMOUNTS = ["self", "total", "samples"];

/** `width` is the column's minimum width. */
const KEYS = {
  symbol: { title: "Symbol", about: "The function", width: 210 },
  srcline: { title: "Source line", about: "The file and line", width: 200 },
  dso: { title: "Shared object", about: "The program or library", width: 180 },
  comm: { title: "Command", about: "The name of the thread", width: 130 },
  cmdline: { title: "Command line", about: "The arguments or title of the process", width: 260 },
  pid: { title: "Process", about: "Its pid and name", width: 220 },
  tid: { title: "Thread", about: "Its tid and name", width: 220 },
  cpu: { title: "CPU", about: "The CPU that it ran on", width: 92 },
};

/** @param {GroupKey} key */
const aboutKey = (key) =>
  isLabelKey(key) ? { title: keyOfLabel(key), about: "A sample label", width: 160 } : KEYS[key];

/** @param {Row} row @param {import("../model/labels.js").LabelKey} key @param {(filter: string) => void} onFilter */
function labelCell(row, key, onFilter) {
  const value = row[key] ?? "";
  const filter = `${keyOfLabel(key)}=${value}`;
  const button = iconButton("filter", `Filter by ${filter}`, () => onFilter(filter));
  button.tabIndex = -1;
  button.classList.add("label-filter");
  const text = value ? el("span", { title: value }, value) : el("span", { class: "soft" }, "none");
  return el("span", { class: "label-cell" }, text, button);
}

/** @param {Row} row @param {GroupKey} key @param {ViewContext} context */
function keyCell(row, key, { palette, linkTo }) {
  if (key === "cpu" && typeof row.cpu !== "number") return el("span", { class: "soft" }, "off CPU");
  const text = String(row[key]);
  if (key === "dso")
    return moduleLabel({ kind: row.kind, module: text, symbol: row.symbol }, palette);
  if (key === "symbol") return el("span", { title: `${text}\n${row.module}` }, shortName(text, 80));
  if (!text) return el("span", { class: "soft" }, "unknown");
  const name = { pid: row.process, tid: row.thread, cmdline: row.process }[String(key)] ?? "";
  if (key === "pid" || key === "tid") return el("span", { title: name }, `${text} ${name}`);
  // What tells one long command line from another is often far into it.
  if (name.includes(" … "))
    return el("span", { title: text }, name, " ", el("span", { class: "soft" }, text));
  if (key !== "srcline") return el("span", { title: text }, text);
  const target = targetOfRow(row);
  const link = target.line && { ...linkTo(showingSource(target)), tabindex: "-1" };
  return el(link ? "a" : "span", { ...link, title: text }, baseName(text));
}

/**
 * @param {State["group"]} group @param {Report["event"]} event @param {ViewContext} context
 * @param {(filter: string) => void} onFilter @returns {Column[]}
 */
const columnsFor = (group, event, context, onFilter) => [
  {
    id: "self",
    title: "Self",
    about: "Overhead of the row's own code",
    cell: (row) => overhead(row.self_share, row.self_weight, event.unit),
  },
  {
    id: "total",
    title: "Total",
    about: "Overhead of the row's code and all that it calls",
    cell: (row) => overhead(row.total_share, row.total_weight, event.unit),
  },
  {
    id: "samples",
    title: samplesHeading(),
    about: isWallTime(event)
      ? "The part of the row's total that was spent waiting"
      : `${samplesHeading()} in the row's own code`,
    cell: (row) =>
      samplesCell({
        samples: row.self_samples,
        weight: row.total_weight,
        waiting: row.total_waiting,
      }),
  },
  ...group.map((id) => ({
    id,
    ...aboutKey(id),
    cell: (/** @type {Row} */ row) =>
      isLabelKey(id) ? labelCell(row, id, onFilter) : keyCell(row, id, context),
  })),
];

/** A key that is no longer grouped by cannot be sorted by. @param {State} state */
const sortingOf = ({ group, sort, order }) =>
  [...AMOUNTS, ...group].includes(sort)
    ? { sort, order }
    : /** @type {const} */ ({ sort: "self", order: "desc" });

/** @param {State} state @param {ViewContext["summary"]} summary */
const queryOf = (state, summary) => ({
  ...selectionOf(state),
  ...sortingOf(state),
  ...(state.sort === "samples" && isWallTime(eventOf(summary, state.event)) && { sort: "waiting" }),
  group: state.group.join(","),
  search: state.filter,
});

/** @param {ViewContext} context @returns {import("./index.js").View<Data>} */
export function createView(context) {
  const { api, summary, update, remember, warn, openMenu } = context;
  /** @type {State} */
  let current;
  /** @type {Report | undefined} */
  let shown;
  let chosen = "";
  /** Whether the user has just come from another view. */
  let arrives = true;

  /** Without threads, those keys would only add a column of unknowns. @param {State} state */
  function fitted(state) {
    const group = state.group.filter((key) => summary.threads > 0 || !THREAD_KEYS.includes(key));
    return group.length > 0 ? { ...state, group } : state;
  }

  /** @type {ReturnType<typeof createRowTable<Row>>} */
  const table = createRowTable({
    name: "report",
    label: "Report",
    targetOf: targetOfRow,
    openMenu,
    onSort(id) {
      const { sort, order } = sortingOf(current);
      const descending = sort === id ? order === "asc" : AMOUNTS.includes(id);
      update({
        sort: /** @type {State["sort"]} */ (id),
        order: descending ? "desc" : "asc",
        page: 1,
      });
    },
    onSelect(row) {
      chosen = identityOf(row);
      if (row.key) update({ function: row.key, row_top: table.top() }, "select");
    },
    onOpen(row) {
      const target = targetOfRow(row);
      if (target.line) update(showingSource(target));
      else if (row.key) update({ view: "callers", function: row.key });
    },
    onScroll: (row_top) => remember({ row_top }),
  });

  /** @param {string[]} keys */
  function groupBy(keys) {
    const group = inColumnOrder(keys);
    if (group.length > 0) update({ group, page: 1 });
    else warn("The report needs at least one key to group by, so choose another key first.");
  }
  const byLabel = labelPicker("Group by label", summary, (key) => {
    const others = current.group.filter((each) => !isLabelKey(each));
    groupBy(key || others.length > 0 ? [key, ...others] : ["symbol"]);
  });

  const groups = GROUP_KEYS.map((key) => {
    /** @param {boolean} on */
    function regroup(on) {
      groupBy([...current.group.filter((each) => each !== key), on ? key : ""]);
    }
    const label = `Group by ${KEYS[key].title}`;
    const control = toggle(KEYS[key].title, regroup, { "aria-label": label, title: label });
    control.element.hidden = summary.threads === 0 && THREAD_KEYS.includes(key);
    return { key, ...control };
  });
  const grouping = el(
    "div",
    { class: "segmented report-groups", role: "group", "aria-label": "Group by" },
    ...groups.map(({ element }) => element),
  );

  async function download() {
    try {
      saveFile(
        await api.blob("report.csv", queryOf(current, summary)),
        `${fileStemOf(summary)}.csv`,
      );
    } catch (error) {
      warn(`The download failed. ${errorText(error)}`);
    }
  }
  const about = { title: "Every row, on all pages", "aria-label": "Download CSV" };
  const csv = el(
    "button",
    { class: "quiet", ...about, onclick: download },
    icon("download"),
    "CSV",
  );
  const filter = searchField("Filter rows", (text) => update({ filter: text, page: 1 }, "filter"));
  const range = el("span", { class: "soft", role: "status", "aria-label": "Rows" });
  const pages = createTablePager(
    PAGE_SIZE,
    () => current.page,
    (page) => update({ page }),
  );
  const pager = el("div", { class: "report-pager" }, range, pages.previous, pages.next, csv);
  const label = el("span", { class: "soft wide-only", "aria-hidden": "true" }, "Group by");
  const toolbar = el(
    "div",
    { class: "toolbar" },
    label,
    grouping,
    byLabel.element,
    filter.element,
    pager,
  );

  /** @param {State} state @param {Data} data */
  function showRows(state, { reply: report, page }) {
    const least = state.group.reduce((sum, key) => sum + aboutKey(key).width, 0);
    table.element.style.setProperty("--least", `${least}px`);
    table.show(
      columnsFor(state.group, report.event, context, (label) =>
        update(togglingLabel(current, label)),
      ),
      report.rows,
      {
        ...sortingOf(state),
        ifEmpty: state.filter ? `No row matches “${state.filter}”.` : nothingSelected(),
      },
    );
    const span = pages.show(page, report);
    fill(range, report.row_count ? `${span} of ${formatCount(report.row_count)}` : "No rows");
  }

  return {
    element: el("div", { class: "view" }, toolbar, table.element),

    syncState(state) {
      current = fitted(state);
      arrives ||= state.view !== "report";
      table.setTop(state.row_top);
      filter.set(state.filter);
      byLabel.set(current.group[0]);
      for (const { key, set } of groups) set(current.group.includes(key));
    },

    async load(given, signal) {
      const state = fitted(given);
      return pages.load(state.page, (rows) =>
        api.json("report", { ...queryOf(state, summary), ...rows }, signal),
      );
    },

    show(given, data) {
      const state = fitted(given);
      const report = data.reply;
      if (report !== shown) showRows(state, data);
      shown = report;
      table.restoreScroll();

      // A function may have a row for each thread, and the one that the user chose wins.
      const fitting = report.rows.filter(({ key }) => key === undefined || key === state.function);
      const row =
        fitting.find((each) => identityOf(each) === chosen) ?? fitting.find((each) => each.key);
      table.markWhere((each) => each === row);
      if (arrives && table.top() === 1) table.reveal();
      arrives = false;
    },

    keysDependOn: (state) => [queryOf(state, summary), state.page],
    target: table.target,
    keys: [...LIST_KEYS, ["← →", "Previous and next page"]],

    onKey(event) {
      if (!(event.target instanceof Node && table.element.contains(event.target))) return;
      if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
      event.preventDefault();
      (event.key === "ArrowLeft" ? pages.previous : pages.next).click();
    },
  };
}
