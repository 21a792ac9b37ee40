import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { lacksTracepoints } from "../support/events.js";
import { check, compile, lacks, perfChainsAllowed, run, scratch } from "../support/hearth.js";
import { assertRefused, eventsOf, opened, save, stacksOf, summaryOf } from "../support/imports.js";

const cwd = scratch();
const skip =
  lacks("perf") ||
  (run("perf", ["record", "-e", "cpu-clock:u", "-N", "--no-bpf-event", "true"], { cwd }).status !==
    0 &&
    "needs a perf that may record");
const NAME = "é: [my] app 2";
const sum = (stacks) => Object.values(stacks).reduce((a, b) => a + b, 0);

const program = join(cwd, NAME);
if (!skip) copyFileSync(compile("inlined.cpp"), program);

/** Records, and gives a function that runs a perf command on the recording. */
function recorded(...flags) {
  const file = join(scratch(), "perf.data");
  check("perf", [
    "record",
    "-N",
    "-B",
    "--no-bpf-event",
    "-o",
    file,
    ...perfChainsAllowed,
    ...flags,
    program,
  ]);
  return (command, ...args) => check("perf", [command, "-i", file, ...args]).stdout;
}

function selfCounts(stacks) {
  const counts = {};
  for (const [stack, count] of Object.entries(stacks)) {
    const leaf = stack.split(";").at(-1);
    counts[leaf] = (counts[leaf] ?? 0) + count;
  }
  return counts;
}

