// The elements around a flamegraph's canvas: breadcrumbs, a frame's details and the legend.
import { formatShare } from "../model/format.js";
import { baseName, shortName } from "../model/names.js";
import { isPart } from "../model/state.js";
import { el } from "./dom.js";

/** @typedef {import("../model/frame_details.js").FrameDetails} FrameDetails */

const CRUMBS_SHOWN = 6;

/**
 * The path to the zoomed node. The middle of a long path is collapsed into one step.
 * @param {import("../model/flame_tree.js").FlameTree} tree
 * @param {import("../model/state.js").Span} window
 * @param {(box: number) => void} onPick
 * @param {number} firstRow the rows before it are one step, the last of them
 */
export function breadcrumbs(tree, window, onPick, firstRow) {
  const path = tree.pathTo(tree.reply.zoom).slice(Math.max(firstRow - 1, 0));
  if (firstRow > 0 && path.length < 2 && !isPart(window)) return [];
  const skipped = Math.max(path.length - CRUMBS_SHOWN, 0);
  const crumbs = [path[0] ?? 0, ...path.slice(skipped + 1)].map((box, index) => {
    const { name } = tree.frame(box);
    const current = box === tree.reply.zoom && !isPart(window) ? "location" : undefined;
    const text = skipped > 0 && index === 1 ? `${skipped + 1} more` : shortName(name, 36);
    return el("button", { title: name, "aria-current": current, onclick: () => onPick(box) }, text);
  });
  const part =
    isPart(window) && el("span", {}, `${formatShare(window[1] - window[0])} of its width`);
  return [...crumbs, part];
}

/** @param {string[]} tags */
export const tagsOf = (tags) => tags.map((tag) => el("span", { class: "tag" }, tag));

/** @param {FrameDetails} details */
export function detailsCard({ name, tags, amounts, module, source, hint }) {
  const rows = amounts.map(({ label, share, weight, samples }) =>
    el("tr", {}, el("th", {}, label), ...[share, weight, samples].map((x) => el("td", {}, x))),
  );
  return el(
    "div",
    { class: "frame-card" },
    el("div", { class: "frame-name" }, shortName(name, 400), ...tagsOf(tags)),
    el("table", {}, ...rows),
    ...[module, source, hint].map((text) => text && el("div", { class: "soft" }, text)),
  );
}

/** The same on one line. @param {FrameDetails} details */
export function detailsLine({ name, tags, amounts, module, source, hint }) {
  const parts = [
    el("span", { class: "frame-name", title: name }, shortName(name, 80)),
    ...tagsOf(tags),
    ...amounts.map(({ label, share, weight, samples }) => {
      const rest = [weight, samples].filter(Boolean).join(", ");
      return el("span", {}, `${label} `, el("b", {}, share), ` (${rest})`);
    }),
    ...[module, source].map((path) => path && el("span", { title: path }, baseName(path))),
    hint && el("span", {}, hint),
  ];
  // The spaces keep the parts apart when they are spoken or copied.
  return parts.flatMap((part) => (part ? [part, " "] : []));
}

/** @param {ReturnType<import("../model/palette.js").Palette["legendOf"]>} entries */
export function legendItems(entries) {
  return entries.map(({ label, color, pattern }) => {
    const swatch = el("span", { class: `swatch ${pattern ?? color}` });
    swatch.style.setProperty("--swatch", `var(--frame-${color})`);
    return el("li", { class: pattern }, swatch, label);
  });
}
