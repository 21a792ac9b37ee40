// The report tab: a table of functions that the server sorts, filters and pages.
import { formatCount, formatShare, formatWeight } from "../model/format.js";
import { baseName, exactPattern, shortName } from "../model/names.js";
import { selectionOf, UNZOOMED } from "../model/state.js";
import { iconButton, searchField } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/**
 * @typedef {import("./index.js").ViewContext} ViewContext
 * @typedef {import("../model/state.js").State} State
 *
 * @typedef {Record<"comm" | "dso" | "symbol", string>
 *   & Record<`${"self" | "total"}_${"weight" | "samples" | "share"}`, number>
 *   & { kind: import("../model/flame_tree.js").FrameKind }} Row
 * @typedef {{ event: { unit: string }, row_count: number, rows: Row[] }} Report
 * @typedef {{ report: Report, page: number }} Data
 *
 * @typedef {object} Column
 * @property {State["sort"]} id
 * @property {string} title
 * @property {string} about
 * @property {boolean} [numeric]
 * @property {(row: Row, unit: string, context: ViewContext) => Node | string} cell
 */

const PAGE_SIZE = 100;

/** @param {number} share @param {number} weight @param {string} unit */
function overhead(share, weight, unit) {
  const cell = el(
    "div",
    { class: share ? "overhead" : "overhead none" },
    el("span", { class: "share" }, formatShare(share)),
    el("span", { class: "bar" }),
    el("span", { class: "weight soft" }, weight !== 0 && formatWeight(weight, unit)),
  );
  cell.style.setProperty("--share", String(share));
  return cell;
}

/** @type {Column[]} */
const COLUMNS = [
  {
    id: "self",
    title: "Self",
    about: "Overhead of the function's own code",
    numeric: true,
    cell: (row, unit) => overhead(row.self_share, row.self_weight, unit),
  },
  {
    id: "total",
    title: "Total",
    about: "Overhead of the function and all that it calls",
    numeric: true,
    cell: (row, unit) => overhead(row.total_share, row.total_weight, unit),
  },
  {
    id: "samples",
    title: "Samples",
    about: "Samples taken in the function's own code",
    numeric: true,
    cell: (row) => formatCount(row.self_samples),
  },
  {
    id: "comm",
    title: "Command",
    about: "The name of the thread",
    cell: (row) => el("span", { title: row.comm }, row.comm),
  },
  {
    id: "dso",
    title: "Shared object",
    about: "The program or library",
    cell(row, _, { palette }) {
      const swatch = el("span", { class: "swatch" });
      const color = palette.colorOf({ kind: row.kind, module: row.dso });
      swatch.style.setProperty("--swatch", `var(--frame-${color})`);
      return el("span", { title: row.dso }, swatch, baseName(row.dso));
    },
  },
  {
    id: "symbol",
    title: "Symbol",
    about: "The function; its link finds it in the flamegraph",
    cell({ symbol }, _, { linkTo }) {
      const link = linkTo({
        view: "flame",
        search: exactPattern(symbol),
        regex: true,
        ...UNZOOMED,
      });
      return el("a", { ...link, title: symbol }, shortName(symbol, 100));
    },
  },
];

/** @param {ViewContext} context @returns {import("./index.js").View<Data>} */
export function createView(context) {
  const { api, update } = context;
  /** @type {State} */
  let current;
  let shownPage = 1;
  /** @type {Report | undefined} */
  let shown;

  /** @param {Column} column */
  function sortBy({ id, numeric }) {
    const descending = current.sort === id ? current.order === "asc" : numeric;
    update({ sort: id, order: descending ? "desc" : "asc", page: 1 });
  }

  const headings = COLUMNS.map((column) => {
    const attributes = { title: column.about, onclick: () => sortBy(column) };
    const button = el("button", attributes, column.title, icon("down"));
    return el("th", { scope: "col", class: column.id }, button);
  });
  const body = el("tbody");
  const head = el("thead", {}, el("tr", {}, ...headings));
  const empty = el("p", { class: "report-empty soft", hidden: true });
  const table = el("table", { class: "data-table report", "aria-label": "Report" }, head, body);
  const scroller = el("div", { class: "report-scroller" }, table, empty);

  const filter = searchField("Filter rows", (text) => update({ filter: text, page: 1 }, "filter"));
  const range = el("span", { class: "soft", role: "status", "aria-label": "Rows" });
  const previous = iconButton("left", "Previous page", () => update({ page: shownPage - 1 }));
  const next = iconButton("right", "Next page", () => update({ page: shownPage + 1 }));
  const pager = el("div", { class: "report-pager" }, range, previous, next);
  const toolbar = el("div", { class: "toolbar" }, filter.element, pager);

  return {
    element: el("div", { class: "view" }, toolbar, scroller),

    reflect(state) {
      current = state;
      filter.set(state.filter);
    },

    async load(state, signal) {
      const { sort, order, filter: search } = state;
      const query = { ...selectionOf(state), group: "comm,dso,symbol", sort, order, search };
      /** @param {number} page @returns {Promise<Data>} */
      const fetchPage = async (page) => {
        const rows = { offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
        return { page, report: await api.json("report", { ...query, ...rows }, signal) };
      };
      const asked = await fetchPage(state.page);
      const lastPage = Math.max(Math.ceil(asked.report.row_count / PAGE_SIZE), 1);
      return state.page > lastPage ? fetchPage(lastPage) : asked;
    },

    show(state, { report, page }) {
      if (report === shown) return;
      shown = report;
      shownPage = page;
      COLUMNS.forEach(({ id }, index) => {
        if (id === state.sort) headings[index].setAttribute("aria-sort", `${state.order}ending`);
        else headings[index].removeAttribute("aria-sort");
      });
      /** @param {Row} row */
      const cellsOf = (row) =>
        COLUMNS.map(({ id, cell }) =>
          el("td", { class: id }, cell(row, report.event.unit, context)),
        );
      fill(body, ...report.rows.map((row) => el("tr", {}, ...cellsOf(row))));
      scroller.scrollTop = 0;

      const first = (page - 1) * PAGE_SIZE;
      const last = first + report.rows.length;
      const span = `${formatCount(first + 1)}–${formatCount(last)}`;
      fill(range, last ? `${span} of ${formatCount(report.row_count)}` : "No rows");
      previous.disabled = page === 1;
      next.disabled = last >= report.row_count;
      empty.hidden = last > 0;
      fill(empty, state.filter ? `No row matches “${state.filter}”.` : "No samples are selected.");
    },
  };
}
