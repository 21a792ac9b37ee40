// Whole commands under ASan, with each allocation and write failing in turn.
import { join } from "node:path";
import { test } from "node:test";
import { projectRoot } from "../support/hearth.js";
import { sweepCommand } from "./rounds.js";

const inTests = (path) => join(projectRoot, "tests", path);
const plain = inTests("fixtures/version1.hearth");
const wall = inTests("fixtures/version1-wall.hearth");

// tests/unit/core/allocation_test.c has each view and format; these add the commands around them.
for (const [name, ...args] of [
  ["info", "info", "-i", wall],
  ["report", "report", "-i", plain],
  ["annotate", "annotate", "-i", plain, "work"],
  ["script", "script", "-i", plain],
  ["sched latency", "sched", "latency", "-i", wall],
  ["sched timehist", "sched", "timehist", "-i", wall],
  ["diff", "diff", plain, plain],
  ["export with gzip", "export", "-i", wall, "--format", "firefox", "-o", "out"],
  ["export of a part", "export", "-i", plain, "--format", "hearth", "--focus", "work", "-o", "out"],
  ["merging", "import", plain, inTests("fuzz/inputs/load/utf16-gzip"), "-o", "out"],
  ["perf script's text", "import", inTests("fuzz/inputs/perf_script/odd-names"), "-o", "out"],
]) {
  test(name, (t) => sweepCommand(t, args));
}
