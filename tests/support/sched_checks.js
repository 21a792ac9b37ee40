// Checks on recordings of the scheduler, for the tests on the host and in the emulated machines.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { apiOf, FREE_PORT } from "./api.js";
import { check, hearthOk, hearthPath, projectRoot, start } from "./hearth.js";
import { saved } from "./perf_data.js";

const SLEEPING = 3;

/** Unpacks a `perf sched record` of an emulated machine from tests/captures, and returns its path. */
export const schedCapture = (name) =>
  saved(gunzipSync(readFileSync(join(projectRoot, "tests/captures", `${name}.data.gz`))));

const ask = (words, file) =>
  JSON.parse(hearthOk(["sched", ...words.split(" "), "--json", "-i", file]).stdout);

/** For a recording of `waiter crowd 3 MS`, with 60 ms or more. */
export function assertCrowdIsDelayed(file, hasWakeups) {
  const [{ pid }] = ask("latency -p -c waiter", file).rows;
  const { rows, has_wakeups } = ask(`latency -c crowd --pid ${pid}`, file);
  assert.deepEqual([rows.length, rows[0].threads, has_wakeups], [1, 3, hasWakeups]);
  // While one of the three runs, up to two are delayed.
  const delayed = rows[0].mean_delay_ns * rows[0].delays;
  assert.ok(rows[0].run_ns > 50e6 && delayed > rows[0].run_ns / 2, JSON.stringify(rows));
}

function latenciesOfPerf(file) {
  const row =
    /:(\d+) +\| +[\d.]+ ms \| +(\d+) \| avg: +([\d.]+) ms \| max: +([\d.]+) ms \| max start: +([\d.]+)/g;
  const { stdout } = check("perf", ["sched", "latency", "-f", "-p", "-i", file]);
  return new Map(
    [...stdout.matchAll(row)].map(([, tid, ...figures]) => [Number(tid), figures.map(Number)]),
  );
}

/** For a perf.data of `rally 300`, which is ping_pong under another name. */
export function assertAgreesWithPerf(file) {
  const { rows, time_origin_ns, gap_ns } = ask("latency -p -c rally", file);
  assert.equal(rows.length, 2);
  assert.ok(!gap_ns, "the kernel left out some switches");
  // The command's only child started during the recording, so perf sees all of its time slices.
  const { wakeups } = ask("timehist -w -c rally", file);
  const birth = wakeups.find(({ waker, woken }) => waker?.comm === woken.comm);
  const ours = rows.find(({ tid }) => tid === birth.woken.tid);
  assert.ok(ours.switches >= 300);

  // Older perf overlooks sched_waking and the state R+, so it gets them in words that it knows.
  const plain = readFileSync(file, "latin1")
    .replaceAll("sched_waking", "sched_wakeup")
    .replace(/(rally\0{11}.{9}).(?=\0{6})/gs, "$1\0");
  const [switches, mean, max, when] = latenciesOfPerf(saved(Buffer.from(plain, "latin1"))).get(
    ours.tid,
  );
  const near = (a, b, within) => assert.ok(Math.abs(a - b) <= within, `${a} is not ${b}`);
  assert.equal(ours.switches, switches);
  near(ours.mean_delay_ns / 1e6, mean, 0.001);
  near(ours.max_delay_ns / 1e6, max, 0.001);
  near((time_origin_ns + ours.worst.start_ns) / 1e9, when, 2e-6);

  const { stdout } = check("perf", ["sched", "timehist", "-s", "-i", file]);
  near(
    ours.run_ns / 1e6,
    Number(new RegExp(`\\[${ours.tid}\\] +-?\\d+ +\\d+ +([\\d.]+)`).exec(stdout)[1]),
    0.002,
  );
}

/** For a perf.data of `rally 100` that was made in a PID namespace. */
export function assertDelaysInNamespace(file) {
  const { rows } = ask("latency -p -c rally", file);
  assert.deepEqual(
    rows.map(({ tid, delays }) => tid < 20 && delays > 90),
    [true, true],
  );
}

export const textsOf = (svg) =>
  Array.from(svg.matchAll(/<text[^>]*>([^<]*)</g), ([, text]) => text);

/** For a folder whose perf.data is of `waiter`. */
export function assertPerfDataIsDrawn(cwd) {
  const texts = textsOf(hearthOk(["timechart", "-T", "-p", "waiter", "-o", "-"], { cwd }).stdout);
  assert.ok(texts.some((text) => /^holder \d+$/.test(text)));
  assert.ok(!texts.some((text) => /^\d+ CPUs?$/.test(text)));
}

/**
 * For the profile in `options.cwd`, of one round of `waiter` that was asked to wait `lockMs` for
 * its lock and printed `took`.
 */
export async function assertTimechart(options, expected) {
  const args = ["timechart", ...FREE_PORT, "-p", "holder", "--time", "0.01,"];
  const server = start(hearthPath, args, options);
  try {
    const api = apiOf((await server.waitFor("stdout", /^(http\S+)\n/))[1]);
    await assertChartOfWaiter(api, options, expected);
  } finally {
    await server.stop();
  }
}

async function assertChartOfWaiter({ url, get }, options, { took, lockMs, isWholeMachine }) {
  assert.match(url, /\/\?view=timechart&during=0.01,&lane_filter=holder#token=/);

  const lanes = (await get("timechart?search=waiter&cpus=none&order=start")).lanes;
  const { pid, id: holder } = lanes.at(-1);
  const page = await get(`timechart?pid=${pid}&cpus=none`);
  assert.equal(page.all_switches, isWholeMachine);
  assert.deepEqual(
    page.lanes.map(({ kind, id }) => [kind, id]),
    [
      ["process", pid],
      ["thread", pid],
      ["thread", holder],
    ],
  );
  const { ns, life_ns, intervals } = page.lanes[1];
  assert.equal(
    Object.values(ns).reduce((sum, time) => sum + time),
    life_ns[1] - life_ns[0],
  );
  const at =
    intervals.findLastIndex(
      (length, i) => i % 4 === 1 && length > (lockMs * 1e6) / 3 && intervals[i + 1] === SLEEPING,
    ) - 1;
  const { interval } = (await get(`timechart?limit=0&lane=${pid}&moment=${intervals[at] / 1e9}`))
    .picked;
  const length = (interval.span_ns[1] - interval.span_ns[0]) / 1e6;
  assert.equal(interval.state, "sleeping");
  assert.ok(length > took.wait_for_lock / 2 && length <= took.wait_for_lock + 1, `${length} ms`);
  assert.equal(interval.waker?.tid, page.has_wakeups ? holder : undefined);

  const { stderr } = hearthOk(
    ["timechart", "-p", String(pid), "-n", "1", "-o", "chart.svg"],
    options,
  );
  assert.match(stderr, /ran most, of 2;/);
  const texts = textsOf(readFileSync(join(options.cwd, "chart.svg"), "utf8"));
  assert.ok(texts.includes(`waiter ${pid}`) && !texts.includes(`holder ${holder}`));
  assert.match(texts.join("\n"), /Left out: [\d,]+ of [\d,]+ threads, those that ran least/);
  // On a whole machine, other programs' switches may crowd out these stacks.
  if (!isWholeMachine) {
    assert.ok(interval.stack.some(({ name }) => name === "wait_for_lock"));
    assert.match(texts.join("\n"), /^take_nap/m);
  }
  assert.equal(texts.join().includes("A blank CPU is idle."), isWholeMachine);
  assert.equal(texts.join().includes("includes the wait for a CPU"), !page.has_wakeups);
}
