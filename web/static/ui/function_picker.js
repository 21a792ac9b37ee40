// A list of functions beside a view that is about one of them. It sets state.function. It needs
// ui/tables.css and ui/function_picker.css.
import { formatCount, formatShare } from "../model/format.js";
import { shortName } from "../model/names.js";
import { targetOfRow } from "../model/report.js";
import { selectionOf } from "../model/state.js";
import { isListKey, swatch } from "./cells.js";
import { searchField } from "./controls.js";
import { el, fill } from "./dom.js";
import { createRowTable } from "./row_table.js";

/**
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../model/report.js").Report} Report
 * @typedef {import("../model/report.js").ReportRow} Row
 */

const LISTED = 200;

/** @param {State} state */
const queryOf = (state) => ({
  ...selectionOf(state),
  group: "symbol",
  sort: state.list_sort,
  search: state.list,
  limit: LISTED,
});

/** @param {import("../views/index.js").ViewContext} context */
export function createFunctionPicker({ api, palette, update, openMenu }) {
  /** @type {import("../ui/row_table.js").Column<Row>[]} */
  const columns = [
    { id: "self", title: "Self", cell: (row) => formatShare(row.self_share) },
    { id: "total", title: "Total", cell: (row) => formatShare(row.total_share) },
    {
      id: "symbol",
      title: "Function",
      fixed: true,
      cell: ({ symbol = "", module = "", kind }) =>
        el(
          "span",
          { title: `${symbol}\n${module}` },
          swatch({ kind, module }, palette),
          shortName(symbol, 34),
        ),
    },
  ];
  /** @type {Report | undefined} */
  let shown;
  /** @type {string | undefined} */
  let shownKey;
  let shownSearch = "";
  /** @param {Row} row */
  const pick = ({ key }) => update({ function: key }, "select");
  const table = createRowTable({
    name: "picker",
    label: "Functions",
    onSort: (id) => update({ list_sort: id === "self" ? "self" : "total" }),
    onSelect: pick,
    targetOf: targetOfRow,
    openMenu,
  });
  const field = searchField("Find a function", (list) => update({ list }, "filter"));
  field.input.addEventListener("keydown", ({ key }) => {
    if (key === "Enter" && shown?.rows[0]) pick(shown.rows[0]);
  });
  const more = el("p", { class: "empty-note" });
  table.element.append(more);
  // On a phone the list covers the view, and only while it has the focus.
  table.element.addEventListener("click", ({ target }) => {
    const isRow = target instanceof Element && target.matches("td, td > span");
    const covers = getComputedStyle(table.element).position === "absolute";
    if (isRow && covers && document.activeElement instanceof HTMLElement)
      document.activeElement.blur();
  });
  const toolbar = el("div", { class: "toolbar" }, field.element);
  const element = el("aside", { class: "function-picker" }, toolbar, table.element);

  return {
    element,
    target: table.target,

    /** @param {State} state */
    syncState: (state) => field.set(state.list),

    /** @param {State} state @param {AbortSignal} signal @returns {Promise<Report>} */
    load: (state, signal) => api.json("report", queryOf(state), signal),

    /**
     * As for a view. Moving through the list does not wait for each function on the way.
     * @param {State} state @param {string} key @param {Element} target
     * @param {unknown} subject what the rest of the view depends on
     */
    keysDependOn(state, key, target, subject) {
      const isOwn = target === field.input || (element.contains(target) && isListKey(key));
      return [queryOf(state), isOwn || subject];
    },

    /** @param {State} state @param {Report} list @param {string | undefined} key */
    show(state, list, key) {
      if (list !== shown) {
        const ifEmpty = state.list && `No function matches “${state.list}”.`;
        table.show(columns, list.rows, { sort: state.list_sort, order: "desc", ifEmpty });
        if (state.list !== shownSearch) table.setTop(1);
        shownSearch = state.list;
        const rest = list.row_count - list.rows.length;
        fill(more, `Search to find the other ${formatCount(rest)}.`).hidden = rest === 0;
      }
      shown = list;
      table.markWhere((row) => row.key === key);
      table.restoreScroll();
      if (key !== shownKey) table.reveal();
      shownKey = key;
    },
  };
}
