import assert from "node:assert/strict";
import {
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { gunzipSync } from "node:zlib";
import { hearth, hearthOk, hearthPath, run, scratch, start } from "../support/hearth.js";
import {
  foldedStacks,
  oddThread,
  recordOddProfile,
  valueOfAll,
  valuesOf,
} from "../support/odd_profile.js";

const { path, summary } = recordOddProfile();
const [event] = summary.events;
const exportArgs = (...more) => ["export", "-i", path, "--format", "folded", ...more];

test("folded stacks add up to the summary", () => {
  const stacks = foldedStacks(path);
  assert.equal(valueOfAll(stacks), event.weight);
  assert.equal(valueOfAll(foldedStacks(path, "--value", "samples")), event.samples);
  assert.ok(stacks.some((s) => s.thread === oddThread.folded && s.frames.includes("odd_work")));
});

test("--no-inline gives an inlined function's weight to the one that holds it", () => {
  const stacks = foldedStacks(path, "--comm", "odd_names");
  const [inner, outer] = [valuesOf(stacks, "inlined_step"), valuesOf(stacks, "plain_work")];
  assert.ok(inner.self > outer.total / 2);
  const flat = foldedStacks(path, "--comm", "odd_names", "--no-inline");
  assert.equal(valuesOf(flat, "inlined_step").total, 0);
  assert.deepEqual(valuesOf(flat, "plain_work"), { ...outer, self: outer.self + inner.self });
});

test("filters divide the samples", () => {
  const halves = [",0.1", "0.1,"].map((range) => valueOfAll(foldedStacks(path, "--time", range)));
  assert.ok(halves[1] > 0);
  assert.equal(halves[0] + halves[1], event.weight);
  const none = hearthOk(exportArgs("-o", "-", "--comm", "nobody"));
  assert.equal(none.stdout, "");
  assert.match(none.stderr, /no sample matches/);
});

test("a file is private, and a link to it stays a link", () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "real"), "old");
  symlinkSync("real", join(cwd, "link"));
  hearthOk(exportArgs("-o", "link"), { cwd });
  assert.ok(lstatSync(join(cwd, "link")).isSymbolicLink());
  assert.equal(statSync(join(cwd, "real")).mode & 0o777, 0o600);
  assert.equal(readFileSync(join(cwd, "real"), "utf8"), hearthOk(exportArgs("-o", "-")).stdout);
});

test("a failed write keeps the old file and leaves nothing else", () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "out"), "old");
  const limited = ["-c", 'ulimit -f 0; exec "$@"', "sh", hearthPath, ...exportArgs("-o", "out")];
  const { status, stderr } = run("sh", limited, { cwd });
  assert.equal(status, 1);
  assert.match(stderr, /cannot write out: File too large; make room/);
  assert.deepEqual(readdirSync(cwd), ["out"]);
  assert.equal(readFileSync(join(cwd, "out"), "utf8"), "old");
});

test("a closed pipe ends it quietly", async () => {
  const running = start(hearthPath, ["export", "-i", "-", "--format", "folded", "-o", "-"]);
  running.child.stdout.destroy();
  running.child.stdin.end(readFileSync(path));
  assert.deepEqual([await running.exited, running.stderr], [0, ""]);
});

test("mistakes are named", () => {
  const alias = join(scratch(), "alias");
  symlinkSync(path, alias);
  for (const [args, status, message] of [
    [["export", "-i", path, "-o", "-"], 2, /choose a format/],
    [exportArgs("--format", "gif", "-o", "-"), 2, /'gif'.*folded, speedscope, firefox/],
    [exportArgs("-o", "-", "--no-source"), 2, /no-source/],
    [exportArgs("--format", "llvm", "-o", "-", "--comm", "nobody"), 1, /first line is known.*-g/],
    [exportArgs(), 2, /-o profile.folded/],
    [exportArgs("-o", alias), 2, /is the profile being read/],
    [exportArgs("-o", "-", "--value", "count"), 2, /weight or samples, not 'count'/],
    [exportArgs("-o", "-", "--time", "3,1"), 2, /time takes FROM,TO/],
    [exportArgs("-o", "-", "--event", "cycles"), 1, /no event 'cycles'; it has cpu-clock/],
    [exportArgs("-o", join(scratch(), "no/folder")), 1, /No such file.*folder that you can write/],
    [exportArgs("-o", scratch()), 1, /Is a directory/],
  ]) {
    const result = hearth(args);
    assert.match(result.stderr, message);
    assert.deepEqual([result.status, result.stdout], [status, ""]);
  }
});

test("weights in any unit of time are times", () => {
  const profile = {
    type: "sampled",
    name: "main",
    unit: "seconds",
    samples: [[0], [0]],
    weights: [0.5, 1],
  };
  const $schema = "https://www.speedscope.app/file-format-schema.json";
  const input = JSON.stringify({
    $schema,
    shared: { frames: [{ name: "work" }] },
    profiles: [profile],
  });
  assert.match(hearthOk(["info", "-i", "-"], { input }).stdout, /1\.50? s in all/);
  const flags = ["export", "-i", "-", "--format", "firefox", "-o", "-"];
  const packed = hearthOk(flags, { input: Buffer.from(input), encoding: "buffer" }).stdout;
  const { weight, weightType } = JSON.parse(gunzipSync(packed)).threads[0].samples;
  assert.deepEqual([weight, weightType], [[500, 1000], "tracing-ms"]);
});
