// Opens files of other tools, and gives what hearth makes of them.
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

/** Each event as [name, unit, samples, weight]. */
export const eventsOf = (path) =>
  summaryOf(path).events.map(({ name, unit, samples, weight }) => [name, unit, samples, weight]);

export function foldedWeights(text) {
  const weights = new Map();
  for (const [, stack, value] of text.matchAll(/^(.*) (\S+)$/gm))
    weights.set(stack, (weights.get(stack) ?? 0) + Number(value));
  return weights;
}

/** The weight of each stack, as an object, and what was said on the way. */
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

/** The same, for a file that must open without a word. */
export function stacksOf(path, ...flags) {
  const { stacks, stderr } = opened(path, ...flags);
  assert.equal(stderr, "");
  return stacks;
}

export function assertRefused(contents, message) {
  const { status, stdout, stderr } = hearth(["info", "-i", save(contents)]);
  assert.deepEqual([status, stdout], [1, ""], stderr);
  assert.match(stderr, message);
}
