// No command loses a profile, a program or another file through its output.
import assert from "node:assert/strict";
import {
  chmodSync,
  copyFileSync,
  linkSync,
  openSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  compile,
  hearth,
  hearthOk,
  hearthPath,
  ordinaryUser,
  projectRoot,
  scratch,
  start,
  until,
} from "../support/hearth.js";

const split = compile("split.c");
const fixture = join(projectRoot, "tests/fixtures/version1.hearth");
const wallFixture = join(projectRoot, "tests/fixtures/version1-wall.hearth");

/** Each file in the folder, with the last word of the command that it recorded. */
function recordings(cwd) {
  const lastWord = (name) => {
    const { facts } = JSON.parse(hearthOk(["info", "--json", "-i", name], { cwd }).stdout);
    return facts.command.split(" ").at(-1);
  };
  return Object.fromEntries(readdirSync(cwd).map((name) => [name, lastWord(name)]));
}

const contents = (cwd) => readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name))]);
const recordArgs = (script, tag) => ["record", "-o", "p", "sh", "-c", script, tag];

function withTwoProfiles() {
  const cwd = scratch();
  assert.doesNotMatch(hearthOk(recordArgs("true", "first"), { cwd }).stderr, /kept/);
  const { stderr } = hearthOk(recordArgs("true", "second"), { cwd });
  assert.match(stderr, /kept the earlier profile as p\.old\n/);
  return cwd;
}

/** A recorder whose command runs until its standard input is closed. */
const startRecorder = (cwd, tag) =>
  start(hearthPath, recordArgs("echo started; cat", tag), { cwd });

test("an earlier profile that the user cannot read is kept, and not called something else", () => {
  const cwd = scratch();
  copyFileSync(fixture, join(cwd, "p"));
  chmodSync(join(cwd, "p"), 0);
  const { stderr } = hearthOk(recordArgs("true", "next"), { ...ordinaryUser.options, cwd });
  assert.match(stderr, /kept the earlier p, which you cannot read, as p\.old\n/);
});

test("commands that fail at once or cannot start leave both earlier profiles in place", () => {
  const cwd = withTwoProfiles();
  for (const tag of ["third", "fourth"]) {
    const { status, stderr } = hearth(recordArgs("exit 3", tag), { cwd });
    assert.equal(status, 3);
    assert.match(stderr, /to p\.failed .*\n[\s\S]*failed immediately, so p is unchanged/);
  }
  assert.equal(hearth(["record", "-o", "p", "no-such-program"], { cwd }).status, 127);
  assert.deepEqual(recordings(cwd), { p: "second", "p.old": "first", "p.failed": "fourth" });
  hearthOk(recordArgs("true", "fifth"), { cwd });
  assert.deepEqual(recordings(cwd), { p: "fifth", "p.old": "second", "p.failed": "fourth" });
});

test("a failure after real work takes the name, and both successes outlive any number", () => {
  const cwd = withTwoProfiles();
  const fail = (tag) => hearth(recordArgs(`${split} 200; exit 3`, tag), { cwd });
  const successes = { "p.old": "second", "p.older": "first" };
  assert.match(fail("third").stderr, /as p\.old, and the one before it as p\.older\n/);
  assert.deepEqual(recordings(cwd), { p: "third", ...successes });
  assert.match(fail("fourth").stderr, /kept the earlier profile as p\.failed\n/);
  assert.deepEqual(recordings(cwd), { p: "fourth", "p.failed": "third", ...successes });
});

test("of recorders that start together on one file, one runs its command", async () => {
  const cwd = withTwoProfiles();
  const all = ["a", "b", "c", "d", "e", "f"].map((tag) => ({ tag, run: startRecorder(cwd, tag) }));
  await until(() => all.every(({ run }) => run.stdout || run.stderr), "each to start or refuse");
  const started = all.filter(({ run }) => run.stdout);
  assert.equal(started.length, 1);
  for (const args of [
    ["import", fixture, "-o", "p"],
    ["stat", "-o", "p", "true"],
  ])
    assert.match(hearth(args, { cwd }).stderr, /another recording is using p; wait/);
  for (const { run } of all) {
    if (run.stdout) run.child.stdin.end();
    assert.equal(await run.exited, run.stdout ? 0 : 125);
    if (!run.stdout) assert.match(run.stderr, /another recording is using p; wait/);
  }
  assert.deepEqual(recordings(cwd), { p: started[0].tag, "p.old": "second" });
});

