// The functions and the flamegraph of what is selected, under the chart.

import { isCpuTime } from "../../model/explore/series.js";
import { graphChanges, mergedSpanOf, mergeKeyOf, viewStateOf } from "../../model/explore/state.js";
import { formatRange, isRelative, timeOf } from "../../model/explore/times.js";
import { shortName } from "../../model/names.js";
import { Palette } from "../../model/palette.js";
import { isSome, setSampleWord } from "../../model/sample_word.js";
import { eventOf } from "../../model/summary.js";
import { ApiError, createApi, errorText } from "../../net/api.js";
import { el, fill } from "../../ui/dom.js";
import { createFunctionPicker } from "../../ui/function_picker.js";
import { openMenu } from "../../ui/menu.js";
import { createView as createFlameView } from "../../views/flame.js";
import { makeMerge } from "./merges.js";

/**
 * @typedef {import("../../model/explore/state.js").ExploreState} ExploreState
 * @typedef {import("../../model/summary.js").Summary} Summary
 * @typedef {import("../../views/index.js").Target} Target
 * @typedef {{ key: string, span: import("../../model/fields.js").Span, summary: Summary,
 *   api: import("../../net/api.js").Api, isWidened: boolean }} Loaded
 */

/** @param {import("./page.js").ExploreContext} context */
export function createStacks({ account, store, server, now, open, reload, warn }) {
  /** The server keeps each merge, so one is made only when the user asks for other samples. @type {Loaded | undefined} */
  let loaded;
  /** @type {import("../../model/report.js").Report | undefined} */
  let listed;
  // Splitting by thread or label is left to the merge's own page.
  const summary = { events: [], threads: 0, module_colors: { name: [""], color: [0] } };

  /** @param {Target} target */
  const actionsOn = ({ key = "", name }) => [
    { label: "Cost over time", key: "h", run: () => store.update({ function: key, name }) },
    { label: "Callers and callees", key: "c", run: () => open({ view: "callers", function: key }) },
    { label: "Source", key: "s", run: () => open({ view: "source", function: key }) },
  ];

  /** @param {Target} target @param {import("../../ui/menu.js").Place} place */
  function showMenu(target, place) {
    if (place instanceof Event) place.preventDefault();
    const heading = el("div", { class: "menu-heading" }, el("b", {}, shortName(target.name, 40)));
    if (target.key) openMenu(target.name, heading, [actionsOn(target)], place);
  }

  /** @param {(changes: any, gesture?: string) => void} update @returns {any} */
  const contextWith = (update) => ({
    api: { json: (/** @type {[string, any, AbortSignal]} */ ...args) => loaded?.api.json(...args) },
    summary,
    palette: new Palette(summary),
    update,
    warn,
    openMenu: showMenu,
  });
  const flame = createFlameView(
    contextWith((changes, gesture) => store.update(graphChanges(changes), gesture)),
  );
  const picker = createFunctionPicker(
    contextWith((changes, gesture) => {
      const row = listed?.rows.find(({ key }) => key === changes.function);
      store.update({ ...changes, ...(row && { name: row.symbol }) }, gesture);
    }),
  );
  const views = el("div", { class: "view with-picker" }, picker.element, flame.element);
  const note = el("p", { class: "empty-note", role: "status", hidden: true });
  const caption = el("p", { class: "stacks-caption", hidden: true });
  const attributes = { class: "history-stacks", "aria-label": "Stacks", onkeydown };
  const element = el("section", attributes, caption, views, note);

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const { key, target, ctrlKey, metaKey, altKey, defaultPrevented } = event;
    const isControl = /** @type {Element} */ (target).matches("input, select, button");
    if (defaultPrevented || isControl || ctrlKey || metaKey || altKey) return;
    const view = picker.element.contains(/** @type {Node} */ (target)) ? picker : flame;
    const subject = view.target?.();
    if (view === flame) flame.onKey?.(event);
    if (!subject?.key) return;
    if (key === "." || key === "Enter") {
      event.preventDefault();
      showMenu(subject, subject.at ?? view.element);
    }
    actionsOn(subject)
      .find((action) => action.key === key)
      ?.run();
  }

  /** @param {ExploreState} state @param {AbortSignal} signal @returns {Promise<Loaded>} */
  async function merge(state, signal) {
    const asked = mergedSpanOf(state, now());
    const { id, from, to } = await makeMerge(server, { span: asked, filters: state.label });
    const api = createApi(`${account.address.api}profiles/${id}`, account.token, account.onFailure);
    const span = /** @type {const} */ ([timeOf(from, 0), timeOf(to, 0)]);
    const isWidened = span[0] < asked[0] || span[1] > asked[1];
    return {
      key: mergeKeyOf(state),
      span,
      isWidened,
      api,
      summary: await api.fresh("", {}, signal),
    };
  }

  /** @param {ExploreState} state @param {Loaded} merged */
  function describe(state, { span, isWidened, summary: { notices } }) {
    const caveats = notices.filter(
      ({ kind, text }) =>
        /^history_(damaged|deleted)$/.test(kind) || text.startsWith(`${state.event} is a snapshot`),
    );
    const ages = !state.range && isRelative(state.to);
    fill(
      caption,
      `Stacks of ${formatRange(span)}`,
      isWidened && el("span", { class: "widened" }, "widened to whole roll-ups"),
      ...caveats.map(({ text }) => el("span", {}, text)),
      ages && el("button", { class: "quiet", onclick: () => reload({}) }, "Bring up to date"),
    ).hidden = !ages && !isWidened && caveats.length === 0;
  }

  /** @param {string} text "" shows the views */
  function say(text) {
    fill(note, text).hidden = !text;
    views.inert = Boolean(text);
    caption.hidden ||= Boolean(text);
  }

  /** @param {ExploreState} state @param {AbortSignal} signal */
  async function loadViews(state, signal) {
    const merged = loaded?.key === mergeKeyOf(state) ? loaded : await merge(state, signal);
    if (signal.aborted) return;
    loaded = merged;
    const event = eventOf(merged.summary, state.event);
    const isCharted = event && (state.event ? event.name === state.event : isCpuTime(event));
    if (!isCharted || !isSome(event)) return say("There are no samples in this range.");
    const viewState = viewStateOf(state);
    const [graph, list] = await Promise.all([
      flame.load(viewState, signal),
      picker.load(viewState, signal),
    ]);
    if (signal.aborted) return;
    summary.module_colors = merged.summary.module_colors;
    setSampleWord(event, merged.summary.facts.sample_is);
    say("");
    describe(state, merged);
    listed = list;
    picker.show(viewState, list, state.function);
    flame.show(viewState, graph);
  }

  return {
    element,
    keys: flame.keys ?? [],
    focusSearch: () => flame.element.querySelector("input")?.focus(),
    forget() {
      loaded = undefined;
    },

    /** The stacks of other samples cannot be used while they are replaced. */
    syncState() {
      const state = store.current();
      views.inert ||= loaded?.key !== mergeKeyOf(state);
      flame.syncState(viewStateOf(state));
      picker.syncState(viewStateOf(state));
    },

    /** Shows its own failure. @param {ExploreState} state @param {AbortSignal} signal */
    async load(state, signal) {
      try {
        await loadViews(state, signal).catch((error) => {
          // The server has deleted the merge since.
          if (signal.aborted || !(error instanceof ApiError && error.status === 404)) throw error;
          loaded = undefined;
          return loadViews(state, signal);
        });
      } catch (error) {
        if (!signal.aborted) say(`The stacks could not be shown: ${errorText(error)}`);
      }
    },
  };
}
