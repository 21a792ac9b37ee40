// Every filter and transform selects the same samples in every reading command and route.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { selectionOf, stateFromQuery } from "../../web/static/model/state.js";
import { apiOf, FREE_PORT, serve } from "../support/api.js";
import { hearth, hearthOk, projectRoot, scratch } from "../support/hearth.js";
import { foldedWeights, pprofWith, save } from "../support/imports.js";

// Sample i weighs 2^i, so a total says exactly which samples it contains. It is taken i/10 seconds
// after the start. `k_` is in the kernel, `c_` is in libc, and `in_` is inlined.
const SAMPLES = [
  ["app", 10, 10, 0, "main;parse;c_malloc"],
  ["app", 10, 10, 0, "main;parse;in_peek"],
  ["app", 10, 10, 1, "main;parse"],
  ["worker", 10, 11, 1, "main;walk;walk;emit"],
  ["worker", 10, 11, 1, "main;walk;emit;walk;c_write;c_sys;k_write"],
  ["helper", 20, 20, 2, "main;emit;parse;c_malloc;c_sbrk"],
  ["swapper", 0, 0, 3, "k_idle"],
  ["helper", 20, 21, 2, "main;emit"],
  ["worker", 10, 11, 0, "main;walk;c_malloc"],
  ["app", 10, 10, 0, "main;parse"],
  ["app", 10, 10, 0, "main;emit"],
];
const ALL = SAMPLES.map((_, index) => index);
const without = (...indexes) => ALL.filter((index) => !indexes.includes(index));
const weightOf = (indexes) => indexes.reduce((sum, index) => sum + 2 ** index, 0);
const sum = (numbers) => [...numbers].reduce((total, number) => total + number, 0);

function perfScriptOf([comm, pid, tid, cpu, stack], index, event) {
  const places = { k_: "[kernel.kallsyms]", c_: "/lib/libc.so.6", in: "inlined" };
  const names = stack.split(";").reverse();
  const frames = names.map((name, depth) => {
    const holder = name.startsWith("in_") ? names[depth + 1] : name;
    const address = Buffer.from(names[0] === "in_peek" && depth < 2 ? "peek" : holder).toString(
      "hex",
    );
    const prefix = name.startsWith("k_") ? "ffffffff" : "";
    return `\t${prefix}${address.slice(-8)} ${name} (${places[name.slice(0, 2)] ?? "/bin/app"})\n`;
  });
  const time = (1055 + index / 10).toFixed(6);
  return `${comm} ${pid}/${tid} [00${cpu}] ${time}: ${2 ** index} ${event}:\n${frames.join("")}\n`;
}

const timed = save(
  SAMPLES.map(
    (sample, index) =>
      perfScriptOf(sample, index, "cycles") +
      (index < 3 ? perfScriptOf(sample, index, "faults") : ""),
  ).join(""),
);

// Only pprof has labels, and it has no times or threads.
const labelled = save(
  pprofWith([
    { zone: "eu", tier: "a" },
    { zone: "eu", tier: "b=1,2" },
    { zone: "us", tier: "a" },
    {},
  ]),
);

