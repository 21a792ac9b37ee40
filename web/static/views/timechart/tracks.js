// The ruler and the scrolling tracks with their names. It shows the page that it is given, and turns
// the pointer and the keys into changes of the state.
import { keepPainted } from "../../draw/canvas.js";
import { AXIS_HEIGHT, paintTimeAxis, surfaceOf } from "../../draw/time_axis.js";
import { arrowOf, paintTimechart, TRACK_HEIGHT } from "../../draw/timechart_painter.js";
import { formatDuration } from "../../model/format.js";
import {
  clamp,
  fractionAt,
  lengthOf,
  magnified,
  shifted,
  spanFromText,
  textFromSpan,
  timeAt,
} from "../../model/time_span.js";
import { selectingTime } from "../../model/time_state.js";
import { picking, trackKey, trackTitle } from "../../model/timechart.js";
import { el, fill } from "../../ui/dom.js";
import { watchGestures, wheelDistance, wheelFactor } from "../../ui/drag.js";
import { icon } from "../../ui/icons.js";
import { TimeRange } from "../../ui/time_range.js";
import { trackCard } from "./cards.js";
import { createHover } from "./hover.js";

/**
 * @typedef {import("../../model/fields.js").Span} Span
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../model/timechart.js").Track} Track
 * @typedef {import("../../model/timechart.js").TimechartReply} Reply
 *
 * @typedef {object} TracksOptions
 * @property {import("../index.js").ViewContext["update"]} update
 * @property {Parameters<typeof createHover>[0]} ask
 * @property {() => void} followWaker
 */

const MIN_WINDOW = 100;
/** Tracks are fetched in steps of this many, with that many to spare on each side. */
const ROW_STEP = 8;
const MAX_ROWS = 200;
const MAX_WIDTH = 8192;
/** How far the pointer reaches to each side, in pixels. */
const REACH = 1.5;
const ARROW_REACH = 5;
/**
 * The state whose time is shown beside a thread's name.
 * @type {Record<string, "runnable" | "io">}
 */
const SORTED_STATES = { runnable: "runnable", io: "io" };

/** @param {State | undefined} state */
const topRowOf = (state) => Math.max((state?.lane_top ?? 0) - 1, 0);

export class Tracks {
  /** @type {Reply | undefined} */
  #reply;
  /** The widest reply so far. @type {Reply | undefined} */
  #backdrop;
  /** @type {State | undefined} */
  #state;
  /** The scroll offset, which the element loses when it is detached. */
  #scrolled = 0;
  /** The offset that the last paint gave the element. Its scroll event is not the user's. */
  #placed = 0;
  #asked = "";

