// The timeline's scrolling list. It is as tall as all the tracks, but contains only a page of them.
import { paintActivity, paintLosses } from "../../draw/activity_painter.js";
import { surfaceOf } from "../../draw/time_axis.js";
import { FULL_LEVEL, formatLevel, isChosen, trackShare } from "../../model/activity.js";
import { clamp } from "../../model/time_span.js";
import { el, fill } from "../../ui/dom.js";

/**
 * @typedef {import("../../model/activity.js").TimelineReply} TimelineReply
 * @typedef {import("../../model/state.js").State} State
 */

const IS_TOUCH = matchMedia("(pointer: coarse)").matches;
const TRACK_HEIGHT = IS_TOUCH ? 26 : 17;
export const COMPACT_TRACKS = IS_TOUCH ? 3 : 5;
/** Tracks are fetched in steps of this many, with that many to spare on each side. */
const STEP = 8;
const MAX_TRACKS = 100;

/** @param {string} name @param {string[]} notes */
export const trackLabel = (name, ...notes) =>
  el(
    "div",
    { class: "track-label" },
    el("span", { class: "track-name" }, name),
    ...notes.flatMap((note) => [" ", el("span", {}, note)]),
  );

export class TrackList {
  /** @type {TimelineReply | undefined} */
  #reply;
  /** The track that the keyboard is on. */
  cursor = 0;

  #canvas = el("canvas", { "aria-hidden": "true" });
  #options = el("div");
  #page = el("div", { class: "track-page" }, this.#options, this.#canvas);
  #all = el("div", {}, this.#page);
  element = el(
    "div",
    { class: "track-list", role: "listbox", tabindex: "0", "aria-label": "Tracks" },
    this.#all,
  );

  /** @param {() => void} onNeed tracks have come into sight that are not on the page */
  constructor(onNeed) {
    this.element.ariaMultiSelectable = "true";
    this.element.style.setProperty("--track-height", `${TRACK_HEIGHT}px`);
    this.element.style.setProperty("--compact-tracks", String(COMPACT_TRACKS));
    this.element.addEventListener("scroll", () => {
      const first = this.#firstVisible();
      const last = Math.min(first + this.#visibleCount(), this.#reply?.track_count ?? 0) - 1;
      if (last >= first && !(this.trackAt(first) && this.trackAt(last))) onNeed();
    });
  }

  #firstVisible = () => Math.floor(Math.max(this.element.scrollTop, 0) / TRACK_HEIGHT);
  #visibleCount = () => Math.ceil(this.element.clientHeight / TRACK_HEIGHT) + 1;

  /** The tracks to fetch. @param {State["timeline"]} size */
  requestPage(size) {
    const room = size === "tall" ? Math.ceil(innerHeight / 2 / TRACK_HEIGHT) : COMPACT_TRACKS;
    const offset = Math.max(Math.floor(this.#firstVisible() / STEP) - 1, 0) * STEP;
    return { offset, limit: Math.min(room + 3 * STEP, MAX_TRACKS) };
  }

  rewind() {
    this.element.scrollTop = this.cursor = 0;
  }

  /** Undefined unless it is on the page. @param {number} index */
  trackAt(index) {
    return this.#reply?.tracks[index - this.#reply.offset];
  }

  /** Negative above the list. @param {MouseEvent} event */
  indexUnder({ clientY }) {
    const y = clientY - this.element.getBoundingClientRect().top;
    return y < 0 || this.element.hidden
      ? -1
      : Math.floor((y + this.element.scrollTop) / TRACK_HEIGHT);
  }

  /** Moves the cursor if the key is one that does. @param {string} key */
  move(key) {
    const page = Math.max(this.#visibleCount() - 2, 1);
    /** @type {Record<string, number>} */
    const steps = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -page,
      PageDown: page,
      Home: -1e9,
      End: 1e9,
    };
    if (!Object.hasOwn(steps, key)) return false;
    this.setCursor(this.cursor + steps[key]);
    const top = this.cursor * TRACK_HEIGHT;
    const { scrollTop, clientHeight } = this.element;
    this.element.scrollTop = clamp(scrollTop, [top + TRACK_HEIGHT - clientHeight, top]);
    this.element.dispatchEvent(new Event("scroll"));
    return true;
  }

  /** @param {number} index */
  setCursor(index) {
    this.cursor = clamp(index, [0, Math.max((this.#reply?.track_count ?? 0) - 1, 0)]);
    const id = `track-${this.cursor}`;
    for (const option of this.#options.children)
      option.classList.toggle("cursor", option.id === id);
    this.element.setAttribute("aria-activedescendant", this.trackAt(this.cursor) ? id : "");
  }

  /** @param {TimelineReply} reply @param {State} state @param {number[]} fullLevels each track's scale */
  show(reply, state, fullLevels) {
    this.#reply = reply;
    this.#all.style.height = `${Math.max(reply.track_count, 1) * TRACK_HEIGHT}px`;
    this.#page.style.top = `${reply.offset * TRACK_HEIGHT}px`;
    const options = reply.tracks.map((track, row) => {
      const attributes = {
        id: `track-${reply.offset + row}`,
        class: `track ${track.kind}${track.nested ? " nested" : ""}`,
        role: "option",
        "aria-selected": String(isChosen(state, track) === true),
        "aria-posinset": String(reply.offset + row + 1),
        "aria-setsize": String(reply.track_count),
      };
      const share = trackShare(reply, track);
      const isCpu = track.kind === "cpu";
      const label = trackLabel(
        isCpu ? `CPU ${track.id}` : track.name,
        isCpu ? "" : String(track.id),
        share,
      );
      const isWider = fullLevels[row] > FULL_LEVEL;
      const scale =
        isWider &&
        el("span", { class: "track-scale" }, formatLevel(reply, fullLevels[row], reply.bin_ns));
      return el("div", attributes, label, scale);
    });
    const nothing = state.track_filter ? "No track matches the filter." : "Nothing ran here.";
    fill(
      this.#options,
      ...options,
      options.length === 0 && el("p", { class: "track soft" }, nothing),
    );
    this.setCursor(this.cursor);
  }

  /**
   * @param {State} state @param {number[]} fullLevels
   * @param {import("../../model/fields.js").Span} axis @param {number} width
   */
  paint(state, fullLevels, axis, width) {
    const reply = this.#reply;
    if (!reply) return;
    const height = reply.tracks.length * TRACK_HEIGHT;
    const surface = surfaceOf(this.#canvas, width, height);
    paintLosses(surface, { reply, axis, down: [0, height] }, false);
    reply.tracks.forEach((activity, row) => {
      const bottom = (row + 1) * TRACK_HEIGHT - 1;
      const faded = isChosen(state, activity) === false;
      const down = /** @type {const} */ ([row * TRACK_HEIGHT + 2, bottom]);
      surface.fill("line", [0, width], [bottom, bottom + 1]);
      paintActivity(surface, { reply, activity, axis, down, full: fullLevels[row], faded });
    });
  }
}