// A query, the samples that it selects, and what it makes of some of their stacks.
const CASES = [
  ["", ALL],
  ["event=faults", [0, 1, 2]],
  ["time=0.2,0.5", [2, 3, 4]],
  ["time=0.85,", [9, 10]],
  ["time=@1055.2,@1055.5", [2, 3, 4, 5]],
  ["time=1055.2,1055.5", [2, 3, 4, 5]],
  ["time=25%/2", [3, 4]],
  ["time=55%-100%", [6, 7, 8, 9, 10]],
  ["pid=20", [5, 7]],
  ["process-id=20", [5, 7]],
  ["process-tree=10", without(5, 6, 7)],
  ["tid=11,20-21", [3, 4, 5, 7, 8]],
  ["cpu=1&cpu=3", [2, 3, 4, 6]],
  ["comm=worker", [3, 4, 8]],
  ["comms=helper,worker", [3, 4, 5, 7, 8]],
  ["label=zone=eu", [0, 1]],
  ["label=zone=eu&label=zone=us&label=tier=a", [0, 2]],
  ["label=tier=b=1,2", [1]],
  ["label=zone=", [3]],
  ["focus=parse", [0, 1, 2, 5, 9], { 5: "parse;c_malloc;c_sbrk" }],
  ["focus-callers=emit", [3, 4, 5, 7, 10], { 4: "main;walk;emit" }],
  ["subtree=main;walk", [3, 4, 8], { 8: "walk;c_malloc" }],
  ["ends-with=parse;c_malloc;c_sbrk", [5]],
  ["drop=c_malloc", without(0, 5, 8)],
  ["dso=libc.so.6", [0, 5, 8]],
  ["no-idle", without(6)],
  ["merge=walk", ALL, { 8: "main;c_malloc" }],
  ["fold-dso=libc.so.6", ALL, { 5: "main;emit;parse;c_malloc" }],
  ["fold-recursion=walk", ALL, { 4: "main;walk;c_write;c_sys;k_write" }],
  ["no-recursion", ALL, { 3: "main;walk;emit" }],
  ["no-inline", ALL, { 1: "main;parse" }],
  ["show-interpreter", ALL],
  ["no-kernel", ALL, { 4: "main;walk;emit;walk;c_write;c_sys" }],
  ["dsos=libc.so.6,[kernel.kallsyms]", [0, 4, 5, 6, 8]],
  ["symbols=parse", [2, 9]],
  ["symbols=emit&symbols=in_peek", [1, 3, 7, 10]],
  ["symbols=parse&no-inline", [1, 2, 9]],
  ["dso=libc.so.6&no-kernel", [0, 5, 8]],
  ["no-kernel&dso=libc.so.6", [0, 4, 5, 8]],
  ["comm=app&time=0.1,&focus=parse&dsos=app", [1, 2, 9], { 1: "parse;in_peek" }],
];

const pairsOf = (query) => (query ? query.split("&").map((part) => part.split(/=(.*)/s, 2)) : []);
const flagsOf = (query) => pairsOf(query).map((pair) => `--${pair.join("=")}`);
const urlQueryOf = (query) =>
  String(new URLSearchParams(pairsOf(query).map(([key, value = "1"]) => [key, value])));

const output = (...args) => hearthOk(args).stdout;
const json = (...args) => JSON.parse(output(...args, "--json"));
const foldedOf = (file, ...flags) =>
  foldedWeights(output("export", file, "--format=folded", "-o-", ...flags));
const eventOf = (query) =>
  /event=(\w+)/.exec(query)?.[1] ?? (query.startsWith("label") ? "cycles/count" : "cycles");

const servers = await Promise.all([timed, labelled].map((file) => serve([file])));
after(() => Promise.all(servers.map((server) => server.stop())));

function commandTotals(file, flags, event) {
  const reread = (format, ...more) => {
    const copy = join(scratch(), "copy");
    hearthOk(["export", file, "--format", format, "-o", copy, ...flags]);
    return sum(foldedOf(copy, ...more).values());
  };
  const diff = json("diff", file, save(readFileSync(file)), "--all", ...flags);
  return {
    report: sum(json("report", file, ...flags).tables[0].rows.map((row) => row.self_weight)),
    info: json("info", file, ...flags).events.find(({ name }) => name === event).weight,
    annotate: json("annotate", file, ...flags).total.weight,
    "diff's base": diff.base.weight,
    "diff's new side": diff.new.weight,
    "export as hearth": reread("hearth", "--event", event),
    "export as pprof": reread("pprof"),
    "export as speedscope": reread("speedscope"),
  };
}

