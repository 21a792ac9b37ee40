// Chooses each frame's colour, by the name of a --frame-* property of theme.css.
import { baseName } from "./names.js";
import { languageOf } from "./runtimes.js";
import { WALL_MARKERS } from "./wall_markers.js";

/** @typedef {import("./flame_tree.js").Frame} Frame */

/** The number of --frame-module-* properties. */
const SLOTS = 7;

/** The server chooses the modules' colours, so that they are those of an SVG export too. */
export class Palette {
  #summary;

  /** @param {Pick<import("./summary.js").Summary, "module_colors">} summary may change in place */
  constructor(summary) {
    this.#summary = summary;
  }

  /** @param {Pick<Frame, "kind" | "module"> & { name?: string, symbol?: string }} frame */
  colorOf({ kind, module, symbol = "", name = symbol }) {
    if (kind === "marker") return WALL_MARKERS.get(name)?.color ?? kind;
    const { name: modules, color } = this.#summary.module_colors;
    if (kind === "user") return `module-${color[modules.indexOf(module)] ?? SLOTS - 1}`;
    // A profile without modules, as of folded stacks, is all one program.
    if (kind === "unknown" && modules.length === 0) return "module-0";
    if (kind === "jit") return languageOf(module).color;
    return kind === "kernel" ? kind : "plain";
  }

  /**
   * The legend of a tree: modules by their share of its area, then the patterns in use.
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
