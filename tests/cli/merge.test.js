// Profiles made from profiles: `hearth import`, and the hearth export.
import assert from "node:assert/strict";
import { linkSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { gzipSync } from "node:zlib";
import { serveFile } from "../support/api.js";
import {
  check,
  compile,
  hearth,
  hearthOk,
  lacks,
  ordinaryUser,
  scratch,
} from "../support/hearth.js";
import { Profile, record } from "../support/profile.js";

const program = compile("hot_lines.c");
const first = record([program, "10"]);

function made(args, options) {
  const file = join(scratch(), "made.hearth");
  const { stderr } = hearthOk([...args, "-o", file], options);
  return Object.assign(new Profile(file), { stderr });
}
const selected = (...flags) => made(["export", "-i", first.file, "--format", "hearth", ...flags]);
const annotate = async (t, { file }, query = "") =>
  (await serveFile(t, file)).get(`annotate?function=work&${query}`);

test("a selection keeps its source, its assembly and the names of what it calls", async (t) => {
  const part = selected("--focus", "work", "--drop", "callee");
  const expected = await annotate(t, first, "focus=work&drop=callee");
  assert.deepEqual(await annotate(t, part), expected);
  assert.match(JSON.stringify(expected.code), /"symbol":"callee"/);
  assert.ok(part.info.embedded.code_bytes < first.info.embedded.code_bytes);
  assert.ok(!part.info.quality.some(({ kind }) => kind === "unsampled"));
});

test("the whole as a selection is the same profile", () => {
  const copy = selected();
  assert.equal(copy.folded, first.folded);
  assert.deepEqual(copy.info.facts, first.info.facts);
  assert.deepEqual(copy.info.embedded, first.info.embedded);
});

test("source and code can be left out, and symbolize does not put them back", () => {
  const { embedded } = first.info;
  const bare = made(["import", first.file, "--no-source", "--no-code"]);
  assert.equal(bare.folded, first.folded);
  assert.deepEqual(bare.info.embedded, { code_bytes: 0, source_bytes: 0, source_files: [] });
  assert.deepEqual(selected("--no-code").info.embedded, { ...embedded, code_bytes: 0 });
  const named = made(["symbolize", "-i", selected("--no-source").file]);
  assert.deepEqual(named.info.embedded, { ...embedded, source_bytes: 0, source_files: [] });
});

test("two recordings add up, line by line", async (t) => {
  const second = record([program, "5"]);
  const input = gzipSync(readFileSync(second.file));
  const both = made(["import", first.file, "-"], { input });
  assert.match(
    both.stderr,
    /follow each other on the timeline: test.hearth at 0 s, standard input/,
  );
  for (const value of ["samples", "weight"]) {
    assert.equal(
      both.info.events[0][value],
      first.info.events[0][value] + second.info.events[0][value],
    );
  }
  const byLine = async (profile) => {
    const { lines } = (await annotate(t, profile)).source[0];
    return lines.map(({ text, total_samples = 0 }) => [text, total_samples]);
  };
  const [a, b, sum] = await Promise.all([first, second, both].map(byLine));
  assert.deepEqual(
    sum,
    a.map(([text, count], line) => [text, count + b[line][1]]),
  );
});

test("a pprof export comes back with every stack's weight, fractions too", () => {
  const exported = (format, input) =>
    hearthOk(["export", "-i", "-", "--format", format, "-o", "-"], { input, encoding: "buffer" })
      .stdout;
  const stacks = (input) => exported("folded", input).toString().split("\n").sort();
  for (const input of [readFileSync(first.file), Buffer.from("a;b 0.125\na;c 3\n")]) {
    assert.deepEqual(stacks(exported("pprof", input)), stacks(input));
  }
});

test("a cut input gives a whole file that still warns", () => {
  const cut = join(scratch(), "cut.hearth");
  writeFileSync(cut, readFileSync(first.file).subarray(0, -3));
  const whole = made(["import", cut], ordinaryUser.options);
  assert.equal(whole.folded, first.folded);
  assert.match(hearthOk(["info", "-i", whole.file]).stderr, /of cut.hearth, which was unfinished/);
  assert.equal(statSync(whole.file).mode & 0o777, 0o600);
});

test("a perf.data becomes self-contained, unless it is untrusted", {
  skip: lacks("perf"),
}, async (t) => {
  const own = compile("hot_lines.c");
  const data = join(scratch(), "perf.data");
  check("perf", ["record", "-N", "-e", "cpu-clock", "-o", data, own, "10"]);
  assert.equal(made(["import", "--untrusted", data]).count(";work;"), 0);
  const whole = made(["import", data]);
  rmSync(own);
  const reply = await annotate(t, whole);
  assert.ok(whole.count(";work;") > 0);
  assert.match(JSON.stringify(reply.source), /heavy/);
  assert.ok(reply.code[0].instructions[0].text);
});

test("it never writes over an input, and names other mistakes", () => {
  const cwd = scratch();
  linkSync(first.file, join(cwd, "alias"));
  writeFileSync(join(cwd, "old"), "old");
  for (const [args, status, message] of [
    [[first.file, "-o", "alias"], 2, /alias is the profile being read/],
    [[first.file], 2, /say where to write/],
    [["-o", "old"], 2, /name the files/],
    [["-", "-", "-o", "old"], 2, /can be read once/],
    [[first.file, program, "-o", "old"], 1, /hot_lines: a program, not a profile/],
  ]) {
    const result = hearth(["import", ...args], { cwd });
    assert.match(result.stderr, message);
    assert.equal(result.status, status);
  }
  assert.equal(readFileSync(join(cwd, "old"), "utf8"), "old");
});
