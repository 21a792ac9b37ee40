import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";
import { serveFile } from "../support/api.js";
import { hearth, hearthOk, lacks, scratch } from "../support/hearth.js";
import { infoOf, saved, totalsOf } from "../support/perf_data.js";
import { PerfWriter } from "../support/perf_writer.js";
import {
  assertAgreesWithPerf,
  assertDelaysInNamespace,
  schedCapture,
} from "../support/sched_checks.js";
import { KERNELS, SchedWriter } from "../support/sched_writer.js";

const fileOf = (sched) => saved(sched.bytes());
const day = (options) => fileOf(new SchedWriter(options).addTypicalWaits());
const sched = (words, file, options) =>
  hearthOk(["sched", ...words.split(" "), "-i", file], options);
const ask = (words, file, options) => JSON.parse(sched(`${words} --json`, file, options).stdout);
const ms = (ns) => (ns === null ? "-" : ns / 1e6);

/** Each as "end task@cpu wait delay run state". */
const turnsOf = (file, flags = "") =>
  ask(`timehist${flags}`, file).turns.map(
    (turn) =>
      `${ms(turn.end_ns)} ${turn.comm}:${turn.tid}@${turn.cpu} ${ms(turn.wait_ns)} ${ms(turn.delay_ns)} ${ms(turn.run_ns)}${turn.whole ? "" : "+"} ${turn.state}`,
  );
const wakeupsOf = (file) =>
  ask("timehist -w", file).wakeups.map(
    ({ time_ns, waker, woken }) => `${ms(time_ns)} ${waker?.tid ?? "-"}>${woken.tid}`,
  );
/** Each as "task run switches mean max when". */
const rowsOf = ({ rows }) =>
  rows.map(
    (row) =>
      `${row.comm}:${row.tid ?? `(${row.threads})`} ${ms(row.run_ns)} ${row.switches} ${ms(row.mean_delay_ns)} ${ms(row.max_delay_ns)} ${ms(row.worst?.start_ns ?? null)}`,
  );

const usual = day();
const TURNS = [
  "3 app:10@0 - - 3+ sleeping",
  "6 worker:11@0 - 2 3 runnable",
  "8 other:20@1 - 0.5 3.5 sleeping",
  "11 worker:12@0 - 1 5 io_wait",
  "12 app:10@1 5 1 4 sleeping",
  "15 worker:11@0 5 5 4 exited",
  "16 worker:12@1 2.25 0.25 2.75 sleeping",
  "20 app:10@0 7 1 1+ unknown",
];
const WAKEUPS = ["1 10>11", "4 ->20", "5 20>12", "7 ->10", "13 11>12", "18 ->10", "20 10>20"];

test("timehist lists each turn with its wait, delay and state, and each wake-up", () => {
  assert.deepEqual(turnsOf(usual), TURNS);
  assert.deepEqual(wakeupsOf(usual), WAKEUPS);
  const { stdout, stderr } = sched("timehist -w --state -S", usual);
  assert.match(
    stdout,
    /^ +1\.013000 +worker\[11\/10\] +awakened: worker\[12\/10\]\n +1\.015000 \[0000\] +worker\[11\/10\] +5\.000 +5\.000 +4\.000 +X$/m,
  );
  assert.match(stdout, /^ +1\.003000 \[0000\] +app\[10\] +- +- +3\.000\+ +S$/m);
  assert.match(stdout, /^app\[10\] +2 +8\.000 +2\.667 +4\.000 +2$/m);
  assert.match(stdout, /^CPU +1 ran these tasks for +10\.250 msec +\(51\.[23]%\)$/m);
  assert.equal(stderr, "");
  assert.doesNotMatch(sched("timehist -s", usual).stdout, /sch delay/);
  assert.deepEqual(turnsOf(usual, " -t 11"), [TURNS[1], TURNS[5]]);
});

