// The chart, in which a pointer or the keyboard selects whole bins.
import { keepPainted } from "../../draw/canvas.js";
import { paintSeries } from "../../draw/series_painter.js";
import { formatRange, rangeOf, rangeText } from "../../model/explore/times.js";
import { clamp, timeAt } from "../../model/time_span.js";
import { colorSwatch } from "../../ui/cells.js";
import { el, fill, isTyping } from "../../ui/dom.js";
import { watchGestures } from "../../ui/drag.js";
import { createTooltip } from "../../ui/tooltip.js";

/**
 * @typedef {import("../../model/fields.js").Span} Span
 * @typedef {import("../../model/explore/series.js").Series} Series
 */

/** @type {import("../../views/index.js").KeyList} */
export const CHART_KEYS = [
  ["← →", "Select the previous or next bin"],
  ["Shift ← →", "Extend the selection"],
  ["Home End", "The first or last bin"],
  ["p", "Select the peak"],
  ["Escape", "Clear the selection"],
  ["Enter", "Open the merge"],
];

/** @param {import("./page.js").ExploreContext} context */
export function createChart({ store, colors, open }) {
  /** @type {{ series: Series, span: Span } | undefined} */
  let shown;
  /** @type {string | undefined} */
  let lit;
  /** The time that stays while Shift extends the selection. */
  let anchor = 0;
  const canvas = el("canvas", { "aria-hidden": "true" });
  const [base, selection, cursor] = ["base", "selection", "cursor"].map((name) =>
    el("div", { class: `band ${name}`, hidden: true }),
  );
  const note = el("p", { class: "soft", role: "status" });
  const tooltip = createTooltip();
  const attributes = { class: "plot", tabindex: "0", role: "application", "aria-label": "Chart" };
  const plot = el("div", { ...attributes, onkeydown }, base, selection, cursor, note);
  const element = el("div", { class: "history-chart" }, canvas, plot, tooltip.element);

  function paint() {
    const box = new DOMRect(plot.offsetLeft, plot.offsetTop, plot.offsetWidth, plot.offsetHeight);
    const scene = shown && { ...shown, colors, lit, stacked: store.current().chart === "stacked" };
    if (box.width) paintSeries(canvas, element.getBoundingClientRect(), box, scene);
  }
  keepPainted(element, paint);

  /** @param {HTMLElement} band @param {Span | undefined} range */
  function place(band, range) {
    const [from, to] = shown?.span ?? [0, 0];
    band.hidden = !range || range[1] <= from || range[0] >= to;
    if (!range) return;
    band.style.left = `${(100 * Math.max(range[0] - from, 0)) / (to - from)}%`;
    band.style.right = `${(100 * Math.max(to - range[1], 0)) / (to - from)}%`;
  }

  function syncState() {
    if (!isDragging()) place(selection, rangeOf(store.current().range));
    place(base, rangeOf(store.current().base));
    paint();
  }

  /** @param {MouseEvent} event */
  function timeUnder({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    return timeAt(shown?.span ?? [0, 0], clamp((clientX - left) / width, [0, 0.9999]));
  }

  /** @param {number} a @param {number} b two times */
  const binsAround = (a, b) => shown?.series.spanOf(shown.series.binAt(a), shown.series.binAt(b));

  /** @param {Span | undefined} range @param {string} [gesture] */
  const select = (range, gesture) => range && store.update({ range: rangeText(range) }, gesture);

  const isDragging = watchGestures(plot, {
    drag(down) {
      const start = timeUnder(down);
      /** @type {Span | undefined} */
      let draft;
      return {
        move(event) {
          draft = binsAround(start, timeUnder(event));
          place(selection, draft);
        },
        end: (finished) => (finished ? select(draft) : syncState()),
      };
    },
    click: (down) => select(binsAround(timeUnder(down), timeUnder(down))),
  });

  /** @param {Series} series @param {number} bin */
  function cardOf(series, bin) {
    /** @param {Node | string} name @param {number | null} rate */
    const row = (name, rate) => [el("dt", {}, name), el("dd", {}, series.format(rate))];
    const lines = series.lines.length > 1 && series.total[bin] !== null ? series.lines : [];
    const rows = [...lines]
      .sort((a, b) => (b.rates[bin] ?? -1) - (a.rates[bin] ?? -1))
      .flatMap((line) =>
        row(el("span", {}, colorSwatch(colors.of(line)), line.name), line.rates[bin]),
      );
    const { by_host, reporting } = series.reply;
    const senders = `${Number(reporting[bin].toFixed(1))} of ${series.senders} senders have data here.`;
    return el(
      "div",
      { class: "bin-card" },
      el("b", {}, formatRange(series.spanOf(bin))),
      el("dl", {}, ...rows, ...row(`Total ${series.unit}`, series.total[bin])),
      series.isPartial(bin) &&
        el("p", { class: "partial" }, by_host ? senders : "Some senders have no data here."),
    );
  }

  function leave() {
    tooltip.hide();
    cursor.hidden = true;
  }
  plot.addEventListener("pointerleave", leave);
  plot.addEventListener("pointermove", (event) => {
    if (!shown || event.pointerType === "touch") return;
    const bin = shown.series.binAt(timeUnder(event));
    place(cursor, shown.series.spanOf(bin));
    tooltip.show(event, cardOf(shown.series, bin));
  });

  /** @param {Series} series @param {KeyboardEvent} event */
  function selectByKey(series, { key, shiftKey }) {
    const range = rangeOf(store.current().range);
    const [first, last] = range ? [series.binAt(range[0]), series.binAt(range[1] - 1)] : [];
    const fixed = series.binAt(anchor) === last ? last : first;
    const moving = fixed === first ? last : first;
    const end = series.total.length - 1;
    const bins = new Map([
      ["ArrowLeft", ((shiftKey ? moving : first) ?? end + 1) - 1],
      ["ArrowRight", ((shiftKey ? moving : last) ?? -1) + 1],
      ["Home", 0],
      ["End", end],
      ["p", series.peakBin()],
    ]);
    const wanted = bins.get(key);
    if (wanted === undefined) return false;
    const bin = clamp(wanted, [0, end]);
    const other = shiftKey ? (fixed ?? bin) : bin;
    anchor = series.spanOf(other)[0];
    select(series.spanOf(other, bin), "keys");
    return true;
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (isTyping(event)) return;
    if (event.key === "Enter") open({});
    else if (event.key === "Escape") store.update({ range: "" });
    else if (!shown || !selectByKey(shown.series, event)) return;
    event.preventDefault();
  }

  return {
    element,
    syncState,
    focus: () => plot.focus(),

    /** @param {import("./chart_data.js").ChartData} [data] */
    show(data) {
      shown = data;
      leave();
      fill(note, data && !data.series.hasData && "No data in this range.");
      syncState();
    },

    /** @param {string} [name] a line's */
    light(name) {
      lit = name;
      paint();
    },
  };
}
