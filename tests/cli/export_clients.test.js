// Exports must load in the tools that they are for, and show the numbers that hearth has.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { inflateRawSync } from "node:zlib";
import Ajv from "ajv";
import { launchBrowser, openPage, skip } from "../support/browser.js";
import { check, hearthOk, projectRoot, run, scratch } from "../support/hearth.js";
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

function exported(format, name, ...flags) {
  const file = join(scratch(), name);
  hearthOk(["export", "-i", path, "--format", format, "-o", file, ...flags]);
  return file;
}

/** Loads the file in Mozilla's profiler-cli, and gives a function that asks it questions. */
function loadInFirefoxProfiler(t, file) {
  const cli = join(projectRoot, "node_modules/.bin/profiler-cli");
  const env = { PROFILER_CLI_SESSION_DIR: scratch(), PROFILER_CLI_NO_SYMBOLICATE: "1" };
  const command = (runner, ...args) => runner(cli, [...args, "--session", "s"], { env });
  t.after(() => command(run, "stop"));
  // Its daemon sometimes misses its own limit for starting.
  for (let tries = 1; command(tries < 8 ? run : check, "load", file).status !== 0; tries++) {
    command(run, "stop");
  }
  return (...args) => JSON.parse(command(check, ...args, "--json").stdout);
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

test("speedscope shows the exact counts", { skip }, async (t) => {
  const browser = await launchBrowser(["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]);
  t.after(() => browser.close());
  const { page } = await openPage(browser);
  const flags = ["--value", "samples", ...mainThread];
  await page.goto(pathToFileURL(join(speedscopeApp, "index.html")).href);
  await page.setInputFiles("input[type=file]", exported("speedscope", "p.json", ...flags));
  await page.getByText("Sandwich").click();
  const stacks = foldedStacks(path, ...flags);
  for (const name of FUNCTIONS) {
    const row = page.locator("tr", { has: page.getByText(name, { exact: true }) });
    await row.waitFor();
    const [total, self] = (await row.locator("td").allInnerTexts()).map(Number.parseFloat);
    assert.deepEqual({ self, total }, valuesOf(stacks, name), name);
  }
});
