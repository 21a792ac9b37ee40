import assert from "node:assert/strict";
import { readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { gzipSync } from "node:zlib";
import { check, hearthOk, scratch } from "../support/hearth.js";
import {
  assertRefused,
  eventsOf,
  foldedWeights,
  opened,
  save,
  stacksOf,
  summaryOf,
} from "../support/imports.js";

const $schema = "https://www.speedscope.app/file-format-schema.json";
const frames = ["main", "größe", "leaf"].map((name) => ({ name, file: "a.py", line: 3 }));
const speedscope = (...profiles) =>
  JSON.stringify({ $schema, shared: { frames }, profiles }, null, 1);
const sampled = (more) => ({
  type: "sampled",
  name: "one",
  unit: "none",
  samples: [[0, 1], [0]],
  weights: [3, 4],
  ...more,
});
const evented = (text, more) => ({
  type: "evented",
  unit: "milliseconds",
  events: text
    .split(" ")
    .map(([type, frame, , ...at]) => ({ type, frame: +frame, at: +at.join("") })),
  ...more,
});

const node = (id, functionName, children = [], url = "file:///a/b.js") => ({
  id,
  callFrame: { functionName, url, lineNumber: 4 },
  hitCount: id,
  children,
});
const nodes = [node(1, "(root)", [2]), node(2, "main", [3]), node(3, "größe")];
const cpuprofile = (more) =>
  JSON.stringify({ nodes, samples: [3, 2], timeDeltas: [3, 4], ...more }, null, 1);

function varint(number) {
  const value = BigInt.asUintN(64, BigInt(number));
  return value < 128n ? [Number(value)] : [Number(value & 127n) | 128, ...varint(value >> 7n)];
}

/** A protocol buffer from [number, value] pairs. A value is a number, a string, bytes or pairs. */
function message(fields) {
  const encode = ([number, value]) => {
    if (typeof value === "number") return [number << 3, ...varint(value)];
    const bytes = Array.isArray(value) ? message(value) : Buffer.from(value);
    return [(number << 3) | 2, ...varint(bytes.length), ...bytes];
  };
  return Buffer.from(fields.flatMap(encode));
}

const numbered = (...values) => values.map((value, i) => [i + 1, value]);
const strings = [
  "",
  "samples",
  "count",
  "cpu",
  "nanoseconds",
  "main",
  "inner",
  "/lib/libx.so",
  "thread",
  "worker",
];
const pprofFields = [
  [1, numbered(1, 2)],
  [1, numbered(3, 4)],
  [2, numbered(Buffer.from([20, 10]), Buffer.from([2, 70]), numbered(8, 9))],
  [
    2,
    [
      [1, 10],
      [2, 1],
      [2, 30],
      [3, numbered(8, 9)],
    ],
  ],
  [3, numbered(1, 0x1000, 0x9000, 0x200, 7)],
  [4, [...numbered(10, 0, 0, numbered(2, 7)), [4, numbered(1, 3)]]],
  [4, numbered(20, 1, 0x1034)],
  [5, numbered(1, 5)],
  [5, numbered(2, 6)],
  ...strings.map((text) => [6, text]),
];

const EXPECTED = { "main;größe": 3, main: 4 };
const frame = (name) => `\t            1000 ${name} (/bin/app)\n`;
const texts = {
  folded: "main;größe 3\nmain 4\n",
  "perf script": `  1.000001:          3 cycles: \n${frame("größe")}${frame("main")}\n  1.000002:          4 cycles: \n${frame("main")}\n`,
  speedscope: speedscope(sampled()),
  cpuprofile: cpuprofile(),
};

for (const [format, text] of Object.entries(texts)) {
  test(`${format} opens however it was saved`, () => {
    const windows = `\ufeff${text.replaceAll("\n", "\r\n")}`;
    for (const [form, contents] of Object.entries({
      clean: text,
      windows,
      "UTF-16": Buffer.from(windows, "utf16le"),
      "UTF-16BE": Buffer.from(windows, "utf16le").swap16(),
      "UTF-32": Buffer.from(Uint32Array.from(windows, (letter) => letter.codePointAt(0)).buffer),
      "gzipped UTF-16": gzipSync(Buffer.from(windows, "utf16le")),
      "blank lines": `\n\n${text.replaceAll("\n", " \n\n")}`,
      "no final newline": text.trimEnd(),
      comments: `# made on day 12\n#\n${text}`,
      warnings: `[ perf record: Woken up 1 times to write data ]\nWarning:\n2 out of order events recorded.\n${text}`,
    }))
      assert.deepEqual(stacksOf(save(contents)), EXPECTED, form);
    const piped = hearthOk(["export", "-i", "-", "--format", "folded", "-o", "-"], {
      input: gzipSync(text),
    });
    assert.deepEqual(Object.fromEntries(foldedWeights(piped.stdout)), EXPECTED);
    const titled = opened(save(`Load test 2031\nNotes:\n\n${text}`));
    assert.deepEqual(titled.stacks, EXPECTED);
    assert.match(
      titled.stderr,
      /2 lines above the data were skipped, from line 1: 'Load test 2031'/,
    );
  });
}

test("text that would need a guess is refused, with the command that converts it", () => {
  for (const text of Object.values(texts)) {
    assertRefused(Buffer.from(text, "utf16le"), /without a byte order mark.*iconv -f UTF-16LE/);
    assertRefused(Buffer.from(text, "utf16le").swap16(), /iconv -f UTF-16BE/);
    assertRefused(`${text}\x1a`, /Ctrl-Z.*tr -d/);
  }
  for (const text of [texts.folded, texts["perf script"]])
    assertRefused(text.replaceAll("\n", "\r"), /carriage return alone.*tr /);
  assertRefused("a;b 3\na;c 1\ra;d 2\n", /line 2: .*carriage return alone/);
  assertRefused(`${"a;b 3\n".repeat(300_000)}\x1a`, /line 300001: .*Ctrl-Z/);
});

test("UTF-16 characters that straddle two reads are converted whole", () => {
  const text = `\ufeff${"main;𝒻𝒻𝒻 10\n".repeat(200_000)}`;
  assert.deepEqual(stacksOf(save(Buffer.from(text, "utf16le"))), { "main;𝒻𝒻𝒻": 2_000_000 });
});

test("folded values are exact, and a name may end in a number", () => {
  assert.deepEqual(stacksOf(save("a;b 0.1\na;b .2\na 2e1\n#1;c 20.\n")), {
    "a;b": 0.3,
    a: 20,
    "#1;c": 20,
  });
  assert.deepEqual(stacksOf(save("a 1e-12\nb 3e-12\n")), { a: 1e-12, b: 3e-12 });
  assert.deepEqual(stacksOf(save("a;worker 2 5\na\t-6\n")), { "a;worker 2": 5, a: -6 });
  assert.deepEqual(eventsOf(save("a;b 40\na 2\n")), [["weight", "count", 2, 42]]);
  assert.equal(summaryOf(save("a;b 4\n")).facts.sample_is, "line");
  const large = "a;b 9007199254740993\n";
  assert.equal(
    hearthOk(["export", "-i", save(large), "--format", "folded", "-o", "-"]).stdout,
    large,
  );
  assert.deepEqual(eventsOf(save("a;b 1 2.5\na 3 0\n")), [
    ["before", "count", 2, 4],
    ["after", "count", 2, 2.5],
  ]);
  const long = `${"function_name;".repeat(60000)}leaf`.replaceAll("name", "with_a_long_name");
  assert.deepEqual(stacksOf(save(`${long} 2\n`)), { [long]: 2 });
});

test("speedscope's profiles become threads, or events where units differ", () => {
  assert.deepEqual(
    stacksOf(save(speedscope(sampled(), sampled({ name: "two", weights: [0.5, 1] })))),
    { "one;main;größe": 3, "one;main": 4, "two;main;größe": 0.5, "two;main": 1 },
  );
  assert.deepEqual(
    eventsOf(save(speedscope(sampled(), sampled({ name: "heap", unit: "bytes" })))),
    [
      ["one", "count", 2, 7],
      ["heap", "bytes", 2, 7],
    ],
  );
  const path = save(speedscope(evented("O0@10 O1@11 C1@13.5 C0@14 O2@20", { endValue: 22 })));
  assert.deepEqual(stacksOf(path), { main: 1.5, "main;größe": 2.5, leaf: 2 });
  assert.deepEqual(stacksOf(path, "--time", "0.009,"), { leaf: 2 });
});

test("a .cpuprofile may have negative deltas, parents, nested nodes or only counts", () => {
  assert.deepEqual(stacksOf(save(cpuprofile({ samples: [3, 2, 3], timeDeltas: [10, -2, 7] }))), {
    main: 8,
    "main;größe": 7,
  });
  const byParent = [{ ...node(3, ""), parent: 2 }, node(2, "main")];
  assert.deepEqual(stacksOf(save(cpuprofile({ nodes: byParent }))), {
    main: 4,
    "main;(anonymous b.js:5)": 3,
  });
  assert.deepEqual(stacksOf(save(JSON.stringify({ nodes: nodes.slice(1) }))), {
    main: 2,
    "main;größe": 3,
  });
  const head = { functionName: "(root)", id: 1, children: [{ functionName: "f", id: 2 }] };
  assert.deepEqual(
    eventsOf(save(JSON.stringify({ head, samples: [2, 2, 2], timestamps: [50, 60, 75] }))),
    [["time", "microseconds", 3, 25]],
  );

  const cwd = scratch();
  check(
    process.execPath,
    ["--cpu-prof", "--cpu-prof-name=p", "-e", "for (let i = 0; i < 1e7; i++);"],
    { cwd },
  );
  const real = JSON.parse(readFileSync(join(cwd, "p")));
  assert.equal(eventsOf(join(cwd, "p"))[0][2], real.samples.length);
});

test("pprof keeps types, counts, inlines and threads, in any order of fields", () => {
  for (const fields of [pprofFields, [...pprofFields].sort(([a], [b]) => b - a)]) {
    const path = save(message(fields));
    assert.deepEqual(eventsOf(path), [
      ["cpu/nanoseconds", "nanoseconds", 3, 100],
      ["samples/count", "count", 3, 3],
    ]);
    assert.deepEqual(stacksOf(path), {
      "worker;main;inner;libx.so+0x234": 70,
      "worker;main;inner": 30,
    });
    assert.deepEqual(stacksOf(path, "--no-inline"), {
      "worker;main;libx.so+0x234": 70,
      "worker;main": 30,
    });
  }
});

test("a pprof file opens on a type that a flamegraph can show", () => {
  const freed = [
    2,
    [
      [1, 10],
      [2, 1],
      [2, -5],
    ],
  ];
  assert.deepEqual(eventsOf(save(message([...pprofFields, freed]))), [
    ["samples/count", "count", 4, 4],
    ["cpu/nanoseconds", "nanoseconds", 4, 95],
  ]);
});

test("a cut file gives its whole records, and says where it ends", () => {
  const upTo = (text, end) => text.slice(0, text.lastIndexOf(end));
  const late = message([...pprofFields, pprofFields[2]]);
  for (const [contents, stacks, offset] of [
    ["a;b 3\na;c", { "a;b": 3 }, 6],
    [Buffer.from("\ufeffa;b 3\na;c", "utf16le"), { "a;b": 3 }, 6],
    ["a;b 3 4\na;c 5", { "a;b": 3 }, 8],
    [gzipSync("a;b 3\na;c 1234\n", { level: 0 }).subarray(0, -11), { "a;b": 3 }, 6],
    [upTo(texts.speedscope, "4"), { "main;größe": 3 }],
    [upTo(speedscope(evented("O0@0 C0@2 O1@5 C1@9")), "9"), { main: 2 }],
    [upTo(texts.cpuprofile, "4"), { "main;größe": 3 }],
    [late.subarray(0, -3), stacksOf(save(message(pprofFields))), message(pprofFields).length],
  ]) {
    const result = opened(save(contents));
    assert.deepEqual(result.stacks, stacks);
    assert.match(
      result.stderr,
      new RegExp(`unfinished.* first ${offset ?? Buffer.byteLength(contents)} bytes`),
    );
  }
  assert.match(
    opened(save(message(pprofFields).subarray(0, -20))).stderr,
    /Names were in the part/,
  );
});

test("what cannot be read is refused, with its format and place", () => {
  const without = (number) => message(pprofFields.filter(([field]) => field !== number));
  for (const [contents, pattern] of [
    ["a;b 3\na;c\na;d 1\n", /folded stacks: line 2: expected a stack.*'a;c'/],
    ["a;b 3\na;c 1,200\na;d 1\n", /folded stacks: line 2: .*plain number/],
    ["a;b 9e18\na;c 9e18\n", /folded stacks: the weights add up/],
    [`${"a;b 3\n".repeat(200)}a\0c 1\n`, /line 201: binary data/],
    [Buffer.from("\ufeffa;b 3\n\udc00 1\n", "utf16le"), /byte 14: not valid in the encoding/],
    [
      speedscope(sampled({ samples: [[0], [7]] })),
      /speedscope: profiles\[0\].samples\[1\]\[0\]: there is no frame 7/,
    ],
    [speedscope(sampled({ weights: [1] })), /differ in length/],
    [speedscope(sampled({ weights: [1, "2"] })), /expected a number/],
    [speedscope(evented("O0@5 O1@4")), /earlier than/],
    [speedscope(evented("O0@1 O1@2 C0@3")), /not the innermost/],
    [texts.speedscope.slice(0, 100), /speedscope: truncated at byte 100/],
    ['Title\n{"nodes": [],\n"samples": [1 2]}', /cpuprofile: line 3, byte 35: parse error/],
    [texts.speedscope.repeat(2), /more text follows/],
    [cpuprofile({ samples: [9, 2] }), /cpuprofile: samples\[0\]: there is no node 9/],
    [cpuprofile({ timeDeltas: [1] }), /2 samples but only 1 times/],
    [cpuprofile({ nodes: [node(2, "a", [3]), node(3, "b", [2])] }), /its own ancestor/],
    [without(5), /pprof: byte \d+: it ends without the function/],
    [without(1), /pprof: byte \d+: .*0 sample types/],
    [
      Buffer.concat([message(pprofFields), Buffer.from([7, 7])]),
      /pprof: byte \d+: a malformed field/,
    ],
    ['{"meta": {"version": NaN}}', /not valid: lexical error/],
    ['{"events": []}', /JSON in no format that hearth reads/],
    [Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0]), /compressed with zstd/],
  ])
    assertRefused(contents, pattern);
});

