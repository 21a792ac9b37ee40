// Sample labels: the filters in a URL, and the keys that a profile has.

/**
 * @typedef {`label:${string}`} LabelKey a key as the report's `group` and a graph's `split` spell it
 * @typedef {{ weight: number, samples: number }} Amount
 * @typedef {Amount & { key: string, value_count: number, values: (Amount & { value: string })[] }}
 *   LabelTotals
 */

const PREFIX = "label:";

/** @param {string} key @returns {LabelKey} */
export const labelKey = (key) => `${PREFIX}${key}`;

/** @param {string} name @returns {name is LabelKey} */
export const isLabelKey = (name) => name.startsWith(PREFIX) && name.length > PREFIX.length;

/** @param {LabelKey} name */
export const keyOfLabel = (name) => name.slice(PREFIX.length);

/** Whether the text is KEY=VALUE. An empty value selects samples without the key. @param {string} text */
export const isLabelFilter = (text) => text.indexOf("=") > 0;

/** Extends a field of fixed choices to accept label:KEY.
 * @template {string} T @param {import("./fields.js").Field<T>} field
 * @returns {import("./fields.js").Field<T | LabelKey>}
 */
export const orLabelKey = (field) => ({
  initial: field.initial,
  parse: (text) => (isLabelKey(text) ? text : field.parse(text)),
  print: String,
});

/** Returns the label keys of all events, sorted. @param {{ events: { labels?: LabelTotals[] }[] }} summary */
export const labelKeysOf = ({ events }) =>
  [...new Set(events.flatMap(({ labels = [] }) => labels.map(({ key }) => key)))].sort();

/**
 * Returns the changes that add a filter, or remove it if it is active.
 * @param {{ label: readonly string[] }} state @param {string} filter
 */
export function togglingLabel({ label }, filter) {
  const others = label.filter((each) => each !== filter);
  return { label: others.length < label.length ? others : [...label, filter], page: 1 };
}
