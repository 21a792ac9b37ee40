// Sample labels and the kinds of events, through import, merge, export and grouping.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertGroupsExport, serveFile } from "../support/api.js";
import { hearth, hearthOk, projectRoot, scratch } from "../support/hearth.js";
import { pprofWith, save, summaryOf } from "../support/imports.js";

const json = (...args) => JSON.parse(hearthOk([...args, "--json"]).stdout);
const first = save(pprofWith([{ zone: "eu", tier: "a" }, { zone: "eu" }, { zone: "us" }, {}]));
const second = save(pprofWith([{ zone: "us" }, { zone: "ap" }]));
const ZONES = { eu: 3, us: 4, "": 8 };

function weightsBy(key, file) {
  const { rows } = json("report", file, "--sort", `label:${key}`).tables[0];
  return Object.fromEntries(rows.map((row) => [row[`label:${key}`], row.self_weight]));
}

function written(...args) {
  const file = join(scratch(), "out");
  hearthOk([...args, "-o", file]);
  return file;
}

test("labels survive import and export", () => {
  for (const file of [
    first,
    written("import", first),
    written("export", first, "--format", "hearth"),
    written("export", first, "--format", "pprof"),
  ]) {
    assert.deepEqual(weightsBy("zone", file), ZONES);
    assert.deepEqual(weightsBy("tier", file), { a: 1, "": 14 });
  }
});

test("a merge keeps each sample's labels", () => {
  assert.deepEqual(weightsBy("zone", written("import", first, second)), { ...ZONES, us: 5, ap: 2 });
});

test("info lists each key with its heaviest values", () => {
  const keys = summaryOf(first).events[0].labels;
  assert.deepEqual(
    keys.map(({ key, weight, values }) => [key, weight, values.map(({ value }) => value)]),
    [
      ["tier", 1, ["a"]],
      ["zone", 7, ["us", "eu"]],
    ],
  );
});

test("diff compares a label's values, and the SVG splits by them", () => {
  const { rows } = json("diff", first, second, "--sort", "label:zone", "--all");
  assert.deepEqual(rows.map(({ self }) => [self.base.weight, self.new.weight]).sort(), [
    [0, 2],
    [3, 0],
    [4, 1],
    [8, 0],
  ]);
  const svg = readFileSync(written("export", first, "--format=svg", "--split=label:zone"), "utf8");
  for (const name of ["eu", "us", "[none]"]) assert.ok(svg.includes(name), name);
});

test("a misspelt key is an error, not a column of nothing", () => {
  const { status, stderr } = hearth(["report", first, "--sort", "label:zoen"]);
  assert.notEqual(status, 0);
  assert.match(stderr, /did you mean zone/);
});

test("a credential in a label is masked in every copy", () => {
  const file = save(pprofWith([{ api_token: "hunter2hunter2" }]));
  assert.deepEqual(weightsBy("api_token", file), { "***": 1 });
  assert.deepEqual(weightsBy("api_token", written("export", file, "--format=pprof")), { "***": 1 });
  assert.doesNotMatch(hearthOk(["script", file]).stdout, /hunter2/);
});

test("each event has a kind, also in a file that stores none", () => {
  const kinds = (file) => summaryOf(file).events.map(({ kind }) => kind);
  assert.deepEqual(kinds(join(projectRoot, "tests/fixtures/version1-wall.hearth")), [
    "sampled",
    "interval",
    "interval",
  ]);
  assert.deepEqual(kinds(written("import", save(pprofWith([{}], "inuse_objects")))), ["snapshot"]);
});

test("a merge adds up allocations, but keeps only the latest snapshot", () => {
  const merged = (type) => {
    const files = [[{}], [{}, {}]].map((samples) => save(pprofWith(samples, type)));
    return summaryOf(written("import", ...files));
  };
  assert.equal(merged("alloc_objects").events[0].weight, 4);
  const { events, notices } = merged("inuse_objects");
  assert.equal(events[0].weight, 3);
  assert.match(notices.map(({ text }) => text).join(), /snapshot.*only the latest/);
});

test("an export of one value's box has that value's samples alone", async (t) => {
  const long = "x".repeat(118);
  const zones = [`${long}1`, `${long}2`, "[none]", "a@b"].map((zone) => ({ zone }));
  const api = await serveFile(t, save(pprofWith([...zones, {}])));
  await assertGroupsExport(api, "label:zone");
  const refused = await api.send("export/folded?group=zone");
  assert.equal(refused.status, 400);
  assert.match(await refused.text(), /group takes a flamegraph's split/);
});
