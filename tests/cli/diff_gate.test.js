// The verdicts of `diff --fail-above` on recordings of launched commands.
import assert from "node:assert/strict";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compile, hearth, hearthOk, ordinaryUser, scratch } from "../support/hearth.js";

const folder = scratch();
const options = { ...ordinaryUser.options, cwd: folder };

function build(name, ...flags) {
  renameSync(compile("stages.c", ["-O2", ...flags]), join(folder, name));
  return `./${name}`;
}

let recordings = 0;
function record(...words) {
  const file = `${recordings++}.hearth`;
  hearth(["record", "-q", "-F", "5000", "-o", file, ...words.map(String)], options);
  return file;
}

function gate(base, next, ...flags) {
  const args = ["diff", base, next, "--fail-above", "2", ...flags];
  const { status, stdout, stderr } = hearth(args, options);
  return { status, stdout, stderr, ...JSON.parse(hearth([...args, "--json"], options).stdout) };
}

const stages = build("stages", "-g");
const usual = record(stages, 60, 60, 60);

test("a program that does everything twice fails, and the same work passes", () => {
  const twice = gate(usual, record(stages, 120, 120, 120));
  assert.deepEqual([twice.status, twice.by, twice.verdict], [3, "weight", "grew"]);
  assert.match(twice.stdout, /Costs are compared.*The new side is slower.*\n- the whole, by/s);
  const again = gate(usual, record(stages, 60, 60, 60));
  assert.deepEqual([again.status, again.gate], [0, "passed"], again.stdout);
});

test("a caller that does nine times the work fails, and is named", () => {
  const { status, stdout } = gate(usual, record(stages, 540, 60, 60));
  assert.equal(status, 3);
  assert.match(stdout, /- the self of helper, by .*\n- the total of parse, by /);
  assert.doesNotMatch(stdout, /of (render|other|main|_start),/);
});

test("a stripped build with one slower function fails", () => {
  const [base, next] = [build("base", "-s"), build("next", "-s", "-O1")];
  const { status, regressions } = gate(record(base, 60, 60, 60), record(next, 60, 60, 300));
  assert.deepEqual([status, regressions[0].symbol], [3, "[unnamed code in next]"]);
});

test("a speed-up passes, and the function that got faster comes first", () => {
  const faster = record(stages, 60, 60, 10);
  for (const flags of [[], ["--by", "share"], ["--by", "weight"]]) {
    const { status, rows, stdout } = gate(usual, faster, ...flags);
    assert.deepEqual(
      [status, rows[0].symbol, rows[0].self.verdict],
      [0, "other", "shrank"],
      stdout,
    );
  }
});

test("what cannot be judged never passes", () => {
  writeFileSync(join(folder, "folded"), "main;a 3000\nmain;b 1000\n");
  for (const [reason, base, next] of [
    [/The new side crashed with signal 11/, usual, record(stages, 30, 30, 30, "crash")],
    [/status 0 and the new side with 7/, usual, record(stages, 60, 60, 60, 7)],
    [/was stopped before its end/, usual, record("--duration", 0.1, stages, 9000, 0, 0)],
    [/The new side has only \d+ samples/, usual, record(stages, 2, 2, 2)],
    [/does not say how many samples.*--counts/, "folded", "folded"],
  ]) {
    const result = gate(base, next);
    assert.deepEqual([result.status, result.gate], [1, "cannot_judge"], result.stdout);
    for (const text of [result.stdout, result.stderr, result.cannot_judge])
      assert.match(text, reason);
    assert.doesNotMatch(result.stdout, /Passed/);
    assert.match(hearthOk(["diff", base, next], options).stdout, reason);
  }
  assert.equal(gate("folded", "folded", "--counts").status, 0);
});

test("windows are judged by share, whatever their length", () => {
  const [short, long] = [0.3, 0.6].map((seconds) => record("--duration", seconds, stages, 9e4));
  const { status, by, stdout } = gate(short, long);
  assert.deepEqual([status, by], [0, "share"], stdout);
  assert.match(stdout, /Shares are compared, since the sides are windows/);
});

test("merged recordings of one command are runs, whose noise is measured", () => {
  const again = [record(stages, 60, 60, 60), record(stages, 60, 60, 60)];
  hearthOk(["import", usual, ...again, "-o", "three.hearth"], options);
  hearthOk(["import", ...again, "-o", "two.hearth"], options);
  const result = gate("three.hearth", "two.hearth");
  assert.deepEqual([result.base.runs, result.new.runs, result.noise_measured], [3, 2, true]);
  assert.ok(Math.abs(result.whole.cpu_time.base.mean / 180e6 - 1) < 0.1, result.stdout);
  assert.equal(result.status, 0, result.stdout);
});
