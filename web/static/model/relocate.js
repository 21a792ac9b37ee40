// Finds a frame again after a transform has removed frames from its path, or an undo has restored
// them. Its hash cannot be used, because that depends on the whole path.
import { NONE } from "./flame_tree.js";

/**
 * @typedef {import("./flame_tree.js").FlameTree} FlameTree
 * @typedef {import("./flame_tree.js").Frame} Frame
 */

/** A thread or a process has only its name. @param {Frame} frame */
const identityOf = ({ key, name }) => key || name;

/**
 * Returns the deepest node whose path is a subsequence of the steps.
 * @param {FlameTree} tree @param {string[]} steps
 */
function findAfterTransform(tree, steps) {
  const used = [0];
  let best = 0;
  for (let node = 1; node < tree.nodeCount; node++) {
    const before = used[tree.parent[node]];
    const at = before === NONE ? NONE : steps.indexOf(identityOf(tree.frame(node)), before);
    used[node] = at === NONE ? NONE : at + 1;
    if (at !== NONE && tree.depth[node] > tree.depth[best]) best = node;
  }
  return best;
}

/** The heaviest node whose path has all the steps. @param {FlameTree} tree @param {string[]} steps */
function findAfterUndo(tree, steps) {
  const met = [0];
  let best = 0;
  for (let node = 1; node < tree.nodeCount; node++) {
    const before = met[tree.parent[node]];
    met[node] = before + Number(identityOf(tree.frame(node)) === steps[before]);
    const completes = met[node] === steps.length && before < steps.length;
    if (completes && (best === 0 || tree.weight[node] > tree.weight[best])) best = node;
  }
  return best;
}

/**
 * Returns the frame's new node, or the caller that it was merged into, or 0 if there is none.
 * @param {FlameTree} tree @param {Frame[]} path from below the root
 * @param {boolean} isUndo whether frames came back
 */
export function relocate(tree, path, isUndo) {
  const steps = path.map(identityOf);
  return isUndo ? findAfterUndo(tree, steps) : findAfterTransform(tree, steps);
}
