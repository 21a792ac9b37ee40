// An import's numbers keep their meaning: no name becomes a value, and no weight becomes a count.
import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";
import { hearthOk, projectRoot } from "../support/hearth.js";
import { assertRefused, eventsOf, opened, save, stacksOf, summaryOf } from "../support/imports.js";

const fixture = (name) => join(projectRoot, "tests/fixtures", name);
const lines = (...texts) => `${texts.join("\n")}\n`;
const output = (...args) => hearthOk(args).stdout;
const exported = (path, format, ...flags) =>
  hearthOk(["export", "-i", path, "--format", format, "-o", "-", ...flags], { encoding: "buffer" })
    .stdout;
const many = (count, line) => Array.from({ length: count }, (_, i) => line(i));

test("a number that ends a frame stays in its name", () => {
  for (const stacks of [
    { "main;worker 1": 100, "main;worker 2": 300 },
    { "top - x.rb line 4;go - x.rb line 9": 10, "top - x.rb line 4;put - x.rb line 12": 90 },
    { "main;f line 3": 1, "main;g line 5": 2 },
    { "app;stage 1;read 7": 5, "app;stage 2;write 8": 6 },
    Object.fromEntries([...many(3000, (i) => [`main;job ${i}`, 2]), ["main", 1]]),
  ])
    assert.deepEqual(
      stacksOf(save(lines(...Object.entries(stacks).map((s) => s.join(" "))))),
      stacks,
    );
  assert.deepEqual(stacksOf(save("main;job 1 5\nmain;job 2 6\nmain 7")), {
    "main;job 1": 5,
    "main;job 2": 6,
    main: 7,
  });
});

test("the two columns of a comparison are before and after", () => {
  for (const [text, before, after] of [
    [lines("main;f 1 2", "main 3 4"), { "main;f": 1, main: 3 }, { "main;f": 2, main: 4 }],
    [lines("main;f 1 0", "main;g 3 4"), { "main;f": 1, "main;g": 3 }, { "main;f": 0, "main;g": 4 }],
    [lines("T 1;a 1 2", "T 1;b 1 2", "T 1;c 1 2", "T 1;d 1 2"), { "T 1;d": 1 }, { "T 1;d": 2 }],
    [lines("m;f line 2;g line 7 1 2", "m;f line 2 3 4"), { "m;f line 2": 3 }, { "m;f line 2": 4 }],
  ])
    for (const [event, expected] of Object.entries({ before, after })) {
      const stacks = stacksOf(save(text), "--event", event);
      for (const stack of Object.keys(expected)) assert.equal(stacks[stack], expected[stack], text);
    }
  assertRefused(
    lines(...many(200, (i) => `main;f${i} 1 2`), "main;g 3", "main;h 1 2"),
    /line 201: expected a stack and two numbers/,
  );
});

