// The Firefox Profiler's processed and raw formats, and hearth's own export read back.
import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";
import { serveFile } from "../support/api.js";
import { processedProfile, profileOfProgram, VERSIONS } from "../support/firefox_writer.js";
import { compile, hearthOk, projectRoot, scratch } from "../support/hearth.js";
import {
  assertRefused,
  eventsOf,
  foldedWeights,
  opened,
  samplesOf,
  save,
  summaryOf,
} from "../support/imports.js";

const json = JSON.stringify;
const report = (path, sort) => hearthOk(["report", "-i", path, "--sort", sort]).stdout;
const STACKS = {
  "shop;main;ns::parse;next": 1,
  "shop;main;onClick": 2,
  "shop;[unknown]": 4,
  "shop;main;ns::parse;next;app+0x1a2b": 8,
  "worker;main;ns::parse": 2,
};

test("each version of the processed format gives the same profile", () => {
  for (const version of VERSIONS) {
    const path = save(json(processedProfile(version)));
    assert.deepEqual(opened(path).stacks, STACKS, `version ${version}`);
    const table = report(path, "dso,sym,srcline");
    assert.match(table, /app +\[\.\] next \(inlined\)/);
    assert.match(table, /app.js +\[\.\] onClick +app.js:9/);
    assert.deepEqual(samplesOf(path).slice(-2), ["shop 12/12 0.013500", "worker 12/13 0.020000"]);
  }
  assert.deepEqual(eventsOf(save(json(processedProfile(75)))), [["samples", "count", 6, 17]]);
  assert.match(opened(save(json(processedProfile(99)))).stderr, /newer than any/);
});

test("weights in milliseconds and bytes are events of their own", () => {
  const profile = processedProfile(60);
  Object.assign(profile.threads[0].samples, { weightType: "tracing-ms", weight: [0.1, 2, 0, 1] });
  Object.assign(profile.threads[1].samples, { weightType: "bytes", weight: [16, 32] });
  assert.deepEqual(eventsOf(save(json(profile))), [
    ["time", "nanoseconds", 3, 3.1e6],
    ["weight", "bytes", 2, 48],
  ]);
});

test("addresses are named from a local binary, but not in an upload", async (t) => {
  const program = compile("inlined.cpp", ["-O1", "-g", "-no-pie", "-Wl,--build-id"]);
  const profile = profileOfProgram(program);
  const path = save(json(profile));
  assert.match(report(path, "sym,srcline"), /47.06% +\[\.\] main.* inlined.cpp:\d+/);

  const { url } = await serveFile(t, path);
  const headers = { authorization: `Bearer ${url.split("=")[1]}` };
  const profiles = `${new URL(url).origin}/api/v1/profiles`;
  const posted = await fetch(profiles, { method: "POST", headers, body: `${json(profile)}\n` });
  const folded = await fetch(`${profiles}/${(await posted.json()).id}/export/folded`, { headers });
  assert.match(await folded.text(), /;app\+0x\w+ 8$/m);
});

test("the raw format's processes share one clock, and its frames are texts", () => {
  const thread = (pid, strings) => ({
    name: "GeckoMain",
    processName: `process ${pid}`,
    pid,
    tid: pid,
    stringTable: strings,
    frameTable: { schema: { line: 1, location: 0 }, data: [[0], [1, 12]] },
    stackTable: {
      schema: { prefix: 0, frame: 1 },
      data: [
        [null, 0],
        [0, 1],
      ],
    },
    samples: {
      schema: { stack: 0, time: 1 },
      data: [
        [1, 1],
        [0, 2],
      ],
    },
  });
  const process = (startTime, more) => ({ meta: { version: 34, interval: 1, startTime }, ...more });
  const profile = process(1000, {
    libs: [{ start: 0x7000, end: 0x8000, offset: 0x100, name: "libxul.so", path: "/no/libxul.so" }],
    threads: [thread(1, ["0x7021", "run(int) (in /no/libc.so.6) + 12"])],
    processes: [
      process(1500, {
        threads: [thread(2, ["Parse (3: HTML)", "draw (https://a.test:80/b.js:3:4)[7]"])],
      }),
    ],
  });
  const path = save(json(profile));
  assert.deepEqual(opened(path).stacks, {
    "process 1;libxul.so+0x120;run": 1,
    "process 1;libxul.so+0x121": 1,
    "process 2;Parse (3: HTML);draw": 1,
    "process 2;Parse (3: HTML)": 1,
  });
  assert.equal(samplesOf(path).at(-1), "process 2 2/2 0.502000");
  assert.match(report(path, "sym,srcline"), /draw +b.js:12/);
});

