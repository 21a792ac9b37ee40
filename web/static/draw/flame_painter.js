// Paints the rows of a flame tree that are on screen, and maps points back to boxes.
import { NONE } from "../model/flame_tree.js";
import { formatCount, formatShare } from "../model/format.js";
import { foldedNames, MAX_FOLDED_NAMES } from "../model/frame_details.js";
import { fitName, shorterNames } from "../model/names.js";
import { prepareCanvas, themeReader } from "./canvas.js";

/**
 * @typedef {object} Scene Lengths are in CSS pixels.
 * @property {import("../model/flame_tree.js").FlameTree} tree
 * @property {import("../model/palette.js").Palette} palette
 * @property {import("../model/state.js").Span} span the weights at the left and right edges
 * @property {number} width
 * @property {number} height
 * @property {number} scrolled how far the root's row has left the screen
 * @property {boolean} upward whether the root is at the bottom
 * @property {number} selected
 * @property {number} hovered
 * @property {(box: number) => string} [note] what follows a name; by default its share
 * @property {(box: number) => Tint} [tint] in place of the colours of modules and of waiting
 */

/**
 * @typedef {object} Tint
 * @property {string} color names a --frame-* property
 * @property {"appeared" | "vanished"} [mark]
 * @property {boolean} [lit] true highlights the box, and false dims it
 */

export const ROW_HEIGHT = matchMedia("(pointer: coarse)").matches ? 26 : 20;
const FONT_SIZE = 11.5;
const PADDING = 5;
const MIN_LABEL_WIDTH = 26;
const TAB_WIDTH = 3;
const MIN_HATCH_WIDTH = 4;

/** @param {Scene} scene @param {number} x @param {number} y */
export function boxAtPoint({ tree, span, width, height, scrolled, upward }, x, y) {
  const depth = Math.floor(((upward ? height - y : y) + scrolled) / ROW_HEIGHT);
  return tree.boxAt(depth, span[0] + (x / width) * (span[1] - span[0]));
}

/** A box's rectangle in device pixels, clipped to the screen. @param {Scene} scene */
export function rectOf(scene, /** @type {number} */ box, /** @type {number} */ scale) {
  const { tree, span, width, height, scrolled, upward } = scene;
  /** @param {number} weight */
  const xOf = (weight) =>
    Math.round(Math.min(Math.max((weight - span[0]) / (span[1] - span[0]), 0), 1) * width * scale);
  const near = tree.depth[box] * ROW_HEIGHT - scrolled;
  const top = upward ? height - near - ROW_HEIGHT : near;
  const x = xOf(tree.start[box]);
  const y = Math.round(top * scale);
  const full = xOf(tree.end(box)) - x;
  const gap = Math.max(1, Math.floor(scale));
  return {
    x,
    y,
    w: full > 2 * gap ? full - gap : Math.max(full, 1),
    h: Math.round((top + ROW_HEIGHT) * scale) - y - gap,
  };
}

/** @typedef {ReturnType<typeof rectOf>} Rect */

/** Stripes that rise to the right. @param {CanvasRenderingContext2D} context */
function hatch(context, /** @type {string} */ color, /** @type {number} */ period) {
  const tile = document.createElement("canvas");
  tile.width = tile.height = Math.round(period);
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.strokeStyle = color;
  pen.lineWidth = period / 4;
  for (const shift of [0, 1, 2]) {
    pen.moveTo(shift * tile.width + 1, -1);
    pen.lineTo((shift - 1) * tile.width - 1, tile.height + 1);
  }
  pen.stroke();
  return context.createPattern(tile, "repeat") ?? color;
}

class Painter {
  /** @param {HTMLCanvasElement} canvas @param {Scene} scene */
  constructor(canvas, scene) {
    const { context, scale } = prepareCanvas(canvas, scene.width, scene.height);
    this.context = context;
    this.scale = scale;
    this.scene = scene;
    this.theme = themeReader();
    this.hiding = scene.tree.nodesHidingMatches();
    this.runStripes = hatch(context, this.theme("frame-run"), 4 * scale);
    this.matchStripes = hatch(context, this.theme("frame-match"), 4 * scale);
    this.unnamedStripes = hatch(context, this.theme("surface"), 7 * scale);
    this.font = `${FONT_SIZE * scale}px ${this.theme("font")}`;
    context.textBaseline = "middle";
    // Any letter spacing turns off ligatures, which would draw the x in 0x10 as ×.
    context.letterSpacing = "0.01px";
  }

