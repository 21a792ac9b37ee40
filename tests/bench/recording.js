// What a recording costs, beside `perf record --call-graph dwarf` on the same work.
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import {
  hearthPath,
  perfChainsAllowed,
  projectRoot,
  scratch,
  workloadPath,
} from "../support/hearth.js";
import { measure, printRatios, ROUNDS } from "./measure.js";

const PATIENCE_MS = 90_000; // `perf script` takes minutes on a compiler
const folder = scratch();
const ourFile = join(folder, "profile.hearth");
const perfFile = join(folder, "perf.data");
const sampling = ["-q", "-e", "cpu-clock", "-F", "999"];
const hearthRecord = [hearthPath, "record", ...sampling, "-o", ourFile, "--"];
const bareRecord = [...hearthRecord.slice(0, -1), "--no-code", "--no-source", "--"];
const perfStacks = ["--call-graph", "dwarf", ...perfChainsAllowed];
const perfRecord = ["perf", "record", ...sampling, ...perfStacks, "-o", perfFile, "--"];
const env = { HOME: folder }; // perf keeps a cache there

const programs = {
  sqlite3: `sqlite3 -cmd '.parameter set @rows 150000' < ${workloadPath("queries.sql")}`,
  python3: `/usr/bin/python3 ${workloadPath("library_mix.py")} 2`,
  "g++": `g++ -O2 -c -o /dev/null ${join(projectRoot, "examples/photo_index.cpp")}`,
};

/** Repeats the script as often as fits in ten seconds. */
function tenSecondsOf(script) {
  const times = Math.max(1, Math.round(10 / measure(["sh", "-c", script]).allCpu));
  return ["sh", "-c", Array(times).fill(script).join("; ")];
}

function cost(recorder, command, file, reader) {
  const { ownCpu, peakKb } = measure([...recorder, ...command], { env });
  const figures = { size: statSync(file).size / 1024, memory: peakKb / 1024 };
  figures.cpu = ownCpu + measure(reader, { env }).allCpu;
  rmSync(file);
  return figures;
}

export function recording() {
  const toFolded = [hearthPath, "export", "-i", ourFile, "--format", "folded", "-o", "-"];
  const rows = Object.entries(programs).flatMap(([program, script]) => {
    const command = tenSecondsOf(script);
    const rounds = [];
    for (const began = Date.now(); rounds.length < ROUNDS && Date.now() - began < PATIENCE_MS; ) {
      rounds.push([
        cost(hearthRecord, command, ourFile, toFolded),
        cost(perfRecord, command, perfFile, ["perf", "script", "-i", perfFile]),
        cost(bareRecord, command, ourFile, toFolded),
      ]);
    }
    const pairsOf = (figure, ours = 0) =>
      rounds.map((round) => [round[ours][figure], round[1][figure]]);
    return [
      { name: `${program}: file size`, unit: "KB", aim: 1 / 100, pairs: pairsOf("size", 2) },
      { name: `${program}: with code and source`, unit: "KB", pairs: pairsOf("size") },
      { name: `${program}: CPU to stacks`, unit: "s", aim: 1 / 5, pairs: pairsOf("cpu") },
      { name: `${program}: recorder memory`, unit: "MB", aim: 1, pairs: pairsOf("memory") },
    ];
  });
  printRatios("Ten seconds of a real program at 999 Hz", "perf", rows);
}

export function startup() {
  const pairs = Array.from({ length: ROUNDS * 3 }, () =>
    [hearthRecord, perfRecord].map(
      (recorder) => measure([...recorder, "true"], { env }).wall * 1000,
    ),
  );
  printRatios("Recording `true`", "perf", [
    { name: "start and stop", unit: "ms", aim: 1 / 8, pairs },
  ]);
}
