// What it costs to turn a perf.data file into stacks, beside samply and `perf script`.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromCondaForge } from "../support/conda.js";
import {
  check,
  compile,
  hearthPath,
  lacks,
  perfChainsAllowed,
  projectRoot,
  scratch,
  which,
} from "../support/hearth.js";
import { measure, printRatios, ROUNDS } from "./measure.js";

const folder = scratch();
const file = join(folder, "perf.data");
const options = { cwd: folder, env: { HOME: folder }, timeout: 1_800_000 }; // perf keeps a cache

const exportTo = (format) => [hearthPath, "export", "-i", file, "--format", format, "-o", "-"];
const perfScript = ["perf", "script", "-i", file];
const samplyImport = () => [
  which("samply") || fromCondaForge("samply", "samply") || "samply",
  ...["import", "--save-only", "-o", join(folder, "profile.json"), file],
];

function record(flags, script) {
  const args = [
    "record",
    "-q",
    "-e",
    "cpu-clock",
    "-m",
    "512",
    "-o",
    file,
    ...perfChainsAllowed,
    ...flags,
  ];
  check("perf", [...args, "--", "sh", "-c", script], options);
}

function sampleCount() {
  const info = JSON.parse(check(hearthPath, ["info", "--json", "-i", file], options).stdout);
  return info.events[0].samples.toLocaleString("en");
}

/** Recording a million deep samples takes most of a minute, so the file's own recur, later in time. */
function repeatSamples(wanted) {
  const [EXIT, SAMPLE, END_OF_ROUND, TIME_AT, START_AT, SIZE_AT, FEATURES_AT] = [
    4, 9, 68, 24, 40, 48, 72,
  ];
  const bytes = readFileSync(file);
  const number = (at) => Number(bytes.readBigUInt64LE(at));
  const add = (buffer, at, more) =>
    buffer.writeBigUInt64LE(buffer.readBigUInt64LE(at) + BigInt(more), at);
  const [start, end] = [number(START_AT), number(START_AT) + number(SIZE_AT)];
  const body = Buffer.alloc(end - start + wanted * 512);
  let [size, samples] = [0, 0];
  for (let pass = 0; samples < wanted; pass++) {
    for (let at = start; at < end && samples < wanted; at += bytes.readUInt16LE(at + 6)) {
      const type = bytes.readUInt32LE(at);
      if (type === EXIT || (pass > 0 && type !== SAMPLE && type !== END_OF_ROUND)) continue;
      const copied = bytes.copy(body, size, at, at + bytes.readUInt16LE(at + 6));
      if (type === SAMPLE) add(body, size + TIME_AT, pass * 100e9);
      samples += type === SAMPLE;
      size += copied;
    }
  }
  const growth = size - (end - start);
  const features = bytes.readBigUInt64LE(FEATURES_AT).toString(2).replaceAll("0", "").length;
  for (let i = 0; i < features; i++) add(bytes, end + i * 16, growth);
  add(bytes, SIZE_AT, growth);
  writeFileSync(
    file,
    Buffer.concat([bytes.subarray(0, start), body.subarray(0, size), bytes.subarray(end)]),
  );
}

/** Each peer is { name, command, cpuAim, memoryAim }. */
function compare(title, format, peers) {
  const present = peers.filter(({ name, command }) => {
    const missing = lacks(command[0]);
    if (missing) console.log(`\n${title}: ${name} is left out, since it ${missing}`);
    return !missing;
  });
  const rounds = Array.from({ length: ROUNDS }, () =>
    [exportTo(format), ...present.map((peer) => peer.command)].map((command) =>
      measure(command, options),
    ),
  );
  present.forEach(({ name, cpuAim, memoryAim }, i) => {
    const pairsOf = (figure) => rounds.map((round) => [figure(round[0]), figure(round[i + 1])]);
    printRatios(title, name, [
      { name: "CPU", unit: "s", aim: cpuAim, pairs: pairsOf((cost) => cost.allCpu) },
      { name: "memory", unit: "MB", aim: memoryAim, pairs: pairsOf((cost) => cost.peakKb / 1024) },
    ]);
  });
}

function framePointers() {
  const program = compile("many_stacks.c", ["-O2", "-g", "-fno-omit-frame-pointer"]);
  record(["-g", "-c", "40000"], `${program} 6000 & ${program} 6000; wait`);
  repeatSamples(1_000_000);
  const title = `${sampleCount()} samples with frame pointers`;
  compare(`${title}, to an SVG flamegraph`, "svg", [
    { name: "samply import", command: samplyImport(), cpuAim: 1 / 10, memoryAim: 1 },
  ]);
  compare(`${title}, to folded stacks`, "folded", [
    { name: "perf script", command: perfScript, cpuAim: 1 / 6 },
  ]);
  rmSync(file);
}

function stackCopies() {
  const source = join(projectRoot, "examples/photo_index.cpp");
  record(["--call-graph", "dwarf", "-F", "9999"], `g++ -O2 -c -o /dev/null ${source}`);
  const command = [...samplyImport(), "--unstable-presymbolicate"];
  compare(`${sampleCount()} samples of g++ with copies of stacks, to folded stacks`, "folded", [
    { name: "samply import, with names", command, cpuAim: 1 },
  ]);
  rmSync(file);
}

export function importing() {
  framePointers();
  stackCopies();
}