  /** @param {Rect} rect @param {string | CanvasPattern} style */
  fill({ x, y, w, h }, style, alpha = 1) {
    this.context.globalAlpha = alpha;
    this.context.fillStyle = style;
    this.context.fillRect(x, y, w, h);
  }

  /** @param {number} box */
  box(box) {
    const { tree, palette } = this.scene;
    const rect = rectOf(this.scene, box, this.scale);
    if (tree.folds.has(box)) return this.fold(rect, box);
    if (tree.isRun(box)) {
      const hides = this.hiding.has(tree.parent[box]);
      const isWide = rect.w >= MIN_HATCH_WIDTH * this.scale;
      this.fill(rect, this.theme(hides ? "frame-match" : "frame-run"), isWide ? 0.15 : 0.5);
      if (isWide) this.fill(rect, hides ? this.matchStripes : this.runStripes);
      return;
    }
    const frame = tree.frame(box);
    const matches = tree.isMatch(box);
    const tint = this.scene.tint?.(box);
    const color = matches ? "match" : (tint?.color ?? palette.colorOf(frame));
    const isAncestor = tree.depth[box] < tree.depth[tree.reply.zoom];
    const recedes = isAncestor || tree.reply.search !== null || tint?.lit === false;
    const faded = recedes && !matches && !tint?.lit;
    const alpha = faded ? 0.4 : 1;
    const lighter = frame.inlined && !matches && !tint ? 0.58 : 1;
    // A box is filled from the bottom by its share of waiting. Its width is already divided among
    // its children.
    const waiting = matches || frame.kind === "marker" ? 0 : (tree.waitingShare(box) ?? 0);
    const level = Math.round(rect.h * waiting);
    this.fill({ ...rect, h: rect.h - level }, this.theme(`frame-${color}`), alpha * lighter);
    if (level > 0) {
      const below = { ...rect, y: rect.y + rect.h - level, h: level };
      this.fill(below, this.theme("frame-waiting"), alpha * lighter);
      // A strip of the module's colour still distinguishes the program from its libraries.
      const w = Math.round(TAB_WIDTH * this.scale);
      if (rect.w >= MIN_LABEL_WIDTH * this.scale)
        this.fill({ ...below, w }, this.theme(`frame-${color}`), alpha);
    }
    if (frame.unnamed && !matches) this.fill(rect, this.unnamedStripes, 0.4);
    if (tint?.mark) this.mark(rect, tint.mark, alpha);
    if (tint?.lit) this.outline(box, 1);

    // Kernel and JIT frames have an edge too, so that hue is not all that marks them.
    if (color === "kernel" || color.startsWith("jit")) {
      const h = Math.round(2 * this.scale);
      const [y, edge] = color === "kernel" ? [rect.y + rect.h - h, color] : [rect.y, "jit"];
      this.fill({ ...rect, y, h }, this.theme(`frame-${edge}-edge`), alpha);
    }
    if (rect.w < MIN_LABEL_WIDTH * this.scale) return;
    const ink = color === "match" || color === "marker" ? `frame-${color}-text` : "frame-text";
    this.context.fillStyle = this.theme(faded ? "frame-faded-text" : ink);
    this.context.font = frame.inlined ? `italic ${this.font}` : this.font;
    const note = this.scene.note?.(box) ?? formatShare(tree.weight[box] / tree.reply.total.weight);
    this.label(rect, frame.name, note);
  }

