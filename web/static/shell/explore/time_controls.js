// Chooses what the chart spans: presets, typed times, and steps.
import { spanOf } from "../../model/explore/state.js";
import {
  boundOf,
  boundsOf,
  endOfDay,
  formatLocal,
  isRelative,
  parseTyped,
  rangeOf,
  timeOf,
} from "../../model/explore/times.js";
import { iconButton, segmented } from "../../ui/controls.js";
import { el, fill } from "../../ui/dom.js";

const PRESETS = Object.fromEntries(
  ["5m", "15m", "1h", "6h", "24h", "7d", "30d"].map((length) => [`now-${length}`, length]),
);
const FORMS = "03:12, 2026-03-01 03:12:30, now-2h or now";

/** @param {string} bound */
const textOf = (bound) => (!bound || isRelative(bound) ? bound : formatLocal(timeOf(bound, 0)));

/** @param {import("./page.js").ExploreContext} context */
export function createTimeControls({ store, now, reload }) {
  let synced = "";
  const presets = segmented("The last", PRESETS, (from) => reload({ from, to: "now" }));
  const [from, to] = ["From", "To"].map((name) =>
    el("input", { "aria-label": name, title: FORMS, autocomplete: "off", spellcheck: "false" }),
  );
  const problem = el("p", { class: "danger", role: "alert", hidden: true });
  const say = (/** @type {string} */ text) => {
    fill(problem, text).hidden = !text;
  };

  /** A field that is unchanged keeps its bound, which its local time may not tell. @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const state = store.current();
    const latest = Math.min(now(), endOfDay(timeOf(state.to, now()) - 1));
    const start =
      from.value === textOf(state.from) ? state.from : parseTyped(from.value, latest, -1);
    if (!start) return say(`“${from.value}” is not a time. Write ${FORMS}.`);
    const near = timeOf(start, now());
    const end = to.value === textOf(state.to) ? state.to : parseTyped(to.value, near, 1);
    if (!end) return say(`“${to.value}” is not a time. Write ${FORMS}.`);
    if (near >= timeOf(end, now())) return say("The start must be before the end.");
    synced = "";
    reload({ from: start, to: end });
  }

  /** Moves the two ends by these parts of the length. @param {number} back @param {number} on */
  function step(back, on) {
    const [start, end] = spanOf(store.current(), now());
    /** @param {number} part */
    const by = (part) => Math.sign(part) * Math.ceil(Math.abs(part) * (end - start));
    if (start < end) store.update(boundsOf([start + by(back), end + by(on)], now()));
  }

  const moves = {
    earlier: () => step(-0.5, -0.5),
    later: () => step(0.5, 0.5),
    zoomOut: () => step(-1, 1),
    zoomIn() {
      const range = rangeOf(store.current().range);
      const [start, end] = spanOf(store.current(), now());
      if (range) store.update({ from: boundOf(range[0]), to: boundOf(range[1]) });
      else if (end - start > 5) step(1 / 3, -1 / 3);
    },
  };
  const later = iconButton("right", "Later", moves.later);
  const live = el("span", { class: "following", title: "The chart refreshes by itself" }, "Live");
  const typed = el(
    "form",
    { class: "typed-times", onsubmit },
    from,
    el("span", { class: "soft" }, "to"),
    to,
    el("button", {}, "Show"),
  );
  const steps = el(
    "div",
    { class: "steps" },
    iconButton("left", "Earlier", moves.earlier),
    iconButton("zoomOut", "Zoom out", moves.zoomOut),
    later,
  );

  return {
    ...moves,
    element: el("div", { class: "time-controls" }, presets.element, steps, typed, live, problem),

    /** What is being typed stays until the bounds change. */
    syncState() {
      const state = store.current();
      presets.set(state.to === "now" ? state.from : "");
      live.hidden = !isRelative(state.to);
      later.disabled = state.to === "now";
      if (synced === `${state.from} ${state.to}`) return;
      synced = `${state.from} ${state.to}`;
      [from.value, to.value] = [state.from, state.to].map(textOf);
      say("");
    },
  };
}
