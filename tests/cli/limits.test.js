// Small inputs that would take gigabytes of memory or of output.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync, gzipSync } from "node:zlib";
import { hearth, hearthOk, projectRoot, scratch } from "../support/hearth.js";
import { assertRefused, eventsOf, save } from "../support/imports.js";
import { zstdBlock, zstdStart } from "../support/perf_writer.js";

const ROWS = 1 << 18;
const TOO_LARGE = /unpacks to more than 1000 times its size.*HEARTH_TRUST_INPUT=1/;
const trusting = { env: { HEARTH_TRUST_INPUT: "1" } };

const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);
const crc32 = (bytes) => gzipSync(bytes).subarray(-8, -4);

/** Each part of the body is an array of bytes, or { byte, count } for a run of one. */
function chunk(kind, ...parts) {
  const blocks = parts.flatMap((part) => {
    if (Array.isArray(part)) return zstdBlock(Buffer.from(part));
    const run = zstdBlock(Buffer.of(part.byte), ROWS / 2);
    return Array(part.count / (ROWS / 2)).fill(run);
  });
  const body = Buffer.concat([zstdStart, ...blocks, Buffer.of(1, 0, 0)]);
  const head = Buffer.from(`${kind}size`);
  head.writeUInt32LE(body.length, 4);
  return Buffer.concat([head, crc32(Buffer.concat([head, body])), body]);
}

const START = [Buffer.from("\x89HEARTH\n\x01\0\0\0", "latin1"), chunk("EVNT", [1, 0, 0, 1])];
const fileOf = (...chunks) => Buffer.concat([...START, ...chunks, chunk("DONE", [0])]);
const samples = (chunks) => Array(chunks).fill(chunk("SMPL", [...varint(ROWS), 0]));

test("a file that unpacks to a thousand times its size is refused, whatever it holds", () => {
  const rowsOf = (kind, ...more) => Array(700).fill(chunk(kind, varint(ROWS), ...more));
  const zeros = (count) => ({ byte: 0, count });
  for (const chunks of [
    samples(700),
    rowsOf("STAT"),
    rowsOf("FUNC"),
    rowsOf("STRS", zeros(ROWS)),
    rowsOf("STAK", zeros(ROWS), [0]),
    [chunk("STRS", [1, ...varint(250 << 20)], zeros(250 << 20))],
  ]) {
    assertRefused(fileOf(...chunks), TOO_LARGE);
  }
  assertRefused(fileOf(chunk("EVNT", varint(ROWS))), /more than 16384 events/);
});

test("so is one whose stacks repeat a long chain of inline frames", () => {
  // Frame N is inlined into frame N - 1, and every stack ends in the last.
  const frames = chunk("FRAM", [...varint(ROWS), 5, 1], { byte: 2, count: ROWS });
  const outermost = chunk("FRAM", [1]);
  const location = chunk("LOCS", [1, 3, 0, ...varint(ROWS)]);
  const SPELLED_OUT = 18;
  const stacks = chunk("STAK", [100, ...Array(100).fill(SPELLED_OUT), 0, ...Array(100).fill(1)]);
  assertRefused(fileOf(outermost, frames, location, stacks), TOO_LARGE);
});

test("a trusted file opens, and what hearth writes opens without trust", () => {
  const input = save(fileOf(...samples(20)));
  assert.match(hearth(["info", "-i", input]).stderr, TOO_LARGE);
  const output = join(scratch(), "regular.hearth");
  hearthOk(["import", input, "-o", output], trusting);
  assert.equal(eventsOf(output)[0][2], 20 * ROWS);
  assertRefused(gzipSync(readFileSync(output)), TOO_LARGE);
});

/** A recursion with a sample at each depth, a millisecond apart, taken in the order of `depthAt`. */
function recursion(depth, nameAt = () => "walk", depthAt = (i) => i) {
  const levels = Array.from({ length: depth }, (_, i) => i);
  const node = (id, functionName) => ({
    id,
    callFrame: { functionName, url: "", lineNumber: -1 },
    children: id <= depth ? [id + 1] : [],
  });
  return save(
    JSON.stringify({
      nodes: [node(1, "(root)"), ...levels.map((i) => node(i + 2, nameAt(i)))],
      startTime: 0,
      endTime: (depth + 1) * 1000,
      samples: levels.map((i) => depthAt(i) + 2),
      timeDeltas: levels.map(() => 1000),
    }),
  );
}

