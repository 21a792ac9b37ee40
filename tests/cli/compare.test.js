import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FREE_PORT } from "../support/api.js";
import {
  compile,
  hearth,
  hearthOk,
  hearthPath,
  ordinaryUser,
  scratch,
  start,
  until,
  users,
  workloadPath,
} from "../support/hearth.js";

const stages = compile("stages.c");
const inFolder = (user = ordinaryUser) => {
  const [cwd, TMPDIR] = [scratch(), scratch()];
  return { ...user.options, cwd, env: { TMPDIR } };
};
const compare = (args, options = inFolder()) => hearth(["compare", ...args], options);
const isRunning = (pid) =>
  existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

for (const user of users) {
  test(`the slower function, its line and the memory are found, as ${user.name}`, {
    skip: user.skip,
  }, () => {
    const options = inFolder(user);
    const commands = [`${stages} 10 10 10`, `${stages} 10 10 40 mb20`];
    const flags = ["--json", "--runs", "4", "--fail-above", "10"];
    const { status, stdout, stderr } = compare([...flags, ...commands], options);
    const report = JSON.parse(stdout);
    assert.equal(status, 3, stderr);
    assert.deepEqual(
      [report.verdict, report.ended, report.base.runs, report.rows[0].symbol],
      ["grew", "runs", 4, "other"],
    );
    const { cpu_time, wall_time, peak_rss } = report.whole;
    assert.ok(cpu_time.base.mean > 30e6 && cpu_time.base.mean < 40e6, JSON.stringify(cpu_time));
    assert.ok(wall_time.new.mean > 60e6 && wall_time.new.margin > 0, JSON.stringify(wall_time));
    assert.ok(Math.abs(peak_rss.change / 2 ** 20 - 20) < 4, JSON.stringify(peak_rss));
    const source = readFileSync(workloadPath("stages.c"), "utf8").split("\n");
    assert.match(source[report.lines[0].new.line - 1], /the line of other/);

    assert.deepEqual(readdirSync(options.cwd).sort(), ["base.hearth", "new.hearth"]);
    assert.deepEqual(readdirSync(options.env.TMPDIR), []);
    const byRun = hearthOk(
      ["report", "-i", "new.hearth", "-s", "label:run", "-g", "none"],
      options,
    );
    assert.deepEqual(byRun.stdout.match(/(?<=% +)\d+$/gm).sort(), ["1", "2", "3", "4"]);
    const later = JSON.parse(
      hearthOk(["diff", "--json", "base.hearth", "new.hearth"], options).stdout,
    );
    assert.deepEqual([later.whole, later.rows], [report.whole, report.rows]);
  });
}

test("it stops by itself once the answer is clear, and a speed-up passes", () => {
  const options = inFolder();
  const { status, stdout } = compare(
    ["--markdown", "--fail-above", "5", "-o", "pr", `${stages} 5 5 40`, `${stages} 5 5 5`],
    options,
  );
  assert.equal(status, 0, stdout);
  assert.match(stdout, /until the answer was clear.*is faster.*\| `other` in .*\*\*Passed:\*\*/s);
  assert.deepEqual(readdirSync(options.cwd).sort(), ["pr.base.hearth", "pr.new.hearth"]);
});

test("the commands take turns to go first, in a shell if they need one", () => {
  const options = inFolder();
  const [base, next] = ["b", "n"].map((mark) => `printf ${mark} | tee -a order; ${stages} 5 5 5`);
  const { status, stdout } = compare(["--budget", "0.001", base, next], options);
  assert.equal(status, 0);
  assert.match(stdout, /^Base: printf b .*until the time was up/s);
  assert.equal(readFileSync(join(options.cwd, "order"), "utf8"), "bnbnnbbn");
});

