import assert from "node:assert/strict";
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { apiOf, FREE_PORT } from "../support/api.js";
import {
  compile,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  ordinaryUser,
  rootUser,
  run,
  scratch,
  start,
  users,
} from "../support/hearth.js";

const SLEEPING = 3;
// A name of its own, since root also records the other tests that run this program.
const NAME = `waiter-${process.pid}`;
const waiter = join(scratch(), NAME);
renameSync(compile("waiter.c"), waiter);

async function open(t, args, options) {
  const server = start(hearthPath, ["timechart", ...FREE_PORT, ...args], options);
  t.after(() => server.stop());
  return apiOf((await server.waitFor("stdout", /^(http\S+)\n/))[1]);
}

const textsOf = (svg) => Array.from(svg.matchAll(/<text[^>]*>([^<]*)</g), ([, text]) => text);

for (const user of users) {
  test(`${user.name} records, opens and draws a timechart`, { skip: user.skip }, async (t) => {
    const options = { ...user.options, cwd: scratch() };
    const took = JSON.parse(
      hearthOk(["timechart", "record", waiter, "20", "150", "150", "1"], options).stdout,
    );
    const { url, get } = await open(t, ["-p", "holder", "--time", "0.01,"], options);
    assert.match(url, /\/\?view=timechart&during=0.01%2C&lane_filter=holder#token=/);

    const lanes = (await get(`timechart?search=${NAME}&cpus=none&order=start`)).lanes;
    const { pid, id: holder } = lanes.at(-1);
    const page = await get(`timechart?pid=${pid}&cpus=none`);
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
        (length, i) => i % 4 === 1 && length > 5e7 && intervals[i + 1] === SLEEPING,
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
    assert.ok(texts.includes(`${NAME} ${pid}`) && !texts.includes(`holder ${holder}`));
    assert.match(texts.join("\n"), /Left out: [\d,]+ of [\d,]+ threads, those that ran least/);
    // On a whole machine, other programs' switches may crowd out these stacks.
    if (!page.all_switches) {
      assert.ok(interval.stack.some(({ name }) => name === "wait_for_lock"));
      assert.match(texts.join("\n"), /^take_nap/m);
    }
    assert.equal(texts.join().includes("A blank CPU is idle."), page.all_switches);
    assert.equal(texts.join().includes("includes the wait for a CPU"), !page.has_wakeups);
  });
}

test("a perf.data of the scheduler is drawn", { skip: rootUser.skip || lacks("perf") }, (t) => {
  const options = { cwd: scratch() };
  const recorded = run("perf", ["sched", "record", "--", waiter, "10", "10", "10", "1"], {
    ...options,
    env: { HOME: options.cwd },
  });
  if (recorded.status !== 0) return t.skip("needs the scheduler's tracepoints");
  const texts = textsOf(hearthOk(["timechart", "-T", "-p", NAME, "-o", "-"], options).stdout);
  assert.ok(texts.some((text) => /^holder \d+$/.test(text)));
  assert.ok(!texts.some((text) => /^\d+ CPUs?$/.test(text)));
});

test("what cannot be drawn is refused with the fix", () => {
  const options = { ...ordinaryUser.options, cwd: scratch() };
  hearthOk(["record", "true"], options);
  for (const [args, status, reason] of [
    [["-o", "chart.svg"], 1, /--wall/],
    [FREE_PORT, 1, /--wall/],
    [["-o", "profile.hearth"], 2, /profile.hearth/],
    [["-w", "900"], 2, /add -o FILE.svg/],
    [["-w", "9", "-o", "-"], 2, /from 600 to 10000/],
    [["--time", "2,1"], 2, /time/],
    [["--power-only"], 2, /perf/],
    [["make"], 2, /hearth timechart record/],
  ]) {
    const result = hearth(["timechart", ...args], options);
    assert.equal(result.status, status, result.stderr);
    assert.match(result.stderr, reason);
  }
});
