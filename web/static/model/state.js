// All that the user has chosen, as one plain object that is also the URL's query string.

/**
 * @template T
 * @typedef {object} Field
 * @property {T} initial left out of the URL
 * @property {(text: string) => T | undefined} parse undefined for text that is not a value
 * @property {(value: T) => string} print
 */

/** @typedef {readonly [number, number]} Span */

/** @type {Span} */
export const WHOLE = [0, 1];

/** @param {Span} fractions */
export const isPart = ([from, to]) => from > 0 || to < 1;

/** @param {string} initial @returns {Field<string>} */
const text = (initial = "") => ({ initial, parse: (value) => value, print: String });

/** @returns {Field<boolean>} */
const flag = () => ({
  initial: false,
  parse: (value) => (value === "1" || value === "0" ? value === "1" : undefined),
  print: (value) => (value ? "1" : "0"),
});

/** @template {string} T @param {T[]} values the first is the default @returns {Field<T>} */
const oneOf = (...values) => ({
  initial: values[0],
  parse: (value) => values.find((known) => known === value),
  print: String,
});

/** @returns {Field<number>} */
const ordinal = () => ({
  initial: 1,
  parse: (value) => (/^[1-9]\d{0,6}$/.test(value) ? Number(value) : undefined),
  print: String,
});

/** @returns {Field<Span>} */
const fractions = () => ({
  initial: WHOLE,
  parse(value) {
    const [from, to, extra] = value.split(",").map(Number);
    return from >= 0 && from < to && to <= 1 && extra === undefined ? [from, to] : undefined;
  },
  print: (value) => value.join(","),
});

/** A name here is a promise, since it ends up in links that people keep. */
const FIELDS = {
  view: text("flame"),
  event: text(),

  // The flamegraph.
  layout: oneOf("icicle", "flame"),
  inverted: flag(),
  split: oneOf("none", "process", "thread"),
  zoom: text(),
  window: fractions(),
  selected: text(),
  search: text(),
  regex: flag(),

  // The report.
  filter: text(),
  sort: oneOf("self", "total", "samples", "comm", "dso", "symbol"),
  order: oneOf("desc", "asc"),
  page: ordinal(),
};

/** @typedef {{ readonly [Name in keyof typeof FIELDS]: (typeof FIELDS)[Name]["initial"] }} State */

/** @type {[keyof State, Field<any>][]} */
const fields = /** @type {any} */ (Object.entries(FIELDS));

/** The changes that go with anything that reshapes the flamegraph's tree. */
export const UNZOOMED = { zoom: "", window: WHOLE, selected: "" };

/**
 * Reads a query string. A field that is wrong takes its default and is listed in `rejected`.
 * @param {string} query
 * @param {Partial<Record<keyof State, string[]>>} choices values known only at run time
 * @returns {{ state: State, rejected: string[] }}
 */
export function stateFromQuery(query, choices = {}) {
  const given = new URLSearchParams(query);
  /** @type {string[]} */
  const rejected = [];
  const entries = fields.map(([name, field]) => {
    const written = given.get(name);
    if (written === null) return [name, field.initial];
    const value = choices[name]?.includes(written) === false ? undefined : field.parse(written);
    if (value === undefined) rejected.push(`${name}=${written}`);
    return [name, value ?? field.initial];
  });
  return { state: Object.fromEntries(entries), rejected };
}

/** Gives "" or a query string with its "?". @param {State} state */
export function queryFromState(state) {
  const query = new URLSearchParams();
  for (const [name, field] of fields) {
    const written = field.print(state[name]);
    if (written !== field.print(field.initial)) query.set(name, written);
  }
  const written = query.toString().replaceAll("%2C", ",");
  return written && `?${written}`;
}

/**
 * The API parameters that choose samples. Every view and every export sends them.
 * @param {State} state
 */
export function selectionOf(state) {
  return { event: state.event };
}
