// The AArch64 walk, on registers and stacks that cross-compiled programs capture under qemu-user.
import assert from "node:assert/strict";
import { test } from "node:test";
import { capture, crossCompiler as compiler, lacksAarch64, sampler } from "../support/aarch64.js";
import { compile } from "../support/hearth.js";
import { fromStart } from "../support/profile.js";
import {
  assertCodeWithoutCfi,
  buildWithoutCfi,
  HARD_STACK_FLAGS,
  hardStacks,
} from "../support/stacks.js";

const skip = lacksAarch64();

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
      const { samples } = capture(program, "burn").captured;
      const signed = samples.filter(({ registers }) => registers.readBigUInt64LE(30 * 8) >> 48n);
      assert.ok(signed.length > 5);
    });
  }
}

for (const flags of [["-O2"], ["-O2", "-fomit-frame-pointer"], ["-O0"]]) {
  test(`code without CFI, built with ${flags.join(" ")}`, { skip }, () => {
    assertCodeWithoutCfi(capture(buildWithoutCfi(compiler, flags, [sampler])));
  });
}
