// Finds the trunk of a flamegraph: the frames that nearly every sample shares, as those of a
// runtime's start-up are. They take up rows and tell nothing apart.

/** @typedef {import("./flame_tree.js").FlameTree} FlameTree */

/** Folding fewer frames would hide names to save little room. */
const MIN_FRAMES = 6;
const MIN_SHARE_OF_ALL = 0.9;
/** A frame that passes less than this on to one callee is where the graph branches. */
const MIN_SHARE_OF_CALLER = 0.95;

/**
 * Returns the nodes to fold, outermost first: one list for the graph, or one for each group of a
 * split graph. The frame where it first branches is not among them, and neither is a marker.
 * @param {FlameTree} tree
 */
export function trunksOf(tree) {
  if (tree.inverted) return [];
  const { parent, weight } = tree;
  /** By node; 0 for none. */
  const widestChild = new Int32Array(tree.nodeCount);
  const tops = [];
  for (let node = 1; node < tree.nodeCount; node++) {
    const rival = widestChild[parent[node]];
    if (!rival || weight[node] > weight[rival]) widestChild[parent[node]] = node;
    if (parent[node] === 0 && tree.frame(node).kind === "group") tops.push(node);
  }
  const roots = new Set(tops.length > 0 ? tops : [0]);
  /** @type {Map<number, number>} */
  const underMarkers = new Map();
  for (let node = 1; node < tree.nodeCount; node++) {
    const top = parent[node];
    if (roots.has(top) && node !== widestChild[top] && tree.frame(node).kind === "marker")
      underMarkers.set(top, weight[node] + (underMarkers.get(top) ?? 0));
  }

  /** @param {number} top */
  function trunkBelow(top) {
    const trunk = [];
    // Truncated stacks have lost their outer frames, so they do not count against the trunk.
    const whole = weight[top] - (underMarkers.get(top) ?? 0);
    let node = widestChild[top];
    while (node && !tree.canFold(node)) node = widestChild[node];
    for (; node && tree.canFold(node); node = widestChild[node]) {
      const least = Math.max(MIN_SHARE_OF_ALL * whole, MIN_SHARE_OF_CALLER * weight[node]);
      if (!widestChild[node] || weight[widestChild[node]] < least) break;
      trunk.push(node);
    }
    return trunk;
  }
  return [...roots].map(trunkBelow).filter(({ length }) => length >= MIN_FRAMES);
}
