// Turns the zoom of a flamegraph into a selection, for an export.
import { keyOfLabel } from "./labels.js";
import { subtreeOperand } from "./transforms.js";

/** @typedef {import("./state.js").State} State */

/**
 * The changes that select only the samples of the zoomed node, which is not the root.
 * @param {import("./flame_tree.js").FlameTree} tree @param {State} state that of the tree
 * @returns {Partial<State>}
 */
export function selectingZoomed(tree, { split, label, transforms }) {
  const { zoom } = tree.reply;
  const top = tree.pathTo(zoom)[1];
  const isSplit = split !== "none";
  /** @type {import("./transforms.js").Transform} */
  const path = {
    kind: tree.inverted ? "ends-with" : "subtree",
    operand: subtreeOperand(tree.key[zoom], isSplit ? tree.key[top] : ""),
  };
  const changes = isSplit && top === zoom ? {} : { transforms: [...transforms, path] };
  if (!isSplit) return changes;
  const { name } = tree.frame(top);
  if (split === "thread" || split === "process")
    return { ...changes, [split === "thread" ? "tid" : "pid"]: /(\d+)\)$/.exec(name)?.[1] };
  const prefix = `${keyOfLabel(split)}=`;
  const value = name.slice(name.indexOf("=") + 1).replace(/^\[none]$/, "");
  const others = label.filter((filter) => !filter.startsWith(prefix));
  return { ...changes, label: [...others, prefix + value] };
}