  #options;
  #hover;
  #range;
  #requestPaint;
  #ruler = el("canvas", { "aria-hidden": "true" });
  #position = el("div", { class: "timechart-position" });
  #canvas = el("canvas");
  #names = el("ul", { class: "timechart-names", "aria-label": "Tracks" });
  #plot = el("div", { class: "timechart-plot" }, this.#canvas);
  #rows = el("div", { class: "timechart-rows" }, this.#names, this.#plot);
  #scroller = el(
    "div",
    { class: "timechart-scroller", tabindex: "0", role: "application", "aria-label": "Timechart" },
    this.#rows,
  );
  /** Above the names, for the caller to fill. */
  corner = el("div", { class: "timechart-corner" });

  /** @param {TracksOptions} options */
  constructor(options) {
    this.#options = options;
    this.#requestPaint = keepPainted(this.#scroller, () => this.#paint());
    this.#hover = createHover(options.ask, this.#requestPaint);
    this.#range = new TimeRange({
      onDraft: () => this.#hover.hide(),
      onChoose: (range, gesture) => options.update(selectingTime(textFromSpan(range)), gesture),
    });
    const title = "Drag to select a range";
    const ruler = el("div", { class: "timechart-ruler", title }, this.#ruler, this.#position);
    const parts = [this.corner, ruler, this.#scroller, this.#range.element, this.#hover.element];
    this.element = el("div", { class: "timechart-tracks" }, ...parts);
    this.element.style.setProperty("--timechart-track-height", `${TRACK_HEIGHT}px`);
    this.#listen();
  }

  #listen() {
    const { update } = this.#options;
    /** @param {Event} event */
    const isOnRuler = (event) => event.target === this.#ruler || this.#range.isTarget(event);
    watchGestures(this.element, {
      accepts: (down) => down.target === this.#canvas || isOnRuler(down),
      drag: (down) =>
        down.shiftKey || isOnRuler(down) ? this.#range.drag(down) : this.#drag(down),
      click: (down) => {
        if (down.target === this.#ruler) update(selectingTime(""));
        else if (down.target === this.#canvas) this.#click(down);
      },
      pinch: (factor, clientX) => this.magnify(factor, this.#fractionAt(clientX)),
    });
    this.element.addEventListener("dblclick", (event) => this.#zoomUnder(event));
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.#scroller.addEventListener("scroll", () => {
      const { scrollTop, isConnected } = this.#scroller;
      if (isConnected && scrollTop !== this.#placed) this.#scrollTo(scrollTop);
    });
    this.#rows.addEventListener("pointermove", (event) => this.#point(event));
    this.#rows.addEventListener("pointerleave", () => this.#hover.hide());
    this.#names.addEventListener("click", (event) => this.#clickName(this.#trackUnder(event)));
  }

  /** The whole recording. @returns {Span} */
  #limits() {
    return [0, this.#reply?.duration_ns ?? 1];
  }

  /** The time on screen. @returns {Span} */
  window() {
    const limits = this.#limits();
    const [from, to] = spanFromText(this.#state?.during ?? "") ?? limits;
    return from < limits[1] ? [from, Math.min(to, limits[1])] : limits;
  }

  width = () => Math.floor(this.#plot.getBoundingClientRect().width);
  visibleRows = () => Math.max(Math.floor(this.#scroller.clientHeight / TRACK_HEIGHT), 1);
  topRow = () => Math.round(this.#scrolled / TRACK_HEIGHT);

  /** @param {number | undefined} row */
  isInSight(row) {
    return row !== undefined && row >= this.topRow() && row < this.topRow() + this.visibleRows();
  }

  #size() {
    const steps = Math.ceil(this.visibleRows() / ROW_STEP) + 3;
    return {
      width: clamp(this.width(), [1, MAX_WIDTH]),
      offset: Math.max(Math.floor(this.topRow() / ROW_STEP) - 1, 0) * ROW_STEP,
      limit: Math.min(steps * ROW_STEP, MAX_ROWS),
    };
  }

  /** The pixels and the tracks to ask the server for. */
  requestSize() {
    this.#asked = JSON.stringify(this.#size());
    return this.#size();
  }

  /** Stretches the current picture until a more detailed one arrives. @param {State} state */
  syncState(state) {
    if (state.during !== this.#state?.during) this.#hover.hide();
    this.#state = state;
    if (topRowOf(state) !== this.topRow()) this.#scrolled = topRowOf(state) * TRACK_HEIGHT;
    this.#requestPaint();
  }

  /** Paints before it returns. @param {Reply} reply */
  show(reply) {
    const widest = this.#backdrop?.window_ns;
    if (!widest || lengthOf(reply.window_ns) >= lengthOf(widest)) this.#backdrop = reply;
    this.#reply = reply;
    fill(this.#names, ...reply.lanes.map((track) => this.#nameOf(track, reply)));
    this.#paint();
    const resting = this.#hover.resting();
    if (resting) this.#point(resting);
  }

  /** @param {Track} track @param {Reply} reply */
  #nameOf(track, reply) {
    const isCpu = track.kind.startsWith("cpu");
    const sorted = isCpu ? undefined : SORTED_STATES[this.#state?.lane_order ?? ""];
    const time = sorted ? track.ns[sorted] : (track.ns.running ?? 0) + (track.ns.other ?? 0);
    const item = el(
      "li",
      {
        class: `${track.kind}${track.nested ? " nested" : ""}`,
        "aria-current": track.row === reply.picked?.row && "true",
      },
      track.kind === "cpus" && icon(reply.cpus_open ? "down" : "right"),
      el("span", { class: "timechart-title" }, trackTitle(track)),
      el("span", { class: "timechart-id" }, !isCpu && String(track.id)),
      el("span", { class: "timechart-time" }, time ? formatDuration(time) : ""),
    );
    item.style.top = `${track.row * TRACK_HEIGHT}px`;
    return item;
  }

  #paint() {
    const [reply, backdrop] = [this.#reply, this.#backdrop];
    const width = this.width();
    if (!reply || !backdrop || !width) return;
    const window = this.window();
    // This keeps a whole track at the top even when scrolled to the end.
    const spare = this.#scroller.clientHeight % TRACK_HEIGHT;
    this.#rows.style.height = `${reply.rows * TRACK_HEIGHT + spare}px`;
    this.#scroller.scrollTop = this.#scrolled;
    this.#placed = this.#scroller.scrollTop;
    const scene = {
      reply,
      backdrop,
      window,
      scrolled: this.#placed,
      hovered: this.#hover.found(),
    };
    paintTimechart(this.#canvas, width, this.#scroller.clientHeight, scene);
    paintTimeAxis(surfaceOf(this.#ruler, width, AXIS_HEIGHT), window);
    this.#range.set(window, this.#limits(), spanFromText(this.#state?.time ?? ""));
    this.element.style.setProperty("--plot-width", `${width}px`);
    this.#position.hidden = lengthOf(window) === reply.duration_ns;
    this.#position.style.left = `${(100 * window[0]) / reply.duration_ns}%`;
    this.#position.style.width = `${(100 * lengthOf(window)) / reply.duration_ns}%`;
    if (this.#asked !== JSON.stringify(this.#size())) {
      this.requestSize();
      this.#options.update({}, "move");
    }
  }

  /** @param {number} pixels */
  #scrollTo(pixels) {
    const most = this.#scroller.scrollHeight - this.#scroller.clientHeight;
    this.#scrolled = clamp(pixels, [0, most]);
    this.#placed = Number.NaN;
    this.#requestPaint();
    if (this.topRow() !== topRowOf(this.#state))
      this.#options.update({ lane_top: this.topRow() + 1 }, "move");
  }

  /** The changes that put a span on screen. @param {Span} span */
  showing(span) {
    return { during: lengthOf(span) >= lengthOf(this.#limits()) ? "" : textFromSpan(span) };
  }

  /** The changes that bring a time on screen, if it is not. @param {number} time */
  revealing(time) {
    const window = this.window();
    if (time >= window[0] && time < window[1]) return {};
    return this.showing(shifted(window, time - timeAt(window, 0.5), this.#limits()));
  }

  /** @param {number} factor @param {number} anchor the fraction of the width that stays put */
  magnify(factor, anchor = 0.5) {
    const span = magnified(this.window(), factor, anchor, this.#limits(), MIN_WINDOW);
    this.#options.update(this.showing(span), "move");
  }

  /** @param {number} widths @param {Span} from */
  pan(widths, from = this.window()) {
    const span = shifted(from, widths * lengthOf(from), this.#limits());
    this.#options.update(this.showing(span), "move");
  }

  /** Zooms so that the span fills most of the screen. @param {Span} span */
  zoomTo([from, to]) {
    const margin = Math.ceil(Math.max((to - from) / 8, MIN_WINDOW / 2));
    const limits = this.#limits();
    this.#options.update(this.showing([clamp(from - margin, limits), clamp(to + margin, limits)]));
  }

  /** @param {number} clientX */
  #fractionAt(clientX) {
    return clamp((clientX - this.#plot.getBoundingClientRect().left) / this.width(), [0, 1]);
  }

  /** Returns a fractional row. @param {MouseEvent} event */
  #rowUnder({ clientY }) {
    return (clientY - this.#rows.getBoundingClientRect().top) / TRACK_HEIGHT;
  }

  /** @param {MouseEvent} event */
  #trackUnder(event) {
    const row = Math.floor(this.#rowUnder(event));
    return this.#reply?.lanes.find((track) => track.row === row);
  }

  /** Whether it is on the selected interval's arrow, outside its own track. @param {MouseEvent} event */
  #isOnArrow(event) {
    const arrow = arrowOf(this.#reply?.picked);
    if (!arrow) return false;
    const away = this.#fractionAt(event.clientX) - fractionAt(this.window(), arrow.time);
    const row = Math.floor(this.#rowUnder(event));
    const isBetween = row >= Math.min(...arrow.rows) && row <= Math.max(...arrow.rows);
    return Math.abs(away * this.width()) <= ARROW_REACH && isBetween && row !== arrow.rows[1];
  }

  /** @param {MouseEvent} event */
  #point(event) {
    const [reply, track] = [this.#reply, this.#trackUnder(event)];
    const isOnPlot = event.target === this.#canvas;
    const isOnArrow = isOnPlot && this.#isOnArrow(event);
    this.#canvas.classList.toggle("over-arrow", isOnArrow);
    if (!reply || !track || event.buttons) return this.#hover.hide();
    if (isOnArrow) return this.#hover.say(event, el("span", {}, "Click to go to the waker"));
    if (!isOnPlot || !trackKey(track)) return this.#hover.say(event, trackCard(track, reply));
    const window = this.window();
    const time = timeAt(window, this.#fractionAt(event.clientX));
    const reach = Math.ceil((REACH * lengthOf(window)) / this.width());
    this.#hover.point({ event, reply, track, time, reach });
  }

  /** @param {PointerEvent} down */
  #click(down) {
    const track = this.#trackUnder(down);
    this.#scroller.focus({ preventScroll: true });
    if (this.#isOnArrow(down)) return this.#options.followWaker();
    if (!track || !trackKey(track)) return this.#options.update({ lane: "", moment: "" });
    const time = timeAt(this.window(), this.#fractionAt(down.clientX));
    const [from, to] = this.#hover.interval()?.span_ns ?? [time, time + 1];
    this.#options.update(picking(track, clamp(time, [from, to - 1])));
  }

  /**
   * Zooms to the selected interval, which the first click may not have fetched yet.
   * @param {MouseEvent} event
   */
  async #zoomUnder(event) {
    const [reply, track] = [this.#reply, this.#trackUnder(event)];
    const time = Number(this.#state?.moment) * 1e9;
    if (!reply || !track || !trackKey(track) || this.#fractionAt(event.clientX) === 0) return;
    const place = () => String([this.#state?.view, this.#state?.during, this.#state?.moment]);
    const before = place();
    const picked = await this.#options
      .ask({ event, reply, track, time: Math.round(time), reach: 0 })
      .catch(() => undefined);
    if (picked?.interval && place() === before) this.zoomTo(picked.interval.span_ns);
  }

  toggleCpus() {
    const wanted = this.#state?.cpu_lanes;
    const isOpen = wanted === "auto" ? this.#reply?.cpus_open : wanted === "open";
    this.#options.update({ cpu_lanes: isOpen ? "closed" : "open" });
  }

  /** @param {Track | undefined} track */
  #clickName(track) {
    const { update } = this.#options;
    if (!track) return;
    if (track.kind === "cpus") this.toggleCpus();
    else if (track.kind === "process")
      update({ pid: this.#state?.pid ? "" : String(track.id), lane_top: 0 });
    else if (
      trackKey(track) === this.#state?.lane &&
      (!track.reused || track.row === this.#reply?.picked?.row)
    )
      update({ lane: "", moment: "" });
    else update(picking(track));
  }

  /** @param {PointerEvent} down @returns {import("../../ui/drag.js").Drag} */
  #drag(down) {
    const [window, scrolled] = [this.window(), this.#scrolled];
    return {
      move: ({ clientX, clientY }) => {
        this.pan((down.clientX - clientX) / this.width(), window);
        this.#scrollTo(scrolled + down.clientY - clientY);
      },
      end: () => {},
    };
  }

  /** Over the names, the wheel scrolls as usual. @param {WheelEvent} event */
  #wheel(event) {
    if (this.#fractionAt(event.clientX) === 0) return;
    event.preventDefault();
    const { x, y } = wheelDistance(event);
    if (event.shiftKey) this.#scrollTo(this.#scrolled + (y || x));
    else if (Math.abs(x) > Math.abs(y)) this.pan(x / this.width());
    else this.magnify(wheelFactor(event), this.#fractionAt(event.clientX));
  }
}
