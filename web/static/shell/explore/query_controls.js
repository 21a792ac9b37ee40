// Chooses what is charted: the event, the labels, the split and one function.
import { filterText, spanOf } from "../../model/explore/state.js";
import { formatCount } from "../../model/format.js";
import { isLabelFilter, togglingLabel } from "../../model/labels.js";
import { shortName } from "../../model/names.js";
import { errorText } from "../../net/api.js";
import {
  dropdown,
  iconButton,
  searchField,
  segmented,
  setOptions,
  toggle,
} from "../../ui/controls.js";
import { el, fill } from "../../ui/dom.js";
import { historyQuery } from "./chart_data.js";

/**
 * @typedef {import("./page.js").ExploreContext} ExploreContext
 * @typedef {import("./chart_data.js").LabelsReply} LabelsReply
 */

const VALUES_LISTED = 8;
const VALUES_FOUND = 50;

/** @param {string} text @param {string} removal the button's name @param {() => void} remove */
export const chip = (text, removal, remove) =>
  el(
    "li",
    { class: "chip" },
    el("span", { title: text }, text),
    iconButton("close", removal, remove),
  );

/** Lists the values in the chart's span, and searches them. @param {ExploreContext} context */
function createLabelMenu({ store, server, now }) {
  let loading = new AbortController();
  const sections = el("div", { class: "label-sections" });
  const field = searchField("Find a value, or type KEY=VALUE", (text) => {
    field.set(text);
    load();
  });
  const menu = dropdown("tag", "Labels", field.element, sections);
  /** @param {string} filter */
  const toggleFilter = (filter) =>
    store.update({ label: togglingLabel(store.current(), filter).label });

  /** @param {LabelsReply["labels"][number]} label */
  function sectionOf({ key, values, count }) {
    const items = values.map((value) => {
      const filter = `${key}=${value}`;
      const pressed = String(store.current().label.includes(filter));
      const onclick = () => toggleFilter(filter);
      const attributes = { class: "menu-item", "aria-pressed": pressed, title: filter, onclick };
      return el("button", attributes, el("span", {}, value));
    });
    const rest = count - values.length;
    return el(
      "section",
      { "aria-label": key },
      el("header", {}, el("b", {}, key)),
      ...items,
      rest > 0 && el("p", { class: "menu-note" }, `Search to find the other ${formatCount(rest)}.`),
    );
  }

  async function load() {
    loading.abort();
    loading = new AbortController();
    const { signal } = loading;
    const state = store.current();
    const [, key = "", contains] = /^(?:([^=]+)=)?(.*)$/s.exec(field.input.value.trim()) ?? [];
    const query = { ...historyQuery(spanOf(state, now()), state.label), key, contains };
    const limit = key || contains ? VALUES_FOUND : VALUES_LISTED;
    const note = (/** @type {string} */ text) => [el("p", { class: "menu-note" }, text)];
    sections.inert = true;
    const content = await server.fresh("history/labels", { ...query, limit }, signal).then(
      (/** @type {LabelsReply} */ { labels }) =>
        labels.length > 0 ? labels.map(sectionOf) : note("No such label is in this range."),
      (error) => note(errorText(error)),
    );
    if (!signal.aborted) fill(sections, ...content).inert = false;
  }

  menu.addEventListener("open", () => {
    field.set("");
    field.input.focus();
    load();
  });
  field.input.addEventListener("keydown", (event) => {
    const filter = field.input.value.trim();
    const closes = event.key === "Escape" || (event.key === "Enter" && isLabelFilter(filter));
    if (!closes) return;
    event.preventDefault();
    if (event.key === "Enter" && !store.current().label.includes(filter)) toggleFilter(filter);
    const button = /** @type {HTMLElement} */ (menu.firstElementChild);
    button.focus();
    button.click();
  });
  return menu;
}

/** @param {ExploreContext} context */
export function createQueryControls(context) {
  const { store } = context;
  /** @type {LabelsReply} */
  let choices = { labels: [], events: [] };
  /** @type {HTMLSelectElement} */
  const event = el("select", {
    "aria-label": "Event",
    onchange: () => store.update({ event: event.value }),
  });
  /** @type {HTMLSelectElement} */
  const by = el("select", {
    "aria-label": "Split by",
    onchange: () => store.update({ by: by.value }),
  });
  const style = segmented("Chart style", { stacked: "Stacked", lines: "Lines" }, (chart) =>
    store.update({ chart }),
  );
  const self = toggle("Self only", (on) => store.update({ self: on }), {
    class: "checkbox",
    title: "Leave out what the function calls",
  });
  const menu = createLabelMenu(context);
  const chips = el("ul", { class: "chips", "aria-label": "Filters" });
  let chipsKey = "";

  /** The focus must not be lost with the button. @param {import("../../model/explore/state.js").Changes} changes */
  function remove(changes) {
    menu.querySelector("button")?.focus();
    store.update(changes);
  }

  /** @param {string} filter */
  const filterChip = (filter) =>
    chip(filterText(filter), `Remove the filter ${filter}`, () =>
      remove({ label: store.current().label.filter((other) => other !== filter) }),
    );

  function syncState() {
    const state = store.current();
    const others = choices.events.filter(({ cpu_time }) => !cpu_time);
    setOptions(event, [["", "CPU time"], ...others.map(({ name }) => [name, name])], state.event);
    const keys = new Set([...choices.labels.map(({ key }) => key), state.by].filter(Boolean));
    setOptions(by, [["", "No split"], ...[...keys].map((key) => [key, `By ${key}`])], state.by);
    style.set(state.chart);
    self.set(state.self);
    self.element.hidden = !state.function;
    const name = state.function && shortName(state.name || state.function, 48);
    if (chipsKey === JSON.stringify([state.label, name])) return;
    chipsKey = JSON.stringify([state.label, name]);
    const all = () => remove({ function: "", name: "", self: false });
    fill(
      chips,
      ...state.label.map(filterChip),
      name && chip(`In ${name}`, "Chart all functions", all),
    );
  }

  return {
    element: el(
      "div",
      { class: "toolbar query-controls" },
      event,
      by,
      menu,
      chips,
      self.element,
      style.element,
    ),
    syncState,
    /** @param {LabelsReply | undefined} reply */
    show(reply) {
      choices = reply ?? choices;
      syncState();
    },
  };
}
