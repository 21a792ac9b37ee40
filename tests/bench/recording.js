// What a recording costs, beside `perf record --call-graph dwarf` on the same work.
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import {
  check,
  hearthPath,
  projectRoot,
  rootUser,
  scratch,
  users,
  workloadPath,
} from "../support/hearth.js";
import { measure, printRatios, ROUNDS } from "./measure.js";
import { env, folder, hearthAt, info, ourFile, perfAt, perfFile } from "./recorders.js";

const PATIENCE_MS = 60_000; // `perf script` takes minutes on a compiler
const bare = ["--no-code", "--no-source"];
const hearthRecord = [...hearthAt(999), "--"];
const bareRecord = [...hearthAt(999), ...bare, "--"];
const perfRecord = [...perfAt(999), "--"];

const example = join(projectRoot, "examples/photo_index.cpp");
const compileExample = `g++ -O2 -c -o /dev/null ${example}`;
const kilobytes = (file) => statSync(file).size / 1024;

/** Repeats the script as often as fits in ten seconds. */
function tenSecondsOf(script) {
  const times = Math.max(1, Math.round(10 / measure(["sh", "-c", script]).allCpu));
  return ["sh", "-c", Array(times).fill(script).join("; ")];
}

function cost(recorder, command, file, reader) {
  const { ownCpu, peakKb } = measure([...recorder, ...command], { env });
  const figures = { size: kilobytes(file), memory: peakKb / 1024 };
  figures.cpu = ownCpu + measure(reader, { env }).allCpu;
  rmSync(file);
  return figures;
}

function programRows(program, script, { format = "folded", aim = 1 / 10 } = {}) {
  const reader = [hearthPath, "export", "-i", ourFile, "--format", format, "-o", "-"];
  const command = tenSecondsOf(script);
  const bareSize = cost(bareRecord, command, ourFile, reader).size;
  const rounds = [];
  for (const began = Date.now(); rounds.length < ROUNDS && Date.now() - began < PATIENCE_MS; ) {
    rounds.push([
      cost(hearthRecord, command, ourFile, reader),
      cost(perfRecord, command, perfFile, ["perf", "script", "-i", perfFile]),
    ]);
  }
  const pairsOf = (figure) => rounds.map((round) => round.map((side) => side[figure]));
  const barePairs = pairsOf("size").map(([, theirs]) => [bareSize, theirs]);
  return [
    { name: `${program}: file size`, unit: "KB", aim: 1 / 100, pairs: barePairs },
    { name: `${program}: with code and source`, unit: "KB", pairs: pairsOf("size") },
    { name: `${program}: CPU to ${format}`, unit: "s", aim, pairs: pairsOf("cpu") },
    { name: `${program}: recorder memory`, unit: "MB", aim: 1, pairs: pairsOf("memory") },
  ];
}

const TEN_SECONDS = "Ten seconds of a real program at 999 Hz";

function programs() {
  const photoIndex = join(folder, "photo_index");
  check("g++", ["-O2", "-g", "-pthread", example, "-o", photoIndex]);
  const queries = workloadPath("queries.sql");
  printRatios(TEN_SECONDS, "perf", [
    ...programRows("sqlite3", `sqlite3 -cmd '.parameter set @rows 150000' < ${queries}`),
    ...programRows("python3", `/usr/bin/python3 ${workloadPath("library_mix.py")} 2`),
    ...programRows("C++", photoIndex, { format: "svg", aim: 1 / 20 }),
  ]);
}

export function compiler() {
  printRatios(TEN_SECONDS, "perf", programRows("g++", compileExample));
}

/** The three recorders attach to one process, so they see the same minute. */
function oneMinute() {
  const bareFile = join(folder, "bare.hearth");
  const loop = `sleep 3; timeout 60 sh -c 'while :; do ${compileExample}; done'`;
  const recorders = [[...hearthAt(999, { file: bareFile }), ...bare], hearthAt(999), perfAt(999)];
  const attach = recorders.map(
    (words) => `${words.map((word) => `'${word}'`).join(" ")} -p $work &`,
  );
  const script = `(${loop}; true) & work=$!; ${attach.join(" ")} wait`;
  check("sh", ["-c", script], { env: { ...env, TMPDIR: folder }, timeout: 300_000 });
  const row = (name, file, aim) => {
    if (!info(file).finished) throw new Error(`${file} is not a whole recording`);
    return { name, unit: "KB", aim, pairs: [[kilobytes(file), kilobytes(perfFile)]] };
  };
  printRatios("One minute of g++ at 999 Hz", "perf", [
    row("file size", bareFile, 1 / 300),
    row("with code and source", ourFile),
  ]);
  rmSync(perfFile);
}

export function recording() {
  programs();
  oneMinute();
}

export function startup() {
  const rows = users
    .filter(({ skip }) => !skip)
    .map((user) => {
      const own = scratch();
      const options = { ...user.options, env: { HOME: own } };
      const allowed = user === rootUser ? [] : ["--user-callchains"];
      const recorders = [hearthRecord, [...perfAt(999), ...allowed, "--"]].map((words) =>
        words.map((word) => word.replace(folder, own)),
      );
      const timeOf = (recorder) => measure([...recorder, "true"], options).wall * 1000;
      const pairs = Array.from({ length: ROUNDS * 3 }, () => recorders.map(timeOf));
      return {
        name: `start and stop, as ${user.name}`,
        unit: "ms",
        aim: user === rootUser ? 1 / 25 : 1 / 5,
        pairs,
      };
    });
  printRatios("Recording `true`", "perf", rows);
}