test("where both readings are possible, a warning says so and a comment decides", () => {
  const text = lines("main;read 1 100", "main;write 2 300");
  assert.match(opened(save(text)).stderr, /not certain .*`before` and `after`.*# values: weight/);
  assert.deepEqual(stacksOf(save(`# values: weight\n${text}`)), {
    "main;read 1": 100,
    "main;write 2": 300,
  });
  assert.deepEqual(stacksOf(save(`# values: before after\n${text}`), "--event", "after"), {
    "main;read": 100,
    "main;write": 300,
  });
  assertRefused(`# values: both\n${text}`, /line 1: .*weight, samples or before after/);
  assertRefused(`${text}# values: weight\n`, /line 3: .*above the stacks/);
});

const weights = save(lines("main;a 1000", "main;b 3000"));

test("folded values are counts of samples only where the file says so", () => {
  const counted = save(lines("# values: samples", "main;a 1000", "main;b 3000"));
  assert.deepEqual(eventsOf(counted), [["samples", "count", 4000, 4000]]);
  assert.equal(summaryOf(counted).facts.sample_is, undefined);
  assertRefused("# values: samples\nmain;a 0.5\n", /line 2: 0.5 cannot be a count of samples/);
  const noiseIsKnown = (path) => JSON.parse(output("diff", "--json", path, path)).noise_known;
  assert.deepEqual([noiseIsKnown(counted), noiseIsKnown(weights)], [true, false]);
});

test("nothing shows, exports or merges a count of samples that the file lacks", () => {
  assert.match(output("info", "-i", weights), /weight: 2 lines, 4,000 in all/);
  const report = output("report", "-n", "-i", weights);
  assert.match(report, /^# Samples: not counted, in 2 lines of event 'weight'$/m);
  assert.match(report, /^# Children +Self +Lines /m);
  const { stacks, stderr } = opened(weights, "--value", "samples");
  assert.deepEqual(stacks, { "main;a": 1000, "main;b": 3000 });
  assert.match(stderr, /does not say how many samples were taken/);
  assert.doesNotMatch(
    `${exported(weights, "svg")}`,
    / in [\d,]+ sample|samples: \d|"noun":"sample"/,
  );
  assert.doesNotMatch(`${exported(weights, "trace")}`, /"samples":/);
  for (const flags of [[], ["--value", "samples"]]) {
    const pprof = save(exported(weights, "pprof", ...flags));
    assert.deepEqual(eventsOf(pprof), [["weight/count", "count", 2, 4000]]);
    assert.equal(summaryOf(pprof).facts.sample_is, "record");
  }
  const merged = save("");
  hearthOk(["import", fixture("version1.hearth"), weights, "-o", merged]);
  assert.equal(summaryOf(merged).facts.sample_is, "record");
});

test("an export, opened again, has the true count of samples or none", () => {
  const frame = (name) => `\t1 ${name} (/app)\n\n`;
  const named = many(6, (i) => `app 1 1.00000${i}: 700 page-faults:\n${frame(i < 3 ? "a" : "b")}`);
  for (const text of [named.join(""), named.join("").replaceAll(" page-faults:", "")]) {
    const reopened = (format) => summaryOf(save(exported(save(text), format)));
    assert.equal(reopened("folded").facts.sample_is, "line");
    assert.equal(reopened("speedscope").facts.sample_is, "record");
    const { facts, events } = reopened("pprof");
    assert.deepEqual([facts.sample_is, events[0].samples, events[0].weight], [undefined, 6, 4200]);
  }
});

test("speedscope's entries are samples only if they weigh alike", () => {
  const sampleIs = (unit, weights) => {
    const profiles = [{ type: "sampled", unit, samples: [[0], [0]], weights }];
    const file = save(JSON.stringify({ shared: { frames: [{ name: "f" }] }, profiles }));
    return summaryOf(file).facts.sample_is;
  };
  assert.equal(sampleIs("seconds", [0.01, 0.01]), undefined);
  assert.equal(sampleIs("none", [1, 1]), undefined);
  assert.equal(sampleIs("seconds", [0.01, 0.05]), "record");
  assert.equal(sampleIs("none", [40, 40]), "record");
});

test("what script prints opens with the same weights and units, and no new count", () => {
  const profiles = [
    { type: "sampled", name: "on CPU", unit: "milliseconds" },
    { unit: "bytes" },
  ].map((profile) => ({ ...profile, samples: [[0], [0, 1], [1]], weights: [3, 0.25, 1.5] }));
  const frames = [{ name: "f" }, { name: "g" }];
  for (const path of [
    fixture("version1.hearth"),
    fixture("version1-wall.hearth"),
    save(exported(fixture("version1.hearth"), "pprof")),
    save(lines("a;b -3", "a 0.125")),
    save(lines("a;b 1234567890123456", "a 12345678901234567")),
    save(JSON.stringify({ shared: { frames }, profiles })),
    save("app 1 1.000001: 50 sched:sched_switch: prev_pid=1\n\t1 f (/app)\n\t2 main (/app)\n"),
  ])
    for (const { name, unit, weight, samples } of summaryOf(path).events)
      for (const flags of [[], ["-G"]]) {
        const { facts, events } = summaryOf(
          save(output("script", "-i", path, "--event", name, ...flags)),
        );
        assert.deepEqual(
          events.map((event) => [event.name, event.unit, event.weight]),
          [[name.replace(" ", "_"), unit, weight]],
        );
        assert.ok(facts.sample_is || events[0].samples === samples, name);
      }
});

test("a heap's peak is still of one moment after pprof's format, so that it is never added up", () => {
  const peak = save(exported(fixture("version1-heap.hearth"), "pprof", "-e", "peak-bytes"));
  assert.match(output("info", "-i", peak), /peak-bytes\/bytes: .* 83,886,080 bytes at one moment/);
});
