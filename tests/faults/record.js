// `hearth record` under ASan, with its allocations and writes failing in turn.
import { test } from "node:test";
import { compile, hearthOk } from "../support/hearth.js";
import { cwd, judgeEnding, round } from "./rounds.js";
import { sweep } from "./sweep.js";

// Most calls of a recording come with a sample, and ingest.js fails each of those.
const FIRST_AND_LAST = 2;
const program = compile("hot_lines.c");

/** No two recordings are the same, so one is right if it has the program's whole, named stack. */
function judgeRecording({ status, stderr }, cause) {
  if (status !== 0) return "";
  const file = /recording to (\S+) instead/.exec(stderr)?.[1] ?? "out";
  const { stdout } = hearthOk(["export", "-i", file, "--format", "folded", "-o", "-"], { cwd });
  if (/^hot_lines;_start;.*;main;work;folded_in\b/m.test(stdout) || cause?.test(stderr)) return "";
  return `stacks are missing, and it does not say why:\n${stdout}${stderr}`;
}

for (const flags of [[], ["--wall"]]) {
  test(["record", ...flags].join(" "), (t) =>
    sweep(
      t,
      () => round(["record", ...flags, "-o", "out", program, "4"]),
      (result, _right, cause) => judgeEnding(result, cause) || judgeRecording(result, cause),
      FIRST_AND_LAST,
    ),
  );
}
