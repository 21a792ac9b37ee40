import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import {
  hasCounters,
  knownCounts,
  lacksTracepoints,
  startRounds,
  stat,
  unlimited,
} from "../support/events.js";
import {
  compile,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  ordinaryUser,
  rootUser,
  run,
  scratch,
  start,
  users,
} from "../support/hearth.js";
import { lacksCgroups, makeCgroup } from "../support/own_processes.js";

const split = compile("split.c");
const GETPPID = "syscalls:sys_enter_getppid";

for (const user of users) {
  test(`as ${user.name}, -p counts page faults exactly`, { skip: user.skip }, async (context) => {
    const target = await startRounds(context, 1234, 0, user.options);
    const args = ["--json", "-e", "page-faults,{minor-faults,major-faults}", "-p", target.pid];
    const counter = start(hearthPath, ["stat", ...args, "sh", "-c", "echo on; cat"], user.options);
    await counter.waitFor("stdout", /on/);
    await target.round();
    counter.child.stdin.end();
    assert.equal(await counter.exited, 0);
    const values = JSON.parse(counter.stderr).counters.map(({ value }) => value);
    assert.deepEqual(values, [1234, 1234, 0]);
  });
}

test("system calls are counted exactly, in children too", { skip: lacksTracepoints }, () => {
  // With a socket as its input, bash may read ~/.bashrc, whose children would be counted too.
  const twice = ["bash", "--norc", "-c", `${knownCounts} 0 5000; ${knownCounts} 0 4321; true`];
  const own = stat(["-i", "-e", GETPPID, ...twice]).values[GETPPID];
  assert.ok(own < 10);
  assert.deepEqual(stat(["-e", "syscalls:sys_*_getppid", ...twice]).values, {
    [GETPPID]: 9321 + own,
    "syscalls:sys_exit_getppid": 9321 + own,
  });
});

test("more counters than descriptors are still all read", { skip: lacks("prlimit") }, () => {
  const events = Array(100).fill("page-faults:u").join();
  const args = ["--nofile=32", hearthPath, "stat", "--json", "-e", events, knownCounts, "500", "0"];
  const values = JSON.parse(run("prlimit", args).stderr).counters.map(({ value }) => value);
  assert.ok(values[0] > 500);
  assert.deepEqual(values, Array(100).fill(values[0]));
});

test("the layout is perf's, with and without -x", { skip: rootUser.skip || lacks("perf") }, () => {
  const events = ["-e", "task-clock,page-faults"];
  const options = { env: { LC_ALL: "C" } };
  const shape = ({ stderr }) =>
    stderr
      .replace(/.*MiB peak RSS.*/, "") // hearth adds this after perf's lines
      .trim()
      .replace(/ *\d[\d.]*/g, (number) => (stderr.includes(";") ? "N" : "N".repeat(number.length)))
      .replace(/ +$/gm, "")
      .replace(/[KM]\/sec/, "K/sec")
      .replace(/(?<=sec) +\( \+-N+% \)/, "") // perf leaves out a spread of 0
      .replace(/N+ \+-N+ seconds/, "seconds");
  for (const flags of [[], ["-r", "2"], ["-x;"], ["-x;", "-r", "2"]]) {
    const args = ["stat", ...events, ...flags, "true"];
    assert.equal(shape(hearthOk(args, options)), shape(run("perf", args, options)));
  }
});