test("latency merges by name as perf does, and sorts and selects", () => {
  const rows = (flags) => rowsOf(ask(`latency${flags}`, usual));
  assert.deepEqual(rows(""), [
    "worker:(2) 14.75 4 2.0625 5 6",
    "app:10 8 2 1 1 7",
    "other:20 3.5 1 0.5 0.5 4",
  ]);
  assert.deepEqual(rows(" -p -s switch,runtime --pid 10"), [
    "app:10 8 2 1 1 7",
    "worker:12 7.75 2 0.625 1 5",
    "worker:11 7 2 3.5 5 6",
  ]);
  assert.deepEqual(rows(" --CPU 1 -c worker"), ["worker:12 2.75 1 0.25 0.25 13"]);
  assert.deepEqual(rows(" --time 1.0125,1.014 -p"), [
    "worker:12 0.750001 1 0.25 0.25 13",
    "worker:11 1.500001 0 - - -",
  ]);
  const { stdout } = sched("latency", usual);
  assert.match(stdout, /^worker:\(2\) +14\.750 +4 +2\.06[23] +5\.000 +5\.000 +1\.006000$/m);
  assert.match(stdout, /^TOTAL +26\.250 +7 /m);
});

test("every form of the same recording tells the same story", () => {
  const forms = [
    { kernel: KERNELS.old },
    { bigEndian: true },
    { scope: "unstated" },
    { records: true },
    { points: ["sched_wakeup", "sched_switch", "sched_waking"] },
  ];
  for (const form of forms) {
    const file = day(form);
    assert.deepEqual([turnsOf(file), wakeupsOf(file)], [TURNS, WAKEUPS], JSON.stringify(form));
  }
  const late = day({ points: ["sched_switch", "sched_wakeup"] });
  assert.equal(turnsOf(late)[1], "6 worker:11@0 - 1.9 3 runnable");
  const converted = join(scratch(), "day.hearth");
  hearthOk(["import", usual, "-o", converted]);
  assert.deepEqual([turnsOf(converted), wakeupsOf(converted)], [TURNS, WAKEUPS]);
});

test("in a PID namespace tasks have the recorder's ids, and outsiders are left out", () => {
  const story = new SchedWriter({ offset: 5000 }).addTypicalWaits();
  story.fork(21, 0, 10, 30);
  story.switch(23, 1, 0, "R", 30);
  story.switch(24, 0, 10, "S", 0);
  const file = fileOf(story);
  assert.deepEqual(
    turnsOf(file).slice(0, 6),
    TURNS.slice(0, 7).filter((turn) => !turn.includes("other")),
  );
  assert.equal(turnsOf(file).at(-1), "24 app:30@1 - 2 1+ unknown");
  assert.equal(infoOf(file).facts.all_switches, 0);
});

test("without wake-ups only the delays of preempted threads are known", () => {
  const file = day({ scope: "tasks", records: true });
  const { stdout, stderr } = sched("latency -p", file);
  assert.match(stderr, /Wake-ups were not recorded.* 1 of 4 switches/);
  assert.match(stdout, /^app:10 +8\.000 +2 +- +- +- +-$/m);
  assert.equal(rowsOf(ask("latency -p", file))[0], "worker:11 7 1 5 5 6");
  // Only the tracepoint tells D from S.
  assert.match(turnsOf(file).join("\n"), /^11 worker:12@0 - - 5\+ io_wait$/m);
});

test("a file that lacks some switches gets no intervals, and says how to record them", () => {
  const perf = new PerfWriter();
  const files = [
    day({ scope: "tasks" }),
    day({ period: 10 }),
    day({ command: ["perf", "record", "-a", "-G", "web"] }),
    saved(perf.file(perf.sample([0x1000]))),
  ];
  for (const [i, file] of files.entries()) {
    const { status, stdout, stderr } = hearth([
      "sched",
      i % 2 ? "latency" : "timehist",
      "--json",
      "-i",
      file,
    ]);
    assert.deepEqual([status, stdout], [1, ""]);
    assert.match(stderr, /record with `hearth sched record`/);
  }
});

test("with only some CPUs recorded, no wait is claimed", () => {
  const { total, gap_ns } = ask("latency", day({ cpus: 8 }));
  assert.deepEqual([total.run_ns, total.delays, total.max_delay_ns], [26.25e6, 0, null]);
  assert.ok(gap_ns > 0);
});

