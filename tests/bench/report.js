// What a report with call graphs costs on a perf.data file with copies of stacks, beside perf's.
import { join } from "node:path";
import { check, hearthPath, perfChainsAllowed, projectRoot, scratch } from "../support/hearth.js";
import { measure, printRatios, ROUNDS } from "./measure.js";

export function report() {
  const folder = scratch();
  const options = { cwd: folder, env: { HOME: folder }, timeout: 1_800_000 }; // perf keeps a cache
  const source = join(projectRoot, "examples/photo_index.cpp");
  const flags = [
    "-q",
    "-e",
    "cpu-clock",
    "--call-graph",
    "dwarf",
    ...perfChainsAllowed,
    "-F",
    "4999",
    "-m",
    "512",
  ];
  const program = join(folder, "photo_index");
  check("g++", ["-O2", "-g", "-pthread", source, "-o", program]);
  check("perf", ["record", ...flags, "--", program], options);
  const [{ samples }] = JSON.parse(check(hearthPath, ["info", "--json"], options).stdout).events;

  for (const [peer, extra] of [
    ["perf", []],
    ["perf --no-inline", ["--no-inline"]],
  ]) {
    const rounds = Array.from({ length: ROUNDS }, () => [
      measure([hearthPath, "report", "--stdio"], options),
      measure(["perf", "report", "--stdio", ...extra], options),
    ]);
    const pairsOf = (figure) => rounds.map((round) => round.map(figure));
    printRatios(
      `report --stdio on ${samples.toLocaleString("en")} samples of a C++ program`,
      peer,
      [
        {
          name: "CPU",
          unit: "s",
          aim: extra.length ? undefined : 1 / 5,
          pairs: pairsOf((cost) => cost.allCpu),
        },
        { name: "memory", unit: "MB", pairs: pairsOf((cost) => cost.peakKb / 1024) },
      ],
    );
  }
}
