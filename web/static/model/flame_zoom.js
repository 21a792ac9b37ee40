// Turns the zoom of a flamegraph into a selection, for an export.
import { selectionOf } from "./state.js";
import { subtreeOperand } from "./transforms.js";

/**
 * The parameters of an export that has only the samples of the zoomed node, which is not the root.
 * @param {import("./flame_tree.js").FlameTree} tree
 * @param {import("./state.js").State} state that of the tree
 */
export function selectionOfZoom(tree, state) {
  const { zoom } = tree.reply;
  const top = tree.pathTo(zoom)[1];
  const groupHash = state.split === "none" ? "" : tree.key[top];
  /** @type {import("./transforms.js").Transform} */
  const path = {
    kind: tree.inverted ? "ends-with" : "subtree",
    operand: subtreeOperand(tree.key[zoom], groupHash),
  };
  const transforms = groupHash && top === zoom ? state.transforms : [...state.transforms, path];
  return {
    ...selectionOf({ ...state, transforms }),
    group: groupHash && `${state.split}@${groupHash}`,
  };
}
