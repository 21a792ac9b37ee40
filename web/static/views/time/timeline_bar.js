// The line above the timeline's tracks: what they show, and what is selected.
import { formatAmount, selectedShare, selectionPhrases } from "../../model/activity.js";
import { lossTotals } from "../../model/losses.js";
import { formatSpan } from "../../model/time_span.js";
import { NOTHING_SELECTED, timeSelectionOf } from "../../model/time_state.js";
import { createClockSwitch } from "../../ui/clock_switch.js";
import { el, fill } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { lossKey } from "./track_card.js";

/**
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../model/activity.js").TimelineReply} TimelineReply
 */

const HINT = matchMedia("(hover: none)").matches
  ? "Drag for a time range, tap for threads."
  : "Drag to select a time range. Click a track to select it, with Ctrl or Shift for several.";

/** @param {string} label @param {Record<string, string>} texts @param {(value: any) => void} onPick */
function picker(label, texts, onPick) {
  const options = Object.entries(texts).map(([value, text]) => el("option", { value }, text));
  /** @type {HTMLSelectElement} */
  const select = el(
    "select",
    { "aria-label": label, onchange: () => onPick(select.value) },
    ...options,
  );
  return select;
}

/** @param {State} state */
export const hasSelection = (state) => Object.values(timeSelectionOf(state)).some(Boolean);

/**
 * @param {import("../index.js").ViewContext} context
 * @param {() => State} current
 */
export function createBar(context, current) {
  const { update } = context;
  /** @param {string} text @param {string} title @param {() => Partial<State>} changes */
  const action = (text, title, changes) =>
    el("button", { class: "quiet", title, onclick: () => update(changes()) }, text);
  /** @param {State["timeline"]} size */
  const toggling = (size) => ({ timeline: current().timeline === size ? "compact" : size });
  const onclick = () => update(toggling("closed"));
  const opener = el(
    "button",
    { class: "quiet timeline-opener", onclick },
    icon("down"),
    "Timeline",
  );
  const kinds = { thread: "Threads", process: "Processes", cpu: "CPUs" };
  const kind = picker("Tracks", kinds, (tracks) => update({ tracks, track_filter: "" }));
  const orders = { busiest: "Busiest first", start: "Earliest first" };
  const order = picker("Order of tracks", orders, (value) => update({ track_order: value }));
  /** @type {HTMLInputElement} */
  const filter = el("input", {
    "aria-label": "Filter tracks",
    placeholder: "Filter tracks",
    autocapitalize: "off",
    spellcheck: "false",
    oninput: () => update({ track_filter: filter.value }, "track filter"),
  });
  const more = action("", "Change how many tracks are visible", () => toggling("tall"));
  const status = el("p", { class: "timeline-status", role: "status", "aria-label": "Selection" });
  const zoom = action("Zoom", "Stretch the range over the axis", () => ({
    axis: current().time,
  }));
  zoom.append(el("span", { class: "wide-only" }, " to range"));
  const unzoom = action("Whole axis", "Show the whole recording", () => ({ axis: "" }));
  const clear = action("Clear", "Clear the selection", () => NOTHING_SELECTED);
  clear.prepend(icon("close"));
  const settings = el("div", { class: "timeline-settings" }, kind, order, filter, more);
  const selection = el("div", { class: "timeline-selection" }, status, zoom, unzoom, clear);
  const longKey = el("div", { class: "timeline-long-key wide-only" });
  const losses = el("div", {
    class: "timeline-losses",
    role: "status",
    "aria-label": "Not sampled",
  });
  const clock = createClockSwitch(context);

  return {
    element: el(
      "div",
      { class: "timeline-bar" },
      opener,
      settings,
      clock.element,
      longKey,
      losses,
      selection,
    ),
    /** A place for a legend that does not fit beside the axis. */
    longKey,

    /** @param {State} state */
    syncState(state) {
      const isOpen = state.timeline !== "closed";
      const focused = document.activeElement;
      opener.ariaExpanded = String(isOpen);
      clock.syncState(state);
      kind.value = state.tracks;
      order.value = state.track_order;
      if (filter.value !== state.track_filter) filter.value = state.track_filter;
      fill(more, state.timeline === "tall" ? "Fewer" : "More");
      zoom.hidden = !state.time || state.time === state.axis;
      unzoom.hidden = !state.axis;
      clear.hidden = !hasSelection(state);
      if (focused instanceof HTMLElement && focused.hidden) opener.focus();
    },

    /**
     * @param {State} state @param {TimelineReply} all @param {TimelineReply} selected
     * @param {boolean} overflows whether there are more tracks than the compact form shows
     */
    show(state, all, selected, overflows) {
      settings.hidden = state.timeline === "closed" || !(all.has_threads || all.has_cpus);
      for (const option of kind.options) {
        option.disabled = !(option.value === "cpu" ? all.has_cpus : all.has_threads);
      }
      order.hidden = state.tracks === "cpu" || all.track_count < 2;
      filter.hidden = !overflows && !state.track_filter && document.activeElement !== filter;
      more.hidden = !overflows && state.timeline !== "tall";
      fill(losses, ...lossTotals(all.losses).map(lossKey));
      status.classList.toggle("hint", !hasSelection(state));
      if (!hasSelection(state)) {
        status.title = "";
        fill(status, state.timeline !== "closed" && HINT);
        return;
      }
      const phrases = selectionPhrases(state, all.duration_ns, [...selected.tracks, ...all.tracks]);

      const words = [...phrases, formatAmount(selected, selected.total)];
      fill(status, el("b", {}, selectedShare(selected)), ` selected · ${words.join(" · ")}`);
      status.title = status.textContent ?? "";
    },

    /** @param {import("../../model/fields.js").Span} draft the range that a drag has reached */
    showDraft: (draft) => fill(status, formatSpan(draft)),
  };
}
