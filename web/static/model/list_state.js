// The state of the list page, which is also its URL's query string.
import { oneOf, ordinal, text } from "./fields.js";

export const PAGE_SIZE = 50;

export const SORTS = {
  added: "Added",
  recorded: "Recorded",
  name: "Name",
  command: "Command",
  host: "Host",
  duration: "Duration",
  samples: "Samples",
  bytes: "Size",
};

/** @typedef {keyof typeof SORTS} Sort */

const FIELDS = {
  tab: oneOf("profiles", "links"),
  search: text(),
  sort: oneOf(.../** @type {Sort[]} */ (Object.keys(SORTS))),
  order: oneOf("", "asc", "desc"),
  page: ordinal(),
  top: ordinal(),
};

/**
 * @typedef {{ readonly [Name in keyof typeof FIELDS]: (typeof FIELDS)[Name]["initial"] }
 *   & { readonly labels: string[], readonly picks: string[] }} ListState
 *   `labels` are KEY or KEY=VALUE, and `picks` the IDs of up to two profiles to compare
 */

/** @type {[keyof typeof FIELDS, import("./fields.js").Field<any>][]} */
const fields = /** @type {any} */ (Object.entries(FIELDS));

/** An invalid field gets its default. @param {string} query @returns {ListState} */
export function listStateFromQuery(query) {
  const given = new URLSearchParams(query);
  const values = fields.map(([name, { parse, initial }]) => [
    name,
    parse(given.get(name) ?? "") ?? initial,
  ]);
  /** @param {string} name @param {RegExp} form */
  const all = (name, form) => [...new Set(given.getAll(name))].filter((each) => form.test(each));
  const lists = { labels: all("label", /^[^=]/), picks: all("pick", /^\w+$/).slice(0, 2) };
  return { ...Object.fromEntries(values), ...lists };
}

/** Returns "" or a query string with its "?". @param {ListState} state */
export function queryFromListState(state) {
  const query = new URLSearchParams([
    ...fields
      .filter(([name, { initial }]) => state[name] !== initial)
      .map(([name, { print }]) => [name, print(state[name])]),
    ...state.labels.map((label) => ["label", label]),
    ...state.picks.map((id) => ["pick", id]),
  ]).toString();
  return query && `?${query}`;
}

/**
 * Changing the filter or the order goes back to the first page.
 * @param {ListState} state @param {Partial<ListState>} changes @returns {ListState}
 */
export function withListChanges(state, changes) {
  const keepsRows = Object.keys(changes).every((name) => name === "picks" || name === "top");
  return { ...state, ...(!keepsRows && { page: 1, top: 1 }), ...changes };
}

/** Is equal for two states that list the same rows. @param {ListState} state */
export const rowsKeyOf = (state) => queryFromListState({ ...state, picks: [], top: 1 });

/**
 * Text sorts ascending by default, and dates and sizes descending. Without a store, files stay in
 * the order of the command line.
 * @param {ListState} state @param {boolean} lasting
 */
export function orderOf({ sort, order }, lasting) {
  const rises = ["name", "command", "host"].includes(sort) || (sort === "added" && !lasting);
  return order || (rises ? "asc" : "desc");
}

/**
 * Returns the changes that sort by a column, or that reverse the order if it is already the sort
 * column.
 * @param {ListState} state @param {Sort} sort @param {boolean} lasting @returns {Partial<ListState>}
 */
export function sortedBy(state, sort, lasting) {
  if (sort !== state.sort || state.order) return { sort, order: "" };
  return { order: orderOf(state, lasting) === "asc" ? "desc" : "asc" };
}

/** A profile has one value for a key, so a filter replaces any on its key. @param {ListState} state */
export function filteredBy({ labels }, /** @type {string} */ key, /** @type {string} */ value) {
  const others = labels.filter((label) => label.split("=")[0] !== key);
  return { labels: [...others, `${key}=${value}`] };
}

/** Picks or unpicks a profile. A third pick replaces the second. @param {ListState} state */
export const picked = ({ picks }, /** @type {string} */ id) => ({
  picks: picks.includes(id) ? picks.filter((each) => each !== id) : [...picks.slice(0, 1), id],
});

/** @param {number} total */
export const pagesFor = (total) => Math.max(Math.ceil(total / PAGE_SIZE), 1);

/** The API's parameters for the state's one page. @param {ListState} state @param {boolean} lasting */
export const listQueryOf = (state, lasting) => ({
  search: state.search.trim(),
  labels: state.labels.map((label) => /** @type {[string, string]} */ (["label", label])),
  sort: state.sort,
  order: orderOf(state, lasting),
  offset: (state.page - 1) * PAGE_SIZE,
  limit: PAGE_SIZE,
});
