// What a server's catalogue says of a profile: its name, notes and labels, and edits to them.

/**
 * @typedef {object} Remarks
 * @property {string} id
 * @property {string} name
 * @property {string} notes
 * @property {Record<string, string>} labels
 * @property {number} added_unix
 * @property {string} added_by
 * @property {number} [kept_until_unix]
 * @property {boolean} temporary
 *
 * @typedef {Remarks & import("./summary.js").Facts & { samples: number, bytes: number }} Entry
 */

const COMMIT_LETTERS = 10;

/**
 * Whether a label says no more than the profile does. A long command's holds only its start.
 * @param {string} key @param {string} value @param {import("./summary.js").Facts} facts
 */
export const repeatsFact = (key, value, { host, command = "" }) =>
  (key === "host" && value === host) || (key === "command" && command.startsWith(value));

/** @param {Remarks["labels"]} labels @param {import("./summary.js").Facts} facts */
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

/** For editing, one a line. @param {Remarks["labels"]} labels */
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
 * The body of the request that makes an edit. It holds only what differs, so that it does not undo
 * what somebody else changed meanwhile. Throws for a line that is no label.
 * @param {Remarks} before @param {{ name: string, notes: string, labels: string }} form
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
 * Two profiles as base and new: by when they were recorded, if both say, or else added.
 * @template {{ start_unix_ns?: number, added_unix: number }} T @param {T} one @param {T} other
 */
export function olderFirst(one, other) {
  const recorded =
    one.start_unix_ns && other.start_unix_ns && one.start_unix_ns - other.start_unix_ns;
  return (recorded || one.added_unix - other.added_unix) > 0 ? [other, one] : [one, other];
}
