// Runs and judges one round of a sweep of a command.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { newCache } from "../support/heap.js";
import { hearthPath, run, scratch } from "../support/hearth.js";
import { faulty, sanitizerSpoke, sweep } from "./sweep.js";

// The `repeats` of a slow command. Most calls of a recording come with a sample, and ingest.js fails
// each of those.
export const FIRST_AND_LAST = 2;

const EARLIER = "an earlier file";
export const cwd = scratch();
const cache = newCache();
const settings = Object.entries(faulty).map((pair) => pair.join("="));

/** Runs a command in a folder that holds only an earlier file named "out". */
export function round(args, env = {}) {
  for (const name of readdirSync(cwd)) rmSync(join(cwd, name));
  rmSync(cache, { recursive: true, force: true }); // so that each round makes the same calls
  writeFileSync(join(cwd, "out"), EARLIER);
  const result = run("timeout", ["-sKILL", "30", "env", ...settings, hearthPath, ...args], {
    cwd,
    env: { HEARTH_CACHE: cache, ...env },
  });
  const files = readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name), "latin1")]);
  return { ...result, files: Object.fromEntries(files) };
}

export function judgeEnding({ signal, status, stderr, files }, cause) {
  if (signal || sanitizerSpoke(stderr)) return `a crash, a leak or a hang: ${signal}\n${stderr}`;
  if (status === 0) return "";
  if (!cause?.test(stderr)) return `an error that does not name the cause: ${stderr}`;
  return Object.values(files).includes(EARLIER) ? "" : "the earlier file is gone";
}

function judgeOutput(result, right) {
  const left = Object.keys(result.files).join();
  const keptEarlier = left === "out,out.old" && result.files["out.old"] === EARLIER;
  if (left !== "out" && !keptEarlier) return `it left ${left}`;
  if (result.status !== 0) return "";
  const same = result.stdout === right.stdout && result.files.out === right.files.out;
  return same ? "" : `another answer: ${result.stderr}`;
}

export const sweepCommand = (t, args) =>
  sweep(
    t,
    () => round(args),
    (result, right, cause) => judgeEnding(result, cause) || judgeOutput(result, right),
  );
