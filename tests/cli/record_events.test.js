// Recordings of events other than the clock, of several at once, and with pauses.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hasCounters, knownCounts, lacksTracepoints, startRounds } from "../support/events.js";
import {
  check,
  compile,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  lacksNamespaces,
  scratch,
  start,
  users,
} from "../support/hearth.js";
import { lacksCgroups, makeCgroup } from "../support/own_processes.js";
import { fromStart, Profile, record } from "../support/profile.js";

const split = compile("split.c");
const GETPPID = "syscalls:sys_enter_getppid";
// Small enough for a ring to hold every sample, however late the recorder is to run.
const SMALL_COPY = ["--call-graph", "dwarf,2048"];

const ofEvent = (profile, event) => new Profile(profile.file, ["--event", event]);
const totalOf = (profile, name) =>
  profile.info.counters.find((counter) => counter.name.replace(/:u$/, "") === name).value;
const fieldsIn = (text) => [...text.matchAll(/ (\w+:\w+): (.*)$/gm)].map((m) => `${m[1]} ${m[2]}`);

for (const user of users) {
  test(`as ${user.name}, each of several events has its own exact samples`, {
    skip: user.skip,
  }, () => {
    const events = "cpu-clock,{page-faults,minor-faults/period=10,name=tenth/}";
    const script = `${knownCounts} 500 0; ${split} 200`;
    const profile = record(["-e", events, ...SMALL_COPY, "sh", "-c", script], user.options);
    const [clock, faults, tenth] = profile.info.events;
    assert.deepEqual([clock.frequency, faults.period, tenth.name], [999, 1, "tenth"]);
    assert.equal(ofEvent(profile, "page-faults").count(fromStart("main;touch_pages")), 500);
    assert.ok(Math.abs(ofEvent(profile, "tenth").count(";touch_pages;") - 50) <= 2);
    assert.equal(tenth.weight, tenth.samples * 10);
    assert.equal(totalOf(profile, "page-faults"), faults.weight);
    assert.equal(totalOf(profile, "task-clock"), profile.info.facts.cpu_time_ns);
    assert.ok(profile.quality("unsampled").share < 0.3);
    assert.match(profile.stderr, /wrote \d+ samples \(\d+ cpu-clock, \d+ page-faults, \d+ tenth\)/);
    assert.match(hearthOk(["info", "-i", profile.file]).stdout, /^Counters\n.*task-clock/m);
  });
}

test("cycles that was asked for by name is not replaced in silence", {
  skip: hasCounters && "needs a machine without hardware counters",
}, () => {
  assert.match(
    record(["-e", "cycles:u", "true"]).stderr,
    /no counter for cycles:u, so cpu-clock:u/,
  );
  assert.doesNotMatch(record(["true"]).stderr, /no counter/);
});

test("an event that is no clock claims nothing about time", () => {
  const profile = record(["-e", "page-faults", "-F", "999", split, "100"]);
  assert.equal(profile.quality("unsampled"), undefined);
  assert.match(record(["-e", "emulation-faults", "true"]).stderr, /did not happen/);
});

test("system calls are sampled exactly, with their stacks", { skip: lacksTracepoints }, () => {
  const profile = record(["-e", "syscalls:sys_*_getppid", ...SMALL_COPY, knownCounts, "0", "3000"]);
  for (const event of [GETPPID, "syscalls:sys_exit_getppid"]) {
    assert.equal(ofEvent(profile, event).count(fromStart("main;make_calls")), 3000);
    assert.equal(totalOf(profile, event), 3000);
  }
});

test("tracepoints work without a mounted tracefs, and none is left", {
  skip: lacksTracepoints || lacksNamespaces(),
}, () => {
  const script = `umount -a -t tracefs; ${hearthPath} stat -x, -e ${GETPPID} ${knownCounts} 0 77
    grep -c tracefs /proc/self/mounts; ${hearthPath} doctor`;
  const { stdout, stderr } = check("unshare", ["--mount", "sh", "-c", script]);
  assert.match(stderr, /^77,,syscalls/m);
  assert.match(stdout, /^0\n[\s\S]*tracefs is not mounted/);
});

test("the fields of a perf.data read as in perf", {
  skip: lacksTracepoints || lacks("perf"),
}, () => {
  const events = "syscalls:sys_enter_close,sched:sched_process_exec,kmem:kfree";
  const file = join(scratch(), "perf.data");
  check("perf", ["record", "-N", "-e", events, "-o", file, "true"]);
  const [ours, perfs] = [hearthPath, "perf"].map((program) =>
    fieldsIn(check(program, ["script", "-i", file]).stdout),
  );
  assert.match(ours.join("\n"), /exec filename=\S*true pid=\d+[\s\S]*close fd: 0x0+\d$/m);
  assert.match(ours.join("\n"), /kfree call_site=/);
  assert.deepEqual(ours, perfs);

  const sound = readFileSync(file);
  for (const damage of [
    "REC->pid/ REC->old_pi",
    "REC->nil ? 1:2, 3    ",
    "REC->pid, __get_str(x",
  ]) {
    const damaged = Buffer.from(sound);
    damaged.write(damage, damaged.indexOf("REC->pid, REC->old_pid"));
    writeFileSync(file, damaged);
    assert.match(hearthOk(["script", "-i", file]).stdout, /process_exec: .*filename=\S*true pid=/);
  }
});

