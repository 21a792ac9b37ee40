// The requests behind the chart and its controls.
import { COLORS, Series } from "../../model/explore/series.js";
import { withoutKey } from "../../model/explore/state.js";

/**
 * @typedef {import("../../model/fields.js").Span} Span
 * @typedef {import("../../model/explore/state.js").ExploreState} ExploreState
 * @typedef {{ labels: { key: string, values: string[], count: number }[],
 *   events: import("../../model/explore/series.js").SeriesEvent[] }} LabelsReply
 *
 * @typedef {object} ChartData
 * @property {Span} span
 * @property {Series} series
 * @property {Series} [unfiltered] with the lines that the legend has switched off
 * @property {LabelsReply} [choices] without values
 */

const BINS = 400;
const BINS_OF_FUNCTION = 150;

/** @param {Span} span @param {readonly string[]} filters */
export const historyQuery = ([from, to], filters) => ({
  from,
  to,
  labels: filters.map((filter) => /** @type {[string, string]} */ (["label", filter])),
});

/**
 * @param {import("../../net/api.js").Api} server @param {ExploreState} state @param {Span} span
 * @param {AbortSignal} signal @returns {Promise<ChartData>}
 */
export async function loadChart(server, state, span, signal) {
  if (span[0] >= span[1]) throw new Error("The start must be before the end.");
  const options = {
    event: state.event,
    split: state.by,
    function: state.function,
    self: state.function !== "" && state.self,
    bins: state.function ? BINS_OF_FUNCTION : BINS,
    lines: COLORS,
  };
  /** @param {readonly string[]} filters */
  async function seriesOf(filters) {
    const query = { ...historyQuery(span, filters), ...options };
    return new Series(await server.fresh("history/series", query, signal), state.by);
  }
  const others = withoutKey(state.label, state.by);
  // These two read more than the chart does, and may be refused where it is not.
  const extra = () => undefined;
  const [series, unfiltered, choices] = await Promise.all([
    seriesOf(state.label),
    others.length < state.label.length ? seriesOf(others).catch(extra) : undefined,
    server
      .fresh("history/labels", { ...historyQuery(span, state.label), limit: 0 }, signal)
      .catch(extra),
  ]);
  return { span, series, unfiltered, choices };
}
