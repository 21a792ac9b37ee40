// Precompiled code that a runtime maps from a .dll.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compile, scratch } from "../support/hearth.js";
import { assertWarning, warnings } from "../support/names.js";
import { record } from "../support/profile.js";

function recordAssembly(...args) {
  const profile = record([compile("mapped_assembly.c"), join(scratch(), "Lib.dll"), ...args]);
  rmSync(profile.stdout.trim());
  return profile;
}

test("the perf map names the code of an assembly", () => {
  const profile = recordAssembly();
  profile.assertShare(";Lib.Text::Scan;", 1, 0.15);
  assert.deepEqual(warnings(profile), []);
});

test("code that the map lacks stays under its assembly, and the notice says why", () => {
  const profile = recordAssembly("unnamed");
  profile.assertShare(";Lib.dll+0x", 1, 0.15);
  assertWarning(profile, /runtime did not name it/);
});
