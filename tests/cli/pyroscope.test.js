// Uploads in Pyroscope's protocol, in the forms that its SDKs use.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { gzipSync } from "node:zlib";
import { fleetOf, SAMPLE_NS, sendSegments } from "../support/fleet.js";
import { check, workloadPath } from "../support/hearth.js";
import { getSeries, HOUR, MINUTE, postMerge, rollUp, SECOND } from "../support/history.js";
import { foldedWeights, pprofWith } from "../support/imports.js";
import { ChunkWriter, frame, MAIN, START_UNIX_NS, trace } from "../support/jfr_writer.js";
import { bearer } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";

const START = Math.floor(Date.now() / HOUR) * HOUR - 2 * HOUR;
const at = (seconds, length = 10) => ({
  from: START / SECOND + seconds,
  until: START / SECOND + seconds + length,
});

let team;
before(async () => {
  team = await serveStore(undefined, newStore());
});
after(() => team.server.stop("SIGKILL"));

async function ingest(params, body, status = 200, headers = bearer(team.token)) {
  const url = `${team.origin}/ingest?${new URLSearchParams(params)}`;
  const reply = await fetch(url, { method: "POST", body, headers });
  assert.equal(reply.status, status, await reply.clone().text());
  return reply.json();
}

function formOf(parts) {
  const form = new FormData();
  for (const [name, bytes] of Object.entries(parts)) form.append(name, new Blob([bytes]), name);
  return form;
}

/** Returns the total of each event, and `stacks(query)`. */
async function merged(labels, from = START, to = START + HOUR) {
  const { id } = await postMerge(team, from, to, labels);
  const { events, facts } = await team.get(`profiles/${id}`);
  return {
    facts,
    events,
    totals: Object.fromEntries(events.map(({ name, weight }) => [name, weight])),
    stacks: async (query = "") => (await team.send(`profiles/${id}/export/folded?${query}`)).text(),
  };
}

async function labelsOf(service) {
  const { labels } = await team.get(`history/labels?label=service=${service}`);
  const own = labels.filter(({ key }) => key !== "service");
  return Object.fromEntries(own.map(({ key, values }) => [key, values.join()]));
}

test("folded samples become CPU time, add up with an agent's, and count once", async () => {
  const { segments, samples } = await fleetOf({ from: START, to: START + 1, stacks: 5 });
  await sendSegments(team, segments);
  const upload = { name: "api.cpu{ env = prod ,hostname=web-1,__delta__=false}", ...at(20) };
  const body = "main;parse 30\n main;render 20";
  assert.deepEqual(await ingest({ ...upload, sampleRate: 50 }, body), { existed: false });
  assert.deepEqual(await ingest({ ...upload, sampleRate: 50 }, body), { existed: true });
  const inMilliseconds = { from: START + 30 * SECOND, until: START + 40 * SECOND };
  await ingest({ ...upload, ...inMilliseconds, format: "folded" }, gzipSync(body));
  await ingest({ ...upload, ...at(40) }, "");

  const own = await merged({ host: "web-1" });
  assert.deepEqual(Object.fromEntries(foldedWeights(await own.stacks())), {
    "main;parse": 9e8,
    "main;render": 6e8,
  });
  assert.equal(own.events[0].samples, 100);
  assert.ok(!own.facts.sample_is);
  const ofAgent = samples.filter(({ service }) => service === "api").length * SAMPLE_NS;
  assert.deepEqual((await merged({ service: "api" })).totals, { "cpu-clock": ofAgent + 1.5e9 });
  const agentsOnly = await merged({ service: "api", pyroscope_spy: "" });
  assert.deepEqual(agentsOnly.totals, { "cpu-clock": ofAgent });
  const series = await getSeries(team, START, START + 50 * SECOND, "label=env=prod&bins=5");
  assert.deepEqual(series.total, [null, null, 1e9, 5e8, null]);
  assert.equal((await team.get("profiles")).total, 0);
});

test("the name gives the labels", async () => {
  const name = "com.shop.web{service_name=named,__session_id__=77,note=<b>a=b</b>}";
  await ingest({ name, spyName: "gospy", ...at(0) }, "main 1\n");
  assert.deepEqual(await labelsOf("named"), {
    app_name: "com.shop.web",
    instance: "77",
    note: "<b>a=b</b>",
    pyroscope_spy: "gospy",
    service_name: "named",
  });
});