test("lost records leave a gap, which is no delay and no run", () => {
  const story = new SchedWriter();
  story.introduce(11);
  story.switch(0, 0, 0, "R", 10);
  story.wake(1, 0, 10, 11);
  story.lose(50, 0);
  story.switch(50, 0, 20, "S", 11);
  story.wake(51, 0, 11, 20);
  story.switch(53, 0, 11, "S", 20);
  story.switch(54, 0, 20, "S", 0);
  const file = fileOf(story);
  assert.deepEqual(turnsOf(file), [
    "1 app:10@0 - - 1+ unknown",
    "53 worker:11@0 - - 3+ sleeping",
    "54 other:20@0 - 2 1+ unknown",
  ]);
  assert.match(sched("latency", file).stderr, /Gaps.* hide 102 ms/);
});

test("a file keeps its events, and gains those of wall time where it has the stacks of waits", () => {
  const own = [
    ["sched:sched_switch", 11, 11],
    ["sched:sched_waking", 7, 7],
  ];
  assert.deepEqual(totalsOf(infoOf(usual)), own);
  const file = day({ chains: true });
  const totals = totalsOf(infoOf(file));
  assert.deepEqual(totals.slice(0, 2), own);
  // The four threads are seen for 20, 14, 15 and 16 ms, and run for 26.25 of those.
  assert.deepEqual(
    totals.slice(2).map(([name, , weight]) => [name, ms(weight)]),
    [
      ["off-cpu", 38.75],
      ["wall-time", 65],
    ],
  );
  const depths = (flags) =>
    ask(`timehist -t 10${flags}`, file).turns.map(({ stack }) => stack.length);
  assert.deepEqual(
    [depths(""), depths(" --max-stack 1"), depths(" --no-call-graph")],
    [
      [2, 2, 0],
      [1, 1, 0],
      [0, 0, 0],
    ],
  );
  assert.equal(infoOf(day({ chains: true, scope: "tasks", records: true })).events.length, 2);
});

test("a thread that waits after its exit record stays one thread", () => {
  const sched = new SchedWriter();
  const { perf } = sched;
  sched.introduce(10, 11);
  sched.switch(0, 0, 0, "R", 11);
  sched.switch(1, 0, 11, "S", 10);
  const exiting = { pid: 10, tid: 10, cpu: 0, time: 1e9 + 2e6 };
  sched.written.push(perf.side(4, 0, [perf.u32(10, 1, 10, 1), perf.u64(exiting.time)], exiting));
  sched.wake(2.5, 1, 0, 10, { interrupt: true });
  sched.switch(3, 0, 10, "D", 0);
  sched.switch(5, 0, 0, "R", 10);
  sched.switch(8, 0, 10, "Z", 11);
  sched.switch(9, 0, 11, "S", 0);
  assert.deepEqual(rowsOf(ask("latency -p -c app", fileOf(sched))), ["app:10 5 1 2 2 3"]);
});

test("wrong usage is named", () => {
  const cases = [
    [[], /needs one of record, latency, timehist and wakers/],
    [["map"], /and no 'map'/],
    [["timehist", "-V"], /--cpu-visual is a flag of perf that `hearth sched timehist` does not/],
    [["record", "--off-cpu", "true"], /flag of perf that `hearth sched record` does not/],
    [["latency", "-i", usual, "--json", "-s", "avg,worst"], /sort takes any of .* not 'worst'/],
    [["latency", "-i", usual, "-c", "wroker"], /no thread named 'wroker'.*worker/],
  ];
  for (const [words, message] of cases) {
    const { status, stdout, stderr } = hearth(["sched", ...words]);
    assert.deepEqual([status, stdout], [2, ""], stderr);
    assert.match(stderr, message);
  }
  assert.match(hearthOk(["help", "sched", "latency"]).stdout, /^Usage: hearth sched latency /);
});

test("the route gives the command's rows, a page at a time", async (t) => {
  const { send } = await serveFile(t, usual);
  const get = async (query) => (await send(`sched?${query}`)).json();
  assert.deepEqual((await get("group=comm")).rows, ask("latency", usual).rows);
  const page = await get("sort=runtime&order=asc&offset=1&limit=2");
  assert.deepEqual([page.row_count, page.rows.map(({ tid }) => tid)], [4, [11, 12]]);
  assert.equal((await send("sched?sort=size")).status, 400);
});

test(
  "latency agrees with perf sched latency, and run times with perf sched timehist",
  {
    skip: lacks("perf"),
  },
  () => assertAgreesWithPerf(schedCapture("ping_pong")),
);

test("a real recording in a PID namespace has its delays", () =>
  assertDelaysInNamespace(schedCapture("pid_namespace")));
