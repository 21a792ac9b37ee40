// A time range drawn over any picture with a time axis. It is dimmed outside, and has a handle at
// each end and a grip for moving it. The handles are sliders, so they work with the keyboard. It
// needs ui/time_range.css.
import { clockStart } from "../model/clock.js";
import {
  clamp,
  formatTime,
  fractionAt,
  lengthOf,
  roundStep,
  shifted,
  snap,
  timeAt,
} from "../model/time_span.js";
import { el, isTyping } from "./dom.js";

/** @typedef {import("../model/fields.js").Span} Span */

const STEPS_IN_AXIS = 200;

export class TimeRange {
  /** @type {Span} */
  #axis = [0, 1];
  /** @type {Span} */
  #limits = [0, 1];
  /** @type {Span | undefined} */
  #range;
  /** What a drag would choose if it ended now. @type {Span | undefined} */
  #draft;
  /** From clockStart. */
  #start = 0;

  #options;
  #shades = [0, 1].map(() => el("div", { class: "range-shade" }));
  #grip = el("div", { class: "range-grip", title: "Drag to move the range" });
  #handles = ["Start of the range", "End of the range"].map((label, end) =>
    el("div", {
      class: "range-handle",
      role: "slider",
      tabindex: "0",
      "aria-label": label,
      onkeydown: (event) => this.#press(event, end),
    }),
  );

  /**
   * The caller positions `element` over the picture, from one end of the axis to the other.
   * @param {object} options
   * @param {(draft: Span | undefined) => void} options.onDraft during a drag; undefined at its end
   * @param {(range: Span, gesture?: string) => void} options.onChoose
   */
  constructor(options) {
    this.#options = options;
    const parts = [...this.#shades, this.#grip, ...this.#handles];
    this.element = el("div", { class: "time-range" }, ...parts);
  }

  /** @param {Span} axis @param {Span} limits @param {Span | undefined} range */
  set(axis, limits, range, start = clockStart()) {
    this.#start = start;
    this.#axis = axis;
    this.#limits = limits;
    this.#range = range && [clamp(range[0], limits), clamp(range[1], limits)];
    this.#place();
  }

  /** From 0 to 1 within the axis. @param {MouseEvent} event */
  fractionUnder({ clientX }) {
    const { left, width } = this.element.getBoundingClientRect();
    return (clientX - left) / width;
  }

  /** Whether an event is on a handle or the grip. @param {Event} event */
  isTarget({ target }) {
    return this.element.contains(/** @type {Node} */ (target));
  }

  /**
   * For watchGestures: makes a new range, or changes this one if a part of it was pressed.
   * @param {PointerEvent} down @returns {import("./drag.js").Drag}
   */
  drag(down) {
    const axis = this.#axis;
    const before = this.#range ?? axis;
    /** @param {PointerEvent} event */
    const timeUnder = (event) => timeAt(axis, this.fractionUnder(event));
    /** @param {number} time */
    const onAxis = (time) => clamp(snap(time, lengthOf(axis)), axis);
    const end = this.#handles.indexOf(/** @type {HTMLDivElement} */ (down.target));
    const fixed = end < 0 ? onAxis(timeUnder(down)) : before[1 - end];
    const moving = end < 0 ? timeUnder(down) : before[end];
    return {
      move: (event) => {
        const by = timeUnder(event) - timeUnder(down);
        const other = onAxis(moving + by);
        this.#draft =
          down.target === this.#grip
            ? shifted(before, snap(by, lengthOf(axis)), this.#limits)
            : [Math.min(fixed, other), Math.max(fixed, other)];
        this.#place();
        this.#options.onDraft(this.#draft);
      },
      end: (finished) => {
        const draft = this.#draft;
        this.#draft = undefined;
        this.#options.onDraft(undefined);
        if (finished && draft && lengthOf(draft) > 0) this.#options.onChoose(draft);
        this.#place();
      },
    };
  }

  /** Moves the whole range by half of its length. @param {number} direction */
  step(direction) {
    if (!this.#range) return;
    const by = (direction * lengthOf(this.#range)) / 2;
    this.#options.onChoose(shifted(this.#range, by, this.#limits), "range");
  }

  #place() {
    const shown = this.#draft ?? this.#range;
    const ends = shown ?? this.#axis;
    const fractions = ends.map((time) => fractionAt(this.#axis, time));
    this.element.classList.toggle("unset", !shown);
    this.#handles.forEach((handle, end) => {
      this.element.style.setProperty(
        end ? "--to" : "--from",
        `${clamp(fractions[end], [0, 1]) * 100}%`,
      );
      handle.classList.toggle("away", fractions[end] < 0 || fractions[end] > 1);
      handle.ariaValueMin = String(this.#limits[0] / 1e9);
      handle.ariaValueMax = String(this.#limits[1] / 1e9);
      handle.ariaValueNow = String(ends[end] / 1e9);
      const grain = lengthOf(this.#axis) / STEPS_IN_AXIS;
      handle.ariaValueText = formatTime(ends[end], grain, ends[end], this.#start);
    });
  }

  /** @param {KeyboardEvent} event @param {number} end */
  #press(event, end) {
    const ends = this.#range ?? this.#axis;
    const fine = roundStep(lengthOf(this.#axis) / STEPS_IN_AXIS);
    const step = event.shiftKey ? 10 * fine : fine;
    const onStep = Math.round(ends[end] / fine) * fine;
    /** @type {Record<string, number>} */
    const targets = {
      ArrowLeft: onStep - step,
      ArrowRight: onStep + step,
      Home: this.#axis[0],
      End: this.#axis[1],
    };
    if (isTyping(event) || !Object.hasOwn(targets, event.key)) return;
    event.preventDefault();
    const time = clamp(targets[event.key], this.#limits);
    /** @type {Span} */
    const range = end ? [ends[0], time] : [time, ends[1]];
    if (lengthOf(range) > 0) this.#options.onChoose(range, "range");
  }
}
