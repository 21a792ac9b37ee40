// The timechart tab: the toolbar, the tracks, the selection under them, and the keys.

import { showsAllArrows } from "../../draw/timechart_painter.js";
import { countOf, formatCount } from "../../model/format.js";
import { isWallTime } from "../../model/sample_word.js";
import { CORRECTION, selectionOf, UNZOOMED } from "../../model/state.js";
import { clamp, fractionAt, secondsText, spanFromText } from "../../model/time_span.js";
import { NO_TRACKS, selectingTime, selectingTracks } from "../../model/time_state.js";
import { picking, trackKey, trackTitle } from "../../model/timechart.js";
import { createClockSwitch } from "../../ui/clock_switch.js";
import { searchField, toggle } from "../../ui/controls.js";
import { el, fill } from "../../ui/dom.js";
import { noSwitchesMessage } from "../../ui/no_switches.js";
import { createSelectionChips } from "../../ui/selection_chips.js";
import { legendItems, pickedLines, stackButton, taskLabel } from "./cards.js";
import { Tracks } from "./tracks.js";

/**
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../model/timechart.js").TimechartReply} Reply
 * @typedef {import("../index.js").ViewContext} ViewContext
 */

const HINT = matchMedia("(hover: none)").matches
  ? "Pinch to zoom, drag to move, and tap an interval. Drag on the ruler to select a range."
  : "The wheel zooms and dragging moves. Click an interval to select it. Drag on the ruler, or with Shift, to select a range.";

const ORDERS = {
  running: "Ran most first",
  runnable: "Most delayed first",
  io: "Most I/O wait first",
  start: "Earliest first",
};

/** @type {import("../index.js").KeyList} */
const KEYS = [
  ["↑ ↓", "Select a track"],
  ["← →", "Select the interval before or after"],
  ["Enter", "Zoom to it"],
  ["w", "Go to its waker, or from a CPU to its thread"],
  ["+ -", "Zoom"],
  ["Shift+← Shift+→", "Move along the time axis"],
  ["z", "Zoom to the range"],
  ["C", "Collapse or expand the CPUs"],
  ["Escape", "Clear the selection, then the range, then the zoom"],
];

/** The parameters that choose and order tracks. A time range is drawn over them. @param {State} state */
const listingOf = (state) => ({
  ...selectionOf(state),
  event: "",
  time: "",
  window: state.during,
  order: state.lane_order,
  search: state.lane_filter,
  active: state.active,
  cpus: state.cpu_lanes,
});

/** @param {State} state */
const pickOf = ({ lane, moment }) => `${lane} ${moment}`;

/** @param {ViewContext} context @param {Tracks} tracks */
function createToolbar(context, tracks) {
  const { update } = context;
  /** @param {Partial<State>} changes @param {string} [gesture] */
  const relist = (changes, gesture) => update({ ...changes, lane_top: 0 }, gesture);
  /** @param {string} text @param {string} label @param {number} factor */
  const sign = (text, label, factor) =>
    el(
      "button",
      { class: "square", title: label, "aria-label": label, onclick: () => tracks.magnify(factor) },
      text,
    );
  const fit = el(
    "button",
    { title: "Undo all zooming", onclick: () => update({ during: "" }) },
    "Fit",
  );
  const onchange = () => relist({ lane_order: /** @type {State["lane_order"]} */ (order.value) });
  const options = Object.entries(ORDERS).map(([value, text]) => el("option", { value }, text));
  /** @type {HTMLSelectElement} */
  const order = el("select", { "aria-label": "Order of threads", onchange }, ...options);
  const active = toggle("Active only", (on) => relist({ active: on }), {
    class: "checkbox",
    title: "Leave out the threads that only slept in the time on screen",
  });
  const search = searchField("Filter threads", (text) => relist({ lane_filter: text }, "filter"));
  const chips = createSelectionChips(update);
  const clock = createClockSwitch(context);
  const zoom = el(
    "div",
    { class: "timechart-zoom" },
    sign("−", "Zoom out", 0.5),
    sign("+", "Zoom in", 2),
    fit,
  );

  return {
    element: el(
      "div",
      { class: "toolbar" },
      zoom,
      order,
      active.element,
      clock.element,
      chips.element,
      search.element,
    ),
    /** @param {State} state */
    syncState(state) {
      fit.disabled = !state.during;
      order.value = state.lane_order;
      active.set(state.active);
      search.set(state.lane_filter);
      chips.syncState(state);
      clock.syncState(state);
    },
  };
}

