// The timeline under the header. It shows every track whatever is selected, and sets the selection
// that the other views follow.

import { paintActivity, paintLosses } from "../../draw/activity_painter.js";
import { keepPainted } from "../../draw/canvas.js";
import { AXIS_HEIGHT, paintTimeAxis, surfaceOf } from "../../draw/time_axis.js";
import { formatLevel, fullLevelsOf, LAYERS, maxCpus } from "../../model/activity.js";
import { formatCount } from "../../model/format.js";
import { isWallTime } from "../../model/sample_word.js";
import { selectionOf } from "../../model/state.js";
import {
  lengthOf,
  magnified,
  shifted,
  spanFromText,
  textFromSpan,
  timeAt,
} from "../../model/time_span.js";
import {
  NO_TRACKS,
  NOTHING_SELECTED,
  selectingTime,
  selectingTracks,
  selectsTracks,
} from "../../model/time_state.js";
import { el, fill, isTyping } from "../../ui/dom.js";
import { watchGestures, wheelDistance, wheelFactor } from "../../ui/drag.js";
import { TimeRange } from "../../ui/time_range.js";
import { createTooltip } from "../../ui/tooltip.js";
import { createMemoryTracks } from "./memory_track.js";
import { createBar, hasSelection } from "./timeline_bar.js";
import { layerKey, trackCard } from "./track_card.js";
import { COMPACT_TRACKS, TrackList, trackLabel } from "./track_list.js";
import { createPicker, tracksQuery } from "./track_picker.js";

/**
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../model/fields.js").Span} Span
 * @typedef {import("../../model/activity.js").TimelineReply} TimelineReply
 * @typedef {{ all: TimelineReply, selected: TimelineReply,
 *   memory?: (import("./memory_track.js").Levels | undefined)[] }} Data
 */

const SUM_HEIGHT = 26;
/** Only these fit beside the axis. */
const CODE_LAYERS = ["kernel", "jit", "user", "idle"];
const PLURALS = { thread: "threads", process: "processes", cpu: "CPUs" };

/** About two pixels a bin, in steps, so that resizing seldom refetches. */
const requestBins = () => Math.min(Math.ceil(innerWidth / 256) * 100, 1500);

class Timeline {
  /** @type {import("../index.js").KeyList} */
  keys = [
    ["↑ ↓", "Move between tracks"],
    ["Enter Space", "Select the track; add or remove it. With Shift, all from the last one"],
    ["← →", "Move the range, or the handle that has the focus"],
    ["z", "Zoom the axis to the range, and back"],
    ["+ -", "Magnify the axis"],
    ["Shift+← Shift+→", "Move along the axis"],
    ["Escape", "Clear the selection"],
  ];

  /** The latest state, which is newer than the data while that loads. */
  #state = /** @type {State} */ ({});
  /** @type {Data | undefined} */
  #data;
  /**
   * Data that arrived during a drag. It is held back so that the axis does not move.
   * @type {Data | undefined}
   */
  #held;
  /** The level that fills the track of the sum, and that of each track. */
  #fullLevels = { sum: 1, tracks: [1] };

  #context;
  #bar;
  #list;
  #memory;
  #range;
  #pick;
  #isDragging;
  #canvas = el("canvas", { "aria-hidden": "true" });
  #sumLabel = el("div");
  #tooltip = createTooltip();