for (const [kind, flags] of [
  ["with", ["-g"]],
  ["without", []],
]) {
  test(`every choice of fields gives the same stacks, ${kind} call chains`, { skip }, () => {
    const perf = recorded(
      "-e",
      "cpu-clock:u",
      "-F",
      "300",
      "--sample-cpu",
      "--switch-events",
      ...flags,
    );
    const exact = (...args) => stacksOf(save(perf("script", ...args)), "--value", "samples");
    // Only offsets or mangled names tell the overloads apart, and not every choice has those.
    const counted = (...args) => {
      const stacks = {};
      for (const [stack, count] of Object.entries(exact(...args))) {
        const plain = stack.replaceAll(/ \[0x\w+\]/g, "");
        stacks[plain] = (stacks[plain] ?? 0) + count;
      }
      return stacks;
    };
    const expected = counted();
    const report = perf("report", "--stdio", "-n", "--no-children", "-g", "none", "--sort", "sym");
    const drawn = [...report.matchAll(/(\d+) +\[\.\] shapes::draw/g)].map((match) =>
      Number(match[1]),
    );
    assert.ok(sum(drawn) > 20);
    assert.equal(selfCounts(expected)["shapes::draw"], sum(drawn));
    assert.ok(Object.keys(expected).some((stack) => stack.startsWith(`${NAME};`)));

    for (const args of [
      ["--header", "--ns"],
      ["--show-task-events", "--show-mmap-events", "--show-switch-events"],
      ["-F+pid,+misc"],
      ["-F-period,-cpu,-symoff"],
      ["-F-time"],
      ["-F-event"],
      ["-F-time,-cpu"],
      ["-F+insn"],
      ["-F", "comm,pid,tid,ip,sym,dso"],
      ["-F", "comm,tid,event,ip,sym,dso"],
      ["-F", "comm,period,ip,sym,dso"],
      ["-F", "comm,ip,sym,dso"],
    ])
      assert.deepEqual(counted(...args), expected, args.join(" "));
    const byStart = Object.entries(selfCounts(exact())).filter(([name]) =>
      /^shapes::draw \[/.test(name),
    );
    assert.deepEqual(byStart.map(([, count]) => count).sort(), [...drawn].sort());
    const overloads = selfCounts(counted("--no-demangle"));
    assert.equal(overloads["shapes::draw(int)"] + overloads["shapes::draw(double)"], sum(drawn));
    for (const fields of ["ip,sym", "tid,ip,sym", "period,ip,sym", "event,ip,sym", "time,ip,sym"]) {
      const stacks = counted("-F", fields);
      assert.deepEqual(
        [sum(stacks), selfCounts(stacks)["shapes::draw"]],
        [sum(expected), sum(drawn)],
        fields,
      );
    }
    for (const fields of ["ip", "ip,dso", "comm,tid,time,event"])
      assert.equal(sum(counted("-F", fields)), sum(expected), fields);

    const weight = Number(/Event count \(approx.\): (\d+)/.exec(report)[1]);
    const { events, facts } = summaryOf(save(perf("script", "--header")));
    assert.deepEqual([events[0].unit, events[0].weight], ["nanoseconds", weight]);
    assert.match(facts.recorder, /^perf \d/);
    assert.equal(eventsOf(save(perf("script", "-F", "comm,period,ip")))[0][3], weight);
  });
}

test("inlined frames and source lines are kept", { skip }, () => {
  const perf = recorded("-e", "cpu-clock:u", "-F", "100", "--call-graph", "dwarf");
  for (const args of [[], ["-F+srcline"]]) {
    const path = save(perf("script", ...args));
    const holds = (stacks, end) =>
      Object.keys(stacks).some((stack) => stack.replace(/ \[.*?\]/g, "").endsWith(end));
    assert.ok(holds(stacksOf(path), ";main;shapes::draw;prepare;shapes::Grid<int>::fill"));
    assert.ok(holds(stacksOf(path, "--no-inline"), ";main;shapes::draw"));
    assert.ok(!holds(stacksOf(path, "--no-inline"), "fill"));
  }
});

const noTracepoints = skip || lacksTracepoints;
test("tracepoints and other events share a file", { skip: noTracepoints }, () => {
  const perf = recorded("-e", "sched:sched_process_exec", "-e", "page-faults/period=1/", "-d");
  const faults = perf("script").match(/page-faults/g).length;
  for (const args of [[], ["-F+addr"], ["-F+ip,+sym,+dso"]]) {
    const counts = eventsOf(save(perf("script", ...args))).map(([name, , samples]) => [
      name,
      samples,
    ]);
    assert.deepEqual(counts.sort(), [
      ["page-faults/period=1/", faults],
      ["sched:sched_process_exec", 1],
    ]);
  }
});

const frame = (address, text) => `\t${address.padStart(16)} ${text}\n`;
const sample = (name, ...frames) =>
  `${name}  1200/1201  [003]   55.000100:        250 cycles:u: \n${frames.join("")}\n`;
const work = frame("1010", "work+0x10 (/bin/app)");
const main = frame("1200", "main+0x20 (/bin/app)");

test("names become plain, whoever printed them", () => {
  for (const [printed, name, module = "/bin/app"] of [
    ["ns::f(int, char const*) const", "ns::f"],
    ["std::function<void (int)>::operator()(int) const", "std::function<void (int)>::operator()"],
    ["S::operator()", "S::operator()"],
    ["(anonymous namespace)::g() [clone .part.0]", "(anonymous namespace)::g"],
    ["run(int)::{lambda(char)#1}::operator()", "run::{lambda#1}::operator()"],
    ["memcpy@@GLIBC_2.14", "memcpy"],
    ["parse.constprop.0", "parse"],
    ["net/http.(*Server).Serve", "net/http.(*Server).Serve"],
    ["_$LT$T$u20$as$u20$a..B$GT$::next::h2d4f8260955f00a9", "<T as a::B>::next"],
    ["[unknown]", "[libz.so]", "/lib/libz.so"],
    ["gone", "gone", "/tmp/my (old) app (deleted)"],
    ["JS:*hot /srv/a b.js:3:10", "hot", "/tmp/perf-1.map"],
    ["La/B;::outer->La/C;::inner", "a.B.outer;a.C.inner", "/tmp/perf-1.map"],
  ])
    assert.deepEqual(stacksOf(save(sample("t", frame("10", `${printed}+0x1 (${module})`)))), {
      [`t;${name}`]: 250,
    });
});

test("a thread may be called anything", () => {
  const names = [
    "dd",
    "42",
    "a 1",
    "x [001]",
    "#1",
    "tmux: server",
    "1.5: a",
    "kworker/0:1-ev",
    "Warning: x",
    "K",
  ];
  const stacks = stacksOf(save(names.map((name) => sample(name, work)).join("")));
  assert.deepEqual(stacks, Object.fromEntries(names.map((name) => [`${name};work`, 250])));
});

test("a cut anywhere keeps the samples before it, and invents none", () => {
  const whole = sample("app", work, main);
  for (let length = 3; length < whole.length - 2; length += 3) {
    const { stacks, stderr } = opened(save(whole + whole + whole.slice(0, length)));
    const { "app;main;work": kept, ...others } = stacks;
    assert.equal(kept, 500);
    assert.match(stderr, new RegExp(`\\b${2 * whole.length}\\b`), `at ${length}`);
    assert.ok(Object.keys(others).length === 0 || /seems to lack its callers/.test(stderr));
  }
});

test("perf's messages are passed over, its losses kept, and damage refused", () => {
  const whole = sample("app", work, main);
  const warning = "Warning:\nProcessed 90 events and lost 2 chunks!\n\nCheck IO/CPU overload!\n\n";
  const lost = "app  1201 [003]   55.000200: PERF_RECORD_LOST lost 7\n";
  const path = save(
    `Failed to open /x, continuing without symbols\n${whole}${lost}${warning}${whole}`,
  );
  assert.deepEqual(opened(path).stacks, { "app;main;work": 500 });
  assert.match(opened(path).stderr, /lost 2 chunks/);
  assert.equal(summaryOf(path).lost_samples, 7);
  assert.match(opened(save(whole + work)).stderr, /after a blank line, first on line 5/);
  assertRefused(
    `${whole}what is this\n${whole}`,
    /perf script: line 5: expected a sample.*'what is this'/,
  );
  assertRefused(`${whole}app 1201 55.000300: cycles:u:\n${whole}`, /line 5: .*same fields/);
  assertRefused(sample("app", work.repeat(65537)), /line 65538: more than 65,536 frames/);
});
