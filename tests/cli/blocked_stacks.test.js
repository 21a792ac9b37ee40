// The stacks of blocked threads, as read without root, and threads that were blocked all along.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { capture, crossCompiler, lacksAarch64, sampler } from "../support/aarch64.js";
import {
  check,
  compile,
  hearthOk,
  hearthPath,
  lacks,
  lacksToBuild,
  mayNotAttach,
  ordinaryUser,
  rootUser,
  scratch,
  sleep,
  start,
  users,
} from "../support/hearth.js";
import { lacksCgroups, makeCgroup } from "../support/own_processes.js";
import {
  exportFolded,
  foldedLines,
  fromStart,
  fromThreadStart,
  Profile,
} from "../support/profile.js";
import { replay } from "../support/replay.js";

const program = compile("blocked.c", ["-O2", "-fno-omit-frame-pointer"]);
const NOT_SEEN = /\[blocked, stack not seen\]/;
const isX86 = process.arch === "x64";
const paranoia = Number(readFileSync("/proc/sys/kernel/perf_event_paranoid", "utf8"));
const skip = paranoia < 2 && "needs paranoid level 2";

/** The off-cpu event of a recording, in milliseconds. */
class Waits {
  constructor(file) {
    this.folded = exportFolded(file, ["--event", "off-cpu"]);
    this.stacks = foldedLines(this.folded);
  }

  ms(...patterns) {
    return this.stacks
      .filter(({ names }) => patterns.every((pattern) => pattern.test(`${names};`)))
      .reduce((sum, { value }) => sum + value / 1e6, 0);
  }

  assertAtLeast(least, pattern) {
    assert.ok(this.ms(pattern) >= least, `${pattern} has under ${least} ms\n${this.folded}`);
  }
}

function recordWaits(args, options = ordinaryUser.options, launcher = []) {
  const file = join(scratch(), "waits.hearth");
  const [first, ...rest] = [...launcher, hearthPath, "record", "--wall", "-o", file, ...args];
  const { stdout, stderr } = check(first, rest, options);
  return Object.assign(new Waits(file), { file, stdout, stderr });
}

