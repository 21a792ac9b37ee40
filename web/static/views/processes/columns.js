// The columns of the process tree.

import { formatCount, formatDuration } from "../../model/format.js";
import { amountText, commandParts, lifetimeText, peakText } from "../../model/processes.js";
import { el } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";

/**
 * @typedef {import("../../model/processes.js").ProcessRow} Row
 * @typedef {import("../../model/processes.js").ProcessList} ProcessList
 */

const DEEPEST_INDENT = 16;
/** A cell shows far less, and the details have the rest. */
const LONGEST_TEXT = 400;

/** @param {Row} row @param {((row: Row) => void) | undefined} onToggle none in a flat list */
function commandCell(row, onToggle) {
  const [head, rest] = commandParts(row).map((part) => part.slice(0, LONGEST_TEXT));
  /** @param {MouseEvent} event */
  function onclick(event) {
    event.stopPropagation();
    onToggle?.(row);
  }
  const attributes = {
    class: "quiet process-toggle",
    tabindex: "-1",
    "aria-label": `Children of ${row.id}`,
    "aria-expanded": String(row.open),
    onclick,
    ondblclick: (/** @type {MouseEvent} */ event) => event.stopPropagation(),
  };
  const hasToggle = onToggle !== undefined && row.children > 0;
  const cell = el(
    "div",
    { class: row.matches ? "process-name" : "process-name soft" },
    hasToggle && el("button", attributes, icon("down")),
    onToggle && !hasToggle && el("span", { class: "process-toggle" }),
    el("span", { class: "process-label" }, head),
    hasToggle &&
      !row.open &&
      el("span", { class: "process-count" }, `+${formatCount(row.descendants)}`),
    rest && el("span", { class: "soft process-arguments" }, rest),
  );
  cell.style.setProperty("--depth", String(Math.min(row.depth, DEEPEST_INDENT)));
  return cell;
}

/** The bar's fill is the part of its life that the process spent on a CPU. @param {Row} row */
function lifetimeCell(row, /** @type {number} */ duration) {
  const length = row.end_ns - row.start_ns;
  const bar = el("span", { "data-began": row.began, "data-ended": row.ended });
  bar.style.setProperty("--from", String(row.start_ns / (duration || 1)));
  bar.style.setProperty("--length", String(length / (duration || 1)));
  bar.style.setProperty("--busy", String(Math.min((row.self_cpu_ns ?? 0) / (length || 1), 1)));
  return el("div", { class: "lifetime", role: "img", title: lifetimeText(row) }, bar);
}

/**
 * @param {ProcessList} list @param {((row: Row) => void) | undefined} onToggle
 * @returns {import("../../ui/row_table.js").Column<Row>[]}
 */
export function columnsFor({ event, cpu_ns, duration_ns }, onToggle) {
  const [suffix, what] = cpu_ns === null ? ["", event.name] : [" CPU", "CPU time"];
  return [
    { id: "command", title: "Process", cell: (row) => commandCell(row, onToggle) },
    {
      id: "pid",
      title: "ID",
      about: "Its pid, and .2 for the second process that had it",
      cell: (row) => row.id,
    },
    {
      id: "start",
      title: "Lifetime",
      about: "When it lived, in order of start. The fill is the part of that spent on a CPU",
      cell: (row) => lifetimeCell(row, duration_ns),
    },
    {
      id: "duration",
      title: "Duration",
      about: "How long it lived within the recording",
      cell: (row) => formatDuration(row.end_ns - row.start_ns),
    },
    {
      id: "self",
      title: `Self${suffix}`,
      about: `Its own ${what}`,
      cell: (row) => amountText(row, "self", event.unit),
    },
    {
      id: "total",
      title: `Total${suffix}`,
      about: `Its ${what} and that of its descendants`,
      cell: (row) => amountText(row, "total", event.unit),
    },
    { id: "peak", title: "Peak RSS", about: "Its most resident memory", cell: peakText },
  ];
}
