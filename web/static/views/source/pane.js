// One listing, of lines or of instructions, with its hits. Only the visible rows are in the DOM.

import { byHeat } from "../../model/annotation.js";
import { formatShare } from "../../model/format.js";
import { isSome, samplesCell, samplesHeading, weightAndCount } from "../../model/sample_word.js";
import { el, fill, isTyping, prose } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";

/**
 * @typedef {import("../../model/annotation.js").Row} Row
 *
 * @typedef {object} Listing
 * @property {Row[]} rows
 * @property {string} caption
 * @property {string} [captionTitle]
 * @property {string} [note] what is missing or may be wrong
 * @property {number} whole the weight that shares are of
 * @property {string} unit
 */

const ROW_HEIGHT = 20;
const SPARE_ROWS = 12;
const MAX_HEAT_MARKS = 200;

export class Pane {
  /** @type {Listing} */
  #listing = { rows: [], caption: "", whole: 0, unit: "" };
  /** @type {number[]} */
  #hottest = [];
  #most = 0;
  #selected = -1;
  #place = "";
  #samplesHeading = el("span", { class: "samples" });
  #drawn = "";

  /**
   * @param {object} options
   * @param {string} options.label
   * @param {string} options.name a class, and the prefix of its rows' ids
   * @param {(row: Row, rows: Row[]) => import("../../ui/dom.js").Child[]} options.content
   * @param {(row: Row, gesture?: string) => void} options.onSelect
   * @param {(row: Row) => boolean} options.onEnter whether it did anything
   */
  constructor(options) {
    this.options = options;
    this.caption = el("span", { class: "caption" });
    this.note = el("p", { class: "listing-note", role: "note" });
    this.body = el("div", { class: "listing-rows", role: "presentation" });
    this.marks = el("div", { class: "heat-marks", "aria-hidden": "true" });
    this.scroller = el(
      "div",
      {
        class: "listing-scroller",
        role: "listbox",
        tabindex: "0",
        "aria-label": options.label,
        onscroll: () => this.#draw(),
        onkeydown: (event) => this.onKey(event),
      },
      this.body,
    );
    const columns = Object.entries({ total: "Total", self: "Self" }).map(([name, text]) =>
      el("span", { class: name }, text),
    );
    this.element = el(
      "section",
      { class: `listing ${options.name}`, "aria-label": options.label },
      el("div", { class: "listing-head" }, ...columns, this.#samplesHeading, this.caption),
      this.note,
      el("div", { class: "listing-frame" }, this.scroller, this.marks),
    );
    new ResizeObserver(() => this.#draw()).observe(this.scroller);
  }

  get rows() {
    return this.#listing.rows;
  }

  /** @param {Listing} listing */
  show(listing) {
    const { rows, caption, captionTitle = "", note = "" } = listing;
    this.#listing = listing;
    this.#hottest = byHeat(rows, listing.whole);
    this.#most = rows.reduce((most, { hits }) => Math.max(most, hits.total_weight ?? 0), 0);
    this.#drawn = "";
    fill(this.#samplesHeading, samplesHeading());
    fill(this.caption, caption).title = captionTitle;
    fill(this.note, icon("info"), el("span", {}, ...prose(note))).hidden = !note;
    const longest = rows.reduce((most, { label }) => Math.max(most, label.length), 2);
    this.element.style.setProperty("--label-width", `${longest}ch`);
    this.body.style.height = `${rows.length * ROW_HEIGHT}px`;
    fill(this.marks, ...this.#hottest.slice(0, MAX_HEAT_MARKS).map((index) => this.#mark(index)));
  }

  /** The index of the hottest row, or -1. */
  hottest = () => this.#hottest[0] ?? -1;

  /** The hottest row at a place, else the first, else -1. @param {string} place */
  hottestAt(place) {
    const isThere = (/** @type {Row} */ row) => place !== "" && row.place === place;
    return this.#hottest.find((index) => isThere(this.rows[index])) ?? this.rows.findIndex(isThere);
  }

  /**
   * @param {number} index the selected row, or -1 @param {string} place rows there are marked
   * @param {boolean} reveal whether to scroll to it
   */
  select(index, place, reveal) {
    this.#selected = index;
    this.#place = place;
    const { scrollTop, clientHeight } = this.scroller;
    const top = index * ROW_HEIGHT;
    const beyond = top < scrollTop ? top - scrollTop : top + ROW_HEIGHT - scrollTop - clientHeight;
    if (reveal && index >= 0 && (top < scrollTop || beyond > 0)) {
      const isNear = Math.abs(beyond) <= 2 * ROW_HEIGHT && this.#drawn !== "";
      this.scroller.scrollTop = isNear ? scrollTop + beyond : top - clientHeight / 2;
    }
    this.#draw();
  }

  /** Selects the next or the previous row in the order of heat. @param {1 | -1} by */
  stepByHeat(by) {
    const count = this.#hottest.length;
    const current = this.#hottest.indexOf(this.#selected);
    const next = current < 0 ? 0 : (current + by + count) % count;
    if (count > 0) this.options.onSelect(this.rows[this.#hottest[next]], "listing");
  }

  /**
   * From 0 to 1, relative to the hottest row. Small shares are boosted to stay visible.
   * @param {Row} row
   */
  #heat({ hits }) {
    return this.#most > 0 ? Math.sqrt(Math.max(hits.total_weight ?? 0, 0) / this.#most) : 0;
  }

  /** @param {number} index */
  #mark(index) {
    const mark = el("i");
    mark.style.top = `min(${(index + 0.5) / this.rows.length} * 100%, ${(index + 0.5) * ROW_HEIGHT}px)`;
    mark.style.opacity = String(this.#heat(this.rows[index]));
    return mark;
  }

  /** @param {Row} row */
  #figures({ hits }) {
    const { total_samples = 0, total_weight = 0, self_samples = 0, self_weight = 0 } = hits;
    const total = { weight: total_weight, samples: total_samples, waiting: hits.total_waiting };
    const { whole, unit } = this.#listing;
    /** @param {string} name @param {import("../../model/sample_word.js").Amount} amount */
    const cell = (name, amount) => {
      const title = isSome(amount) && weightAndCount(amount, unit);
      return el(
        "span",
        { class: name, title },
        isSome(amount) && formatShare(amount.weight / whole),
      );
    };
    return [
      cell("total", total),
      cell("self", { weight: self_weight, samples: self_samples }),
      el("span", { class: "samples" }, isSome(total) && samplesCell(total)),
    ];
  }

  /** @param {number} index */
  #rowElement(index) {
    const row = this.rows[index];
    const { name, content, onSelect } = this.options;
    if (row.kind) {
      return el("div", { class: row.kind, role: "presentation", title: row.title }, row.text);
    }
    const element = el(
      "div",
      {
        id: `${name}-${index}`,
        role: "option",
        "aria-posinset": String(index + 1),
        "aria-setsize": String(this.rows.length),
        onclick: ({ target }) => target.closest("a") || onSelect(row),
      },
      ...this.#figures(row),
      el("span", { class: row.isJumpedTo ? "label jumped-to" : "label" }, row.label),
      el("span", { class: "text" }, ...content(row, this.rows)),
    );
    element.style.setProperty("--heat", String(this.#heat(row)));
    return element;
  }

  #draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const count = Math.ceil(clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    const indexes = [...Array(count).keys()].map((at) => first + at).filter((at) => this.rows[at]);
    // Rows are kept when only the selection moves, so that selected text in them is not lost.
    if (this.#drawn !== `${first}+${count}`) {
      fill(this.body, ...indexes.map((index) => this.#rowElement(index)));
      this.body.style.paddingTop = `${first * ROW_HEIGHT}px`;
      this.#drawn = `${first}+${count}`;
    }
    this.scroller.removeAttribute("aria-activedescendant");
    indexes.forEach((index, at) => {
      const { kind, place } = this.rows[index];
      const element = this.body.children[at];
      if (kind) return;
      element.setAttribute("aria-selected", String(index === this.#selected));
      element.classList.toggle("related", place !== "" && place === this.#place);
      if (index === this.#selected) this.scroller.setAttribute("aria-activedescendant", element.id);
    });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { rows } = this;
    const page = Math.floor(this.scroller.clientHeight / ROW_HEIGHT) - 1;
    /** @type {Record<string, number>} */
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page };
    const by = { ...steps, Home: -rows.length, End: rows.length }[event.key];
    if (isTyping(event)) return;
    if (
      event.key === "Enter" &&
      event.target === this.scroller &&
      rows[this.#selected] &&
      this.options.onEnter(rows[this.#selected])
    ) {
      event.preventDefault();
    }
    if (!by || rows.length === 0) return;
    event.preventDefault();
    this.scroller.focus({ preventScroll: true });
    let index = Math.min(Math.max(this.#selected + by, 0), rows.length - 1);
    if (rows[index].kind) index += index === 0 || by > 0 ? 1 : -1;
    if (rows[index]) this.options.onSelect(rows[index], "listing");
  }
}
