import assert from "node:assert/strict";
import { dirname } from "node:path";
import { test } from "node:test";
import { FREE_PORT } from "../support/api.js";
import { compile, hearth, hearthOk, ordinaryUser, scratch, users } from "../support/hearth.js";
import { commandOnly } from "../support/own_processes.js";
import {
  assertPerfDataIsDrawn,
  assertTimechart,
  schedCapture,
  textsOf,
} from "../support/sched_checks.js";

const waiter = compile("waiter.c");

for (const user of users) {
  test(`${user.name} records, opens and draws a timechart`, { skip: user.skip }, async () => {
    const options = { ...user.options, cwd: scratch() };
    const command = [...commandOnly(user), waiter, "20", "150", "150", "1"];
    const took = JSON.parse(hearthOk(["timechart", "record", ...command], options).stdout);
    await assertTimechart(options, { took, lockMs: 150, isWholeMachine: false });
  });
}

test("a perf.data of the scheduler is drawn", () => {
  const cwd = dirname(schedCapture("waiter"));
  assertPerfDataIsDrawn(cwd);
  const texts = textsOf(hearthOk(["timechart", "-o", "-"], { cwd }).stdout);
  assert.match(texts.join(), /A blank CPU is idle\./);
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
