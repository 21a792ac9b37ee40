// Unwinds at every instruction of a program, and compares each address with a shadow stack. The
// samples reach hearth as a perf.data. No stack may be truncated unless `mayTruncate` says so.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { check, compile, lacks, lacksDisassembler } from "../support/hearth.js";
import { assertTrueStacks, assertVisited, singleStep } from "../support/single_step.js";
import { NO_TABLES } from "../support/stacks.js";

const NO_CFI = NO_TABLES.join(" ");

/** Builds frame_shapes.c with a command line such as "gcc -O2". */
function build(command) {
  const [compiler, ...flags] = command.split(" ");
  return compile("frame_shapes.c", flags, compiler);
}

function lacksTools(command) {
  const linkers = Array.from(command.matchAll(/-fuse-ld=(\w+)/g), ([, name]) => `ld.${name}`);
  return lacks(command.split(" ")[0], ...linkers);
}

// gcc keeps the way to this function's caller in r10, and only CFI says so.
const REALIGNED = /^\w+:realigns_and_allocates\+/;
// musl's vfork has no CFI, and pops its return address for three instructions.
const MUSL_VFORK = /^[\w.]+:vfork\+(1|6|8);$/;
const IN_LIBRARY = /^(ld-linux|libc|\[vdso)/;
const either = (...patterns) => new RegExp(patterns.map(({ source }) => source).join("|"));

const skip = (process.arch !== "x64" && "needs x86-64") || lacksDisassembler();

describe("every instruction", { skip }, () => {
  for (const [command, mayTruncate] of [
    ["gcc -O0"],
    ["gcc -O2 -falign-functions=1 -Wl,--no-eh-frame-hdr"],
    ["gcc -Os -fno-omit-frame-pointer -fcf-protection -Wl,-z,ibtplt"],
    ["gcc -O3 -fstack-clash-protection -fstack-protector-all -fno-plt"],
    ["gcc -O1 -fuse-ld=gold -no-pie"],
    ["gcc -O2 -fuse-ld=mold"],
    ["gcc -O2 -static-pie"],
    ["clang -O0"],
    ["clang -O2 -fstack-clash-protection -fuse-ld=lld"],
    [`gcc -O2 -g ${NO_CFI}`],
    [`gcc -O0 ${NO_CFI}`, REALIGNED],
    [`gcc -O2 -fstack-protector-all ${NO_CFI}`, REALIGNED],
    [`clang -O2 ${NO_CFI}`],
  ]) {
    test(command, { skip: lacksTools(command) }, () => {
      const capture = singleStep(build(command));
      assertVisited(capture, /:compare\+/, /:nesting_handler\+/, /^\[vdso\]/, /:never_returns\+/);
      if (!/-static|-fno-plt/.test(command)) assertVisited(capture, /^ld-linux/);
      assertTrueStacks(capture, { mayTruncate });
    });
  }

  for (const [command, mayTruncate] of [["gcc -O2"], [`gcc -O2 ${NO_CFI}`, REALIGNED]]) {
    test(`${command}, interrupted by a signal at each one`, () => {
      const capture = singleStep(build(command), "signals");
      const interrupted = capture.samples.filter(({ frames }) =>
        /:handler\+0$/.test(frames[0].place),
      );
      assert.ok(interrupted.some(({ frames }) => /:saves_registers\+0$/.test(frames[2].place)));
      assertTrueStacks(capture, { mayTruncate });
    });
  }

  test("from the dynamic loader's first", () => {
    const capture = singleStep("--loader", build("gcc -O2"), "assembly");
    const start = capture.samples.findIndex(({ frames }) => /shapes:_start/.test(frames[0].place));
    assert.ok(start > 1000);
    // The loader repeats itself, so this keeps one sample of each distinct stack.
    const textOf = ({ frames }) => frames.map(({ text }) => text).join();
    const distinct = new Map(capture.samples.slice(0, start).map((one) => [textOf(one), one]));
    assertTrueStacks({ ...capture, samples: [...distinct.values()] });
  });

  test("without CFI or symbols", () => {
    const program = build(`gcc -O2 ${NO_CFI}`);
    const capture = singleStep(program);
    check("strip", [program]);
    assertTrueStacks(capture, { mayTruncate: REALIGNED });
  });

  test("musl, static, with and without symbols", { skip: lacks("musl-gcc") }, () => {
    const program = build("musl-gcc -O2 -static");
    const capture = singleStep(program);
    assertTrueStacks(capture, { mayTruncate: MUSL_VFORK });
    check("strip", [program]);
    // Code only jumps to this function, so without its symbol nothing shows where it begins.
    assertTrueStacks(capture, { mayTruncate: either(MUSL_VFORK, /^\w+:__libc_start_main\+/) });
  });

  test("musl, from the dynamic loader's first", { skip: lacks("musl-gcc") }, () => {
    // The loader's last instruction runs on the program's stack, and vfork's symbol has no size.
    const mayTruncate = either(MUSL_VFORK, /^libc.so:(__dls3\+\d+|vfork\+0);$/);
    assertTrueStacks(singleStep("--loader", build("musl-gcc -O2")), { mayTruncate });
  });

  test("assembly with no CFI or wrong CFI, and false return addresses", () => {
    // The first two are at the store that saves the stack pointer. The others have moved or
    // overwritten their return address.
    const mayTruncate = either(
      /^\w+:(reloads_sp\+16|reloads_sp_and_fp\+24);$/,
      /^\w+:(replaces\+(8|9|13)|replaces_bare\+[89]|pops\+[2-7]|moves_sp\+[789]);$/,
    );
    assertTrueStacks(singleStep(build("gcc -O2"), "assembly"), { mayTruncate });
  });

  test("a handler on an alternate stack ends at the interrupted function", () => {
    const mayTruncate = /^libc[^;]+;libc[^;]+;(\w+:nesting_handler\+.*)?$/;
    assert.ok(assertTrueStacks(singleStep(build("gcc -O2"), "signal_stack"), { mayTruncate }) > 0);
  });

  test("with only sp and pc, as for a blocked thread", () => {
    // These frames have no fixed size, and a library may keep its frame's address in any register.
    const varying = /^\w+:(allocates|has_varying_array|realigns|realigns_and_allocates)\+/;
    const mayTruncate = either(varying, IN_LIBRARY);
    assertTrueStacks(singleStep(build("gcc -O0")), { blocked: true, mayTruncate });
  });

  test("frame pointers continue a stack past a short copy", () => {
    // The libraries need not keep frame pointers, and may use the register for data.
    const mayTruncate = either(IN_LIBRARY, /;(ld-linux|libc|\[vdso)[^;]+;$/, REALIGNED);
    assertTrueStacks(singleStep(build("gcc -O0")), { copySize: 128, mayTruncate });
  });
});
