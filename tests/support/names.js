// For the tests of names, which mostly profile tests/workloads/named.c.
import assert from "node:assert/strict";
import { mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { check, compile, scratch } from "./hearth.js";
import { fromStart } from "./profile.js";

export const buildId = (file) => /Build ID: (\w+)/.exec(check("readelf", ["-n", file]).stdout)[1];

/** Builds named.c and strips it. Its debug file is in a folder of its own. */
export function stripped(flags = []) {
  const program = compile("named.c", ["-O2", "-g", "-Wl,--build-id", ...flags]);
  const debug = join(scratch(), "named.debug");
  check("objcopy", ["--only-keep-debug", program, debug]);
  check("strip", [program]);
  return { program, debug };
}

export function moveTo(file, path) {
  mkdirSync(dirname(path), { recursive: true });
  renameSync(file, path);
}

export const warnings = (profile) =>
  profile.info.notices.filter(({ kind }) => kind === "module").map(({ text }) => text);

export function assertWarning(profile, pattern) {
  assert.equal(warnings(profile).length, 1, warnings(profile).join("\n"));
  assert.match(warnings(profile)[0], pattern);
}

/** With symbols and with inline frames. */
export function assertNamed(profile) {
  profile.assertShare(fromStart("main;exported;hidden;inner"), 0.5, 0.15);
  assert.deepEqual(warnings(profile), []);
}

export function assertSymbolsOnly(profile) {
  profile.assertShare(/;main;exported;hidden;$/, 0.5, 0.15);
}

export function assertUnnamed(profile) {
  profile.assertShare(/;named\+0x\w+;$/, 1, 0.15);
}