const deep = recursion(6000);
const exported = (input, format, ...flags) =>
  hearth(["export", "-i", input, "--format", format, "-o", "-", ...flags]);

test("an export that its viewer could not open is refused with a range that fits", () => {
  const jumping = recursion(200, undefined, (i) => (i % 2 ? 199 : 0));
  const wordy = recursion(50, (i) => `${i}`.padEnd(2000, "x"));
  const wall = join(projectRoot, "tests/fixtures/version1-wall.hearth");
  for (const [input, format, limit] of [
    [jumping, "trace", 1_000_000],
    [jumping, "speedscope", 20_000],
    [wordy, "speedscope", 50_000],
    [wall, "trace", 20_000],
    [deep, "firefox", 100_000],
    [wordy, "firefox", 50_000],
    [wall, "firefox", 20_000],
  ]) {
    const limited = (...flags) => exported(input, format, "--max-size", `${limit}`, ...flags);
    const { status, stdout, stderr } = limited();
    assert.ok(status !== 0 && stdout === "", format);
    const range = /such as --time ([\d.]+,[\d.]+), or raise/.exec(stderr)[1];
    const output = join(scratch(), "part");
    const flags = ["--format", format, "--max-size", `${limit}`, "--time", range];
    hearthOk(["export", "-i", input, "-o", output, ...flags]);
    const part = readFileSync(output);
    const size = (format === "firefox" ? gunzipSync(part) : part).length;
    assert.ok(size > limit / 3 && size <= limit, `${format}: ${size}`);
  }
  const wild = recursion(6000, undefined, (i) => (i % 2 ? 5999 : 0));
  assert.match(exported(wild, "trace").stderr, /500 MiB, the limit for Perfetto.*--time 0,/);
});

test("formats that repeat every stack refuse a deep recursion, and say how to fold it", () => {
  for (const format of ["folded", "pprof"]) {
    const limited = (...flags) => exported(deep, format, "--max-size", "10M", ...flags);
    assert.match(limited().stderr, /depth of 1,024 .* 10 MiB; .*--no-recursion/);
    assert.equal(limited("--no-recursion").status, 0);
  }
  const script = (...flags) => hearth(["script", "-i", deep, ...flags]);
  assert.match(script().stderr, /12,382,776 frames below a depth of 1,024; .*--max-stack/);
  assert.equal(script("--max-stack", "2").stdout.match(/walk/g).length, 11_999);
});

test("a report's call graphs end at a depth, and shift left", () => {
  const report = (input, ...flags) => hearthOk(["report", "-q", "-i", input, ...flags]).stdout;
  for (const style of ["graph", "fractal", "flat", "folded", "callee"]) {
    const text = report(deep, "-g", style);
    assert.ok(text.length < 150_000, `${style}: ${text.length}`);
    assert.equal(text.match(/walk \[deeper frames need --max-stack\]/g).length, 1, style);
  }
  assert.match(report(deep), /^ {2}<<2640 +--95\.75%--walk \[deeper/m);
  const five = recursion(5, (i) => "abcde"[i]);
  const paths = (order, name) =>
    report(five, "-S", name, "--max-stack", "2", "-g", `folded,${order}`).split("\n").slice(1, -1);
  const CUT = "[deeper frames need --max-stack]";
  assert.deepEqual(paths("caller", "b"), [`60.00% b;c ${CUT}`, "20.00% a;b"]);
  assert.deepEqual(paths("callee", "c"), [`60.00% c;b ${CUT}`]);
  assert.deepEqual(paths("callee", "b"), ["80.00% b;a"]);
  const [{ call_graph }] = JSON.parse(report(deep, "--json", "-g", "--max-stack", "2")).tables[0]
    .rows;
  assert.deepEqual(
    call_graph.map(({ samples, cut }) => [samples, cut]),
    [
      [6000, undefined],
      [5999, true],
    ],
  );
});
