// A `flame` reply laid out in rows. Positions are weights, measured from the root's left edge.
import { countOf } from "./format.js";
import { isWallTime } from "./sample_word.js";
import { subtreeOperand } from "./transforms.js";

/**
 * @typedef {import("./state.js").Span} Span
 * @typedef {{ weight: number, samples: number }} Amount
 *
 * @typedef {object} FlameReply
 * @property {{ name: string, unit: string }} event
 * @property {Amount} total
 * @property {number} zoom
 * @property {boolean} zoom_found
 * @property {Amount | null} search
 * @property {Record<NodeColumn, number[]> & { hash: string[], waiting?: number[] }} nodes
 * @property {Record<"key" | "name" | "linkage_name" | "file", string[]>
 *   & Record<"module" | "line" | "flags", number[]>} functions
 * @property {{ name: string[], kind: string[] }} modules
 *
 * @typedef {"parent" | "function" | "start" | "weight" | "self" | "samples" | "flags" | "matched"
 *   } NodeColumn
 * @typedef {"root" | "group" | "run" | "fold" | "user" | "kernel" | "jit" | "marker" | "unknown"
 *   } FrameKind
 * @typedef {"parent" | "child" | "left" | "right"} Way
 */

export const NONE = -1;
export const NODE = { inlined: 1, pruned: 2, matches: 4, open: 8 };
const FUNCTION = { unnamed: 1, group: 2 };
const NO_CODE = { key: "", module: "", file: "", line: 0, inlined: false, unnamed: false };

/** @typedef {typeof NO_CODE & { kind: FrameKind, name: string }} Frame */

/**
 * Returns the frame of a reply's node, which must not be the root.
 * @param {Pick<FlameReply, "functions" | "modules">
 *   & { nodes: Record<"function" | "flags", number[]> }} reply
 * @param {number} node @returns {Frame}
 */
export function frameOf({ nodes, functions, modules }, node) {
  const index = nodes.function[node];
  const name = functions.name[index];
  if (functions.flags[index] & FUNCTION.group) return { ...NO_CODE, kind: "group", name };
  const module = functions.module[index];
  return {
    kind: /** @type {FrameKind} */ (modules.kind[module] ?? "unknown"),
    key: functions.key[index],
    name,
    module: modules.name[module] ?? "",
    file: functions.file[index] ?? "",
    line: functions.line[index],
    inlined: (nodes.flags[node] & NODE.inlined) !== 0,
    unnamed: (functions.flags[index] & FUNCTION.unnamed) !== 0,
  };
}

/**
 * Returns what a menu or a key acts on at a node, if anything.
 * @param {{ frame: Frame, hash: string }} node
 * @param {{ frame: Frame, hash: string }} top its ancestor below the root, which may be a thread
 * @param {boolean} inverted
 */
export function targetOf({ frame, hash }, top, inverted) {
  const { key, name, module } = frame;
  const isSplit = top.frame.kind === "group";
  const thread = isSplit && /\(tid (\d+)\)$/.exec(top.frame.name);
  const tid = thread ? Number(thread[1]) : undefined;
  if (!key) return frame.kind === "group" && thread ? { name, tid } : undefined;
  const subtree = inverted ? undefined : subtreeOperand(hash, isSplit ? top.hash : "");
  return { key, name, module, tid, subtree };
}

/**
 * A box is a node of the reply, under the same index, or a run: neighbouring children that the
 * server left out as too thin. Runs are numbered after the nodes. After those come the folds, each
 * of which is drawn in place of a chain of nodes.
 */
export class FlameTree {
  /** The nodes of each fold, outermost first. @type {Map<number, number[]>} */
  folds = new Map();
  /** The reverse. @type {Map<number, number>} */
  #foldOf = new Map();
  /** The row of each box. A folded node has that of its fold. */
  depth = new Int32Array();
  /** The boxes that are drawn at each depth, left to right. @type {number[][]} */
  rows = [];

