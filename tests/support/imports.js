// Imports other tools' files with hearth, and returns the results.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { hearth, hearthOk, scratch } from "./hearth.js";

const folder = scratch();
let saved = 0;

/** Saves the contents under a name that says nothing of their format. */
export function save(contents) {
  const path = join(folder, `input${saved++}`);
  writeFileSync(path, contents);
  return path;
}

export const summaryOf = (path) => JSON.parse(hearthOk(["info", "--json", "-i", path]).stdout);

/** Returns each event as [name, unit, samples, weight]. */
export const eventsOf = (path) =>
  summaryOf(path).events.map(({ name, unit, samples, weight }) => [name, unit, samples, weight]);

export function foldedWeights(text) {
  const weights = new Map();
  for (const [, stack, value] of text.matchAll(/^(.*) (\S+)$/gm))
    weights.set(stack, (weights.get(stack) ?? 0) + Number(value));
  return weights;
}

/** Returns the weight of each stack, as an object, and the messages that hearth printed. */
export function opened(path, ...flags) {
  const { stdout, stderr } = hearthOk([
    "export",
    "-i",
    path,
    "--format",
    "folded",
    "-o",
    "-",
    ...flags,
  ]);
  return { stacks: Object.fromEntries(foldedWeights(stdout)), stderr };
}

/** The same, for a file that must open without any message. */
export function stacksOf(path, ...flags) {
  const { stacks, stderr } = opened(path, ...flags);
  assert.equal(stderr, "");
  return stacks;
}

/** Returns each sample as "NAME PID/TID SECONDS", in order of time. */
export const samplesOf = (path, ...flags) =>
  hearthOk(["script", "-i", path, "-F", "comm,pid,tid,time", ...flags])
    .stdout.split("\n")
    .map((line) => line.trim().replace(/:$/, "").replace(/\s+/g, " "))
    .filter(Boolean);

export function assertRefused(contents, message) {
  const { status, stdout, stderr } = hearth(["info", "-i", save(contents)]);
  assert.deepEqual([status, stdout], [1, ""], stderr);
  assert.match(stderr, message);
}

/** Returns a pprof profile with a sample in `main` for each object of labels. Sample i weighs 2^i. */
export function pprofWith(labelSets, type = "cycles") {
  const strings = [""];
  const text = (string) =>
    strings.includes(string) ? strings.indexOf(string) : strings.push(string) - 1;
  const number = (field, value) => [field << 3, value];
  const message = (field, ...parts) => [(field << 3) | 2, parts.flat().length, ...parts.flat()];
  const label = ([key, value]) => message(3, number(1, text(key)), number(2, text(value)));
  const parts = [
    message(1, number(1, text(type)), number(2, text("count"))),
    ...labelSets.map((labels, index) =>
      message(2, number(1, 1), number(2, 2 ** index), ...Object.entries(labels).map(label)),
    ),
    message(4, number(1, 1), message(4, number(1, 1))),
    message(5, number(1, 1), number(2, text("main"))),
  ];
  return Buffer.from(
    [...parts, ...strings.map((each) => message(6, [...Buffer.from(each)]))].flat(),
  );
}
