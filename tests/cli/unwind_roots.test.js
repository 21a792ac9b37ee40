// A stack is whole only on proof, and is not called cut where there is proof.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  check,
  compile,
  lacks,
  lacksDisassembler,
  ordinaryUser,
  start,
} from "../support/hearth.js";
import { fromStart, record } from "../support/profile.js";
import { hotJava } from "../support/runtimes.js";
import { HARD_STACK_FLAGS } from "../support/stacks.js";

const asUser = (...command) => record(command, ordinaryUser.options);
const skip = (process.arch !== "x64" && "needs x86-64") || lacksDisassembler();
const oddReturns = !skip && compile("odd_returns.c", ["-O2"]);

test("assembly with a false return address is truncated, with that reason", { skip }, () => {
  const profile = asUser(oddReturns, "finish");
  // A sample at a function's first or last instruction has its true caller.
  for (const name of ["replaces", "replaces_bare", "pops", "moves_sp"]) {
    const either = `^odd_returns;(\\[truncated\\]|_start;.*;main;call_often);${name};`;
    profile.assertPath(name, new RegExp(either), 10);
  }
  assert.ok(profile.quality("truncated").reasons.bad_return > 0.5);
  for (const name of ["pushes", "reserves"]) {
    profile.assertPath(name, fromStart(`main;call_often;${name}`), 10);
  }
});

for (const [word, root] of Object.entries({
  zero: "",
  function: "clean_up;",
  finish: "make_context;",
  garbage: "\\[truncated\\];",
})) {
  test(`a coroutine that is entered with a return address of: ${word}`, { skip }, () => {
    const path = new RegExp(`^odd_returns;${root}first_function;`);
    asUser(oddReturns, word, "coroutine").assertPath("first_function", path);
  });
}

for (const linking of [[], ["-static"]]) {
  const name = linking.length ? "static" : "dynamic";
  test(`the threads of a ${name} musl program`, { skip: skip || lacks("musl-gcc") }, () => {
    const program = compile("main_and_thread.c", ["-O2", ...linking], "musl-gcc");
    const profile = asUser(program);
    profile.assertPath("in_main", fromStart("main;in_main"));
    profile.assertPath("in_thread", /^[^;]+;(__clone|clone|libc[^;]+);[^;]+;in_thread;/);
    check("strip", [program]);
    asUser(program).assertComplete(0.97);
  });
}

test("a handler on an alternate stack is not blamed on depth", () => {
  const program = compile("hard_stacks.c", [...HARD_STACK_FLAGS, "-fno-omit-frame-pointer"]);
  const profile = asUser(program, "in_signal_stack");
  profile.assertPath("leaf", /^hard_stacks;(\[truncated\]|_start);.*;handler;burn;leaf;/);
  const { share, reasons, remedy } = profile.quality("truncated");
  assert.ok(share - reasons.signal_stack < 0.05);
  assert.doesNotMatch(remedy ?? "", /frame-pointer|--call-graph/);
});

test("a JVM without frame pointers skips no frame", { skip: skip || lacks("javac") }, () => {
  // The register then leads from the compiled `middle` past the interpreted `main`.
  const flags = ["CompileCommand=compileonly,Hot::middle", "CompileThresholdScaling=0.01"];
  const options = flags.map((flag) => `-XX:${flag}`);
  const profile = asUser("java", "-Xbatch", ...options, ...hotJava(), "1200");
  const underMiddle = profile.count(/^[^;]*;(?!\[trunc).*;Hot\.middle;/);
  assert.ok(underMiddle >= 20);
  assert.equal(profile.count(";Hot.main;Hot.middle;"), underMiddle);
});

const remapping = process.arch === "x64" && compile("remapped_text.c", ["-O2"]);
const skipRemapping = !remapping && "needs x86-64";

test("code that is moved onto anonymous pages keeps its names", { skip: skipRemapping }, () => {
  asUser(remapping, "same", "500").assertShare(fromStart("main;outer;hot_loop"), 1, 0.1);
});

test("so it does with -p, but other code there gets none", { skip: skipRemapping }, async (t) => {
  const running = start(remapping, ["other", "60000"]);
  t.after(() => running.stop("SIGKILL"));
  await running.waitFor("stdout", /remapped/);
  const attached = record(["-F", "2999", "-p", String(running.child.pid), "sleep", "0.5"]);
  for (const profile of [attached, asUser(remapping, "other", "500")]) {
    profile.assertPath("hot_loop", fromStart("main;outer;hot_loop"));
    assert.ok(profile.count(";[jit];") >= 10);
    assert.ok(profile.count(";replaced;") === 0);
  }
});
