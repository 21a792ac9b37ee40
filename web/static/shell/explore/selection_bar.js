// Says what would be merged, and opens or compares it.
import { filterText, mergedSpanOf, withoutKey } from "../../model/explore/state.js";
import { formatRange, rangeOf, rangeText } from "../../model/explore/times.js";
import { errorText } from "../../net/api.js";
import { dropdown, setOptions } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialog.js";
import { el, fill } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { VIEWS } from "../../views/index.js";
import { historyQuery } from "./chart_data.js";
import { chip } from "./query_controls.js";

/** @typedef {import("./page.js").ExploreContext} ExploreContext */

const MAX_VALUES = 1000;

/** @param {string} text @param {() => unknown} onclick */
const menuItem = (text, onclick) => el("button", { class: "menu-item", onclick }, text);

/** Asks for two values of one label, and compares them over the same range. @param {ExploreContext} context */
async function compareValues({ store, server, now, open }) {
  const state = store.current();
  const span = mergedSpanOf(state, now());
  const [key, base, own] = [0, 1, 2].map(() => el("select"));
  const fields = Object.entries({ Label: key, Base: base, New: own }).map(([name, select]) => {
    select.setAttribute("aria-label", name);
    return el("label", { class: "field" }, name, select);
  });
  const note = el("p", { class: "soft", role: "status" }, "Finding the labels…");
  const submit = el("button", { class: "primary", disabled: true }, "Compare");
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    dialog.close();
    /** @param {HTMLSelectElement} side */
    const partOf = ({ value }) => ({
      span,
      filters: [...withoutKey(state.label, key.value), `${key.value}=${value}`],
    });
    open({}, partOf(own), partOf(base));
  }
  const form = el("form", { onsubmit }, note, ...fields, el("footer", {}, submit));
  const dialog = openDialog("Compare two values of a label", "form-dialog", form);
  addEventListener("popstate", () => dialog.close(), { once: true });
  try {
    /** @type {import("./chart_data.js").LabelsReply} */
    const { labels } = await server.fresh("history/labels", {
      ...historyQuery(span, state.label),
      limit: MAX_VALUES,
    });
    const valuesOf = new Map(
      labels.flatMap((each) => (each.count > 1 ? [[each.key, each.values]] : [])),
    );
    const keys = [...valuesOf.keys()];
    if (keys.length === 0) throw new Error("No label has two values in this range.");
    /** @param {string} chosen */
    function list(chosen) {
      const values = valuesOf.get(chosen) ?? [];
      const options = values.map((value) => [value, value]);
      setOptions(base, options, values[values.length - 2]);
      setOptions(own, options, values[values.length - 1]);
    }
    const likeliest = ["version", state.by].find((each) => valuesOf.has(each)) ?? keys[0];
    setOptions(
      key,
      keys.map((each) => [each, each]),
      likeliest,
    );
    key.addEventListener("change", () => list(key.value));
    list(likeliest);
    fill(note, formatRange(span));
    submit.disabled = false;
    key.focus();
  } catch (error) {
    fill(note, errorText(error)).className = "danger";
  }
}

/** @param {ExploreContext} context @param {() => void} zoomIn @param {() => void} focusChart */
export function createSelectionBar(context, zoomIn, focusChart) {
  const { store, now, open } = context;
  const merged = () => mergedSpanOf(store.current(), now());
  /** For a button that then disappears. @param {() => void} action */
  const leaving = (action) => () => {
    focusChart();
    action();
  };

  function compareWithEarlier() {
    const [from, to] = merged();
    const filters = store.current().label;
    open({}, { span: [from, to], filters }, { span: [Math.max(2 * from - to, 1), from], filters });
  }

  function compareWithBase() {
    const { base, base_label, label } = store.current();
    const span = rangeOf(base);
    if (span) open({}, { span: merged(), filters: label }, { span, filters: base_label });
  }

  const setBase = () =>
    store.update({ base: rangeText(merged()), base_label: store.current().label });
  const compare = dropdown(
    "swap",
    "Compare",
    menuItem("With the time just before", compareWithEarlier),
    menuItem("Two values of a label…", () => compareValues(context)),
    menuItem("Set as the base", setBase),
    el(
      "p",
      { class: "menu-note" },
      "Then select another range or other labels to compare with it.",
    ),
  );
  const views = dropdown(
    "down",
    "Open in",
    ...VIEWS.filter(({ id }) => id !== "diff").map(({ id, title }) =>
      menuItem(title, () => open({ view: id })),
    ),
  );
  const chips = el("ul", { class: "chips", "aria-label": "Selection", "aria-live": "polite" });
  const hint = el("p", { class: "soft" }, "Drag in the chart to select a range.");
  const zoom = el("button", { onclick: leaving(zoomIn) }, icon("zoomIn"), "Zoom in");
  const withBase = el("button", { onclick: compareWithBase }, "Compare with the base");
  const opener = el("button", { class: "primary", onclick: () => open({}) }, "Open");
  opener.title = "Open the merge, with all views";
  const actions = el("div", { class: "actions" }, withBase, compare, views, opener);
  let chipsKey = "";

  return {
    element: el("div", { class: "toolbar selection-bar" }, hint, chips, zoom, actions),
    syncState() {
      const state = store.current();
      const [range, base] = [state.range, state.base].map(rangeOf);
      hint.hidden = Boolean(range);
      zoom.hidden = !range;
      withBase.hidden = !base;
      if (chipsKey === JSON.stringify([range, base, state.base_label])) return;
      chipsKey = JSON.stringify([range, base, state.base_label]);
      const clear = leaving(() => store.update({ range: "" }));
      const drop = leaving(() => store.update({ base: "", base_label: [] }));
      const words = base && [`Base: ${formatRange(base)}`, ...state.base_label.map(filterText)];
      const baseChip = words && chip(words.join(", "), "Drop the base", drop);
      baseChip?.classList.add("base");
      fill(chips, baseChip, range && chip(formatRange(range), "Clear the selection", clear));
    },
  };
}
