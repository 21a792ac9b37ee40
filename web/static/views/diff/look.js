// The colours and descriptions of a differential flamegraph, and a change as text.
import {
  colorOf,
  formatChange,
  formatNoise,
  formatValue,
  formatVerdict,
  isShown,
  presenceOf,
} from "../../model/change.js";
import { formatShare, formatWeight } from "../../model/format.js";
import { baseName, shortName } from "../../model/names.js";
import { el } from "../../ui/dom.js";
import { tagsOf } from "../../ui/flame_parts.js";

/**
 * @typedef {import("../../model/change.js").Change} Change
 * @typedef {import("../../model/change.js").Sides} Sides
 * @typedef {import("../../model/change.js").DiffTree} DiffTree
 */

const LEGEND = [
  { label: "within noise", color: "plain" },
  { label: "less", color: "less-2", pattern: "less" },
  { label: "more", color: "more-2", pattern: "more" },
  { label: "vanished", color: "less-3", pattern: "vanished" },
  { label: "appeared", color: "more-3", pattern: "appeared" },
];
const THIN = { label: "too thin to draw", color: "plain", pattern: "run" };
const THIN_HINT = "Frames too thin to draw. Click or press Enter to zoom in.";
const UNCLEAR_HINT = "The difference may come from missing names or callers, or from inlining.";

/** In the colour of its sign, unless it is no change. @param {Change} change @param {Sides} sides */
export function changeText(change, sides) {
  const look = isShown(change) ? (change.change > 0 ? "grew" : "shrank") : "soft";
  return el("span", { class: look }, formatChange(change, sides));
}

/** @param {DiffTree} tree @param {number} box */
function factsOf(tree, box) {
  const frame = tree.frame(box);
  const self = tree.change(box, "self");
  const label =
    !tree.inverted || box === 0 ? "Total" : tree.depth[box] === 1 ? "Self" : "Via this caller";
  const hasSelf = !tree.inverted && (self.base.weight || self.new.weight);
  const tags = [frame.kind === "kernel" && "kernel", frame.inlined && "inlined"];
  return {
    name: frame.name,
    module: frame.kind === "marker" ? "" : frame.module,
    tags: tagsOf(tags.filter((tag) => typeof tag === "string")),
    changes: [{ label, ...tree.change(box) }, ...(hasSelf ? [{ label: "Self", ...self }] : [])],
  };
}

/** @param {DiffTree} tree @param {number} box */
function card(tree, box) {
  if (tree.isRun(box)) return el("div", { class: "frame-card" }, THIN_HINT);
  const sides = tree.diff;
  const { name, module, tags, changes } = factsOf(tree, box);
  /** @param {Change} change @param {"base" | "new"} side */
  function value(change, side) {
    const { share, weight } = change[side];
    const whole = weight > 0 && ` ${formatWeight(weight, sides[side].unit)}`;
    return el("td", {}, el("b", {}, formatShare(share)), whole);
  }
  const rows = changes.map((change) =>
    el(
      "tr",
      {},
      el("th", {}, change.label),
      value(change, "base"),
      value(change, "new"),
      el("td", {}, changeText(change, sides), ` ${formatNoise(change, sides)}`),
      el("td", {}, formatVerdict(change, sides)),
    ),
  );
  const head = ["", "Base", "New", "Change", ""].map((title) => el("th", {}, title));
  const hint = changes.some(({ verdict }) => verdict === "unclear") && UNCLEAR_HINT;
  return el(
    "div",
    { class: "frame-card change-card" },
    el("div", { class: "frame-name" }, shortName(name, 400), ...tags),
    el("table", {}, el("tr", {}, ...head), ...rows),
    ...[module, hint].map((text) => text && el("div", { class: "soft" }, text)),
  );
}

/** @param {DiffTree} tree @param {number} box */
function line(tree, box) {
  if (tree.isRun(box)) return [THIN_HINT];
  const sides = tree.diff;
  const { name, module, tags, changes } = factsOf(tree, box);
  const parts = [
    el("span", { class: "frame-name", title: name }, shortName(name, 48)),
    ...tags,
    ...changes.map((change) =>
      el(
        "span",
        {},
        `${change.label} ${formatValue(change, "base", sides)} → ${formatValue(change, "new", sides)}, `,
        changeText(change, sides),
        ` ${formatNoise(change, sides)} (${formatVerdict(change, sides)})`,
      ),
    ),
    el("span", { title: module }, baseName(module)),
  ];
  return parts.flatMap((part) => [part, " "]);
}

/** How much of each side a search matches. @param {DiffTree} tree */
export function matchedOf({ diff }) {
  const { matched } = diff;
  if (!matched?.base && !matched?.new) return undefined;
  const sides = /** @type {const} */ (["base", "new"]);
  return {
    share: sides.map((side) => formatShare(matched[side] / diff[side].weight)).join(" → "),
    title: sides.map((side) => formatWeight(matched[side], diff[side].unit)).join(" → "),
  };
}

/**
 * @param {() => DiffTree} shown @param {() => string} lit the key of what stands out, or ""
 * @returns {import("../../ui/flamegraph.js").Look}
 */
export const differentialLook = (shown, lit) => ({
  card: (box) => card(shown(), box),
  line: (box) => line(shown(), box),
  legend: () => (shown().key.some((_, box) => shown().isRun(box)) ? [...LEGEND, THIN] : LEGEND),
  note(box) {
    const change = shown().change(box);
    return isShown(change) ? formatChange(change, shown().diff) : "";
  },
  tint(box) {
    const change = shown().change(box);
    return {
      color: colorOf(change, shown().diff),
      mark: presenceOf(change),
      lit: lit() ? shown().frame(box).key === lit() : undefined,
    };
  },
});
