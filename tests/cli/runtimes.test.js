// Real Node, Java and Python: their stacks, and the set-up that a launched command gets.
import assert from "node:assert/strict";
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import {
  check,
  compile,
  hearth,
  hearthPath,
  lacks,
  NOBODY,
  ordinaryUser,
  rootUser,
  run,
  scratch,
  start,
  users,
} from "../support/hearth.js";
import { fromStart, Profile, record } from "../support/profile.js";
import { copyOfWorkload, hotJava, newPython } from "../support/runtimes.js";

const mapOf = (stdout) => `/tmp/perf-${Number.parseInt(stdout, 10)}.map`;
const remedies = (profile) => profile.info.notices.map(({ remedy }) => remedy).join("\n");

/** Nearly all of the samples that match `part` also match `path`. */
function assertMostly(profile, part, path) {
  const all = profile.count(part);
  assert.ok(all >= 10, `${all} samples in ${part}`);
  const others = profile.stacks.filter(({ text }) => part.test(text) && !path.test(text));
  const wrong = others.reduce((sum, { count }) => sum + count, 0);
  assert.ok(
    wrong <= 1 + all / 50,
    `${wrong} of ${all}:\n${others.map(({ text }) => text).join("\n")}`,
  );
}

async function attachTo(context, program, args) {
  const running = start(program, args, { cwd: scratch() });
  context.after(async () => {
    await running.stop("SIGKILL");
    rmSync(mapOf(running.stdout), { force: true });
  });
  await running.waitFor("stdout", /\d+\n/);
  const pid = String(running.child.pid);
  return { pid, record: () => record(["-p", pid, "--duration", "0.3"]) };
}

