// A table of which one row is selected, by pointer or by keyboard. It needs ui/tables.css.
import { lineAfter, rowActions } from "./cells.js";
import { el, fill, isTyping } from "./dom.js";
import { icon } from "./icons.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} id its class, and its value of `sort`
 * @property {string} title
 * @property {string} [about]
 * @property {boolean} [fixed] whether it cannot be sorted by
 * @property {(row: Row) => Node | string} cell
 */

/**
 * @template Row
 * @param {object} options
 * @param {string} options.name its class, and the start of its rows' ids
 * @param {string} options.label
 * @param {(id: string) => void} options.onSort
 * @param {(row: Row) => void} options.onSelect
 * @param {(row: Row) => void} [options.onOpen] for a double click
 * @param {(top: number) => void} [options.onScroll] `top` is the first row in sight, from 1
 * @param {(row: Row) => import("../views/index.js").Target} options.targetOf
 * @param {import("../views/index.js").ViewContext["openMenu"]} options.openMenu
 */
export function createRowTable(options) {
  const { name, label, onSort, onSelect, onOpen, onScroll, targetOf, openMenu } = options;
  /** @type {Row[]} */
  let rows = [];
  let selected = -1;
  /** The first row in sight, which the element forgets when it is detached. */
  let firstInSight = 1;
  /** @type {Map<string, HTMLElement>} */
  const headings = new Map();
  const head = el("tr");
  const body = el("tbody");
  const table = el(
    "table",
    { class: `data-table row-table ${name}`, role: "grid", tabindex: "0", "aria-label": label },
    el("thead", {}, head),
    body,
  );
  const empty = el("p", { class: "empty-note", hidden: true });
  const element = el("div", { class: "table-scroller" }, table, empty);

  /** @param {number} index or -1 */
  function mark(index) {
    body.rows[selected]?.setAttribute("aria-selected", "false");
    selected = index;
    const line = body.rows[index];
    if (!line) return table.removeAttribute("aria-activedescendant");
    line.setAttribute("aria-selected", "true");
    table.setAttribute("aria-activedescendant", line.id);
  }

  const rowHeight = () => body.getBoundingClientRect().height / rows.length;
  const scrolledTo = () => Math.round(element.scrollTop / rowHeight()) + 1;

  function noteScroll() {
    if (!rowHeight() || scrolledTo() === firstInSight) return;
    firstInSight = scrolledTo();
    onScroll?.(firstInSight);
  }
  element.addEventListener("scroll", noteScroll);
  // The scroll event waits for the next frame, and a click may leave the view before that.
  element.addEventListener("click", noteScroll, true);

  function reveal() {
    const line = body.rows[selected];
    if (!line) return;
    const top = Math.min(element.scrollTop, line.offsetTop - head.offsetHeight);
    element.scrollTop = Math.max(top, line.offsetTop + line.offsetHeight - element.clientHeight);
    noteScroll();
  }

  /** @param {number} index */
  function select(index) {
    mark(index);
    reveal();
    onSelect(rows[index]);
  }

  function target() {
    const line = body.rows[selected];
    const at = line?.querySelector(".symbol > *") ?? line;
    return line && { ...targetOf(rows[selected]), at };
  }

  table.addEventListener("keydown", (event) => {
    const page = Math.floor(element.clientHeight / head.offsetHeight) - 2;
    const index = lineAfter(event.key, selected, rows.length, Math.max(page, 1));
    if (index === undefined || isTyping(event)) return;
    event.preventDefault();
    table.focus({ preventScroll: true });
    select(index);
  });
  // The keyboard's menu key fires this on the table, and a pointer on a row.
  table.addEventListener("contextmenu", (event) => {
    const chosen = event.target === table && target();
    if (!chosen) return;
    event.preventDefault();
    openMenu(chosen, chosen.at);
  });

  /** Headings are kept, since one may have the focus. @param {Column<Row>} column */
  function headingOf({ id, title, about, fixed }) {
    const attributes = { title: about, onclick: () => onSort(id) };
    const content = fixed ? title : el("button", attributes, title, icon("down"));
    const key = `${id} ${title}`;
    const heading = headings.get(key) ?? el("th", { scope: "col", class: id }, content);
    headings.set(key, heading);
    return heading;
  }
  const lastHeading = el("th", { class: "row-actions", "aria-label": "Actions" });

  /** @param {Column<Row>[]} columns @param {Row} row @param {number} index */
  function lineOf(columns, row, index) {
    /** @param {import("./menu.js").Place} place */
    function menuAt(place) {
      select(index);
      table.focus({ preventScroll: true });
      openMenu(targetOf(row), place);
    }
    const attributes = {
      id: `${name}-row-${index}`,
      "aria-selected": "false",
      // A link has left the view by now.
      onclick: () => element.isConnected && select(index),
      ondblclick: () => onOpen?.(row),
      oncontextmenu: menuAt,
    };
    const cells = columns.map(({ id, cell }) => el("td", { class: id }, cell(row)));
    return el("tr", attributes, ...cells, el("td", { class: "row-actions" }, rowActions(menuAt)));
  }

  return {
    element,
    target,
    /** Scrolls to the selected row. */
    reveal,
    top: () => firstInSight,

    /** Takes effect with the next `restoreScroll`. @param {number} top */
    setTop(top) {
      firstInSight = top;
    },

    restoreScroll() {
      if (scrolledTo() !== firstInSight) element.scrollTop = (firstInSight - 1) * rowHeight();
    },

    /**
     * @param {Column<Row>[]} columns @param {Row[]} newRows
     * @param {{ sort: string, order: "asc" | "desc", ifEmpty: string }} settings
     */
    show(columns, newRows, { sort, order, ifEmpty }) {
      const wanted = [...columns.map(headingOf), lastHeading];
      if (wanted.some((heading, index) => head.children[index] !== heading)) fill(head, ...wanted);
      for (const heading of headings.values()) {
        if (heading.className === sort) heading.setAttribute("aria-sort", `${order}ending`);
        else heading.removeAttribute("aria-sort");
      }
      rows = newRows;
      fill(body, ...rows.map((row, index) => lineOf(columns, row, index)));
      mark(-1);
      fill(empty, ifEmpty).hidden = rows.length > 0;
    },

    /**
     * Selects the first matching row, unless the selected row already matches.
     * @param {(row: Row) => boolean} is
     */
    markWhere(is) {
      if (selected < 0 || !is(rows[selected])) mark(rows.findIndex(is));
    },
  };
}
