// What a release wrote must open whole in every later one. The fixtures are never made again.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { hearthOk, projectRoot } from "../support/hearth.js";
import { Profile } from "../support/profile.js";

test("a version 1 file has its stacks, times, counters, code and source", () => {
  const file = join(projectRoot, "tests/fixtures/version1.hearth");
  const profile = new Profile(file);
  const { events, finished, facts, embedded } = profile.info;
  assert.deepEqual(
    [finished, facts.command, events[0].weight],
    [true, "./hot_lines 60", 607607607],
  );
  const counts = [/;main;work;$/, ";work;folded_in;", ";work;callee;"].map((path) =>
    profile.count(path),
  );
  assert.deepEqual(counts, [361, 122, 123]);
  assert.deepEqual([embedded.code_bytes, embedded.source_bytes], [1022, 781]);
  assert.match(hearthOk(["info", "-i", file]).stdout, /294 +context-switches/);

  const { source } = JSON.parse(hearthOk(["annotate", "-i", file, "work", "--json"]).stdout);
  assert.equal(source[0].lines.find(({ text }) => text.includes("calling")).total_samples, 123);
  const samples = hearthOk([
    "script",
    "-i",
    file,
    "-G",
    "--reltime",
    "--ns",
    "-F",
    "cpu,time",
  ]).stdout;
  assert.equal(samples.trimEnd().split("\n").at(-1), "[000]     1.112483297:");
});
