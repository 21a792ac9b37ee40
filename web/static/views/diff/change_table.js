// The table of changes. The server computes, sorts, filters and pages it.
import {
  formatNoise,
  formatOutcome,
  formatValue,
  formatVerdict,
  isShown,
  presenceOf,
  WARNINGS,
} from "../../model/change.js";
import { formatCount } from "../../model/format.js";
import { exactPattern, shortName } from "../../model/names.js";
import { DIFF_UNZOOMED } from "../../model/state.js";
import { searchField, segmented, toggle } from "../../ui/controls.js";
import { el, fill, prose } from "../../ui/dom.js";
import { createRowTable } from "../../ui/row_table.js";
import { createTablePager } from "../../ui/table_pager.js";
import { changeText } from "./look.js";

/**
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../model/change.js").DiffReply} DiffReply
 * @typedef {import("../../model/change.js").ChangeRow} Row
 * @typedef {{ reply: DiffReply, page: number }} Page
 */

const PAGE_SIZE = 100;
const DISPLACED = "Its share moved only because other functions changed";
const INHERITED = "Its total changed only through a function that it calls";

/** The same as in the graph. @param {Row} row */
const keyOf = ({ key, base_key }) => key ?? base_key ?? "";

/** By default it is the self, unless only the total differs. @param {Row} row */
function extentOf({ self, total }, /** @type {State["change"]} */ chosen) {
  if (chosen !== "either") return chosen;
  const isOfTotal =
    !isShown(self) && (isShown(total) || (total.verdict !== "same" && self.verdict === "same"));
  return isOfTotal ? "total" : "self";
}

/** Returns a remark on a row and its explanation, or nothing. @param {Row} row */
function tagOf(row, /** @type {"self" | "total"} */ extent) {
  if (row[extent].verdict === "unclear") return ["unclear", row.doubt ? WARNINGS[row.doubt] : ""];
  const presence = presenceOf(row.total);
  if (presence) return [presence];
  if (row.displaced) return ["displaced", DISPLACED];
  return row.inherited ? ["via callee", INHERITED] : [];
}

/** @param {Row} row @param {"self" | "total"} extent */
function symbolCell(row, extent) {
  const [tag, title] = tagOf(row, extent);
  return el(
    "span",
    { title: `${row.symbol}\n${row.module}` },
    el("span", {}, shortName(row.symbol, tag ? 22 : 32)),
    tag && el("span", { class: "tag", title: title || undefined }, tag),
  );
}

/** @param {import("../../model/change.js").Change} change @param {DiffReply} reply */
function changeCell(change, reply) {
  const cell = changeText(change, reply);
  cell.title = isShown(change) ? formatVerdict(change, reply) : (cell.textContent ?? "");
  return change.verdict === "same" ? fill(cell, change.change ? "in noise" : "none") : cell;
}

/**
 * @param {DiffReply} reply @param {State["change"]} chosen
 * @returns {import("../../ui/row_table.js").Column<Row>[]}
 */
function columnsFor(reply, chosen) {
  /** @param {Row} row */
  const extent = (row) => extentOf(row, chosen);
  /** @param {Row} row */
  const change = (row) => row[extent(row)];
  return [
    { id: "symbol", title: "Function", cell: (row) => symbolCell(row, extent(row)) },
    ...(chosen === "either" ? [{ id: "extent", title: "Of", fixed: true, cell: extent }] : []),
    { id: "base", title: "Base", cell: (row) => formatValue(change(row), "base", reply) },
    { id: "new", title: "New", cell: (row) => formatValue(change(row), "new", reply) },
    {
      id: "change",
      title: "Change",
      about: "New minus base; pp are percentage points",
      cell: (row) => changeCell(change(row), reply),
    },
    { id: "noise", title: "Noise", fixed: true, cell: (row) => formatNoise(change(row), reply) },
  ];
}

/**
 * Self and total cannot be sorted together, so sorting by a number chooses one of them.
 * @param {State} state
 */
const chosenOf = ({ change, change_sort }) =>
  change === "either" && change_sort !== "rank" && change_sort !== "symbol" ? "self" : change;

/** @param {State} state */
function queryOf(state) {
  const { change_sort, change_order, change_filter, unchanged } = state;
  const change = chosenOf(state);
  const sorts = {
    rank: "",
    symbol: "symbol",
    base: `base-${change}`,
    new: `new-${change}`,
    change,
  };
  return {
    sort: sorts[change_sort],
    order: change_sort !== "rank" && change_order,
    search: change_filter,
    // A search finds a function even if it did not change.
    changed: !unchanged && !change_filter,
  };
}

