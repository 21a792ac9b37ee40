// Opens perf.data files with hearth, in a home folder of the test's own.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { hearthOk, scratch } from "./hearth.js";
import { foldedLines } from "./profile.js";

const emptyHome = scratch();

export function saved(bytes) {
  const path = join(scratch(), "perf.data");
  writeFileSync(path, bytes);
  return path;
}

/** `source` is a path, or bytes to pipe in. Returns the result of the command. */
function read(command, source, { flags = [], home = emptyHome, ...options }) {
  const piped = Buffer.isBuffer(source);
  const env = { HOME: home, PERF_BUILDID_DIR: "" };
  return hearthOk([...command, "-i", piped ? "-" : source, ...flags], {
    env,
    input: piped ? source : "",
    ...options,
  });
}

/** Returns the output of `hearth info --json`, with its `stderr`. */
export function infoOf(source, options = {}) {
  const { stdout, stderr } = read(["info", "--json"], source, options);
  return { ...JSON.parse(stdout), stderr };
}

/** Returns each folded stack with its weight. */
export function stacksOf(source, options = {}) {
  const { stdout } = read(["export", "--format", "folded", "-o", "-"], source, options);
  return Object.fromEntries(foldedLines(stdout).map(({ names, value }) => [names, value]));
}

/** Returns each event as [name, samples, weight]. */
export const totalsOf = (info) =>
  info.events.map(({ name, samples, weight }) => [name, samples, weight]);
export const noticesOf = (info) =>
  info.notices.map(({ text, remedy }) => `${text} ${remedy}`).join("\n");