  /** @param {FlameReply} reply @param {boolean} inverted whether children are callers */
  constructor(reply, inverted = false) {
    const { nodes } = reply;
    this.reply = reply;
    this.inverted = inverted;
    this.nodeCount = nodes.parent.length;
    this.parent = [...nodes.parent];
    this.start = [...nodes.start];
    this.weight = [...nodes.weight];
    /** Identifies a box across replies. */
    this.key = [...nodes.hash];
    this.#addRuns();
    this.#layOut();
  }

  #layOut() {
    this.depth = new Int32Array(this.parent.length);
    this.rows = [];
    this.parent.forEach((parent, box) => {
      const isInner = this.#foldOf.has(box) && this.shownAs(box) === this.shownAs(parent);
      const depth = parent === NONE ? 0 : this.depth[parent] + Number(!isInner);
      this.depth[box] = depth;
      this.rows[depth] ??= [];
      if (!this.#foldOf.has(box)) this.rows[depth].push(box);
    });
    for (const row of this.rows) row.sort((a, b) => this.start[a] - this.start[b]);
  }

  /**
   * Draws each chain of nodes as one box, with all their other children below it. Returns whether
   * the rows have changed.
   * @param {number[][]} chains always the same ones for a tree, or none
   */
  fold(chains) {
    if (chains.length === this.folds.size) return false;
    for (const column of [this.parent, this.start, this.weight, this.key])
      column.length -= this.folds.size;
    this.folds.clear();
    this.#foldOf.clear();
    for (const chain of chains) {
      const fold = this.key.push(this.foldKey(chain)) - 1;
      for (const column of [this.parent, this.start, this.weight]) column.push(column[chain[0]]);
      this.folds.set(fold, chain);
      for (const node of chain) this.#foldOf.set(node, fold);
    }
    this.#layOut();
    return true;
  }

  /** @param {number[]} chain */
  foldKey([first]) {
    return `${this.key[first]}-fold`;
  }

  /** A folded node's fold, or else the box itself. @param {number} box */
  shownAs(box) {
    return this.#foldOf.get(box) ?? box;
  }

  /** A marker warns of something, so it stays in sight. @param {number} node */
  canFold(node) {
    return this.frame(node).kind !== "marker";
  }

