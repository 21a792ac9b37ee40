// The state of a profile's page, as one plain object that is also the URL's query string.

import {
  flag,
  fractions,
  listOf,
  oneOf,
  ordinal,
  parseFields,
  printFields,
  text,
  WHOLE,
} from "./fields.js";
import { isLabelFilter, orLabelKey } from "./labels.js";
import { PROCESS_FIELDS } from "./processes.js";
import { GROUP_KEYS, groupField } from "./report.js";
import { TIME_FIELDS, timeSelectionOf } from "./time_state.js";
import { aboutTransform, transformParameters, transformsField } from "./transforms.js";

export { isPart, WHOLE } from "./fields.js";

/** @typedef {import("./fields.js").Span} Span */

/** These names must not change, because they appear in links that people keep. */
export const FIELDS = {
  view: text("flame"),
  event: text(),
  ...TIME_FIELDS,
  comm: text(),
  label: listOf(isLabelFilter),
  transforms: transformsField,
  /** The selected function's key, or in a link that a person wrote, its name. */
  function: text(),

  // The flamegraph. The call tree shares the fields that apply to it.
  layout: oneOf("icicle", "flame"),
  inverted: flag(),
  split: orLabelKey(oneOf("none", "process", "thread")),
  zoom: text(),
  window: fractions(),
  selected: text(),
  trunk: oneOf("folded", "open"),
  search: text(),
  regex: flag(),

  // The report.
  group: groupField,
  filter: text(),
  sort: orLabelKey(oneOf("self", "total", "samples", ...GROUP_KEYS)),
  order: oneOf("desc", "asc"),
  page: ordinal(),
  /** The first row in sight, as in task_top. */
  row_top: ordinal(),

  // Scheduler latency.
  tasks: oneOf("tid", "comm"),
  task_sort: oneOf("max", "avg", "p99", "when", "switch", "runtime", "comm", "pid"),
  task_order: oneOf("desc", "asc"),
  task_filter: text(),
  /** The selected row's tid, or its name if the rows are by name. */
  task: text(),
  task_top: ordinal(),

  ...PROCESS_FIELDS,

  // Comparing. The base is a profile's ID, or "" for this one. The graph shares the flamegraph's.
  base: text(),
  base_time: TIME_FIELDS.time,
  base_event: text(),
  /** "" leaves the choice to the server. */
  by: oneOf("", "share", "weight"),
  counts: flag(),
  widths: oneOf("both", "base", "new"),
  diff_zoom: text(),
  diff_window: fractions(),
  diff_selected: text(),
  diff_trunk: oneOf("folded", "open"),
  lit: text(),
  change: oneOf("either", "self", "total"),
  change_sort: oneOf("rank", "symbol", "base", "new", "change"),
  change_order: oneOf("desc", "asc"),
  change_filter: text(),
  change_page: ordinal(),
  unchanged: flag(),
  line_change: oneOf("total", "self"),

  // The source view.
  code: oneOf("both", "source", "asm"),
  at: text(),
  syntax: oneOf("att", "intel"),

  // Callers and callees: the list of functions, and the two graphs.
  list: text(),
  list_sort: oneOf("self", "total"),
  callers_zoom: text(),
  callers_window: fractions(),
  callers_selected: text(),
  callees_zoom: text(),
  callees_window: fractions(),
  callees_selected: text(),
};

/** @typedef {{ readonly [Name in keyof typeof FIELDS]: (typeof FIELDS)[Name]["initial"] }} State */

/** The gesture for a view's own correction of the state, which adds no history entry. */
export const CORRECTION = "correction";

/** The changes that reset the zoom when the comparison changes. */
export const DIFF_UNZOOMED = { diff_zoom: "", diff_window: WHOLE, diff_selected: "", lit: "" };

/** The changes that reset the zoom when the flamegraph's tree is reshaped. */
export const UNZOOMED = { zoom: "", window: WHOLE, selected: "", ...DIFF_UNZOOMED };

/** The changes that reset the callers view when its function changes. */
export const SANDWICH_UNZOOMED = {
  callers_zoom: "",
  callers_window: WHOLE,
  callers_selected: "",
  callees_zoom: "",
  callees_window: WHOLE,
  callees_selected: "",
};

/**
 * Returns the state with the changes applied. Selecting another function resets the positions
 * within the previous one. Like another page, it also resets how far the report is scrolled.
 * @param {State} state @param {Partial<State>} changes @returns {State}
 */
export function withChanges(state, changes) {
  const isAnother = changes.function !== undefined && changes.function !== state.function;
  const rewound = (isAnother || "page" in changes) && { row_top: 1 };
  return {
    ...state,
    ...rewound,
    ...(isAnother && { ...SANDWICH_UNZOOMED, at: "", selected: "", call: "" }),
    ...changes,
  };
}

/**
 * @param {string} query @param {Partial<Record<keyof State, string[]>>} choices as for parseFields
 * @returns {{ state: State, rejected: string[] }}
 */
export const stateFromQuery = (query, choices = {}) => parseFields(FIELDS, query, choices);

/** Returns "" or a query string with its "?". @param {State} state */
export const queryFromState = (state) => printFields(FIELDS, state);

/**
 * The API parameters that choose samples. Every view and every export sends them.
 * @param {State} state
 */
export function selectionOf(state) {
  const transforms = transformParameters(state.transforms);
  const label = state.label.map((filter) => /** @type {[string, string]} */ (["label", filter]));
  return { event: state.event, ...timeSelectionOf(state), comm: state.comm, label, transforms };
}

/**
 * Returns the changes that apply these transforms. The zoom is kept unless the root changes.
 * @param {State} state @param {State["transforms"]} transforms @returns {Partial<State>}
 */
export function transformed(state, transforms) {
  /** @param {State["transforms"]} list */
  const rerootings = (list) => list.filter((each) => aboutTransform(each).reroots).length;
  const keepsRoot = rerootings(transforms) === rerootings(state.transforms);
  return { transforms, page: 1, ...(keepsRoot ? { window: WHOLE, diff_window: WHOLE } : UNZOOMED) };
}
