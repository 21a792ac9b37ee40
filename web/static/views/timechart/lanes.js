// The ruler and the scrolling lanes with their names. It shows the page that it is given, and turns
// the pointer and the keys into changes of the state.
import { keepPainted } from "../../draw/canvas.js";
import { AXIS_HEIGHT, paintTimeAxis, surfaceOf } from "../../draw/time_axis.js";
import { arrowOf, LANE_HEIGHT, paintTimechart } from "../../draw/timechart_painter.js";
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
import { laneKey, laneTitle, picking } from "../../model/timechart.js";
import { el, fill } from "../../ui/dom.js";
import { watchGestures, wheelDistance, wheelFactor } from "../../ui/drag.js";
import { icon } from "../../ui/icons.js";
import { TimeRange } from "../../ui/time_range.js";
import { laneCard } from "./cards.js";
import { createHover } from "./hover.js";

/**
 * @typedef {import("../../model/fields.js").Span} Span
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../model/timechart.js").Lane} Lane
 * @typedef {import("../../model/timechart.js").TimechartReply} Reply
 *
 * @typedef {object} LanesOptions
 * @property {import("../index.js").ViewContext["update"]} update
 * @property {Parameters<typeof createHover>[0]} ask
 * @property {() => void} followWaker
 */

const SHORTEST_WINDOW = 100;
/** Lanes are fetched in steps of this many, with that many to spare on each side. */
const ROW_STEP = 8;
const MOST_ROWS = 200;
const MOST_WIDTH = 8192;
/** How far the pointer reaches to each side, in pixels. */
const REACH = 1.5;
const ARROW_REACH = 5;
/** The state whose time stands beside a thread's name. @type {Record<string, "runnable" | "io">} */
const SORTED_STATES = { runnable: "runnable", io: "io" };

export class Lanes {
  /** @type {Reply | undefined} */
  #reply;
  /** The widest reply so far. @type {Reply | undefined} */
  #backdrop;
  /** @type {State | undefined} */
  #state;
  /** The element forgets it when it leaves the page. */
  #scrolled = 0;
  #asked = "";

