// Java Flight Recorder files, written here and by the JDK.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { gzipSync } from "node:zlib";
import { check, hearthOk, lacks, scratch } from "../support/hearth.js";
import {
  assertRefused,
  eventsOf,
  opened,
  samplesOf,
  save,
  stacksOf,
  summaryOf,
} from "../support/imports.js";
import {
  asyncProfilerChunk,
  ChunkWriter,
  frame,
  jdkChunk,
  MAIN,
  trace,
  WORK,
} from "../support/jfr_writer.js";

const WORK_NAMES = "com.shop.App.main;com.shop.Cart$Line.total;java.lang.Math.max";
const SAMPLE = { sampledThread: MAIN, stackTrace: WORK };
const report = (path, ...flags) => hearthOk(["report", "-i", path, ...flags]).stdout;

test("the chunks of the JDK give their samples, stacks, lines and times", () => {
  const path = save(gzipSync(Buffer.concat([jdkChunk(2), jdkChunk(0)])));
  assert.deepEqual(eventsOf(path), [
    ["execution-samples", "count", 4, 4],
    ["native-samples", "count", 2, 2],
    ["alloc-bytes", "bytes", 2, 8000],
  ]);
  assert.deepEqual(opened(path).stacks, {
    [`main;${WORK_NAMES}`]: 2,
    [`main;[truncated];${WORK_NAMES}`]: 2,
  });
  assert.deepEqual(samplesOf(path, "--event", "native-samples"), [
    "main 70/71 0.000100",
    "main 70/71 2.000100",
  ]);
  assert.match(report(path, "--sort", "sym,srcline"), /java.lang.Math.max \(inlined\) +Math:30/);
  assert.match(
    report(path, "--event", "alloc-bytes", "--sort", "label:class"),
    /100.00% +byte\[\]/,
  );
  const { stdout } = hearthOk(["info", "-i", path]);
  assert.match(stdout, /java shop.jar --password=\*\*\*\nStarted +2023-11-14 .*\nDuration +3.00 s/);
  assert.match(stdout, /stackdepth/);
});

test("async-profiler's settings say what its samples weigh, also in later chunks", () => {
  const eventsWith = (settings) =>
    eventsOf(save(Buffer.concat([asyncProfilerChunk(settings), asyncProfilerChunk({}, 1)])));
  assert.deepEqual(eventsWith({ event: "itimer", interval: 2e6, wall: 1e6 }), [
    ["cpu-clock", "nanoseconds", 2, 4e6],
    ["wall", "nanoseconds", 16, 16e6],
    ["alloc-bytes", "bytes", 4, 12000],
    ["alloc-count", "count", 4, 22],
    ["live-bytes", "bytes", 1, 101],
  ]);
  assert.deepEqual(eventsWith({ event: "cpu", interval: 0 })[0], [
    "cpu-clock",
    "nanoseconds",
    4,
    40e6,
  ]);
  assert.deepEqual(eventsWith({ event: "wall", interval: 0 })[0], [
    "wall",
    "nanoseconds",
    18,
    900e6,
  ]);
  assert.deepEqual(eventsWith({ event: "cache-misses", interval: 9 })[0], [
    "cache-misses",
    "count",
    4,
    36,
  ]);
  assert.deepEqual(eventsWith({ event: "cycles", interval: 0 })[0], [
    "execution-samples",
    "count",
    4,
    4,
  ]);
});

test("async-profiler's native frames get their libraries", () => {
  const path = save(asyncProfilerChunk({ event: "cpu" }));
  const table = report(path, "--sort", "dso,sym");
  assert.match(table, /libjvm.so +\[\.\] Unsafe::park/);
  assert.match(table, /\[kernel\] +\[k\] futex_wait/);
  assert.match(
    report(path, "--event", "live-bytes", "--sort", "label:class"),
    /java.lang.String\[\]\[\]/,
  );
  assert.match(hearthOk(["info", "-i", path]).stdout, /live-bytes.*at one moment/);
});

test("CPU-time samples weigh their period, and two kinds of allocation event count once", () => {
  const event = { eventThread: MAIN, stackTrace: WORK };
  const path = save(
    new ChunkWriter()
      .event("ObjectAllocationSample", 1, { ...event, weight: 999 })
      .event("ObjectAllocationInNewTLAB", 2, { ...event, allocationSize: 8, tlabSize: 64 })
      .event("CPUTimeSample", 3, { ...event, samplingPeriod: 10_000 })
      .event("CPUTimeSample", 4, { eventThread: MAIN, samplingPeriod: 20_000 })
      .event("CPUTimeSamplesLost", 5, { lostSamples: 3 })
      .bytes(),
  );
  assert.deepEqual(eventsOf(path), [
    ["cpu-clock", "nanoseconds", 2, 30e6],
    ["alloc-bytes", "bytes", 1, 64],
    ["alloc-count", "count", 1, 8],
  ]);
  assert.match(report(path), /Total Lost Samples: 3/);
});

