// Finds a frame again once a transform has taken frames from its path, or an undo has put them
// back. Its hash is then no use, since that stands for the whole path.
import { NONE } from "./flame_tree.js";

/**
 * @typedef {import("./flame_tree.js").FlameTree} FlameTree
 * @typedef {import("./flame_tree.js").Frame} Frame
 */

/** A thread or a process has only its name. @param {Frame} frame */
const identityOf = ({ key, name }) => key || name;

/** The node with the longest path that leaves out only steps. @param {FlameTree} tree @param {string[]} steps */
function shortened(tree, steps) {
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
function lengthened(tree, steps) {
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
 * The node that now stands for a frame: itself, or the caller that took it in. 0 if there is none.
 * @param {FlameTree} tree @param {Frame[]} path from below the root
 * @param {boolean} isUndo whether frames came back
 */
export const relocate = (tree, path, isUndo) =>
  (isUndo ? lengthened : shortened)(tree, path.map(identityOf));
