// Runs the hearth executable and builds the programs that tests profile.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, extname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const projectRoot = fileURLToPath(new URL("../..", import.meta.url));
export const isRoot = process.getuid() === 0;
export const NOBODY = 65534;

const scratchRoot = mkdtempSync(join(tmpdir(), "hearth-test-"));
chmodSync(scratchRoot, 0o755);
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratchRoot, { recursive: true, force: true });
});

/** Returns a new folder that any user can write to. It is removed when the test file ends. */
export function scratch() {
  const folder = mkdtempSync(join(scratchRoot, "t"));
  chmodSync(folder, 0o777);
  return folder;
}

// A copy, because an ordinary user may not be able to reach the checkout.
export const hearthPath = join(scratchRoot, "hearth");
copyFileSync(process.env.HEARTH ?? join(projectRoot, "build/hearth"), hearthPath);

/** For tests that run both ways: pass `options` to run or start, and `skip` to the test. */
export const users = [
  { name: "an ordinary user", options: isRoot ? { uid: NOBODY, gid: NOBODY } : {}, skip: false },
  { name: "root", options: {}, skip: !isRoot && "needs root" },
];
export const [ordinaryUser, rootUser] = users;

const inherited = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(SUDO_|SSH_|HEARTH_|DEBUGINFOD_|NODE_|JAVA_TOOL|BROWSER$|.*DISPLAY$)/.test(name),
  ),
);

function spawnOptions(options) {
  return { cwd: scratchRoot, ...options, env: { ...inherited, ...options.env } };
}

/** Runs any program to its end and returns { status, signal, stdout, stderr }. */
export function run(program, args, options = {}) {
  const defaults = {
    encoding: "utf8",
    maxBuffer: 1 << 30,
    timeout: 120_000,
    killSignal: "SIGKILL",
  };
  const result = spawnSync(program, args, { ...defaults, ...spawnOptions(options) });
  if (result.error && result.error.code !== "EPIPE") throw result.error;
  return result;
}

/** The same, for a program that must succeed. */
export function check(program, args, options = {}) {
  const result = run(program, args, options);
  assert.equal(result.status, 0, `${program} ${args.join(" ")}\n${result.stderr}`);
  return result;
}

export const hearth = (args, options) => run(hearthPath, args, options);
export const hearthOk = (args, options) => check(hearthPath, args, options);

/**
 * Starts a program in the background. The result has `child`, the `stdout` and `stderr` so far,
 * `waitFor(stream, pattern)`, `exited` (a promise of the status or signal) and `stop(signal)`.
 */
export function start(program, args, options = {}) {
  const child = spawn(program, args, spawnOptions(options));
  children.add(child);
  const running = { child, stdout: "", stderr: "" };
  let closed = false;
  for (const stream of ["stdout", "stderr"]) {
    child[stream]?.setEncoding("utf8").on("data", (text) => {
      running[stream] += text;
    });
  }
  running.exited = new Promise((resolve) => {
    child.on("close", (status, signal) => {
      closed = true;
      children.delete(child);
      resolve(status ?? signal);
    });
  });
  running.waitFor = (stream, pattern) =>
    until(() => {
      const match = pattern.exec(running[stream]);
      assert.ok(match || !closed, `${program} ended before printing ${pattern}\n${running.stderr}`);
      return match;
    }, `${program} to print ${pattern}`);
  running.stop = (signal = "SIGINT") => {
    child.kill(signal);
    return running.exited;
  };
  return running;
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Polls until the condition returns a truthy value, and returns that value. */
export async function until(condition, what) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(10)) {
    const result = await condition();
    if (result) return result;
  }
  assert.fail(`gave up waiting for ${what}`);
}

/** Returns the path of a program on PATH, or "". */
export function which(program) {
  return run("sh", ["-c", 'command -v "$0"', program]).stdout.trim();
}

/** For a test's `skip`: false, or which of the programs this machine lacks. */
export function lacks(...programs) {
  const missing = programs.filter((program) => !which(program));
  return missing.length > 0 && `needs ${missing.join(" and ")}`;
}

export const workloadPath = (source) => join(projectRoot, "tests/workloads", source);

/** Builds tests/workloads/SOURCE into a new folder and returns the program's path. */
export function compile(source, flags = ["-O2", "-g"], compiler = undefined) {
  const program = join(scratch(), basename(source, extname(source)));
  const usual = source.endsWith(".cpp") ? "g++" : "gcc";
  check(compiler ?? usual, [workloadPath(source), "-o", program, "-pthread", ...flags]);
  return program;
}

/** For a test's `skip`: false if that one of `users` may read a process that it did not start. */
export function mayNotAttach(user) {
  const scope = "/proc/sys/kernel/yama/ptrace_scope";
  const isLimited = existsSync(scope) && Number(readFileSync(scope, "utf8")) > 0;
  return user.skip || (user === ordinaryUser && isLimited && "needs Yama to allow attaching");
}

/** For a test's `skip`: false if this user can make mount and pid namespaces. */
export function lacksNamespaces() {
  const works =
    which("unshare") && run("unshare", ["--mount", "--pid", "--fork", "true"]).status === 0;
  return !works && "needs root with mount and pid namespaces";
}

/** For a test's `skip`: false if gcc can build a program with these flags. */
export function lacksToBuild(flags) {
  if (flags.includes("-m32") && process.arch !== "x64") return "needs x86-64";
  const args = ["-xc", "-", "-o", join(scratch(), "probe"), ...flags];
  const input = "#include <errno.h>\nint main(void) { return 0; }";
  return run("gcc", args, { input }).status !== 0 && `needs gcc ${flags.join(" ")} to work`;
}

/** For a test's `skip`: false if the library for this machine's instructions is installed. */
export const lacksDisassembler = () =>
  lacksToBuild([
    "-include",
    process.arch === "x64" ? "Zydis/Disassembler.h" : "capstone/capstone.h",
  ]);

/** Flags for `perf record` with stacks: it fails on the kernel's unless it may have them. */
export const perfChainsAllowed = isRoot ? [] : ["--user-callchains"];
