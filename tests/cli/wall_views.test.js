// A real --wall recording in the commands, and in the tools that its exports are for.
import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";
import { skip } from "../support/browser.js";
import {
  firstThreadFunctions,
  loadInFirefoxProfiler,
  loadInTraceViewer,
  pprofTop,
} from "../support/export_clients.js";
import { compile, hearth, hearthOk, lacks, lacksDisassembler, scratch } from "../support/hearth.js";
import { foldedStacks, valueOfAll } from "../support/odd_profile.js";

const path = join(scratch(), "wall.hearth");
hearthOk(["record", "--wall", "-o", path, compile("waiter.c"), "60", "300", "60", "1"]);
const output = (command, ...flags) => hearthOk([command, "-i", path, ...flags]).stdout;
const summary = JSON.parse(output("info", "--json"));
const sum = (rows, value) => rows.reduce((all, row) => all + value(row), 0);

/** The rows that `script` prints, as { start, weight }, in nanoseconds. */
function spansOf(...flags) {
  const text = output("script", "-G", "--ns", "--reltime", "-F", "time,period", ...flags);
  return Array.from(text.matchAll(/(\d+)\.(\d{9}): +(\d+)/g), ([, whole, part, weight]) => ({
    start: whole * 1e9 + Number(part),
    weight: Number(weight),
  }));
}

// The main thread lives throughout, so any range holds exactly its own length of it.
const LENGTH = 100_000_000;
const RANGE = ["--comm", "waiter", "--time", "0.15,0.25"];

function exported(format, ...flags) {
  const file = join(scratch(), `wall.${format}`);
  output("export", "--format", format, "-o", file, ...flags);
  return file;
}

test("info divides the threads' time, which adds up to wall-time", () => {
  const weightOf = (name) => summary.events.find((event) => event.name === name).weight;
  const { running_ns, unknown_ns, ...waits } = summary.thread_time;
  assert.equal(summary.default_event, "wall-time");
  assert.equal(summary.has_thread_states, true);
  assert.equal(sum(Object.values(waits), Number), weightOf("off-cpu"));
  assert.equal(running_ns + unknown_ns + weightOf("off-cpu"), weightOf("wall-time"));
  const text = output("info");
  assert.match(text, /off-cpu: \d+ waits, .*\nEvent +wall-time: [\d.]+ m?s in all/);
  assert.match(text, /% {2}Sleeping\n[\s\S]*unseen_waits .*\n[\s\S]*gaps /);
});

test("the commands agree on the part of a wait that a range holds", () => {
  assert.equal(valueOfAll(foldedStacks(path, ...RANGE)), LENGTH);
  const part = exported("hearth", ...RANGE);
  assert.equal(valueOfAll(foldedStacks(part)), LENGTH);
  const { thread_time } = JSON.parse(hearthOk(["info", "-i", part, "--json"]).stdout);
  assert.equal(sum(Object.values(thread_time), Number), LENGTH);

  const halves = ["50%/1", "50%/2"].map((half) => {
    const [table] = JSON.parse(output("report", "--json", "--time", half)).tables;
    assert.equal(table.event.name, "wall-time");
    assert.equal(
      sum(spansOf("--time", half), (span) => span.weight),
      table.total.weight,
    );
    return table.total.weight;
  });
  assert.equal(halves[0] + halves[1], valueOfAll(foldedStacks(path)));
});

test("report calls waits what they are, and llvm takes only samples", () => {
  const text = output("report", "--stdio", "-n", "-g", "none", "--event", "off-cpu");
  assert.match(text, /# Time: [\d.]+ m?s in \d+ waits of event 'off-cpu'[\s\S]*Self +Waits/);
  const llvm = ["export", "-i", path, "--format", "llvm", "-o", "-"];
  assert.equal(
    hearthOk(llvm).stdout,
    hearthOk([...llvm, "--event", summary.events[0].name]).stdout,
  );
  assert.match(hearth([...llvm, "--event", "off-cpu"]).stderr, /holds waiting; choose a sampled/);
});

test("report does not put a marker in an unknown shared object", () => {
  const text = output("report", "--stdio", "-g", "none", "--sort", "dso,symbol");
  assert.match(text, /\[no code\] +\[\.\] \[(waiting for a CPU|\w+, stack not seen)\]/);
});

test("annotate puts a wait on the line that blocked", () => {
  const { source } = JSON.parse(output("annotate", "--json", "--event", "off-cpu", "take_nap"));
  const [line] = source[0].lines.sort((a, b) => (b.total_weight ?? 0) - (a.total_weight ?? 0));
  assert.match(line.text, /sleep/);
  assert.ok(line.total_weight > 0.25e9, `${line.total_weight} ns`);
});

test("annotate puts it on the system call, and not on the instruction after", {
  skip: lacksDisassembler(),
}, () => {
  // A newer C library makes the call in a function below clock_nanosleep.
  const inNap = foldedStacks(path, "--event", "off-cpu")
    .filter(({ frames }) => frames.includes("take_nap"))
    .flatMap(({ frames }) => frames);
  const caller = inNap.find((name) => name.endsWith("syscall_cancel_arch")) ?? "clock_nanosleep";
  const [block] = JSON.parse(output("annotate", "--json", "--event", "off-cpu", caller)).code;
  const [most] = block.instructions.sort((a, b) => (b.total_weight ?? 0) - (a.total_weight ?? 0));
  assert.match(most.text, /^(syscall|svc)/);
});

test("pprof shows the time of a range", { skip: lacks("go") }, () => {
  assert.equal(
    sum(pprofTop(exported("pprof", ...RANGE)), (row) => row.self),
    LENGTH,
  );
});

test("the Firefox Profiler shows wall time, with the states as markers", (t) => {
  const ask = loadInFirefoxProfiler(t, exported("firefox", ...RANGE));
  const functions = firstThreadFunctions(ask);
  assert.equal(Math.round(sum(functions, (row) => row.selfSamples) * 1e6), LENGTH);
  const { byType } = ask("thread", "markers", "--thread", "t-0");
  const intervals = byType.filter(({ isInterval }) => isInterval);
  const marked = sum(intervals, ({ count, durationStats }) => count * durationStats.avg);
  assert.equal(Math.round(marked * 1e6), LENGTH);
});

test("Chromium's trace viewer finds states and CPUs as slices", { skip }, async (t) => {
  const threads = await loadInTraceViewer(t, exported("trace"));
  const timeOf = (tracks, wanted) =>
    sum(
      threads
        .filter(({ name }) => tracks.test(name))
        .flatMap(({ roots }) => roots.filter(({ name }) => wanted.test(name))),
      (slice) => slice.dur,
    );
  const { running_ns, sleeping_ns } = summary.thread_time;
  assert.equal(Math.round(timeOf(/: state$/, /Sleeping/) * 1e3), sleeping_ns);
  assert.equal(Math.round(timeOf(/: state$/, /Running/) * 1e3), running_ns);
  assert.equal(Math.round(timeOf(/^CPU \d+$/, /./) * 1e3), running_ns);
});
