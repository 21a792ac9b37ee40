// The call tree view's rows: those fetched so far, which of them are open, and the lines they make.

import { frameOf, NODE, targetOf } from "./flame_tree.js";
import { isSameAmount } from "./sample_word.js";

/**
 * @typedef {Omit<import("./flame_tree.js").FlameReply, "nodes">
 *   & { nodes: Record<OutlineColumn, number[]> & { hash: string[], waiting?: number[] } }} OutlineReply
 * @typedef {"parent" | "function" | "rank" | "children" | "weight" | "self" | "samples" | "flags"
 *   } OutlineColumn
 *
 * @typedef {object} Row
 * @property {string} hash
 * @property {import("./flame_tree.js").Frame} frame
 * @property {Row | undefined} parent
 * @property {number} depth 0 for the root, which has no line
 * @property {number} weight
 * @property {number} self
 * @property {number} samples
 * @property {number} [waiting]
 * @property {boolean} matches
 * @property {boolean} open
 * @property {number} childCount
 * @property {Map<number, Row>} children by rank; those not yet fetched are absent
 * @property {number} line valid while all of its ancestors are open
 */

/** @param {OutlineReply} reply @param {number} node @param {Row} [parent] @returns {Row} */
function rowOf(reply, node, parent) {
  const { hash, weight, self, samples, waiting, flags, children } = reply.nodes;
  return {
    hash: hash[node],
    frame: frameOf(reply, node),
    parent,
    depth: parent ? parent.depth + 1 : 0,
    weight: weight[node],
    self: self[node],
    samples: samples[node],
    waiting: waiting?.[node],
    matches: (flags[node] & NODE.matches) !== 0,
    open: !parent,
    childCount: children[node],
    children: new Map(),
    line: -1,
  };
}

/** Each child of an open row has a line, fetched or not, so that the scroll bar is accurate. */
export class Outline {
  /** @type {Map<string, Row>} */
  #byHash = new Map();
  /** By line. @type {Row[]} */
  #parents = [];
  /** @type {number[]} */
  #ranks = [];

  /** @param {OutlineReply} reply from the root @param {boolean} inverted */
  constructor(reply, inverted) {
    const { event, total, search } = reply;
    this.event = event;
    this.total = total;
    this.search = search;
    this.inverted = inverted;
    this.root = rowOf(reply, 0);
    this.#byHash.set(this.root.hash, this.root);
    this.merge(reply);
  }

  /**
   * Adds a reply's rows. Returns false if the reply is for different samples.
   * @param {OutlineReply} reply
   */
  merge(reply) {
    const { hash, parent, rank, flags } = reply.nodes;
    const top = this.#byHash.get(hash[0]);
    if (!top || !isSameAmount(reply.total, this.total)) return false;
    const rows = [top];
    for (let node = 1; node < hash.length; node++) {
      const above = rows[parent[node]];
      const row = above.children.get(rank[node]) ?? rowOf(reply, node, above);
      row.open ||= (flags[node] & NODE.open) !== 0;
      above.children.set(rank[node], row);
      this.#byHash.set(row.hash, row);
      rows.push(row);
    }
    this.#layOut();
    return true;
  }

  #layOut() {
    this.#parents = [];
    this.#ranks = [];
    const path = [{ row: this.root, next: 0 }];
    for (let at = path.at(-1); at; at = path.at(-1)) {
      if (at.next === at.row.childCount) {
        path.pop();
        continue;
      }
      const child = at.row.children.get(at.next);
      if (child) child.line = this.#ranks.length;
      this.#parents.push(at.row);
      this.#ranks.push(at.next++);
      if (child?.open) path.push({ row: child, next: 0 });
    }
  }

  get lineCount() {
    return this.#ranks.length;
  }

  /** @param {number} line which must exist */
  at(line) {
    const parent = this.#parents[line];
    const rank = this.#ranks[line];
    return { parent, rank, row: parent.children.get(rank) };
  }

  /** @param {string} hash */
  has(hash) {
    return this.#byHash.has(hash);
  }

  /** Opens a fetched row's ancestors. Returns its line, or -1. @param {string} hash */
  reveal(hash) {
    const row = this.#byHash.get(hash);
    let wasHidden = false;
    for (let above = row?.parent; above; above = above.parent) {
      wasHidden ||= !above.open;
      above.open = true;
    }
    if (wasHidden) this.#layOut();
    return row?.line ?? -1;
  }

  /** @param {Row} row @param {boolean} open */
  setOpen(row, open) {
    row.open = open;
    this.#layOut();
  }

  /** The first of these lines that is yet to be fetched. @param {number} from @param {number} to */
  firstMissing(from, to) {
    for (let line = from; line < Math.min(to, this.lineCount); line++) {
      if (!this.at(line).row) return this.at(line);
    }
    return undefined;
  }

  /** The visible open rows, shallowest first. @param {number} most */
  openHashes(most) {
    const open = [this.root];
    for (let next = 0; next < open.length && open.length <= most; next++) {
      for (const child of open[next].children.values()) if (child.open) open.push(child);
    }
    return open.slice(1, most + 1).map((row) => row.hash);
  }

  /** The next line with a match, wrapping around, or -1. @param {number} from @param {1 | -1} by */
  nextMatch(from, by) {
    const count = this.lineCount;
    for (let step = 1; step <= count; step++) {
      const line = (Math.max(from, by < 0 ? 0 : -1) + by * step + count) % count;
      if (this.at(line).row?.matches) return line;
    }
    return -1;
  }

  /** What a menu or a key acts on at a row. @param {Row} row */
  target(row) {
    let top = row;
    while (top.parent?.parent) top = top.parent;
    return targetOf(row, top, this.inverted);
  }
}

/**
 * The state that selects the end of a reply's hot path: the first child of the last row it opened.
 * @param {OutlineReply} reply
 */
export function endOfHotPath(reply) {
  const { flags, parent, hash } = reply.nodes;
  const end = Math.max(parent.indexOf(flags.findLastIndex((each) => each & NODE.open)), 0);
  return { selected: hash[end], function: frameOf(reply, end).key };
}
