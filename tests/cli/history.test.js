// The routes of a history, on a folder store. history_sums.test.js checks their totals at large.
import assert from "node:assert/strict";
import { readdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fleetOf, SAMPLE_NS, sendSegments, simulate } from "../support/fleet.js";
import { hearth, until } from "../support/hearth.js";
import {
  getSeries,
  HOUR,
  iso,
  MINUTE,
  postMerge,
  rollUp,
  SECOND,
  selectSamples,
  weightsOfMerge,
  weightsOfSamples,
} from "../support/history.js";
import { pprofWith } from "../support/imports.js";
import { metricsOf } from "../support/operating.js";
import { newStore, serveStore } from "../support/team.js";

const QUIET = ["--access-log", "off"];
const START = Date.parse("2024-03-01T03:10:00Z");
const END = START + 4 * MINUTE;
const SPIKE = START + 2 * MINUTE + 14 * SECOND;
const SMALL = { from: START, to: START + 20 * SECOND, stacks: 10, aligned: 1 };

let team;
let fleet;
before(async () => {
  team = await serveStore(null, newStore(), QUIET);
  fleet = await fleetOf({
    ...{ from: START, to: END, hosts: 3, aligned: 1, stacks: 20, load: 20, every: 20 * SECOND },
    ...{ spike_host: 1, spike_from: SPIKE, spike_to: SPIKE + 3 * SECOND, release: START + MINUTE },
    ...{ gap_host: 2, gap_from: START + MINUTE, gap_to: START + 2 * MINUTE },
  });
  assert.deepEqual(await sendSegments(team, fleet.segments), { 201: fleet.segments.length });
  await rollUp(team);
});
after(() => team.server.stop());

const postSegment = async (server, body, status) =>
  (await server.expect(status, "segments", { method: "POST", body })).error;

test("a chart shows a spike of 3 s on its host, and the merge of it has its stacks and times", async () => {
  const series = await getSeries(team, START, END, "split=host");
  assert.deepEqual([series.step_seconds, series.event.name], [1, "cpu-clock"]);
  const [{ value, weights }] = series.lines;
  const high = weights.flatMap((weight, bin) => (weight > 7e9 ? [START + bin * SECOND] : []));
  assert.deepEqual([value, high], ["host-1", [SPIKE, SPIKE + SECOND, SPIKE + 2 * SECOND]]);

  const merge = await postMerge(team, SPIKE - SECOND, SPIKE + 3 * SECOND, { host: value });
  assert.deepEqual([merge.exact, merge.detail, merge.empty], [true, "samples", false]);
  assert.equal(merge.url, `${team.origin}/p/${merge.id}/`);
  const spike = async (query) =>
    (await weightsOfMerge(team, merge.id, query))["main;handle_retry;planted_spike"];
  assert.deepEqual([await spike(""), await spike("time=0,2")], [24e9, 8e9]);
  assert.ok((await spike("tid=201")) < 24e9);
  await team.get(`profiles/${merge.id}/timeline`);
});

test("a gap is null, and a quiet second is zero", async () => {
  const { lines, total, reporting } = await getSeries(team, START, END + MINUTE, "split=host");
  const gapsOf = (weights) => weights.flatMap((weight, bin) => (weight === null ? [bin] : []));
  const seconds = (from, to) => Array.from({ length: to - from }, (_, second) => from + second);
  const { weights } = lines.find(({ value }) => value === "host-2");
  assert.deepEqual(gapsOf(weights), [...seconds(60, 120), ...seconds(240, 300)]);
  assert.deepEqual(gapsOf(total), seconds(240, 300));
  assert.deepEqual([reporting[0], reporting[60], reporting[240]], [3, 2, 0]);
  const db = await getSeries(team, START, END, "label=service=db&label=host=host-1");
  assert.ok(db.total.includes(0) && !db.total.includes(null));
  const few = await getSeries(team, START, END, "split=host&lines=1&bins=4");
  assert.deepEqual([few.step_seconds, few.lines.length, few.others.count], [60, 1, 2]);
  assert.equal(few.lines[0].weights[0] + few.others.weights[0], few.total[0]);
});

test("a function's cost over time counts its callees unless asked not to", async () => {
  const costs = async (params) => (await getSeries(team, START, END, `bins=4&${params}`)).total;
  assert.deepEqual(await costs("function=handle_retry"), [0, 0, 24e9, 0]);
  assert.deepEqual(await costs("function=handle_retry&self=1"), [0, 0, 0, 0]);
  assert.deepEqual(await costs("function=planted_spike&label=host=host-2"), [0, null, 0, 0]);
});

