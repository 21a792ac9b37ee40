// Writes one small profile in the Firefox Profiler's processed format, as each version has it.
import { check } from "./hearth.js";

/** Each but the first is the first with another layout. */
export const VERSIONS = [36, 41, 50, 56, 58, 60, 66, 70, 71, 75];

const STRINGS = [
  "main",
  "ns::parse(char const*)",
  "next",
  "onClick",
  "https://a.test/app.js",
  "0x1a2b",
  "app",
];

function table(columns) {
  return { ...columns, length: Object.values(columns)[0].length };
}

/** Replaces the nulls of the columns with a column of flags. */
function flagNulls(columns, bits, flagsOfRow) {
  columns.flags = Array.from({ length: columns.length }, (_, row) => flagsOfRow(row));
  for (const [name, bit] of Object.entries(bits))
    columns[name] = columns[name].map((value, row) => {
      if (value === null || value === -1) return 0;
      columns.flags[row] |= bit;
      return value;
    });
}

function codeTables(version) {
  const nulls = (count) => Array(count).fill(null);
  const funcTable = table({
    name: [0, 1, 2, 3, 5],
    isJS: [false, false, false, true, false],
    relevantForJS: Array(5).fill(false),
    resource: [0, 0, 0, -1, 0],
    lineNumber: [null, null, null, 7, null],
    columnNumber: nulls(5),
    ...(version < 58
      ? { fileName: [null, null, null, 4, null] }
      : { source: [null, null, null, 0, null] }),
  });
  const frameTable = table({
    func: [0, 1, 2, 3, 4],
    address: [0x10, 0x20, 0x20, -1, 0x1a2b],
    inlineDepth: [0, 0, 1, 0, 0],
    line: [null, null, null, 9, null],
    category: Array(5).fill(0),
    subcategory: Array(5).fill(0),
    ...Object.fromEntries(
      ["column", "nativeSymbol", "innerWindowID", "implementation"].map((key) => [key, nulls(5)]),
    ),
  });
  const stackTable = table({
    frame: [0, 1, 2, 3, 4],
    ...(version < 66 ? { prefix: [null, 0, 1, 0, 2] } : { prefixOffset: [0, 1, 1, 3, 2] }),
  });
  const resourceTable = table({
    name: [6],
    type: [1],
    host: [null],
    ...(version < 70 && { lib: [0] }),
  });
  if (version >= 70) frameTable.lib = [0, 0, 0, -1, 0];
  if (version >= 71) {
    const bits = { address: 2, lib: 2, category: 4, line: 16 };
    flagNulls(frameTable, bits, (row) => frameTable.inlineDepth[row]);
    delete frameTable.inlineDepth;
  }
  if (version >= 75) {
    const bits = { resource: 4, source: 8, lineNumber: 16, columnNumber: 32 };
    flagNulls(funcTable, bits, (row) => Number(funcTable.isJS[row]));
    delete funcTable.isJS;
  }
  const nativeSymbols = table({ name: [], address: [], libIndex: [], functionSize: [] });
  return { funcTable, frameTable, stackTable, resourceTable, nativeSymbols };
}

export function processedProfile(version, lib = { name: "app", path: "/nowhere/app" }) {
  const libs = [{ debugName: lib.name, breakpadId: "", ...lib }];
  const thread = (name, tid, stack, deltas, weight) => ({
    name,
    processName: "shop",
    pid: version < 47 ? 12 : "12",
    tid,
    samples: table({
      stack,
      weight,
      weightType: "samples",
      ...(version < 50
        ? { time: deltas.map((_, i) => deltas.slice(0, i + 1).reduce((a, b) => a + b)) }
        : { timeDeltas: deltas }),
    }),
    markers: table({ name: [], data: [], startTime: [], endTime: [], phase: [], category: [] }),
    ...(version < 41 && { libs }),
    ...(version < 56 && { stringArray: STRINGS }),
    ...(version < 60 && codeTables(version)),
  });
  const shared = {
    stringArray: STRINGS,
    ...(version >= 58 && { sources: table({ filename: [4], id: [null] }) }),
    ...(version >= 60 && codeTables(version)),
  };
  return {
    meta: {
      preprocessedProfileVersion: version,
      version: 24,
      interval: 1,
      startTime: 1_700_000_000_000,
      product: "shop",
      categories: [{ name: "Other", color: "grey", subcategories: ["Other"] }],
      markerSchema: [],
    },
    ...(version >= 41 && { libs }),
    ...(version >= 56 && { shared }),
    threads: [
      thread("GeckoMain", 12, [2, 3, null, 4], [10, 1, 1, 1.5], [1, 2, 4, 8]),
      thread("worker", 13, [1, 1], [11, 9], null),
    ],
  };
}

/** As samply saves it: the unnamed frame is the `main` of a program that has a build ID and no PIE. */
export function profileOfProgram(program) {
  const elf = check("readelf", ["-nlsW", program]).stdout;
  const base = Number(/LOAD +\S+ (\S+)/.exec(elf)[1]);
  const main = Number.parseInt(/: (\w+) .* main$/m.exec(elf)[1], 16);
  const lib = { name: "app", path: program, codeId: /Build ID: (\w+)/.exec(elf)[1] };
  const profile = processedProfile(60, lib);
  profile.shared.frameTable.address[4] = main - base;
  return profile;
}