test("a profile that the command removes or replaces is written again", () => {
  const cwd = scratch();
  assert.match(hearthOk(recordArgs("rm ./*", "removed"), { cwd }).stderr, /written again, to p\n/);
  assert.deepEqual(recordings(cwd), { p: "removed" });
  const other = scratch();
  const { stderr } = hearthOk(recordArgs("rm p; echo mine > p", "replaced"), { cwd: other });
  assert.match(stderr, /written again, to p\.1\n/);
  assert.equal(readFileSync(join(other, "p"), "utf8"), "mine\n");
  hearthOk(["info", "-i", "p.1"], { cwd: other });
});

test("the program, its script and its inputs are refused as the output", () => {
  const cwd = scratch();
  copyFileSync(split, join(cwd, "app"));
  symlinkSync("app", join(cwd, "soft"));
  linkSync(join(cwd, "app"), join(cwd, "hard"));
  writeFileSync(join(cwd, "job.sh"), "echo ran\n");
  writeFileSync(join(cwd, "bare"), "echo ran\n", { mode: 0o755 });
  const before = contents(cwd);
  const env = { PATH: `${cwd}:${process.env.PATH}` };
  for (const command of [["record"], ["run", "--no-open"], ["stat"]])
    for (const [output, ...args] of [
      ["./app", "./app"],
      ["soft", "./hard"],
      ["hard", "app"],
      ["bare", "bare"],
      ["app", "make"],
      ["job.sh", "sh", "./job.sh"],
      ["job.sh", "echo", "--config=job.sh"],
      ["job.sh", "echo", "-fjob.sh"],
      ["job.sh", "sh", "-c", "cat <job.sh|wc"],
    ]) {
      const result = hearth([...command, "-o", output, ...args], { cwd, env });
      assert.match(result.stderr, /^hearth: the output \S+ is a .*; give -o another name\n$/);
      assert.deepEqual([result.status, result.stdout], [125, ""]);
    }
  const stdio = [openSync(join(cwd, "job.sh"), "r"), "pipe", "pipe"];
  assert.equal(hearth(["record", "-o", "job.sh", "sh"], { cwd, stdio }).status, 125);
  assert.deepEqual(contents(cwd), before);
});

test("a file that is no profile is kept, however often a profile takes its name", () => {
  for (const args of [
    ["record", "-q", "-o", "notes", "true"],
    ["import", fixture, "-o", "notes"],
    ["symbolize", "-i", fixture, "-o", "notes"],
    ["export", "-i", fixture, "--format", "hearth", "-o", "notes"],
  ]) {
    const cwd = scratch();
    writeFileSync(join(cwd, "notes"), "mine");
    assert.match(hearthOk(args, { cwd }).stderr, /kept the earlier notes, .* as notes\.old\n/);
    for (let round = 0; round < 3; round++) hearthOk(args, { cwd });
    assert.equal(readFileSync(join(cwd, "notes.old"), "utf8"), "mine");
    assert.ok(readdirSync(cwd).length <= 3);
  }
});

test("no other output replaces a program or a recorded profile", () => {
  const cwd = scratch();
  copyFileSync(split, join(cwd, "app"));
  copyFileSync(fixture, join(cwd, "recorded"));
  const before = contents(cwd);
  const ofText = [
    ["export", "-i", fixture, "--format", "folded"],
    ["timechart", "-i", wallFixture],
    ["stat", "true"],
    ["stat", "--append", "true"],
  ];
  const refusal = ([command, ...args], output) =>
    hearth([command, "-o", output, ...args], { cwd }).stderr;
  for (const args of ofText)
    assert.match(
      refusal(args, "recorded"),
      /: the output recorded is a recorded profile, .*name\n$/,
    );
  for (const args of [...ofText, ["import", fixture], ["symbolize", "-i", fixture, "app"]])
    assert.match(refusal(args, "app"), /: the output app is a program or a library; .*name\n$/);
  assert.deepEqual(contents(cwd), before);
});

test("stat replaces earlier counts only with new ones", () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "counts"), "earlier\n");
  assert.equal(hearth(["stat", "-o", "counts", "no-such-program"], { cwd }).status, 127);
  assert.equal(readFileSync(join(cwd, "counts"), "utf8"), "earlier\n");
  hearthOk(["stat", "-o", "counts", "-x,", "-e", "task-clock", "true"], { cwd });
  assert.match(readFileSync(join(cwd, "counts"), "utf8"), /^[\d.]+,msec,task-clock/);
});
