// The script of the SVG export: it redraws the graph to fit the window, and adds zoom and search.
// The export joins it with its imports, which must each take one line.
import { countOf, formatShare, formatWeight } from "../static/model/format.js";
import { fitName, shorterNames } from "../static/model/names.js";

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const [MARGIN, ROW, BASELINE, PADDING] = [14, 20, 14, 5];
const [MIN_WIDTH, NARROWEST_STRIPES, MIN_LABEL_WIDTH] = [1, 4, 26];
/** The width of the strip that keeps a waiting box's own colour. */
const TAB = 3;
const LEFT_OUT = -1;

const graph = /** @type {SVGGElement} */ (document.querySelector("#graph"));
const root = /** @type {SVGSVGElement} */ (graph.ownerSVGElement);

/**
 * Boxes are in preorder. The unit is empty if values are counts, and the noun is empty if counts
 * are meaningless.
 * @type {{ unit: string, noun: string, inverted: boolean,
 *   subjects: Record<"name" | "module" | "file" | "color", string[]> &
 *     Record<"line" | "unnamed" | "isFunction", number[]>,
 *   boxes: Record<"subject" | "depth" | "start" | "value" | "self" | "samples" | "inlined", number[]> &
 *     { waiting?: number[] } }}
 */
const { unit, noun, inverted, subjects, boxes } = JSON.parse(
  document.querySelector("#data")?.textContent ?? "",
);
const total = boxes.value[0];

/** For each box, the first box after its subtree. */
const ends = boxes.depth.map(() => boxes.depth.length);
for (let box = ends.length - 1; box >= 0; box--) {
  let next = box + 1;
  while (next < ends.length && boxes.depth[next] > boxes.depth[box]) next = ends[next];
  ends[box] = next;
}

/**
 * @param {string} space @param {string} tag
 * @param {Record<string, string | number>} attributes @param {(Node | string)[]} children
 */
