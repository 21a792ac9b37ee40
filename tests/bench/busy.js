// The share of samples that is lost when the target has far more busy threads than there are CPUs.
import { join } from "node:path";
import { check, compile, hearthPath, scratch, users } from "../support/hearth.js";
import { median, printTable, ROUNDS } from "./measure.js";
import { info } from "./recorders.js";

const SECONDS = "5";

function lostShare(recorder, command, user) {
  const folder = scratch();
  const file = join(folder, "recording");
  const flags = ["record", "-q", "-e", "cpu-clock", "-F", "999", "-o", file];
  const options = { ...user.options, env: { HOME: folder } };
  check(recorder[0], [...flags, ...recorder.slice(1), "--", ...command], options);
  const { lost_samples: lost, events } = info(file);
  return lost / (lost + events[0].samples);
}

export function busy() {
  const crowd = compile("crowd.c");
  const recorders = [
    [hearthPath],
    ["perf", "--call-graph", "dwarf", "--user-callchains"],
    ["perf", "-g", "--user-callchains"],
  ];
  const rows = [];
  for (const user of users.filter(({ skip }) => !skip)) {
    for (const threads of ["256", "1000"]) {
      const shares = recorders.map((recorder) =>
        Array.from({ length: ROUNDS }, () => lostShare(recorder, [crowd, threads, SECONDS], user)),
      );
      rows.push([user.name, threads, ...shares.map((all) => `${(100 * median(all)).toFixed(1)}%`)]);
    }
  }
  const header = ["As", "Threads", "hearth", "perf, DWARF", "perf, frame pointers"];
  printTable("Samples lost among busy threads", header, rows);
}
