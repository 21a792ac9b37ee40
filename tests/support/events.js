// What the tests of events and counters share.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { compile, hearth, hearthOk, isRoot, scratch, start } from "./hearth.js";

export const knownCounts = compile("known_counts.c", ["-O1", "-g"]);
const paranoid = Number(readFileSync("/proc/sys/kernel/perf_event_paranoid", "utf8"));
export const unlimited = paranoid !== 2 && "needs paranoid level 2";

const listed = (pattern) => hearth(["list", pattern]).stdout;
export const lacksTracepoints =
  !(isRoot && /\]$/m.test(listed("syscalls:sys_enter_getppid"))) && "needs root and tracepoints";
export const hasCounters = !listed("instructions").includes("not supported");

/** Runs `hearth stat --json ARGS`, and gives its object with the counters' `values` by name. */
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

/** Makes up a sysfs from { "pmu/file": text }, and gives the options that make hearth use it. */
export function madeUpSysfs(files) {
  const root = scratch();
  for (const [name, text] of Object.entries(files)) {
    const path = join(root, "bus/event_source/devices", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${text}\n`);
  }
  return { env: { SYSFS_PATH: root } };
}