function make(space, tag, attributes = {}, ...children) {
  const element = document.createElementNS(space, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

const search = /** @type {HTMLInputElement} */ (
  make(HTML, "input", { type: "search", placeholder: "Search  /", "aria-label": "Search" })
);
const found = make(HTML, "output");
const reset = /** @type {HTMLElement} */ (make(HTML, "button", {}, "Reset zoom"));
const tip = /** @type {HTMLElement} */ (make(HTML, "div", { class: "tip", hidden: "" }));
const pen = /** @type {CanvasRenderingContext2D} */ (
  /** @type {HTMLCanvasElement} */ (make(HTML, "canvas")).getContext("2d")
);
const font = `11.5px ${getComputedStyle(root).fontFamily}`;

let zoomed = 0;
/** By subject, whether it matches; undefined without a search. @type {boolean[] | undefined} */
let matches;

/** @param {number} box */
const isMatch = (box) => matches?.[boxes.subject[box]] ?? false;

/** @param {number} left @param {number} right @param {number} depth @param {string} classes */
function rect(left, right, depth, classes) {
  const width = right - left > 2 ? right - left - 1 : right - left;
  return make(SVG, "rect", { x: left, y: depth * ROW, width, height: ROW - 1, class: classes });
}

/** @param {number} box @param {number} left @param {number} right */
function labels(box, left, right) {
  const name = subjects.name[boxes.subject[box]];
  const room = right - left - 2 * PADDING;
  const y = boxes.depth[box] * ROW + BASELINE;
  pen.font = boxes.inlined[box] ? `italic ${font}` : font;
  /** @param {string} text */
  const fits = (text) => pen.measureText(text).width <= room;
  const text = fits(name) ? name : fitName(shorterNames(name), fits);
  const share = formatShare(boxes.value[box] / total);
  const label = make(SVG, "text", { x: left + PADDING, y }, text);
  if (!fits(`${text}     ${share}`)) return [label];
  return [label, make(SVG, "text", { x: right - PADDING - 1, y, class: "share" }, share)];
}

/** @param {number} box @param {number} left @param {number} right */
function drawBox(box, left, right) {
  const subject = boxes.subject[box];
  const depth = boxes.depth[box];
  const classes = isMatch(box) ? ["match"] : [subjects.color[subject]];
  if (!isMatch(box) && boxes.inlined[box]) classes.push("inlined");
  if (!isMatch(box) && (matches || box < zoomed)) classes.push("faded");
  const group = make(SVG, "g", { class: classes.join(" "), "data-box": box });
  group.append(rect(left, right, depth, "box"));
  const level = isMatch(box)
    ? 0
    : Math.round(((ROW - 1) * (boxes.waiting?.[box] ?? 0)) / boxes.value[box]);
  if (level > 0) {
    const below = rect(
      left + (right - left >= MIN_LABEL_WIDTH ? TAB : 0),
      right,
      depth,
      "box waiting",
    );
    below.setAttribute("y", String((depth + 1) * ROW - 1 - level));
    below.setAttribute("height", String(level));
    group.append(below);
  }
  if (subjects.unnamed[subject] && !isMatch(box)) group.append(rect(left, right, depth, "unnamed"));
  if (right - left >= MIN_LABEL_WIDTH) group.append(...labels(box, left, right));
  return group;
}

/** @param {number} box */
function holdsMatch(box) {
  for (let inner = box; matches && inner < ends[box]; inner++) if (isMatch(inner)) return true;
  return false;
}

function draw() {
  const width = Math.max(root.getBoundingClientRect().width - 2 * MARGIN, 1);
  /** @param {number} value */
  const xOf = (value) => MARGIN + ((value - boxes.start[zoomed]) / boxes.value[zoomed]) * width;
  const drawn = document.createDocumentFragment();
  /** Boxes too thin to draw, joined. @type {{ left: number, right: number, depth: number, hides: boolean }[]} */
  const runs = [];
  for (let box = 0; box < zoomed; box++) {
    if (ends[box] > zoomed) drawn.append(drawBox(box, MARGIN, MARGIN + width));
  }
  for (let box = zoomed; total > 0 && box < ends[zoomed]; ) {
    const [left, right] = [xOf(boxes.start[box]), xOf(boxes.start[box] + boxes.value[box])];
    if (boxes.subject[box] !== LEFT_OUT && right - left >= MIN_WIDTH) {
      drawn.append(drawBox(box++, Math.round(left), Math.round(right)));
      continue;
    }
    const run = { left, right, depth: boxes.depth[box], hides: holdsMatch(box) };
    const last = runs.at(-1);
    const joins = last?.depth === run.depth && last.hides === run.hides && left - last.right < 0.01;
    if (joins) last.right = right;
    else runs.push(run);
    box = ends[box];
  }
  for (const { left, right, depth, hides } of runs) {
    const plain = right - left < NARROWEST_STRIPES ? "sliver" : "run";
    drawn.append(rect(left, Math.max(right, left + 1), depth, hides ? "match hiding" : plain));
  }
  graph.replaceChildren(drawn);
  reset.hidden = zoomed === 0;
}

/** @param {number} value @param {number} [samples] */
function amount(value, samples) {
  const parts = [formatShare(value / total)];
  if (unit) parts.push(formatWeight(value, unit));
  if (noun && (samples || !unit)) parts.push(countOf(samples ?? value, noun));
  return parts.join(" · ");
}

/**
 * As in the viewer, a search is case-sensitive only if it has a capital. /Slashes/ make it a
 * pattern.
 */
function matcher(/** @type {string} */ text) {
  const source = /^\/(.+)\/$/.exec(text)?.[1] ?? text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = new RegExp(source, /[A-Z]/.test(text) ? "" : "i");
  return (/** @type {string} */ name) => pattern.test(name);
}

function describeMatches() {
  let [value, samples, mayBeMore] = [0, 0, false];
  for (let box = 0; box < ends.length; box = isMatch(box) ? ends[box] : box + 1) {
    mayBeMore ||= boxes.subject[box] === LEFT_OUT;
    value += isMatch(box) ? boxes.value[box] : 0;
    samples += isMatch(box) ? boxes.samples[box] : 0;
  }
  if (!value) return mayBeMore ? "No match in what this file holds" : "No match";
  return `${mayBeMore ? "At least " : ""}${amount(value, samples)}`;
}

function applySearch() {
  matches = undefined;
  found.textContent = "";
  try {
    const test = search.value ? matcher(search.value) : undefined;
    matches = test && subjects.name.map((name, row) => subjects.isFunction[row] > 0 && test(name));
    if (matches) found.textContent = describeMatches();
  } catch {
    found.textContent = "Not a valid pattern";
  }
  draw();
}

/** @param {Event} event */
function boxOf({ target }) {
  const group = target instanceof Element && target.closest("[data-box]");
  return group ? Number(group.getAttribute("data-box")) : undefined;
}

/** @param {PointerEvent} event */
function showTip(event) {
  const box = boxOf(event);
  tip.hidden = box === undefined;
  if (box === undefined) return;
  const subject = boxes.subject[box];
  const line = subjects.line[subject] ? `:${subjects.line[subject]}` : "";
  const file = subjects.file[subject] && subjects.file[subject] + line;
  const place = [subjects.module[subject], file, boxes.inlined[box] ? "inlined" : ""];
  const lines = [subjects.name[subject], place.filter(Boolean).join(" · ")];
  lines.push(`Total ${amount(boxes.value[box], boxes.samples[box])}`);
  if (boxes.waiting?.[box]) lines.push(`Waiting ${amount(boxes.waiting[box])}`);
  if (!inverted && subjects.isFunction[subject]) lines.push(`Self ${amount(boxes.self[box])}`);
  tip.replaceChildren(...lines.map((text) => make(HTML, "div", {}, text)));
  const frame = root.getBoundingClientRect();
  const fitsBelow = event.clientY + 16 + tip.offsetHeight < Math.min(innerHeight, frame.bottom);
  const x = Math.min(event.clientX + 12 - frame.left, frame.width - tip.offsetWidth - 4);
  tip.style.left = `${Math.max(x, 0)}px`;
  tip.style.top = `${event.clientY - frame.top + (fitsBelow ? 16 : -8 - tip.offsetHeight)}px`;
}

/** @param {number} box */
function zoom(box) {
  zoomed = box;
  tip.hidden = true;
  draw();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Escape" && search.value) {
    search.value = "";
    applySearch();
  } else if (event.key === "Escape") {
    zoom(0);
  }
}

root.removeAttribute("viewBox");
root.setAttribute("width", "100%");
root.style.minHeight = "100vh";
const bar = make(HTML, "div", { class: "bar" }, found, reset, search);
root.append(make(SVG, "foreignObject", { width: "100%", height: "100%" }, bar, tip));
graph.addEventListener("click", (event) => zoom(boxOf(event) ?? zoomed));
root.addEventListener("pointermove", showTip);
reset.addEventListener("click", () => zoom(0));
search.addEventListener("input", applySearch);
addEventListener("keydown", onKey);
addEventListener("resize", draw);
draw();
