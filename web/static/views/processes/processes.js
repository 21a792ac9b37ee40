// The processes tab: the process tree, which the server sorts, searches, folds and pages.

import { countOf, formatDuration } from "../../model/format.js";
import { togglingId } from "../../model/processes.js";
import { selectionOf, UNZOOMED } from "../../model/state.js";
import { NO_TRACKS, selectingTracks } from "../../model/time_state.js";
import { LIST_KEYS } from "../../ui/cells.js";
import { searchField, segmented } from "../../ui/controls.js";
import { el, fill, isTyping, prose } from "../../ui/dom.js";
import { openMenu } from "../../ui/menu.js";
import { createRowTable } from "../../ui/row_table.js";
import { createSelectionChips } from "../../ui/selection_chips.js";
import { createTablePager } from "../../ui/table_pager.js";
import { columnsFor } from "./columns.js";
import { processDetails } from "./details.js";

/**
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../model/processes.js").ProcessRow} Row
 * @typedef {import("../../model/processes.js").ProcessList} ProcessList
 * @typedef {{ reply: ProcessList, page: number }} Data
 */

const PAGE_SIZE = 200;
const ASCENDING_FIRST = ["start", "command", "pid"];
/** A tree that is closed still shows the children of its roots. */
const CLOSED_DEPTH = 2;

/** @param {Row} row @param {boolean} withDescendants @returns {Partial<State>} */
const flamegraphOf = ({ id }, withDescendants) => ({
  view: "flame",
  ...UNZOOMED,
  ...selectingTracks({ ...NO_TRACKS, [withDescendants ? "process-tree" : "process-id"]: id }),
});

/** @param {Row} row */
const hasDescendants = (row) => row.descendants > 0 || row.total_weight !== row.self_weight;

/** The flamegraphs that a row offers. Enter opens the last. @param {Row} row */
const choicesOf = (row) => [
  { label: "Flamegraph", key: "o", changes: flamegraphOf(row, false) },
  ...(hasDescendants(row)
    ? [{ label: "Flamegraph with descendants", key: "Enter", changes: flamegraphOf(row, true) }]
    : []),
];

/** @param {State} state */
const queryOf = (state) => ({
  ...selectionOf(state),
  sort: state.proc_sort,
  order: state.proc_order,
  flat: state.proc_flat,
  depth: state.proc_closed ? CLOSED_DEPTH : 0,
  toggled: state.proc_toggled,
  search: state.proc_filter,
});

