// The details of one box of a flamegraph, for tooltips, the status line and screen readers.

import { formatShare, formatWeight } from "./format.js";
import { shortName } from "./names.js";
import { languageOf } from "./runtimes.js";
import { countOfSamples } from "./sample_word.js";
import { WALL_MARKERS } from "./wall_markers.js";

/**
 * @typedef {object} FrameDetails
 * @property {string} name
 * @property {string[]} tags such as "inlined"
 * @property {{ label: string, share: string, weight: string, samples: string }[]} amounts
 * @property {string} module
 * @property {string} source "file:line", or ""
 * @property {string} hint
 */

export const MAX_FOLDED_NAMES = 12;

/** @param {import("./flame_tree.js").Frame} frame */
const kindTag = ({ kind, module }) =>
  kind === "jit" ? languageOf(module).label : kind === "kernel" && kind;

/**
 * @param {import("./flame_tree.js").FlameTree} tree @param {number} box
 * @returns {FrameDetails}
 */
export function detailsOf(tree, box) {
  const { nodes, total, event } = tree.reply;
  const frame = tree.frame(box);
  /** @param {string} label @param {number} weight @param {number} [samples] */
  const amount = (label, weight, samples) => ({
    label,
    share: formatShare(weight / total.weight),
    weight: formatWeight(weight, event.unit),
    samples: samples === undefined ? "" : countOfSamples(samples),
  });
  const isFunction = !["root", "group", "run"].includes(frame.kind);

  // Inverted, a width is the self time of the function at the top of the path.
  const isLeaf = isFunction && ["root", "group"].includes(tree.frame(tree.parent[box]).kind);
  const label = !tree.inverted || !isFunction ? "Total" : isLeaf ? "Self" : "Via this caller";
  const chain = tree.folds.get(box) ?? [box];
  const amounts = [amount(label, tree.weight[box], nodes.samples[chain[0]])];
  amounts[0].samples ||= waitingText(tree, chain[0]);
  const self = chain.reduce((sum, node) => sum + nodes.self[node], 0);
  if (isFunction && !tree.inverted) amounts.push(amount("Self", self));

  const tags = [kindTag(frame), frame.inlined && "inlined", frame.unnamed && "no symbol"];
  return {
    name: frame.name,
    tags: tags.filter((tag) => typeof tag === "string"),
    amounts,
    module: frame.kind === "marker" ? "" : frame.module,
    source: frame.file && frame.line ? `${frame.file}:${frame.line}` : frame.file,
    hint: tree.folds.has(box)
      ? `Click or press Enter to expand: ${foldedNames(tree, box)}`
      : hintFor(frame),
  };
}

/**
 * Lists a fold's frames. If there are too many, it keeps the first and the last few.
 * @param {import("./flame_tree.js").FlameTree} tree @param {number} fold
 */
export function foldedNames(tree, fold, most = MAX_FOLDED_NAMES) {
  const chain = tree.folds.get(fold) ?? [];
  const nameOf = (/** @type {number} */ node) => shortName(tree.frame(node).name, 40);
  if (chain.length <= most) return chain.map(nameOf).join(" › ");
  const first = most > 1 ? [nameOf(chain[0])] : [];
  return [...first, "…", ...chain.slice(first.length - most).map(nameOf)].join(" › ");
}

/** @param {import("./flame_tree.js").FlameTree} tree @param {number} box */
export function waitingText(tree, box) {
  const share = tree.waitingShare(box);
  if (share === undefined) return "";
  return share ? `${formatShare(share)} of it waiting` : "no waiting";
}

/** @param {{ kind: string, name: string }} frame */
function hintFor({ kind, name }) {
  if (kind === "run") return "Click or press Enter to zoom in.";
  if (kind === "marker" && name.startsWith("[truncated")) {
    return "These stacks could not be unwound to their root. Data quality gives the reasons.";
  }
  if (kind === "marker" && name === "[frames not seen]") {
    return "The frames between the caller and the callee were not recorded.";
  }
  return (kind === "marker" && WALL_MARKERS.get(name)?.hint) || "";
}