test("the limits are enforced", () => {
  assertRefused(`${"a;".repeat(65537)} 1\n`, /line 1: more than 65,536 frames/);
  assertRefused(`a;b 1\n${"a".repeat(17 << 20)} 1\n`, /line 2: longer than the limit of 16 MiB/);
  assertRefused(
    `{"samples":[],"head":${"[".repeat(5000)}${"]".repeat(5000)}}`,
    /nested more than 2048 levels/,
  );
  assertRefused(cpuprofile({ title: "a".repeat(33 << 20) }), /larger than the limit of 32 MiB/);
  assertRefused(
    Buffer.concat([message(pprofFields), Buffer.from([0x12, ...varint(2 ** 30)])]),
    /limit of 64 MiB/,
  );
  const inlines = [4, [[1, 30], ...Array(1000).fill([4, numbered(1, 1)])]];
  const deep = [2, numbered(Buffer.alloc(70, 30), Buffer.from([1, 1]))];
  assertRefused(message([...pprofFields, inlines, deep]), /pprof: more than 65,536 frames/);
  const member = gzipSync(`${"a".repeat(1 << 16)};b 1\n`.repeat(128));
  assertRefused(Buffer.concat(Array(400).fill(member)), /more than 500 times its size/);
});

test("the default input is the newer of profile.hearth and a perf.data that is not empty", () => {
  const cwd = scratch();
  const put = (name, text, time) => {
    writeFileSync(join(cwd, name), text);
    utimesSync(join(cwd, name), time, time);
    const { stdout, stderr } = hearthOk(["export", "--format", "folded", "-o", "-"], { cwd });
    return stderr + stdout;
  };
  assert.equal(put("perf.data", "a;perf 1\n", 100), "a;perf 1\n");
  assert.equal(
    put("profile.hearth", "a;own 1\n", 200),
    "hearth: reading profile.hearth, which is newer than perf.data\na;own 1\n",
  );
  assert.match(put("perf.data", "a;perf 1\n", 300), /reading perf.data.*\na;perf 1/);
  assert.equal(put("perf.data", "", 400), "a;own 1\n");
});
