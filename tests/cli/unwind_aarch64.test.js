// The AArch64 walk, on registers and stacks that cross-compiled programs capture under qemu-user.
import assert from "node:assert/strict";
import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { check, compile, lacks, projectRoot, scratch, workloadPath } from "../support/hearth.js";
import { fromStart, Profile } from "../support/profile.js";
import {
  assertCodeWithoutCfi,
  buildWithoutCfi,
  HARD_STACK_FLAGS,
  hardStacks,
} from "../support/stacks.js";

const compiler = "aarch64-linux-gnu-gcc";
const skip = lacks(compiler, "qemu-aarch64");
const sampler = workloadPath("self_sampler.c");

function capture(...command) {
  const file = join(scratch(), "capture");
  const fd = openSync(file, "w");
  const qemu = ["-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu"];
  check("qemu-aarch64", [...qemu, ...command], { stdio: ["ignore", "ignore", "pipe", fd] });
  closeSync(fd);
  const input = readFileSync(file);
  const replay = join(projectRoot, "build/tests/replay");
  writeFileSync(file, check(replay, [], { input, encoding: "buffer" }).stdout);
  return Object.assign(new Profile(file), { captured: input });
}

const builds = {
  "dynamic, with signed return addresses": ["-mbranch-protection=pac-ret+leaf"],
  "static, with frame pointers": ["-static", "-fno-omit-frame-pointer"],
};
for (const [name, flags] of Object.entries(builds)) {
  const program =
    !skip && compile("hard_stacks.c", [...HARD_STACK_FLAGS, ...flags, sampler], compiler);
  // A child of vfork has no timer, and a coroutine's stack has no top that the sampler knows.
  for (const kind of Object.keys(hardStacks).filter((kind) => !/vfork|coroutine/.test(kind))) {
    test(`${kind}, ${name}`, { skip }, () =>
      capture(program, kind).assertPath("leaf", hardStacks[kind], 10),
    );
  }
  test(`PLT stubs, ${name}`, { skip }, () => {
    const profile = capture(program, "in_plt");
    profile.assertPath("in_plt", fromStart("main;in_plt"), 10);
    assert.equal(profile.count("[truncated]"), 0);
  });
  if (name.includes("signed")) {
    test("the captured return addresses really are signed", { skip }, () => {
      const { captured } = capture(program, "burn");
      let signed = 0;
      for (let at = 8 + Number(captured.readBigUInt64LE(0)); at < captured.length; ) {
        if (captured.readBigUInt64LE(at + 8 + 30 * 8) >> 48n) signed++;
        at += 16 + 33 * 8 + Number(captured.readBigUInt64LE(at + 8 + 33 * 8));
      }
      assert.ok(signed > 5);
    });
  }
}

for (const flags of [["-O2"], ["-O2", "-fomit-frame-pointer"], ["-O0"]]) {
  test(`code without CFI, built with ${flags.join(" ")}`, { skip }, () => {
    assertCodeWithoutCfi(capture(buildWithoutCfi(compiler, flags, [sampler])));
  });
}
