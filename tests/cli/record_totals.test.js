// What a recording misses is either made up for or stated.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  compile,
  hearth,
  hearthPath,
  ordinaryUser,
  rootUser,
  scratch,
  sleep,
  start,
} from "../support/hearth.js";
import { lacksCgroups, makeCgroup } from "../support/own_processes.js";
import { fromStart, Profile, record } from "../support/profile.js";

const split = compile("split.c");
const shortTasks = compile("short_tasks.c");
const paranoid = Number(readFileSync("/proc/sys/kernel/perf_event_paranoid", "utf8"));
const unlimited = paranoid < 2 && "needs paranoid level 2";

test("root samples very short processes in proportion, and no others", {
  skip: rootUser.skip,
}, (context) => {
  const bystander = start(split, ["60000"]);
  context.after(() => bystander.stop("SIGKILL"));
  const profile = record(["-e", "cpu-clock", shortTasks]);
  const ratio = profile.count(fromStart("main;brief")) / profile.count(fromStart("main;lasting"));
  assert.ok(ratio > 0.6 && ratio < 1.6, `brief is ${ratio} of lasting`);
  assert.equal(profile.count(/^short_tasks;/), profile.samples);
  assert.ok(profile.quality("unsampled").share < 0.25);
});

test("without root, short processes are stated as unsampled", { skip: unlimited }, () => {
  const profile = record(["-e", "cpu-clock", shortTasks], ordinaryUser.options);
  const { share, remedy } = profile.quality("unsampled");
  assert.ok(share > 0.35, `${share} unsampled`);
  assert.match(remedy, /root|sudo/);
  assert.match(profile.stderr, /was not sampled/);
});

test("without root, system time is stated as unsampled", { skip: unlimited }, () => {
  const profile = record(
    ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=12000"],
    ordinaryUser.options,
  );
  assert.ok(profile.quality("unsampled").share > 0.8);
  assert.match(profile.quality("unsampled").text, /kernel|system/);
});

test("samples lost while the recorder was stopped are all counted", async (context) => {
  const file = join(scratch(), "p.hearth");
  const script = `echo started; read go; ${split} 1000; echo ended; read go`;
  // BPF's copies of so shallow a stack would all fit in the ring.
  const flags = ["-e", "cpu-clock", "--per-task", "--no-bpf"];
  const args = ["record", ...flags, "-o", file, "sh", "-c", script];
  const recorder = start(hearthPath, args);
  context.after(() => recorder.stop("SIGKILL"));
  await recorder.waitFor("stdout", /started/);
  recorder.child.kill("SIGSTOP");
  recorder.child.stdin.write("\n");
  await recorder.waitFor("stdout", /ended/);
  recorder.child.kill("SIGCONT");
  await sleep(100);
  recorder.child.stdin.end(`\n`);
  assert.equal(await recorder.exited, 0);
  const profile = new Profile(file);
  const total = profile.samples + profile.info.lost_samples;
  assert.ok(profile.info.lost_samples > 500 && total > 850 && total < 1300, `${total} in all`);
  assert.match(recorder.stderr, /lost/);
  profile.assertPath("heavy", fromStart("main;work;heavy"), 10);
});

test("a clock's late ticks are not lost samples", { skip: rootUser.skip }, () => {
  const tooSmallToFillARing = ["--call-graph", "dwarf,8", "--per-task", split, "300"];
  const { samples, info } = record(["-e", "cpu-clock", "-c", "20000", ...tooSmallToFillARing]);
  assert.ok(samples > 100, `${samples} samples`);
  assert.equal(info.lost_samples, 0);
});

test("-G records one cgroup", { skip: lacksCgroups }, async (context) => {
  const group = makeCgroup(context);
  await group.start(split, "60000");
  const outside = start(compile("two_threads.c"), []);
  context.after(() => outside.stop("SIGKILL"));
  for (const spelling of [`/${group.name}`, group.folder]) {
    const profile = record(["-G", spelling, "--duration", "0.6"]);
    profile.assertPath("heavy", fromStart("main;work;heavy"), 10);
    assert.equal(profile.count(/^(split|sh);/), profile.samples);
  }
  const refused = hearth(["record", "-G", "no-such-group", "true"], { cwd: scratch() });
  assert.equal(refused.status, 125);
  assert.match(refused.stderr, /cannot open the cgroup.*\/proc\/PID\/cgroup/);
});
