// What commands do when their standard output cannot take the result.
import assert from "node:assert/strict";
import { openSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hearth, hearthOk, projectRoot } from "../support/hearth.js";
import { newStore } from "../support/team.js";

const plain = join(projectRoot, "tests/fixtures/version1.hearth");
const wall = join(projectRoot, "tests/fixtures/version1-wall.hearth");
const stdio = ["ignore", openSync("/dev/full", "w"), "pipe"];

function assertRefused(args) {
  const { status, stderr } = hearth(args, { stdio });
  assert.equal(status, 1, args.join(" "));
  assert.match(stderr, /cannot write to standard output: No space .*; send it somewhere else\n$/);
}

test("a full standard output is an error, with a fix that the command has", () => {
  for (const args of [
    ["info", "-i", wall],
    ["report", "-i", plain],
    ["annotate", "-i", plain, "work"],
    ["sched", "latency", "-i", wall],
    ["sched", "timehist", "-i", wall],
    ["diff", plain, plain],
    ["doctor"],
  ]) {
    assertRefused(args);
    assertRefused([...args, "--json"]);
  }
  assertRefused(["script", "-i", plain]);
  assertRefused(["export", "-i", plain, "--format", "folded", "-o", "-"]);
  assertRefused(["timechart", "-i", wall, "-o", "-"]);
  assertRefused(["--help"]);
});

test("a token that could not be shown is not kept", () => {
  const store = newStore();
  assertRefused(["token", "create", "--store", store, "ci"]);
  hearthOk(["token", "create", "--store", store, "ci"]);
  assertRefused(["token", "list", "--store", store, "--json"]);
});
