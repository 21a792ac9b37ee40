// What it costs to turn a perf.data file into stacks, beside samply and `perf script`.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { fromCondaForge } from "../support/conda.js";
import {
  check,
  compile,
  hearthPath,
  lacks,
  projectRoot,
  scratch,
  which,
} from "../support/hearth.js";
import { measure, printRatios, ROUNDS } from "./measure.js";

const folder = scratch();
const file = join(folder, "perf.data");
const options = { cwd: folder, env: { HOME: folder }, timeout: 1_800_000 }; // perf keeps a cache

const toFolded = [hearthPath, "export", "-i", file, "--format", "folded", "-o", "-"];
const perfScript = ["perf", "script", "-i", file];
const samplyImport = () => [
  which("samply") || fromCondaForge("samply", "samply") || "samply",
  ...["import", "--save-only", "-o", join(folder, "profile.json"), file],
];

/** Gives the number of samples, as text. */
function record(flags, script) {
  const args = ["record", "-q", "-e", "cpu-clock", "-o", file, ...flags, "--", "sh", "-c", script];
  check("perf", args, options);
  const info = JSON.parse(check(hearthPath, ["info", "--json", "-i", file], options).stdout);
  return info.events[0].samples.toLocaleString("en");
}

/** Each peer is { name, command, cpuAim, memoryAim }. */
function compare(title, peers) {
  const present = peers.filter(({ name, command }) => {
    const missing = lacks(command[0]);
    if (missing) console.log(`\n${title}: ${name} is left out, since it ${missing}`);
    return !missing;
  });
  const rounds = Array.from({ length: ROUNDS }, () =>
    [toFolded, ...present.map((peer) => peer.command)].map((command) => measure(command, options)),
  );
  present.forEach(({ name, cpuAim, memoryAim }, i) => {
    const pairsOf = (figure) => rounds.map((round) => [figure(round[0]), figure(round[i + 1])]);
    printRatios(title, name, [
      { name: "CPU", unit: "s", aim: cpuAim, pairs: pairsOf((cost) => cost.allCpu) },
      { name: "memory", unit: "MB", aim: memoryAim, pairs: pairsOf((cost) => cost.peakKb / 1024) },
    ]);
  });
  rmSync(file);
}

function framePointers() {
  const program = compile("many_stacks.c", ["-O2", "-g", "-fno-omit-frame-pointer"]);
  const samples = record(
    ["-g", "-c", "20000", "-m", "512"],
    `${program} 10500 & ${program} 10500; wait`,
  );
  compare(`${samples} samples with frame pointers, to folded stacks`, [
    { name: "samply import", command: samplyImport(), cpuAim: 1 / 4, memoryAim: 1 },
    { name: "perf script", command: perfScript, cpuAim: 1 / 6 },
  ]);
}

function stackCopies() {
  const source = join(projectRoot, "examples/photo_index.cpp");
  const flags = ["--call-graph", "dwarf", "-F", "9999", "-m", "512"];
  const samples = record(flags, `g++ -O2 -c -o /dev/null ${source}`);
  const command = [...samplyImport(), "--unstable-presymbolicate"];
  compare(`${samples} samples of g++ with copies of stacks, to folded stacks`, [
    { name: "samply import, with names", command, cpuAim: 1 },
  ]);
}

export function importing() {
  framePointers();
  stackCopies();
}
