// What is recorded, for how long, at what rate, and where it goes.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import {
  compile,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  NOBODY,
  ordinaryUser,
  rootUser,
  scratch,
  start,
  users,
} from "../support/hearth.js";
import { lacksCgroups, makeCgroup } from "../support/own_processes.js";
import { fromStart, fromThreadStart, Profile, record } from "../support/profile.js";

const split = compile("split.c");
const twoThreads = compile("two_threads.c");

async function startThreads(context, options) {
  const running = start(twoThreads, [], options);
  context.after(() => running.stop("SIGKILL"));
  await running.waitFor("stdout", /right/);
  const [, left] = await running.waitFor("stdout", /left (\d+)/);
  return { pid: String(running.child.pid), left };
}

for (const user of users) {
  test(`-p and -t as ${user.name}`, { skip: user.skip }, async (context) => {
    const { pid, left } = await startThreads(context, user.options);
    const both = record(["-F", "999", "-g", "-p", pid, "sleep", "0.6"], user.options);
    both.assertPath("left", fromThreadStart("left"));
    both.assertPath("right", fromThreadStart("right"));
    assert.equal(both.count(/^(left|right);/), both.samples);
    const one = record(["-t", left, "--duration", "0.5"], user.options);
    one.assertShare(/^left;/, 1, 0);
    assert.doesNotThrow(() => process.kill(Number(pid), 0), "the target was left running");
  });
}

test("an attached recording ends with its process", async () => {
  const running = start(split, ["1500"]);
  const recorder = start(hearthPath, [
    "record",
    "-o",
    join(scratch(), "p"),
    "-p",
    `${running.child.pid}`,
  ]);
  assert.equal(await recorder.exited, 0);
  assert.equal(await running.exited, 0);
});

const oneCpu = availableParallelism() < 2 && "needs two CPUs";
test("-C chooses among the CPUs of a cgroup", {
  skip: lacksCgroups || oneCpu || lacks("taskset"),
}, async (context) => {
  const group = makeCgroup(context);
  await (await group.start("taskset", "-c", "1", twoThreads)).waitFor("stdout", /right/);
  const ofGroup = (...args) => record(["-G", group.folder, ...args]);
  ofGroup("-ag", "--", "sleep", "0.6").assertPath("left", fromThreadStart("left"));
  ofGroup("-C", "1", "--duration", "0.6").assertPath("right", fromThreadStart("right"));
  const elsewhere = ofGroup("-C", "0", ...group.inside("taskset", "-c", "0", split, "300"));
  elsewhere.assertPath("heavy", fromStart("main;work;heavy"));
  assert.equal(elsewhere.count(/^(left|right);/), 0);
});

test("-F and -c set the rate, and weights stay true", () => {
  for (const [flags, period] of [
    [["-F", "250"], 4e6],
    [["-P", "-c", "500000"], 5e5],
  ]) {
    const [event] = record(["-e", "cpu-clock", ...flags, split, "400"]).info.events;
    assert.equal(event.weight, event.samples * period);
    assert.ok(Math.abs(event.weight / 400e6 - 1) < 0.3, `${event.weight} ns for 400 ms`);
  }
});

test("perf's --call-graph forms give whole stacks", () => {
  for (const form of ["fp", "dwarf", "dwarf,16384"]) {
    record(["--call-graph", form, split, "100"]).assertPath("heavy", fromStart("main;work;heavy"));
  }
});

test("--duration ends the command, which is no failure", () => {
  const profile = record(["--duration", "300ms", split, "60000"]);
  assert.ok(profile.samples > 20 && profile.samples < 5000, `${profile.samples} samples`);
});

test("-o - writes the profile to a pipe and the command's output to stderr", () => {
  const args = ["record", "-o", "-", "sh", "-c", `echo spoken; ${split} 100`];
  const { stdout, stderr } = hearthOk(args, { encoding: "buffer" });
  assert.match(stderr.toString(), /^spoken$/m);
  const file = join(scratch(), "piped.hearth");
  writeFileSync(file, stdout);
  new Profile(file).assertPath("heavy", fromStart("main;work;heavy"));
});

test("an earlier profile becomes .old, but only once the recording has started", () => {
  const cwd = scratch();
  const path = join(cwd, "profile.hearth");
  writeFileSync(path, "earlier");
  assert.equal(hearth(["record", "no-such-program"], { cwd }).status, 127);
  assert.deepEqual(readdirSync(cwd), ["profile.hearth"]);
  assert.equal(readFileSync(path, "utf8"), "earlier");
  hearthOk(["record", "true"], { cwd });
  assert.equal(readFileSync(`${path}.old`, "utf8"), "earlier");
  assert.equal(statSync(path).mode & 0o777, 0o600);
});

test("under sudo the profile is the caller's, and --user sets the command's", {
  skip: rootUser.skip,
}, () => {
  const env = { SUDO_UID: `${NOBODY}`, SUDO_GID: `${NOBODY}` };
  const asRoot = record(["id", "-u"], { env });
  assert.equal(asRoot.stdout, "0\n");
  assert.equal(statSync(asRoot.file).uid, NOBODY);
  const asUser = record(["--user", `${NOBODY}`, "sh", "-c", `id -u; ${split} 100`], { env });
  assert.equal(asUser.stdout, `${NOBODY}\n`);
  asUser.assertPath("heavy", fromStart("main;work;heavy"));
});

test("the command gets its own signals, limits and descriptors, and no token", () => {
  const script =
    'echo "[$HEARTH_TOKEN]"; ulimit -Sn; ls /proc/$$/fd; grep "^Sig[BI]" /proc/self/status';
  const options = { ...ordinaryUser.options, env: { HEARTH_TOKEN: "secret" } };
  const profile = record(["sh", "-c", script], options);
  const plain = start("sh", ["-c", script], ordinaryUser.options);
  return plain.exited.then(() => assert.equal(profile.stdout, plain.stdout));
});
