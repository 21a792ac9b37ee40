// Whole commands under ASan, with each allocation and write failing in turn.
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { segmentsIn } from "../support/agent.js";
import { profileOfProgram } from "../support/firefox_writer.js";
import { writeAgentFolder } from "../support/fleet.js";
import { compile, hearthOk, projectRoot, scratch } from "../support/hearth.js";
import { iso } from "../support/history.js";
import { save } from "../support/imports.js";
import { stripped } from "../support/names.js";
import { sweepCommand } from "./rounds.js";

const inTests = (path) => join(projectRoot, "tests", path);
const plain = inTests("fixtures/version1.hearth");
const wall = inTests("fixtures/version1-wall.hearth");
const heap = inTests("fixtures/version1-heap.hearth");
const processes = inTests("fixtures/version1-processes.hearth");

// tests/unit/core/allocation_test.c has each view and format; these add the commands around them.
for (const [name, ...args] of [
  ["info", "info", "-i", wall],
  ["report", "report", "-i", plain],
  ["annotate", "annotate", "-i", plain, "work"],
  ["script", "script", "-i", plain],
  ["sched latency", "sched", "latency", "-i", wall],
  ["sched timehist", "sched", "timehist", "-i", wall],
  ["sched wakers", "sched", "wakers", "-g", "-i", processes],
  ["diff", "diff", plain, plain],
  ["export with gzip", "export", "-i", wall, "--format", "firefox", "-o", "out"],
  ["export of a part", "export", "-i", plain, "--format", "hearth", "--focus", "work", "-o", "out"],
  ["merging", "import", plain, inTests("fuzz/inputs/load/utf16-gzip"), "-o", "out"],
  ["perf script's text", "import", inTests("fuzz/inputs/perf_script/odd-names"), "-o", "out"],
  ["a Firefox profile", "import", inTests("fuzz/inputs/firefox/processed"), "-o", "out"],
  ["a Chrome trace", "import", inTests("fuzz/inputs/chrome_trace/two-threads"), "-o", "out"],
  ["a V8 heap profile", "import", inTests("fuzz/inputs/heapprofile/nested"), "-o", "out"],
  ["a JFR file", "import", inTests("fuzz/inputs/jfr/async-profiler"), "-o", "out"],
  ["a heap's peak in a range", "report", "-i", heap, "-e", "peak-bytes", "--time", "50%-100%"],
  ["a heap as pprof", "export", "-i", heap, "--format", "pprof", "-o", "out"],
  ["processes", "processes", "-i", processes],
  ["a report by command line", "report", "-i", processes, "--sort", "cmdline"],
]) {
  test(name, (t) => sweepCommand(t, args));
}

test("an agent's folder", (t) => {
  const [folder, from] = [scratch(), Date.parse("2024-03-01T03:10:00Z")];
  writeAgentFolder(folder, { from, to: from + 30_000, stacks: 5, load: 10 });
  return sweepCommand(t, ["export", "-i", folder, "--format", "folded", "-o", "out"]);
});

test("a part of an agent's folder that has a damaged segment", (t) => {
  const [folder, from] = [scratch(), Date.parse("2024-03-01T03:10:00Z")];
  writeAgentFolder(folder, { from, to: from + 40_000, stacks: 5, load: 10 });
  truncateSync(segmentsIn(folder)[1].file, 100);
  const time = `${iso(from + 5000)},${iso(from + 25_000)}`;
  return sweepCommand(t, ["report", "-i", folder, "--time", time, "--sort", "label:service"]);
});

test("a Firefox profile whose addresses a local binary names", (t) => {
  const program = compile("split.c", ["-O1", "-g", "-no-pie", "-Wl,--build-id"]);
  const file = save(JSON.stringify(profileOfProgram(program)));
  return sweepCommand(t, ["import", file, "-o", "out"]);
});

test("symbolize", (t) => {
  const [{ program, debug }, file] = [stripped(), join(scratch(), "stripped.hearth")];
  hearthOk(["record", "-F", "99", "-o", file, program]);
  return sweepCommand(t, ["symbolize", "-i", file, debug, "-o", "out"]);
});
