// Each kind of stack that unwinders get wrong, on a small program whose stacks are known.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import {
  check,
  compile,
  lacks,
  lacksToBuild,
  ordinaryUser,
  rootUser,
  scratch,
  workloadPath,
} from "../support/hearth.js";
import { fromStart, record } from "../support/profile.js";
import {
  assertCodeWithoutCfi,
  buildWithoutCfi,
  HARD_STACK_FLAGS,
  hardStacks,
  NO_TABLES,
} from "../support/stacks.js";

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

test("the vDSO and PLT stubs", () => {
  const vdso = asUser(program, "in_vdso");
  vdso.assertWhole(0.98);
  vdso.assertShare(fromStart("main;in_vdso;[^;]*clock_gettime[^;]*"), 1, 0.15);
  const plt = asUser(program, "in_plt");
  plt.assertShare(fromStart("main;in_plt"), 1, 0.02);
  assert.ok(plt.count(/;in_plt;[^;]+;$/) > plt.count(";labs;"), "no sample fell in a stub");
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
  profile.assertWhole(0.97);
  profile.assertPath("kernel_clone", /;__libc_start_main;.*;kernel_clone;/, 3);
});

test("a large frame with untouched pages is whole after the first few samples", () => {
  asUser(program, "in_untouched_frame").assertShare(
    fromStart("main;in_untouched_frame;burn"),
    1,
    0.35,
  );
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

for (const linker of ["bfd", "gold", "lld", "mold"]) {
  for (const kind of [["-pie", "-fPIE"], ["-no-pie"], ["-static"]]) {
    const flags = [...HARD_STACK_FLAGS, `-fuse-ld=${linker}`, ...kind];
    test(`${linker} ${kind[0]}`, { skip: lacksToBuild(flags) }, () => {
      const profile = asUser("-F", "3000", compile("hard_stacks.c", flags), "in_plt");
      profile.assertShare(fromStart("main;in_plt"), 1, 0.01);
    });
  }
}

for (const [name, flags] of Object.entries({
  "a static PIE": ["-static-pie"],
  ".eh_frame without its header": ["-Wl,--no-eh-frame-hdr"],
  ".debug_frame only": ["-g", ...NO_TABLES],
  "a 32-bit program": ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"],
})) {
  test(name, { skip: lacksToBuild(flags) }, () => {
    const built = compile("hard_stacks.c", [...HARD_STACK_FLAGS, ...flags]);
    for (const kind of ["in_expression", "in_signal"]) {
      asUser(built, kind).assertPath("leaf", hardStacks[kind]);
    }
  });
}

const noDecoder = !notX86 && lacksToBuild(["-lZydis"]) && "needs hearth built with Zydis";
for (const flags of [["-O2"], ["-O2", "-fno-omit-frame-pointer"], ["-O0"]]) {
  test(`code without CFI, built with ${flags.join(" ")}`, { skip: noDecoder }, () => {
    assertCodeWithoutCfi(asUser(buildWithoutCfi("gcc", flags)));
  });
}

test("assembly that realigns its stack and keeps data in the frame pointer", {
  skip: notX86 || noDecoder,
}, () => {
  const profile = asUser(compile("realigned_assembly.c", ["-O2", "-fno-omit-frame-pointer"]));
  for (const leaf of ["reloads_sp", "reloads_sp_and_fp"]) {
    profile.assertPath(leaf, fromStart(`main;framed;${leaf}`), 10);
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
    profile.assertWhole(0.98);
    profile.assertPath(
      "main.hot",
      /^churn;runtime.goexit;(main.main.[^;]+;)?main.worker;main.hot;/,
    );
    assert.ok(profile.count(";runtime.gcDrain;") > 0);
    assert.ok(profile.quality("unnamed").share < 0.01);
    assert.equal(
      profile.frames().find(({ name }) => name === "main.hot").file,
      workloadPath("churn.go"),
    );
  });
}