async function routeTotals(api, query, event, hasTimes) {
  const totals = {};
  const views = ["flame", "tree", "report", "selection", "annotate"];
  for (const view of hasTimes ? [...views, "timeline", "heatmap"] : views)
    totals[view] = (await api.get(`${view}?${query}`)).total.weight;
  const [{ symbol }] = (await api.get(`report?group=symbol&${query}`)).rows;
  totals.callers = (await api.get(`callers?function=${symbol}&${query}`)).total.weight;
  totals.summary = (
    await api.get(`../${new URL(api.url).pathname.split("/")[2]}?${query}`)
  ).events.find(({ name }) => name === event).weight;
  for (const view of ["diff", "diff-flame"])
    totals[view] = (await api.get(`${view}?base-event=${event}&${query}`)).new.weight;
  const csv = await (await api.send(`report.csv?group=symbol&${query}`)).text();
  totals.csv = sum(
    csv
      .trim()
      .split("\r\n")
      .slice(1)
      .map((line) => Number(line.split(",")[1])),
  );
  if (hasTimes) {
    const threads = (await api.get(`report?group=tid&${query}`)).rows;
    const charts = threads.map(({ tid }) => api.get(`chart?thread=${tid}&${query}`));
    totals.chart = sum((await Promise.all(charts)).map((chart) => chart.thread.weight));
  }
  return totals;
}

for (const [query, selected, stacks = {}] of CASES) {
  test(`the same samples everywhere: ${query || "no filter"}`, async () => {
    const hasTimes = !query.startsWith("label");
    const file = hasTimes ? timed : labelled;
    const api = apiOf(servers[hasTimes ? 0 : 1].url);
    const [flags, event] = [flagsOf(query), eventOf(query)];

    const folded = foldedOf(file, ...flags);
    assert.equal(sum(folded.values()), weightOf(selected));
    for (const [index, stack] of Object.entries(stacks))
      assert.ok(
        folded.get(`${SAMPLES[index][0]};${stack}`) & (2 ** index),
        `${stack} in ${[...folded.keys()].join(" ")}`,
      );
    const served = await api.send(`export/folded?${urlQueryOf(query)}`);
    assert.deepEqual(foldedWeights(await served.text()), folded);
    const printed = output("script", file, ...(hasTimes ? ["-F", "+pid"] : []), ...flags);
    assert.deepEqual(foldedOf(save(printed), "--event", event), folded);

    const totals = {
      ...commandTotals(file, flags, event),
      ...Object.fromEntries(
        Object.entries(await routeTotals(api, urlQueryOf(query), event, hasTimes)).map(
          ([route, total]) => [`/${route}`, total],
        ),
      ),
    };
    const wrong = Object.entries(totals).filter(([, total]) => total !== weightOf(selected));
    assert.deepEqual(wrong, []);
  });

  test(`the same samples in the viewer: ${query || "no filter"}`, async (t) => {
    const server = await serve([query.startsWith("label") ? labelled : timed, ...flagsOf(query)]);
    t.after(() => server.stop());
    const { state, rejected } = stateFromQuery(new URL(server.url).search);
    assert.deepEqual(rejected, []);
    const pairs = Object.entries(selectionOf(state)).flatMap(([key, value]) =>
      Array.isArray(value) ? value : [[key, value]],
    );
    const reply = await apiOf(server.url).get(`selection?${new URLSearchParams(pairs)}`);
    assert.equal(reply.total.weight, weightOf(selected));
  });
}

const selectorsOf = (...command) =>
  [
    ...output(...command, "--help")
      .split(/^Filters.*:$/m)[1]
      .matchAll(/^ +(?:-\w, )?--([\w-]+)/gm),
  ].map(([, name]) => name);

test("the cases have every filter and transform, and so has every command that reads samples", () => {
  const tried = [...new Set(CASES.flatMap(([query]) => pairsOf(query).map(([key]) => key)))].sort();
  for (const command of ["report", "annotate", "script", "export", "diff", "info", "serve"])
    assert.deepEqual(selectorsOf(command).sort(), tried, command);
});

const wall = join(projectRoot, "tests/fixtures/version1-wall.hearth");

