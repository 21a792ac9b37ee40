// A history's series, as rates that can be drawn and read out.
import { formatBareWeight } from "../format.js";
import { clamp } from "../time_span.js";

/**
 * @typedef {import("../fields.js").Span} Span
 * @typedef {(number | null)[]} Bins null is a gap
 * @typedef {{ name: string, unit: string, cpu_time: boolean, snapshot: boolean }} SeriesEvent
 *
 * @typedef {object} SeriesReply
 * @property {number} from_unix
 * @property {number} step_seconds
 * @property {boolean} by_host whether `reporting` counts each host
 * @property {number} unreadable
 * @property {SeriesEvent | null} event
 * @property {Bins} total
 * @property {number[]} reporting
 * @property {{ value: string, weights: Bins }[]} lines
 * @property {{ count: number, weights: Bins }} [others]
 *
 * @typedef {object} Line
 * @property {string} name
 * @property {string} [filter] selects it, unless it is a sum of several
 * @property {Bins} rates
 */

const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** A merge's CPU time has the name that its senders gave it. @param {{ name: string }} event */
export const isCpuTime = ({ name }) => /^((cpu|task)-clock\b|cpu\/\w+seconds$)/.test(name);

export class Series {
  /** @param {SeriesReply} reply @param {string} key of the label that splits it, or "" */
  constructor(reply, key) {
    const { event, others } = reply;
    this.reply = reply;
    this.step = reply.step_seconds;
    /** Time for each second is a number of cores, or of threads. */
    this.isTime = event?.unit === "nanoseconds" && !event.snapshot;
    const divisor = event?.snapshot ? 1 : this.step * (this.isTime ? 1e9 : 1);
    /** @param {Bins} weights */
    const ratesOf = (weights) =>
      weights.map((weight) => (weight === null ? null : weight / divisor));
    this.total = ratesOf(reply.total);
    this.hasData = this.total.some((rate) => rate !== null);
    this.senders = Math.round(Math.max(0, ...reply.reporting));
    /** @type {Line[]} */
    this.lines = reply.lines.map(({ value, weights }) => ({
      name: value || `no ${key}`,
      filter: `${key}=${value}`,
      rates: ratesOf(weights),
    }));
    if (others) this.lines.push({ name: `${others.count} more`, rates: ratesOf(others.weights) });
    if (!key && this.hasData) this.lines.push({ name: "All", rates: this.total });
  }

  /** What the numbers are in. */
  get unit() {
    const { event } = this.reply;
    if (!event) return "";
    if (this.isTime) return event.cpu_time ? "cores" : "seconds a second";
    return event.snapshot ? event.unit : `${event.unit} a second`;
  }

  /** @param {number | null | undefined} rate */
  format(rate) {
    if (typeof rate !== "number") return "no data";
    const unit = this.reply.event?.unit ?? "";
    return this.isTime || (rate < 1000 && unit !== "bytes")
      ? threeDigits.format(rate)
      : formatBareWeight(rate, unit);
  }

  /** The nearest bin. @param {number} time */
  binAt(time) {
    const bin = Math.floor((time - this.reply.from_unix) / this.step);
    return clamp(bin, [0, this.total.length - 1]);
  }

  /** The time from one bin through another, in any order. @param {number} a @returns {Span} */
  spanOf(a, b = a) {
    const { from_unix } = this.reply;
    return [from_unix + Math.min(a, b) * this.step, from_unix + (Math.max(a, b) + 1) * this.step];
  }

  /** Whether some senders have data for the bin, but clearly not all. @param {number} bin */
  isPartial(bin) {
    return this.total[bin] !== null && this.reply.reporting[bin] <= this.senders - 0.5;
  }

  /**
   * The mean and the peak of the bins that overlap a span. The means of lines add up to that of the
   * total, since all leave out just its gaps.
   * @param {Bins} rates @param {Span} span
   */
  measure(rates, [from, to]) {
    const bins = [...rates.keys()].filter((bin) => {
      const [start, end] = this.spanOf(bin);
      return start < to && end > from && this.total[bin] !== null;
    });
    const known = bins.flatMap((bin) => rates[bin] ?? []);
    if (known.length === 0) return undefined;
    return { mean: known.reduce((a, b) => a + b) / bins.length, peak: Math.max(...known) };
  }

  peakBin() {
    return this.total.indexOf(Math.max(...this.total.map((rate) => rate ?? 0)));
  }

  /** Round values from 0 to the top of the axis. @param {boolean} stacked @param {number} most */
  levels(stacked, most) {
    const rates = stacked ? this.total : this.lines.flatMap((line) => line.rates);
    const peak = rates.reduce((/** @type {number} */ a, b) => Math.max(a, b ?? 0), 0) || 1;
    const base = this.reply.event?.unit === "bytes" ? 2 : 10;
    const power = base ** Math.floor(Math.log(peak / most) / Math.log(base));
    const step = power * ([1, 2, 5].find((factor) => power * factor * most >= peak) ?? 10);
    return Array.from({ length: Math.ceil(peak / step) + 1 }, (_, index) => index * step);
  }
}

/** The number of --series-* properties, and so of lines. */
export const COLORS = 10;

/** Gives each line a colour, which it keeps for as long as it is listed. */
export function createColors() {
  /** @type {Map<string | undefined, number>} */
  let slots = new Map();
  return {
    /** @param {Line[]} lines the first ones get a colour if there are too many */
    assign(lines) {
      const filters = [...new Set(lines.flatMap(({ filter }) => filter ?? []))].slice(0, COLORS);
      slots = new Map([...slots].filter(([filter]) => filter && filters.includes(filter)));
      for (const filter of filters.sort().filter((each) => !slots.has(each))) {
        const used = [...slots.values()];
        slots.set(
          filter,
          [...Array(COLORS).keys()].findIndex((slot) => !used.includes(slot)),
        );
      }
    },
    /** The name of a property of theme.css. @param {Line} line */
    of({ filter }) {
      if (slots.size === 0) return "series-0";
      return slots.has(filter) ? `series-${slots.get(filter)}` : "frame-run";
    },
  };
}

/** @typedef {ReturnType<typeof createColors>} Colors */