/** @param {import("../index.js").ViewContext} context @returns {import("../index.js").View<Data>} */
export function createView({ api, update, linkTo }) {
  /** @type {State} */
  let current;
  /** @type {Data | undefined} */
  let shown;
  let revealsSelection = true;

  const chosen = () => shown?.reply.rows.find(({ id }) => id === current.proc);
  /** @param {Row} row */
  const toggle = ({ id }) =>
    update({ proc: id, proc_toggled: togglingId(current.proc_toggled, id) });
  /** @param {Row} row */
  const open = (row) => update(flamegraphOf(row, hasDescendants(row)));

  const table = createRowTable({
    name: "processes",
    label: "Processes",
    targetOf: (/** @type {Row} */ row) => ({ name: row.label }),
    openMenu({ name }, place) {
      const row = chosen();
      if (place instanceof Event) place.preventDefault();
      const items = (row ? choicesOf(row) : []).map(({ label, key, changes }) => ({
        label,
        key,
        run: () => update(changes),
      }));
      openMenu(`Actions for ${name}`, el("b", {}, name), [items], place);
    },
    onSort(id) {
      const isSame = current.proc_sort === id;
      const ascends = isSame ? current.proc_order === "desc" : ASCENDING_FIRST.includes(id);
      const proc_sort = /** @type {State["proc_sort"]} */ (id);
      update({ proc_sort, proc_order: ascends ? "asc" : "desc", proc_page: 1 });
    },
    onSelect: ({ id }) => update({ proc: id }, "process"),
    onOpen: open,
  });

  const shape = segmented("Layout", { tree: "Tree", flat: "List" }, (value) =>
    update({ proc_flat: value === "flat", proc_page: 1 }),
  );
  /** @param {boolean} proc_closed */
  const folding = (proc_closed) => ({ proc_closed, proc_toggled: "", proc_page: 1 });
  const folders = [
    el("button", { class: "quiet", onclick: () => update(folding(true)) }, "Collapse all"),
    el("button", { class: "quiet", onclick: () => update(folding(false)) }, "Expand all"),
  ];
  const filter = searchField("Find a command or ID", (proc_filter) =>
    update({ proc_filter, ...folding(false) }, "filter"),
  );
  const chips = createSelectionChips(update);
  const totals = el("span", { class: "soft process-totals", role: "status" });
  const pages = createTablePager(
    PAGE_SIZE,
    () => current.proc_page,
    (proc_page) => update({ proc_page }),
  );
  const range = el("span", { class: "soft" });
  const pager = el("div", { class: "process-pager" }, pages.previous, range, pages.next);
  const notes = el("p", { class: "process-notes soft", role: "note" });
  const details = el("section", { class: "row-details", "aria-label": "Process", hidden: true });
  const controls = [shape.element, ...folders, filter.element, chips.element, totals, pager];
  const toolbar = el("div", { class: "toolbar process-bar" }, ...controls);
  const element = el("div", { class: "view" }, toolbar, table.element, details, notes);

  function showSelection() {
    const row = chosen();
    table.markWhere((each) => each === row);
    details.hidden = !row;
    if (!row || !shown) return;
    const links = choicesOf(row).map(({ label, changes }) => el("a", linkTo(changes), label));
    fill(details, ...processDetails(row, shown.reply.event.unit, links));
  }

  /** @param {Data} data */
  function showTotals({ reply: list, page }) {
    const count = countOf(list.process_count, "process", "processes");
    const hasTime = list.cpu_ns && !current.proc_filter;
    fill(totals, hasTime ? `${count}, ${formatDuration(list.cpu_ns ?? 0)} of CPU time` : count);
    fill(range, `${pages.show(page, list)} of ${countOf(list.row_count, "row")}`);
    pager.hidden = list.row_count <= PAGE_SIZE;
    fill(notes, ...list.notes.flatMap((note) => prose(`${note} `)));
  }

  /** @param {Row} row @param {string} key */
  function moveInTree(row, key) {
    const opens = key === "ArrowRight";
    if (row.children > 0 && row.open !== opens) return toggle(row);
    const target = shown?.reply.rows.find((each) =>
      opens ? each.parent === row.id : each.id === row.parent,
    );
    if (!target) return;
    update({ proc: target.id }, "process");
    table.reveal();
  }

  return {
    element,

    syncState(state) {
      revealsSelection ||= state.view !== "processes";
      current = state;
      shape.set(state.proc_flat ? "flat" : "tree");
      for (const button of folders) button.hidden = state.proc_flat;
      filter.set(state.proc_filter);
      chips.syncState(state);
      showSelection();
    },

    load: (state, signal) =>
      pages.load(state.proc_page, (rows) =>
        api.json("processes", { ...queryOf(state), ...rows }, signal),
      ),

    show(state, data) {
      if (data.page !== shown?.page) table.element.scrollTop = 0;
      if (data.reply !== shown?.reply) {
        const columns = columnsFor(data.reply, state.proc_flat ? undefined : toggle);
        const ifEmpty = state.proc_filter
          ? `No process matches “${state.proc_filter}”.`
          : "This profile names no process in the selection.";
        table.show(columns, data.reply.rows, {
          sort: state.proc_sort,
          order: state.proc_order,
          ifEmpty,
        });
      }
      shown = data;
      showTotals(data);
      showSelection();
      if (revealsSelection) table.reveal();
      revealsSelection = false;
    },

    keysDependOn: (state) => [queryOf(state), state.proc_page],
    keys: [
      ...LIST_KEYS,
      ["← →", "Collapse, or go to the parent; expand, or go to the first child"],
      ["Enter", "Open the flamegraph of the process and its descendants"],
      ["o", "Open the flamegraph of the process alone"],
    ],

    onKey(event) {
      const row = chosen();
      const isInTable = event.target instanceof Element && event.target.matches(".processes");
      if (!row || !isInTable || isTyping(event)) return;
      if (event.key === "Enter") open(row);
      else if (event.key === "o") update(flamegraphOf(row, false));
      else if (/^Arrow(Left|Right)$/.test(event.key) && !current.proc_flat)
        moveInTree(row, event.key);
      else return;
      event.preventDefault();
    },
  };
}
