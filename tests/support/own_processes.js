// Keeps recordings on the host to the processes that a test started.
import { mkdirSync, readFileSync, rmdirSync } from "node:fs";
import { basename, join } from "node:path";
import { isRoot, rootUser, start, until } from "./hearth.js";

const paranoid = Number(readFileSync("/proc/sys/kernel/perf_event_paranoid", "utf8"));

/** For a test's `skip`: false if the kernel refuses whole CPUs to an ordinary user. */
export const anyoneMayRecordCpus = paranoid < 1 && "needs paranoid level 1 or higher";

/** Flags for `sched record` and `timechart record`, which take the whole machine if they may. */
export const commandOnly = (user) =>
  user === rootUser || anyoneMayRecordCpus ? ["--per-task"] : [];

const mounts = readFileSync("/proc/self/mounts", "utf8");
const cgroups = (/^\S+ (\S+) cgroup \S*perf_event/m.exec(mounts) ??
  /^\S+ (\S+) cgroup2 rw/m.exec(mounts))?.[1];
export const lacksCgroups = !(isRoot && cgroups) && "needs root and writable cgroups";

let groupCount = 0;

/**
 * Makes a cgroup that lasts until the test ends. With `-G folder`, hearth opens its events on whole
 * CPUs as it does for -a, and the kernel counts only this group. `inside(...words)` returns a
 * command that runs there, and `start(...words)` starts one and waits until it has entered.
 */
export function makeCgroup(context) {
  const folder = join(cgroups, `hearth-test-${process.pid}-${++groupCount}`);
  const members = join(folder, "cgroup.procs");
  const started = [];
  mkdirSync(folder);
  context.after(async () => {
    await Promise.all(started.map((running) => running.stop("SIGKILL")));
    await until(() => readFileSync(members).length === 0, "an empty cgroup");
    rmdirSync(folder);
  });
  const inside = (...words) => ["sh", "-c", 'echo $$ >"$0" && exec "$@"', members, ...words];
  async function startInside(...words) {
    const [program, ...args] = inside(...words);
    const running = start(program, args);
    started.push(running);
    const hasEntered = () =>
      readFileSync(members, "utf8").split("\n").includes(`${running.child.pid}`);
    await until(hasEntered, `${words[0]} to enter its cgroup`);
    return running;
  }
  return { name: basename(folder), folder, inside, start: startInside };
}