test("a command may clean the folder, and what it leaves running is ended", async () => {
  const options = inFolder();
  const command = `find . -type f -delete; sleep 99 & echo $! >pid; ${stages} 9 9 9`;
  assert.equal(compare(["--runs", "2", command, command], options).status, 0);
  assert.deepEqual(readdirSync(options.cwd).sort(), ["base.hearth", "new.hearth", "pid"]);
  const pid = Number(readFileSync(join(options.cwd, "pid"), "utf8"));
  await until(() => !isRunning(pid), "the background process to end");
});

test("a longer wait fails by wall time, and --wall shows where", () => {
  const flags = ["--runs", "3", "--warmup", "0", "--json", "--fail-above", "20", "--wall"];
  const { status, stdout } = compare([...flags, "sleep 0.05", "sleep 0.4"]);
  const { whole, rows } = JSON.parse(stdout);
  assert.deepEqual([status, whole.wall_time.verdict, rows[0].self.verdict], [3, "grew", "grew"]);
  assert.match(rows[0].symbol, /sleep/);
});

test("a command that fails, hangs or is too short ends it, and earlier profiles stay", async () => {
  const good = `${stages} 5 5 5`;
  for (const [reason, ...args] of [
    [/^why\n.*the new command exited with status 4; fix/m, good, "echo why >&2; exit 4"],
    [/the base command was killed by signal 11/, `${stages} 5 5 5 crash`, good],
    [/command not found.*\n.*the new command could not be recorded/, good, "no-such-program"],
    [/the new command is too short to sample/, "-F", "999", `${stages} 9 9 9`, "true"],
    [/status 3, and an earlier run with 0/, "--ignore-status", good, `${good} 3`],
    [/no-such-event/, "-e", "no-such-event", good, good],
    [
      /still running after 300 ms.*--timeout/,
      "--timeout",
      "0.3",
      "sleep 99 & echo $! >pid; wait",
      good,
    ],
  ]) {
    const options = inFolder();
    writeFileSync(join(options.cwd, "base.hearth"), "earlier");
    const { status, stdout, stderr } = compare(args, options);
    assert.match(stderr, reason);
    assert.deepEqual([status, stdout], [args[0] === "-e" ? 2 : 1, ""]);
    assert.equal(readFileSync(join(options.cwd, "base.hearth"), "utf8"), "earlier");
    const left = readdirSync(options.cwd).filter((name) => name !== "base.hearth");
    assert.deepEqual(left, args[0] === "--timeout" ? ["pid"] : []);
    const pid = left.length && Number(readFileSync(join(options.cwd, "pid"), "utf8"));
    await until(() => !pid || !isRunning(pid), "the hanging command's child to end");
  }
  const expected = `${stages} 9 9 9 1`;
  assert.equal(compare(["--runs", "2", "--ignore-status", expected, expected]).status, 0);
});

test("wrong usage is refused before anything runs", () => {
  for (const [reason, ...args] of [
    [/two commands, each in quotes/, "./a", "1", "./b", "1"],
    [/a command is empty/, "", "true"],
    [/`hearth diff` compares profiles/, "a.hearth", "b.hearth"],
    [/--runs and --budget/, "--runs", "3", "--budget", "3", "a", "b"],
    [/--runs/, "--runs", "1", "a", "b"],
    [/add --push/, "--share", "a", "b"],
  ]) {
    const { status, stderr } = compare(args);
    assert.match(stderr, reason);
    assert.equal(status, 2);
  }
});

test("Ctrl-C reports what was measured so far", async () => {
  const command = `${stages} 9 9 9`;
  const running = start(hearthPath, ["compare", "--runs", "9999", command, command], inFolder());
  await running.waitFor("stderr", /6 of 9999 runs/);
  assert.equal(await running.stop("SIGINT"), 130);
  assert.match(running.stdout, /, \d+ runs of .*until the interruption.*CPU time/s);
});

test("--open serves the comparison", async (t) => {
  const command = `${stages} 9 9 9`;
  const args = ["compare", "--runs", "2", "--open", ...FREE_PORT, command, command];
  const running = start(hearthPath, args, inFolder());
  t.after(() => running.stop());
  await running.waitFor("stdout", /CPU time.*^http\S+view=diff&base=\w+/ms);
});
