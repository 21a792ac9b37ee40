// `hearth info`, and through it the loader that every reading command shares.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { gzipSync } from "node:zlib";
import { hearth, hearthOk, hearthPath, scratch } from "../support/hearth.js";
import { recordOddProfile } from "../support/odd_profile.js";

const { path, summary } = recordOddProfile();
const bytes = readFileSync(path);

function fileHolding(contents) {
  const file = join(scratch(), "input");
  writeFileSync(file, contents);
  return file;
}

test("the summary has the recording's numbers", () => {
  const [event] = summary.events;
  assert.deepEqual([event.name, event.unit], ["cpu-clock", "nanoseconds"]);
  assert.ok(event.weight > 150e6 && event.weight < 900e6, `${event.weight} ns for 300 ms`);
  assert.deepEqual([summary.processes, summary.threads, summary.finished], [1, 2, true]);
  assert.deepEqual(
    summary.quality.map(({ kind }) => kind),
    ["lost", "throttled", "truncated", "unnamed", "unsampled"],
  );
});

test("the text gives the same count and cannot control the terminal", () => {
  const { stdout } = hearthOk(["info", "-i", path]);
  assert.ok(stdout.includes(`cpu-clock: ${summary.events[0].samples} samples`), stdout);
  assert.match(stdout, /^Command .*odd_names.*\[2J/m);
  assert.ok(!stdout.includes("\x1b"));
  assert.match(hearth(["info", "-i", "\x1b[2J\n"]).stderr, /^hearth: \?\[2J\?: no such file.*\n$/);
});

test("a pipe, gzip and the default name give the same summary", () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "profile.hearth"), gzipSync(bytes));
  const results = [
    hearthOk(["info", "--json"], { cwd }),
    hearthOk(["info", "--json", "-i", "-"], { input: bytes }),
    hearthOk(["info", "--json", "-i", "-"], { input: gzipSync(bytes) }),
  ];
  for (const { stdout } of results) assert.deepEqual(JSON.parse(stdout), summary);
});

test("a cut or damaged file opens with a warning", () => {
  const flipped = Buffer.from(bytes);
  flipped[flipped.length - 1] ^= 1;
  for (const [contents, kind] of [
    [bytes.subarray(0, -1), "unfinished"],
    [flipped, "damaged"],
  ]) {
    const { stdout, stderr } = hearthOk(["info", "--json", "-i", fileHolding(contents)]);
    const { finished, damaged, notices, events } = JSON.parse(stdout);
    assert.deepEqual([finished, damaged, notices[0].kind], [false, kind === "damaged", kind]);
    assert.deepEqual(events, summary.events);
    assert.match(stderr, new RegExp(`input: The file is ${kind}`));
  }
});

test("what is not a profile gets its cause and a fix", () => {
  for (const [input, message] of [
    [join(scratch(), "missing"), /no such file.*hearth record/],
    [scratch(), /a directory/],
    [fileHolding(""), /empty.*hearth record/],
    [fileHolding("hello\n"), /text in no format that hearth reads.*hearth record/],
    [fileHolding(gzipSync("hello\n")), /text in no format that hearth reads/],
    [fileHolding(Buffer.from("\x1f\x8bnot gzip at all", "latin1")), /gzip data is damaged/],
    [fileHolding(bytes.subarray(0, 14)), /truncated at byte 14/],
    [hearthPath, /a program.*hearth run/],
  ]) {
    const { status, stdout, stderr } = hearth(["info", "-i", input]);
    assert.deepEqual([status, stdout], [1, ""]);
    assert.ok(stderr.startsWith(`hearth: ${input}: `), stderr);
    assert.match(stderr, message);
  }
  assert.equal(hearth(["info", path, path]).status, 2);
});
