import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { test } from "node:test";
import { apiOf, FREE_PORT } from "../support/api.js";
import {
  compile,
  hearth,
  hearthOk,
  hearthPath,
  isRoot,
  ordinaryUser,
  run,
  scratch,
  start,
  until,
} from "../support/hearth.js";
import { anyoneMayRecordCpus, lacksCgroups, makeCgroup } from "../support/own_processes.js";
import { lacksTerminal, openTerminal } from "../support/terminal.js";

const split = compile("split.c");
const QUICK = ["-e", "cpu-clock", "-d", "0.5"];

/** Gives its pid, as text. */
function startSplit(t, ms = 60_000, options = {}) {
  const program = start(split, [`${ms}`], options);
  t.after(() => program.stop("SIGKILL"));
  return `${program.child.pid}`;
}

const refreshesOf = (stdout) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const shareOf = ({ rows }, name) => rows.find(({ symbol }) => symbol === name)?.self_share ?? 0;

test("top -g -p PID prints tables with call graphs until the process exits", (t) => {
  const cwd = scratch();
  const pid = startSplit(t, 900, ordinaryUser.options);
  const { stdout } = hearthOk(["top", "-g", "-p", pid], {
    cwd,
    env: { TMPDIR: cwd },
    ...ordinaryUser.options,
  });
  assert.match(
    stdout,
    /^[\d,]+ samples\/s {2}kernel: .* lost: 0\n\[999 Hz \S+\] {2}\d+ CPUs? {2}split \(pid/m,
  );
  const last = stdout.slice(stdout.indexOf("(ended)"));
  assert.match(last, /# Children +Self +Shared Object +Symbol/);
  const heavy = Number(/--([\d.]+)%--heavy/.exec(last)[1]);
  assert.ok(heavy > 62 && heavy < 88, last);
  assert.deepEqual(readdirSync(cwd), []);
});

test("old samples fade, or with -z go at once", async (t) => {
  const pid = startSplit(t);
  const tops = [[], ["-z"]].map((flags) =>
    start(hearthPath, ["top", "-p", pid, "--json", ...QUICK, "-F", "4999", ...flags]),
  );
  for (const top of tops) await top.waitFor("stdout", /heavy.*\n/);
  process.kill(Number(pid), "SIGSTOP");
  for (const top of tops) await top.waitFor("stdout", /("samples_per_second":0,.*\n.*){3}/);
  for (const top of tops) assert.equal(await top.stop(), 0);
  const [fading, zeroing] = tops.map(({ stdout }) => refreshesOf(stdout));
  assert.deepEqual(zeroing.at(-1).rows, []);
  const [earlier, later] = [fading.at(-3), fading.at(-1)];
  const expected = earlier.total.weight * 0.5 ** ((later.seconds - earlier.seconds) / 10);
  assert.ok(
    Math.abs(later.total.weight / expected - 1) < 0.02,
    `${later.total.weight} ${expected}`,
  );
});

test("within a small bound, shares stay true and new children stay followed", async (t) => {
  const program = start(compile("restless.c"), []);
  t.after(() => program.stop("SIGKILL"));
  const flags = ["-F", "4999", "--max-stacks", "100", "--sort", "pid,sym", "-E", "100000"];
  const top = start(hearthPath, [
    "top",
    "-p",
    `${program.child.pid}`,
    "--json",
    ...QUICK,
    ...flags,
  ]);
  await top.waitFor("stdout", /\n/);
  program.child.stdin.write("\n");
  const busyLines = () => top.stdout.split("\n").filter((line) => line.includes("scattered"));
  await until(() => busyLines().length >= 5, "five refreshes");
  await top.stop();
  const refreshes = refreshesOf(top.stdout);
  const { rows, samples_per_second } = refreshes.at(-1);
  assert.ok(samples_per_second > 100, "the worker is still sampled");
  const scattered = (list) => list.filter(({ symbol }) => symbol === "scattered");
  const weight = scattered(rows).reduce((sum, row) => sum + row.self_share, 0);
  const ratio = weight / shareOf({ rows }, "steady");
  assert.ok(ratio > 0.7 && ratio < 1.4, `scattered has ${ratio} of steady's weight`);
  const before = new Set(scattered(refreshes.at(-2).rows).map(({ pid }) => pid));
  const survivors = scattered(rows).filter(({ pid }) => before.has(pid));
  assert.ok(survivors.length > 0 && survivors.length <= 100, `${survivors.length} old processes`);
});

test("root samples a cgroup on all CPUs", { skip: lacksCgroups }, async (t) => {
  const group = makeCgroup(t);
  await group.start(split, "60000");
  const args = [
    "top",
    "-G",
    group.folder,
    "--duration",
    "0.3",
    "-e",
    "cpu-clock,page-faults",
    "-F",
    "499",
    "-E",
    "999",
  ];
  const { stdout } = hearthOk(args);
  assert.match(
    stdout,
    /kernel: [\d.]+%.*\n\[499 Hz cpu-clock\] .* cgroup \S+\n[\s\S]* split +\[\.\] heavy/,
  );
  assert.match(stdout, /\[499 Hz page-faults\]/);
});

/** Options to run as a user who has no process, so that all of theirs are the test's. */
function unusedUser() {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const used = pids.map((pid) => statSync(`/proc/${pid}`, { throwIfNoEntry: false })?.uid);
  let uid = 50_000 + (process.pid % 10_000);
  while (used.includes(uid)) uid++;
  return { uid, gid: uid };
}

test("another user gets their own processes", {
  skip: anyoneMayRecordCpus || (!isRoot && "needs root"),
}, (t) => {
  const user = unusedUser();
  startSplit(t, 60_000, user);
  const args = ["top", "--duration", "0.3", "-E", "999"];
  const { stdout, stderr } = hearthOk(args, user);
  assert.match(stderr, /only your own processes/);
  assert.match(stdout, /your own processes\n[\s\S]*\[\.\] (heavy|light)/);
  const refused = hearth([...args, "-a"], user);
  assert.equal(refused.status, 1);
  assert.match(refused.stderr, /perf_event_paranoid/);
});

test("a closed pipe ends it quietly, and mistakes are named", (t) => {
  const script = 'set -o pipefail; "$0" top -p "$1" -d 0.5 | true';
  const piped = run("bash", ["-c", script, hearthPath, startSplit(t)]);
  assert.deepEqual([piped.status, piped.stderr], [0, ""]);
  for (const [flags, status, message] of [
    [["-e", "cpu-clok"], 2, /cpu-clock/],
    [["-p", "4194305"], 1, /4194305/],
    [["--web", "--stdio"], 2, /--web shows no table/],
    [["--realtime", "1"], 2, /--realtime/],
    [["sleep", "1"], 2, /hearth run/],
  ]) {
    const result = hearth(["top", ...flags]);
    assert.equal(result.status, status, result.stderr);
    assert.match(result.stderr, message);
  }
});

test("--web serves a flamegraph that changes", async (t) => {
  const top = start(hearthPath, ["top", "-p", startSplit(t), ...QUICK, "--web", ...FREE_PORT]);
  t.after(() => top.stop());
  const { get } = apiOf((await top.waitFor("stdout", /^(http\S+)\n/))[1]);
  const first = await get();
  await until(async () => (await get("flame")).functions.name.includes("heavy"), "samples");
  await until(async () => (await get()).bytes !== first.bytes, "a refresh");
  assert.ok((await get()).live);
  assert.equal(await top.stop(), 0);
});

test("the live table expands and annotates while it refreshes", {
  skip: lacksTerminal,
}, async (t) => {
  const terminal = openTerminal(t);
  const { press, shows } = terminal;
  terminal.launch(["top", "-g", "-p", startSplit(t), ...QUICK]);
  await shows(/samples\/s[\s\S]*999 Hz cpu-clock[\s\S]*\[\.\] heavy/);
  press("/", "heavy", "Enter", "e");
  await shows(/ main\n +work\n +heavy\n/);
  press("s");
  const [heading] = (await shows(/samples: heavy[\s\S]*% .* SPIN_MS\(75\)/)).split("\n");
  await shows((screen) => !screen.startsWith(heading) && /% .* SPIN_MS\(75\)/.test(screen));
  press("q", "t");
  await shows(/ main\n +work\n +heavy\n[\s\S]*\[tid: \d+\]/);
  press("q");
  await shows(/status 0, modes kept/);
});
