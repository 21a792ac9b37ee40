// Checks on the stacks of tests/workloads/deep_stacks.c.
import assert from "node:assert/strict";
import { fromStart, fromThreadStart } from "./profile.js";

const FRAME_KB = 4;

const towers = (kb) =>
  ["left", "right"].map((name) => `(?:${name};){${kb / FRAME_KB}}${name}_leaf`).join("|");

/** For each place, a function from a depth in KB to the pattern of a whole stack. */
export const wholeStackIn = {
  main: (kb) => fromStart(`main;climb;(?:${towers(kb)})`),
  thread: (kb) => fromThreadStart(`in_thread;climb;(?:${towers(kb)})`),
  gap: () => fromStart(`main;above_gap;climb;(?:${towers(FRAME_KB)})`),
  coroutine: (kb) => new RegExp(`^[^;]*;(?:[^;]+;){1,2}in_coroutine;climb;(?:${towers(kb)});`),
};

export const IN_LEAF = /;(left|right)_leaf;/;

export function assertPaired(profile) {
  assert.equal(profile.count(/;left;right_leaf;|;right;left_leaf;/), 0);
}

/** Asserts that at least this share of the samples in the leaves match, and that none is mixed up. */
export function assertWhole(profile, pattern, share) {
  const [whole, all] = [profile.count(pattern), profile.count(IN_LEAF)];
  const reasons = JSON.stringify(profile.quality("truncated").reasons);
  assert.ok(all >= 20 && whole >= all * share, `${whole} of ${all} are whole: ${reasons}`);
  assertPaired(profile);
}
