// Recording with --wall: where threads wait, and for how long.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { lacksTracepoints } from "../support/events.js";
import {
  compile,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  lacksNamespaces,
  ordinaryUser,
  rootUser,
  run,
  scratch,
  start,
  until,
  users,
} from "../support/hearth.js";
import {
  anyoneMayRecordCpus,
  commandOnly,
  lacksCgroups,
  makeCgroup,
} from "../support/own_processes.js";
import { exportFolded, foldedLines } from "../support/profile.js";
import { assertCrowdIsDelayed } from "../support/sched_checks.js";

const waiter = compile("waiter.c", ["-O2", "-g", "-fno-stack-clash-protection"]);
const pingPong = compile("ping_pong.c");
const small = ["--no-code", "--no-source"];
const GAP = "[state not recorded]";
const RUNNABLE = "[waiting for a CPU]";
const firstCpu = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1];

const infoOf = (file) => JSON.parse(hearthOk(["info", "--json", "-i", file]).stdout);

/** The milliseconds of an event whose "thread;root;...;leaf" matches. */
function timesOf(file, event) {
  const lines = foldedLines(exportFolded(file, ["--event", event]));
  return (pattern) =>
    lines.reduce((sum, { names, value }) => sum + (pattern.test(names) ? value / 1e6 : 0), 0);
}

function record(args, options, command = ["record", "--wall"]) {
  const file = join(scratch(), "test.hearth");
  const { stdout, stderr } = hearthOk([...command, "-o", file, ...small, ...args], options);
  const measured = stdout.startsWith("{") ? JSON.parse(stdout.split("\n")[0]) : undefined;
  const info = infoOf(file);
  return { file, stderr, measured, info, ms: timesOf(file, info.default_event) };
}

/** By tid, the spans of wall-time as { from, to } in nanoseconds and in order. */
function spansOf(file) {
  const flags = ["-F", "tid,time,period,event", "--ns", "--reltime", "-G"];
  const text = hearthOk(["script", "-i", file, ...flags]).stdout;
  const spans = new Map();
  for (const [, tid, time, length] of text.matchAll(/(\d+) +([\d.]+): +(\d+) +wall-time/g)) {
    const from = Number(time.replace(".", ""));
    if (!spans.has(tid)) spans.set(tid, []);
    spans.get(tid).push({ from, to: from + Number(length) });
  }
  return spans;
}