  #options;
  #hover;
  #range;
  #requestPaint;
  #ruler = el("canvas", { "aria-hidden": "true" });
  #position = el("div", { class: "lanes-position" });
  #canvas = el("canvas");
  #names = el("ul", { class: "lane-names", "aria-label": "Lanes" });
  #plot = el("div", { class: "lane-plot" }, this.#canvas);
  #rows = el("div", { class: "lane-rows" }, this.#names, this.#plot);
  #scroller = el(
    "div",
    { class: "lane-scroller", tabindex: "0", role: "application", "aria-label": "Timechart" },
    this.#rows,
  );
  /** Above the names, for the caller to fill. */
  corner = el("div", { class: "lanes-corner" });

  /** @param {LanesOptions} options */
  constructor(options) {
    this.#options = options;
    this.#requestPaint = keepPainted(this.#scroller, () => this.#paint());
    this.#hover = createHover(options.ask, this.#requestPaint);
    this.#range = new TimeRange({
      onDraft: () => this.#hover.hide(),
      onChoose: (range, gesture) => options.update(selectingTime(textFromSpan(range)), gesture),
    });
    const title = "Drag to select a range";
    const ruler = el("div", { class: "lanes-ruler", title }, this.#ruler, this.#position);
    const parts = [this.corner, ruler, this.#scroller, this.#range.element, this.#hover.element];
    this.element = el("div", { class: "lanes" }, ...parts);
    this.element.style.setProperty("--lane-height", `${LANE_HEIGHT}px`);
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
    this.#scroller.addEventListener("scroll", () => this.#scrollTo(this.#scroller.scrollTop));
    this.#rows.addEventListener("pointermove", (event) => this.#point(event));
    this.#rows.addEventListener("pointerleave", () => this.#hover.hide());
    this.#names.addEventListener("click", (event) => this.#clickName(this.#laneUnder(event)));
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
  rowsInSight = () => Math.max(Math.floor(this.#scroller.clientHeight / LANE_HEIGHT), 1);
  #topRow = () => Math.round(this.#scrolled / LANE_HEIGHT);

  #size() {
    const steps = Math.ceil(this.rowsInSight() / ROW_STEP) + 3;
    return {
      width: clamp(this.width(), [1, MOST_WIDTH]),
      offset: Math.max(Math.floor(this.#topRow() / ROW_STEP) - 1, 0) * ROW_STEP,
      limit: Math.min(steps * ROW_STEP, MOST_ROWS),
    };
  }

  /** The pixels and the lanes to ask the server for. */
  sizeToAsk() {
    this.#asked = JSON.stringify(this.#size());
    return this.#size();
  }

  /** Stretches what is at hand until the finer picture arrives. @param {State} state */
  reflect(state) {
    if (state.during !== this.#state?.during) this.#hover.hide();
    this.#state = state;
    if (state.lane_top - 1 !== this.#topRow()) this.#scrolled = (state.lane_top - 1) * LANE_HEIGHT;
    this.#requestPaint();
  }

  /** Paints before it returns. @param {Reply} reply */
  show(reply) {
    const widest = this.#backdrop?.window_ns;
    if (!widest || lengthOf(reply.window_ns) >= lengthOf(widest)) this.#backdrop = reply;
    this.#reply = reply;
    fill(this.#names, ...reply.lanes.map((lane) => this.#nameOf(lane, reply)));
    this.#paint();
    const resting = this.#hover.resting();
    if (resting) this.#point(resting);
  }

  /** @param {Lane} lane @param {Reply} reply */
  #nameOf(lane, reply) {
    const isCpu = lane.kind.startsWith("cpu");
    const sorted = isCpu ? undefined : SORTED_STATES[this.#state?.lane_order ?? ""];
    const time = sorted ? lane.ns[sorted] : (lane.ns.running ?? 0) + (lane.ns.other ?? 0);
    const item = el(
      "li",
      {
        class: `${lane.kind}${lane.nested ? " nested" : ""}`,
        "aria-current": lane.row === reply.picked?.row && "true",
      },
      lane.kind === "cpus" && icon(reply.cpus_open ? "down" : "right"),
      el("span", { class: "lane-title" }, laneTitle(lane)),
      el("span", { class: "lane-id" }, !isCpu && String(lane.id)),
      el("span", { class: "lane-time" }, time ? formatDuration(time) : ""),
    );
    item.style.top = `${lane.row * LANE_HEIGHT}px`;
    return item;
  }

  #paint() {
    const [reply, backdrop] = [this.#reply, this.#backdrop];
    const width = this.width();
    if (!reply || !backdrop || !width) return;
    const window = this.window();
    // So that the end of the scrolling, too, has a whole lane at the top.
    const spare = this.#scroller.clientHeight % LANE_HEIGHT;
    this.#rows.style.height = `${reply.rows * LANE_HEIGHT + spare}px`;
    this.#scroller.scrollTop = this.#scrolled;
    const scene = {
      reply,
      backdrop,
      window,
      scrolled: this.#scroller.scrollTop,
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
      this.sizeToAsk();
      this.#options.update({}, "move");
    }
  }

  /** @param {number} pixels */
  #scrollTo(pixels) {
    const most = this.#scroller.scrollHeight - this.#scroller.clientHeight;
    this.#scrolled = clamp(pixels, [0, most]);
    this.#requestPaint();
    const lane_top = this.#topRow() + 1;
    if (lane_top !== this.#state?.lane_top) this.#options.update({ lane_top }, "move");
  }

  /** The changes that put a span on screen. @param {Span} span */
  showing(span) {
    return { during: lengthOf(span) >= lengthOf(this.#limits()) ? "" : textFromSpan(span) };
  }

  /** Those that bring a time on screen, if it is not. @param {number} time */
  revealing(time) {
    const window = this.window();
    if (time >= window[0] && time < window[1]) return {};
    return this.showing(shifted(window, time - timeAt(window, 0.5), this.#limits()));
  }

  /** @param {number} factor @param {number} anchor the fraction of the width that stays put */
  magnify(factor, anchor = 0.5) {
    const span = magnified(this.window(), factor, anchor, this.#limits(), SHORTEST_WINDOW);
    this.#options.update(this.showing(span), "move");
  }

  /** @param {number} widths @param {Span} from */
  pan(widths, from = this.window()) {
    const span = shifted(from, widths * lengthOf(from), this.#limits());
    this.#options.update(this.showing(span), "move");
  }

  /** Fills most of the screen with it. @param {Span} span */
  zoomTo([from, to]) {
    const margin = Math.ceil(Math.max((to - from) / 8, SHORTEST_WINDOW / 2));
    const limits = this.#limits();
    this.#options.update(this.showing([clamp(from - margin, limits), clamp(to + margin, limits)]));
  }

  /** @param {number} clientX */
  #fractionAt(clientX) {
    return clamp((clientX - this.#plot.getBoundingClientRect().left) / this.width(), [0, 1]);
  }

  /** With its fraction. @param {MouseEvent} event */
  #rowUnder({ clientY }) {
    return (clientY - this.#rows.getBoundingClientRect().top) / LANE_HEIGHT;
  }

  /** @param {MouseEvent} event */
  #laneUnder(event) {
    const row = Math.floor(this.#rowUnder(event));
    return this.#reply?.lanes.find((lane) => lane.row === row);
  }

  /** Whether it is on the selected interval's arrow, outside its own lane. @param {MouseEvent} event */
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
    const [reply, lane] = [this.#reply, this.#laneUnder(event)];
    const isOnPlot = event.target === this.#canvas;
    const isOnArrow = isOnPlot && this.#isOnArrow(event);
    this.#canvas.classList.toggle("over-arrow", isOnArrow);
    if (!reply || !lane || event.buttons) return this.#hover.hide();
    if (isOnArrow) return this.#hover.say(event, el("span", {}, "Click to go to the waker"));
    if (!isOnPlot || !laneKey(lane)) return this.#hover.say(event, laneCard(lane, reply));
    const window = this.window();
    const time = timeAt(window, this.#fractionAt(event.clientX));
    const reach = Math.ceil((REACH * lengthOf(window)) / this.width());
    this.#hover.point({ event, reply, lane, time, reach });
  }

  /** @param {PointerEvent} down */
  #click(down) {
    const lane = this.#laneUnder(down);
    this.#scroller.focus({ preventScroll: true });
    if (this.#isOnArrow(down)) return this.#options.followWaker();
    if (!lane || !laneKey(lane)) return this.#options.update({ lane: "", moment: "" });
    const time = timeAt(this.window(), this.#fractionAt(down.clientX));
    const [from, to] = this.#hover.interval()?.span_ns ?? [time, time + 1];
    this.#options.update(picking(lane, clamp(time, [from, to - 1])));
  }

  /** To the selected interval, which the first click may not have fetched yet. @param {MouseEvent} event */
  async #zoomUnder(event) {
    const [reply, lane] = [this.#reply, this.#laneUnder(event)];
    const time = Number(this.#state?.moment) * 1e9;
    if (!reply || !lane || !laneKey(lane) || this.#fractionAt(event.clientX) === 0) return;
    const picked = await this.#options
      .ask({ event, reply, lane, time: Math.round(time), reach: 0 })
      .catch(() => undefined);
    if (picked?.interval) this.zoomTo(picked.interval.span_ns);
  }

  /** @param {Lane | undefined} lane */
  #clickName(lane) {
    const { update } = this.#options;
    if (!lane) return;
    if (lane.kind === "cpus") update({ cpu_lanes: this.#reply?.cpus_open ? "closed" : "open" });
    else if (lane.kind === "process")
      update({ pid: this.#state?.pid ? "" : String(lane.id), lane_top: 1 });
    else if (lane.row === this.#reply?.picked?.row) update({ lane: "", moment: "" });
    else update(picking(lane));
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
