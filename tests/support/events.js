// Helpers for the tests of events and counters.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { compile, hearthOk, isRoot, run, scratch, start } from "./hearth.js";

export const knownCounts = compile("known_counts.c", ["-O1", "-g"]);
const paranoid = Number(readFileSync("/proc/sys/kernel/perf_event_paranoid", "utf8"));
export const unlimited = paranoid !== 2 && "needs paranoid level 2";

// These ask the kernel. If they asked hearth, a fault in it would skip the tests that look for it.
const TRACEFS = "/sys/kernel/tracing";
const findTracepoints = `mount -t tracefs none ${TRACEFS}; test -d ${TRACEFS}/events/syscalls`;
export const lacksTracepoints =
  !(isRoot && run("unshare", ["--mount", "sh", "-c", findTracepoints]).status === 0) &&
  "needs root and tracepoints";
export const hasCounters = readdirSync("/sys/bus/event_source/devices").some((name) =>
  /^(cpu|arm)/.test(name),
);

/** Runs `hearth stat --json ARGS`, and returns its object with the counters' `values` by name. */
export function stat(args, options) {
  const result = JSON.parse(hearthOk(["stat", "--json", ...args], options).stderr);
  const values = Object.fromEntries(result.counters.map(({ name, value }) => [name, value]));
  return { ...result, values };
}

/** Starts known_counts, past its first round, with `round()` to have it do another. */
export async function startRounds(context, faults, calls, options) {
  const program = start(knownCounts, [String(faults), String(calls), "wait"], options);
  context.after(() => program.stop("SIGKILL"));
  let rounds = 0;
  const round = () => {
    program.child.stdin.write("\n");
    return program.waitFor("stdout", new RegExp(`round ${++rounds}\n`));
  };
  await round();
  return { pid: String(program.child.pid), round };
}

/**
 * Creates a fake sysfs from { "pmu/file": text }, and returns the options that make hearth use it.
 */
export function fakeSysfs(files) {
  const root = scratch();
  for (const [name, text] of Object.entries(files)) {
    const path = join(root, "bus/event_source/devices", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${text}\n`);
  }
  return { env: { SYSFS_PATH: root } };
}