  /** A box with a disclosure triangle, and as many of its names as fit. @param {Rect} rect */
  fold(rect, /** @type {number} */ box) {
    const { context, scale } = this;
    const { tree, tint } = this.scene;
    const chain = tree.folds.get(box) ?? [];
    const matches = chain.filter((node) => tree.isMatch(node)).length;
    this.fill(rect, this.theme(matches ? "frame-match" : "frame-plain"));
    if (chain.some((node) => tint?.(node).lit)) this.outline(box, 1);
    if (rect.w < MIN_LABEL_WIDTH * scale) return;
    const [left, middle] = [rect.x + PADDING * scale, rect.y + rect.h / 2];
    context.fillStyle = this.theme(matches ? "frame-match-text" : "frame-text");
    context.beginPath();
    context.moveTo(left, middle - 4 * scale);
    context.lineTo(left + 6 * scale, middle);
    context.lineTo(left, middle + 4 * scale);
    context.fill();

    const rest = { ...rect, x: rect.x + 11 * scale, w: rect.w - 11 * scale };
    const share = tint ? "" : formatShare(tree.weight[box] / tree.reply.total.weight);
    const note = matches ? `${formatCount(matches)} matching` : share;
    const { name } = tree.frame(box);
    context.font = this.font;
    const room = rest.w - 5 * PADDING * scale - context.measureText(note).width;
    for (let most = MAX_FOLDED_NAMES; most > 0; most--) {
      const text = `${name}:  ${foldedNames(tree, box, most)}`;
      if (context.measureText(text).width <= room) return this.label(rest, text, note);
    }
    this.label(rest, name, note);
  }

  /** A solid border for what appeared, and a dashed one for what vanished. @param {Rect} rect */
  mark({ x, y, w, h }, /** @type {Tint["mark"]} */ mark, /** @type {number} */ alpha) {
    const { context } = this;
    const line = Math.min(Math.round(2 * this.scale), w);
    context.globalAlpha = alpha;
    context.lineWidth = line;
    context.strokeStyle = this.theme(`frame-${mark}-edge`);
    context.setLineDash(mark === "vanished" ? [2 * line, 1.5 * line] : []);
    context.strokeRect(x + line / 2, y + line / 2, w - line, h - line);
    context.setLineDash([]);
  }

  /** Draws the name, and the share too if there is space. @param {Rect} rect */
  label(rect, /** @type {string} */ name, /** @type {string} */ share) {
    const { context } = this;
    const padding = PADDING * this.scale;
    const room = rect.w - 2 * padding;
    /** @param {string} text */
    const widthOf = (text) => context.measureText(text).width;
    // No letter is narrower than this, which avoids measuring names of many kilobytes.
    const maxLetters = room / (2 * this.scale);
    /** @param {string} text */
    const fits = (text) => text.length <= maxLetters && widthOf(text) <= room;
    const text = fits(name) ? name : fitName(shorterNames(name), fits);
    const middle = Math.round(rect.y + rect.h / 2 + this.scale / 2);
    context.globalAlpha = 1;
    context.fillText(text, rect.x + padding, middle);
    const shareWidth = widthOf(share);
    if (widthOf(text) + shareWidth + 3 * padding > room) return;
    context.globalAlpha = 0.72;
    context.fillText(share, rect.x + rect.w - padding - shareWidth, middle);
  }

  /** @param {number} box @param {number} thickness */
  outline(box, thickness) {
    const { tree, span } = this.scene;
    if (box === NONE || tree.end(box) <= span[0] || tree.start[box] >= span[1]) return;
    const { x, y, w, h } = rectOf(this.scene, box, this.scale);
    const line = Math.round(thickness * this.scale);
    this.context.globalAlpha = 1;
    // The halo keeps the line visible on a match, which is nearly as dark or light as it is.
    for (const [color, halo] of /** @type {const} */ ([
      ["surface", 2],
      ["text", 0],
    ])) {
      this.context.lineWidth = line + halo * Math.round(this.scale);
      this.context.strokeStyle = this.theme(color);
      this.context.strokeRect(x + line / 2, y + line / 2, Math.max(w - line, 1), h - line);
    }
  }
}

/** @param {HTMLCanvasElement} canvas @param {Scene} scene */
export function paintFlame(canvas, scene) {
  const painter = new Painter(canvas, scene);
  const first = Math.max(0, Math.floor(scene.scrolled / ROW_HEIGHT));
  for (let depth = first; depth * ROW_HEIGHT < scene.scrolled + scene.height; depth++) {
    for (const box of scene.tree.boxesIn(depth, scene.span)) painter.box(box);
  }
  painter.outline(scene.hovered, 1);
  painter.outline(scene.selected, 2);
}
