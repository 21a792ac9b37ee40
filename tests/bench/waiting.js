// What --wall costs a program that does nothing but switch, beside perf's stack at each switch.
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { check, compile, hearthPath, isRoot, scratch } from "../support/hearth.js";
import { printRatios, ROUNDS } from "./measure.js";

const TRIPS = 100_000;

export function waiting() {
  if (!isRoot) {
    console.log("\nwaiting: skipped, since perf needs root for sched:sched_switch");
    return;
  }
  const folder = scratch();
  const file = join(folder, "recording");
  const pingPong = [compile("ping_pong.c"), String(TRIPS)];
  const wall = [hearthPath, "record", "-q", "--wall", "-o", file];
  const perf = ["perf", "record", "-q", "-e", "sched:sched_switch", "--call-graph", "dwarf"];

  // By the program's own clock, so that starting and stopping do not count.
  const timeOf = ([program, ...args]) =>
    JSON.parse(check(program, args, { env: { HOME: folder } }).stdout).total;
  function cost(recorder, alone) {
    const slowdown = timeOf([...recorder, "--", ...pingPong]) / alone;
    const size = statSync(file).size / 1024;
    rmSync(file);
    return { slowdown, size };
  }

  const recorders = [wall, [...wall, "--wait-freq", "max"], [...perf, "-o", file]];
  const rounds = Array.from({ length: ROUNDS * 2 - 1 }, () => {
    const alone = timeOf(pingPong);
    return recorders.map((recorder) => cost(recorder, alone));
  });
  const pairsOf = (figure, ours) => rounds.map((round) => [round[ours][figure], round[2][figure]]);
  printRatios(`A pipe ping-pong of ${TRIPS.toLocaleString("en")} round trips`, "perf", [
    { name: "slowdown", unit: "x", aim: 1, pairs: pairsOf("slowdown", 0) },
    { name: "file size", unit: "KB", aim: 1 / 50, pairs: pairsOf("size", 0) },
    { name: "slowdown with --wait-freq max", unit: "x", pairs: pairsOf("slowdown", 1) },
    { name: "file size with --wait-freq max", unit: "KB", pairs: pairsOf("size", 1) },
  ]);
}
