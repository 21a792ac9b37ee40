// The lines of the chart, with their mean and peak. Each one filters by its label.
import { rangeOf } from "../../model/explore/times.js";
import { togglingLabel } from "../../model/labels.js";
import { colorSwatch } from "../../ui/cells.js";
import { el, fill } from "../../ui/dom.js";

/**
 * @typedef {import("../../model/explore/series.js").Line} Line
 * @typedef {import("../../model/explore/series.js").Series} Series
 */

/**
 * @param {import("./page.js").ExploreContext} context
 * @param {(name?: string) => void} light makes a line stand out
 */
export function createLegend({ store, colors }, light) {
  /** @type {import("./chart_data.js").ChartData | undefined} */
  let shown;
  const title = el("th");
  const body = el("tbody");
  const head = el("thead", {}, el("tr", {}, title, el("th", {}, "Mean"), el("th", {}, "Peak")));
  const [gap, partial] = Object.entries({
    gap: "No data",
    partial: "Some senders have no data",
  }).map(([name, text]) => el("span", {}, el("span", { class: `swatch ${name}` }), text));
  const marks = el("p", { class: "marks" }, gap, partial);
  const table = el("table", { class: "data-table", "aria-label": "Legend" }, head, body);

  /** @param {Series} series @param {Line} line @param {boolean} isDrawn */
  function rowOf(series, line, isDrawn) {
    const { name, filter } = line;
    const span = rangeOf(store.current().range) ?? shown?.span ?? [0, 0];
    const amounts = series.measure(line.rates, span);
    const content = [colorSwatch(colors.of(line)), el("span", { title: name }, name)];
    const button =
      filter !== undefined &&
      el(
        "button",
        {
          "aria-pressed": String(store.current().label.includes(filter)),
          "data-filter": filter,
          onclick: () => store.update({ label: togglingLabel(store.current(), filter).label }),
        },
        ...content,
      );
    return el(
      "tr",
      { class: !isDrawn && "left-out", onpointerenter: () => light(isDrawn ? name : undefined) },
      el("td", {}, button || el("div", {}, ...content)),
      el("td", {}, series.format(amounts?.mean)),
      el("td", {}, amounts && series.format(amounts.peak)),
    );
  }
  body.addEventListener("pointerleave", () => light());

  /** The rows keep their places while they are switched on and off. */
  function rowsOf(/** @type {import("./chart_data.js").ChartData} */ { series, unfiltered }) {
    const listed = unfiltered?.lines.filter(({ filter }) => filter) ?? [];
    /** @param {Line[]} lines @param {Line} line */
    const twinIn = (lines, line) => lines.find(({ filter }) => filter === line.filter);
    return [
      ...listed.map((line) => {
        const drawn = twinIn(series.lines, line);
        return drawn ? rowOf(series, drawn, true) : rowOf(unfiltered ?? series, line, false);
      }),
      ...series.lines.flatMap((line) => (twinIn(listed, line) ? [] : rowOf(series, line, true))),
    ];
  }

  function syncState() {
    const focused = body.querySelector(":focus")?.getAttribute("data-filter");
    const unit = shown?.series.unit ?? "";
    const words = `${unit}${unit && store.current().range ? " in the selection" : ""}`;
    fill(title, words).title = words;
    fill(body, ...(shown ? rowsOf(shown) : []));
    table.hidden = body.rows.length === 0;
    [...body.querySelectorAll("button")].find(({ dataset }) => dataset.filter === focused)?.focus();
  }

  return {
    element: el("div", { class: "history-legend" }, table, marks),
    syncState,
    /** @param {import("./chart_data.js").ChartData} [data] */
    show(data) {
      shown = data;
      gap.hidden = !data?.series.total.includes(null);
      partial.hidden = !data?.series.total.some((_, bin) => data.series.isPartial(bin));
      light();
      syncState();
    },
  };
}