  /** Children fill their parent from the left, so any space among them is a run. */
  #addRuns() {
    const { parent, start, weight, self, flags, hash } = this.reply.nodes;
    /** @type {Map<number, number[]>} */
    const pruned = new Map();
    parent.forEach((above, node) => {
      if (flags[node] & NODE.pruned) pruned.set(node, []);
      pruned.get(above)?.push(node);
    });
    for (const [node, children] of pruned) {
      let edge = start[node];
      /** @param {number} end */
      const fillTo = (end) => {
        // Fractional weights leave rounding errors, which are not runs.
        if (end - edge <= end * 1e-14) return;
        this.parent.push(node);
        this.start.push(edge);
        this.weight.push(end - edge);
        this.key.push(`${hash[node]}-${edge}`);
      };
      for (const child of children.sort((a, b) => start[a] - start[b])) {
        fillTo(start[child]);
        edge = start[child] + weight[child];
      }
      // When inverted, self weight does not take up any of the width.
      fillTo(start[node] + weight[node] - (this.inverted ? 0 : self[node]));
    }
  }

  /** @param {number} box */
  isRun(box) {
    return box >= this.nodeCount && !this.folds.has(box);
  }

  /** @param {number} box */
  end(box) {
    return this.start[box] + this.weight[box];
  }

  /**
   * Returns the share of a box that was spent waiting, if the event has both running and waiting.
   * @param {number} box @param {number} [weight] its own, if that is not its width
   */
  waitingShare(box, weight = this.weight[box]) {
    const waiting = this.reply.nodes.waiting?.[box];
    return isWallTime(this.reply.event) && waiting !== undefined && weight
      ? waiting / weight
      : undefined;
  }

  /** @param {number} box */
  isMatch(box) {
    return box < this.nodeCount && (this.reply.nodes.flags[box] & NODE.matches) !== 0;
  }

  /** The value of `zoom` that leads to a node. @param {number} node */
  zoomKey(node) {
    return node === 0 ? "" : this.key[node];
  }

  /** Returns a box's frame. @param {number} box @returns {Frame} */
  frame(box) {
    if (box === 0) return { ...NO_CODE, kind: "root", name: "all" };
    const chain = this.folds.get(box);
    if (chain) return { ...NO_CODE, kind: "fold", name: countOf(chain.length, "shared frame") };
    if (this.isRun(box)) return { ...NO_CODE, kind: "run", name: "frames too thin to draw" };
    return frameOf(this.reply, box);
  }

  /** What a menu or a key acts on at a box. @param {number} box */
  target(box) {
    const top = this.pathTo(box)[1] ?? 0;
    /** @param {number} at */
    const placeOf = (at) => ({ frame: this.frame(at), hash: this.key[at] });
    return targetOf(placeOf(box), placeOf(top), this.inverted);
  }

  /** The boxes from the root down to this one. @param {number} box */
  pathTo(box) {
    const path = [];
    for (let at = box; at !== NONE; at = this.parent[at]) path.push(at);
    return path.reverse();
  }

  /** The weights on screen for a window into the zoomed node. @param {Span} window @returns {Span} */
  spanOf([from, to]) {
    const { zoom } = this.reply;
    return [this.start[zoom] + from * this.weight[zoom], this.start[zoom] + to * this.weight[zoom]];
  }

  /** The boxes of one row that reach into a span. @param {number} depth @param {Span} span */
  boxesIn(depth, [from, to]) {
    return (this.rows[depth] ?? []).filter((box) => this.start[box] < to && this.end(box) > from);
  }

  /** @param {number} depth @param {number} position */
  boxAt(depth, position) {
    /** @param {number} box */
    const holds = (box) => this.start[box] <= position && position < this.end(box);
    return this.rows[depth]?.find(holds) ?? NONE;
  }

  /**
   * Returns the box that an arrow key moves to, or the same box if there is none.
   * @param {number} box @param {Way} way @param {Span} span
   */
  step(box, way, span) {
    if (way === "parent") return this.shownAs(Math.max(this.parent[box], 0));
    if (way === "child") {
      const children = this.boxesIn(this.depth[box] + 1, span).filter(
        (child) => this.shownAs(this.parent[child]) === box,
      );
      return children.sort((a, b) => this.weight[b] - this.weight[a])[0] ?? box;
    }
    const row = this.boxesIn(this.depth[box], span);
    return row[row.indexOf(box) + (way === "left" ? -1 : 1)] ?? box;
  }

  /** The nodes that do not match, but whose omitted children contain a match. */
  nodesHidingMatches() {
    const { parent, matched, flags } = this.reply.nodes;
    /** @type {Set<number>} */
    const hiding = new Set();
    if (!this.reply.search) return hiding;
    const unexplained = [...matched];
    for (let node = 1; node < this.nodeCount; node++) unexplained[parent[node]] -= matched[node];
    unexplained.forEach((weight, node) => {
      const inView = this.depth[node] >= this.depth[this.reply.zoom];
      const hides = weight > matched[node] * 1e-12 && flags[node] & NODE.pruned;
      if (inView && hides && !this.isMatch(node)) hiding.add(node);
    });
    return hiding;
  }

  /**
   * The matches in a span, folded or not, heaviest first, then runs that may contain more.
   * @param {Span} span
   */
  matchesIn(span) {
    const hiding = this.nodesHidingMatches();
    const boxes = this.rows
      .flatMap((_, depth) => this.boxesIn(depth, span))
      .flatMap((box) => this.folds.get(box) ?? [box])
      .sort((a, b) => this.weight[b] - this.weight[a] || a - b);
    return [
      ...boxes.filter((box) => this.isMatch(box)),
      ...boxes.filter((box) => this.isRun(box) && hiding.has(this.parent[box])),
    ];
  }
}
