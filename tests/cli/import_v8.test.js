// Chrome's traces and V8's heap profiles.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { check, hearthOk, scratch } from "../support/hearth.js";
import {
  assertRefused,
  eventsOf,
  opened,
  samplesOf,
  save,
  stacksOf,
  summaryOf,
} from "../support/imports.js";

const json = JSON.stringify;
const callFrame = (functionName) => ({ functionName, url: "https://a.test/app.js", lineNumber: 0 });
const node = (id, name, parent) => ({ id, parent, callFrame: callFrame(name) });
const named = (name, pid, tid, text) => ({ ph: "M", name, pid, tid, args: { name: text } });
const start = (pid, tid, id, ts, source) => ({
  ph: "P",
  name: "Profile",
  pid,
  tid,
  id,
  ts,
  args: { data: { source } },
});
const chunk = (pid, id, ts, nodes, samples, timeDeltas, lines) => ({
  ph: "P",
  name: "ProfileChunk",
  pid,
  tid: 99,
  id,
  ts,
  args: { data: { cpuProfile: { nodes, samples }, timeDeltas, lines } },
});
const tree = (name) => [node(1, "(root)"), node(2, name, 1)];

const EVENTS = [
  named("process_name", 1, 1, "Renderer"),
  named("thread_name", 1, 1, "main"),
  named("thread_name", 1, 2, "worker"),
  start(1, 1, "0x1", 1000),
  start(1, 2, "0x2", 2000),
  start(5, 5, "0x1", 3000),
  chunk(1, "0x1", 1900, [node(3, "g", 2)], [3, 2], [30, -10], [7, 0]),
  chunk(1, "0x1", 1500, tree("f"), [2], [100]),
  { ph: "X", name: "Layout", pid: 1, tid: 1, ts: 1, dur: 5 },
  chunk(1, "0x2", 2500, tree("w"), [2], [8]),
  chunk(5, "0x1", 3500, tree("other"), [2], [4]),
];
const STACKS = { "main;f": 120, "main;f;g": 10, "worker;w": 8, ":5;other": 4 };

test("a trace's profiles are the threads that they began on", () => {
  const open = `[\n${EVENTS.map((event) => `${json(event)},\n`).join("")}`;
  const late = { metadata: { source: "DevTools", maps: "x".repeat(1 << 20) }, traceEvents: EVENTS };
  for (const text of [json(EVENTS), json({ traceEvents: EVENTS }, null, 1), open, json(late)])
    assert.deepEqual(stacksOf(save(text)), STACKS);
  const path = save(json(EVENTS));
  assert.deepEqual(eventsOf(path), [["time", "microseconds", 5, 142]]);
  assert.deepEqual(samplesOf(path).slice(-2), ["worker 1/2 0.002000", ":5 5/5 0.003000"]);
  const { stdout } = hearthOk(["report", "-i", path, "--sort", "pid,sym,srcline"]);
  assert.match(stdout, /1:Renderer +\[\.\] g +app.js:7/);
});

test("a thread that two profilers sampled counts once", () => {
  const events = [
    start(1, 1, "0x1", 0, "Inspector"),
    start(1, 1, "0x2", 0, "Internal"),
    chunk(1, "0x1", 9, tree("f"), [2], [7]),
    chunk(1, "0x2", 9, tree("f"), [2], [8]),
  ];
  assert.deepEqual(stacksOf(save(json(events))), { ":1;f": 8 });
});

test("an older trace holds a whole profile in one event", () => {
  const cpuProfile = { nodes: tree("f"), startTime: 5, samples: [2, 2], timeDeltas: [1, 2] };
  const event = {
    ph: "I",
    name: "CpuProfile",
    pid: 1,
    tid: 1,
    ts: 9,
    args: { data: { cpuProfile } },
  };
  assert.deepEqual(stacksOf(save(json([event]))), { ":1;f": 3 });
});

test("a trace that is truncated or lost events says so", () => {
  for (const text of [json(EVENTS), json({ traceEvents: EVENTS })]) {
    const path = save(text.slice(0, -20));
    assert.deepEqual([summaryOf(path).finished, eventsOf(path)[0][3]], [false, 138]);
    assertRefused(text.slice(0, 200), /truncated at byte 200, before any CPU sample/);
  }
  const { stacks, stderr } = opened(save(json(EVENTS.slice(0, 7))));
  assert.deepEqual(stacks, { "main;[truncated]": 20, "main;[truncated];g": 10 });
  assert.match(stderr, /lacks some events/);
  assertRefused(json([chunk(1, 1, 1, tree("f"), [2, 2], [1])]), /more samples than times/);
});

test("a heap profile is a snapshot of the bytes in its tree", () => {
  const holder = (id, name, selfSize, ...children) => ({ ...node(id, name), selfSize, children });
  const head = holder(1, "(root)", 0, holder(2, "f", 100, holder(3, "g", 4000)));
  const text = json({ head, samples: [3, 3, 2, 9].map((nodeId) => ({ size: 7, nodeId })) });
  assert.deepEqual(stacksOf(save(text)), { f: 100, "f;g": 4000 });
  assert.deepEqual(eventsOf(save(text)), [["live-bytes", "bytes", 3, 4100]]);
  assert.match(hearthOk(["info", "-i", save(text)]).stdout, /at one moment/);
  const { facts, finished } = summaryOf(save(text.slice(0, -9)));
  assert.deepEqual([facts.sample_is, finished], ["record", false]);
  assertRefused(text.slice(0, 200), /truncated at byte 200, before the end of "head"/);
});

test("Node's own heap profile has the bytes of its nodes", () => {
  const cwd = scratch();
  const script = "function hold() { return Array(1e6).fill(1); } globalThis.kept = hold();";
  check(process.execPath, ["--heap-prof", "--heap-prof-name=a.heapprofile", "-e", script], { cwd });
  const path = join(cwd, "a.heapprofile");
  const total = ({ selfSize, children }) =>
    children.reduce((sum, child) => sum + total(child), selfSize);
  assert.equal(eventsOf(path)[0][3], total(JSON.parse(readFileSync(path, "utf8")).head));
  assert.ok(
    Object.entries(stacksOf(path)).some(([stack, bytes]) => /;hold/.test(stack) && bytes >= 4e6),
  );
});
