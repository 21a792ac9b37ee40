// Exports must load in the tools that they are for, and show the numbers that hearth has.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { gunzipSync, gzipSync, inflateRawSync } from "node:zlib";
import Ajv from "ajv";
import { serveFile } from "../support/api.js";
import { launchBrowser, openPage, skip } from "../support/browser.js";
import {
  firstThreadFunctions,
  loadInFirefoxProfiler,
  loadInTraceViewer,
  pprofTop,
} from "../support/export_clients.js";
import {
  check,
  compile,
  hearthOk,
  lacks,
  projectRoot,
  scratch,
  workloadPath,
} from "../support/hearth.js";
import {
  foldedStacks,
  oddThread,
  recordOddProfile,
  valueOfAll,
  valuesOf,
} from "../support/odd_profile.js";

const { path, summary } = recordOddProfile();
const [event] = summary.events;
const speedscopeApp = join(projectRoot, "node_modules/speedscope/dist/release");
const mainThread = ["--comm", "odd_names"];
const FUNCTIONS = ["main", "plain_work", "inlined_step"];

const cleanups = [];
const api = await serveFile({ after: (cleanup) => cleanups.push(cleanup) }, path);
const modulesReported = (await api.get("report?group=dso&comm=odd_names")).rows;
const lineRows = (await api.get("report?group=srcline&limit=1000")).rows;
await cleanups[0]();

/** From [file:line, count] pairs, the counts by line of the workload's own source. */
function ownLines(pairs) {
  const counts = {};
  for (const [place, count] of pairs) {
    const [, line] = /odd_names\.c:(\d+)/.exec(place) ?? [];
    if (line && count > 0) counts[line] = (counts[line] ?? 0) + count;
  }
  assert.ok(Object.keys(counts).length > 1);
  return counts;
}
const linesReported = ownLines(lineRows.map((row) => [row.srcline, row.self_samples]));

function exported(format, name, ...flags) {
  const file = join(scratch(), name);
  hearthOk(["export", "-i", path, "--format", format, "-o", file, ...flags]);
  return file;
}

test("the Firefox Profiler shows every thread's exact counts", (t) => {
  const ask = loadInFirefoxProfiler(t, exported("firefox", "p.json.gz", "--value", "samples"));
  const threads = ask("profile", "info").processes.flatMap((process) => process.threads);
  assert.deepEqual(threads.map(({ name }) => name).sort(), [oddThread.json, "odd_names"]);
  const functions = threads.flatMap(({ threadHandle }) => {
    const flags = ["--thread", threadHandle, "--limit", "0", "--include-idle"];
    return ask("thread", "functions", ...flags).functions;
  });
  const shown = (key, rows) => rows.reduce((sum, row) => sum + row[key], 0);
  assert.equal(shown("selfSamples", functions), event.samples);
  const stacks = foldedStacks(path, "--value", "samples");
  for (const name of [...FUNCTIONS, "odd_work"]) {
    const rows = functions.filter((row) => row.name === name);
    const counts = { self: shown("selfSamples", rows), total: shown("totalSamples", rows) };
    assert.ok(counts.total > 0, name);
    assert.deepEqual(counts, valuesOf(stacks, name), name);
  }
  const main = threads.find(({ name }) => name === "odd_names").threadHandle;
  const { heaviestStack, categoryBreakdown } = ask("thread", "samples", "--thread", main);
  assert.ok(heaviestStack.hasInlinedFrames);
  const user = categoryBreakdown.categories.find(({ name }) => name === "User").samples;
  assert.equal(
    user,
    shown(
      "self_samples",
      modulesReported.filter(({ kind }) => kind === "user"),
    ),
  );
});

test("the Firefox export has each line's exact count", () => {
  const file = exported("firefox", "p.json.gz", "--value", "samples");
  const { shared, threads } = JSON.parse(gunzipSync(readFileSync(file)));
  const lines = threads.flatMap(({ samples }) =>
    samples.stack.map((stack) => {
      const frame = shared.stackTable.frame[stack];
      const source = shared.funcTable.source[shared.frameTable.func[frame]];
      return [
        `${shared.stringArray[shared.sources.filename[source]]}:${shared.frameTable.line[frame]}`,
        1,
      ];
    }),
  );
  assert.deepEqual(ownLines(lines), linesReported);
});

test("the Firefox Profiler loads an empty selection", (t) => {
  const ask = loadInFirefoxProfiler(t, exported("firefox", "p.json.gz", "--comm", "nobody"));
  assert.deepEqual(ask("thread", "functions", "--thread", "t-0").functions, []);
});

test("the Firefox export is one gzip member that holds the whole weight", () => {
  const GZIP_HEADER = 10;
  const firstMember = readFileSync(exported("firefox", "p.json.gz")).subarray(GZIP_HEADER);
  const { meta, threads } = JSON.parse(inflateRawSync(firstMember));
  const milliseconds = threads
    .flatMap(({ samples }) =>
      samples.weight.map(
        (weight) => weight * (samples.weightType === "samples" ? meta.interval : 1),
      ),
    )
    .reduce((sum, weight) => sum + weight);
  assert.equal(Math.round(milliseconds * 1e6), event.weight);
});

