// A real recording for the tests of what reads profiles, with names that must stay text.
import { join } from "node:path";
import { compile, hearthOk, scratch } from "./hearth.js";
import { exportFolded, foldedLines } from "./profile.js";

/** The second thread's name, as it appears in folded stacks and in JSON. */
export const oddThread = { folded: '<b>":??', json: '<b>";\x1b\ufffd' };

/** Records tests/workloads/odd_names.c. Returns { path, summary }. */
export function recordOddProfile() {
  const path = join(scratch(), "odd.hearth");
  hearthOk(["record", "-e", "cpu-clock", "-o", path, compile("odd_names.c"), "\x1b[2J"]);
  return { path, summary: JSON.parse(hearthOk(["info", "-i", path, "--json"]).stdout) };
}

/** Returns the profile's folded export, as [{ thread, frames, value }]. */
export function foldedStacks(path, ...flags) {
  return foldedLines(exportFolded(path, flags)).map(({ names, value }) => {
    const [thread, ...frames] = names.split(";");
    return { thread, frames, value };
  });
}

export const valueOfAll = (stacks) => stacks.reduce((sum, { value }) => sum + value, 0);

/** Returns the self and total value of the function with this name. */
export function valuesOf(stacks, name) {
  return {
    self: valueOfAll(stacks.filter(({ frames }) => frames.at(-1) === name)),
    total: valueOfAll(stacks.filter(({ frames }) => frames.includes(name))),
  };
}