function assertNear(actual, expected, tolerance, what) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${what}: ${actual}, not ${expected}`);
}

const notice = ({ info }, kind) => info.notices.find((entry) => entry.kind === kind);
const inMain = (name) => new RegExp(`^waiter;_start;.*;main;.*;${name}(;|$)`);

async function startStuck(context, options) {
  const running = start(waiter, ["stuck"], options);
  context.after(() => running.stop("SIGKILL"));
  await running.waitFor("stdout", /stuck/);
  return String(running.child.pid);
}

for (const user of users) {
  const { skip, options } = user;
  const isRoot = user === rootUser;

  test(`computing, sleeping and waiting for a lock, as ${user.name}`, { skip }, () => {
    const { file, stderr, measured, info, ms } = record([waiter, "100", "300", "250"], options);
    // By tid, since the other thread has the same name until it first runs.
    const spans = spansOf(file);
    const [main] = spans.values();
    const life = main.reduce((sum, { from, to }) => sum + to - from, 0) / 1e6;
    for (const name of ["compute", "take_nap", "wait_for_lock"]) {
      assertNear(ms(inMain(name)) / life, measured[name] / measured.total, 0.05, name);
    }
    assert.ok(life >= measured.total && life <= info.facts.duration_ns / 1e6, `${life} ms`);
    assert.equal(ms(/;schedule\b/) > 500, isRoot, "only root has the kernel's part");
    assert.equal(info.has_wakeups, isRoot);

    assert.equal(spans.size, 2);
    for (const thread of spans.values()) {
      for (let i = 1; i < thread.length; i++) assert.equal(thread[i].from, thread[i - 1].to);
    }
    const weight = (name) => info.events.find((event) => event.name === name).weight;
    const { running_ns, runnable_ns, sleeping_ns, io_wait_ns, unknown_ns } = info.thread_time;
    assert.equal(unknown_ns, 0);
    assert.equal(weight("off-cpu"), runnable_ns + sleeping_ns + io_wait_ns);
    assert.equal(weight("wall-time"), weight("off-cpu") + running_ns);

    const [, sleeping] = /([\d.]+)% sleeping.* has no stack/.exec(stderr);
    assertNear(Number(sleeping), (100 * sleeping_ns) / weight("wall-time"), 0.1, "the summary");
    assert.match(stderr, new RegExp(`wrote ${info.events[0].samples} cpu-clock samples`));
    assert.doesNotMatch(stderr, /`--wall`/);
  });

  test(`threads that share a CPU wait for it, as ${user.name}`, { skip }, () => {
    const { measured, ms } = record([waiter, "crowd", "3", "60"], options);
    const waiting = ms(/^crowd;.*;\[waiting for a CPU\]$/);
    assertNear(waiting, measured.compute - measured.running, measured.compute / 10, RUNNABLE);
    assert.ok(ms(/^crowd;.*;compute;.*\[waiting for a CPU\]$/) > waiting / 2);
  });

  test(`a wait that is open at the end counts, as ${user.name}`, { skip }, async (context) => {
    const launched = record(["--duration", "0.3", waiter, "stuck"], options);
    const duration = launched.info.facts.duration_ns / 1e6;
    assert.ok(launched.ms(/;wait_forever;/) > 200 && launched.ms(/^/) <= duration);
    const attached = record(["-p", await startStuck(context, options), "sleep", "0.2"], options);
    assert.ok(attached.ms(/^waiter;/) > 150, "a thread that was blocked at attach");
  });

  const lossSkip = skip || lacks("taskset");
  test(`lost switches leave a gap, as ${user.name}`, { skip: lossSkip }, () => {
    // The ring stays full while the nap is taken, and gets no record afterwards to say so.
    const script = `kill -STOP $PPID; ${pingPong} 35000 >&2; ${waiter} 0 200 0; kill -CONT $PPID`;
    const { stderr, measured, info, ms } = record(
      ["taskset", "-c", firstCpu, "sh", "-c", script],
      options,
    );
    assert.ok(ms(/^waiter;\[state not recorded\]$/) >= measured.take_nap, GAP);
    assert.ok(info.thread_time.unknown_ns >= measured.take_nap * 1e6);
    assert.match(stderr, /is a gap.*switch records were lost/);
  });
}

test("a flood costs stacks but no intervals", { skip: rootUser.skip }, () => {
  const flood = record(["--wait-freq", "1000", pingPong, "8000"]);
  assert.equal(flood.info.thread_time.unknown_ns, 0);
  assert.ok(flood.info.events.find(({ name }) => name === "off-cpu").samples >= 16000);
  assert.ok(flood.ms(/;ping;/) > 0 && flood.ms(/\[blocked, stack not seen\]/) > 0);
  assert.match(notice(flood, "skipped_wait_stacks").text, /more than 1000 times per second/);
});

test("a stack that the kernel copied only in part is completed", { skip: rootUser.skip }, () => {
  const { ms } = record([waiter, "deep", "350"]);
  assert.ok(ms(/^waiter;(?!\[trunc).*;nap_deep;take_nap;/) > 200, `${ms(/truncated/)} ms are cut`);
});

test("I/O wait is told from sleep", { skip: rootUser.skip }, () => {
  const { measured, info } = record([waiter, "vfork", "100"]);
  const waited = info.thread_time.io_wait_ns / 1e6;
  assert.ok(waited >= 100 && waited <= measured.wait_for_child + 50, `${waited} ms`);
});

test("wake-ups reach the right threads in a PID namespace", { skip: lacksNamespaces() }, () => {
  const file = join(scratch(), "test.hearth");
  const recorder = [
    hearthPath,
    "record",
    "--wall",
    "-o",
    file,
    ...small,
    waiter,
    "0",
    "2",
    "2",
    "9",
  ];
  assert.equal(run("unshare", ["--pid", "--fork", "--mount-proc", ...recorder]).status, 0);
  const history = hearthOk(["sched", "timehist", "-w", "-i", file]).stdout;
  assert.ok(history.match(/holder.*awakened: waiter/g).length >= 9, history);
});

test("-t follows only its thread", { skip: rootUser.skip }, async (context) => {
  const running = start(waiter, ["0", "5", "5", "100000"]);
  context.after(() => running.stop("SIGKILL"));
  const one = record(["-t", String(running.child.pid), "--duration", "0.2"]);
  assert.deepEqual([...spansOf(one.file).keys()], [String(running.child.pid)]);
  assert.ok(one.ms(inMain("take_nap")) > 30);
});

test("sched record -G follows every thread of the group", {
  skip: lacksCgroups,
}, async (context) => {
  const group = makeCgroup(context);
  await group.start(waiter, "0", "5", "5", "100000");
  const command = group.inside("sleep", "0.2");
  const all = record(["-G", group.folder, "--", ...command], {}, ["sched", "record"]);
  assert.ok(all.ms(/^holder;.*;hold_lock;/) > 100 && all.ms(/^sleep;/) > 190);
  assert.equal(all.ms(/^swapper/), 0);
  assert.equal(all.info.facts.command, `cgroup ${group.folder}`);
});

test("without root, sched record says what is missing", { skip: anyoneMayRecordCpus }, () => {
  const command = [waiter, "0", "50", "0"];
  const { stderr, info } = record(command, ordinaryUser.options, ["sched", "record"]);
  assert.match(stderr, /only the command's own threads; .* as root/);
  assert.ok(info.thread_time.sleeping_ns >= 50e6);
});

test("paused time is no part of wall time, and -e gains a clock", () => {
  const flags = ["--delay", "200", "--duration", "0.2", "-e", "page-faults", "-c", "1"];
  const { info, ms } = record([...flags, waiter, "stuck"], ordinaryUser.options);
  const names = info.events.map(({ name }) => name);
  assert.deepEqual(names, ["page-faults", "cpu-clock", "off-cpu", "wall-time"]);
  assert.equal(info.events[1].frequency, 999);
  const recorded = (info.facts.duration_ns - info.facts.paused_ns) / 1e6;
  assert.ok(ms(/^waiter;/) > 100 && ms(/^waiter;/) <= recorded + 1, `${ms(/^/)} of ${recorded}`);
});

test("an open wait is in the file while it grows", async (context) => {
  const file = join(scratch(), "test.hearth");
  const recorder = start(hearthPath, ["record", "--wall", "-o", file, ...small, waiter, "stuck"]);
  context.after(() => recorder.stop());
  await recorder.waitFor("stdout", /stuck/);
  const isReadable = () => hearth(["info", "-i", file]).status === 0;
  await until(() => isReadable() && timesOf(file, "off-cpu")(/;wait_forever;/) > 100, "the wait");
});

test("a mostly idle recording suggests --wall, and --switch-events adds only states", () => {
  const { stderr, info } = record([waiter, "20", "300", "0"], {}, ["record", "--switch-events"]);
  assert.match(stderr, /`--wall` shows where it waited/);
  assert.equal(info.events.length, 1);
  assert.ok(info.thread_time.sleeping_ns >= 300e6);
  assert.equal(hearth(["record", "--wait-freq", "5", "true"]).status, 2);
});

test("sched record finds the delays of threads that share a CPU", async (t) => {
  for (const [user, skip] of [
    [ordinaryUser, false],
    [rootUser, lacksTracepoints],
  ]) {
    await t.test(user.name, { skip }, () => {
      const file = join(scratch(), "crowd.hearth");
      const command = [...commandOnly(user), waiter, "crowd", "3", "60"];
      hearthOk(["sched", "record", "-o", file, ...command], user.options);
      assertCrowdIsDelayed(file, user === rootUser);
    });
  }
});
