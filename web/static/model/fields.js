// The types of the state's fields, each with how it is parsed from and printed in a URL.

/**
 * @template T
 * @typedef {object} Field
 * @property {T} initial left out of the URL
 * @property {(text: string) => T | undefined} parse undefined for text that is not a value
 * @property {(value: T) => string} print
 * @property {boolean} [repeats] it is a list of texts, and the URL has one parameter for each
 */

/** @typedef {readonly [number, number]} Span */

/** @type {Span} */
export const WHOLE = [0, 1];

/** @param {Span} fractions */
export const isPart = ([from, to]) => from > 0 || to < 1;

/** @param {string} initial @returns {Field<string>} */
export const text = (initial = "") => ({ initial, parse: (value) => value, print: String });

/** @param {(value: string) => unknown} isValid @param {string} initial @returns {Field<string>} */
export const textIf = (isValid, initial = "") => ({
  ...text(initial),
  parse: (value) => (isValid(value) ? value : undefined),
});

/** @returns {Field<boolean>} */
export const flag = () => ({
  initial: false,
  parse: (value) => (value === "1" || value === "0" ? value === "1" : undefined),
  print: (value) => (value ? "1" : "0"),
});

/** @template {string} T @param {T[]} values the first is the default @returns {Field<T>} */
export const oneOf = (...values) => ({
  initial: values[0],
  parse: (value) => values.find((known) => known === value),
  print: String,
});

/** @returns {Field<number>} */
export const ordinal = () => ({
  initial: 1,
  parse: (value) => (/^[1-9]\d{0,6}$/.test(value) ? Number(value) : undefined),
  print: String,
});

/** @returns {Field<Span>} */
export const fractions = () => ({
  initial: WHOLE,
  parse(value) {
    const [from, to, extra] = value.split(",").map(Number);
    return from >= 0 && from < to && to <= 1 && extra === undefined ? [from, to] : undefined;
  },
  print: (value) => value.join(","),
});

/** @param {(item: string) => boolean} isValid @returns {Field<readonly string[]>} */
export const listOf = (isValid) => ({
  initial: [],
  repeats: true,
  parse: (item) => (isValid(item) ? [item] : undefined),
  print: String,
});

/**
 * Parses a query string. An invalid field gets its default and is listed in `rejected`.
 * @param {Record<string, Field<any>>} fields @param {string} query
 * @param {Record<string, string[] | undefined>} choices values known only at run time
 * @returns {{ state: any, rejected: string[] }}
 */
export function parseFields(fields, query, choices = {}) {
  const given = new URLSearchParams(query);
  /** @type {string[]} */
  const rejected = [];
  const entries = Object.entries(fields).map(([name, field]) => {
    const written = given.get(name);
    if (written === null) return [name, field.initial];
    if (field.repeats) {
      const items = given.getAll(name);
      rejected.push(...items.filter((item) => !field.parse(item)).map((item) => `${name}=${item}`));
      return [name, items.flatMap((item) => field.parse(item) ?? [])];
    }
    const value = choices[name]?.includes(written) === false ? undefined : field.parse(written);
    if (value === undefined) rejected.push(`${name}=${written}`);
    return [name, value ?? field.initial];
  });
  return { state: Object.fromEntries(entries), rejected };
}

/**
 * Returns "" or a query string with its "?".
 * @param {Record<string, Field<any>>} fields @param {Record<string, any>} state
 */
export function printFields(fields, state) {
  const query = new URLSearchParams();
  for (const [name, field] of Object.entries(fields)) {
    if (field.repeats) {
      for (const item of state[name]) query.append(name, item);
      continue;
    }
    const written = field.print(state[name]);
    if (written !== field.print(field.initial)) query.set(name, written);
  }
  const written = query.toString().replace(/%2C|%3A|%40/g, decodeURIComponent);
  return written && `?${written}`;
}