test("stat -r 5 CMD gives the mean and its spread", () => {
  const log = join(scratch(), "log");
  const { stderr } = hearthOk(["stat", "-r", "5", "sh", "-c", `echo >> ${log}`]);
  assert.equal(readFileSync(log, "utf8"), "\n".repeat(5));
  assert.match(stderr, /Performance counter stats for 'sh -c .*' \(5 runs\):/);
  assert.match(stderr, /msec task-clock +# +[\d.]+ CPUs utilized +\( \+- *[\d.]+% \)/);
  assert.match(stderr, /[\d.]+ \+- [\d.]+ seconds time elapsed/);

  // 5,000, 6,000 and 7,000 faults on top of those of starting up, by the length of the log.
  const growing = `exec ${knownCounts} $(wc -l < ${log}; echo >> ${log})000 0`;
  const [faults] = stat(["-r", "3", "-e", "page-faults", "sh", "-c", growing]).counters;
  assert.ok(faults.value > 6000 && faults.value < 6600, `${faults.value}`);
  assert.ok(Math.abs(faults.standard_error - 1000 / Math.sqrt(3)) < 15, `${faults.standard_error}`);
});

test("stat -p PID sleep 1 counts the process and not the timer", (context) => {
  const busy = start(split, ["60000"]);
  context.after(() => busy.stop("SIGKILL"));
  const { stderr } = hearthOk(["stat", "--no-big-num", "-p", `${busy.child.pid}`, "sleep", "1"]);
  assert.match(stderr, new RegExp(`stats for process id '${busy.child.pid}':`));
  const [, msec, utilized] = /([\d.]+) msec task-clock +# +([\d.]+)/.exec(stderr).map(Number);
  const elapsed = Number(/([\d.]+) seconds time elapsed/.exec(stderr)[1]);
  assert.ok(msec > 50 && elapsed >= 1 && utilized <= 1.01, stderr);
  assert.ok(Math.abs(utilized - msec / 1000 / elapsed) < 0.001, stderr);
  assert.doesNotMatch(stderr, /seconds user/);
});

test("stat -e cache-misses,instructions,cycles CMD never shows a missing counter as zero", () => {
  const { stderr } = hearthOk(["stat", "-e", "cache-misses,instructions,cycles", split, "20"]);
  if (hasCounters) return assert.match(stderr, /insn per cycle[\s\S]*instructions a cycle/);
  assert.equal(
    stderr.match(/^ +<not supported> {6}(cache-misses|instructions|cycles)/gm).length,
    3,
  );
  assert.equal(stat(["-e", "cycles", "true"]).counters[0].value, null);
});

test("without root, what the kernel withholds is not shown as zero", { skip: unlimited }, () => {
  const sleeps = ["sh", "-c", "sleep 0.01; sleep 0.01; sleep 0.01"];
  const { values } = stat(sleeps, ordinaryUser.options);
  assert.ok(values["context-switches"] >= 3 && values["page-faults:u"] > 0);
  assert.equal(values["cpu-migrations"], null);
  assert.match(hearthOk(["stat", "true"], ordinaryUser.options).stderr, /paranoid is 2.*sudo/);
});

test("-I divides the count among intervals", async (context) => {
  const target = await startRounds(context, 700, 0);
  const args = ["stat", "-I", "20", "-x,", "-e", "faults", "-p", target.pid];
  const counter = start(hearthPath, args);
  await counter.waitFor("stderr", /faults/);
  for (let round = 0; round < 3; round++) await target.round();
  assert.equal(await counter.stop("SIGINT"), 0);
  const rows = counter.stderr.trimEnd().split("\n");
  assert.ok(rows.length >= 2);
  assert.equal(
    rows.reduce((sum, row) => sum + Number(row.split(",")[1]), 0),
    2100,
  );
});

test("-G counts on every CPU, and stops after its intervals", {
  skip: lacksCgroups || lacks("taskset"),
}, (context) => {
  const group = makeCgroup(context);
  const flags = ["-G", group.folder, "--json", "-I", "100", "--interval-count", "2"];
  const intervals = hearthOk(["stat", ...flags])
    .stderr.trimEnd()
    .split("\n")
    .map(JSON.parse);
  assert.equal(intervals.length, 2);
  assert.equal(intervals[1].counters[0].name, "cpu-clock");

  const onEachCpu = `for cpu in $(seq 0 ${availableParallelism() - 1}); do
    taskset -c $cpu ${knownCounts} 5000 0; done`;
  const command = group.inside("sh", "-c", onEachCpu);
  const [faults] = stat(["-G", group.folder, "-e", "page-faults", ...command]).counters;
  const each = faults.value / availableParallelism();
  assert.ok(each >= 5000 && each < 6000, `${each} page faults on each CPU`);
});

test("--delay skips the start, and --timeout ends the command", () => {
  const script = `${knownCounts} 2000 0; exec sleep 60`;
  const result = stat(["-D", "400", "--timeout", "50", "-e", "faults", "sh", "-c", script]);
  assert.equal(result.counters[0].value, 0);
  assert.ok(result.elapsed_ns < 400e6);
});

test("a closed pipe ends the count and its command, quietly", () => {
  const script = `(${hearthPath} stat -I 10 -o - sleep 600; echo "status $?" >&2) | head -1`;
  assert.equal(run("sh", ["-c", script]).stderr, "status 0\n");
});

test("the exit status is the command's, and bad requests run nothing", () => {
  const file = join(scratch(), "counts");
  const failing = hearth(["stat", "-o", file, "sh", "-c", "exit 7", "\x1b[2J"]);
  assert.deepEqual([failing.status, failing.stderr], [7, ""]);
  assert.match(readFileSync(file, "utf8"), /exit 7 \?\[2J':[\s\S]*task-clock/);
  for (const [args, status, pattern] of [
    [["no-such-program"], 127, /command not found/],
    [["-p", `${run("true", []).pid}`], 125, /no process \d+ is running/],
    [["-o", "/no/such/file", "echo", "ran"], 125, /cannot write/],
    [["-r", "2", "-I", "10", "echo", "ran"], 2, /give one/],
    [["--topdown", "echo", "ran"], 2, /--topdown is a flag of perf/],
  ]) {
    const result = hearth(["stat", ...args]);
    assert.match(result.stderr, pattern);
    assert.deepEqual([result.status, result.stdout], [status, ""]);
  }
});
