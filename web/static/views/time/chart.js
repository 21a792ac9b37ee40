// The flame chart tab: the thread picker, zoom buttons and search, around the chart.

import { trackTitle } from "../../model/activity.js";
import { ChartTree } from "../../model/chart_tree.js";
import { NONE } from "../../model/flame_tree.js";
import { formatCount, formatShare } from "../../model/format.js";
import { samplesWord } from "../../model/sample_word.js";
import { CORRECTION, selectionOf, WHOLE } from "../../model/state.js";
import { textFromSpan } from "../../model/time_span.js";
import { selectingTime } from "../../model/time_state.js";
import { el, fill } from "../../ui/dom.js";
import { CHART_KEYS, FlameChart } from "../../ui/flame_chart.js";
import { createSearch, withSearch } from "../../ui/flame_search.js";
import { untimedMessage } from "./untimed.js";

/**
 * @typedef {import("../index.js").ViewContext} ViewContext
 * @typedef {import("../../model/chart_tree.js").ChartReply} ChartReply
 * @typedef {{ reply: ChartReply, searchError: string, query: object }} Data
 */

/** @param {ViewContext["update"]} update */
function createThreadPicker(update) {
  const onchange = () => update({ thread: element.value, span: "", call: "" });
  /** @type {HTMLSelectElement} */
  const element = el("select", { class: "chart-threads", "aria-label": "Thread", onchange });
  return {
    element,
    /** @param {ChartReply} reply */
    show({ thread, threads, thread_count, total }) {
      element.hidden = !thread;
      // A growing profile must not reorder the list under a user who is choosing from it.
      if (!thread || (document.activeElement === element && element.value === String(thread.id)))
        return;
      const offered = threads.some(({ id }) => id === thread.id) ? threads : [...threads, thread];
      const options = offered.map((each) => {
        const process = each.process === each.name ? "" : ` in ${each.process}`;
        const text = `${trackTitle(each)}${process} · ${formatShare(each.weight / total.weight)}`;
        return el("option", { value: String(each.id) }, text);
      });
      const others = thread_count - offered.length;
      const rest = `${formatCount(others)} more: select them in the timeline`;
      fill(element, ...options, others > 0 && el("option", { disabled: true }, rest));
      element.value = String(thread.id);
    },
  };
}

/** @param {ViewContext} context @returns {import("../index.js").View<Data>} */
export function createView({ api, palette, update, warn, openMenu }) {
  /** @type {ChartTree | undefined} */
  let tree;
  /** The reply that chose the thread, which need not be fetched again. @type {Data | undefined} */
  let chosen;
  const chart = new FlameChart({ palette, onMove: update, onMenu: openMenu });
  const search = createSearch(update, chart);
  const picker = createThreadPicker(update);
  /** @param {string} text @param {string} label @param {() => void} onclick */
  const sign = (text, label, onclick) =>
    el("button", { class: "square", title: label, "aria-label": label, onclick }, text);
  const reset = el(
    "button",
    { title: "Undo all zooming", onclick: () => update({ span: "" }) },
    "Fit",
  );
  const zoom = el(
    "div",
    { class: "chart-zoom" },
    sign("−", "Zoom out", () => chart.magnify(0.5)),
    sign("+", "Zoom in", () => chart.magnify(2)),
    reset,
  );
  function selectTime() {
    const box = chart.selected;
    update(selectingTime(textFromSpan(box === NONE ? chart.window() : tree?.timeOf(box))));
  }
  const title = "Make this the time range of every view";
  const choose = el("button", { class: "quiet", title, onclick: selectTime });
  const toolbar = el("div", { class: "toolbar" }, picker.element, zoom, choose, search.element);
  const untimed = el("div", { hidden: true }, untimedMessage());

  /** @param {import("../../model/state.js").State} state */
  function syncChoose({ span }) {
    const hasCall = chart.selected !== NONE;
    choose.hidden = !span && !hasCall;
    fill(choose, hasCall ? "Select this call's time" : "Select this time");
  }

  return {
    element: el("div", { class: "view graph-view" }, toolbar, chart.element, untimed),

    syncState(state) {
      search.syncState(state);
      chart.syncState(state);
      reset.disabled = !state.span;
      syncChoose(state);
    },

    async load(state, signal) {
      const query = {
        ...selectionOf(state),
        thread: state.thread,
        window: state.span,
        ...chart.requestSize(),
      };
      const known = chosen;
      chosen = undefined;
      const key = { ...query, search: state.search, regex: state.regex };
      if (known && JSON.stringify(known.query) === JSON.stringify(key)) return known;
      const data = await withSearch(state, (text) =>
        api.json("chart", { ...query, ...text }, signal),
      );
      return { ...data, query: key };
    },

    show(state, data) {
      const { reply, searchError } = data;
      toolbar.hidden = chart.element.hidden = reply.duration_ns === 0;
      untimed.hidden = !toolbar.hidden;
      if (toolbar.hidden) return;
      const thread = String(reply.thread?.id ?? state.thread);
      // Which thread is busiest changes with the selection and as a profile grows, so the URL names it.
      if (thread !== state.thread) {
        chosen = { ...data, query: { ...data.query, thread } };
        if (state.thread) {
          warn(
            `Thread ${state.thread} has no ${samplesWord()} in this selection, so the busiest is shown.`,
          );
        }
        return update(state.thread ? { thread, call: "" } : { thread }, CORRECTION);
      }
      if (tree?.chart !== reply) tree = new ChartTree(reply);
      picker.show(reply);
      chart.show(tree);
      syncChoose(state);
      search.show(
        tree,
        { ...state, window: WHOLE, selected: tree.key[chart.selected] },
        searchError,
      );
    },

    target: () => chart.target(),
    keysDependOn: ({ search, regex }) => [search, regex],
    keys: [...CHART_KEYS, ["n N", "Next and previous match"], ["Escape", "Undo all zooming"]],

    onKey({ key }) {
      if (key === "Escape") update({ span: "", call: "" });
      if (key === "n" || key === "N") search.step(key === "n" ? 1 : -1);
    },
  };
}
