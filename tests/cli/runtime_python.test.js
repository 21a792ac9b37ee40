// Real Python, read from outside: its functions and lines.
import assert from "node:assert/strict";
import { existsSync, readFileSync, realpathSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import {
  compile,
  hearthOk,
  isRoot,
  mayNotAttach,
  rootUser,
  run,
  scratch,
  start,
  users,
} from "../support/hearth.js";
import { Profile, record } from "../support/profile.js";
import { versionsOf } from "../support/runtime_versions.js";
import { assertMostly, copyOfWorkload, remedies } from "../support/runtimes.js";

const scenes = copyOfWorkload("scenes.py");
const library = join(scratch(), "libcallees.so");
renameSync(compile("callees.c", ["-O2", "-g", "-shared", "-fPIC"]), library);
const scene = (name, seconds) => [scenes, name, String(seconds), library];

/** Matches a stack that begins with the script and goes on with exactly these functions. */
const fromScript = (path) => new RegExp(`^[^;]*;<module> scenes\\.py;${path};`);
const HEAVY = "decorated\\.<locals>\\.wrapper;Work\\.heavy;spin";

async function attach(context, python, user, name, flags) {
  const running = start(python, scene(name, 60), user.options);
  context.after(() => running.stop("SIGKILL"));
  await running.waitFor("stdout", /\d+\n/);
  return record(["-p", String(running.child.pid), ...flags], user.options);
}

/** Returns the share, in percent, of the line of scenes.py that ends with this comment. */
function shareOfLine(profile, comment, flags = []) {
  const lines = readFileSync(scenes, "utf8").split("\n");
  const number = lines.findIndex((line) => line.endsWith(`# ${comment}`)) + 1;
  assert.ok(number > 0);
  const args = ["report", "-i", profile.file, "--sort", "srcline", "-g", "none", ...flags];
  const row = new RegExp(`^ *([\\d.]+)%.* scenes\\.py:${number}\\b`, "m");
  return Number(row.exec(hearthOk(args).stdout)?.[1] ?? 0);
}

/** Drops the samples from before hearth had found the interpreter, and those read too late. */
function withScripts(profile) {
  const all = profile.samples;
  profile.stacks = profile.stacks.filter(({ text }) => !text.includes("[script frames not read]"));
  profile.samples = profile.count(/^/);
  assert.ok(profile.samples > 0.8 * all, profile.folded);
  return profile;
}

const launch = (python, user, name, seconds) =>
  withScripts(record([python, ...scene(name, seconds)], user.options));

function testScenes(python, user) {
  const skip = mayNotAttach(user);

  test("a running program's split, names and lines", { skip }, async (context) => {
    const profile = withScripts(
      await attach(context, python, user, "split", ["-F", "2500", "--duration", "1"]),
    );
    profile.assertComplete();
    profile.assertShare(fromScript(`split;repeat;${HEAVY}`), 0.75, 0.05);
    profile.assertShare(fromScript("split;repeat;Work\\.légère_軽;spin"), 0.25, 0.05);
    assert.ok(shareOfLine(profile, "the hot line", ["--no-children"]) > 75);
    assert.ok(shareOfLine(profile, "the heavy call", ["--children"]) > 60);
    assert.equal(profile.frames().find(({ name }) => name === "spin").file, scenes);
    assert.doesNotMatch(remedies(profile), /-X perf/);
  });

  test("functions that alternate every 100 µs keep their own native callees", () => {
    const profile = launch(python, user, "pair", 0.6);
    const inPair = profile.count(/;(left|right);/);
    const wrong = profile.count(/;left;.*;spin_right;|;right;.*;spin_left;/);
    assert.ok(wrong < inPair / 100, `${wrong} of ${inPair}`);
    const matched = profile.count(/;left;.*;spin_left;|;right;.*;spin_right;/);
    assert.ok(matched > inPair / 20, profile.folded);
    const unmatched = profile.count(/;(left|right);\[native callee not matched\];/);
    assert.ok(matched + unmatched > 0.85 * inPair, profile.folded);
    if (unmatched) assert.ok(profile.quality("callee_not_matched"));
  });

  test("threads have Python's names, also while they wait", { skip }, async (context) => {
    const profile = await attach(context, python, user, "threads", ["--wall", "--duration", "0.4"]);
    const { folded } = new Profile(profile.file, ["--event", "wall-time"]);
    assert.match(folded, /^waiter;Thread\._bootstrap;.*;Thread\.run;wait_for_end;/m);
    assert.match(folded, /^a worker with a long name, é;.*;Thread\.run;repeat;compute;spin/m);
    assert.match(
      folded,
      new RegExp(`^python[^;]*;<module> scenes\\.py;threads;repeat;${HEAVY}`, "m"),
    );
  });
}

function testMoreScenes(python, user) {
  test("coroutines, generators and callbacks from C are in order", () => {
    const profile = launch(python, user, "styles", 0.4);
    const task = "styles;.*;Handle\\._run;(.*;)?serve";
    assertMostly(profile, /;step;spin;/, fromScript(`${task};step;spin`));
    const generators = "consume;consume\\.<locals>\\.<genexpr>;produce;spin";
    assertMostly(profile, /;produce;spin;/, fromScript(`${task};${generators}`));
    assertMostly(profile, /;call_back;.*;spin;/, fromScript(`${task};.*;called_back;spin`));
  });

  test("recursion 1,000 deep has every frame", () => {
    const path = /;<module> scenes\.py;deep;(descend;){1001}repeat;compute;spin;/;
    assertMostly(launch(python, user, "deep", 0.3), /;compute;spin;/, path);
  });

  test("a child is followed through fork, exec and exit", () => {
    const profile = launch(python, user, "family", 0.3);
    assertMostly(profile, /;compute;spin;/, fromScript("family;in_child;repeat;compute;spin"));
    assertMostly(profile, /;Work\.heavy;spin;/, fromScript(`split;repeat;${HEAVY}`));
  });

  test("code that is freed at once never gets its successor's name", () => {
    const profile = record([python, ...scene("churn", 0.4)], user.options);
    assert.ok(profile.count(/;churn;(\[python\]|made_\d+);/) >= 20, profile.folded);
    const wrong = /;made_\d[02468];.*;spin_right;|;made_\d[13579];.*;spin_left;/;
    // Before 3.12, that an address is being reused shows only after its first few samples.
    assert.ok(profile.share(wrong) < 0.05, profile.folded);
  });

  test("a subinterpreter's functions are under the one that entered it", () => {
    const profile = launch(python, user, "in_subinterpreter", 0.3);
    assertMostly(profile, /;inside;/, fromScript("in_subinterpreter;(.*;)?<module> <\\w+>;inside"));
  });
}

const versions = versionsOf("python");
const newest = versions.at(-1);

for (const { name, version, program, skip } of versions) {
  // The distribution's build is stripped, unlike one that may come first on PATH.
  const python = !version && existsSync("/usr/bin/python3") ? "/usr/bin/python3" : program;
  for (const user of users) {
    const outOfReach =
      python &&
      run("sh", ["-c", '"$0" -V', python], user.options).status !== 0 &&
      "needs a Python that an ordinary user may run";
    describe(`${name}, as ${user.name}`, { skip: skip || user.skip || outOfReach }, () => {
      testScenes(python, user);
      const hasTurn = (version === newest.version) === (user === rootUser);
      if (hasTurn || !isRoot || process.env.ALL_RUNTIMES) testMoreScenes(python, user);
      if (user === rootUser) return;
      test("CPU time does not move to the line that sleeps", () => {
        const profile = record([python, ...scene("bursts", 1)], user.options);
        const [working, resting] = [profile.count(";compute;"), profile.count(";rest;")];
        assert.ok(working >= 30 && resting < working / 5, profile.folded);
      });
    });
  }
}

describe(newest.name, { skip: newest.skip }, () => {
  test("one switch shows the interpreter's own frames", () => {
    const { file } = record([newest.program, ...scene("split", 0.2)]);
    const shown = withScripts(new Profile(file, ["--show-interpreter"]));
    const path = /;_start;.*;Py_RunMain;.*;_PyEval_EvalFrameDefault;(.*;)?<module> scenes\.py;/;
    assertMostly(shown, /;Work\.heavy;/, path);
  });

  test("a worker that was forked from C has its frames without BPF", () => {
    const profile = record(["--no-bpf", newest.program, ...scene("forked_from_c", 0.4)]);
    const inWorker = profile.count(fromScript("forked_from_c;in_child;repeat;compute;spin"));
    assert.ok(inWorker > profile.samples / 3, profile.folded);
  });

  test("children that exit at once have their parent's names, but only for older code", () => {
    const profile = record([newest.program, ...scene("fork_per_request", 0.8)]);
    assert.equal(profile.count(";made_in_parent;"), 0, profile.folded);
    assertMostly(profile, /;spin_right;/, /;respond;|\[python\]|\[script frames not read\]/);
    if (!profile.info.facts.chains_at_sample) return;
    const named = profile.count(/;handle_request;respond;.*;spin_right;/);
    assert.ok(named > profile.count(";spin_right;") / 2, profile.folded);
  });

  test("with -X perf, each function is there once", () => {
    const profile = record([newest.program, "-X", "perf", ...scene("split", 0.3)]);
    rmSync(`/tmp/perf-${Number.parseInt(profile.stdout, 10)}.map`);
    profile.assertComplete();
    assertMostly(withScripts(profile), /;Work\.heavy;/, fromScript(`split;repeat;${HEAVY}`));
  });

  test("a program that links the library keeps its own frames", () => {
    const home = dirname(dirname(realpathSync(newest.program)));
    const flags = [`-L${home}/lib`, `-Wl,-rpath,${home}/lib`, `-lpython${newest.version}`];
    const host = compile("python_host.c", flags);
    const profile = record([host, ...scene("split", 0.3)], { env: { PYTHONHOME: home } });
    const path = new RegExp(`;main;<module> scenes\\.py;split;repeat;${HEAVY};`);
    assertMostly(withScripts(profile), /;Work\.heavy;spin;/, path);
  });

  test("deep recursion on a small thread stack runs as it does alone", () => {
    const script = `import threading
threading.stack_size(1 << 17)
count = lambda n: n and 1 + count(n - 1)
threading.Thread(target=lambda: print(count(800))).start()`;
    assert.equal(record([newest.program, "-c", script]).stdout, "800\n");
  });
});