/**
 * The link to the flamegraph of the range, or else of the time on screen, and of the selected track.
 * @param {ViewContext} context @param {State} state
 * @param {import("../../model/timechart.js").TrackName | undefined} picked
 */
function flameLink({ summary, linkTo }, state, picked) {
  const sampled = summary.events.filter(({ samples }) => samples);
  if (sampled.length === 0) return undefined;
  const track = picked && { [picked.kind === "cpu" ? "cpu" : "tid"]: String(picked.id) };
  const wallTime = sampled.find(isWallTime);
  const changes = {
    view: "flame",
    ...UNZOOMED,
    ...selectingTime(state.time || state.during),
    ...(track && selectingTracks({ ...NO_TRACKS, ...track })),
    ...(wallTime && { event: wallTime.name }),
  };
  const when = state.time ? "the range" : state.during && "this time";
  const what = [picked && trackTitle(picked), when].filter(Boolean).join(" in ");
  return el("a", linkTo(changes), `Flamegraph${what && ` of ${what}`}`);
}

/** @param {ViewContext} context @returns {import("../index.js").View<Reply | undefined>} */
export function createView(context) {
  const { api, summary, update, warn } = context;
  /** @type {State} */
  let state;
  /** @type {Reply | undefined} */
  let reply;
  let shownPick = "";

  const tracks = new Tracks({
    update,
    followWaker: follow,
    async ask({ track, time, reach }) {
      const query = {
        ...listingOf(state),
        ...picking(track, time),
        reach: secondsText(reach),
        limit: 0,
      };
      return (await api.json("timechart", query)).picked;
    },
  });
  const toolbar = createToolbar(context, tracks);
  const details = el("div", {
    class: "timechart-details",
    role: "status",
    "aria-label": "Selected interval",
  });
  const actions = el("div", { class: "timechart-actions" });
  const legend = el("ul", { class: "timechart-legend", "aria-label": "Legend" });
  const footer = el("div", { class: "timechart-footer" }, details, actions, legend);
  const chart = el("div", { class: "timechart" }, toolbar.element, tracks.element, footer);
  const lacking = el("div", { hidden: true }, noSwitchesMessage());

  /** The selection's details, unless they are those of an earlier one. */
  const picked = () => (pickOf(state) === shownPick ? reply?.picked : undefined);

  /** Where the selection leads: to its waker, or from a CPU to its thread. */
  function lead() {
    const { kind, interval } = picked() ?? {};
    const task = kind === "cpu" ? interval?.thread : interval?.waker;
    if (!interval || !task?.has_lane) return undefined;
    return { task, time: interval.woken_ns ?? Math.round(Number(state.moment) * 1e9) };
  }

  function follow() {
    const { task, time = 0 } = lead() ?? {};
    if (!task) return;
    const unhidden = task.row === undefined && { lane_filter: "", active: false, ...NO_TRACKS };
    update({
      lane: String(task.tid),
      moment: secondsText(time),
      ...tracks.revealing(time),
      ...unhidden,
      ...(!tracks.isInSight(task.row) && { lane_top: 0 }),
    });
  }

  /** @param {number} by tracks, of which headings are passed over */
  function stepTrack(by) {
    const choices = reply?.lanes.filter(trackKey) ?? [];
    const isPicked = (/** @type {Reply["lanes"][number]} */ track) =>
      trackKey(track) === state.lane && (!track.reused || track.row === reply?.picked?.row);
    const at = choices.findIndex(isPicked);
    const first = choices.findIndex(({ row }) => row >= tracks.topRow());
    const track = choices[at < 0 ? first : clamp(at + by, [0, choices.length - 1])];
    if (!track) return;
    const top = clamp(tracks.topRow() + 1, [
      track.row + 2 - tracks.visibleRows(),
      Math.max(track.row, 1),
    ]);
    const time = state.moment ? Math.round(Number(state.moment) * 1e9) : undefined;
    const scrolled = top !== tracks.topRow() + 1 && { lane_top: top };
    update({ ...picking(track, time), ...scrolled }, "track");
  }

  /** @param {number} direction */
  function stepInterval(direction) {
    const track = picked();
    if (!reply || !track) return tracks.pan(direction / 4);
    const [from, to] = track.life_ns ?? [0, reply.duration_ns];
    const span = track.interval?.span_ns;
    const next = span ? (direction < 0 ? span[0] - 1 : span[1]) : tracks.window()[0];
    const time = clamp(next, [from, to - 1]);
    update({ ...picking(track, time), ...tracks.revealing(time) });
  }

  /** Around the selected moment, if that is on screen. @param {number} factor */
  function magnify(factor) {
    const anchor = state.moment ? fractionAt(tracks.window(), Number(state.moment) * 1e9) : -1;
    tracks.magnify(factor, anchor >= 0 && anchor <= 1 ? anchor : 0.5);
  }

  /** @param {import("../../model/fields.js").Span | undefined} span */
  const zoomTo = (span) => span && tracks.zoomTo(span);

  /** @type {Record<string, () => unknown>} */
  const effects = {
    ArrowUp: () => stepTrack(-1),
    ArrowDown: () => stepTrack(1),
    ArrowLeft: () => stepInterval(-1),
    ArrowRight: () => stepInterval(1),
    "Shift+ArrowLeft": () => tracks.pan(-0.25),
    "Shift+ArrowRight": () => tracks.pan(0.25),
    "+": () => magnify(2),
    "=": () => magnify(2),
    "-": () => magnify(0.5),
    Enter: () => zoomTo(picked()?.interval?.span_ns),
    z: () => zoomTo(spanFromText(state.time)),
    w: follow,
    C: () => tracks.toggleCpus(),
    Escape: () =>
      update(
        state.lane ? { lane: "", moment: "" } : state.time ? selectingTime("") : { during: "" },
      ),
  };

  /** The value of `lane_top` that shows the selection if none is given, and leaves no empty space. */
  function topToShow(/** @type {Reply} */ page) {
    const inSight = tracks.visibleRows();
    const row = page.picked?.row;
    const isAway = state.lane_top === 0 && row !== undefined && !tracks.isInSight(row);
    const top = isAway ? row + 1 - (inSight >> 1) : state.lane_top;
    return Math.min(top, Math.max(page.rows - inSight + 1, 1));
  }

  /** These follow the state at once, so that a quick click does not act on the last selection. */
  function showActions() {
    const known = picked();
    const track = known ?? reply?.lanes.find((each) => state.lane && trackKey(each) === state.lane);
    const { task } = lead() ?? {};
    const verb = track?.kind === "cpu" ? "Go to" : "Go to the waker,";
    fill(
      actions,
      known && stackButton(known),
      task && el("button", { onclick: follow }, `${verb} ${taskLabel(task)}`),
      flameLink(context, state, track),
    );
  }

  /** @param {Reply} page */
  function showDetails(page) {
    const { threads, listed_threads } = page;
    const part = listed_threads < threads ? `${formatCount(listed_threads)} of ` : "";
    fill(
      tracks.corner,
      el("span", {}, part + countOf(threads, "thread")),
      el(
        "span",
        { class: "timechart-time" },
        { runnable: "runnable", io: "I/O wait" }[String(state.lane_order)] ?? "running",
      ),
    );
    fill(
      details,
      ...(page.picked ? pickedLines(page.picked, page) : [el("div", { class: "soft" }, HINT)]),
    );
    showActions();
    fill(legend, ...legendItems(page, showsAllArrows(page, tracks.width())));
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const { key, shiftKey, target } = event;
    const effect = (shiftKey && effects[`Shift+${key}`]) || effects[key];
    const isControl = target instanceof Element && target.closest("a, button, summary");
    if (!reply || !effect || (key === "Enter" && isControl)) return;
    event.preventDefault();
    effect();
  }

  // The page passes on the key that leads into the view, in an event that does not bubble.
  tracks.element.addEventListener("keydown", (event) => event.bubbles || onKey(event), true);

  return {
    element: el("div", { class: "view" }, chart, lacking),
    keys: KEYS,
    onKey,

    keysDependOn(asked, key) {
      if (key === "ArrowUp" || key === "ArrowDown")
        return { ...listingOf(asked), window: asked.active && asked.during };
      return ["ArrowLeft", "ArrowRight", "Enter", "w"].includes(key) && pickOf(asked);
    },

    syncState(latest) {
      state = latest;
      chart.hidden = !summary.has_thread_states;
      lacking.hidden = summary.has_thread_states;
      toolbar.syncState(state);
      tracks.syncState(state);
      if (reply) showActions();
    },

    async load({ lane, moment }, signal) {
      if (!summary.has_thread_states) return undefined;
      return api.json(
        "timechart",
        { ...listingOf(state), lane, moment, ...tracks.requestSize() },
        signal,
      );
    },

    show(_, page) {
      reply = page;
      shownPick = pickOf(state);
      if (!page) return;
      if (state.lane && !page.picked) warn(`This profile has no track ${state.lane}.`);
      showDetails(page);
      tracks.show(page);
      const top = topToShow(page);
      if (top !== state.lane_top) update({ lane_top: top }, CORRECTION);
    },
  };
}
