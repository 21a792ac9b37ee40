// Chooses each frame's colour, by the name of a --frame-* property of theme.css.
import { baseName } from "./names.js";
import { languageOf } from "./runtimes.js";
import { WALL_MARKERS } from "./wall_markers.js";

/** @typedef {import("./flame_tree.js").Frame} Frame */

const PROGRAM = 0;
const C_LIBRARY = 1;
const FIRST_LIBRARY = 2;
const SLOTS = 7;

/** @param {string} name */
function preferredSlot(name) {
  if (/^(libc[.-]|ld-)/.test(name)) return C_LIBRARY;
  if (!/\.so\b|^\[/.test(name)) return PROGRAM;
  let hash = 0;
  for (const letter of name) hash = (hash * 31 + (letter.codePointAt(0) ?? 0)) >>> 0;
  return FIRST_LIBRARY + (hash % (SLOTS - FIRST_LIBRARY));
}

/** A module keeps its colour while the page is open, and shares it only once all are taken. */
export class Palette {
  /** @type {Map<string, number>} */
  #slots = new Map();

  /** @param {string} module */
  #slotOf(module) {
    let slot = this.#slots.get(module);
    if (slot === undefined) {
      const taken = new Set(this.#slots.values());
      const preferred = preferredSlot(baseName(module));
      const spare = Array.from({ length: SLOTS - FIRST_LIBRARY }, (_, i) => FIRST_LIBRARY + i);
      slot =
        [preferred, ...spare].find((candidate) => !taken.has(candidate)) ??
        (preferred === PROGRAM ? spare[this.#slots.size % spare.length] : preferred);
      this.#slots.set(module, slot);
    }
    return slot;
  }

  /** @param {Pick<Frame, "kind" | "module"> & { name?: string, symbol?: string }} frame */
  colorOf({ kind, module, symbol = "", name = symbol }) {
    if (kind === "marker") return WALL_MARKERS.get(name)?.color ?? kind;
    if (kind === "user") return `module-${this.#slotOf(module)}`;
    if (kind === "jit") return languageOf(module).color;
    return kind === "kernel" ? kind : "plain";
  }

  /**
   * The legend of a tree: modules by their share of its area, then the patterns in use. Call it
   * before painting, so that the modules that matter most choose their colours first.
   * @param {import("./flame_tree.js").FlameTree} tree
   * @returns {{ label: string, color: string, pattern?: string }[]}
   */
  legendOf(tree) {
    /** @type {Map<string, { frame: Frame, area: number }>} */
    const groups = new Map();
    const patterns = new Set();
    const span = tree.spanOf([0, 1]);
    for (const box of tree.rows.flatMap((_, depth) => tree.boxesIn(depth, span))) {
      const frame = tree.frame(box);
      if (frame.inlined) patterns.add("inlined");
      if (frame.unnamed) patterns.add("unnamed");
      if (frame.kind === "run") patterns.add("run");
      if (tree.waitingShare(box)) patterns.add("waiting");
      const label = labelOf(frame);
      if (!label) continue;
      const area = Math.min(tree.weight[box], span[1] - span[0]) + (groups.get(label)?.area ?? 0);
      groups.set(label, { frame, area });
    }
    const colors = [...groups]
      .sort(([, a], [, b]) => b.area - a.area)
      .map(([label, { frame }]) => ({ label, color: this.colorOf(frame) }))
      .filter(({ color }, rank) => rank < SLOTS || !color.startsWith("module"));
    const waiting = patterns.has("waiting") ? [{ label: "waiting", color: "waiting" }] : [];
    return [...waiting, ...colors, ...PATTERNS.filter(({ pattern }) => patterns.has(pattern))];
  }
}

const PATTERNS = [
  { label: "inlined", color: "module-0", pattern: "inlined" },
  { label: "no symbol", color: "module-0", pattern: "unnamed" },
  { label: "too thin to draw", color: "plain", pattern: "run" },
];

/** @param {Frame} frame */
function labelOf({ kind, module, name }) {
  if (kind === "user") return baseName(module);
  if (kind === "marker") return name;
  return kind === "kernel" ? "kernel" : kind === "jit" ? languageOf(module).label : "";
}
