// What BPF copies at each sample, and what happens without it.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { assertPaired, assertWhole, IN_LEAF, wholeStackIn } from "../support/deep_stacks.js";
import {
  check,
  compile,
  hearth,
  hearthPath,
  lacks,
  lacksNamespaces,
  ordinaryUser,
  scratch,
  sleep,
  start,
} from "../support/hearth.js";
import { lacksCgroups, makeCgroup } from "../support/own_processes.js";
import { Profile, record } from "../support/profile.js";

const deep = compile("deep_stacks.c");
const bpfCheck = (result) => JSON.parse(result.stdout).checks.find(({ name }) => name === "BPF");
const found = bpfCheck(hearth(["doctor", "--json"]));
// A kernel that refuses the program is no reason to skip.
const skip =
  (/it needs (root|CAP)|could hang|no BTF/.test(found.text) &&
    "needs root and a kernel with BPF and BTF") ||
  (/built without|not installed/.test(found.text) && "needs libbpf and clang");

// At this rate, even a busy machine keeps up with a megabyte for each sample.
const SLOWLY = ["-F", "200"];

function recordUnder(wrapper, args) {
  const file = join(scratch(), "test.hearth");
  check(wrapper[0], [...wrapper.slice(1), hearthPath, "record", "-o", file, ...args]);
  return new Profile(file);
}

async function startDeep(context, kb) {
  const running = start(deep, ["thread", `${kb}`, "20000"]);
  context.after(() => running.stop("SIGKILL"));
  await running.waitFor("stdout", /ready/);
  return `${running.child.pid}`;
}

/** The recorder is stopped for a while, so its rings fill with whatever is copied. */
async function recordWithStall(command) {
  const file = join(scratch(), "test.hearth");
  const recorder = start(hearthPath, ["record", "-e", "cpu-clock", "-o", file, ...command]);
  await recorder.waitFor("stdout", /ready/);
  recorder.child.kill("SIGSTOP");
  await sleep(600);
  recorder.child.kill("SIGCONT");
  assert.equal(await recorder.exited, 0);
  return new Profile(file);
}

for (const place of ["main", "thread", "gap"]) {
  test(`a stack of 1.2 MB is whole: ${place}`, { skip }, () => {
    const profile = record([...SLOWLY, deep, place, "1200", "300"]);
    assertWhole(profile, wholeStackIn[place](1200), 0.9);
    const { stack_copier, stack_copy_bytes, chains_at_sample } = profile.info.facts;
    assert.deepEqual([stack_copier, stack_copy_bytes, chains_at_sample], ["bpf", 2 << 20, 1]);
  });
}

test("the copy of a coroutine's stack grows until it is whole", { skip }, () => {
  const profile = record([...SLOWLY, deep, "coroutine", "600", "600"]);
  assertWhole(profile, wholeStackIn.coroutine(600), 0.5);
});

test("the heap beyond a coroutine's stack is not copied", { skip }, () => {
  // At this rate, long copies would run out of time or room.
  const { file } = record(["-F", "4000", deep, "coroutine", "100", "400"]);
  assertWhole(new Profile(file, ["--time", "50%-100%"]), wholeStackIn.coroutine(100), 0.9);
});

test("a stack beyond the cap is truncated, and the advice names the cap", { skip }, () => {
  const profile = record([...SLOWLY, deep, "main", "3000", "300"]);
  assertWhole(profile, /^[^;]*;\[truncated\];.*_leaf;/, 1);
  assert.match(profile.stderr, /deeper than the stack copy.*copies up to 2048 KB/);
});

test("long copies take a bounded share of the time", { skip }, () => {
  const profile = record(["-F", "10000", deep, "main", "1900", "400"]);
  assert.ok(profile.quality("truncated").reasons.copy_time > 0.2, profile.stderr);
  assert.ok(profile.count(wholeStackIn.main(1900)) > 0);
  assertPaired(profile);
});

test("a filling ring shortens stacks before it loses samples", { skip }, async () => {
  const profile = await recordWithStall([...SLOWLY, deep, "main", "1200", "1200"]);
  assert.ok(profile.quality("truncated").reasons.fell_behind > 0);
  assert.equal(profile.info.lost_samples, 0);
  assertWhole(profile, wholeStackIn.main(1200), 0.1);
});

test("a full ring loses samples, counts them, and mixes up no stacks", { skip }, async () => {
  const profile = await recordWithStall(["-F", "10000", deep, "main", "56", "600"]);
  const { lost_samples: lost, facts } = profile.info;
  assert.ok(lost > 0 && lost + profile.samples < (1.1 * facts.cpu_time_ns) / 1e5, `${lost} lost`);
  assertWhole(profile, wholeStackIn.main(56), 0.5);
});