/** @param {import("../index.js").ViewContext} context */
export function createChangeTable({ update, openMenu }) {
  /** @type {State} */
  let current;
  /** @type {Page | undefined} */
  let shown;
  let shownExtent = "";

  /** A heading sorts one way, then the other, and then restores the ranking. @param {string} id */
  function onSort(id) {
    const first = id === "symbol" ? "asc" : "desc";
    const sort = /** @type {State["change_sort"]} */ (id);
    /** @param {State["change_sort"]} change_sort @param {State["change_order"]} change_order */
    const sortBy = (change_sort, change_order) =>
      update({ change_sort, change_order, change_page: 1 });
    if (current.change_sort !== sort) sortBy(sort, first);
    else if (current.change_order === first) sortBy(sort, first === "asc" ? "desc" : "asc");
    else sortBy("rank", "desc");
  }

  const table = createRowTable({
    name: "changes",
    label: "Changes",
    onSort,
    openMenu,
    onSelect: (/** @type {Row} */ row) =>
      update({ function: keyOf(row), lit: keyOf(row), diff_selected: "" }, "select"),
    onOpen: ({ symbol }) => update({ ...DIFF_UNZOOMED, search: exactPattern(symbol), regex: true }),
    targetOf: ({ symbol: name, key, module }) => (key ? { name, key, module } : { name }),
  });
  const extent = segmented(
    "Changes of",
    { either: "Either", self: "Self", total: "Total" },
    (change) =>
      update({ change, change_page: 1, ...(change === "either" && { change_sort: "rank" }) }),
  );
  const unchanged = toggle("All", (on) => update({ unchanged: on, change_page: 1 }), {
    class: "checkbox",
    title: "Also list the functions that stayed within the noise",
  });
  const filter = searchField("Filter rows", (change_filter) =>
    update({ change_filter, change_page: 1 }, "filter"),
  );
  const outcome = el("p", { role: "status", "aria-label": "Outcome" });
  const notes = el("ul", { class: "soft", "aria-label": "Notes" });
  const range = el("span", { class: "soft", role: "status", "aria-label": "Rows" });
  const pages = createTablePager(
    PAGE_SIZE,
    () => current.change_page,
    (change_page) => update({ change_page }),
  );
  const pager = el("div", { class: "changes-pager" }, range, pages.previous, pages.next);

  /** @param {State} state @param {Page} data */
  function showRows(state, { reply, page }) {
    table.show(columnsFor(reply, chosenOf(state)), reply.rows, {
      sort: state.change_sort,
      order: state.change_order,
      ifEmpty: state.change_filter
        ? `No function matches “${state.change_filter}”.`
        : reply.cannot_judge
          ? "Nothing to list, which does not mean that nothing changed."
          : `Nothing to list. More ${reply.by === "share" ? "samples" : "runs"} make the noise smaller.`,
    });
    fill(outcome, formatOutcome(reply), reply.rows.length > 0 && " Select a row to see its lines.");
    // The verdict already says why there is none.
    const others = reply.notes.filter(({ text }) => text !== reply.cannot_judge);
    fill(notes, ...others.map(({ text }) => el("li", {}, ...prose(text))));
    fill(range, `${pages.show(page, reply)} of ${formatCount(reply.row_count)}`);
    pager.hidden = reply.row_count <= PAGE_SIZE;
    table.element.scrollTop = 0;
  }

  return {
    element: el(
      "aside",
      { class: "change-table" },
      el("div", { class: "changes-outcome" }, outcome, notes),
      el("div", { class: "toolbar" }, extent.element, unchanged.element, filter.element),
      table.element,
      pager,
    ),
    target: table.target,
    /** @param {State} state */
    rowsOf: (state) => [queryOf(state), state.change_page],
    focus: () => table.element.querySelector("table")?.focus(),

    /** @param {State} state */
    syncState(state) {
      current = state;
      extent.set(chosenOf(state));
      unchanged.set(state.unchanged);
      filter.set(state.change_filter);
    },

    /**
     * @param {State} state
     * @param {(query: import("../../net/api.js").Query) => Promise<DiffReply>} ask
     * @returns {Promise<Page>}
     */
    load: (state, ask) =>
      pages.load(state.change_page, (rows) => ask({ ...queryOf(state), ...rows })),

    /** @param {State} state @param {Page} data */
    show(state, data) {
      if (data.reply !== shown?.reply || state.change !== shownExtent) showRows(state, data);
      [shown, shownExtent] = [data, state.change];
      const key = state.lit || state.function;
      table.markWhere((row) => key !== "" && (keyOf(row) === key || row.symbol === key));
      table.reveal();
    },
  };
}
