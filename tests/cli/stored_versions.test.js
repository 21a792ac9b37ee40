// What a release wrote must open whole in every later one. The fixtures are never made again.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { heapOf } from "../support/heap.js";
import { hearthOk, projectRoot } from "../support/hearth.js";
import {
  getSeries,
  MINUTE,
  postMerge,
  weightsOfFolded,
  weightsOfMerge,
} from "../support/history.js";
import { Profile } from "../support/profile.js";
import { share } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";

test("a version 1 file has its stacks, times, counters, code and source", () => {
  const file = join(projectRoot, "tests/fixtures/version1.hearth");
  const profile = new Profile(file);
  const { events, finished, facts, embedded } = profile.info;
  assert.deepEqual(
    [finished, facts.command, events[0].weight],
    [true, "./hot_lines 60", 607607607],
  );
  const counts = [/;main;work;$/, ";work;folded_in;", ";work;callee;"].map((path) =>
    profile.count(path),
  );
  assert.deepEqual(counts, [361, 122, 123]);
  assert.deepEqual([embedded.code_bytes, embedded.source_bytes], [1022, 781]);
  assert.match(hearthOk(["info", "-i", file]).stdout, /294 +context-switches/);

  const { source } = JSON.parse(hearthOk(["annotate", "-i", file, "work", "--json"]).stdout);
  assert.equal(source[0].lines.find(({ text }) => text.includes("calling")).total_samples, 123);
  const samples = hearthOk([
    "script",
    "-i",
    file,
    "-G",
    "--reltime",
    "--ns",
    "-F",
    "cpu,time",
  ]).stdout;
  assert.equal(samples.trimEnd().split("\n").at(-1), "[000]     1.112483297:");
});

test("a version 1 file of --wall has its states, waits and wake-ups", () => {
  const file = join(projectRoot, "tests/fixtures/version1-wall.hearth");
  const ask = (...args) => JSON.parse(hearthOk([...args, "-i", file, "--json"]).stdout);
  const { thread_time, events } = ask("info");
  assert.deepEqual(Object.values(thread_time), [21662885, 4236822, 164491329, 0, 0]);
  assert.deepEqual(
    events.map(({ weight }) => weight),
    [20202020, 168728151, 190391036],
  );
  assert.deepEqual(
    ask("sched", "latency", "-p").rows.map((row) => [row.comm, row.switches, row.max_delay_ns]),
    [
      ["waiter", 7, 2768045],
      ["holder", 3, 45237],
    ],
  );
  assert.equal(ask("sched", "timehist", "-w").wakeups.length, 7);
});

test("a version 1 file of --heap has its allocations, and the frees that its snapshots need", () => {
  const { sites } = heapOf(join(projectRoot, "tests/fixtures/version1-heap.hearth"));
  const [early, spike, late] = [30 << 20, 50 << 20, 10 << 20];
  assert.deepEqual(sites("alloc-bytes"), { early, spike, late });
  assert.deepEqual(sites("alloc-count"), { early: 1, spike: 1, late: 1 });
  assert.deepEqual(sites("live-bytes"), { late });
  assert.deepEqual(sites("peak-bytes"), { early, spike });
  assert.deepEqual(sites("live-bytes", "--time", "0,0.1"), { early });
  assert.deepEqual(sites("peak-bytes", "--time", "0.1,"), { early, late });
});

test("a version 1 store has its profiles, remarks, tokens and links", async (t) => {
  const store = newStore();
  cpSync(join(projectRoot, "tests/fixtures/store1"), store, { recursive: true });
  const team = await serveStore(t, store);
  const asCi = { headers: { authorization: "Bearer hearth_2e1fcc9dafa6f58e054dd55044b65193" } };
  const { name, role } = await team.expect(200, "session", asCi);
  assert.deepEqual([name, role], ["ci", "write"]);

  const { profiles } = await team.get("profiles");
  assert.deepEqual(
    profiles.map((row) => [
      row.id,
      row.name,
      row.notes,
      row.labels.team,
      row.added_by,
      row.samples,
    ]),
    [
      ["17e5112b9d394b84", "hot lines", "Before the fix", "db", "ci", 607],
      ["958a86c214aaf2e3", "folded", "", undefined, "ci", 7],
    ],
  );
  const whole = await team.get("profiles/17e5112b9d394b84");
  assert.deepEqual([whole.events[0].weight, whole.embedded.source_bytes], [607607607, 781]);

  const through = (secret) => fetch(`${team.origin}/s/${secret}/summary`);
  const { embedded } = await (await through("1642b77cbfb6be0f61d613a05a3ec3a0")).json();
  assert.deepEqual([embedded.code_bytes, embedded.source_bytes], [1022, 0]);
  assert.equal((await through("75be5a5c21caebfc7fac5f208b594bb0")).status, 404, "it has expired");
});

