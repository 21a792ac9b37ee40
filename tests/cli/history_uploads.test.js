// Uploads in a history, and merges in the store: their labels, extents, files and quota.
import assert from "node:assert/strict";
import { rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fleetOf, sendSegments } from "../support/fleet.js";
import { getSeries, HOUR, MINUTE, postMerge, weightsOfMerge } from "../support/history.js";
import { pprofWith } from "../support/imports.js";
import { newStore, serveStore } from "../support/team.js";

const QUIET = ["--access-log", "off"];
const NOW = Date.now();
const START = Date.parse("2024-03-01T03:10:00Z");
const store = newStore();
let team;
before(async () => {
  team = await serveStore(null, store, [...QUIET, "--merge-memory", "2M"]);
});
after(() => team.server.stop());

const post = (server, status, path, body) => server.expect(status, path, { method: "POST", body });
const mergeOf = (labels, reach = HOUR) => postMerge(team, NOW - reach, NOW + reach, labels);
const totalOf = async (labels, reach) =>
  (await weightsOfMerge(team, (await mergeOf(labels, reach)).id)).main;
const sum = (weights) => weights.reduce((total, weight) => total + weight, 0);
const perfScript = (name, times) =>
  times
    .map((time) => `${name} 7/7 ${time.toFixed(6)}: 1 cycles:\n\t10 main (/bin/app)\n\n`)
    .join("");

test("a link to a merge hides the server's labels, but for those that it was selected by", async () => {
  await team.add(pprofWith([{ route: "/cart" }, {}]), "label=service=shop&label=customer=SECRETCO");
  const { id } = await mergeOf({ service: "shop" });
  assert.match(JSON.stringify(await team.get(`profiles/${id}`)), /SECRETCO/);
  const { url } = await post(team, 201, `profiles/${id}/shares`, "{}");
  const shown = async (path) => (await fetch(url + path)).text();
  const summary = await shown("summary");
  assert.doesNotMatch(summary, /SECRETCO|customer/);
  assert.match(summary, /"shop"/);
  assert.match(summary, /\/cart/);
  assert.match(await shown("export/folded"), /main.* 3\n/);
});

test("a very long interval is binned only within a chart's range", async () => {
  const events = [
    { type: "O", frame: 0, at: 0 },
    { type: "C", frame: 0, at: 3e6 },
  ];
  const file = {
    $schema: "https://www.speedscope.app/file-format-schema.json",
    shared: { frames: [{ name: "main" }] },
    profiles: [
      { type: "evented", name: "a", unit: "seconds", startValue: 0, endValue: 3e6, events },
    ],
  };
  const id = await team.add(JSON.stringify(file), "label=service=long");
  const { events: known } = await team.get(`profiles/${id}`);
  for (const from of [NOW + HOUR, NOW + 2 * HOUR]) {
    const query = `label=service=long&event=${encodeURIComponent(known[0].name)}`;
    const { total, step_seconds } = await getSeries(team, from, from + MINUTE, query);
    assert.deepEqual([step_seconds, new Set(total).size, total[0] > 0], [1, 1, true]);
  }
  await team.send(`profiles/${id}`, { method: "DELETE" });
});

test("an upload's last sample counts in a range of any length", async () => {
  await team.add(perfScript("edge", [100, 100.5, 101]), "label=service=edge");
  for (const reach of [10 * MINUTE, HOUR])
    assert.equal(await totalOf({ service: "edge" }, reach), 3);
  const open = await post(team, 201, "merges", '{"labels": {"service": "edge"}}');
  assert.equal((await weightsOfMerge(team, open.id)).main, 3);
  const query = "label=service=edge&event=cycles";
  assert.equal(sum((await getSeries(team, NOW - MINUTE, NOW + MINUTE, query)).total), 3);
});

test("Go's running totals are snapshots, and their differences add up", async () => {
  const duration = Buffer.from([10 << 3, 100]);
  for (const type of ["alloc_objects", "contentions"]) {
    for (const samples of [[{}], [{}, {}], [{}, {}, {}]]) {
      const pprof = pprofWith(samples, type);
      await team.add(pprof, `label=service=${type}`);
      await team.add(Buffer.concat([pprof, duration]), `label=service=${type}-delta`);
    }
    assert.equal(await totalOf({ service: type }), 7);
    assert.equal(await totalOf({ service: `${type}-delta` }), 1 + 3 + 7);
  }
});

test("an upload whose file is cut or lost makes a merge inexact", async () => {
  await team.add(perfScript("whole", [1, 2]), "label=service=lost");
  const id = await team.add(perfScript("lost", [1]), "label=service=lost");
  const file = join(store, "profiles", `${id}.hearth`);
  const cut = () => truncateSync(file, statSync(file).size - 20);
  for (const damage of [cut, () => truncateSync(file, 0), () => rmSync(file)]) {
    damage();
    const merge = await mergeOf({ service: "lost" });
    assert.deepEqual([merge.exact, (await weightsOfMerge(team, merge.id)).main], [false, 2]);
  }
  await team.send(`profiles/${id}`, { method: "DELETE" });
});

test("a label counts if a person set it, whatever its key and value", async () => {
  const recording = (host) =>
    `# ========\n# hostname : ${host}\n# cmdline : /bin/perf record app\n# ========\n#\n${perfScript("app", [1])}`;
  const id = await team.add(recording("plain"));
  assert.equal((await team.get(`profiles/${id}`)).labels.host, "plain");
  assert.equal(await totalOf({ host: "plain" }), undefined);
  await team.expect(200, `profiles/${id}`, {
    method: "PATCH",
    body: '{"labels":{"host":"plain"}}',
  });
  assert.equal(await totalOf({ host: "plain" }), 1);
  for (const [key, value] of Object.entries({ host: "own", commit: "abc", command: "job" })) {
    await team.add(recording(value), `label=${key}=${value}`);
    assert.equal(await totalOf({ [key]: value }), 1, key);
  }
});

test("a repeated upload names the labels that it ignored", async () => {
  const send = (service) =>
    post(team, 201, `profiles?label=a=b&label=service=${service}`, perfScript("twice", [1]));
  const first = await send("d1");
  assert.deepEqual(await send("d1"), { ...first, existed: true });
  assert.deepEqual(await send("d2"), { ...first, existed: true, ignored_labels: ["service"] });
});

test("merges count towards the quota only while they have a link", async (t) => {
  const own = await serveStore(t, newStore(), [...QUIET, "--quota", "8K"]);
  await own.add(perfScript("first", [1]), "label=service=api");
  const merges = [];
  for (let more = 0; more < 30; more++)
    merges.push(await postMerge(own, NOW - HOUR - more, NOW + HOUR));
  await own.add(perfScript("second", [1]));
  const share = async ({ id }) =>
    (await own.send(`profiles/${id}/shares`, { method: "POST", body: "{}" })).status;
  const statuses = [];
  for (const merge of merges) statuses.push(await share(merge));
  assert.deepEqual([statuses[0], statuses.at(-1), await share(merges[0])], [201, 507, 201]);
});

test("a merge of samples refuses more segments than it may list", async (t) => {
  const own = await serveStore(t, newStore(), [...QUIET, "--merge-memory", "1K"]);
  await sendSegments(
    own,
    (await fleetOf({ from: START, to: START + 2 * MINUTE, stacks: 5 })).segments,
  );
  const { error } = await postMerge(own, START, START + HOUR, {}, { detail: "samples" }, 422);
  assert.match(error, /at most \d segments; choose a shorter range/);
});