test("the extent and the labels are those of the data", async () => {
  const extent = await team.get("history");
  assert.deepEqual([extent.from, extent.to].map(Date.parse), [START, END]);
  const valuesOf = async (params) => {
    const { labels } = await team.get(`history/labels?${params}`);
    return Object.fromEntries(labels.map(({ key, values, count }) => [key, [count, ...values]]));
  };
  const all = await valuesOf("");
  assert.deepEqual(Object.keys(all), ["build_id", "host", "service", "version"]);
  assert.deepEqual(all.service, [3, "api", "db", "worker"]);
  const ofHost = await valuesOf(`label=host=host-0&to=${iso(START + MINUTE)}`);
  assert.deepEqual(
    [ofHost.service, ofHost.version],
    [
      [2, "api", "worker"],
      [1, "v1"],
    ],
  );
  assert.deepEqual(ofHost.host, all.host);
  assert.deepEqual(await valuesOf("key=host&contains=T-&limit=1"), { host: [3, "host-0"] });
});

test("merges compare, stay out of the list, and are made once", async () => {
  const [base, newer] = [
    await postMerge(team, START, END, { version: "v1" }),
    await postMerge(team, START, END, { version: "v2" }, { detail: "stacks" }),
  ];
  assert.match(
    JSON.stringify(await team.get(`diff?base=${base.id}&new=${newer.id}`)),
    /added_in_v2/,
  );
  assert.equal((await postMerge(team, START, END, { version: "v1" })).id, base.id);
  const { profiles, total } = await team.get("profiles");
  assert.deepEqual([profiles, total], [[], 0]);
  assert.deepEqual((await team.get("profiles?search=version")).profiles, []);
  const both = await postMerge(team, START, END, { service: "api" });
  assert.match(both.notices.join(), /several builds of api/);
  const none = await postMerge(team, START, END, { service: "'; DROP TABLE profiles; --" });
  assert.deepEqual([none.empty, await weightsOfMerge(team, none.id)], [true, {}]);
  assert.match((await team.get(`profiles/${none.id}`)).name, /^service='; DROP TABLE profiles/);
});

test("an upload takes part for as long as it has a label", async () => {
  const [from, to] = [Date.now() - HOUR, Date.now() + HOUR];
  const totalOf = async (labels) =>
    (await weightsOfMerge(team, (await postMerge(team, from, to, labels)).id)).main;
  const id = await team.add(pprofWith([{ route: "a" }, { route: "b" }]), "label=service=cron");
  await team.add(pprofWith([{}, {}, {}]));
  assert.deepEqual([await totalOf({}), await totalOf({ service: "cron", route: "b" })], [3, 2]);
  const series = await getSeries(team, from, to, "event=cycles/count&split=route");
  assert.deepEqual(
    series.lines.map(({ value }) => value),
    ["b", "a"],
  );
  const body = JSON.stringify({ labels: { service: "batch" } });
  await team.expect(200, `profiles/${id}`, { method: "PATCH", body });
  assert.equal(await totalOf({ service: "cron" }), undefined);
  assert.equal(await totalOf({ service: "batch" }), 3);
  await team.send(`profiles/${id}`, { method: "DELETE" });
  assert.equal(await totalOf({}), undefined);
});

test("wrong segments and queries are refused, and the next segment is taken", async () => {
  const [segment] = fleet.segments;
  assert.match(await postSegment(team, "main;work 1\n", 400), /no segment_id/);
  assert.match(await postSegment(team, segment.subarray(0, -40), 400), /cut short/);
  assert.match(await postSegment(team, Buffer.from([0, 1, 2]), 400), /./);
  await postSegment(team, segment, 200);
  const refusal = async (body) =>
    (await team.expect(400, "merges", { method: "POST", body })).error;
  assert.match(await refusal('{"label": {}}'), /"labels"/);
  assert.match(await refusal('{"from": "yesterday"}'), /from takes a time/);
  assert.match(await refusal('{"from": 5, "to": 4}'), /before/);
  assert.match(await refusal('{"labels": {"run": 5}}'), /'run' takes a string/);
  assert.match((await team.expect(400, "history/series?label=host")).error, /KEY=VALUE/);
});

test("roll-ups that are sharded by host find each host", async () => {
  const from = START + 9 * HOUR;
  const wide = await fleetOf({ ...SMALL, from, to: from + 1, hosts: 40, load: 10 });
  await sendSegments(team, wide.segments);
  await rollUp(team);
  for (const labels of [{}, { host: "host-7" }, { host: ["host-0", "host-39"], service: "api" }]) {
    const { id } = await postMerge(team, from, from + HOUR, labels, { detail: "hosts" });
    const expected = weightsOfSamples(selectSamples(wide.samples, from, from + HOUR, labels));
    assert.deepEqual(await weightsOfMerge(team, id), expected);
  }
});

test("a segment of megabytes is stored whole", async () => {
  const from = START + 5 * HOUR;
  const large = { from, to: from + 1, every: HOUR, load: 500, stacks: 10 };
  const { value: segment } = await simulate(large).next();
  assert.ok(segment.length > 1 << 20);
  await postSegment(team, segment, 201);
  const { total } = await getSeries(team, from, from + HOUR, "bins=6");
  assert.deepEqual(total, Array(6).fill(3e12));
});

test("too many label values, too large a merge and a full quota are refused", async (t) => {
  const limits = ["--max-label-values", "3", "--merge-memory", "4K", "--quota", "40K"];
  const small = await serveStore(t, newStore(), [...QUIET, ...limits]);
  const { segments } = await fleetOf({ ...SMALL, hosts: 4 });
  for (const segment of segments.slice(0, 3)) await postSegment(small, segment, 201);
  assert.match(await postSegment(small, segments[3], 422), /'host' .* more than 3 .*--max-label/);
  await postSegment(small, segments[4], 201);
  const { error } = await postMerge(small, START, END, {}, {}, 422);
  assert.match(error, /more than 4 KiB of memory; choose a shorter range.*--merge-memory/);

  const more = await fleetOf({ ...SMALL, seed: 1, to: START + 4 * MINUTE });
  assert.ok((await sendSegments(small, more.segments, 1))[507] > 0);
  await rollUp(small);
  assert.equal((await metricsOf(small)).hearth_segments_pending, 0);
});

test("a clock that is years ahead lands in its own roll-up, and damage is reported", async (t) => {
  const store = newStore();
  const own = await serveStore(t, store, QUIET);
  const ahead = Date.now() + 20_000 * HOUR;
  const { segments, samples } = await fleetOf({ ...SMALL, from: ahead, to: ahead + 20 * SECOND });
  await postSegment(own, segments[0], 201);
  const folder = join(store, "history");
  const [first] = readdirSync(folder).map((name) => join(folder, name));
  truncateSync(first, statSync(first).size - 20);
  await postSegment(own, segments[1], 201);
  await rollUp(own);
  assert.match(own.server.stderr, /cannot roll up history\/.*cut short/);
  const merge = await postMerge(
    own,
    ahead - 999 * HOUR,
    ahead + 999 * HOUR,
    {},
    { detail: "stacks" },
  );
  assert.equal(merge.exact, false);
  assert.match(merge.notices.join(), /Damaged or missing files were left out/);
  const rest = selectSamples(samples, ahead + 10 * SECOND, ahead + HOUR);
  assert.equal(rest.length * SAMPLE_NS, 10e9);
  assert.deepEqual(await weightsOfMerge(own, merge.id), weightsOfSamples(rest));
});

test("past the last retention everything goes, and a merge says so", async (t) => {
  const own = await serveStore(t, newStore(), [...QUIET, "--keep-days", "1ms"]);
  await postSegment(own, fleet.segments[0], 201);
  await until(async () => (await rollUp(own)).levels.every(({ files }) => !files), "retention");
  await postSegment(own, fleet.segments[0], 200);
  const merge = await postMerge(own, START, END);
  assert.deepEqual([merge.empty, (await own.get("history")).from], [true, null]);
  assert.match(merge.notices.join(), /history before 2024-03-07T00:00:00Z has been deleted/);
});

test("retention needs units, and levels in order", () => {
  const refusal = (...flags) => hearth(["serve", "--store", newStore(), ...flags]).stderr;
  assert.match(refusal("--keep-hours", "30"), /--keep-hours needs a unit/);
  assert.match(refusal("--keep-segments", "9d", "--keep-hours", "2d"), /hours must be at least/);
});
