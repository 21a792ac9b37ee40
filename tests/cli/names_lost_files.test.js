// Binaries that are gone, changed, elsewhere or corrupt.
import assert from "node:assert/strict";
import {
  copyFileSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import {
  check,
  compile,
  hearthOk,
  lacks,
  lacksNamespaces,
  ordinaryUser,
  rootUser,
  scratch,
  start,
} from "../support/hearth.js";
import {
  assertNamed,
  assertSymbolsOnly,
  assertUnnamed,
  assertWarning,
  stripped,
  warnings,
} from "../support/names.js";
import { Profile, record } from "../support/profile.js";

const library = (flags = []) => compile("named.c", ["-O2", "-g", "-shared", "-fPIC", ...flags]);
const caller = compile("call_library.c", ["-O2", "-ldl"]);

async function attachAfter(file, change, user) {
  const running = start(caller, [file], user.options);
  await running.waitFor("stdout", /loaded/);
  change();
  try {
    return record(["-F", "4000", "-p", `${running.child.pid}`, "--duration", "0.6"], user.options);
  } finally {
    await running.stop("SIGKILL");
  }
}

test("a program that is deleted while it runs keeps its names", () => {
  const script = '"$0" 250 & sleep 0.3; rm "$0"; wait';
  assertNamed(record(["sh", "-c", script, compile("named.c")], ordinaryUser.options));
});

test("a brief program that is removed at once keeps its names, as root too", {
  skip: rootUser.skip,
}, () => {
  const isNamed = () =>
    record(["sh", "-c", '"$0" 25; rm "$0"', compile("named.c")]).count(";exported;hidden;") > 0;
  // A busy machine may keep the recorder off the CPU for all of one run.
  assert.ok(isNamed() || isNamed() || isNamed());
});

test("a program that is overwritten between two runs gets the names of each", () => {
  const other = compile("named.c", ["-O2", "-g", "-Dhidden=renamed"]);
  const profile = record([
    "sh",
    "-c",
    '"$0" 150; sleep 0.5; cat "$1" >"$0"; "$0" 150',
    compile("named.c"),
    other,
  ]).plainNames();
  profile.assertShare(";exported;hidden;", 0.25, 0.1);
  profile.assertShare(";exported;renamed;", 0.25, 0.1);
});

for (const linker of ["bfd", "lld"]) {
  test(`a library from ${linker} replaced before an attach is read from memory`, {
    skip: lacks(`ld.${linker}`),
  }, async () => {
    const flags = [`-fuse-ld=${linker}`, "-Wl,--build-id"];
    const [file, original, next] = [
      library(flags),
      join(scratch(), "kept"),
      library(["-Dexported=wrong"]),
    ];
    copyFileSync(file, original);
    const profile = await attachAfter(file, () => renameSync(next, file), ordinaryUser);
    profile.assertComplete();
    profile.assertShare(/;main;exported;named\+0x\w+;$/, 0.5, 0.2);
    assertWarning(profile, /only its exported names/);
    hearthOk(["symbolize", "-i", profile.file, original]);
    const named = new Profile(profile.file);
    named.assertShare(";main;exported;hidden;inner;", 0.5, 0.2);
    assert.deepEqual(warnings(named), []);
  });
}

test("root reads a deleted library in full", { skip: rootUser.skip }, async () => {
  const file = library();
  const profile = await attachAfter(file, () => rmSync(file), rootUser);
  profile.assertShare(";main;exported;hidden;inner;", 0.5, 0.2);
});

test("a program in its own mount and pid namespaces", { skip: lacksNamespaces() }, () => {
  const [real, decoy] = [compile("named.c"), compile("named.c", ["-O2", "-Dhidden=decoy"])];
  const script = 'mount --bind "$0" "$1" && "$2" 200';
  const inside = ["sh", "-c", script, dirname(real), dirname(decoy), decoy];
  assertNamed(record(["unshare", "--mount", "--pid", "--fork", ...inside]));
});

test("a program and its debug file in a chroot", { skip: rootUser.skip }, () => {
  const { program, debug } = stripped(["-static"]);
  check("objcopy", [`--add-gnu-debuglink=${debug}`, program]);
  renameSync(debug, `${program}.debug`);
  assertNamed(record(["chroot", dirname(program), "/named", "200"]));
});

function overwriteSection(file, name, skipped = 0) {
  const pattern = new RegExp(`\\] \\${name} +\\w+ +\\w+ (\\w+) (\\w+)`);
  const [, offset, size] = pattern
    .exec(check("readelf", ["-SW", file]).stdout)
    .map((hex) => Number.parseInt(hex, 16));
  writeFileSync(file, readFileSync(file).fill(0xfe, offset + skipped, offset + size));
}

test("a binary that is truncated keeps its stacks and its exported names", () => {
  const program = compile("named.c", ["-O2", "-g", "-Wl,--export-dynamic"]);
  truncateSync(program, readFileSync(program).length - 3000);
  const profile = record([program]);
  assertWarning(profile, /it is truncated/);
  profile.assertShare(/;main;exported;named\+0x\w+;$/, 0.5, 0.15);
});

test("a debug file that is truncated is reported", () => {
  const { program, debug } = stripped();
  truncateSync(debug, 3000);
  const profile = record(["--debug-dir", dirname(debug), program]);
  assertWarning(profile, /debug file is truncated/);
  assertUnnamed(profile);
});

for (const [section, skipped] of [
  [".debug_info", 0],
  [".debug_info", 60],
  [".debug_abbrev", 0],
  [".debug_line", 0],
]) {
  test(`${section} that is corrupt from byte ${skipped} gives one warning`, () => {
    const program = compile("named.c");
    overwriteSection(program, section, skipped);
    const profile = record([program]);
    assertWarning(profile, /DWARF is corrupt/);
    if (section !== ".debug_line") assertSymbolsOnly(profile);
  });
}

test("compressed DWARF that is corrupt gives one warning", () => {
  const program = compile("named.c", ["-O2", "-g", "-gz"]);
  overwriteSection(program, ".debug_info", 40);
  const profile = record([program]);
  assertWarning(profile, /DWARF is corrupt/);
  assertSymbolsOnly(profile);
});

test("sections without names give one warning, and the stacks stay whole", () => {
  const program = compile("named.c");
  overwriteSection(program, ".shstrtab");
  const profile = record([program]);
  assertWarning(profile, /section headers are corrupt/);
  assertSymbolsOnly(profile);
});

test("a binary with several faults still gives one warning", () => {
  const program = compile("named.c");
  overwriteSection(program, ".debug_info");
  overwriteSection(program, ".strtab");
  const profile = record([program]);
  assertWarning(profile, /symbol table is corrupt/);
  assertUnnamed(profile);
});
