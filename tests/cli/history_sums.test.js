// Any merge and any chart equals the sum of its samples: before and after roll-ups, with late and
// repeated segments, after retention, and whatever is killed. HISTORY_SEED tries other cases.
import assert from "node:assert/strict";
import { before, test } from "node:test";
import { lacksCluster, startCluster } from "../support/cluster.js";
import { fleetOf, sendSegments } from "../support/fleet.js";
import { sleep, until } from "../support/hearth.js";
import {
  binsOfSamples,
  DAY,
  getSeries,
  HOUR,
  MINUTE,
  postMerge,
  rollUp,
  SECOND,
  selectSamples,
  weightsOfFolded,
  weightsOfMerge,
  weightsOfSamples,
} from "../support/history.js";
import { metricsOf } from "../support/operating.js";
import { newStore, serveStore } from "../support/team.js";

const SEED = Number(process.env.HISTORY_SEED ?? 1);
const QUIET = ["--access-log", "off"];
// Every level's windows meet here, since the longest begin on Thursdays.
const BOUNDARY = Date.parse("2024-03-07T00:00:00Z");
const BURSTS = [BOUNDARY - 70 * SECOND, BOUNDARY + 7 * HOUR + 9 * MINUTE];

let state = SEED;
function random(below) {
  state = (state * 48271) % 2147483647;
  return state % below;
}
const pick = (choices) => choices[random(choices.length)];

const segments = [];
const samples = [];
before(async () => {
  for (const from of BURSTS) {
    const settings = { seed: SEED, hosts: 3, stacks: 30, load: 30, every: 25 * SECOND };
    const burst = await fleetOf({ ...settings, from, to: from + 100 * SECOND, release: BOUNDARY });
    segments.push(...burst.segments);
    samples.push(...burst.samples);
  }
});

function shuffled(items) {
  const keyed = items.map((item) => [random(1000), item]);
  return keyed.sort(([a], [b]) => a - b).map(([, item]) => item);
}

function randomQuery() {
  const near = () => pick(BURSTS) + random(130 * SECOND) - 10 * SECOND;
  const rounded = (unit) => Math.round(near() / unit) * unit;
  const far = () => BOUNDARY + (random(2) ? 1 : -1) * (DAY + random(20 * DAY));
  const time = () => pick([near, near, near, () => rounded(pick([MINUTE, HOUR])), far])();
  const [from, to] = [time(), time()].sort((a, b) => a - b);
  const labels = pick([
    {},
    { service: pick(["api", "worker", "db"]) },
    { host: `host-${random(3)}` },
    { host: ["host-0", "host-2"], version: pick(["v1", "v2"]) },
    { service: ["api", "db"], absent: "" },
  ]);
  return { from, to: to + (from === to ? HOUR : 0), labels };
}

/** Returns how many of the merges were wider than asked. */
async function checkQueries(replicas, count) {
  let widened = 0;
  for (let turn = 0; turn < count; turn++) {
    const { from, to, labels } = randomQuery();
    const detail = pick(["any", "hosts", "stacks"]);
    const what = JSON.stringify({ SEED, from, to, labels, detail });
    const merge = await postMerge(pick(replicas), from, to, labels, { detail });
    const [start, end] = [merge.from, merge.to].map(Date.parse);
    assert.ok(start <= from && end >= to, what);
    assert.equal(merge.exact, start === from && end === to, what);
    const tells = merge.notices.some((notice) => notice.includes("more than the"));
    assert.equal(tells, !merge.exact, what);
    widened += !merge.exact;
    assert.deepEqual(
      await weightsOfMerge(pick(replicas), merge.id),
      weightsOfSamples(selectSamples(samples, start, end, labels)),
      what,
    );

    const filters = Object.entries(labels).flatMap(([key, values]) =>
      [values].flat().map((value) => `label=${key}=${value}`),
    );
    const name = pick(["", "api_leaf_0"]);
    const params = [...filters, "split=service", `function=${name}`].join("&");
    const series = await getSeries(pick(replicas), from, to, params);
    const chosen = selectSamples(samples, 0, Number.POSITIVE_INFINITY, labels).filter(({ stack }) =>
      stack.endsWith(name),
    );
    const filled = (bins) => bins.map((weight) => weight ?? 0);
    assert.deepEqual(filled(series.total), binsOfSamples(chosen, series), `${what} ${params}`);
    for (const { value, weights } of series.lines) {
      const own = chosen.filter(({ service }) => service === value);
      assert.deepEqual(filled(weights), binsOfSamples(own, series), `${what} ${params}`);
    }
  }
  return widened;
}

