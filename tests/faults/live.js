// The commands that watch running programs, under ASan. No two runs are the same, so a round is
// right if it has what it must, or says why not.
import { rmSync } from "node:fs";
import { describe, test } from "node:test";
import { startTarget } from "../support/agent.js";
import { KNOWN_FLAGS } from "../support/heap.js";
import { compile, hearthOk } from "../support/hearth.js";
import { cwd, FIRST_AND_LAST, judgeEnding, round } from "./rounds.js";
import { sweep } from "./sweep.js";

const program = compile("hot_lines.c");

/** `shown(result)` gives the text that must match, if the command succeeded. */
const sweepLive = (t, work, shown, pattern) =>
  sweep(
    t,
    work,
    (result, _right, cause) => {
      const wrong = judgeEnding(result, cause);
      if (wrong || result.status !== 0) return wrong;
      const text = shown(result);
      if (pattern.test(text) || cause?.test(result.stderr)) return "";
      return `something is missing, and it does not say why:\n${text}${result.stderr}`;
    },
    { repeats: FIRST_AND_LAST },
  );

const stacksOf =
  (...flags) =>
  ({ stderr }) => {
    const file = /recording to (\S+) instead/.exec(stderr)?.[1] ?? "out";
    const args = ["export", "-i", file, "--format", "folded", "-o", "-", ...flags];
    return hearthOk(args, { cwd }).stdout;
  };
const record = (...args) => round(["record", "-o", "out", ...args]);

for (const flags of [[], ["--wall"]]) {
  const whole = /^hot_lines;_start;.*;main;work;folded_in\b/m;
  test(["record", ...flags].join(" "), (t) =>
    sweepLive(t, () => record(...flags, program, "4"), stacksOf(), whole),
  );
}

test("record --heap", (t) => {
  const known = compile("heap_known.c", KNOWN_FLAGS);
  const peak = /;main;phases;spike 52428800$/m;
  return sweepLive(t, () => record("--heap", known, "phases"), stacksOf("-e", "peak-bytes"), peak);
});

describe("record of a JIT", { skip: process.arch !== "x64" && "needs x86-64" }, () => {
  for (const mode of ["map", "dump"]) {
    test(`with a ${mode}`, (t) => {
      const jit = compile("tiny_jit.c");
      function work() {
        const result = record(jit, mode, "40");
        rmSync(`/tmp/perf-${Number(result.stdout)}.map`, { force: true });
        return result;
      }
      return sweepLive(t, work, stacksOf(), /;main;second;second_work\b/);
    });
  }
});

for (const flags of [[], ["-r", "2", "--json"], ["-I", "20", "-x,"]]) {
  test(["stat", ...flags].join(" "), (t) => {
    const args = ["stat", "-e", "task-clock,page-faults", ...flags, "-o", "counts", program, "4"];
    const counts = ({ files }) => files.counts;
    return sweepLive(t, () => round(args), counts, /task-clock.*page-faults/s);
  });
}

test("top", (t) => {
  const pid = startTarget(t, compile("split.c"), ["86400000"]);
  const args = ["top", "-g", "-e", "cpu-clock", "-p", pid, "--duration", "0.3"];
  const table = ({ stdout }) => stdout;
  return sweepLive(t, () => round(args), table, /\[\.\] heavy/);
});
