// What --heap costs a program beside heaptrack, and whether their totals agree.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { EXACT, heapOf } from "../support/heap.js";
import { check, compile, hearthPath, lacks, projectRoot, scratch } from "../support/hearth.js";
import { valueOfAll } from "../support/odd_profile.js";
import { median, printTable, ROUNDS, verdict } from "./measure.js";

const SQL = `CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 100000)
  SELECT i, printf('%08x', i * 2654435761 % 4294967296) AS s FROM n;
  CREATE INDEX by_s ON t(s); SELECT count(DISTINCT substr(s, 1, 4)) FROM t;`;

const folder = scratch();
const file = join(folder, "heap.hearth");
const underHearth = (command, flags = []) => [
  hearthPath,
  "record",
  "-q",
  "-o",
  file,
  ...flags,
  "--",
  ...command,
];
const underHeaptrack = (command, into = scratch()) => [
  "heaptrack",
  "-o",
  join(into, "trace"),
  ...command,
];
const runWords = ([program, ...args]) => check(program, args, { timeout: 1_800_000 });

/** The program times itself, so that no tool's start or end counts. */
const secondsOf = (command) => Number(/^seconds ([\d.]+)$/m.exec(runWords(command).stdout)[1]);

function slowdown() {
  const program = [compile("allocating.cpp")];
  const ways = {
    "CPU samples only": underHearth(program),
    "--heap": underHearth(program, ["--heap"]),
    heaptrack: underHeaptrack(program),
  };
  const added = Object.fromEntries(Object.keys(ways).map((name) => [name, []]));
  for (let round = 0; round < 3 * ROUNDS; round++) {
    for (const [name, command] of Object.entries(ways)) {
      if (name === "heaptrack" && round >= ROUNDS) continue;
      const [before, under, after] = [program, command, program].map(secondsOf);
      added[name].push(under / ((before + after) / 2) - 1);
    }
  }
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const [ours, theirs] = [median(added["--heap"]), median(added.heaptrack)];
  const isMet = ours < 0.05 && ours <= theirs / 10;
  printTable(
    "Slowdown of a program that mostly allocates",
    ["Under", "Median", "Spread", "Aim"],
    Object.entries(added).map(([name, shares]) => [
      name,
      percent(median(shares)),
      `${percent(Math.min(...shares))} to ${percent(Math.max(...shares))}`,
      name === "--heap" ? verdict("5% and 1/10 of heaptrack's", isMet) : "",
    ]),
  );
}

function totalsOfHeaptrack(command) {
  const into = scratch();
  runWords(underHeaptrack(command, into));
  const totalOf = (cost) => {
    const stacks = join(folder, "stacks");
    const trace = join(into, readdirSync(into)[0]);
    runWords([
      "heaptrack_print",
      "-f",
      trace,
      "--disable-builtin-suppressions",
      "--flamegraph-cost-type",
      cost,
      "-F",
      stacks,
    ]);
    return Number(check("awk", ['{ sum += $NF } END { printf "%.0f", sum }', stacks]).stdout);
  };
  return ["allocations", "peak", "leaked"].map(totalOf);
}

/** heaptrack does not see mmap, so what g++'s garbage collector maps is left out. */
function totalsOfHearth(command, flags) {
  runWords(underHearth(command, ["--heap", ...flags]));
  const isMalloc = ({ frames }) =>
    !/^(alloc_anon|alloc_page|ggc_internal_alloc)\b/.test(frames.at(-1));
  return ["alloc-count", "peak-bytes", "live-bytes"].map((event) =>
    valueOfAll(heapOf(file).stacks(event).filter(isMalloc)),
  );
}

function agreement() {
  const source = join(folder, "source.ii");
  check("g++", ["-E", join(projectRoot, "tests/workloads/allocating.cpp"), "-o", source]);
  writeFileSync(join(folder, "work.sql"), SQL);
  const compiler = check("g++", ["-print-prog-name=cc1plus"]).stdout.trim();
  const programs = {
    sqlite3: ["sqlite3", ":memory:", `.read ${join(folder, "work.sql")}`],
    "g++": [compiler, "-quiet", "-fpreprocessed", "-O2", source, "-o", "/dev/null"],
  };
  const rows = Object.entries(programs).flatMap(([name, command]) => {
    const columns = [
      totalsOfHeaptrack(command),
      totalsOfHearth(command, EXACT),
      totalsOfHearth(command, []),
    ];
    return ["allocations", "peak bytes", "bytes never freed"].map((figure, index) => [
      `${name}: ${figure}`,
      ...columns.map((totals) => totals[index].toLocaleString("en-US")),
    ]);
  });
  printTable("Totals", ["Figure", "heaptrack", "--heap-rate 1", "--heap"], rows);
}

export function heap() {
  if (lacks("heaptrack")) return console.log("\nThe heap is not measured: it needs heaptrack.");
  agreement();
  slowdown();
}