const FRAMED = ["-O2", "-fno-omit-frame-pointer", "-fstack-clash-protection"];
const NARROW = ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"];
const builds = [
  { flags: ["-O0"] },
  { flags: [...FRAMED, "-s"], isStripped: true },
  { flags: FRAMED },
  { flags: FRAMED, compiler: "clang" },
  { flags: ["-O0", ...NARROW] },
];
for (const { flags, compiler = "gcc", isStripped } of builds) {
  test(`each shape of frame is whole or cut, from ${compiler} ${flags.join(" ")}`, {
    skip:
      skip ||
      (!isX86 && "needs x86-64") ||
      lacks(compiler) ||
      (flags.includes("-m32") && lacksToBuild(NARROW)),
  }, () => {
    const waits = recordWaits(["--", compile("blocked.c", flags, compiler), "frames"]);
    if (isStripped) return waits.assertAtLeast(150, /^[^;]+;(?!\[)/);
    const cut = /^[^;]+;\[truncated\];/;
    const whole = ["plain", "pushed_arguments", "jump_table", "large_frame", "forking", "handler"];
    // The padding of an aligned frame, and an alloca, may hold frames that earlier calls left.
    for (const name of [...whole, "aligned_frame", "varying_frame"]) {
      const within = new RegExp(`;${name};`);
      const path = fromStart(`main;frames;${name === "handler" ? ".+;" : ""}${name}`);
      waits.assertAtLeast(9, whole.includes(name) ? path : within);
      const wrong = waits.ms(within) - waits.ms(within, path) - waits.ms(within, cut);
      assert.ok(wrong < 1e-6, `${name} has a false caller\n${waits.folded}`);
    }
  });
}

test("waits of 1 to 5 ms are caught, and none is interrupted", { skip }, () => {
  const waits = recordWaits(["--", program, "naps"]);
  assert.equal(waits.stdout, "0 failures\n");
  waits.assertAtLeast(0.85 * 300, fromStart("main;naps;epoll_wait"));
});

test("a thread that alternates between two waits never gets the other's stack", { skip }, () => {
  const waits = recordWaits(["--", program, "alternate"]);
  for (const [name, other] of [
    ["left", "right"],
    ["right", "left"],
  ]) {
    const thread = new RegExp(`^${name};`);
    assert.ok(waits.ms(thread, fromThreadStart(`alternate;${name};syscall`)) > 20, waits.folded);
    // A preempted thread is not read: it waits under its latest sample, which may be the other's.
    const blockedInOther = new RegExp(`;${other};(?!.*waiting for a CPU)`);
    assert.equal(waits.ms(thread, blockedInOther), 0, waits.folded);
  }
});

test("with root, long waits have stacks though a flood of switches is over the limit", {
  skip: rootUser.skip || lacks("taskset"),
}, () => {
  // Each CPU has a limit of its own.
  const [, cpu] = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"));
  const pinned = ["taskset", "-c", cpu, "sh", "-c", `${program} busy 2 50 30; ${program} frames`];
  const waits = recordWaits(["--wait-freq", "100", "--", ...pinned], {});
  waits.assertAtLeast(170, /;(frames|varying_frame|aligned_frame);/);
});

async function startCrowd(context, count, options) {
  const crowd = start(program, ["crowd", String(count)], options);
  context.after(() => crowd.stop("SIGKILL"));
  await crowd.waitFor("stdout", /ready/);
  return String(crowd.child.pid);
}

const PARKED = fromThreadStart("parked;[^;]*pause");
for (const user of users) {
  test(`threads that were blocked at attach count, for ${user.name}`, {
    skip: mayNotAttach(user),
  }, async (context) => {
    const pid = await startCrowd(context, 100, user.options);
    const waits = recordWaits(["-p", pid, "--duration", "0.4"], user.options);
    waits.assertAtLeast(100 * 300, PARKED);
    assert.equal(waits.ms(NOT_SEEN), 0, waits.folded);
    if (user === rootUser) waits.assertAtLeast(100 * 300, /;parked;.*;\w*sys_pause(_\[k\])?;/);

    const alone = recordWaits(["-t", pid, "--duration", "0.2"], user.options);
    alone.assertAtLeast(120, fromStart("main"));
    assert.equal(alone.ms(PARKED), 0);
  });
}

test("a recording of a cgroup finds them too", { skip: lacksCgroups }, async (context) => {
  const group = makeCgroup(context);
  await (await group.start(program, "crowd", "3")).waitFor("stdout", /\n/);
  recordWaits(["-G", group.folder, "--duration", "0.4"], {}).assertAtLeast(3 * 200, PARKED);
});

for (const user of users) {
  test(`a command's threads that blocked during a pause are found, for ${user.name}`, {
    skip: user.skip,
  }, async () => {
    const file = join(scratch(), "resumed.hearth");
    // The shell forks, so the process is not the one that was launched.
    const command = ["sh", "-c", `${program} crowd 3 & echo "pid $!"; wait`];
    const args = ["record", "--wall", "-D", "-1", "-o", file, "--", ...command];
    const recorder = start(hearthPath, args, user.options);
    const [, pid] = await recorder.waitFor("stdout", /pid (\d+)/);
    try {
      await recorder.waitFor("stdout", /ready/);
      recorder.child.kill("SIGUSR2");
      await recorder.waitFor("stderr", /sampling/);
      await sleep(200);
    } finally {
      process.kill(Number(pid), "SIGKILL");
    }
    await recorder.exited;
    new Waits(file).assertAtLeast(3 * 120, PARKED);
  });
}

function assertDenied(waits, cause) {
  waits.assertAtLeast(190, NOT_SEEN);
  assert.match(waits.stderr.replace(/\s+/g, " "), cause);
  assert.match(hearthOk(["info", "--json", "-i", waits.file]).stdout, cause);
}

test("a process that is not dumpable keeps its intervals, and a notice says why", { skip }, () => {
  assertDenied(recordWaits(["--", program, "private"]), /no stacks, because .* not dumpable/);
});

test("so does one that a seccomp filter keeps hearth from reading", { skip }, () => {
  const filter = [compile("deny_perf.c", ["-DDENIED=SYS_process_vm_readv"]), constants.errno.EPERM];
  assertDenied(
    recordWaits(["--", "sleep", "0.2"], undefined, filter),
    /process_vm_readv is blocked/,
  );
});

test("processes that come and go cause no such notice", { skip }, () => {
  const waits = recordWaits(["--", "sh", "-c", "for i in $(seq 60); do sleep 0.001; done"]);
  assert.doesNotMatch(waits.stderr, /no stacks, because/);
});

// Yama's usual setting lets a process read only its descendants.
for (const command of [["record"], ["run", "--no-open"]]) {
  test(`${command[0]} reads from the command's parent`, async (context) => {
    const file = join(scratch(), "parent.hearth");
    const script = "sleep 0.05; cat /proc/$PPID/task/*/comm; echo end";
    const args = [...command, "--wall", "-o", file, "--", "sh", "-c", script];
    const running = start(hearthPath, args, ordinaryUser.options);
    context.after(() => running.stop("SIGKILL"));
    await running.waitFor("stdout", /^end$/m);
    assert.match(running.stdout, /^hearth-waits$/m);
  });
}

test("on AArch64, sp and pc alone give a true stack or a cut one", { skip: lacksAarch64() }, () => {
  const exact = capture(compile("hard_stacks.c", ["-O0", sampler], crossCompiler), "in_signal");
  const blind = new Profile(replay(exact.captured, { blocked: true }));
  assert.ok(blind.samples >= 10 && blind.samples === exact.samples);
  for (const { text } of blind.stacks) {
    const end = text.replace(/^replay;\[truncated\]/, "");
    assert.ok(
      exact.stacks.some((stack) => stack.text.endsWith(end)),
      text,
    );
  }
});
