// A profile's entry in the server's catalogue: its name, notes and labels, and edits to them.

/**
 * @typedef {object} EntryMetadata
 * @property {string} id
 * @property {string} name
 * @property {string} notes
 * @property {Record<string, string>} labels
 * @property {number} revision rises with each edit of those three
 * @property {number} added_unix
 * @property {number} added_order higher for a profile that was added later, even in one second
 * @property {string} added_by
 * @property {number} [kept_until_unix]
 * @property {boolean} temporary
 *
 * @typedef {EntryMetadata & import("./summary.js").Facts & { samples: number, bytes: number }} Entry
 * @typedef {{ name: string, notes: string, labels: string }} Texts the fields of the Edit dialog
 * @typedef {{ start_unix_ns?: number, added_unix?: number, added_order?: number }} Dated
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

/** With the line breaks that the browser's fields would have. @param {EntryMetadata} profile @returns {Texts} */
export const textsOf = ({ name, notes, labels }) => ({
  name: oneLine(name),
  notes: notes.replace(/\r\n?/g, "\n"),
  labels: labelsAsText(labels),
});

/**
 * Returns the request body for an edit. It has only the fields that changed, so that it does not
 * undo someone else's edit. Throws if a line is not a label.
 * @param {EntryMetadata} before @param {Texts} form
 */
export function editsOf(before, form) {
  const shown = textsOf(before);
  const old = labelsFromText(shown.labels);
  const wanted = labelsFromText(form.labels);
  const changed = [...new Set([...old.keys(), ...wanted.keys()])].filter(
    (key) => old.get(key) !== wanted.get(key),
  );
  const name = form.name.trim();
  return {
    ...(name !== shown.name && { name }),
    ...(form.notes !== shown.notes && { notes: form.notes }),
    labels: Object.fromEntries(changed.map((key) => [key, wanted.get(key) ?? null])),
  };
}

/**
 * Merges an edit with what someone else has saved since it began. Where both changed the name, the
 * notes or one label in different ways, `mine` has this edit's value, `theirs` has the other's, and
 * `conflicts` names the field.
 * @param {EntryMetadata} before @param {Texts} form @param {EntryMetadata} latest
 */
export function mergeEdit(before, form, latest) {
  const versions = [textsOf(before), { ...form, name: form.name.trim() }, textsOf(latest)];
  const labels = versions.map((texts) => labelsFromText(texts.labels));
  const keys = [...new Set(labels.flatMap((each) => [...each.keys()]))];

  /** @param {(values: string[]) => string} choose among the old value, mine and theirs */
  function merge(choose) {
    const values = keys.map((key) => [key, choose(labels.map((each) => each.get(key) ?? ""))]);
    return {
      name: choose(versions.map(({ name }) => name)),
      notes: choose(versions.map(({ notes }) => notes)),
      labels: labelsAsText(Object.fromEntries(values.filter(([, value]) => value))),
    };
  }
  const mine = merge(([old, own, other]) => (own === old ? other : own));
  const theirs = merge(([old, own, other]) => (other === old ? own : other));
  const fields = /** @type {(keyof Texts)[]} */ (Object.keys(mine));
  return { mine, theirs, conflicts: fields.filter((field) => mine[field] !== theirs[field]) };
}

/**
 * Tells which of two profiles is older: by recording time if both have one and they differ, and
 * otherwise by their order in the list. `sign` is negative if `one` is. It is 0 only under a share
 * link, which does not say when they were added.
 * @param {Dated} one @param {Dated} other
 */
export function compareAges(one, other) {
  /** @param {keyof Dated} key */
  const by = (key) => (one[key] && other[key] ? Math.sign(one[key] - other[key]) : 0);
  const recorded = by("start_unix_ns");
  if (recorded) return { sign: recorded, verb: "recorded" };
  return { sign: by("added_unix") || by("added_order"), verb: "added" };
}

/** Orders two profiles as base and new. @template {Dated} T @param {T} one @param {T} other */
export const olderFirst = (one, other) =>
  compareAges(one, other).sign > 0 ? [other, one] : [one, other];

/** A summary has the recording time among its facts. @param {import("./summary.js").Summary} summary @returns {Dated} */
export const datesOf = (summary) => ({ ...summary, start_unix_ns: summary.facts.start_unix_ns });
