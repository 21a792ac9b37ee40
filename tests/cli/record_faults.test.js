// Whatever goes wrong gets one message with the cause and the fix, and costs no data.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { constants } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { hasCounters } from "../support/events.js";
import {
  compile,
  hearth,
  hearthPath,
  lacksNamespaces,
  ordinaryUser,
  run,
  scratch,
  start,
  until,
} from "../support/hearth.js";
import { fromStart, Profile, record } from "../support/profile.js";

const split = compile("split.c");
const denyPerf = compile("deny_perf.c");

function assertRefused(result, status, pattern) {
  assert.match(result.stderr, /^hearth: [^\n]+\n$/);
  assert.match(result.stderr, pattern);
  assert.equal(result.status, status);
}

test("bad requests are refused before anything runs or is written", () => {
  const cwd = scratch();
  const deadPid = String(run("true", []).pid);
  for (const [args, status, pattern] of [
    [[], 2, /nothing to record; give a command/],
    [["no-such-program"], 127, /command not found; check its name and PATH/],
    [["/etc/passwd"], 126, /execute permission/],
    [["-p", deadPid], 125, new RegExp(`no process ${deadPid} is running`)],
    [["-t", deadPid], 125, new RegExp(`no thread ${deadPid} is running`)],
    [["-p", "1"], 125, /another user.*sudo/],
    [["-p", "nginx"], 2, /-p takes numbers/],
    [["-C", "4000", "touch", "ran"], 125, /CPU 4000 is not online; choose from 0/],
    [["-e", "cycels", "touch", "ran"], 2, /unknown event 'cycels'; did you mean cycles/],
    [["-F", "0", "touch", "ran"], 2, /--freq takes a whole number/],
    [["-F", "99", "-c", "5", "touch", "ran"], 2, /give one/],
    [["--call-graph", "lbr", "touch", "ran"], 2, /takes fp or dwarf/],
    [["--duration", "soon", "touch", "ran"], 2, /takes seconds/],
    [["-z", "touch", "ran"], 2, /-z or --compression-level is a flag of perf/],
    [["-o", "/no/such/folder/p", "touch", "ran"], 125, /cannot write.*No such file.*-o FILE/],
    [["-o", "/p.hearth", "touch", "ran"], 125, /cannot write.*Permission denied.*-o FILE/],
    [["-o", "/dev/full", "touch", "ran"], 125, /No space left.*free some space/],
  ]) {
    assertRefused(hearth(["record", ...args], { ...ordinaryUser.options, cwd }), status, pattern);
    assert.deepEqual(readdirSync(cwd), [], args.join(" "));
  }
});

const paranoid = Number(readFileSync("/proc/sys/kernel/perf_event_paranoid", "utf8"));
test("what needs root says so", { skip: paranoid < 2 && "needs paranoid level 2" }, () => {
  const options = { ...ordinaryUser.options, cwd: scratch() };
  assertRefused(hearth(["record", "-a", "true"], options), 125, /whole CPUs needs root.*sudo/);
  assertRefused(hearth(["record", "-e", "cpu-clock:k", "true"], options), 125, /needs root/);
});

test("without counters, cycles falls back and others are refused", {
  skip: hasCounters && "needs a machine without hardware counters",
}, () => {
  assert.equal(record(["true"]).info.events[0].name, "cpu-clock");
  const result = hearth(["record", "-e", "instructions", "true"], { cwd: scratch() });
  assertRefused(result, 125, /refuses to sample the event instructions.*-e cpu-clock/);
});

test("a container that forbids the system call", () => {
  const result = run(denyPerf, [`${constants.errno.EPERM}`, hearthPath, "record", "true"], {
    cwd: scratch(),
  });
  assertRefused(result, 125, /seccomp filter.*(--cap-add PERFMON|allow perf_event_open in)/);
});

test("a paranoid level above 2", { skip: lacksNamespaces() }, () => {
  // A private mount shows level 4, and the filter answers as the kernel then would.
  const cwd = scratch();
  writeFileSync(join(cwd, "level"), "4\n");
  const script = `mount --bind level /proc/sys/kernel/perf_event_paranoid && exec "$@"`;
  const asUser = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
  const command = [...asUser, denyPerf, `${constants.errno.EACCES}`, hearthPath, "record", "true"];
  const result = run("unshare", ["--mount", "sh", "-c", script, "sh", ...command], { cwd });
  assertRefused(result, 125, /paranoid is 4.*sudo sysctl kernel.perf_event_paranoid=2/);
});