const pending = async (team) => (await metricsOf(team)).hearth_segments_pending;

async function checkLife(t, store, replicaCount, queries) {
  const serve = (flags = []) =>
    Promise.all(
      Array.from({ length: replicaCount }, () => serveStore(t, store, [...QUIET, ...flags])),
    );
  const stop = (signal) => Promise.all(replicas.map(({ server }) => server.stop(signal)));
  const rollUpAll = () => Promise.all(replicas.map(rollUp));
  let replicas = await serve();

  // A third is rolled up before the rest comes, and a kill interrupts both adding and rolling up.
  const order = shuffled(segments);
  const early = order.slice(0, order.length / 3);
  assert.deepEqual(await sendSegments(replicas[0], early), { 201: early.length });
  await rollUpAll();
  const interrupted = Promise.allSettled([sendSegments(replicas.at(-1), order), rollUpAll()]);
  await sleep(20 + random(40));
  await stop("SIGKILL");
  await interrupted;
  replicas = await serve();
  const replies = await Promise.all(replicas.map((replica) => sendSegments(replica, order)));
  const count = (status) => replies.reduce((sum, reply) => sum + (reply[status] ?? 0), 0);
  assert.equal(count(200) + count(201), order.length * replicaCount);
  assert.ok(count(201) <= order.length - early.length);
  assert.equal(await checkQueries(replicas, queries), 0);

  const cut = Promise.allSettled([rollUpAll()]);
  await sleep(20 + random(100));
  await stop("SIGKILL");
  await cut;
  replicas = await serve();
  assert.equal(await checkQueries(replicas, queries / 2), 0);
  await until(async () => (await rollUpAll()) && !(await pending(replicas[0])), "roll-ups");
  assert.equal(await checkQueries(replicas, queries), 0);

  const [from, to] = [BOUNDARY - 5500, BOUNDARY + 7500];
  const { id } = await postMerge(replicas[0], from, to);
  const unshared = await postMerge(replicas[0], from, to + 1);
  const link = await replicas[0].expect(201, `profiles/${id}/shares`, { method: "POST" });
  await stop();

  replicas = await serve(["--keep-minutes", "1ms", "--keep-merges", "1ms"]);
  const isGone = async () => (await replicas[0].send(`profiles/${unshared.id}`)).status === 404;
  const hasExpired = async () => (await replicas[0].get("history")).kept_from.minutes;
  await until(async () => (await rollUpAll()) && (await isGone()) && hasExpired(), "retention");
  const shared = await fetch(`${replicas.at(-1).origin}${new URL(link.url).pathname}export/folded`);
  assert.deepEqual(
    weightsOfFolded(await shared.text()),
    weightsOfSamples(selectSamples(samples, from, to)),
  );
  await stop();

  replicas = await serve();
  assert.deepEqual(await sendSegments(replicas.at(-1), order), { 200: order.length });
  const coarse = await postMerge(replicas[0], from, to);
  assert.deepEqual([coarse.from, coarse.to], ["2024-03-06T23:00:00Z", "2024-03-07T01:00:00Z"]);
  await checkQueries(replicas, queries);
}

test("a folder store's history adds up", (t) => checkLife(t, newStore(), 1, 14));

test("so does that of two replicas on PostgreSQL and S3", { skip: lacksCluster() }, async (t) => {
  const cluster = await startCluster();
  t.after(() => cluster.stop());
  await checkLife(t, cluster.newStore(), 2, 4);
});
