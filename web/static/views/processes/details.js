// The panel under the process tree, with all that is known about the selected process.

import { countOf } from "../../model/format.js";
import { amountText, lifetimeText, peakText } from "../../model/processes.js";
import { el } from "../../ui/dom.js";

/** @typedef {import("../../model/processes.js").ProcessRow} Row */

const COMMAND_TITLES = {
  arguments: "Command",
  title: "Title",
  inherited: "Its parent's command",
  hidden: "Command",
  unknown: "Command",
};

/** @param {string} term @param {string[]} lines */
const codeEntry = (term, lines) =>
  lines.length === 0
    ? []
    : [el("dt", {}, term), el("dd", {}, ...lines.map((line) => el("code", {}, line)))];

/** @param {Row} row @param {string} unit of the event */
function figures(row, unit) {
  const what = row.self_cpu_ns === null ? "" : " of CPU time";
  const descendants = countOf(row.descendants, "descendant");
  return [
    lifetimeText(row),
    row.parent && `parent ${row.parent}`,
    row.self_weight !== 0 && `${amountText(row, "self", unit)}${what}`,
    row.total_weight !== row.self_weight &&
      `${amountText(row, "total", unit)} with ${row.descendants ? descendants : "its descendants"}`,
    row.peak_rss !== null && `peak RSS ${peakText(row)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Row} row @param {string} unit @param {HTMLElement[]} links */
export const processDetails = (row, unit, links) => [
  el("div", { class: "details-head" }, el("b", {}, `${row.name} ${row.id}`), ...links),
  el("p", { class: "soft" }, figures(row, unit)),
  el(
    "dl",
    {},
    ...codeEntry(COMMAND_TITLES[row.command_from], [row.command]),
    ...codeEntry("Started as", row.arguments ? [row.arguments] : []),
    ...codeEntry("Before exec", row.earlier_commands),
    ...codeEntry("Latest titles", row.titles.length > 1 ? row.titles : []),
  ),
];
