// Finds the runtimes that generate code, and prepares their workloads.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { fromCondaForge } from "./conda.js";
import { check, run, scratch, which, workloadPath } from "./hearth.js";

const hasTrampolines = (python) =>
  run(python, ["-c", "import sys; sys.activate_stack_trampoline"]).status === 0;

/** Python 3.12 or later: from PATH, or else installed once under build/ by micromamba. Or "". */
export function newPython() {
  const onPath = ["python3", "python3.14", "python3.13", "python3.12"].map(which);
  const found = onPath.find((python) => python && hasTrampolines(python));
  if (found) return check(found, ["-c", "import sys; print(sys.executable)"]).stdout.trim();
  const installed = fromCondaForge("python=3.13", "python3");
  return installed && hasTrampolines(installed) ? installed : "";
}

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
