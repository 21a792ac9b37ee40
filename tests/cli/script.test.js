// `hearth script` beside perf's, and `hearth annotate`.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import {
  check,
  compile,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  perfChainsAllowed,
  run,
  scratch,
} from "../support/hearth.js";
import { lineOf } from "../support/hot_lines.js";
import { recordOddProfile } from "../support/odd_profile.js";
import { Profile, record } from "../support/profile.js";

const program = compile("hot_lines.c", ["-O2", "-g", "-fno-omit-frame-pointer"]);
const recorded = record([program, "30"]);
const script = (file, ...flags) => hearthOk(["script", "-i", file, ...flags]).stdout;
const linesOf = (text) => text.trimEnd().split("\n");
const oneALine = (...flags) => linesOf(script(recorded.file, "-G", ...flags));

function assertRefused(args, reason) {
  const { status, stderr } = hearth([...args, "-i", recorded.file]);
  assert.notEqual(status, 0);
  assert.match(stderr, reason);
}

describe("on a perf.data", { skip: lacks("perf") }, () => {
  const env = { HOME: scratch() };
  const file = join(env.HOME, "perf.data");
  const perf = (...args) => check("perf", args, { env }).stdout;
  test("script prints what perf does", () => {
    perf(
      "record",
      "-q",
      "-e",
      "cpu-clock:u",
      "-F",
      "999",
      "-g",
      ...perfChainsAllowed,
      "-o",
      file,
      program,
      "10",
    );
    // perf's addresses are offsets in the file, and the names in libraries have aliases.
    const own = (text) =>
      linesOf(text).filter((line) => !line.startsWith("\t") || line.includes(program));
    const withoutAddresses = (text) => own(text).map((line) => line.replace(/^\t *\w+ /, "\t"));
    for (const flags of [
      ["-F", "-symoff"],
      ["-F", "+pid,-symoff", "--ns"],
      ["-G", "-F", "comm,tid,time,period,event"],
    ]) {
      const theirs = withoutAddresses(perf("script", "-i", file, "--no-inline", ...flags));
      assert.ok(theirs.length > 50);
      assert.deepEqual(withoutAddresses(script(file, "--no-inline", ...flags)), theirs);
    }
    const times = linesOf(script(file, "-G", "--ns", "-F", "time")).map((line) =>
      line.trim().slice(0, -1),
    );
    const part = ["-G", "-F", "time", "--time", `${times[10]},${times[30]}`];
    assert.equal(script(file, ...part), perf("script", "-i", file, ...part));
  });

  test("annotate has perf's shares", { skip: lacks("objdump") }, () => {
    const sharesIn = (text) =>
      [...text.matchAll(/^ *(\d+\.\d\d) +: +(\w+): /gm)]
        .filter(([, share]) => share > 0)
        .map(([, share, at]) => `${at} ${share}`);
    const flags = ["annotate", "-i", file, "--symbol=work", "--stdio"];
    const ours = hearthOk(flags).stdout;
    assert.match(ours, /\/\* heavy \*\//);
    assert.ok(sharesIn(ours).length > 2);
    assert.deepEqual(sharesIn(ours), sharesIn(perf(...flags)));
  });
});

test("script's text holds every stack of the profile", () => {
  const file = join(scratch(), "script.txt");
  writeFileSync(file, script(recorded.file, "-F", "+pid"));
  const again = new Profile(file);
  assert.equal(again.info.events[0].weight, recorded.info.events[0].weight);
  for (const path of [";main;work;folded_in;", ";main;work;callee;", /;work;$/]) {
    assert.ok(recorded.count(path) > 0);
    assert.equal(again.count(path), recorded.count(path));
  }
});

test("script's filters and fields", () => {
  assert.equal(oneALine().length, recorded.samples);
  assert.equal(oneALine("-S", "callee").length, recorded.count(/;callee;$/));
  assert.equal(oneALine("-S", "folded_in,callee").length, recorded.count(/;(callee|folded_in);$/));
  assert.equal(
    oneALine("--time", "50%/1").length + oneALine("--time", "50%-100%").length,
    recorded.samples,
  );
  assert.equal(
    oneALine("-F", "trace:comm", "-F", "sw:event")[0].trim(),
    `${recorded.info.events[0].name}:`,
  );
  const withLines = script(
    recorded.file,
    "-F",
    "ip,sym,symoff,srcline",
    "--max-stack",
    "1",
    "-S",
    "work",
  );
  assert.match(
    withLines,
    new RegExp(`^\\t +\\w+ work\\+0x\\w+\\n  hot_lines.c:${lineOf("heavy")}\\n\\n`, "m"),
  );
  assert.match(script(recorded.file, "--header-only"), /^# ========\n# hostname : .*#\n$/s);

  assertRefused(["script", "-F", "brstack"], /does not keep the field 'brstack'; -F takes comm/);
  assertRefused(["script", "-F", "comm,+pid"], /either lists/);
  assertRefused(["script", "--time", "@0.001,@0.002"], /the samples are from/);
  assertRefused(
    ["script", "-c", "hot_line"],
    /no thread named 'hot_line'; did you mean hot_lines\?/,
  );
  assertRefused(
    ["script", "--itrace=i"],
    /--itrace is a flag of perf that `hearth script` does not/,
  );
  assertRefused(["script", "-s", "x.py"], /-s or --script is a flag of perf/);
  assertRefused(["script", "--feilds", "comm"], /did you mean --fields\?/);
});

test("a closed pipe ends quietly, and control characters are not printed", () => {
  const odd = recordOddProfile().path;
  const { status, stderr } = run("bash", [
    "-o",
    "pipefail",
    "-c",
    '"$0" script -i "$1" | true',
    hearthPath,
    odd,
  ]);
  assert.deepEqual([status, stderr], [0, ""]);
  const printed = [...script(odd, "--header")].filter(
    (letter) => letter < " " || letter === "\x7f",
  );
  assert.deepEqual(new Set(printed), new Set("\n\t"));
});

test("annotate interleaves source and instructions, whose counts add up", () => {
  const annotate = (...flags) => hearthOk(["annotate", "-i", recorded.file, ...flags]).stdout;
  const text = annotate("--stdio", "-n");
  const own = recorded.count(/;work;(folded_in;)?$/);
  assert.match(
    text,
    new RegExp(`^ Samples \\| +Source code & Disassembly of hot_lines .*\\(${own} samples`),
  );
  const counts = [...text.matchAll(/^ *(\d+) : +\w+:/gm)].map(([, count]) => Number(count));
  assert.equal(
    counts.reduce((sum, count) => sum + count),
    own,
  );
  assert.match(text, new RegExp(`: +${lineOf("heavy")} .*heavy \\*/\\n +\\d+ : +\\w+:`));
  assert.match(text, /inlined from hot_lines.c:\d+: SPIN_MS/);
  assert.doesNotMatch(annotate("work", "--no-source"), /SPIN_MS/);
  assert.match(annotate("main", "-l"), /(100.00|9\d.\d\d) +0.00 : +\d+ +work\(/);
  assert.equal(
    JSON.parse(annotate("callee", "--json")).function.total_samples,
    recorded.count(";callee;"),
  );
  assertRefused(["annotate", "calee"], /no function 'calee'; did you mean callee\?/);
});
