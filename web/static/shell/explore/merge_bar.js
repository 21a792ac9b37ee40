// On the page of a merge: the line that says what it is, and the ways back to Explore.
import { addressOf, exploreUrl } from "../../model/address.js";
import { isCpuTime } from "../../model/explore/series.js";
import {
  exploreStateFromQuery,
  filterText,
  partsOf,
  queryFromExploreState,
  withoutKey,
} from "../../model/explore/state.js";
import { boundOf, formatRange, rangeText } from "../../model/explore/times.js";
import { isLabelFilter } from "../../model/labels.js";
import { eventOf } from "../../model/summary.js";
import { recall, remember } from "../../net/storage.js";
import { el } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";

/** @typedef {import("../../model/summary.js").Summary} Summary */

const LEAST_MARGIN = 150;

/** It is not in the merge's URL, from where a share link would copy it. @param {string} id @param {string} query */
export const rememberWayBack = (id, query) => remember("explored", `${id} ${query}`);

/** @param {Summary} summary */
const filtersOf = ({ notes }) => notes.split("\n").filter(isLabelFilter);

/** @param {Summary} summary @returns {import("../../model/fields.js").Span} */
const spanOf = ({ facts: { start_unix_ns = 0, duration_ns = 0 } }) => [
  Math.round(start_unix_ns / 1e9),
  Math.round((start_unix_ns + duration_ns) / 1e9),
];

/** The page from which the merge was opened, or else one that has it selected. @param {Summary} summary */
function wayBack(summary) {
  const [id, query] = recall("explored").split(" ");
  if (id === summary.id) return exploreStateFromQuery(query).state;
  const [from, to] = spanOf(summary);
  const margin = Math.max(to - from, LEAST_MARGIN);
  return {
    ...exploreStateFromQuery("").state,
    from: boundOf(Math.max(from - margin, 1)),
    to: boundOf(to + margin),
    range: rangeText([from, Math.max(to, from + 1)]),
    label: filtersOf(summary),
  };
}

/** @param {import("../../model/address.js").Address} address @param {Summary} summary */
export function mergeBar(address, summary) {
  const href = exploreUrl(address, queryFromExploreState(wayBack(summary)));
  const filters = filtersOf(summary);
  const isWidened = summary.notices.some(({ kind }) => kind === "history_widened");
  return el(
    "aside",
    { class: "origin-bar", "aria-label": "About this merge" },
    el("a", { class: "back", href }, icon("left"), "Explore"),
    el("span", {}, "Merge of ", el("b", {}, formatRange(spanOf(summary)))),
    isWidened && el("span", { class: "widened" }, "widened to whole roll-ups"),
    ...filters.map((filter) => el("span", { class: "tag" }, filterText(filter))),
    filters.length === 0 && el("span", { class: "soft" }, "with any labels"),
  );
}

/**
 * Leaves for the chart of one function, with the event and the labels that are on screen.
 * @param {Summary} summary @param {import("../../model/state.js").State} state
 * @param {import("../../views/index.js").Target} target
 */
export function showOverTime(summary, state, { key = "", name }) {
  const back = wayBack(summary);
  const event = eventOf(summary, state.event);
  const kept = state.label.map((filter) => partsOf(filter)[0]).reduce(withoutKey, back.label);
  const query = queryFromExploreState({
    ...back,
    event: event && !isCpuTime(event) ? event.name : "",
    label: [...kept, ...state.label],
    function: key,
    name,
  });
  location.assign(exploreUrl(addressOf(location.href), query));
}