test("hearth's own export reads back with its event, threads, times and names", () => {
  const fixture = (name) => join(projectRoot, "tests/fixtures", name);
  const exported = join(scratch(), "back.json.gz");
  const cases = [
    [fixture("version1.hearth"), "cpu-clock:u"],
    [fixture("version1-wall.hearth"), "wall-time"],
    [save("main;f 1.5\nmain;[truncated];g 20\n"), "weight"],
  ];
  for (const [path, event] of cases) {
    hearthOk(["export", "-i", path, "--event", event, "--format", "firefox", "-o", exported]);
    const [before, after] = [path, exported].map((file) => {
      const { events, facts } = summaryOf(file);
      const { unit, weight, samples } = events.find(({ name }) => name === event);
      const rows = event === "cpu-clock:u" && [
        samples,
        samplesOf(file),
        report(file, "pid,tid,dso,sym,srcline"),
      ];
      // The export has a renamed thread under its last name only.
      const folded = ["export", "-i", file, "--event", event, "--format", "folded", "-o", "-"];
      const stacks = foldedWeights(hearthOk(folded).stdout.replace(/^(holder|waiter);/gm, ""));
      return { unit, weight, duration: facts.duration_ns, rows, stacks };
    });
    assert.deepEqual(after, before);
  }
  assert.equal(summaryOf(exported).facts.sample_is, "record");
});

test("a truncated file keeps its whole threads", () => {
  for (const version of [41, 75]) {
    const text = json(processedProfile(version));
    const { stacks, stderr } = opened(save(text.slice(0, -10)));
    assert.deepEqual({ ...stacks, "worker;main;ns::parse": 2 }, STACKS);
    assert.equal(Object.keys(stacks).length, 4);
    assert.match(stderr, /unfinished/);
    assertRefused(text.slice(0, text.indexOf('"markers"')), /truncated at byte/);
  }
});

test("wrong indexes and excess are refused", () => {
  const broken = (change) => {
    const profile = processedProfile(60);
    change(profile.shared, profile.threads[0].samples);
    return json(profile);
  };
  const cases = [
    [(shared) => shared.stackTable.prefix.fill(4, 1, 2), /there is no earlier stack 4/],
    [(shared) => shared.frameTable.func.fill(9), /frameTable.func\[0\]: there is no function 9/],
    [(shared) => shared.stackTable.prefix.fill("0"), /prefix\[0\]: expected a number/],
    [(shared) => shared.funcTable.name.fill(70), /there is no string 70/],
    [(shared) => shared.stackTable.prefix.pop(), /"prefix" has fewer rows than "frame"/],
    [(_, samples) => samples.stack.fill(5), /samples.stack\[0\]: there is no stack 5/],
    [(_, samples) => samples.timeDeltas.pop(), /more stacks than times/],
    [
      (shared) => {
        const rows = Array.from({ length: 2000 }, (_, row) => row);
        shared.stringArray = ["f".repeat(100_000)];
        shared.funcTable = { name: rows.map(() => 0) };
        shared.frameTable = { func: rows };
      },
      /more than 64 times its size/,
    ],
  ];
  for (const [change, message] of cases) assertRefused(broken(change), message);
});
