// The latency tab: for each task its run time and its delays, with a jump to the worst of them.

import { countOf, formatCount, formatDuration } from "../model/format.js";
import { formatTime, secondsText, textFromSpan } from "../model/time_span.js";
import { timeSelectionOf } from "../model/time_state.js";
import { LIST_KEYS } from "../ui/cells.js";
import { createClockSwitch } from "../ui/clock_switch.js";
import { searchField, segmented } from "../ui/controls.js";
import { el, fill, prose } from "../ui/dom.js";
import { noSwitchesMessage } from "../ui/no_switches.js";
import { createRowTable } from "../ui/row_table.js";
import { createSelectionChips } from "../ui/selection_chips.js";

/**
 * @typedef {import("./index.js").ViewContext} ViewContext
 * @typedef {import("../model/state.js").State} State
 * @typedef {{ tid: number, start_ns: number, end_ns: number }} Delay
 * @typedef {Record<"threads" | "run_ns" | "switches" | "delays", number>
 *   & Record<`${"mean" | "p99" | "max"}_delay_ns`, number | null>
 *   & { worst: Delay | null }} Figures
 * @typedef {Figures & { comm: string, pid?: number, tid?: number }} Row
 * @typedef {{ notes: string[], total: Figures, row_count: number, rows: Row[] }} Latencies
 */

const ROWS_PER_STEP = 200;
const ASCENDING_FIRST = ["comm", "pid", "when"];

/**
 * The changes that show a delay in the timechart, with a margin on each side.
 * @param {Delay} delay
 */
function showing({ tid, start_ns, end_ns }) {
  const spare = Math.max(2 * (end_ns - start_ns), 5000);
  return /** @type {const} */ ({
    view: "timechart",
    during: textFromSpan([Math.max(start_ns - spare, 0), end_ns + spare]),
    lane: String(tid),
    moment: secondsText(Math.floor((start_ns + end_ns) / 2)),
    lane_filter: "",
    lane_top: 0,
  });
}

const notMeasured = () => el("span", { class: "soft", title: "No delay was measured" }, "–");

/** @param {number | null} time */
const delayCell = (time) => (time === null ? notMeasured() : formatDuration(time));

/** @param {Row} row @param {number} longest of all rows */
function maxCell({ max_delay_ns }, longest) {
  if (max_delay_ns === null) return notMeasured();
  const cell = el("div", {}, el("span", { class: "bar" }), formatDuration(max_delay_ns));
  cell.style.setProperty("--share", String(max_delay_ns / (longest || 1)));
  return cell;
}

/**
 * @param {Latencies} latencies @param {ViewContext["linkTo"]} linkTo
 * @returns {import("../ui/row_table.js").Column<Row>[]}
 */
const columnsFor = ({ total }, linkTo) => [
  { id: "comm", title: "Task", cell: ({ comm }) => el("span", { title: comm }, comm) },
  {
    id: "pid",
    title: "Thread",
    about: "Its tid, or how many threads have the name",
    cell: ({ tid, threads }) => (tid === undefined ? countOf(threads, "thread") : String(tid)),
  },
  {
    id: "runtime",
    title: "Run time",
    about: "Time on a CPU",
    cell: (row) => formatDuration(row.run_ns),
  },
  {
    id: "switch",
    title: "Switches",
    about: "How often it was given a CPU after a wait",
    cell: (row) => formatCount(row.switches),
  },
  {
    id: "avg",
    title: "Mean",
    about: "The mean delay, from being woken or preempted to running",
    cell: (row) => delayCell(row.mean_delay_ns),
  },
  {
    id: "p99",
    title: "p99",
    about: "99% of its delays were no longer than this",
    cell: (row) => delayCell(row.p99_delay_ns),
  },
  {
    id: "max",
    title: "Max",
    about: "Its longest delay",
    cell: (row) => maxCell(row, total.max_delay_ns ?? 0),
  },
  {
    id: "when",
    title: "Worst at",
    about: "When the longest delay began",
    cell({ worst }) {
      if (!worst) return notMeasured();
      // A plain click on it is one on its row.
      const link = {
        href: linkTo(showing(worst)).href,
        tabindex: "-1",
        title: "Show in the timechart",
      };
      return el("a", link, formatTime(worst.start_ns, 1000));
    },
  },
];

/** @param {State} state */
const queryOf = (state) => ({
  ...timeSelectionOf(state),
  group: state.tasks,
  sort: state.task_sort,
  order: state.task_order,
  search: state.task_filter,
});

/** @param {Figures} total */
function overall({ threads, switches, mean_delay_ns, p99_delay_ns }) {
  const counts = `${countOf(threads, "thread")}, ${countOf(switches, "switch", "switches")}`;
  if (mean_delay_ns === null || p99_delay_ns === null) return counts;
  return `${counts}. Delay for a CPU: mean ${formatDuration(mean_delay_ns)}, p99 ${formatDuration(p99_delay_ns)}`;
}

