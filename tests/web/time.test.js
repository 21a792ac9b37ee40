import assert from "node:assert/strict";
import { test } from "node:test";
import { formatLevel, fullLevelsOf } from "../../web/static/model/activity.js";
import { HeatGrid } from "../../web/static/model/heat_grid.js";
import { parseIds, toggleIds } from "../../web/static/model/id_list.js";
import { queryFromState, stateFromQuery } from "../../web/static/model/state.js";
import {
  formatSpan,
  formatStep,
  magnified,
  spanFromText,
  textFromSpan,
  ticksOf,
} from "../../web/static/model/time_span.js";
import { NO_TRACKS } from "../../web/static/model/time_state.js";
import { pickTracks } from "../../web/static/model/track_picks.js";

test("the state of the time views survives the URL, and wrong values are rejected", () => {
  const query =
    "?time=0.5,&pid=7&tid=8-9,12&cpu=0&timeline=tall&tracks=cpu&track_order=start" +
    "&track_filter=a+b&axis=0,2&thread=8&span=1.000000001,1.5&call=3,1.25";
  const { state, rejected } = stateFromQuery(query);
  assert.deepEqual([queryFromState(state), rejected], [query, []]);
  const wrong = {
    time: [",", "2,1", "1", "1,1", "-1,2", "1e3,2e3", "0,0.0000000001", "0,9999999999"],
    tid: ["1,", "3-2", "1-", "4294967296", "0x1"],
    thread: ["1,2", "-1"],
    call: ["1", "1,x"],
  };
  for (const [name, values] of Object.entries(wrong)) {
    const pairs = values.map((value) => `${name}=${value}`);
    assert.deepEqual(
      pairs.flatMap((pair) => stateFromQuery(pair).rejected),
      pairs,
    );
  }
});

test("times keep every nanosecond, and read well from microseconds to hours", () => {
  assert.equal(textFromSpan(spanFromText("0,36000.000000001")), "0,36000.000000001");
  assert.equal(textFromSpan([10e9, 100e9]), "10,100");
  assert.equal(formatSpan([0.5e9, 1.2e9]), "0.50 s to 1.20 s (700 ms)");
  assert.equal(formatSpan([3725.5e9, 3726e9]), "1:02:05.50 to 1:02:06.00 (500 ms)");
  assert.deepEqual([20e6, 2.4e9, 120e9].map(formatStep), ["20 ms", "2.4 s", "2 min"]);
  const labels = (axis, least) => ticksOf(axis, least).map(({ label }) => label);
  assert.deepEqual(labels([0, 0.2e9], 0.04e9), ["0", "0.05 s", "0.10 s", "0.15 s"]);
  assert.deepEqual(labels([0, 150e9], 50e9), ["0", "1:00", "2:00"]);
  assert.deepEqual(labels([1, 7200e9], 1000e9), ["30:00", "1:00:00", "1:30:00"]);
});

test("magnifying keeps the anchor in place, within the limits", () => {
  const limits = [0, 8000];
  assert.deepEqual(magnified(limits, 2, 0.25, limits, 10), [1000, 5000]);
  assert.deepEqual(magnified([7000, 8000], 0.5, 0, limits, 10), [6000, 8000]);
  assert.deepEqual(magnified([100, 200], 0.001, 0.5, limits, 10), limits);
  assert.deepEqual(magnified([100, 120], 100, 0, limits, 10), [100, 110]);
});

test("lists of ids join into ranges and split again", () => {
  assert.equal(parseIds("9,3-5,6,4"), "3-6,9");
  assert.equal(toggleIds("0-4000000000", [0, 7]), "1-6,8-4000000000");
  assert.equal(toggleIds("1,3", [1, 2]), "1-3");
  assert.equal(toggleIds("5", [5]), "");
});

test("a selection goes by pid until it mixes processes and threads", async () => {
  const tidsOf = async ({ pid }) => ({ 10: [10, 11], 20: [20, 22] })[pid];
  const pick = (current, kind, id, mode) =>
    pickTracks({ pid: "", tid: "", cpu: "", ...current }, [{ kind, id }], mode, tidsOf);
  assert.deepEqual(await pick({ pid: "10" }, "process", 20, "toggle"), { pid: "10,20" });
  assert.deepEqual(await pick({ pid: "10" }, "thread", 11, "toggle"), { pid: "", tid: "10" });
  assert.deepEqual(await pick({ tid: "11" }, "process", 20, "toggle"), {
    pid: "",
    tid: "11,20,22",
  });
  assert.deepEqual(await pick({ tid: "11" }, "cpu", 0, "only"), { ...NO_TRACKS, cpu: "0" });
  assert.deepEqual(await pick({ tid: "11" }, "thread", 11, "only"), NO_TRACKS);
});

test("a full track is whole CPUs, or a round part of one if all is quiet", () => {
  const activity = (level, more) => ({
    user: [level],
    kernel: [],
    jit: [],
    idle: [],
    id: 1,
    ...more,
  });
  const tracks = [activity(1400), activity(2050, { threads: 8 })];
  const reply = { clock: true, event: { name: "cpu-clock" }, all: activity(4600), tracks };
  assert.deepEqual(fullLevelsOf(reply, 4), { sum: 4000, tracks: [1000, 2000] });
  const quiet = { ...reply, all: activity(42), tracks: [activity(3)] };
  assert.deepEqual(fullLevelsOf(quiet, 4), { sum: 50, tracks: [50] });
  const words = [3, 850, 2500].map((level) => formatLevel(reply, level, 1e6));
  assert.deepEqual(words, ["<1% of a CPU", "85% of a CPU", "2.5 CPUs"]);
  assert.equal(formatLevel({ ...reply, event: { name: "time" } }, 4000, 1), "4 threads");
  const cycles = { clock: false, unit_weight: 6e6, event: { unit: "count" } };
  assert.equal(formatLevel(cycles, 500, 1e6), "3G events/s");
});

test("ticks fall on round times of day, and a time rounds into the next day", () => {
  const start = new Date(2026, 2, 1, 23, 59, 58, 250).getTime() * 1e6;
  assert.deepEqual(ticksOf([0, 3e9], 1e9, start), [
    { time: 0.75e9, label: "23:59:59" },
    { time: 1.75e9, label: "00:00:00" },
    { time: 2.75e9, label: "00:00:01" },
  ]);
  assert.equal(formatSpan([1.749e9, 2.749e9], start), "00:00:00.00 to 00:00:01.00 (1.00 s)");
});

test("a heatmap of waits spreads its colours over the levels that occur", () => {
  const level = [0, ...Array(18).fill(198000), 200000];
  const gridOf = (measure) =>
    new HeatGrid({ event: { measure }, rows: 5, cells: { samples: level, level } }, Infinity);
  const heats = (grid) => [0, 1, 19].map((cell) => grid.heatOf(cell));
  assert.deepEqual(heats(gridOf("off_cpu")), [undefined, 0, 1]);
  assert.deepEqual(heats(gridOf("cpu_time")), [undefined, 0.99, 1]);
});
