// The lines of an outline that are on screen, as a tree grid. It fetches nothing. It needs
// ui/tables.css and views/tree.css.

import { formatCount } from "../model/format.js";
import { baseName, shortName } from "../model/names.js";
import { samplesCell, samplesHeading } from "../model/sample_word.js";
import { lineAfter, overhead, rowActions, swatch } from "./cells.js";
import { el, fill, isTyping } from "./dom.js";
import { icon } from "./icons.js";

/**
 * @typedef {import("../model/outline.js").Outline} Outline
 * @typedef {import("../model/outline.js").Row} Row
 *
 * @typedef {object} OutlineOptions
 * @property {import("../model/palette.js").Palette} palette
 * @property {(row: Row) => void} onSelect
 * @property {(row: Row) => void} onOpen for a double click
 * @property {(row: Row) => void} onFollow called to open the row's hot path
 * @property {(gesture?: string) => void} onMissing called when visible lines need fetching
 * @property {import("../views/index.js").ViewContext["openMenu"]} onMenu
 */

const LINE_HEIGHT = matchMedia("(pointer: coarse)").matches ? 32 : 24;
const SPARE_LINES = 8;
const INDENT = 12;
/** Indents stop where they would leave a name less than this, or than half of its column. */
const MIN_NAME_WIDTH = 170;
const BESIDE_NAME = 50;
const LETTER_WIDTH = 7;

/** @param {string} role @param {string} name @param {import("./dom.js").Child[]} content */
const cell = (role, name, ...content) => el("div", { role, class: name }, ...content);

/** @param {HTMLElement} line @param {string} name @param {number} room in pixels */
function writeName(line, name, room) {
  const element = line.querySelector(".name");
  const text = shortName(name, Math.max(Math.floor(room / LETTER_WIDTH), 12));
  if (element && element.textContent !== text) fill(element, text);
}

export class OutlineList {
  /** @type {Outline | undefined} */
  #outline;
  #cursor = -1;
  #asked = "";
  /** The scroll offset, which the element loses when it is detached. */
  #scrolled = 0;
  /** Whether the cursor is on a line that is not fetched yet, so the selection was not reported. */
  #isAhead = false;
  /** @type {Map<Row | number, HTMLElement>} */
  #drawn = new Map();