test("the metadata says where fields are, and each encoding of a string is read", () => {
  const chunk = new ChunkWriter({
    "jdk.ExecutionSample":
      "startTime:long load:float tags:String[] stackTrace:StackTrace* sampledThread:Thread*",
  });
  const threads = [
    { javaName: { utf16: "größe😀" } },
    { javaName: { latin1: "größe" } },
    { javaName: { key: chunk.constant("String", "pooled") } },
    { osName: "GC" },
    { virtual: true, javaThreadId: 5 },
  ];
  const stackTrace = trace(frame("A", "f"));
  threads.forEach((thread, i) => {
    chunk.event("ExecutionSample", i, {
      tags: ["a", "b"],
      stackTrace,
      sampledThread: { osThreadId: i + 1, ...thread },
    });
  });
  const names = ["größe😀", "größe", "pooled", "GC", "virtual thread"];
  assert.deepEqual(
    stacksOf(save(chunk.bytes())),
    Object.fromEntries(names.map((name) => [`${name};A.f`, 1])),
  );
});

test("a truncated file keeps the samples whose stacks it has", () => {
  const last = new ChunkWriter()
    .event("ExecutionSample", 1, SAMPLE)
    .flush()
    .event("ExecutionSample", 2, { ...SAMPLE, stackTrace: trace(frame("A", "late")) })
    .bytes(1);
  const countIn = (...parts) => {
    const { finished, events } = summaryOf(save(Buffer.concat(parts)));
    return [finished, events[0].samples];
  };
  assert.deepEqual(countIn(jdkChunk(), last), [true, 4]);
  assert.deepEqual(countIn(jdkChunk(), last.subarray(0, -1)), [false, 3]);
  for (const size of [2, 60, 200])
    assert.deepEqual(countIn(jdkChunk(), last.subarray(0, size)), [false, 2]);
  const beingWritten = Buffer.from(last).fill(3, 64, 65);
  assert.deepEqual(countIn(beingWritten, Buffer.from("more records")), [false, 2]);
  assertRefused(jdkChunk().subarray(0, -1), /truncated at byte \d+, before the stacks/);
  assert.match(
    opened(save(new ChunkWriter().bytes())).stderr,
    /no execution or allocation samples/,
  );
});

test("damage and excess are refused", () => {
  assertRefused(jdkChunk().fill(0, 68, 72), /damaged at byte 68, where a record has an impossible/);
  assertRefused(jdkChunk().fill(0, 56, 64), /header at byte 0 is damaged/);
  assertRefused(jdkChunk().fill(1, 11, 12), /larger than the limit of 1024 MiB/);
  assertRefused(jdkChunk().fill(3, 5, 6), /version 3.1 is newer/);
  assertRefused(Buffer.concat([jdkChunk(), Buffer.from("junk")]), /should begin a chunk/);

  const holder = "A".repeat(50_000);
  const chunk = new ChunkWriter({
    "jdk.types.Method": "type:long name:Symbol* descriptor:Symbol*",
  });
  const frames = Array.from({ length: 100 }, (_, type) => ({ method: { type, name: holder } }));
  chunk.event("ExecutionSample", 1, { stackTrace: { frames } });
  assertRefused(chunk.bytes(), /expands to more than 64 times its size/);
});

test("a real recording has the stacks that jfr prints", {
  skip: lacks("java") || lacks("jfr"),
}, () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "A.java"), "class A {}");
  const settings = "filename=javac.jfr,settings=profile,jdk.ExecutionSample#period=2ms";
  const javac = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "A.java"];
  check("java", [`-XX:StartFlightRecording=${settings}`, ...javac], { cwd });
  const print = ["print", "--events", "jdk.ExecutionSample", "--stack-depth", "1", "javac.jfr"];
  const printed = check("jfr", print, { cwd }).stdout.split("jdk.ExecutionSample").slice(1);
  const threads = printed.map((event) => /sampledThread = "(.*?)"/.exec(event)[1]);
  const found = Object.entries(opened(join(cwd, "javac.jfr")).stacks).flatMap(([stack, count]) =>
    Array(count).fill(stack.split(";")),
  );
  assert.ok(found.length > 0);
  assert.deepEqual(found.map(([thread]) => thread).sort(), threads.sort());
  const names = found.flat().join("\n");
  for (const [, leaf] of printed.join().matchAll(/stackTrace = \[\s+([\w.$<>]+)\(/g))
    assert.ok(names.includes(leaf), leaf);
});
