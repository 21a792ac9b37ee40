// What the agent costs, and whether its memory stays level, while processes and stacks never repeat.
// BENCH_AGENT_SECONDS sets the length, and BENCH_AGENT_EVERY that of a segment.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import { compile, hearthPath, scratch, sleep, start } from "../support/hearth.js";
import { summaryOf } from "../support/imports.js";
import { lacksCgroups, makeCgroup } from "../support/own_processes.js";
import { cpuTimeOf, median, megabytesOf, printTable, verdict } from "./measure.js";

const SECONDS = Number(process.env.BENCH_AGENT_SECONDS ?? 60);
const EVERY = process.env.BENCH_AGENT_EVERY ?? "10";
const CHILD_MS = "20";

function cpuSeconds(pid) {
  const tasks = readdirSync(`/proc/${pid}/task`);
  const ns = (tid) =>
    Number(readFileSync(`/proc/${pid}/task/${tid}/schedstat`, "utf8").split(" ")[0]);
  return tasks.reduce((sum, tid) => sum + ns(tid), 0) / 1e9;
}

/** The agent also follows the execs and exits of programs outside its cgroup. */
const machineCpuSeconds = () =>
  cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0) / 1000;

async function watch(pid, spawners) {
  const observed = () =>
    spawners
      .map(({ child }) => cpuTimeOf(child.pid))
      .reduce((sum, { own, children }) => sum + own + children, 0);
  const before = { own: cpuSeconds(pid), observed: observed(), all: machineCpuSeconds() };
  const readings = [];
  for (const end = Date.now() + SECONDS * 1000; Date.now() < end; await sleep(500)) {
    readings.push({ rss: megabytesOf(pid, "VmRSS"), fds: readdirSync(`/proc/${pid}/fd`).length });
  }
  return {
    own: cpuSeconds(pid) - before.own,
    observed: observed() - before.observed,
    all: machineCpuSeconds() - before.all,
    peak: megabytesOf(pid, "VmHWM"),
    readings,
  };
}

function printResults({ own, observed, all, peak, readings }, folder) {
  const quarter = (key, n) =>
    median(
      readings
        .slice(Math.floor((readings.length * n) / 4), Math.floor((readings.length * (n + 1)) / 4))
        .map((reading) => reading[key]),
    );
  const byQuarter = (key, digits) =>
    [0, 1, 2, 3].map((n) => quarter(key, n).toFixed(digits)).join(", ");
  const info = summaryOf(folder);
  const sizes = readdirSync(folder)
    .filter((name) => name.endsWith(".hearth"))
    .map((name) => statSync(join(folder, name)).size);
  const share = own / observed;
  printTable(
    `The agent over ${SECONDS} s, with a new process for each ${CHILD_MS} ms of CPU`,
    ["Figure", "Measured", "Aim"],
    [
      ["CPU observed", `${observed.toFixed(1)} s of the machine's ${all.toFixed(1)} s`, ""],
      ["The agent's CPU", `${(100 * share).toFixed(2)}% of that`, verdict("1%", share < 0.01)],
      ["Peak memory", `${peak.toFixed(1)} MB`, verdict("100 MB", peak < 100)],
      [
        "Memory in each quarter",
        `${byQuarter("rss", 1)} MB`,
        verdict("level within 10%", quarter("rss", 3) < 1.1 * quarter("rss", 1)),
      ],
      ["Open files in each quarter", byQuarter("fds", 0), ""],
      ["Samples lost", `${info.lost_samples} of ${info.events[0].samples}`, ""],
      ["Median segment", `${(median(sizes) / 1024).toFixed(1)} KB`, ""],
    ],
  );
}

export async function agent() {
  if (lacksCgroups) return console.log(`\nThe agent's benchmark ${lacksCgroups}.`);
  let removeGroup;
  const group = makeCgroup({
    after: (cleanUp) => {
      removeGroup = cleanUp;
    },
  });
  const turnover = compile("turnover.c");
  const folder = join(scratch(), "history");
  const spawners = [];
  try {
    for (let cpu = 0; cpu < availableParallelism(); cpu++) {
      spawners.push(await group.start(turnover, "spawn", CHILD_MS, "200", scratch()));
    }
    const flags = ["-G", group.folder, "--dir", folder, "--every", EVERY];
    const running = start(hearthPath, ["agent", ...flags]);
    await running.waitFor("stderr", /recording/);
    await sleep(2000); // It reads the kernel's and libc's symbols once.
    const results = await watch(running.child.pid, spawners);
    await running.stop("SIGTERM");
    printResults(results, folder);
  } finally {
    await removeGroup();
  }
}
