// What the tables of functions share. It needs ui/tables.css.
import { formatBareWeight, formatShare } from "../model/format.js";
import { baseName } from "../model/names.js";
import { actionsButton } from "./controls.js";
import { el } from "./dom.js";

/** A share as a number, a bar and a weight. @param {number} share @param {number} weight */
export function overhead(share, weight, /** @type {string} */ unit) {
  const cell = el(
    "div",
    { class: share ? "overhead" : "overhead none" },
    el("span", { class: "share" }, formatShare(share)),
    el("span", { class: "bar" }),
    el("span", { class: "weight soft" }, weight !== 0 && formatBareWeight(weight, unit)),
  );
  cell.style.setProperty("--share", String(share));
  return cell;
}

/**
 * @typedef {Pick<import("../model/flame_tree.js").Frame, "kind" | "module"> & { symbol?: string }} Code
 * @typedef {import("../model/palette.js").Palette} Palette
 */

/** @param {string} color a property of the theme */
export function colorSwatch(color) {
  const element = el("span", { class: "swatch" });
  element.style.setProperty("--swatch", `var(--${color})`);
  return element;
}

/** @param {Code} code @param {Palette} palette */
export const swatch = (code, palette) => colorSwatch(`frame-${palette.colorOf(code)}`);

/** @param {Code} code @param {Palette} palette */
export function moduleLabel(code, palette) {
  const name = baseName(code.module) || (code.kind === "marker" ? "[no code]" : "[unknown]");
  return el("span", { title: code.module }, swatch(code, palette), name);
}

/** For the pointer, since the keyboard has Enter. @param {(button: HTMLElement) => void} open */
export function rowActions(open) {
  const button = actionsButton(open);
  button.tabIndex = -1;
  return button;
}

/**
 * The line that a key moves a list's cursor to, or undefined for any other key.
 * @param {string} key @param {number} line or -1 @param {number} count @param {number} page
 */
export function lineAfter(key, line, count, page) {
  const steps = {
    ArrowDown: 1,
    ArrowUp: -1,
    PageDown: page,
    PageUp: -page,
    End: count,
    Home: -count,
  };
  const step = new Map(Object.entries(steps)).get(key);
  if (step === undefined || count === 0) return undefined;
  return Math.min(Math.max(line + step, 0), count - 1);
}

/** @param {string} key */
export const isListKey = (key) => lineAfter(key, 0, 1, 1) !== undefined;

/** @type {import("../views/index.js").KeyList} */
export const LIST_KEYS = [
  ["↑ ↓", "Select a row"],
  ["PgUp PgDn Home End", "Go further"],
];
