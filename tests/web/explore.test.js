import assert from "node:assert/strict";
import { test } from "node:test";
import { createColors, Series } from "../../web/static/model/explore/series.js";
import {
  exploreStateFromQuery,
  labelsOf,
  latestBounds,
  queryFromExploreState,
  withExploreChanges,
} from "../../web/static/model/explore/state.js";
import {
  boundsOf,
  formatRange,
  parseTyped,
  ticksIn,
  timeOf,
} from "../../web/static/model/explore/times.js";

process.env.TZ = "Europe/Berlin";
const time = (text) => Date.parse(text) / 1000;
const NOON = time("2026-03-01T11:00:00Z");

test("the state survives its URL, and a bad field is named", () => {
  const query =
    "?from=now-6h&by=&name=a%26b&self=1&range=2026-03-01T03:12:00Z,2026-03-01T03:12:03Z" +
    "&base_label=v%3D1&label=host%3Da+b&label=pod%3D&function=f&search=x";
  const { state, rejected } = exploreStateFromQuery(query);
  assert.deepEqual([queryFromExploreState(state), rejected], [query, []]);
  assert.equal(withExploreChanges(state, { from: "now-1h" }).range, "");
  const bad = exploreStateFromQuery("?from=soon&range=now,now&label=x");
  assert.deepEqual(bad.rejected, ["label=x", "from=soon", "range=now,now"]);
  assert.equal(
    JSON.stringify(labelsOf(["a=1", "a=2=3", "__proto__="])),
    '{"a":["1","2=3"],"__proto__":[""]}',
  );
});

test("the page opens on the latest data", () => {
  assert.deepEqual(latestBounds([NOON - 60, NOON - 5], NOON), { from: "now-5m", to: "now" });
  assert.deepEqual(latestBounds([0, NOON], NOON + 86_400), {
    from: "2026-03-01T10:00:00Z",
    to: "2026-03-01T11:00:00Z",
  });
});

test("zooming out for years keeps a valid start", () => {
  const { from } = boundsOf([NOON - 3 ** 17, NOON], NOON);
  assert.equal(timeOf(from, NOON), NOON - 3 ** 17);
});

test("typed times are local, and a time of day is the nearest in its direction", () => {
  const cases = [
    ["03:12", -1, "2026-03-01T02:12:00Z"],
    [" 23:00:05 ", -1, "2026-02-28T22:00:05Z"],
    ["12:00", -1, "2026-03-01T11:00:00Z"],
    ["3:12", 1, "2026-03-02T02:12:00Z"],
    ["2026-7-1", 1, "2026-06-30T22:00:00Z"],
    ["2026-03-01 03:12", 1, "2026-03-01T02:12:00Z"],
    ["2026-03-01T03:12:00.5+02:00", 1, "2026-03-01T01:12:00Z"],
    [String(NOON), 1, "2026-03-01T11:00:00Z"],
    ["Now - 2h", 1, "now-2h"],
    ["-90m", 1, "now-90m"],
    ...["", "t", "24:00", "2026-02-30", "1960-01-01", "soon"].map((text) => [text, 1, ""]),
  ];
  for (const [text, direction, bound] of cases)
    assert.equal(parseTyped(text, NOON, direction), bound, text);
  assert.equal(
    formatRange([NOON, NOON + 5403]),
    "2026-03-01 12:00:00 to 13:30:03 (1 h 30 min 3 s)",
  );
});

test("ticks stay at midnight across a change of the clocks", () => {
  const ticks = ticksIn([time("2026-03-27T12:00:00Z"), time("2026-03-31T12:00:00Z")], 80_000);
  assert.deepEqual(
    ticks.map(({ label }) => label),
    ["Mar 28", "Mar 29", "Mar 30", "Mar 31"],
  );
});

test("a gap is left out of a mean, and a zero is not", () => {
  const reply = {
    from_unix: 100,
    step_seconds: 10,
    event: { unit: "nanoseconds", cpu_time: true },
    total: [3e10, null, 0, 6e10],
    reporting: [2, 0, 2, 1],
    lines: [
      { value: "a", weights: [0, null, 0, 6e10] },
      { value: "", weights: [3e10, null, 0, null] },
    ],
  };
  const series = new Series(reply, "host");
  const measures = series.lines.map(({ rates }) => series.measure(rates, [100, 140]));
  assert.deepEqual(measures, [
    { mean: 2, peak: 6 },
    { mean: 1, peak: 3 },
  ]);
  assert.equal(series.measure(series.total, [110, 120]), undefined);
  assert.deepEqual([series.isPartial(1), series.isPartial(3)], [false, true]);
  assert.deepEqual(series.levels(true, 4), [0, 2, 4, 6]);

  const colors = createColors();
  colors.assign(series.lines);
  const before = colors.of(series.lines[0]);
  colors.assign([{ filter: "host=0" }, series.lines[0]]);
  assert.equal(colors.of(series.lines[0]), before);
  assert.notEqual(colors.of({ filter: "host=0" }), before);
});