test("the set-up keeps the user's options, and is silent when no runtime ran", () => {
  const env = { NODE_OPTIONS: "--no-warnings", JAVA_TOOL_OPTIONS: "-Xss2m", PYTHONPERFSUPPORT: "" };
  const show = ["printenv", "NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "PYTHONPERFSUPPORT"];
  const set = record(show, { env, cwd: scratch() });
  assert.match(
    set.stdout,
    /^--perf-basic-prof .* --no-warnings\n-XX:\+IgnoreUnrecognizedVMOptions .* -Xss2m\n1\n$/,
  );
  assert.doesNotMatch(set.stderr, /no-jit-setup/);
  assert.equal(record(["--no-jit-setup", ...show], { env }).stdout, "--no-warnings\n-Xss2m\n\n");
  const off = { env: { PYTHONPERFSUPPORT: "0" } };
  assert.equal(record(["printenv", "PYTHONPERFSUPPORT"], off).stdout, "0\n");
});

describe("Node", () => {
  const node = process.execPath;
  const hot = copyOfWorkload("hot.js");
  const outOfReach =
    run("sh", ["-c", '"$0" -v', node], ordinaryUser.options).status !== 0 &&
    "needs a Node that an ordinary user may run";

  function assertKnownStacks(profile) {
    profile.assertWhole();
    assertMostly(profile, /;leaf;/, fromStart("node::Start;.*;outer;middle;leaf"));
    assertMostly(profile, /;Builtins_ArrayTimSort;/, /;outer;middle;sorting;Builtins_/);
  }

  for (const user of users) {
    const skip = user.skip || (user === ordinaryUser && outOfReach);
    test(`under a script, as ${user.name}`, { skip }, () => {
      const cwd = scratch();
      writeFileSync(join(cwd, "isolate-0x1-1-v8.log"), "someone else's");
      const script = `mkdir sub; cd sub; ${node} --no-turbo-inlining ${hot} 700; true`;
      const profile = record(["sh", "-c", script], { cwd, ...user.options });
      assertKnownStacks(profile);
      const leaves = profile.frames().filter(({ name }) => name === "leaf");
      assert.deepEqual(
        leaves.map(({ file, line }) => [file, line]),
        [[hot, 3]],
        "all tiers are one function",
      );
      assert.match(profile.stderr, /set NODE_OPTIONS .* --no-jit-setup/);
      assert.ok(!existsSync(mapOf(profile.stdout)));
      assert.deepEqual(readdirSync(cwd), ["isolate-0x1-1-v8.log", "sub"]);
      assert.deepEqual(readdirSync(join(cwd, "sub")), []);
    });
  }

  test("bytecode handlers sit under their function, also in a stripped Node", () => {
    const stripped = join(scratch(), "node");
    check("strip", ["-o", stripped, node]);
    for (const program of [node, stripped]) {
      const profile = record([program, "--no-opt", "--no-sparkplug", hot, "400"]);
      profile.assertWhole();
      assertMostly(profile, /;Builtins_(MulSmi|BitwiseOrSmi)Handler;/, /;outer;middle;leaf;Built/);
    }
  });

  test("the files that the user asked for stay", (context) => {
    const cwd = scratch();
    // Not --prof, with which Node 18 sometimes deadlocks even by itself.
    const profile = record([node, "--perf-basic-prof", "--log-deopt", hot, "100"], { cwd });
    context.after(() => rmSync(mapOf(profile.stdout)));
    assert.ok(existsSync(mapOf(profile.stdout)));
    assert.match(readdirSync(cwd).join(), /^isolate-.*-v8\.log$/);
  });

  test("its jitdump", () => {
    const flags = ["--perf-prof", "--interpreted-frames-native-stack", "--no-turbo-inlining"];
    assertKnownStacks(record(["--no-jit-setup", node, ...flags, hot, "600"], { cwd: scratch() }));
  });

  test("it is left alone where it could not write its log", { skip: outOfReach }, () => {
    const cwd = scratch();
    chmodSync(cwd, 0o555);
    const profile = record([node, "-p", "6 * 7"], { cwd, ...ordinaryUser.options });
    assert.equal(profile.stdout, "42\n");
    assert.match(profile.stderr, /did not ask Node .* could not write its log/);
  });

  test("it is left alone if a map could be in its way", {
    skip: rootUser.skip || outOfReach,
  }, (context) => {
    const next = Number(check("sh", ["-c", "echo $$"]).stdout);
    const limit = Number(readFileSync("/proc/sys/kernel/pid_max", "utf8"));
    const map = mapOf(String((next + 4000) % limit || 1));
    writeFileSync(map, "", { mode: 0o644 });
    context.after(() => rmSync(map));
    const profile = record(["--user", String(NOBODY), node, "-p", "6 * 7"], { cwd: scratch() });
    assert.equal(profile.stdout, "42\n");
    assert.match(profile.stderr, /did not ask Node .* remove that file/);
  });

  test("attaching names the missing flags, or uses the map", async (context) => {
    const bare = (await attachTo(context, node, [hot, "60000"])).record();
    bare.assertWhole();
    assert.match(bare.stderr, /Start it with --perf-basic-prof --interpreted-frames-native-stack/);
    const { pid, record } = await attachTo(context, node, ["--perf-basic-prof", hot, "60000"]);
    const named = record();
    assert.ok(named.share(/;(middle|leaf);/) > 0.5, named.folded);
    assert.equal(remedies(named), "Start it with --interpreted-frames-native-stack too.");
    assert.ok(existsSync(mapOf(pid)));
  });
});

const noJava =
  lacks("java", "javac", "jcmd") ||
  (!/^javac (1[6-9]|[2-9]\d)/.test(run("javac", ["-version"]).stdout) && "needs JDK 16 or later");

describe("Java", { skip: noJava }, () => {
  const hot = ["-XX:-Inline", ...hotJava()];
  // Until a method is compiled its frame is the interpreter's.
  const inMain = (...methods) => {
    const path = methods.map((method) => `;(Interpreter|Hot\\.${method})`).join("");
    return `;JavaCalls::call_helper;StubRoutines[^;]*${path}`;
  };

  function assertKnownStacks(profile) {
    profile.assertWhole();
    assertMostly(profile, /;Hot\.leaf;/, new RegExp(`${inMain("main", "middle")};Hot\\.leaf;`));
    const dispatched = "(vtable|itable|Hot\\$\\w+\\.sides)";
    const path = `${inMain("main", "middle", "dispatching")};${dispatched}`;
    assertMostly(profile, new RegExp(`;Hot.*;${dispatched}|;vtable`), new RegExp(path));
  }

  test("names from the map at exit, through stubs and the JVM's own threads", () => {
    const profile = record(["java", "-Xmn4m", ...hot, "1200"], ordinaryUser.options);
    assertKnownStacks(profile);
    assert.ok(profile.count(/^C[12] Compiler[^;]*;(?!\[trunc).*;thread_native_entry;/) > 0);
    profile.assertShare(";[java-jit];", 0, 0.05);
    assert.match(profile.stderr, /set JAVA_TOOL_OPTIONS/);
    assert.equal(remedies(profile), "");
    assert.ok(!existsSync(mapOf(profile.stdout)));
  });

  test("Ctrl-C under a script still gives names", async () => {
    const file = join(scratch(), "test.hearth");
    const script = `require("child_process").spawn("java", process.argv.slice(1), { stdio: "inherit" })`;
    const command = [process.execPath, "-e", script, "--", ...hot, "60000"];
    const running = start(hearthPath, ["record", "-o", file, ...command], { detached: true });
    await running.waitFor("stdout", /\d+\n/);
    process.kill(-running.child.pid, "SIGINT");
    await running.exited;
    assert.ok(new Profile(file).count(";Interpreter;") > 0);
    assert.ok(!existsSync(mapOf(running.stdout)));
  });

  test("attaching names the missing flags, and jcmd gives the names", async (context) => {
    const { pid, record } = await attachTo(context, "java", [...hot, "60000"]);
    const advice = remedies(record());
    assert.ok(advice.includes(`jcmd ${pid} Compiler.perfmap`), advice);
    assert.match(advice, /-XX:\+PreserveFramePointer/);
    check("jcmd", [pid, "Compiler.perfmap"]);
    assert.ok(record().share(/;Hot\.(leaf|dispatching|copying|hashing);/) > 0.5);
  });
});

test("a Python that is too old to name its functions is told by its file's name", () => {
  let program = compile("split.c");
  const isTooOld = {
    "python2.7": true,
    "python3.9": true,
    "python3.11": true,
    "python3.12": false,
    "python3-config": false,
  };
  for (const [name, expected] of Object.entries(isTooOld)) {
    const renamed = join(scratch(), name);
    renameSync(program, renamed);
    program = renamed;
    const { stderr } = record([program, "100"]);
    assert.equal(/Python before 3\.12 cannot name/.test(stderr), expected, `${name}: ${stderr}`);
  }
});

const python = newPython();

describe("Python", { skip: !python && "needs Python 3.12 or later, or micromamba" }, () => {
  const hot = copyOfWorkload("hot.py");

  test("Python and C frames alternate, also in a forked child", () => {
    const profile = record([python, hot, "300", "fork"]);
    profile.assertWhole();
    const path = "<module> hot\\.py;.*;outer;.*;Sorter\\.middle;.*;leaf";
    assertMostly(profile, /;leaf;/, fromStart(`.*;${path}`));
    assert.ok(profile.share(";leaf;") > 0.5);
    assert.equal(profile.frames().find(({ name }) => name === "leaf").file, hot);
    assert.match(profile.stderr, /set PYTHONPERFSUPPORT/);
    const maps = Object.keys(profile.info.facts).filter((key) => key.startsWith("jit_file:"));
    assert.equal(maps.length, 2);
    for (const key of maps) assert.ok(!existsSync(key.slice("jit_file:".length)), key);
  });

  test("a failure that the set-up may have caused is explained", () => {
    const script =
      "import sys; sys.setrecursionlimit(10**6); f = lambda n: n and f(n - 1); f(10**5)";
    const recording = ["record", "-o", join(scratch(), "test.hearth")];
    const failed = hearth([...recording, python, "-c", script]);
    assert.match(failed.stderr, /if Python raised RecursionError, use --no-jit-setup/);
    assert.equal(hearth([...recording, "--no-jit-setup", python, "-c", script]).status, 0);
  });

  test("attaching names the missing flag", async (context) => {
    const profile = (await attachTo(context, python, [hot, "60000"])).record();
    profile.assertWhole();
    assert.match(profile.stderr, /Python wrote no names.* -X perf/);
  });
});
