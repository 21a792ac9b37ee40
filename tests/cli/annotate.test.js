// What the recorder embeds, and the source and assembly that the API makes of it.
import assert from "node:assert/strict";
import {
  chmodSync,
  chownSync,
  copyFileSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { serveFile } from "../support/api.js";
import {
  check,
  hearth,
  hearthOk,
  lacks,
  lacksDisassembler,
  NOBODY,
  rootUser,
  scratch,
  users,
  workloadPath,
} from "../support/hearth.js";
import { hotLinesSource, LINE_SHARES, lineOf } from "../support/hot_lines.js";
import { recordOddProfile } from "../support/odd_profile.js";
import { Profile, record } from "../support/profile.js";
import { lacksTerminal, openTerminal } from "../support/terminal.js";

/** Builds a copy of the source, which a test may then change. */
function build(flags = [], name = "hot_lines.c") {
  const folder = scratch();
  const [source, program] = [join(folder, name), join(folder, "hot_lines")];
  writeFileSync(source, hotLinesSource);
  copyFileSync(workloadPath("spin.h"), join(folder, "spin.h"));
  check("gcc", ["-O2", "-g", ...flags, "-xc", source, "-o", program]);
  return { source, program };
}

const annotate = async (t, file, query = "") =>
  (await serveFile(t, file)).get(`annotate?function=work&${query}`);
const sum = (rows, member) => rows.reduce((all, row) => all + (row[member] ?? 0), 0);
const linesOf = (reply) => reply.source.flatMap(({ lines }) => lines);
const instructionsOf = (reply) => reply.code.flatMap(({ instructions }) => instructions);
const targetsOf = (reply) => instructionsOf(reply).map(({ target }) => target?.symbol);
const ownFiles = ({ info }) => info.embedded.source_files.filter((file) => /hot_lines/.test(file));

const probe = record([build().program, "4"]);
const noAssembly = lacksDisassembler();

for (const user of users) {
  test(`lines have their shares once program and source are gone, as ${user.name}`, {
    skip: user.skip,
  }, async (t) => {
    const { program, source } = build();
    const profile = record([program], user.options);
    rmSync(dirname(program), { recursive: true });
    assert.ok(hearthOk(["info", "-i", profile.file]).stdout.includes(source));

    const api = await serveFile(t, profile.file);
    const reply = await api.get("annotate");
    assert.equal(reply.function.symbol, "work");
    assert.equal(reply.function.total_samples, profile.count(";work;"));
    assert.equal(reply.function.self_samples, profile.count(/;work;$/));
    assert.equal(reply.source_missing, undefined);
    const lines = linesOf(reply);
    for (const { line, text } of lines) assert.equal(text, hotLinesSource.split("\n")[line - 1]);
    assert.ok(
      lines.some(({ text }) => text.includes("void work(")) &&
        lines.at(-1).line > lineOf("calling") + 2,
    );
    assert.ok(!lines.some(({ text }) => text.includes("int main(")));
    for (const [word, expected] of Object.entries(LINE_SHARES)) {
      const share =
        lines.find(({ line }) => line === lineOf(word)).total_weight / reply.function.total_weight;
      assert.ok(Math.abs(share - expected) < 0.08, `${word} has ${share}`);
    }
    assert.equal(sum(lines, "self_samples"), reply.function.self_samples);
    const physical = await api.get("annotate?function=work&no-inline=1");
    assert.equal(physical.function.self_samples, profile.count(/;work;(folded_in;)?$/));
    assert.equal(sum(instructionsOf(reply), "self_samples"), physical.function.self_samples);

    const inlined = await api.get("annotate?function=folded_in");
    assert.equal(
      linesOf(inlined).find(({ total_samples }) => total_samples).line,
      lineOf("inlined"),
    );
    assert.deepEqual(
      inlined.code.map(({ symbol }) => symbol),
      ["work"],
    );
    assert.equal(sum(instructionsOf(inlined), "total_samples"), profile.count(";folded_in;"));
  });
}

test("instructions, their lines and their targets are those of objdump", {
  skip: noAssembly || lacks("objdump"),
}, async (t) => {
  const { program } = build();
  const reply = await annotate(t, record([program, "10"]).file);
  const dump = check("objdump", ["--disassemble=work", "--no-show-raw-insn", program]).stdout;
  const expected = [...dump.matchAll(/^ +(\w+):\t(.*)$/gm)];
  const instructions = instructionsOf(reply);
  assert.deepEqual(
    instructions.map(({ address }) => address),
    expected.map(([, address]) => `0x${address}`),
  );
  instructions.forEach(({ target }, index) => {
    const [, address, symbol] = /^[^#]*?(\w+) <([^+>]+)/.exec(expected[index][2]) ?? [];
    const isBranch = /^(j|call|b|cb|tb)/.test(expected[index][2]);
    assert.deepEqual(
      [target?.address, target?.symbol],
      isBranch ? [`0x${address}`, symbol] : [undefined, undefined],
    );
  });
  assert.ok(["callee", "puts@plt", "work"].every((name) => targetsOf(reply).includes(name)));
  const input = instructions.map(({ address }) => `${address}\n`).join("");
  const positions = check("addr2line", ["-e", program], { input }).stdout.match(/:\d+/g);
  assert.deepEqual(
    instructions.map(({ inlined, line }) => `:${inlined?.line ?? line}`),
    positions,
  );
});

test("a call through the GOT is named, in either syntax", {
  skip: noAssembly || (process.arch !== "x64" && "needs x86-64"),
}, async (t) => {
  const { file } = record([build(["-fno-plt"]).program, "4"]);
  for (const [syntax, text] of [
    ["att", /%rip/],
    ["intel", /\[rip/],
  ]) {
    const reply = await annotate(t, file, `syntax=${syntax}`);
    assert.match(
      instructionsOf(reply).find(({ target }) => target?.symbol === "puts@got").text,
      text,
    );
  }
});

test("--no-source and --no-code leave out only their own, and symbolize keeps to that", async (t) => {
  const { program } = build();
  const bare = record(["--no-source", "--no-code", program, "4"]);
  hearthOk(["symbolize", "-i", bare.file]);
  assert.deepEqual(new Profile(bare.file).info.embedded, {
    code_bytes: 0,
    source_bytes: 0,
    source_files: [],
  });
  const reply = await annotate(t, bare.file);
  assert.match(reply.source_missing, /--no-source/);
  assert.match(reply.code_missing, /--no-code/);
  for (const rows of [linesOf(reply), instructionsOf(reply)]) {
    assert.equal(sum(rows, "total_samples"), reply.function.total_samples);
    assert.ok(rows.every(({ text }) => text === undefined));
  }
  for (const [flag, has] of [
    ["--no-source", [true, false]],
    ["--no-code", [false, true]],
  ]) {
    const { code_bytes, source_bytes } = record([flag, program, "4"]).info.embedded;
    assert.deepEqual([code_bytes > 0, source_bytes > 0], has);
  }
  assert.match(hearth(["record", "--no-code", "--code-limit", "9", "true"]).stderr, /contradict/);
});

test("a limit keeps the hottest function", async (t) => {
  const profile = record([
    "--code-limit",
    "1",
    "--source-limit",
    "1",
    build(["-static"]).program,
    "10",
  ]);
  const { code_bytes, source_bytes } = profile.info.embedded;
  assert.ok(code_bytes <= 1024 && source_bytes <= 1024 && probe.info.embedded.code_bytes > 0);
  const reply = await annotate(t, profile.file);
  assert.equal(reply.source_missing, undefined);
  if (!noAssembly) assert.equal(reply.code_missing, undefined);
});

test("symbolize gives a stripped program's code its names, lines and source", {
  skip: noAssembly,
}, async (t) => {
  const { program, source } = build();
  const debugFile = join(scratch(), "unstripped");
  copyFileSync(program, debugFile);
  check("strip", [program]);
  const { file } = record([program, "10"]);
  assert.match((await (await serveFile(t, file)).get("annotate")).source_missing, /no debug info/);
  rmSync(program);
  hearthOk(["symbolize", "-i", file, debugFile]);
  const reply = await annotate(t, file);
  assert.deepEqual(
    reply.source.map(({ file }) => file),
    [source],
  );
  assert.ok(
    instructionsOf(reply).every(({ line }) => line > 0) && targetsOf(reply).includes("callee"),
  );
  assert.ok(linesOf(reply).every(({ text }) => text !== undefined));
  const named = readFileSync(file);
  hearthOk(["symbolize", "-i", file, debugFile]);
  assert.deepEqual(readFileSync(file), named);
});

test("a source file that is newer than its program is marked", async (t) => {
  const { program, source } = build();
  utimesSync(source, new Date(), new Date(Date.now() + 60_000));
  assert.equal((await annotate(t, record([program, "4"]).file)).source[0].newer_than_binary, true);
  assert.equal((await annotate(t, probe.file)).source[0].newer_than_binary, false);
});

test("only text files that are named like source are read", async (t) => {
  assert.equal(ownFiles(probe).length, 1);
  assert.deepEqual(ownFiles(record([build([], "hot_lines.pem").program, "4"])), []);
  const { program, source } = build();
  const other = join(dirname(source), "notes");
  renameSync(source, other);
  const changes = [
    () => symlinkSync(other, source),
    () => check("mkfifo", [source]),
    () => writeFileSync(source, `${hotLinesSource}\0`),
  ];
  for (const change of changes) {
    change();
    assert.deepEqual(ownFiles(record([program, "4"])), []);
    rmSync(source);
  }
  assert.match(
    (await annotate(t, record([program, "4"]).file)).source_missing,
    /could not be read/,
  );
});

test("root reads source with the program's rights", { skip: rootUser.skip }, () => {
  const { program, source } = build();
  const asNobody = ["--user", String(NOBODY), program, "60"];
  assert.equal(ownFiles(record(asNobody)).length, 1);
  chmodSync(source, 0o600);
  assert.deepEqual(ownFiles(record(asNobody)), []);
  assert.equal(ownFiles(record([program, "4"])).length, 1);
  chownSync(program, NOBODY, NOBODY);
  assert.deepEqual(ownFiles(record([program, "4"])), []);
});

test("the interactive table annotates, shows source, and filters by library and thread", {
  skip: lacksTerminal || noAssembly,
}, async (t) => {
  const terminal = openTerminal(t);
  const { press, shows } = terminal;
  terminal.launch(["report", "-i", "-"], `< ${recordOddProfile().path}`);
  await shows(/Children +Self[\s\S]*libc/);
  press("/", "odd_work", "Enter", "s");
  await shows(/samples: odd_work[\s\S]*\d% .* 33 +sink \^= i;/);
  press("a");
  await shows(/Self +Code[\s\S]*\d% +[0-9a-f]+: /);
  press("q", "t");
  await shows(/\[comm: <b>";\?\?\]/);
  press("Escape");
  assert.doesNotMatch(await shows(/libc[\s\S]*^\[comm: /m), /plain_work/);
  press("t", "c");
  await shows(/Overhead[\s\S]*inlined_step/);
  press("c", "/", "plain_work", "Enter", "d", "/", "Enter");
  assert.doesNotMatch(await shows(/odd_work[\s\S]*^\[dso: odd_names\]/m), /libc/);
});