test("thread states are selected alike by sched, timechart and their routes", async (t) => {
  for (const command of ["sched latency", "sched timehist", "timechart"])
    assert.deepEqual(selectorsOf(...command.split(" ")), [
      "time",
      "pid",
      "process-id",
      "process-tree",
      "tid",
      "cpu",
      "comm",
      "comms",
    ]);
  const server = await serve([wall], { env: { TZ: "UTC" } });
  t.after(() => server.stop());
  const api = apiOf(server.url);
  const everything = json("sched", "latency", wall, "-p");
  const { facts } = json("info", wall);
  const task = everything.rows.at(-1);
  const timestamp = (seconds) => (everything.time_origin_ns / 1e9 + seconds).toFixed(9);
  const date = (seconds) => new Date(facts.start_unix_ns / 1e6 + 1000 * seconds).toISOString();
  const running = new Map();
  for (const query of [
    `tid=${task.tid}`,
    `comm=${task.comm}`,
    `comms=${task.comm}&pid=${task.pid}`,
    "cpu=1",
    "time=50%/1",
    "time=0.005,0.02",
    `time=@${timestamp(0.005)},@${timestamp(0.02)}`,
    `time=${date(0.005)},${date(0.02)}`,
    `time=${date(0.005).slice(11, -1)},${date(0.02).slice(11, -1)}`,
  ]) {
    const inUtc = (...args) =>
      JSON.parse(
        hearthOk([...args, wall, "--json", ...flagsOf(query)], { env: { TZ: "UTC" } }).stdout,
      );
    const { total } = inUtc("sched", "latency");
    assert.deepEqual((await api.get(`sched?${urlQueryOf(query)}`)).total, total, query);
    assert.deepEqual(inUtc("sched", "timehist", "-s").summary.total, total, query);
    assert.ok(total.run_ns > 0 && total.run_ns < everything.total.run_ns, query);
    running.set(query, total.run_ns);
  }
  // The dates are rounded to a millisecond, at each end and on each CPU.
  const [inSeconds, ...inOtherForms] = [...running.values()].slice(-4);
  for (const ns of inOtherForms)
    assert.ok(Math.abs(ns - inSeconds) < 4e6, `${ns} and ${inSeconds}`);

  const refused = hearth(["sched", "latency", wall, "--focus", "main"]);
  assert.match(refused.stderr, /--focus does not apply to `hearth sched latency`/);
});

test("diff takes a range for each side, in any form", () => {
  const sides = (...flags) => {
    const reply = json("diff", timed, ...flags);
    return [reply.base.weight, reply.new.weight];
  };
  const expected = [weightOf([0, 1]), weightOf([9, 10])];
  assert.deepEqual(sides("--time", "20%/1:85%-100%"), expected);
  assert.deepEqual(sides("--time", ",0.2:@1055.9,"), expected);
  assert.deepEqual(sides("--base-time", ",1055.1", "--new-time", "85%-100%"), expected);
  assert.deepEqual(sides("--base-time", "0,0.2", "--time", "0.9,"), expected);
});

test("a mistaken filter names its cause", () => {
  for (const [flags, message] of [
    [
      ["--time", "30,40"],
      /outside the recording; the samples are from 0 to 1\.0+ seconds, or from @1055/,
    ],
    [["--time", "03:12,03:14"], /does not say when it was recorded/],
    [["--time", "2-3"], /time takes FROM,TO, as in 2,3.5/],
    [["--comm", "app,wroker"], /no thread named 'wroker'; did you mean worker\?/],
    [["--dsos", "app,libc.so"], /no shared object 'libc.so'; did you mean libc.so.6\?/],
    [["--merge", "wlak"], /merge: this profile has no function 'wlak'; did you mean walk\?/],
    [["--focus", ""], /--focus has an empty value/],
    [["--merge", "in_peek (inlined)"], /leave out ' \(inlined\)'/],
    [["--label", "zone"], /label takes KEY=VALUE/],
    [["--label", "zone=eu"], /no sample of this profile has the label 'zone'/],
  ]) {
    for (const command of [
      ["report"],
      ["script"],
      ["annotate"],
      ["info"],
      ["serve", ...FREE_PORT],
    ]) {
      const result = hearth([...command, timed, ...flags]);
      assert.deepEqual([result.status > 0, result.stdout], [true, ""], `${command} ${flags}`);
      assert.match(result.stderr, message);
    }
  }
});

test("a range of the timestamps that script --ns prints includes both of those samples", () => {
  const file = join(projectRoot, "tests/fixtures/version1.hearth");
  const times = (...flags) =>
    output("script", file, "-G", "--ns", "-F", "time", ...flags).match(/[\d.]+/g);
  const [, first, second] = times();
  assert.deepEqual(times("--time", `@${first},@${second}`), [first, second]);
});