test("the stacks of other programs are not copied", { skip }, async (context) => {
  await startDeep(context, 56);
  const profile = await recordWithStall(["-F", "4000", "sh", "-c", "echo ready; sleep 0.7"]);
  assert.deepEqual([profile.info.facts.per_task, profile.info.lost_samples], [0, 0]);
});

test("-p copies for the threads that were there", { skip }, async (context) => {
  const profile = record([...SLOWLY, "-p", await startDeep(context, 400), "--duration", "0.8"]);
  assertWhole(profile, wholeStackIn.thread(400), 0.9);
});

test("new tasks inherit the program, with each of several events", { skip }, () => {
  const events = ["-e", "cpu-clock,task-clock", "--per-task", ...SLOWLY];
  const { file } = record([...events, "sh", "-c", `${deep} thread 200 300; true`]);
  for (const event of ["cpu-clock", "task-clock"])
    assertWhole(new Profile(file, ["--event", event]), wholeStackIn.thread(200), 0.9);
});

test("-G copies for a cgroup", { skip: skip || lacksCgroups }, (context) => {
  const group = makeCgroup(context);
  const command = group.inside(deep, "main", "200", "300");
  assertWhole(record([...SLOWLY, "-G", group.folder, ...command]), wholeStackIn.main(200), 0.9);
});

test("--wall has the whole stacks of waits", { skip }, () => {
  const { file } = record(["--wall", deep, "asleep", "400", "500"]);
  assertWhole(new Profile(file, ["--event", "off-cpu"]), wholeStackIn.main(400), 0.9);
});

test("a tracepoint keeps the kernel's copy, beside an event that has BPF's", { skip }, () => {
  const events = ["-e", "cpu-clock,syscalls:sys_enter_write", ...SLOWLY];
  const { file, info } = record([...events, deep, "main", "200", "300"]);
  assertWhole(new Profile(file, ["--event", "cpu-clock"]), wholeStackIn.main(200), 0.9);
  const writes = new Profile(file, ["--event", "syscalls:sys_enter_write"]);
  assert.equal(writes.count(";main;climb;"), 1);
  assert.match(info.facts.no_bpf_reason, /sys_enter_write cannot run it/);
});

test("a size in --call-graph limits the copy", { skip }, () => {
  const profile = record(["--call-graph", "dwarf,16384", deep, "main", "40", "100"]);
  assertWhole(profile, /^[^;]*;\[truncated\];(?:left;|right;){3,5}\w+_leaf;/, 1);
  assert.equal(profile.info.facts.stack_copier, "bpf");
});

test("chains are copied in a PID namespace, and from a child's first sample", {
  skip: skip || lacksNamespaces() || lacks("/usr/bin/python3"),
}, () => {
  const script = join(scratch(), "forks.py");
  writeFileSync(
    script,
    `import os, time
def in_child():
    while time.process_time() < 0.004: pass
    time.sleep(0.5)
    os._exit(0)
time.sleep(0.5)
for child in [os.fork() or in_child() for _ in range(40)]:
    os.waitpid(child, 0)
`,
  );
  const inner = ["unshare", "--pid", "--fork", "/usr/bin/python3", script];
  const profile = recordUnder(["unshare", "--pid", "--fork", "--mount-proc"], inner);
  // Each child has three or four samples, all before the recorder has heard of it.
  assert.ok(profile.count(";in_child;") >= 80, `${profile.count(";in_child;")} samples`);
});

function assertKernelCopies(profile, reason) {
  assert.equal(profile.count(/^[^;]*;\[truncated\];.*_leaf;/), profile.count(IN_LEAF));
  const { stack_copier, no_bpf_reason, chains_at_sample } = profile.info.facts;
  assert.deepEqual([stack_copier, chains_at_sample], ["kernel", undefined]);
  assert.match(no_bpf_reason, reason);
  assert.ok(profile.quality("truncated").remedy.includes(no_bpf_reason));
}

const cutShort = [deep, "main", "200", "100"];

test("an ordinary user has the kernel's copy, and hears what BPF needs", () => {
  assertKernelCopies(record(cutShort, ordinaryUser.options), /it needs|built without/);
  assert.ok(bpfCheck(hearth(["doctor", "--json"], ordinaryUser.options)).limited);
});

test("--no-bpf turns it off", () => {
  assertKernelCopies(record(["--no-bpf", ...cutShort]), /--no-bpf/);
});

test("a refusal of bpf() leaves the kernel's copy", { skip }, () => {
  const filter = [compile("deny_perf.c", ["-DDENIED=SYS_bpf"]), `${constants.errno.EPERM}`];
  assertKernelCopies(recordUnder(filter, cutShort), /the kernel refuses/);
  assert.equal(found.limited, false);
});
