// A profile's entry in the server's catalogue: its name, notes and labels, and edits to them.

/**
 * @typedef {object} EntryMetadata
 * @property {string} id
 * @property {string} name
 * @property {string} notes
 * @property {Record<string, string>} labels
 * @property {number} added_unix
 * @property {string} added_by
 * @property {number} [kept_until_unix]
 * @property {boolean} temporary
 *
 * @typedef {EntryMetadata & import("./summary.js").Facts & { samples: number, bytes: number }} Entry
 */

const COMMIT_LETTERS = 10;

/**
 * Whether a label only repeats one of the profile's facts. The label of a long command has only its
 * start.
 * @param {string} key @param {string} value @param {import("./summary.js").Facts} facts
 */
export const repeatsFact = (key, value, { host, command = "" }) =>
  (key === "host" && value === host) || (key === "command" && command.startsWith(value));

/** @param {EntryMetadata["labels"]} labels @param {import("./summary.js").Facts} facts */
export function labelsToShow(labels, facts) {
  return Object.entries(labels)
    .filter(([key, value]) => !repeatsFact(key, value, facts))
    .map(([key, value]) => {
      const short = value.replace(/^[0-9a-f]{40,64}/, (hash) => hash.slice(0, COMMIT_LETTERS));
      return { key, value, short };
    });
}

/** @param {string} value */
const oneLine = (value) => value.replace(/[\r\n]+/g, " ").trim();

/** Formats labels for editing, one per line. @param {EntryMetadata["labels"]} labels */
export const labelsAsText = (labels) =>
  Object.entries(labels)
    .map(([key, value]) => `${key}=${oneLine(value)}`)
    .join("\n");

/** @param {string} text */
function labelsFromText(text) {
  /** @type {Map<string, string>} */
  const labels = new Map();
  for (const line of text.split("\n").filter(oneLine)) {
    const [, key, value] = /^([^=]+?)\s*=\s*(.+)$/s.exec(line.trim()) ?? [];
    if (!key) throw new Error(`“${line.trim()}” is not a label. Write KEY=VALUE.`);
    if (labels.has(key)) throw new Error(`There are two labels “${key}”. Keep one.`);
    labels.set(key, value);
  }
  return labels;
}

/**
 * Returns the request body for an edit. It has only the fields that changed, so that it does not
 * undo someone else's edit. Throws if a line is not a label.
 * @param {EntryMetadata} before @param {{ name: string, notes: string, labels: string }} form
 */
export function editsOf(before, form) {
  const old = labelsFromText(labelsAsText(before.labels));
  const wanted = labelsFromText(form.labels);
  const changed = [...new Set([...old.keys(), ...wanted.keys()])].filter(
    (key) => old.get(key) !== wanted.get(key),
  );
  const name = form.name.trim();
  return {
    ...(name !== before.name && { name }),
    ...(form.notes !== before.notes && { notes: form.notes }),
    labels: Object.fromEntries(changed.map((key) => [key, wanted.get(key) ?? null])),
  };
}

/**
 * Orders two profiles as base and new: by recording time if both have one, and otherwise by when
 * they were added.
 * @template {{ start_unix_ns?: number, added_unix: number }} T @param {T} one @param {T} other
 */
export function olderFirst(one, other) {
  const recorded =
    one.start_unix_ns && other.start_unix_ns && one.start_unix_ns - other.start_unix_ns;
  return (recorded || one.added_unix - other.added_unix) > 0 ? [other, one] : [one, other];
}
