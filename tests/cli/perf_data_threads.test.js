// A large perf.data is read, ingested and unwound on several threads, with the result of one.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { check, compile, hearthPath, lacks, scratch } from "../support/hearth.js";
import { saved, stacksOf } from "../support/perf_data.js";
import { FEATURE, FIELD, PerfWriter, USUAL_FIELDS } from "../support/perf_writer.js";

const skip = availableParallelism() < 2 && "needs two CPUs";

/** Two libraries take turns at one address, so a result that is found early may be outdated. */
function takingTurns(event) {
  const [TURNS, SAMPLES_IN_A_TURN] = [200, 150];
  const writer = new PerfWriter({ events: [event] });
  writer.feature(FEATURE.ARCH, writer.text("x86_64"));
  const records = [writer.comm("app")];
  for (let turn = 0; turn < TURNS; turn++) {
    records.push(writer.mmap(`/missing/lib${turn % 2}.so`, 0x10000, 0x1000));
    const sample = writer.sample([0x10010], { period: 1, registers: [0x7000, 0x10010] });
    records.push(Array(SAMPLES_IN_A_TURN).fill(sample), writer.round());
  }
  return { writer, records, half: (TURNS * SAMPLES_IN_A_TURN) / 2 };
}

const weightsByLibrary = (stacks) =>
  Object.entries(stacks)
    .map(([names, weight]) => [/lib\d/.exec(names)?.[0], weight])
    .sort();

for (const [name, event] of Object.entries({
  chains: {},
  "copies of stacks": { fields: USUAL_FIELDS | FIELD.REGS | FIELD.STACK, registers: 0x180 },
})) {
  test(`samples with ${name} get the mappings of their own time`, () => {
    const { writer, records, half } = takingTurns(event);
    for (const source of [saved(writer.file(records)), writer.pipe(records)])
      assert.deepEqual(weightsByLibrary(stacksOf(source)), [
        ["lib0", half],
        ["lib1", half],
      ]);
  });
}

test("every sample is unwound as on one CPU", { skip: skip || lacks("perf", "taskset") }, () => {
  const [folder, program] = [scratch(), compile("many_stacks.c", ["-O2", "-g"])];
  const [file, options] = [join(folder, "perf.data"), { env: { HOME: folder } }];
  const flags = ["-q", "-e", "cpu-clock:u", "-F", "9999", "--call-graph", "dwarf", "-o", file];
  const script = `${program} 400 100 & ${program} 400; wait`;
  check("perf", ["record", ...flags, "--", "sh", "-c", script], options);
  const [, cpu] = /Cpus_allowed_list:\s+(\d+)/.exec(readFileSync("/proc/self/status", "utf8"));
  const args = ["export", "-i", file, "--format", "folded", "-o", "-"];
  const alone = check("taskset", ["-c", cpu, hearthPath, ...args], options).stdout;
  assert.match(alone, /;main;step_00;/);
  assert.equal(check(hearthPath, args, options).stdout, alone);
});
