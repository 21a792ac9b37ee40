// The recorder's ingest under ASan. A replayed perf.data always gives the same profile, so each round
// must give those very bytes or an error.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { check, compile, lacks, perfChainsAllowed, scratch } from "../support/hearth.js";
import { SchedWriter } from "../support/sched_writer.js";
import { sweepCommand } from "./rounds.js";

test("perf.data with thread states", (t) => {
  const file = join(scratch(), "perf.data");
  const sched = new SchedWriter({ chains: true });
  sched.addTypicalWaits();
  writeFileSync(file, sched.bytes());
  return sweepCommand(t, ["import", file, "-o", "out"]);
});

test("perf.data with stacks to unwind", { skip: lacks("perf") }, (t) => {
  const file = join(scratch(), "perf.data");
  const program = compile("hot_lines.c");
  const flags = ["-qNz", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "200", ...perfChainsAllowed];
  check("perf", ["record", ...flags, "--call-graph", "dwarf", "-o", file, program, "10"]);
  return sweepCommand(t, ["import", file, "-o", "out"]);
});
