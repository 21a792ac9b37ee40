// Finds the runtimes that generate code, and prepares their workloads.
import assert from "node:assert/strict";
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { check, scratch, workloadPath } from "./hearth.js";
import { record } from "./profile.js";

/** Copies a script to where any user can read it and the project's package.json does not apply. */
export function copyOfWorkload(name) {
  const path = join(scratch(), name);
  copyFileSync(workloadPath(name), path);
  return path;
}

/** Compiles Hot.java and returns the arguments with which `java` runs it. */
export function hotJava() {
  const folder = scratch();
  check("javac", ["-d", folder, workloadPath("Hot.java")]);
  return ["-cp", folder, "Hot"];
}

export const mapOf = (stdout) => `/tmp/perf-${Number.parseInt(stdout, 10)}.map`;
export const remedies = (profile) => profile.info.notices.map(({ remedy }) => remedy).join("\n");

/** Nearly all of the samples that match `part` also match `path`. */
export function assertMostly(profile, part, path) {
  const all = profile.count(part);
  assert.ok(all >= 10, `${all} samples in ${part}`);
  const others = profile.stacks.filter(({ text }) => part.test(text) && !path.test(text));
  const wrong = others.reduce((sum, { count }) => sum + count, 0);
  assert.ok(
    wrong <= 1 + all / 50,
    `${wrong} of ${all}:\n${others.map(({ text }) => text).join("\n")}`,
  );
}

/** Records a runtime that prints its pid, and removes the map that it was asked to write. */
export function recordWithMap(args, options = {}) {
  const profile = record(args, { cwd: scratch(), ...options });
  rmSync(mapOf(profile.stdout));
  return profile;
}