test("little locked memory means a smaller copy, and none a clear error", {
  skip: paranoid < 0 && "needs a limit on locked memory",
}, async (context) => {
  const options = { ...ordinaryUser.options, cwd: scratch() };
  const limited = (...command) => ["-c", 'ulimit -l 0; exec "$@"', "sh", ...command];
  assert.equal(run("sh", limited(hearthPath, "record", split, "200"), options).status, 0);
  new Profile(join(options.cwd, "profile.hearth")).assertPath(
    "heavy",
    fromStart("main;work;heavy"),
  );

  const holder = start("sh", limited(compile("hold_rings.c")), options);
  context.after(() => holder.stop("SIGKILL"));
  await holder.waitFor("stdout", /holding/);
  assertRefused(
    run("sh", limited(hearthPath, "record", "true"), options),
    125,
    /too little locked memory.*ulimit -l/,
  );
});

test("run finds a busy port before it starts the command", async (context) => {
  const server = createServer();
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  context.after(() => server.close());
  const cwd = scratch();
  const address = `127.0.0.1:${server.address().port}`;
  assertRefused(hearth(["run", "--listen", address, "touch", "ran"], { cwd }), 125, /--listen/);
  assert.deepEqual(readdirSync(cwd), []);
});

test("a program too short for any sample gets that explained", () => {
  const profile = record(["-F", "1", "true"], ordinaryUser.options);
  assert.equal(profile.samples, 0);
  assert.match(profile.stderr, /no samples.*too short.*-F/);
});

test("a program that fails or crashes keeps its profile and its status", () => {
  for (const [ending, status, message] of [
    ["exit 7", 7, /exited with status 7/],
    ["kill -SEGV $$", 139, /killed by signal 11/],
  ]) {
    const cwd = scratch();
    const result = hearth(["record", "sh", "-c", `ulimit -c 0; ${split} 100; ${ending}`], { cwd });
    assert.equal(result.status, status);
    assert.match(result.stderr, message);
    new Profile(join(cwd, "profile.hearth")).assertPath("heavy", fromStart("main;work;heavy"));
  }
});

async function recordUntilFlushed(context, args) {
  const file = join(scratch(), "p.hearth");
  const recorder = start(hearthPath, ["record", "-o", file, ...args]);
  context.after(() => recorder.stop("SIGKILL"));
  await until(
    () => existsSync(file) && statSync(file).size > 800 && new Profile(file).samples > 300,
    "samples",
  );
  return { file, recorder };
}

test("Ctrl-C ends the recording and the command cleanly", async (context) => {
  const { file, recorder } = await recordUntilFlushed(context, [split, "60000"]);
  assert.equal(await recorder.stop("SIGINT"), 130);
  assert.equal(new Profile(file).info.finished, true);
  new Profile(file).assertShare(fromStart("main;work;heavy"), 0.75, 0.1);
});

test("after kill -9 the profile opens, with names", async (context) => {
  const target = start(split, ["60000"]);
  context.after(() => target.stop("SIGKILL"));
  const { file, recorder } = await recordUntilFlushed(context, ["-p", `${target.child.pid}`]);
  await recorder.stop("SIGKILL");
  const profile = new Profile(file);
  profile.assertShare(fromStart("main;work;heavy"), 0.75, 0.1);
  assert.equal(profile.info.finished, false);
});

test("a full disk keeps what was written and lets the command finish", () => {
  const cwd = scratch();
  const script = `trap '' XFSZ; ulimit -f 6; exec "$0" record sh -c '${split} 2000; echo finished'`;
  const result = run("sh", ["-c", script, hearthPath], { ...ordinaryUser.options, cwd });
  assert.equal(result.status, 125);
  assert.equal(result.stdout, "finished\n");
  assert.match(
    result.stderr,
    /cannot write the profile.*free some space.*is kept in profile.hearth/,
  );
  new Profile(join(cwd, "profile.hearth")).assertPath("heavy", fromStart("main;work;heavy"));
});