  /** @param {import("../index.js").ViewContext} context */
  constructor(context) {
    const { update } = context;
    this.#context = context;
    this.#bar = createBar(context, () => this.#state);
    this.#list = new TrackList(() => update({}, "scroll"));
    this.#memory = createMemoryTracks(context);
    this.#pick = createPicker(context, this.#list, () => this.#state);
    this.#range = new TimeRange({
      onDraft: (draft) => (draft ? this.#bar.showDraft(draft) : this.#showHeld()),
      onChoose: (range, gesture) => update(selectingTime(textFromSpan(range)), gesture),
    });
    const head = el("div", { class: "timeline-head" }, this.#sumLabel, this.#canvas);
    const body = el(
      "div",
      { class: "timeline-body" },
      head,
      ...this.#memory.elements,
      this.#list.element,
      this.#range.element,
    );
    const parts = [this.#bar.element, body, this.#tooltip.element];
    this.element = el("div", { class: "timeline", hidden: true }, ...parts);

    keepPainted(this.#range.element, () => this.#paint());
    this.#isDragging = watchGestures(body, {
      // Beyond the axis is the scrollbar.
      accepts: (down) => this.#range.isTarget(down) || down.target !== this.#list.element,
      drag: (down) => this.#range.drag(down),
      click: (down) => this.#click(down),
    });
    body.addEventListener("pointermove", (event) => this.#hover(event));
    body.addEventListener("pointerleave", () => this.#tooltip.hide());
    body.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    body.addEventListener("keydown", (event) => this.#press(event));
  }

  /** @param {State} state @param {string} _key @param {Element} target */
  keysDependOn = (state, _key, target) =>
    target === this.#list.element && { ...tracksQuery(state), window: "" };

  /** @param {State} state */
  syncState(state) {
    const [before, now] = [this.#state, state].map((s) => [
      s.tracks,
      s.track_order,
      s.track_filter,
    ]);
    if (String(before) !== String(now)) this.#list.rewind();
    this.#state = state;
    this.element.dataset.size = state.timeline;
    this.#bar.syncState(state);
    if (!this.#isDragging()) this.#paint();
  }

  /** @param {State} state @param {AbortSignal} signal @returns {Promise<Data>} */
  async load(state, signal) {
    const { api } = this.#context;
    const isOpen = state.timeline !== "closed";
    const bins = isOpen ? requestBins() : 0;
    const page = isOpen ? this.#list.requestPage(state.timeline) : { limit: 0 };
    // One track is enough to look up the name of a single pid or tid.
    const named = { window: state.axis, tracks: state.tid ? "thread" : "process", limit: 1 };
    const [all, selected, memory] = await Promise.all([
      api.json("timeline", { ...tracksQuery(state), ...page, bins }, signal),
      hasSelection(state) &&
        api.json("timeline", { ...selectionOf(state), ...named, bins }, signal),
      this.#memory.load(state, bins, signal),
    ]);
    return { all, selected: selected || all, memory };
  }

  /** @param {State} _state the same as in the last syncState @param {Data} data */
  show(_state, data) {
    this.#held = data;
    if (!this.#isDragging()) this.#showHeld();
  }

  #showHeld() {
    this.#data = this.#held;
    if (!this.#data) return;
    const state = this.#state;
    const { all, selected } = this.#data;
    this.element.hidden = all.duration_ns === 0;
    this.#fullLevels = fullLevelsOf(all, maxCpus(all, this.#context.summary));
    // The sum of one track would be that track again.
    const isAlone = all.track_count <= 1 && !state.track_filter;
    const lone = isAlone && state.tracks !== "cpu" ? all.tracks.at(0) : undefined;
    const hasTracks = state.tracks === "cpu" ? all.has_cpus : all.has_threads;
    // The sum of wall time includes the waits, which are on no CPU.
    const summed = state.tracks === "cpu" && isWallTime(all.event) ? "thread" : state.tracks;
    const name = lone?.name ?? `All ${hasTracks ? PLURALS[summed] : "samples"}`;
    const layers = LAYERS.toReversed().filter(({ id }) => all.all[id]?.length);
    const key = el("div", { class: "timeline-key" }, ...layers.map(layerKey));
    const isLong = layers.some(({ id }) => !CODE_LAYERS.includes(id));
    fill(this.#bar.longKey, isLong && state.timeline !== "closed" && key);
    fill(
      this.#sumLabel,
      isLong ? el("div", { class: "timeline-key" }) : key,
      trackLabel(
        name,
        lone ? String(lone.id) : "",
        isAlone ? "" : `${formatCount(all.track_count)} tracks`,
      ),
      all.bin_ns > 0 &&
        el("span", { class: "track-scale" }, formatLevel(all, this.#fullLevels.sum, all.bin_ns)),
    );
    this.#list.element.hidden = isAlone && (lone !== undefined || all.track_count === 0);
    this.#memory.show(this.#data.memory);
    this.#list.show(all, state, this.#fullLevels.tracks);
    this.#bar.show(state, all, selected, all.track_count > COMPACT_TRACKS);
    this.#paint();
  }

  /** @returns {Span} */
  #limits = () => [0, this.#data?.all.duration_ns ?? 1];

  /** The axis in the state. The current bins are stretched to it until new ones arrive. */
  #axis() {
    const limits = this.#limits();
    const [from, to] = spanFromText(this.#state.axis) ?? limits;
    return /** @type {Span} */ (from < limits[1] ? [from, Math.min(to, limits[1])] : limits);
  }

  #paint() {
    const width = this.#range.element.clientWidth;
    if (!this.#data || !width) return;
    const { all, selected } = this.#data;
    const axis = this.#axis();
    this.#range.set(axis, this.#limits(), spanFromText(this.#state.time));
    const surface = surfaceOf(this.#canvas, width, AXIS_HEIGHT + SUM_HEIGHT);
    paintTimeAxis(surface, axis);
    const bottom = AXIS_HEIGHT + SUM_HEIGHT - 1;
    surface.fill("line-strong", [0, width], [bottom, bottom + 1]);
    const down = /** @type {Span} */ ([AXIS_HEIGHT + 2, bottom]);
    const faded = selectsTracks(this.#state) && selected !== all;
    const full = this.#fullLevels.sum;
    paintLosses(surface, { reply: all, axis, down }, true);
    paintActivity(surface, { reply: all, activity: all.all, axis, down, full, faded });
    if (faded) {
      const ratio = all.unit_weight / all.bin_ns / (selected.unit_weight / selected.bin_ns);
      paintActivity(surface, {
        reply: selected,
        activity: selected.all,
        axis,
        down,
        full: full * ratio,
      });
    }
    this.#memory.paint(axis, width);
    this.#list.paint(this.#state, this.#fullLevels.tracks, axis, width);
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const all = this.#data?.all;
    const index = this.#list.indexUnder(event);
    const track = this.#list.trackAt(index);
    const fraction = this.#range.fractionUnder(event);
    const isOnTrack = event.clientY > this.#canvas.getBoundingClientRect().top + AXIS_HEIGHT;
    const isQuiet = event.buttons !== 0 || !isOnTrack || fraction >= 1 || (index >= 0 && !track);
    if (!all?.bin_ns || isQuiet) return this.#tooltip.hide();
    const full = track ? this.#fullLevels.tracks[index - all.offset] : this.#fullLevels.sum;
    const time = fraction >= 0 ? timeAt(this.#axis(), fraction) : undefined;
    this.#tooltip.show(
      event,
      this.#memory.cardAt(event, time) ?? trackCard(all, track, full, time),
    );
  }

  /** @param {PointerEvent} down */
  #click(down) {
    const index = this.#list.indexUnder(down);
    this.#tooltip.hide();
    if (index >= 0) {
      const adds = down.ctrlKey || down.metaKey || down.pointerType === "touch";
      this.#pick(index, down.shiftKey ? "range" : adds ? "toggle" : "only");
    } else if (this.#range.fractionUnder(down) < 0)
      this.#context.update(selectingTracks(NO_TRACKS));
    else if (!this.#range.isTarget(down)) this.#context.update(selectingTime(""));
  }

  /** @param {Span} axis */
  #moveAxis(axis) {
    const isWhole = lengthOf(axis) >= lengthOf(this.#limits());
    this.#context.update({ axis: isWhole ? "" : textFromSpan(axis) }, "axis");
  }

  /** @param {number} factor @param {number} anchor */
  #magnify(factor, anchor) {
    const shortest = Math.max(10 * (this.#data?.all.period_ns ?? 0), 1000);
    this.#moveAxis(magnified(this.#axis(), factor, Math.max(anchor, 0), this.#limits(), shortest));
  }

  /** @param {number} screens */
  #pan(screens) {
    this.#moveAxis(shifted(this.#axis(), screens * lengthOf(this.#axis()), this.#limits()));
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    const { x, y } = wheelDistance(event);
    this.#tooltip.hide();
    if (this.#isDragging()) return;
    if (event.ctrlKey || event.metaKey)
      this.#magnify(wheelFactor(event), this.#range.fractionUnder(event));
    else if (this.#state.axis && Math.abs(x) > Math.abs(y))
      this.#pan(x / this.#range.element.clientWidth);
    else return;
    event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, shiftKey, ctrlKey, metaKey } = event;
    const { update } = this.#context;
    const list = this.#list;
    const inList = event.target === list.element;
    /** @param {number} direction */
    const sideways = (direction) =>
      shiftKey ? this.#pan(direction / 2) : this.#range.step(direction);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => sideways(-1),
      ArrowRight: () => sideways(1),
      Escape: () => update(hasSelection(this.#state) ? NOTHING_SELECTED : { axis: "" }),
      z: () => update({ axis: this.#state.axis === this.#state.time ? "" : this.#state.time }),
      "+": () => this.#magnify(2, 0.5),
      "=": () => this.#magnify(2, 0.5),
      "-": () => this.#magnify(0.5, 0.5),
    };
    if (event.defaultPrevented) return;
    if (inList && (key === "Enter" || key === " ")) {
      const adds = key === " " || ctrlKey || metaKey;
      this.#pick(list.cursor, shiftKey ? "range" : adds ? "toggle" : "only");
    } else if (isTyping(event)) return;
    else if (Object.hasOwn(actions, key)) actions[key]();
    else if (!(inList && list.move(key))) return;
    event.preventDefault();
  }
}

/** @param {import("../index.js").ViewContext} context @returns {import("../index.js").View<Data>} */
export const createView = (context) => new Timeline(context);
