// Measures one command, and prints hearth's figures beside a peer's.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { check, compile, scratch } from "../support/hearth.js";

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

const measurer = compile("measure.c");
const figuresFile = join(scratch(), "figures.json");

/** Returns { wall, ownCpu, peakKb, allCpu }, in seconds. `around` starts it all, unmeasured. */
export function measure(command, { around = [], ...options } = {}) {
  rmSync(figuresFile, { force: true }); // another user may have written it
  const quiet = { stdio: ["ignore", "ignore", "pipe"], timeout: 1_800_000 };
  const [program, ...args] = [...around, measurer, figuresFile, ...command];
  check(program, args, { ...quiet, ...options });
  return JSON.parse(readFileSync(figuresFile, "utf8"));
}

/** In seconds, of a running process: its `own`, and that of the `children` that it has waited for. */
export function cpuTimeOf(pid) {
  const TICKS_PER_SECOND = 100;
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  const seconds = (at) => (Number(fields[at]) + Number(fields[at + 1])) / TICKS_PER_SECOND;
  return { own: seconds(11), children: seconds(13) };
}

/** The key is VmRSS for a running process's memory, or VmHWM for its peak. */
export const megabytesOf = (pid, key) =>
  new RegExp(`${key}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;

export const verdict = (aim, isMet) => `${aim}, ${isMet ? "met" : "MISSED"}`;
export const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];
const brief = (value) => String(Number(value.toPrecision(3)));
const fraction = (ratio) => (ratio < 1 ? `1/${brief(1 / ratio)}` : brief(ratio));

export function printTable(title, header, rows) {
  const lines = [header, header.map(() => "---"), ...rows];
  const widths = header.map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  console.log(`\n${title}\n`);
  for (const line of lines) {
    console.log(`| ${line.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`);
  }
}

/** Each row is { name, unit, aim, pairs }, with a [hearth, peer] pair for each round. */
export function printRatios(title, peer, rows) {
  const cells = rows.map(({ name, unit, aim, pairs }) => {
    const ratios = pairs.map(([ours, theirs]) => ours / theirs);
    const sides = [0, 1].map((side) => `${brief(median(pairs.map((pair) => pair[side])))} ${unit}`);
    const spread = `${fraction(Math.min(...ratios))} to ${fraction(Math.max(...ratios))}`;
    const against = aim ? verdict(fraction(aim), median(ratios) <= aim) : "";
    return [name, ...sides, fraction(median(ratios)), spread, against];
  });
  printTable(title, ["Figure", "hearth", peer, "Ratio", "Spread", "Aim"], cells);
}