test("a version 2 store has an entry for each token, its renewal, and links' terms", async (t) => {
  const store = newStore();
  cpSync(join(projectRoot, "tests/fixtures/store2"), store, { recursive: true });
  const KEPT = 10000 * 86400;
  const team = await serveStore(t, store, ["--retention", "10000d"]);
  const asCi = { headers: { authorization: "Bearer hearth_4dabd952e25adf17585a784e1759e1a5" } };
  const { profiles } = await team.expect(200, "profiles", asCi);
  assert.deepEqual(
    profiles.map((row) => [row.name, row.added_by, row.samples, row.kept_until_unix - KEPT]),
    [
      ["spin", "ci", 23, 1798586966],
      ["the same", "ana", 23, 1798586965],
    ],
  );
  const commandAt = async (secret) =>
    (await (await fetch(`${team.origin}/s/${secret}/summary`)).json()).facts.command;
  assert.equal(await commandAt("2ea7f01c0b89b65ea6581409f4d9a971"), "./spin");
  assert.equal(
    await commandAt("142f4798881408f2206ef896fc260b59"),
    "./spin --customer acme --password=***",
  );

  const [{ id }, { id: base }] = profiles;
  const link = await share(team.send, `profiles/${id}/shares`, { base });
  assert.equal((await fetch(`${link.url}comparison`)).status, 200);
  const bases = async () => (await team.get("shares")).shares.map((each) => each.base);
  assert.deepEqual(await bases(), [undefined, undefined, base]);
  await team.send(`profiles/${base}`, { method: "DELETE" });
  assert.deepEqual(await bases(), [undefined]);
});

test("a version 3 store has its link to a comparison, and its samples counted again", async (t) => {
  const store = newStore();
  cpSync(join(projectRoot, "tests/fixtures/store3"), store, { recursive: true });
  const team = await serveStore(t, store);
  const list = async () => (await team.get("profiles")).profiles;
  // It has 1,214 for the first. A slow machine may still be counting.
  while ((await list())[0].samples === 1214 && !t.signal.aborted) await setTimeout(50);
  const [first, second] = await list();
  assert.deepEqual(
    [first, second].map((row) => [row.name, row.notes, row.samples, row.revision]),
    [
      ["pprof", "Two value types", 607, 1],
      ["wall", "", 2, 1],
    ],
  );
  assert.equal(first.added_unix, second.added_unix);
  assert.ok(first.added_order < second.added_order);
  const link = await fetch(`${team.origin}/s/f7eb0061b19581db52f8c08762d22445-base/summary`);
  assert.equal((await link.json()).events[0].samples, 607);
});

test("a version 6 store has its segments, their roll-ups, and a shared merge", async (t) => {
  const store = newStore();
  cpSync(join(projectRoot, "tests/fixtures/store6"), store, { recursive: true });
  const kept = ["segments", "minutes", "hours", "days", "merges"];
  const team = await serveStore(
    t,
    store,
    kept.flatMap((kind) => [`--keep-${kind}`, "10000d"]),
  );
  const from = Date.parse("2024-03-01T03:10:00Z");
  const to = from + 2 * MINUTE;
  const msByLeaf = (weights) =>
    Object.fromEntries(
      Object.entries(weights).map(([stack, ns]) => [stack.split(";").at(-1), ns / 1e6]),
    );
  const db = { db_leaf_0: 3050, db_leaf_1: 1600 };
  const all = {
    ...db,
    api_leaf_0: 4750,
    api_leaf_1: 3200,
    worker_leaf_0: 7600,
    worker_leaf_1: 4500,
  };
  for (const detail of ["samples", "hosts", "stacks"]) {
    const { id } = await postMerge(team, from, to, {}, { detail });
    assert.deepEqual(msByLeaf(await weightsOfMerge(team, id)), all, detail);
  }
  const { lines } = await getSeries(team, from, to, "split=host&bins=2");
  assert.deepEqual(Object.fromEntries(lines.map(({ value, weights }) => [value, weights])), {
    "host-0": [5.7e9, 6.6e9],
    "host-1": [5.75e9, 6.65e9],
  });
  const link = await fetch(`${team.origin}/s/c1020d0ec1a5724089d3b02e7dd4e21d/export/folded`);
  const ofHost1 = { ...db, worker_leaf_0: 4800, worker_leaf_1: 2950 };
  assert.deepEqual(msByLeaf(weightsOfFolded(await link.text())), ofHost1);
});
