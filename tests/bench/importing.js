// What it costs to turn a perf.data file into stacks or delays, beside samply and perf.
import { rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { fromCondaForge } from "../support/conda.js";
import {
  check,
  compile,
  hearthPath,
  lacks,
  perfChainsAllowed,
  projectRoot,
  scratch,
  which,
} from "../support/hearth.js";
import { repeatSamples, spreadOverCpus, writeSwitches } from "./large_perf_data.js";
import { measure, median, printRatios, printTable, ROUNDS } from "./measure.js";

const folder = scratch();
const file = join(folder, "perf.data");
const options = { cwd: folder, env: { HOME: folder }, timeout: 1_800_000 }; // perf keeps a cache

const exportTo = (format) => [hearthPath, "export", "-i", file, "--format", format, "-o", "-"];
const perfScript = ["perf", "script", "-i", file];
const samplyImport = () => [
  which("samply") || fromCondaForge("samply", "samply") || "samply",
  ...["import", "--save-only", "-o", join(folder, "profile.json"), file],
];

function record(flags, script) {
  const args = [
    "record",
    "-q",
    "-e",
    "cpu-clock",
    "-m",
    "512",
    "-o",
    file,
    ...perfChainsAllowed,
    ...flags,
  ];
  check("perf", [...args, "--", "sh", "-c", script], options);
}

function sampleCount() {
  const info = JSON.parse(check(hearthPath, ["info", "--json", "-i", file], options).stdout);
  return info.events[0].samples.toLocaleString("en");
}

/** Each peer is { name, command, cpuAim, memoryAim }. */
function compare(title, ours, peers) {
  const present = peers.filter(({ name, command }) => {
    const missing = lacks(command[0]);
    if (missing) console.log(`\n${title}: ${name} is left out, since it ${missing}`);
    return !missing;
  });
  const rounds = Array.from({ length: ROUNDS }, () =>
    [ours, ...present.map((peer) => peer.command)].map((command) => measure(command, options)),
  );
  present.forEach(({ name, cpuAim, memoryAim }, i) => {
    const pairsOf = (figure) => rounds.map((round) => [figure(round[0]), figure(round[i + 1])]);
    printRatios(title, name, [
      { name: "CPU", unit: "s", aim: cpuAim, pairs: pairsOf((cost) => cost.allCpu) },
      { name: "wait", unit: "s", pairs: pairsOf((cost) => cost.wall) },
      { name: "memory", unit: "MB", aim: memoryAim, pairs: pairsOf((cost) => cost.peakKb / 1024) },
    ]);
  });
}

function framePointers() {
  const program = compile("many_stacks.c", ["-O2", "-g", "-fno-omit-frame-pointer"]);
  record(["-g", "-c", "40000"], `${program} 6000 & ${program} 6000; wait`);
  repeatSamples(file, 1_000_000);
  const title = `${sampleCount()} samples with frame pointers`;
  compare(`${title}, to an SVG flamegraph`, exportTo("svg"), [
    { name: "samply import", command: samplyImport(), cpuAim: 1 / 12, memoryAim: 1 },
  ]);
  compare(`${title}, to folded stacks`, exportTo("folded"), [
    { name: "perf script", command: perfScript, cpuAim: 1 / 6 },
  ]);
  rmSync(file);
}

function stackCopies() {
  const source = join(projectRoot, "examples/photo_index.cpp");
  record(["--call-graph", "dwarf", "-F", "9999"], `g++ -O2 -c -o /dev/null ${source}`);
  const command = [...samplyImport(), "--unstable-presymbolicate"];
  compare(
    `${sampleCount()} samples of g++ with copies of stacks, to folded stacks`,
    exportTo("folded"),
    [{ name: "samply import, with names", command, cpuAim: 1 }],
  );
  rmSync(file);
}

export function importing() {
  framePointers();
  stackCopies();
}

export function latency() {
  writeSwitches(file, 1_000_000);
  compare(
    "`sched latency` on 1M switches",
    [hearthPath, "sched", "latency", "-i", file],
    [{ name: "perf sched latency", command: ["perf", "sched", "latency", "-i", file], cpuAim: 1 }],
  );
  rmSync(file);
}

/** One second of a machine whose CPUs are all busy, read with ever more of this machine's. */
export function replaying() {
  const [CPUS, FREQUENCY] = [256, 999];
  const program = compile("many_stacks.c", ["-O2", "-g"]);
  record(["--call-graph", "dwarf", "--sample-cpu", "-F", "9999"], `exec ${program} 2000`);
  spreadOverCpus(file, CPUS, FREQUENCY);
  const title = `One second of ${CPUS} CPUs at ${FREQUENCY} Hz, with copies of stacks`;
  const kept = sampleCount();
  const rows = [];
  for (let cores = 1; cores <= availableParallelism(); cores *= 2) {
    const around = ["taskset", "-c", `0-${cores - 1}`];
    const costs = Array.from({ length: ROUNDS }, () =>
      measure(exportTo("folded"), { ...options, around }),
    );
    const [cpu, wall] = ["allCpu", "wall"].map((name) => median(costs.map((cost) => cost[name])));
    const isWhole = kept === (CPUS * FREQUENCY).toLocaleString("en");
    rows.push([
      String(cores),
      kept,
      cpu.toFixed(2),
      wall.toFixed(2),
      Math.round((CPUS * FREQUENCY) / wall).toLocaleString("en"),
      `all, in 1 s: ${isWhole && wall <= 1 ? "met" : "MISSED"}`,
    ]);
  }
  printTable(title, ["Cores", "Samples", "CPU s", "Wait s", "Samples a second", "Aim"], rows);
  compare(title, exportTo("folded"), [{ name: "samply import", command: samplyImport() }]);
  rmSync(file);
}
