// The state of the Explore page, which is also its URL's query string.
import { flag, listOf, oneOf, parseFields, printFields, text, textIf, WHOLE } from "../fields.js";
import { isLabelFilter } from "../labels.js";
import { FIELDS as PROFILE_FIELDS, stateFromQuery } from "../state.js";
import { boundsOf, rangeOf, timeOf } from "./times.js";

/**
 * @typedef {import("../fields.js").Span} Span
 * @typedef {import("../state.js").State} ProfileState
 */

/** @param {string} bound */
const isBound = (bound) => timeOf(bound, 1) > 0;

/** These names must not change, because they appear in links that people keep. */
const FIELDS = {
  /** "" until the page has chosen the latest data. */
  from: textIf(isBound),
  to: textIf(isBound, "now"),
  /** The key of the label that splits the chart, or "". */
  by: text("service"),
  chart: oneOf("stacked", "lines"),
  /** What to call `function`, which may be a key. */
  name: text(),
  self: flag(),
  /** The selected range. */
  range: textIf(rangeOf),
  /** The range to compare with. Its labels are `base_label`. */
  base: textIf(rangeOf),
  base_label: listOf(isLabelFilter),
};

/** The fields of the flamegraph. */
const OF_GRAPH = /** @type {const} */ ([
  "layout",
  "inverted",
  "zoom",
  "window",
  "selected",
  "trunk",
  "search",
  "regex",
]);
/** The fields that are as on a profile's page. */
const SHARED = /** @type {const} */ ([
  "event",
  "label",
  "function",
  "list",
  "list_sort",
  ...OF_GRAPH,
]);

/**
 * @typedef {{ readonly [Name in keyof typeof FIELDS]: (typeof FIELDS)[Name]["initial"] }
 *   & Pick<ProfileState, (typeof SHARED)[number]>} ExploreState
 * @typedef {Partial<ExploreState>} Changes
 */

const PROFILE_DEFAULTS = stateFromQuery("").state;

/** @param {object} object @param {readonly string[]} wanted @returns {{}} */
const pick = (object, wanted) =>
  Object.fromEntries(Object.entries(object).filter(([name]) => wanted.includes(name)));

const SHARED_FIELDS = pick(PROFILE_FIELDS, SHARED);

/** @param {string} query @returns {{ state: ExploreState, rejected: string[] }} */
export const exploreStateFromQuery = (query) => parseFields({ ...SHARED_FIELDS, ...FIELDS }, query);

/** The state of the views of the merge. @param {ExploreState} state @returns {ProfileState} */
export const viewStateOf = (state) =>
  /** @type {ProfileState} */ ({ ...PROFILE_DEFAULTS, ...pick(state, SHARED), label: [] });

/** The changes of the flamegraph that this page keeps. @param {Partial<ProfileState>} changes */
export const graphChanges = (changes) => /** @type {Changes} */ (pick(changes, OF_GRAPH));

/** Returns "" or a query string with its "?". @param {ExploreState} state */
export const queryFromExploreState = (state) => printFields({ ...FIELDS, ...SHARED_FIELDS }, state);

/** Is equal for two states that merge the same samples. @param {ExploreState} state */
export const mergeKeyOf = ({ from, to, range, label }) =>
  JSON.stringify([range || [from, to], label]);

/** Is equal for two states that chart the same numbers. @param {ExploreState} state */
export const chartKeyOf = (state) =>
  JSON.stringify(pick(state, ["from", "to", "by", "event", "label", "function", "self"]));

/**
 * Other bounds drop the selection, and other samples reset the flamegraph.
 * @param {ExploreState} state @param {Changes} changes @returns {ExploreState}
 */
export function withExploreChanges(state, changes) {
  const moves = state.from !== "" && ("from" in changes || "to" in changes);
  const next = { ...state, ...(moves && { range: "" }), ...changes };
  const isSame =
    !state.from || (mergeKeyOf(next) === mergeKeyOf(state) && next.event === state.event);
  return isSame ? next : { ...next, zoom: "", window: WHOLE, selected: "" };
}

/** What the chart spans. @param {ExploreState} state @param {number} now @returns {Span} */
export const spanOf = ({ from, to }, now) => [timeOf(from, now), timeOf(to, now)];

/** What a merge spans. @param {ExploreState} state @param {number} now */
export const mergedSpanOf = (state, now) => rangeOf(state.range) ?? spanOf(state, now);

/** The last hour of a history, or less of a new one. @param {Span} extent @param {number} now */
export function latestBounds([first, last], now) {
  const isLive = last > now - 300;
  const end = isLive ? now : last;
  const length = [300, 900].find((each) => end - first <= each) ?? 3600;
  return boundsOf([end - length, end], now);
}

/** A filter's key and value. @param {string} filter */
export const partsOf = (filter) => [
  filter.slice(0, filter.indexOf("=")),
  filter.slice(filter.indexOf("=") + 1),
];

/** @param {readonly string[]} filters @param {string} key */
export const withoutKey = (filters, key) => filters.filter((each) => partsOf(each)[0] !== key);

/** The filters as a merge's request has them. @param {readonly string[]} filters */
export function labelsOf(filters) {
  /** @type {Map<string, string[]>} */
  const values = new Map();
  for (const [key, value] of filters.map(partsOf))
    values.set(key, [...(values.get(key) ?? []), value]);
  return Object.fromEntries(values);
}

/** "host=a", or "no host". @param {string} filter */
export const filterText = (filter) => (partsOf(filter)[1] ? filter : `no ${partsOf(filter)[0]}`);
