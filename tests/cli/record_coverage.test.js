// No process and no CPU time of a target is missed in silence.
import assert from "node:assert/strict";
import { chmodSync, chownSync, copyFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import {
  check,
  compile,
  hearthOk,
  hearthPath,
  NOBODY,
  ordinaryUser,
  rootUser,
  run,
  scratch,
  sleep,
  start,
  until,
  users,
} from "../support/hearth.js";
import { Profile, record } from "../support/profile.js";

const family = compile("family.c");
const split = compile("split.c");
const noticeOf = (profile, kind) => profile.info.notices.find((notice) => notice.kind === kind);

async function startFamily(context, program, args, options) {
  const running = start(program, args, options);
  context.after(() => running.child.stdin.end());
  await running.waitFor("stdout", /ready/);
  return String(running.child.pid);
}

function countedMilliseconds(args, options) {
  const { stdout } = hearthOk(["stat", "-x,", "-o", "-", "-e", "task-clock", ...args], options);
  return Number.parseFloat(stdout) || 0;
}

for (const user of users) {
  describe(`as ${user.name}`, { skip: user.skip }, () => {
    test("-p takes in the descendants that already run", async (context) => {
      const pid = await startFamily(context, family, [], user.options);
      const attach = ["-p", pid, "--duration", "0.6"];
      const profile = record(attach, user.options);
      assert.ok(profile.count(/^child;_start;.*;main;work;/) > 10, profile.folded);
      assert.ok(profile.count(/^grandchild;_start;.*;main;work;/) > 10, profile.folded);
      assert.ok(countedMilliseconds(["-p", pid, "--timeout", "500"], user.options) > 20);
      const top = ["top", "--stdio", "--sort", "comm", ...attach];
      assert.match(hearthOk(top, user.options).stdout, /grandchild/);
      const waits = record(["--wall", ...attach], user.options);
      assert.equal(waits.info.processes, 3);

      assert.equal(record(["--no-inherit", ...attach], user.options).samples, 0);
      assert.equal(record(["--no-inherit", "--wall", ...attach], user.options).info.processes, 1);
      assert.equal(countedMilliseconds(["-i", "-p", pid, "--timeout", "200"], user.options), 0);
      assert.doesNotMatch(hearthOk([...top, "--no-inherit"], user.options).stdout, /child/);
    });

    test("--no-inherit leaves out a command's children, and keeps its threads", () => {
      const script = ["--no-inherit", "sh", "-c", `${split} 100; true`];
      assert.equal(record(script, user.options).count(";heavy;"), 0);
      assert.equal(record(["--wall", ...script], user.options).info.processes, 1);
      const threads = ["--no-inherit", "--duration", "0.4", compile("two_threads.c")];
      assert.ok(record(threads, user.options).count(/^left;/) > 10);
    });

    test("stat --no-inherit counts the threads that a command starts", () => {
      const command = ["sh", "-c", `exec ${compile("two_threads.c")} >/dev/null`];
      const threads = ["--no-inherit", "--timeout", "400", ...command];
      assert.ok(countedMilliseconds(threads, user.options) > 20);
    });

    test("children that outlive the command are named", async (context) => {
      const file = join(scratch(), "test.hearth");
      for (const [command, message] of [
        [
          "record",
          /kept running unrecorded: (grand)?child \(pid \d+\), (grand)?child \(pid \d+\)\./,
        ],
        ["stat", /child processes are still running/],
      ]) {
        const output = command === "record" ? ["-o", file] : [];
        const running = start(hearthPath, [command, ...output, family, "leave"], user.options);
        context.after(() => running.child.stdin.end());
        await running.waitFor("stderr", message);
        const waited = hearthOk([command, ...output, "sh", "-c", "true & wait"], user.options);
        assert.doesNotMatch(waited.stderr, /r[au]n on/);
      }
    });
  });
}

test("hearth does not record itself as a descendant of its shell", () => {
  const file = join(scratch(), "test.hearth");
  check("sh", ["-c", '"$0" record --wall -o "$1" -p $$ sleep 0.2; true', hearthPath, file]);
  assert.equal(new Profile(file).info.processes, 1);
});

describe("a setuid program", { skip: rootUser.skip }, () => {
  function setuidCopy(program, owner) {
    const copy = join(scratch(), "privileged");
    copyFileSync(program, copy);
    chownSync(copy, owner, owner);
    chmodSync(copy, 0o4755);
    return copy;
  }
  const skip =
    !rootUser.skip &&
    run(setuidCopy("/usr/bin/id", 0), ["-u"], ordinaryUser.options).stdout !== "0\n" &&
    "needs a temporary folder that allows setuid";

  for (const [user, owner] of [
    [ordinaryUser, 0],
    [rootUser, NOBODY],
  ]) {
    test(`is named, and its time is unsampled, for ${user.name}`, { skip }, () => {
      const privileged = setuidCopy(split, owner);
      const alone = record([privileged, "300"], user.options);
      assert.match(noticeOf(alone, "unrecorded_programs").text, /setuid.*: privileged\.$/);
      assert.doesNotMatch(alone.stderr, /idle|too short|where it waited/);
      assert.ok(alone.quality("unsampled").share > 0.95);

      const script = ["sh", "-c", `${split} 200; ${privileged} 600; true`];
      const mixed = record(script, user.options);
      assert.equal(mixed.count(/^privileged;/), 0);
      const unsampled = mixed.quality("unsampled");
      assert.ok(Math.abs(unsampled.share - 0.75) < 0.1, unsampled.text);
      assert.match(unsampled.text, /in processes that could not be recorded/);
      assert.match(hearthOk(["stat", ...script], user.options).stderr, /cover only .* setuid/);
      assert.doesNotMatch(hearthOk(["stat", split, "100"], user.options).stderr, /cover only/);
    });
  }

  test("among the descendants is named, and the others are recorded", { skip }, async (context) => {
    const script = `exec 3<&0; ${setuidCopy(family, 0)} <&3; true`;
    const pid = await startFamily(context, "sh", ["-c", script], ordinaryUser.options);
    const profile = record(["-p", pid, "--duration", "0.4"], ordinaryUser.options);
    assert.match(noticeOf(profile, "unrecorded_children").text, /privileged \(pid \d+\), child/);
    assert.doesNotMatch(profile.stderr, /idle/);
    const counted = hearthOk(["stat", "-p", pid, "--timeout", "50"], ordinaryUser.options);
    assert.match(counted.stderr, /count some child processes: privileged/);
  });
});

test("lost samples have one count, without those of other programs", {
  skip: rootUser.skip,
}, async (context) => {
  await startFamily(context, family, []);
  const cwd = scratch();
  const command = ["sh", "-c", "touch started; read line"];
  const recorder = start(hearthPath, ["record", "-F", "10000", ...command], { cwd });
  await until(() => existsSync(join(cwd, "started")), "the command to start");
  recorder.child.kill("SIGSTOP");
  await sleep(500);
  recorder.child.kill("SIGCONT");
  recorder.child.stdin.end("\n");
  assert.equal(await recorder.exited, 0);
  const lostIn = (...args) =>
    JSON.parse(hearthOk([...args, "--json"], { cwd }).stdout).lost_samples;
  const { facts, lost_samples: lost } = new Profile(join(cwd, "profile.hearth")).info;
  assert.ok(lost <= facts.cpu_time_ns / 1e5, `${lost} in ${facts.cpu_time_ns} ns`);
  assert.equal(lostIn("report", "-q"), lost);
  hearthOk(["export", "--format", "hearth", "--no-inline", "--comm", "sh", "-o", "part"], { cwd });
  assert.equal(lostIn("info", "-i", "part"), lost);
});

test("a small budget of locked memory keeps the whole stack copy", () => {
  const file = join(scratch(), "test.hearth");
  const limited = ["-c", 'ulimit -l 64; exec "$@"', "sh", hearthPath];
  check("sh", [...limited, "record", "-o", file, split, "100"], ordinaryUser.options);
  assert.equal(new Profile(file).info.facts.stack_copy_bytes, 65528);
});
