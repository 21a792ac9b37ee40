// The active transforms: their form in a URL, and their labels.

/** @typedef {keyof typeof KINDS} TransformKind the name of its API parameter */
/** @typedef {{ kind: TransformKind, operand: string }} Transform "" for a kind that takes none */

/** `label` goes before the operand's name. A kind that `reroots` changes every frame's path. */
const KINDS = {
  focus: { label: "Focus on", operand: true, reroots: true },
  "focus-callers": { label: "Callers of", operand: true, reroots: true },
  subtree: { label: "Subtree of", operand: true, reroots: true },
  "ends-with": { label: "Ending in", operand: true, reroots: false },
  drop: { label: "Without", operand: true, reroots: false },
  dso: { label: "Running in", operand: true, reroots: false },
  dsos: { label: "Only in", operand: true, reroots: false },
  symbols: { label: "Only in", operand: true, reroots: false },
  "no-idle": { label: "Idle task hidden", operand: false, reroots: false },
  merge: { label: "Merged", operand: true, reroots: false },
  "fold-dso": { label: "Folded", operand: true, reroots: false },
  "fold-recursion": { label: "Folded recursion of", operand: true, reroots: false },
  "no-recursion": { label: "Direct recursion folded", operand: false, reroots: false },
  "no-inline": { label: "Inline frames hidden", operand: false, reroots: false },
  "show-interpreter": { label: "Interpreter shown", operand: false, reroots: true },
  "no-kernel": { label: "Kernel frames hidden", operand: false, reroots: false },
};

/** @param {Transform} transform */
export const aboutTransform = ({ kind }) => KINDS[kind];

/** @param {Transform} transform */
export function printTransform({ kind, operand }) {
  return operand ? `${kind}:${operand.replace(/[%,]/g, encodeURIComponent)}` : kind;
}

/**
 * Adds a transform, or removes those of its kind if there are any.
 * @param {readonly Transform[]} transforms @param {Transform} transform
 */
export function toggled(transforms, transform) {
  const others = transforms.filter(({ kind }) => kind !== transform.kind);
  return others.length < transforms.length ? others : [...others, transform];
}

/** @param {string} text @returns {Transform | undefined} */
function parseTransform(text) {
  const [, name = "", operand = ""] = /^([^:]*)(?::(.+))?$/s.exec(text) ?? [];
  const kind = /** @type {TransformKind} */ (name);
  if (!Object.hasOwn(KINDS, kind) || KINDS[kind].operand !== (operand !== "")) return undefined;
  return { kind, operand: operand.replace(/%25|%2C/g, decodeURIComponent) };
}

/** As in "focus:parse,no-inline". @type {import("./fields.js").Field<readonly Transform[]>} */
export const transformsField = {
  initial: [],
  parse(text) {
    const read = text === "" ? [] : text.split(",").map(parseTransform);
    return read.every(Boolean) ? /** @type {Transform[]} */ (read) : undefined;
  },
  print: (transforms) => transforms.map(printTransform).join(","),
};

/** @param {readonly Transform[]} transforms @returns {[string, string][]} */
export const transformParameters = (transforms) =>
  transforms.map(({ kind, operand }) => [kind, operand || "1"]);

/**
 * Returns the operand of `subtree`, or if inverted of `ends-with`, for a node. In a split graph, a
 * node's hash is XORed with its group's. This undoes that, because the transform applies to all
 * groups.
 * @param {string} hash @param {string} groupHash "" if the graph is not split
 */
export function subtreeOperand(hash, groupHash) {
  const digits = [...hash].map((digit, at) =>
    (Number.parseInt(digit, 32) ^ Number.parseInt(groupHash[at] ?? "0", 32)).toString(32),
  );
  return `@${digits.join("")}`;
}