test("snapshots add up across senders and never over time", async () => {
  for (const [index, second] of [0, 10, 70, 130].entries()) {
    const heap = { name: "heap{pod=a}", units: "bytes", aggregationType: "average" };
    await ingest({ ...heap, ...at(second) }, `main ${1000 + index}\n`);
    await ingest({ name: "heap.inuse_space{pod=b}", ...at(second) }, "main 50\n");
    await ingest({ name: "heap{pod=a}", units: "bytes", ...at(second) }, "main 7\n");
  }
  const totals = { "inuse_space/bytes": 1053, "alloc_space/bytes": 28 };
  assert.deepEqual((await merged({ service: "heap" })).totals, totals);
  await rollUp(team);
  const { id } = await postMerge(
    team,
    START,
    START + HOUR,
    { service: "heap" },
    { detail: "hosts" },
  );
  const { events } = await team.get(`profiles/${id}`);
  assert.equal(events.find(({ name }) => name === "inuse_space/bytes").weight, 1053);
});

test("pprof comes raw or in a form, whose configuration names its types", async () => {
  const contentions = pprofWith([{ route: "/a" }, { route: "/b" }], "contentions");
  const send = (second, profile, config) => {
    const times = Object.entries(at(second)).map(([key, time]) => [key, `${time}000000000`]);
    const parts = { profile, sample_type_config: JSON.stringify(config) };
    return ingest({ name: "go{}", ...Object.fromEntries(times) }, formOf(parts));
  };
  for (const second of [0, 10, 10]) {
    await send(second, gzipSync(contentions), { contentions: { "display-name": "mutex_count" } });
    await send(second, contentions, { contentions: { "display-name": "block_count" } });
    await send(second, pprofWith([{}], "open"), { open: { aggregation: "average" } });
  }
  await ingest(
    { name: "go", format: "pprof", sampleRate: 10, ...at(0) },
    pprofWith([{}], "samples"),
  );
  assert.deepEqual((await merged({ service: "go" })).totals, {
    "cpu-clock": 1e8,
    "mutex_count/count": 6,
    "block_count/count": 6,
    "open/count": 1,
  });
  assert.equal((await merged({ service: "go", route: "/b" })).totals["mutex_count/count"], 4);
});

test("Go's totals since its start do not add up, unless an SDK made differences of them", async () => {
  for (const [second, labelSets] of [
    [0, [{}]],
    [10, [{}, {}]],
  ]) {
    const profile = pprofWith(labelSets, "alloc_objects");
    await ingest({ name: "scraped", ...at(second) }, profile);
    const parts = { profile, sample_type_config: '{"alloc_objects": {"units": "objects"}}' };
    await ingest({ name: "differences", ...at(second) }, formOf(parts));
  }
  assert.deepEqual((await merged({ service: "scraped" })).totals, { "alloc_objects/count": 3 });
  assert.deepEqual((await merged({ service: "differences" })).totals, { "alloc_objects/count": 4 });
});

test("a large part of a form arrives whole", async () => {
  const lines = Array.from({ length: 30_000 }, (_, index) => `main;f${index}-- 1\r\n`);
  await ingest({ name: "large", ...at(0) }, formOf({ other: "x", profile: lines.join("") }));
  assert.deepEqual((await merged({ service: "large" })).totals, { "cpu-clock": 3e11 });
});

test("JFR keeps its samples' times, and gets the labels of their contexts", async () => {
  const chunk = new ChunkWriter({
    "profiler.WallClockSample": "startTime:long",
    "jdk.ExecutionSample":
      "startTime:long sampledThread:Thread* stackTrace:StackTrace* state:ThreadState* contextId:long",
  });
  chunk.event("ActiveSetting", 0, { name: "event", value: "itimer" });
  const sample = { sampledThread: MAIN, stackTrace: trace(frame("App", "main", 1)) };
  for (const [index, contextId] of [0, 5, 5, 6].entries())
    chunk.event("ExecutionSample", index * 1e6, { ...sample, contextId });
  const jfr = Buffer.from(chunk.bytes());
  const start = START + 10 * MINUTE;
  jfr.writeBigInt64BE(BigInt(start) * 1_000_000n, jfr.indexOf(START_UNIX_NS.toString(16), "hex"));

  const message = (field, bytes) => [(field << 3) | 2, bytes.length, ...bytes];
  const entry = (field, id, value) => message(field, [8, id, ...message(2, value)]);
  const labels = Buffer.from([
    ...entry(1, 5, message(1, [8, 1, 16, 2])),
    ...entry(2, 1, [...Buffer.from("route")]),
    ...entry(2, 2, [...Buffer.from("/pay")]),
  ]);
  const upload = { name: "java{}", format: "jfr", ...at(599) };
  await ingest(upload, formOf({ jfr: gzipSync(jfr), labels: gzipSync(labels) }));
  await ingest({ ...upload, name: "raw" }, jfr);
  const cpuOf = async (...args) => (await merged(...args)).totals["cpu-clock"];
  assert.equal(await cpuOf({ service: "java" }), 4e7);
  assert.equal(await cpuOf({ service: "java", route: "/pay" }), 2e7);
  assert.equal(await cpuOf({ service: "raw" }, start + 1500, start + 2500), 1e7);

  const refusal = async (part, status) =>
    (await ingest(upload, formOf({ jfr, labels: part }), status)).error;
  assert.match(await refusal(labels.subarray(0, -1), 400), /labels is cut short/);
  assert.match(await refusal(gzipSync(Buffer.alloc(17 << 20)), 413), /more than the limit/);
});

