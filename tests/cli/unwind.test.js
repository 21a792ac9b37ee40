// Each kind of stack that unwinders get wrong, on a small program whose stacks are known.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import {
  check,
  compile,
  hearthOk,
  lacks,
  lacksToBuild,
  ordinaryUser,
  rootUser,
  scratch,
  workloadPath,
} from "../support/hearth.js";
import { fromStart, IN_GO_SIGNAL_HANDLER, record } from "../support/profile.js";
import { HARD_STACK_FLAGS, hardStacks } from "../support/stacks.js";

const asUser = (...command) => record(command, ordinaryUser.options);
const notX86 = process.arch !== "x64" && "needs x86-64";

for (const compiler of ["gcc", "clang"]) {
  const skip = lacks(compiler);
  const program = !skip && compile("hard_stacks.c", HARD_STACK_FLAGS, compiler);
  for (const [kind, path] of Object.entries(hardStacks)) {
    test(`${kind} from ${compiler}`, { skip }, () =>
      asUser(program, kind).assertPath("leaf", path),
    );
  }
}

const program = compile("hard_stacks.c", HARD_STACK_FLAGS);

test("the running process's vDSO", () => {
  const profile = asUser(program, "in_vdso");
  assert.ok(profile.count(/;in_vdso;[^;]*clock_gettime;[^;]+;/) >= 20);
  assert.equal(profile.count(/;\[truncated\];.*clock_gettime/), 0);
  profile.assertPath("in_vdso", fromStart("main;in_vdso"));
});

test("a vfork parent that is sampled in the kernel", { skip: rootUser.skip }, () => {
  const profile = record([
    "-e",
    "cpu-clock",
    "-F",
    "5000",
    "sh",
    "-c",
    "for i in $(seq 300); do /bin/true; done",
  ]);
  profile.assertComplete(0.97);
  profile.assertPath("kernel_clone", /;__libc_start_main;.*;kernel_clone;/, 3);
});

test("a large frame with untouched pages is truncated only until hearth has read them", () => {
  const { file } = asUser(program, "in_untouched_frame");
  const outcomes = hearthOk(["script", "-i", file, "-F", "ip,sym"])
    .stdout.split("\n\n")
    .filter((stack) => stack.includes(" burn\n"))
    .map((stack) => (/ in_untouched_frame\n.* main\n[\s\S]* _start$/.test(stack) ? "c" : "t"));
  assert.match(outcomes.join(""), /^t*c{20,}$/);
});

test("a stack beyond the copy is truncated, never given a root", () => {
  for (const [kind, outermost, reason] of [
    ["in_huge_frame", "in_huge_frame", "copy_limit"],
    ["in_endless_recursion", "(recurse;){500,}recurse", "copy_limit"],
    ["in_signal_stack", "interrupted;[^;]+;handler", "signal_stack"],
  ]) {
    const profile = asUser(program, kind);
    profile.assertPath("leaf", new RegExp(`^hard_stacks;\\[truncated\\];${outermost};burn;leaf;`));
    assert.ok(profile.quality("truncated").reasons[reason] > 0.5);
    assert.match(profile.stderr, /\[truncated\]/);
  }
});

test("frame pointers carry a stack past the copy, as far as they are proven", {
  skip: notX86,
}, () => {
  const framed = compile("hard_stacks.c", [...HARD_STACK_FLAGS, "-fno-omit-frame-pointer"]);
  // It reaches the root only where libc has frame pointers too.
  const path = /^hard_stacks;(\[truncated\]|_start;[^;]+);[^;]+;main;in_huge_frame;burn;leaf;/;
  asUser(framed, "in_huge_frame").assertPath("leaf", path);
});

const NARROW = ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"];
test("a 32-bit program", { skip: lacksToBuild(NARROW) }, () => {
  const built = compile("hard_stacks.c", [...HARD_STACK_FLAGS, ...NARROW]);
  for (const kind of ["in_expression", "in_signal"]) {
    asUser(built, kind).assertPath("leaf", hardStacks[kind]);
  }
});

for (const [name, flags] of Object.entries({
  "with DWARF": [],
  stripped: ["-ldflags=-s -w"],
  "stripped and position-independent": ["-buildmode=pie", "-ldflags=-s -w"],
})) {
  test(`Go, ${name}`, { skip: lacks("go") }, () => {
    const built = join(scratch(), "churn");
    check("go", ["build", ...flags, "-o", built, workloadPath("churn.go")]);
    const profile = asUser(built, "1");
    profile.assertComplete(0.98);
    profile
      .without(IN_GO_SIGNAL_HANDLER)
      .assertPath("main.hot", /^churn;runtime.goexit;(main.main.[^;]+;)?main.worker;main.hot;/);
    assert.ok(profile.count(";runtime.gcDrain;") > 0);
    assert.ok(profile.quality("unnamed").share < 0.01);
    assert.equal(
      profile.frames().find(({ name }) => name === "main.hot").file,
      workloadPath("churn.go"),
    );
  });
}