/** @param {ViewContext} context @returns {import("./index.js").View<Latencies | undefined>} */
export function createView(context) {
  const { api, summary, update, remember, linkTo, warn, openMenu } = context;
  /** @type {State} */
  let current;
  /** @type {Row | undefined} */
  let chosen;
  /** @type {Latencies | undefined} */
  let shown;
  let limit = ROWS_PER_STEP;
  let showsClock = false;
  /** The value of `task` for a row. @param {Row} row */
  const idOf = ({ comm, tid }) => (current.tasks === "comm" ? comm : String(tid));

  /** @param {Row | undefined} row */
  function jump(row) {
    if (row?.worst) update(showing(row.worst));
    else if (row) warn(`No delay of ${row.comm} was measured, so there is no moment to show.`);
  }

  /** @type {ReturnType<typeof createRowTable<Row>>} */
  const table = createRowTable({
    name: "latencies",
    label: "Scheduler latency",
    targetOf: (/** @type {Row} */ row) => ({ name: row.comm, tid: row.tid ?? row.worst?.tid }),
    openMenu,
    onSort(id) {
      const { task_sort, task_order } = current;
      const ascends = task_sort === id ? task_order === "desc" : ASCENDING_FIRST.includes(id);
      update({
        task_sort: /** @type {State["task_sort"]} */ (id),
        task_order: ascends ? "asc" : "desc",
        task_top: 1,
      });
    },
    onSelect(row) {
      chosen = row;
      remember({ task: idOf(row), task_top: table.top() });
    },
    onScroll: (task_top) => remember({ task_top }),
  });
  // By now the row has selected itself.
  table.element.addEventListener("click", (event) => {
    const { target, ctrlKey, metaKey, shiftKey } = event;
    if (!(target instanceof Element && target.closest("td:not(.row-actions)"))) return;
    if (target.closest("a") && (ctrlKey || metaKey || shiftKey)) return;
    event.preventDefault();
    jump(chosen);
  });

  const grouping = segmented("A row for each", { tid: "By thread", comm: "By name" }, (tasks) =>
    update({ tasks, task: "", task_top: 1 }),
  );
  const filter = searchField("Filter tasks", (text) =>
    update({ task_filter: text, task_top: 1 }, "filter"),
  );
  const chips = createSelectionChips(update);
  const clock = createClockSwitch(context);
  const totals = el("span", {
    class: "soft latency-totals",
    role: "status",
    "aria-label": "Total",
  });
  const notes = el("p", { class: "latency-notes", role: "note" });
  function showMore() {
    limit += ROWS_PER_STEP;
    update({});
  }
  const more = el("button", { class: "quiet latency-more", onclick: showMore });
  table.element.append(more);
  const toolbar = el(
    "div",
    { class: "toolbar" },
    grouping.element,
    filter.element,
    clock.element,
    chips.element,
    totals,
  );
  const element = el("div", { class: "view" });

  /** @param {State} state @param {Latencies} latencies */
  function showRows(state, latencies) {
    const { rows, row_count } = latencies;
    table.show(columnsFor(latencies, linkTo), rows, {
      sort: state.task_sort,
      order: state.task_order,
      ifEmpty: state.task_filter
        ? `No task matches “${state.task_filter}”.`
        : "No thread ran in the selection.",
    });
    fill(totals, overall(latencies.total));
    fill(notes, ...latencies.notes.flatMap((note) => prose(`${note} `)));
    fill(more, `Show more of ${countOf(row_count, "task")}`).hidden = rows.length === row_count;
  }

  return {
    element,

    syncState(state) {
      current = state;
      grouping.set(state.tasks);
      filter.set(state.task_filter);
      chips.syncState(state);
      clock.syncState(state);
      table.setTop(state.task_top);
    },

    async load(state, signal) {
      if (!summary.has_thread_states) return undefined;
      // A link may be to a place that is further down than the first rows.
      const steps = Math.ceil((state.task_top + ROWS_PER_STEP / 4) / ROWS_PER_STEP);
      limit = Math.max(limit, steps * ROWS_PER_STEP);
      return api.json("sched", { ...queryOf(state), limit }, signal);
    },

    show(state, latencies) {
      if (!latencies) return void fill(element, noSwitchesMessage());
      if (!toolbar.parentNode) fill(element, toolbar, notes, table.element);
      if (latencies !== shown || state.clock !== showsClock) showRows(state, latencies);
      [shown, showsClock] = [latencies, state.clock];
      // Two rows may have one tid, and then the one that the user chose wins.
      const fitting = latencies.rows.filter((row) => idOf(row) === state.task);
      chosen = fitting.find((row) => row === chosen) ?? fitting[0];
      table.markWhere((row) => row === chosen);
      table.restoreScroll();
    },

    keysDependOn: queryOf,
    target: table.target,
    keys: [...LIST_KEYS, ["Enter", "Show its worst delay in the timechart"]],

    onKey(event) {
      const isInTable = event.target instanceof Element && event.target.matches(".latencies");
      if (event.key !== "Enter" || !isInTable) return;
      event.preventDefault();
      jump(chosen);
    },
  };
}