  #options;
  #totalHeading = cell("columnheader", "total");
  #samplesHeading = cell("columnheader", "samples");
  #nameHeading = cell("columnheader", "symbol");
  #head = cell(
    "row",
    "tree-line tree-head",
    this.#totalHeading,
    cell("columnheader", "self", "Self"),
    this.#samplesHeading,
    this.#nameHeading,
    cell("columnheader", "dso", "Shared object"),
  );
  #lines = el("div", { class: "tree-lines", role: "rowgroup" });
  #empty = el("p", { class: "empty-note", hidden: true });

  /** @param {OutlineOptions} options */
  constructor(options) {
    this.#options = options;
    const attributes = { role: "treegrid", tabindex: "0", "aria-label": "Call tree" };
    this.element = el("div", { class: "table-scroller tree", ...attributes });
    fill(this.element, this.#head, this.#lines, this.#empty);
    this.element.style.setProperty("--line-height", `${LINE_HEIGHT}px`);
    this.element.addEventListener("keydown", (event) => this.#press(event));
    this.element.addEventListener("scroll", () => {
      this.#scrolled = this.element.scrollTop;
      this.#draw("scroll");
    });
    new ResizeObserver(() => this.element.isConnected && this.#draw()).observe(this.element);
    // The keyboard's menu key fires this on the grid, and a pointer on a line.
    this.element.addEventListener("contextmenu", (event) => {
      const target = event.target === this.element && this.target();
      if (!target) return;
      event.preventDefault();
      options.onMenu(target, target.at ?? this.element);
    });
  }

  /**
   * @param {Outline} outline
   * @param {{ selected: string, keepsPlace: boolean, ifEmpty: string }} settings
   *   `keepsPlace` stops a new outline from scrolling to its selected row
   */
  show(outline, { selected, keepsPlace, ifEmpty }) {
    const isNew = outline !== this.#outline;
    const moves = (isNew && !keepsPlace) || selected !== (this.#row()?.hash ?? this.#asked);
    this.#outline = outline;
    this.#asked = selected;
    this.element.classList.toggle("bottom-up", outline.inverted);
    fill(this.#totalHeading, outline.inverted ? "Self" : "Total");
    fill(this.#samplesHeading, samplesHeading());
    fill(this.#nameHeading, outline.inverted ? "Function, then its callers" : "Function");
    fill(this.#empty, ifEmpty).hidden = outline.lineCount > 0;
    if (this.#isAhead && !isNew) return this.select(this.#cursor);

    this.#isAhead = false;
    this.#cursor = outline.reveal(selected);
    this.#resize();
    if (this.element.scrollTop === 0) this.element.scrollTop = this.#scrolled;
    if (moves) {
      const line = this.#cursor < 0 && isNew ? Math.max(outline.nextMatch(-1, 1), 0) : this.#cursor;
      if (line >= 0) this.#scrollTo(line, SPARE_LINES);
    }
    this.#draw();
  }

  /** @param {Outline} outline */
  isShowing(outline) {
    return outline === this.#outline;
  }

  /** The first line on or near the screen that is yet to be fetched. */
  firstMissing() {
    return this.#outline?.firstMissing(...this.#visibleLines());
  }

  /** @param {1 | -1} by */
  stepToMatch(by) {
    this.select(this.#outline?.nextMatch(this.#cursor, by) ?? -1);
  }

  /** @param {number} line */
  select(line) {
    if (line < 0) return;
    this.#cursor = line;
    const row = this.#row();
    this.#isAhead = !row;
    this.#resize();
    this.#scrollTo(line, 0);
    if (row) this.#options.onSelect(row);
    this.#draw(row && "select");
  }

  target() {
    const row = this.#row();
    const target = row && this.#outline?.target(row);
    return target && { ...target, at: this.#drawn.get(row)?.querySelector(".name") ?? undefined };
  }

  #row() {
    const exists = this.#cursor >= 0 && this.#cursor < (this.#outline?.lineCount ?? 0);
    return exists ? this.#outline?.at(this.#cursor).row : undefined;
  }

  #linesThatFit() {
    return Math.max(Math.floor(this.element.clientHeight / LINE_HEIGHT) - 1, 1);
  }

  /** @returns {[number, number]} */
  #visibleLines() {
    const top = Math.floor(this.element.scrollTop / LINE_HEIGHT);
    const end = Math.min(top + this.#linesThatFit() + SPARE_LINES, this.#outline?.lineCount ?? 0);
    return [Math.max(top - SPARE_LINES, 0), end];
  }

  #resize() {
    this.#lines.style.height = `${(this.#outline?.lineCount ?? 0) * LINE_HEIGHT}px`;
    this.element.setAttribute("aria-rowcount", String((this.#outline?.lineCount ?? 0) + 1));
  }

  /** @param {number} line @param {number} below lines to show after it, if it has to scroll */
  #scrollTo(line, below) {
    const { scrollTop, clientHeight } = this.element;
    const least = (line + 2) * LINE_HEIGHT - clientHeight;
    const top = scrollTop < least ? least + below * LINE_HEIGHT : scrollTop;
    this.element.scrollTop = Math.min(top, line * LINE_HEIGHT);
    this.#scrolled = this.element.scrollTop;
  }

  /** @param {Row} row @param {boolean} open */
  #setOpen(row, open) {
    this.#outline?.setOpen(row, open && row.childCount > 0);
    this.select(row.line);
    if (this.firstMissing()) this.#options.onMissing();
  }

  /** @param {Outline} outline @param {Row} row */
  #lineFor(outline, row) {
    const { frame } = row;
    const { weight: whole } = outline.total;
    /** @param {number} weight */
    const amount = (weight) => overhead(whole && weight / whole, weight, outline.event.unit);
    /** @param {import("./menu.js").Place} place */
    const menuAt = (place) => {
      this.select(row.line);
      this.element.focus();
      const target = this.target();
      if (target) this.#options.onMenu(target, place);
    };
    const twisty = el("span", { class: "twisty" }, row.childCount > 0 && icon("right"));
    const source = frame.file && `\n${frame.file}${frame.line ? `:${frame.line}` : ""}`;
    const name = el(row.matches ? "mark" : "span", {
      class: frame.inlined ? "name inlined" : "name",
      title: frame.name + source,
    });
    const isCode = frame.kind !== "group";
    const line = cell(
      "row",
      "tree-line",
      cell("gridcell", "total", amount(row.weight)),
      cell("gridcell", "self", isCode && amount(row.self)),
      cell("gridcell", "samples", samplesCell(row)),
      cell(
        "gridcell",
        "symbol",
        el("span", { class: "depth", title: "Depth" }, formatCount(row.depth)),
        twisty,
        isCode && swatch(frame, this.#options.palette),
        name,
        frame.inlined && el("span", { class: "tag" }, "inlined"),
      ),
      cell("gridcell", "dso", frame.kind !== "marker" && baseName(frame.module)),
      cell("gridcell", "row-actions", outline.target(row) && rowActions(menuAt)),
    );
    /** @param {Event} event */
    const isOnTwisty = ({ target }) => twisty.contains(/** @type {Node} */ (target));
    line.addEventListener("click", (event) => {
      if (isOnTwisty(event)) this.#setOpen(row, !row.open);
      else this.select(row.line);
    });
    line.addEventListener("dblclick", (event) => isOnTwisty(event) || this.#options.onOpen(row));
    line.addEventListener("contextmenu", menuAt);
    return line;
  }

  /** Elements are reused while their rows stay, so that a redraw does not interrupt a click. */
  #draw(/** @type {string | undefined} */ gesture = undefined) {
    const outline = this.#outline;
    if (!outline) return;
    const [from, to] = this.#visibleLines();
    const slots = Array.from({ length: Math.max(to - from, 0) }, (_, i) => outline.at(from + i));
    const drawn = new Map(
      slots.map(({ row }, index) => {
        const key = row ?? from + index;
        const make = () => (row ? this.#lineFor(outline, row) : cell("row", "tree-line waiting"));
        return [key, this.#drawn.get(key) ?? make()];
      }),
    );
    for (const [key, element] of this.#drawn) if (!drawn.has(key)) element.remove();
    this.#drawn = drawn;

    // In a deep tree the left edge represents a depth above 1, and shallower lines show their depth
    // as a number.
    const width = this.#nameHeading.clientWidth;
    const levels = Math.max(Math.floor(Math.min(width / 2, width - MIN_NAME_WIDTH) / INDENT), 3);
    const deepest = Math.max(...slots.map(({ parent }) => parent.depth), 0);
    const edge = Math.max(Math.min(deepest - levels, (this.#row()?.depth ?? deepest) - 2), 0);
    this.element.classList.toggle("shifted", edge > 0);
    this.element.removeAttribute("aria-activedescendant");
    [...drawn.values()].forEach((element, index) => {
      const line = from + index;
      const { parent, rank, row } = slots[index];
      const indent = Math.min(Math.max(parent.depth - edge, 0), levels);
      if (this.#lines.children[index] !== element) {
        this.#lines.insertBefore(element, this.#lines.children[index] ?? null);
      }
      element.style.top = `${line * LINE_HEIGHT}px`;
      element.style.setProperty("--indent", `${indent * INDENT}px`);
      element.classList.toggle("off-scale", indent !== parent.depth - edge);
      if (row) writeName(element, row.frame.name, width - indent * INDENT - BESIDE_NAME);
      Object.assign(element, {
        id: `tree-line-${line}`,
        ariaRowIndex: line + 2,
        ariaLevel: parent.depth + 1,
        ariaPosInSet: rank + 1,
        ariaSetSize: parent.childCount,
        ariaSelected: line === this.#cursor,
        ariaExpanded: row?.childCount ? row.open : null,
      });
      if (line === this.#cursor) this.element.setAttribute("aria-activedescendant", element.id);
    });
    if (this.firstMissing()) this.#options.onMissing(gesture);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const outline = this.#outline;
    if (!outline?.lineCount || isTyping(event)) return;
    const { key } = event;
    const row = this.#row();
    const line = lineAfter(key, this.#cursor, outline.lineCount, this.#linesThatFit());
    if (line !== undefined) this.select(line);
    else if (!["ArrowRight", "ArrowLeft", " ", "*", "e"].includes(key)) return;
    else if (this.#cursor < 0) this.select(0);
    else if (key === "ArrowLeft" && !row?.open) this.select(outline.at(this.#cursor).parent.line);
    else if (key === "ArrowRight" && row?.open) this.select(this.#cursor + 1);
    else if (row && (key === "*" || key === "e")) this.#options.onFollow(row);
    else if (row) this.#setOpen(row, !row.open);
    event.preventDefault();
  }
}
