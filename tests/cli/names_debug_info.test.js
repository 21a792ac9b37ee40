// Every way in which toolchains store names.
import assert from "node:assert/strict";
import { copyFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import {
  check,
  compile,
  hearth,
  lacks,
  lacksToBuild,
  run,
  scratch,
  workloadPath,
} from "../support/hearth.js";
import {
  assertNamed,
  assertSymbolsOnly,
  assertUnnamed,
  assertWarning,
  buildId,
  moveTo,
  stripped,
  warnings,
} from "../support/names.js";
import { IN_GO_SIGNAL_HANDLER, Profile, record } from "../support/profile.js";

test("a stripped binary has one frame a function, and none takes a neighbour's name", () => {
  const program = compile("named.c", ["-O2", "-Wl,--export-dynamic", "-fno-toplevel-reorder"]);
  const start = /^0*(\w+) t hidden$/m.exec(check("nm", [program]).stdout)[1];
  check("strip", [program]);
  const profile = record([program]);
  profile.assertShare(`;main;exported;named+0x${start};`, 0.5, 0.15);
  assert.match(
    profile.quality("unnamed").remedy,
    /--debug-dir.*saved profile.*symbolize --debuginfod/,
  );
});

test("--debug-dir finds files by build ID, in a tree or under any name", () => {
  const { program, debug } = stripped();
  assertNamed(record(["--debug-dir", scratch(), "--debug-dir", dirname(debug), program]));
  const [tree, id] = [scratch(), buildId(program)];
  moveTo(debug, join(tree, ".build-id", id.slice(0, 2), `${id.slice(2)}.debug`));
  assertNamed(record(["--debug-dir", tree, program]));
});

test("--symfs finds the unstripped twin of a binary", () => {
  const { program, debug } = stripped();
  const root = scratch();
  moveTo(debug, join(root, program));
  assertNamed(record(["--symfs", root, program]));
});

test("a folder that does not exist is a usage error", () => {
  for (const command of ["record", "run", "symbolize"]) {
    for (const flag of ["--symfs", "--debug-dir"]) {
      const rest = command === "symbolize" ? [] : ["true"];
      const { status, stderr } = hearth([command, flag, "/no/such", ...rest]);
      assert.equal(status, 2);
      assert.match(stderr, new RegExp(`${flag}: .*/no/such`));
    }
  }
});

for (const id of ["sha1", "none"]) {
  test(`a debuglink is followed unless it is stale, with build ID ${id}`, () => {
    const { program, debug } = stripped([`-Wl,--build-id=${id}`]);
    check("objcopy", [`--add-gnu-debuglink=${debug}`, program]);
    const place = join(dirname(program), ".debug", "named.debug");
    moveTo(debug, place);
    assertNamed(record([program]));
    moveTo(stripped([`-Wl,--build-id=${id}`, "-O1"]).debug, place);
    const profile = record([program]);
    assertUnnamed(profile);
    assertWarning(profile, /debug file is from another build/);
  });
}

for (const method of ["zlib", "zlib-gnu", "zstd"]) {
  test(`DWARF compressed with ${method}`, (t) => {
    const program = compile("named.c");
    if (run("objcopy", [`--compress-debug-sections=${method}`, program]).status !== 0) {
      return t.skip(`needs an objcopy with ${method}`);
    }
    assertNamed(record([program]));
  });
}

test("dwz's shared file is found by path or build ID, never a FIFO", { skip: lacks("dwz") }, () => {
  const program = compile("named.c");
  const shared = join(dirname(program), "shared.debug");
  copyFileSync(program, `${program}2`);
  check("dwz", ["-m", shared, "-r", program, `${program}2`]);
  assertNamed(record([program]));
  const elsewhere = scratch();
  moveTo(shared, join(elsewhere, "renamed"));
  check("mkfifo", [shared]);
  assertNamed(record(["--debug-dir", elsewhere, program]));
  const profile = record([program]);
  assertWarning(profile, /dwz/);
  assertSymbolsOnly(profile);
});

test("dwz's shared file in the form of DWARF 5", { skip: lacks("dwz") }, (t) => {
  if (!/--dwarf-5/.test(run("sh", ["-c", "dwz --help 2>&1"]).stdout))
    return t.skip("needs dwz 0.14");
  const program = compile("named.c");
  copyFileSync(program, `${program}2`);
  check("dwz", ["--dwarf-5", "-m", `${program}.shared`, program, `${program}2`]);
  assertNamed(record([program]));
});

for (const compiler of ["gcc", "clang"]) {
  const skip = lacks(compiler);
  for (const version of [4, 5]) {
    test(`split DWARF ${version} from ${compiler}`, { skip }, () => {
      const object = compile(
        "named.c",
        ["-c", "-O2", `-gdwarf-${version}`, "-gsplit-dwarf"],
        compiler,
      );
      const [folder, program] = [dirname(object), join(scratch(), "named")];
      check(compiler, [object, "-o", program]);
      assertNamed(record([program]));
      const dwo = join(
        folder,
        readdirSync(folder).find((name) => name.endsWith(".dwo")),
      );
      rmSync(dwo);
      check("mkfifo", [dwo]);
      const profile = record([program]);
      assertWarning(profile, /\.dwo files are missing/);
      assertSymbolsOnly(profile);
    });
  }

  test(`LTO from ${compiler}`, { skip: skip || (compiler === "clang" && lacks("ld.lld")) }, () => {
    const linker = compiler === "clang" ? ["-fuse-ld=lld"] : [];
    const profile = record([compile("named.c", ["-O2", "-g", "-flto", ...linker], compiler)]);
    profile.assertShare(";exported;hidden;inner;", 0.5, 0.15);
  });

  test(`inlined and out-of-line copies from ${compiler} are one function`, { skip }, () => {
    const cxx = compiler === "gcc" ? "g++" : "clang++";
    const profile = record([compile("two_copies.cpp", ["-O2", "-g"], cxx)]);
    profile.assertShare(";main;(anonymous namespace)::both;", 1, 0.15);
    assert.equal(profile.frames().filter(({ name }) => name.endsWith("both")).length, 1);
  });

  test(`lambdas from ${compiler} have no parameter lists`, { skip }, () => {
    const profile = record([
      compile("lambdas.cpp", ["-O2", "-g"], compiler === "gcc" ? "g++" : "clang++"),
    ]);
    profile.assertShare(
      /;Job::run;apply<Job::run::[^;]+>;Job::run::[^;]+::operator\(\);/,
      0.5,
      0.15,
    );
    profile.assertShare(/;main;apply<main::[^;]+>;main::[^;]+::operator\(\);/, 0.5, 0.15);
    assert.doesNotMatch(profile.folded, /\((int|long)/);
  });
}

test("a unit that .debug_aranges leaves out, as it does clang's", () => {
  const object = compile("named.c", ["-c", "-O2", "-g"]);
  check("objcopy", ["--remove-section=.debug_aranges", object]);
  const program = compile("stubs.c", ["-O2", "-g", "-Dmain=unused", object]);
  assert.match(check("readelf", ["-SW", program]).stdout, /\.debug_aranges/);
  assertNamed(record([program]));
});

for (const [name, flags] of [
  ["with DWARF", []],
  ["stripped", ["-ldflags=-s -w"]],
]) {
  test(`Go names stay as they are, ${name}`, { skip: lacks("go") }, () => {
    const program = join(scratch(), "methods");
    check("go", ["build", ...flags, "-o", program, workloadPath("methods.go")]);
    const profile = record([program]).without(IN_GO_SIGNAL_HANDLER);
    profile.assertPath("main.(*tree).clone", ";runtime.main;main.main;main.(*tree).clone;");
    assert.deepEqual(warnings(profile), []);
    assert.equal(
      profile.frames().find(({ name }) => name.endsWith("tree).clone")).file,
      workloadPath("methods.go"),
    );
  });
}

test(".gnu_debugdata names the functions that it lists", { skip: lacks("xz") }, () => {
  const { program, debug } = stripped();
  check("objcopy", ["-S", "--keep-symbol=hidden", debug]);
  check("xz", [debug]);
  check("objcopy", [`--add-section=.gnu_debugdata=${debug}.xz`, program]);
  const profile = record([program]);
  profile.assertShare(/;named\+0x\w+;hidden;$/, 0.5, 0.15);
  profile.assertShare(/;named\+0x\w+;$/, 0.5, 0.15);
  writeFileSync(debug, "not xz");
  check("objcopy", [`--update-section=.gnu_debugdata=${debug}`, program]);
  assertWarning(record([program]), /gnu_debugdata is corrupt/);
});

for (const [name, flags] of [
  ["64-bit", []],
  ["32-bit", ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"]],
]) {
  const skip = lacksToBuild(flags);
  test(`the vDSO of a ${name} program is read`, { skip }, () => {
    const profile = record([compile("read_clock.c", ["-O2", ...flags])]);
    assert.deepEqual(warnings(profile), []);
    assert.ok(profile.count(/;main;.*clock_gettime/) >= 50);
    assert.equal(profile.count(/;\[truncated\];.*(clock_gettime|vdso)/), 0);
    // In a 32-bit vDSO, two exported functions share their code, which therefore has no name.
    if (flags.length > 0) return;
    const inUser = new Profile(profile.file, ["--no-kernel"]);
    const named = inUser.count(/;clock_gettime;__(vdso|kernel)_clock_gettime;/);
    assert.ok(named >= 20);
    assert.equal(inUser.count(/;clock_gettime;[^;]+;/), named);
  });
}
