// Zooming into part of a node. A window is two fractions of the zoomed node's width.

/** @typedef {import("./state.js").Span} Span */

const MIN_WIDTH = 1e-9;

/** Returns a window of this width, rounded and moved to fit in the node. @returns {Span} */
function windowAt(/** @type {number} */ from, /** @type {number} */ width) {
  const size = Math.min(Math.max(width, MIN_WIDTH), 1);
  const left = Math.min(Math.max(from, 0), 1 - size);
  // To keep the URL short, use only enough digits to place an edge within a pixel.
  const digits = 4 - Math.floor(Math.log10(size));
  return [Number(left.toFixed(digits)), Number((left + size).toFixed(digits))];
}

/**
 * Magnifies a window, keeping in place what is at `anchor`, a fraction of the screen's width.
 * @param {Span} window @param {number} factor @param {number} anchor
 */
export function magnify([from, to], factor, anchor) {
  const width = Math.max((to - from) / factor, MIN_WIDTH);
  return windowAt(from + anchor * (to - from - width), width);
}

/** @param {Span} window @param {number} screens how far to the right */
export const pan = ([from, to], screens) => windowAt(from + screens * (to - from), to - from);

/**
 * The window into a run's parent that opens the run. A wide run is opened only around `anchor`,
 * since its frames would be as thin as before.
 * @param {import("./flame_tree.js").FlameTree} tree
 * @param {number} run @param {Span} span the weights on screen
 * @param {number} [anchor] as for magnify
 * @returns {Span}
 */
export function windowIntoRun(tree, run, [from, to], anchor) {
  const parent = tree.parent[run];
  // A reply also omits children when it gets too large. Zooming to the parent then shows them.
  const isAlone = tree.rows[tree.depth[run]].every(
    (box) => box === run || tree.parent[box] !== parent,
  );
  if (isAlone && parent !== tree.reply.zoom) return [0, 1];
  const left = Math.max(tree.start[run], from);
  const right = Math.min(tree.end(run), to);
  const width = Math.min(right - left, (to - from) / 10);
  const middle = anchor === undefined ? left : from + anchor * (to - from);
  const start = Math.min(Math.max(middle - width / 2, left), right - width);
  return windowAt((start - tree.start[parent]) / tree.weight[parent], width / tree.weight[parent]);
}
