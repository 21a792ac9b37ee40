// name@plt, for each way in which linkers lay the stubs out.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { capture, crossCompiler, lacksAarch64, sampler } from "../support/aarch64.js";
import { compile, lacks, scratch, which } from "../support/hearth.js";
import { record } from "../support/profile.js";

function assertStubs(profile, layout) {
  profile.assertShare(/;stubs\+0x\w+;/, 0, 0.01);
  // mold leaves only the resolver's name at the address that the stub's slot refers to.
  assert.ok(profile.count(/;main;pick(ed)?@plt;/) > 0, profile.folded);
  if (layout !== "static") profile.assertPath("abs@plt", ";main;abs@plt;", 1);
}

/** A stub is one instruction, and in some runs the processor takes no interrupt at it. */
function recordUntilStubsAreHit(program, layout, triesLeft = 5) {
  const profile = record(["-F", "5000", program]);
  const stubs = [/;pick(ed)?@plt;/, ...(layout === "static" ? [] : [";abs@plt;"])];
  profile.assertShare(/;stubs\+0x\w+;/, 0, 0.01);
  return stubs.every((stub) => profile.count(stub) > 0) || triesLeft === 1
    ? profile
    : recordUntilStubsAreHit(program, layout, triesLeft - 1);
}

const layouts = {
  lazy: [],
  "bound at start": ["-Wl,-z,now", "-no-pie"],
  IBT: ["-fcf-protection", "-Wl,-z,ibtplt"],
  static: ["-static"],
};
for (const linker of ["bfd", "gold", "lld", "mold"]) {
  for (const [layout, flags] of Object.entries(layouts)) {
    if (layout === "IBT" && (linker !== "bfd" || process.arch !== "x64")) continue;
    test(`stubs from ${linker}, ${layout}`, { skip: lacks(`ld.${linker}`) }, () => {
      const program = compile("stubs.c", ["-O2", "-fno-builtin", `-fuse-ld=${linker}`, ...flags]);
      assertStubs(recordUntilStubsAreHit(program, layout), layout);
    });
  }
}

// This CPU ignores BTI and PAC, which the C library may lack. Unchained, a signal hits any block.
const qemu = ["-cpu", "cortex-a72", "-d", "nochain"];
const aarch64Layouts = { lazy: [], "with BTI and PAC": ["-Wl,-z,force-bti,-z,pac-plt"] };
for (const linker of ["bfd", "lld", "mold"]) {
  for (const [layout, flags] of Object.entries(aarch64Layouts)) {
    if (linker === "mold" && flags.length > 0) continue;
    test(`AArch64 stubs from ${linker}, ${layout}`, {
      skip: lacksAarch64() || lacks(`ld.${linker}`),
    }, () => {
      const tools = scratch(); // a cross compiler does not look on PATH
      if (linker !== "bfd") symlinkSync(which(`ld.${linker}`), join(tools, "ld"));
      const all = ["-O2", "-fno-builtin", "-fno-pie", "-no-pie", `-B${tools}`, ...flags, sampler];
      const profile = capture(...qemu, compile("stubs.c", all, crossCompiler), "600");
      assertStubs(profile, layout);
    });
  }
}
