// Records with --heap, and reads the result by function.
import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { hearthOk, ordinaryUser, scratch } from "./hearth.js";
import { foldedStacks } from "./odd_profile.js";

/** For heap_known.c, so that each function and each call of it stays. */
export const KNOWN_FLAGS = [
  "-O2",
  "-g",
  "-fno-builtin",
  "-fno-optimize-sibling-calls",
  "-fno-ipa-icf",
  "-w",
];
export const EXACT = ["--heap-rate", "1"];

/** A cache folder that root accepts, since no one else can replace it. */
export function newCache() {
  const parent = scratch();
  chmodSync(parent, 0o1777);
  return join(parent, "cache");
}

/** An ordinary user's options, with a cache folder that goes with the test. */
export const heapUser = (env = {}) => ({
  ...ordinaryUser.options,
  env: { HEARTH_CACHE: newCache(), ...env },
});

/**
 * Returns the `file`, the recorder's `stderr`, `stacks(event, ...flags)`, and `sites(...)`, which has
 * the same event's weight by the function that allocated.
 */
export function recordHeap(command, flags = [], options = heapUser()) {
  const file = join(scratch(), "heap.hearth");
  const { stderr } = hearthOk(
    ["record", "--heap", "-o", file, ...flags, "--", ...command],
    options,
  );
  return { stderr, ...heapOf(file) };
}

export function heapOf(file) {
  const stacks = (event, ...more) => foldedStacks(file, "-e", event, "--no-inline", ...more);
  function sites(...args) {
    const weights = {};
    for (const { frames, value } of stacks(...args)) {
      const name = frames.at(-1).replace(/\.(isra|constprop|part).*/, "");
      weights[name] = (weights[name] ?? 0) + value;
    }
    return weights;
  }
  return { file, stacks, sites };
}

/** Compares only the functions that `expected` names. One that is absent has 0. */
export function assertSites(weights, expected) {
  const named = Object.keys(expected).map((name) => [name, weights[name] ?? 0]);
  assert.deepEqual(Object.fromEntries(named), expected);
}