test("a command says when nothing matches, and which option does not fit", () => {
  for (const [args, message] of [
    [["report", timed, "--pid", "1"], /no sample of cycles matches the filters/],
    [["annotate", timed, "--pid", "1"], /no samples that match the filters/],
    [["annotate", "app.hearht"], /'app.hearht' is not a file/],
    [["report", labelled, "--sort", "label:zoen"], /^hearth: no sample .* did you mean zone\?\n$/],
    [
      ["export", timed, "--inverted", "-o", "a.folded"],
      /--inverted applies only to the format svg/,
    ],
  ])
    assert.match(hearth(args).stderr, message);
});

test("a profile is named with -i or as an argument, but not both ways", () => {
  const cwd = scratch();
  copyFileSync(timed, join(cwd, "profile.hearth"));
  copyFileSync(timed, join(cwd, "x.txt"));
  writeFileSync(join(cwd, "parse"), "a program with a function's name");
  const annotated = (...args) =>
    JSON.parse(hearthOk(["annotate", "--json", ...args], { cwd }).stdout);
  const expected = annotated("-i", "x.txt", "parse");
  assert.deepEqual(annotated("x.txt", "parse"), expected);
  assert.deepEqual(annotated("x.txt", "--symbol", "parse"), expected);
  assert.deepEqual(annotated("parse"), expected);
  assert.deepEqual(annotated("x.txt"), annotated());
  assert.match(hearthOk(["symbolize", wall, "-o", "named.hearth"], { cwd }).stderr, /wrote named/);
  assert.match(output("timechart", wall, "-o-"), /<svg/);
  assert.match(hearth(["report", "-i", timed, timed]).stderr, /both name the profile/);
  assert.match(hearth(["report", timed, timed]).stderr, /name one profile/);
});

test("export takes its format from the output's name", () => {
  const cwd = scratch();
  const bytesOf = (name, ...flags) => {
    hearthOk(["export", timed, "-o", name, ...flags], { cwd });
    const bytes = readFileSync(join(cwd, name));
    return name.endsWith(".gz") ? gunzipSync(bytes) : bytes;
  };
  for (const [name, format] of Object.entries({
    "a.folded": "folded",
    "a.SVG": "svg",
    "a.speedscope.json": "speedscope",
    "a.json.gz": "firefox",
    "trace.json": "trace",
    "a.pb.gz": "pprof",
    "a.hearth": "hearth",
  }))
    assert.deepEqual(bytesOf(name), bytesOf(name, "--format", format), name);
  assert.match(String(bytesOf("b.svg", "--format", "folded")), /^swapper;k_idle 64$/m);
  for (const name of ["a.json", "a.speedscope.json.gz", "-"]) {
    const result = hearth(["export", timed, "-o", name], { cwd });
    assert.equal(result.status, 2);
    assert.match(result.stderr, /choose a format.*\.speedscope\.json/);
  }
});

test("-q silences notes in every command, and keeps results and errors", () => {
  const commands = [...output("--help").matchAll(/^ {2}(\w+) {2,}/gm)].map(([, name]) => name);
  assert.ok(commands.length >= 20);
  for (const command of commands) assert.match(output(command, "--help"), /-q, --quiet/, command);
  const truncated = save(readFileSync(wall).subarray(0, -5));
  for (const args of [
    ["info"],
    ["report", "--json"],
    ["script"],
    ["annotate"],
    ["diff", truncated],
    ["sched", "latency"],
    ["timechart", "-o-"],
    ["export", "--format=folded", "-o-"],
    ["import", "-o", join(scratch(), "copy.hearth")],
  ]) {
    const [loud, quiet] = [[], ["-q"]].map((flags) => hearthOk([...args, truncated, ...flags]));
    assert.notEqual(loud.stderr, "", args[0]);
    assert.deepEqual([quiet.stderr, quiet.stdout], ["", loud.stdout], args[0]);
  }
  assert.equal(hearthOk(["-q", "sched", "latency", truncated]).stderr, "");
  assert.match(hearth(["info", "-q", "absent.hearth"]).stderr, /no such file/);
});
