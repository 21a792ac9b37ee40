// The menu that filters by sample labels, and the bar that lists the active label and command
// filters.
import { formatCount, formatShare } from "../model/format.js";
import { isLabelFilter, labelKey, labelKeysOf, togglingLabel } from "../model/labels.js";
import { shortName } from "../model/names.js";
import { eventOf } from "../model/summary.js";
import { dropdown, iconButton, toggle } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";

/** @typedef {import("../model/state.js").State} State */

/** @param {import("../views/index.js").ViewContext} context @param {() => State} currentState */
export function createLabelFilters({ summary, update, warn }, currentState) {
  /** @param {string} filter */
  const flip = (filter) => update(togglingLabel(currentState(), filter));

  /** @param {import("../model/labels.js").LabelTotals} totals @param {number} whole @param {State} state */
  function section({ key, values, value_count }, whole, state) {
    const listAll = () => update({ view: "report", group: [labelKey(key)], filter: "", page: 1 });
    const all = `${value_count > values.length ? "All " : ""}${formatCount(value_count)} in the report`;
    const items = values.map(({ value, weight }) => {
      const filter = `${key}=${value}`;
      const item = toggle("", () => flip(filter), { class: "menu-item checkbox", title: filter });
      const share = el("small", { class: "soft" }, whole ? formatShare(weight / whole) : "");
      item.element.append(el("span", {}, value), share);
      item.set(state.label.includes(filter));
      return item.element;
    });
    const link = el("button", { class: "quiet soft", onclick: listAll }, all);
    return el("section", { "aria-label": key }, el("header", {}, el("b", {}, key), link), ...items);
  }

  const input = el("input", { placeholder: "key=value", "aria-label": "Label filter" });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    if (!isLabelFilter(input.value)) return warn("Write a label filter as key=value.");
    if (!currentState().label.includes(input.value)) flip(input.value);
    input.value = "";
  }
  const sections = el("div", { class: "label-sections" });
  const form = el("form", { class: "label-form", onsubmit }, input);
  const menu = labelKeysOf(summary).length > 0 && dropdown("tag", "Labels", form, sections);

  /** @param {string} noun @param {string} text @param {() => void} remove */
  function chip(noun, text, remove) {
    const button = iconButton("close", `Remove: ${noun} ${text}`, remove);
    return el("li", { title: text }, `${noun} `, el("b", {}, shortName(text, 48)), button);
  }
  const chips = el("ol", { "aria-label": "Filters" });
  const element = el("div", { class: "filter-bar", hidden: true }, chips);

  let shown = "";
  /** @param {State} state */
  function syncState(state) {
    const wanted = JSON.stringify([state.label, state.comm, state.event]);
    if (wanted === shown) return;
    shown = wanted;
    const { labels = [], weight = 0 } = eventOf(summary, state.event) ?? {};
    fill(sections, ...labels.map((totals) => section(totals, weight, state)));
    element.hidden = state.label.length === 0 && !state.comm;
    fill(
      chips,
      state.comm && chip("Command", state.comm, () => update({ comm: "", page: 1 })),
      ...state.label.map((filter) =>
        filter.indexOf("=") === filter.length - 1
          ? chip("Without label", filter.slice(0, -1), () => flip(filter))
          : chip("Label", filter, () => flip(filter)),
      ),
    );
  }

  return { element, menu, syncState };
}