test("record -e sched:sched_switch -g sleep 1", { skip: lacksTracepoints }, () => {
  const profile = record(["-e", "sched:sched_switch", "-g", "sleep", "1"]);
  assert.ok(profile.count(/^sleep;.*nanosleep.*;schedule;/) >= 1);
  assert.match(
    hearthOk(["script", "-i", profile.file, "-F", "event,trace"]).stdout,
    /prev_comm=sleep prev_pid=\d+ prev_prio=\d+ prev_state=S ==> next_comm=/,
  );
  assert.match(hearth(["record", "-e", "sched:sched_swich", "true"]).stderr, /sched:sched_switch/);
});

test("record -F 999 -g -p PID sleep 1", (context) => {
  const busy = start(split, ["60000"]);
  context.after(() => busy.stop("SIGKILL"));
  const attached = record(["-F", "999", "-g", "-p", `${busy.child.pid}`, "sleep", "1"]);
  attached.assertPath("heavy", fromStart("main;work;heavy"));
  assert.equal(attached.count(/^split;/), attached.samples);
});

test("record -G CGROUP -g -F 99 -- sleep 1", { skip: lacksCgroups }, async (context) => {
  const group = makeCgroup(context);
  await group.start(split, "60000");
  const profile = record([
    "-G",
    group.folder,
    "-g",
    "-F",
    "99",
    "--",
    ...group.inside("sleep", "1"),
  ]);
  profile.assertPath("heavy", fromStart("main;work;heavy"), 2);
  assert.equal(profile.info.events[0].frequency, 99);
  assert.ok(totalOf(profile, "context-switches") > 0);
});

test("record -P -c 100000 -o x.data CMD", () => {
  const cwd = scratch();
  hearthOk(["record", "-P", "-c", "100000", "-o", "x.data", split, "100"], { cwd });
  const [{ samples, weight }] = new Profile(join(cwd, "x.data")).info.events;
  assert.ok(samples > 50);
  assert.equal(weight, samples * 100000);
});

test("--call-graph dwarf,512 is obeyed, with a warning", () => {
  const profile = record(["--call-graph", "dwarf,512", "true"]);
  assert.equal(profile.info.facts.stack_copy_bytes, 512);
  assert.match(profile.stderr, /only 512 bytes of each stack, so deeper stacks will be truncated/);
});

test("signals pause and resume, and what happens between is neither sampled nor counted", async (context) => {
  const target = await startRounds(context, 100, 0);
  const file = join(scratch(), "p.hearth");
  const args = ["-e", "page-faults", ...SMALL_COPY, "-D", "-1", "-p", target.pid, "-o", file];
  const recorder = start(hearthPath, ["record", ...args]);
  context.after(() => recorder.stop("SIGKILL"));
  await recorder.waitFor("stderr", /paused; `kill -USR2 \d+` resumes/);
  await target.round();
  for (const [signal, word] of [
    ["SIGUSR2", /sampling/],
    ["SIGUSR1", /paused/],
    ["SIGUSR2", /sampling/],
  ]) {
    recorder.stderr = "";
    recorder.child.kill(signal);
    await recorder.waitFor("stderr", word);
    await target.round();
  }
  assert.equal(await recorder.stop(), 0);
  const profile = new Profile(file);
  assert.equal(profile.count(fromStart("main;touch_pages")), 200);
  assert.equal(totalOf(profile, "page-faults"), 200);
});

for (const user of users) {
  test(`as ${user.name}, --delay skips a warm-up, which is not unsampled time`, {
    skip: user.skip,
  }, () => {
    const args = ["-e", "cpu-clock", "--delay", "400", "--duration", "0.3", split, "60000"];
    const profile = record(args, user.options);
    const { paused_ns, duration_ns, cpu_time_ns } = profile.info.facts;
    assert.ok(paused_ns >= 400e6 && cpu_time_ns <= duration_ns - paused_ns + 20e6);
    // Counting the delay would give 0.57. A virtual machine that stalls gives some by itself.
    assert.ok(profile.quality("unsampled").share < 0.5);
    profile.assertPath("heavy", fromStart("main;work;heavy"), 5);
  });
}
