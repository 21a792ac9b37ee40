// Real Node, Java and Python: their stacks with the flags that name their code, and the advice without.
import assert from "node:assert/strict";
import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { whyNotInstalled } from "../support/conda.js";
import {
  check,
  compile,
  hearthPath,
  lacks,
  ordinaryUser,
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

/** Records a runtime that prints its pid, and removes the map that it was asked to write. */
function recordWithMap(args, options = {}) {
  const profile = record(args, { cwd: scratch(), ...options });
  rmSync(mapOf(profile.stdout));
  return profile;
}

describe("Node", () => {
  const node = process.execPath;
  const hot = copyOfWorkload("hot.js");
  const naming = ["--perf-basic-prof", "--interpreted-frames-native-stack"];
  const outOfReach =
    run("sh", ["-c", '"$0" -v', node], ordinaryUser.options).status !== 0 &&
    "needs a Node that an ordinary user may run";

  function assertKnownStacks(profile) {
    profile.assertComplete();
    assertMostly(profile, /;leaf;/, fromStart("node::Start;.*;outer;middle;leaf"));
    assertMostly(profile, /;Builtins_ArrayTimSort;/, /;outer;middle;sorting;Builtins_/);
  }

  for (const user of users) {
    const skip = user.skip || (user === ordinaryUser && outOfReach);
    test(`under a script, as ${user.name}`, { skip }, () => {
      const script = `${node} --no-turbo-inlining ${hot} 700; true`;
      const env = { NODE_OPTIONS: naming.join(" ") };
      const profile = recordWithMap(["sh", "-c", script], { env, ...user.options });
      assertKnownStacks(profile);
      const leaves = profile.frames().filter(({ name }) => name === "leaf");
      assert.deepEqual(
        leaves.map(({ file, line }) => [file, line]),
        [[hot, 3]],
        "all tiers are one function",
      );
      assert.equal(remedies(profile), "");
    });
  }

  test("bytecode handlers sit under their function, also in a stripped Node", () => {
    const stripped = join(scratch(), "node");
    check("strip", ["-o", stripped, node]);
    for (const program of [node, stripped]) {
      const profile = recordWithMap([program, ...naming, "--no-opt", "--no-sparkplug", hot, "400"]);
      profile.assertComplete();
      assertMostly(profile, /;Builtins_(MulSmi|BitwiseOrSmi)Handler;/, /;outer;middle;leaf;Built/);
    }
  });

  test("without flags it writes no file, and is told which to use", () => {
    const cwd = scratch();
    const profile = record([node, hot, "200"], { cwd });
    profile.assertComplete();
    assert.equal(remedies(profile), `Start it with ${naming.join(" ")}.`);
    assert.deepEqual(readdirSync(cwd), []);
    assert.ok(!existsSync(mapOf(profile.stdout)));
  });

  test("its jitdump", () => {
    const flags = ["--perf-prof", "--interpreted-frames-native-stack", "--no-turbo-inlining"];
    assertKnownStacks(record([node, ...flags, hot, "600"], { cwd: scratch() }));
  });

  test("attaching names the missing flags, or uses the map", async (context) => {
    const bare = (await attachTo(context, node, [hot, "60000"])).record();
    bare.assertComplete();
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
  const naming = ["+PreserveFramePointer", "+UnlockDiagnosticVMOptions", "+DumpPerfMapAtExit"].map(
    (flag) => `-XX:${flag}`,
  );
  // Until a method is compiled its frame is the interpreter's.
  const inMain = (...methods) => {
    const path = methods.map((method) => `;(Interpreter|Hot\\.${method})`).join("");
    return `;JavaCalls::call_helper;StubRoutines[^;]*${path}`;
  };

  function assertKnownStacks(profile) {
    profile.assertComplete();
    assertMostly(profile, /;Hot\.leaf;/, new RegExp(`${inMain("main", "middle")};Hot\\.leaf;`));
    const dispatched = "(vtable|itable|Hot\\$\\w+\\.sides)";
    const path = `${inMain("main", "middle", "dispatching")};${dispatched}`;
    assertMostly(profile, new RegExp(`;Hot.*;${dispatched}|;vtable`), new RegExp(path));
  }

  test("names from the map at exit, through stubs and the JVM's own threads", () => {
    const profile = recordWithMap(
      ["java", "-Xmn4m", ...naming, ...hot, "1200"],
      ordinaryUser.options,
    );
    assertKnownStacks(profile);
    assert.ok(profile.count(/^C[12] Compiler[^;]*;(?!\[trunc).*;thread_native_entry;/) > 0);
    profile.assertShare(";[java-jit];", 0, 0.05);
    assert.equal(remedies(profile), "");
  });

  test("without flags it is told those of a JVM, and no command for a process that is gone", () => {
    const profile = record(["java", ...hot, "300"]);
    assert.match(remedies(profile), /-XX:\+DumpPerfMapAtExit/);
    assert.doesNotMatch(profile.stderr, /jcmd|Picked up/);
    assert.ok(!existsSync(mapOf(profile.stdout)));
  });

  test("Ctrl-C under a script still gives names", async () => {
    const file = join(scratch(), "test.hearth");
    const script = `require("child_process").spawn("java", process.argv.slice(1), { stdio: "inherit" })`;
    const command = [process.execPath, "-e", script, "--", ...naming, ...hot, "60000"];
    const running = start(hearthPath, ["record", "-o", file, ...command], { detached: true });
    await running.waitFor("stdout", /\d+\n/);
    process.kill(-running.child.pid, "SIGINT");
    await running.exited;
    rmSync(mapOf(running.stdout));
    assert.ok(new Profile(file).count(";Interpreter;") > 0);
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

test("an interpreter that hides its program's functions is told by its file's name", () => {
  let program = compile("split.c");
  const notices = {
    "python2.7": /Python functions cannot be seen.*from version 3\.12/s,
    "python3.11": /Python functions cannot be seen.*from version 3\.12/s,
    "python3.12": /Python functions cannot be seen.*Start it with -X perf/s,
    "ruby3.1": /Ruby functions cannot be seen/,
    "php-fpm8.2": /PHP functions cannot be seen/,
    "libperl.so.5.36.0": /Perl functions cannot be seen/,
    "libluajit-5.1.so.2": /Lua functions cannot be seen/,
    "python3-config": null,
    luarocks: null,
  };
  for (const [name, expected] of Object.entries(notices)) {
    const renamed = join(scratch(), name);
    renameSync(program, renamed);
    program = renamed;
    const { stderr } = record([program, "100"]);
    if (expected) assert.match(stderr, expected);
    else assert.doesNotMatch(stderr, /cannot be seen/);
  }
});

const python = newPython();

describe("Python", { skip: !python && whyNotInstalled() }, () => {
  const hot = copyOfWorkload("hot.py");

  test("Python and C frames alternate, also in a forked child", () => {
    const profile = record([python, "-X", "perf", hot, "300", "fork"]);
    profile.assertComplete();
    const path = "<module> hot\\.py;.*;outer;.*;Sorter\\.middle;.*;leaf";
    assertMostly(profile, /;leaf;/, fromStart(`.*;${path}`));
    assert.ok(profile.share(";leaf;") > 0.5);
    assert.equal(profile.frames().find(({ name }) => name === "leaf").file, hot);
    assert.equal(remedies(profile), "");
    const maps = Object.keys(profile.info.facts).filter((key) => key.startsWith("jit_file:"));
    assert.equal(maps.length, 2);
    for (const key of maps) rmSync(key.slice("jit_file:".length));
  });

  test("deep recursion on a small thread stack runs as it does alone", () => {
    const script = `import threading
threading.stack_size(1 << 17)
count = lambda n: n and 1 + count(n - 1)
threading.Thread(target=lambda: print(count(800))).start()`;
    assert.equal(record([python, "-c", script]).stdout, "800\n");
  });

  test("attaching names the missing flag", async (context) => {
    const profile = (await attachTo(context, python, [hot, "60000"])).record();
    profile.assertComplete();
    assert.match(profile.stderr, /Python functions cannot be seen.* -X perf/s);
  });
});