test("a token is a password here, and nowhere else", async () => {
  const basic = (pair) => ({ authorization: `Basic ${Buffer.from(pair).toString("base64")}` });
  const upload = { name: "basic", ...at(0) };
  await ingest(upload, "main 1\n", 200, basic(`anyone:${team.token}`));
  for (const pair of [`${team.token}:wrong`, team.token, "user:", ""])
    await ingest(upload, "main 1\n", 401, basic(pair));
  await ingest(upload, "main 1\n", 401, { authorization: "Basic !" });
  await team.expect(401, "profiles", { headers: basic(`anyone:${team.token}`) });
});

test("a bad upload is refused with its cause, and stores nothing", async () => {
  const profile = pprofWith([{}], "alloc_objects");
  const cumulative = JSON.stringify({ alloc_objects: { cumulative: true } });
  const refusals = [
    [{ name: "" }, "main 1\n", /name takes an app/],
    [{ name: "bad{a=b" }, "main 1\n", /name takes an app/],
    [{ name: "bad{a}" }, "main 1\n", /name takes an app/],
    [{ from: "yesterday" }, "main 1\n", /from takes a Unix time/],
    [{ until: "9999999999999" }, "main 1\n", /until takes a Unix time/],
    [{ until: at(-5).from }, "main 1\n", /must not be after/],
    [{ until: at(200_000).from }, "main 1\n", /a day at most/],
    [{ sampleRate: "fast" }, "main 1\n", /sampleRate/],
    [{ units: "apples" }, "main 1\n", /units takes/],
    [{ format: "trie" }, "main 1\n", /format takes pprof, jfr or folded/],
    [{}, "main -1\n", /cannot be a count/],
    [{}, "\x7fELF\x02", /a program/],
    [{}, gzipSync(profile).subarray(0, -12), /truncated|cut short/],
    [{}, formOf({ other: profile }), /no part named profile/],
    [{}, formOf({ profile, prev_profile: profile }), /count twice/],
    [{}, formOf({ profile, sample_type_config: cumulative }), /count twice/],
    [{}, formOf({ profile, sample_type_config: "{" }), /JSON object/],
    [{}, formOf({ profile, jfr: profile }), /two profiles/],
  ];
  for (const [params, body, message] of refusals)
    assert.match((await ingest({ name: "bad", ...at(0), ...params }, body, 400)).error, message);
  const cut = '--bb\r\nContent-Disposition: form-data; name="profile"\r\n\r\nmain 1\nmain;a 2\n';
  const headers = { ...bearer(team.token), "content-type": "multipart/form-data; boundary=bb" };
  assert.match((await ingest({ name: "bad" }, cut, 400, headers)).error, /cut short/);
  assert.deepEqual(await labelsOf("bad"), {});
});

test("the SDK for Node sends its time, its heap and its labels", async () => {
  const settings = {
    serverAddress: team.origin,
    appName: "shop",
    basicAuthUser: "anyone",
    basicAuthPassword: team.token,
    tags: { hostname: "web-2" },
    flushIntervalMs: 100,
    wall: { collectCpuTime: true },
    heap: { samplingIntervalBytes: 65536 },
  };
  const begun = Date.now();
  const { stdout } = check(process.execPath, [
    workloadPath("pyroscope_app.js"),
    JSON.stringify(settings),
  ]);
  const { route, host, pyroscope_spy } = await labelsOf("shop");
  assert.deepEqual([route, host, pyroscope_spy], ["/checkout", "web-2", "nodespy"]);
  const { totals, stacks } = await merged({ service: "shop" }, begun - SECOND, Date.now() + SECOND);
  const events = ["cpu-clock", "inuse_objects/count", "inuse_space/bytes", "wall/nanoseconds"];
  assert.deepEqual(Object.keys(totals).sort(), events);
  assert.ok(totals["inuse_space/bytes"] < 1.5 * Number(stdout), "snapshots were added up");
  for (const event of events) assert.match(await stacks(`event=${event}`), /busyInCheckout/);
});