test("the speedscope export fits its schema and holds the whole weight", () => {
  const schema = JSON.parse(readFileSync(join(speedscopeApp, "file-format-schema.json")));
  const validate = new Ajv({ strict: false }).compile(schema);
  const file = JSON.parse(readFileSync(exported("speedscope", "p.json")));
  assert.ok(validate(file), JSON.stringify(validate.errors));
  const weights = file.profiles.flatMap((profile) => profile.weights);
  assert.equal(valueOfAll(weights.map((value) => ({ value }))), event.weight);
  assert.ok(file.profiles.some(({ name }) => name.startsWith(oddThread.json)));
});

/** As `hearth script -F +pid | gzip` gives it. */
function scriptText(...flags) {
  const file = join(scratch(), "profile.txt.gz");
  writeFileSync(file, gzipSync(hearthOk(["script", "-i", path, "-F", "+pid", ...flags]).stdout));
  return file;
}

test("speedscope shows the exact counts, and reads script's text", { skip }, async (t) => {
  const browser = await launchBrowser(["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]);
  t.after(() => browser.close());
  const { page } = await openPage(browser);
  async function open(file) {
    await page.goto(pathToFileURL(join(speedscopeApp, "index.html")).href);
    await page.setInputFiles("input[type=file]", file);
    await page.getByText("Sandwich").click();
  }
  async function cellsOf(name) {
    const row = page.locator("tr", { has: page.getByText(name, { exact: true }) });
    await row.waitFor();
    return row.locator("td").allInnerTexts();
  }
  const flags = ["--value", "samples", ...mainThread];
  const stacks = foldedStacks(path, ...flags);
  await open(exported("speedscope", "p.json", ...flags));
  for (const name of FUNCTIONS) {
    const [total, self] = (await cellsOf(name)).map(Number.parseFloat);
    assert.deepEqual({ self, total }, valuesOf(stacks, name), name);
  }
  // It weighs the text's samples by the time between them, so its shares are only near.
  await open(scriptText("--comms", "odd_names"));
  for (const name of FUNCTIONS) {
    const shown = (await cellsOf(name)).map((text) => /([\d.]+)%/.exec(text)?.[1] / 100);
    const { total, self } = valuesOf(stacks, name);
    const expected = [total, self].map((count) => count / valueOfAll(stacks));
    const isNear = expected.every((share, index) => Math.abs(shown[index] - share) < 0.25);
    assert.ok(isNear, `${name}: ${shown} for ${expected}`);
  }
});

test("the Firefox Profiler counts every sample of script's text", (t) => {
  const ask = loadInFirefoxProfiler(t, scriptText("--comms", "odd_names"));
  const stacks = foldedStacks(path, "--value", "samples", ...mainThread);
  const functions = firstThreadFunctions(ask);
  for (const name of FUNCTIONS) {
    const { selfSamples, totalSamples } = functions.find((each) => each.name === name);
    assert.deepEqual({ self: selfSamples, total: totalSamples }, valuesOf(stacks, name), name);
  }
});

test("pprof shows exact weights, inlines, lines and threads", { skip: lacks("go") }, () => {
  const file = exported("pprof", "p.pb.gz");
  const selfOfAll = (rows) => rows.reduce((sum, { self }) => sum + self, 0);
  const rows = pprofTop(file);
  assert.equal(selfOfAll(rows), event.weight);
  const stacks = foldedStacks(path);
  for (const name of ["main", "plain_work", "inlined_step (inline)", "odd_work"]) {
    const expected = { name, ...valuesOf(stacks, name.split(" ")[0]) };
    assert.deepEqual(
      rows.find((row) => row.name === name),
      expected,
    );
  }
  const lines = pprofTop(file, "-lines", "-sample_index=samples");
  assert.deepEqual(ownLines(lines.map(({ name, self }) => [name, self])), linesReported);
  assert.equal(
    selfOfAll(pprofTop(file, "-tagfocus=thread=odd_names")),
    valueOfAll(foldedStacks(path, ...mainThread)),
  );
  const transforms = ["--focus", "plain_work", "--merge", "inlined_step"];
  assert.deepEqual(pprofTop(exported("pprof", "p.pb.gz", ...transforms))[0], {
    name: "plain_work",
    ...valuesOf(foldedStacks(path, ...transforms), "plain_work"),
  });
});

test("Chromium's trace viewer finds every sample in nested slices", { skip }, async (t) => {
  const threads = await loadInTraceViewer(t, exported("trace", "p.json"));
  assert.deepEqual(threads.map(({ name }) => name).sort(), [oddThread.json, "odd_names"]);
  const sumOf = (slices, value) => slices.reduce((sum, slice) => sum + value(slice), 0);
  const stacksBelow = ({ name, args, children }, callers) => [
    { frames: [...callers, name], value: args.samples - sumOf(children, (c) => c.args.samples) },
    ...children.flatMap((child) => stacksBelow(child, [...callers, name])),
  ];
  const roots = threads.flatMap((thread) => thread.roots);
  const shown = roots.flatMap((root) => stacksBelow(root, []));
  assert.equal(valueOfAll(shown), event.samples);
  const stacks = foldedStacks(path, "--value", "samples");
  for (const name of [...FUNCTIONS, "odd_work"]) {
    assert.deepEqual(valuesOf(shown, name), valuesOf(stacks, name), name);
  }
  const busy = (sumOf(roots, ({ dur }) => dur) * 1000) / event.weight;
  assert.ok(busy > 0.7 && busy < 1.5, `the slices last ${busy} of the samples' weight`);
});

test("Chromium's trace viewer keeps slices that touch, at any time", { skip }, async (t) => {
  // The end of a slice is most easily miscalculated where it is far larger than its beginning.
  let seed = 1;
  const random = (limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const names = ["a", "b", "c", "d", "e", "f"];
  const expected = {};
  let text = "";
  for (let tid = 1; tid <= 300; tid++) {
    let ns = tid === 1 ? 0 : random(1000);
    expected[`t${tid}`] = names.map((name) => {
      const [start, length] = [ns, 1000 + 2 * ns + random(1e6)];
      const time = `${Math.floor(ns / 1e9)}.${String(ns % 1e9).padStart(9, "0")}`;
      text += `t${tid} 1/${tid} ${time}: ${length} wall-time:\n\t1 ${name} (/x)\n\t2 main (/x)\n\n`;
      ns += length;
      return [name, start, length];
    });
  }
  const file = join(scratch(), "touching.json");
  hearthOk(["export", "-i", "-", "--format", "trace", "-o", file], { input: text });
  const inNs = ({ name, ts, dur }) => [name, Math.round(ts * 1000), Math.round(dur * 1000)];
  const threads = await loadInTraceViewer(t, file);
  assert.deepEqual(
    Object.fromEntries(threads.map(({ name, roots }) => [name, roots[0].children.map(inNs)])),
    expected,
  );
});

test("a trace's thread states and CPU slices end exactly where a reader's sum does", () => {
  const wall = join(projectRoot, "tests/fixtures/version1-wall.hearth");
  const { stdout } = hearthOk(["export", "-i", wall, "--format", "trace", "-o", "-"]);
  const { traceEvents } = JSON.parse(stdout);
  const ends = traceEvents.filter(({ ph, cat }) => ph === "E" && cat === "sched");
  assert.ok(ends.length > 0);
  for (const { ts: end } of ends)
    for (let begin = 0.001; begin < end; begin = begin * 1.1 + 0.001)
      assert.equal(begin + (end - begin), end);
});

test("clang applies the llvm export's exact counts", { skip: lacks("llvm-profdata") }, () => {
  const flags = ["-O2", "-gline-tables-only", "-fdebug-info-for-profiling"];
  const [profile, file] = [join(scratch(), "clang.hearth"), join(scratch(), "clang.prof")];
  hearthOk(["record", "-o", profile, compile("odd_names.c", flags, "clang")]);
  hearthOk(["export", "-i", profile, "--format", "llvm", "-o", file]);
  const stacks = foldedStacks(profile, "--value", "samples");
  const physical = foldedStacks(profile, "--value", "samples", "--no-inline");
  const { stdout } = check("llvm-profdata", ["show", "--sample", file]);
  const totalOf = (label) => Number(new RegExp(`${label}: (\\d+),`).exec(stdout)?.[1]);
  assert.equal(totalOf("Function: plain_work"), valuesOf(physical, "plain_work").self);
  assert.equal(totalOf("inlined callee: inlined_step"), valuesOf(stacks, "inlined_step").self);

  const use = [`-fprofile-sample-use=${file}`, "-Rpass-analysis=sample-profile"];
  const build = [...flags, ...use, "-c", workloadPath("odd_names.c"), "-o", join(scratch(), "o")];
  const remarks = check("clang", build).stderr.matchAll(
    /Applied (\d+) samples .*offset: ([\d.]+)/g,
  );
  const applied = Array.from(remarks, ([, count, offset]) => `${offset}: ${count}`);
  for (const name of ["odd_work", "inlined_step"]) {
    const [, body] = new RegExp(`${name}:.*\\n((?: +[\\d.]+: \\d+\\n)+)`).exec(
      readFileSync(file, "utf8"),
    );
    const lines = body.split("\n").map((line) => line.trim());
    const [hottest] = lines.sort((a, b) => (b.split(" ")[1] ?? 0) - (a.split(" ")[1] ?? 0));
    assert.ok(applied.includes(hottest), `${hottest} of ${name} is not among ${applied}`);
  }
});
