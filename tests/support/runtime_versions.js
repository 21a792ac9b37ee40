// The versions of each runtime that the tests try: the oldest, the newest and this system's, or with
// ALL_RUNTIMES set, as by `./dev runtimes`, every one that hearth reads.
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fromCondaForge, whyNotInstalled } from "./conda.js";
import { lacks, which } from "./hearth.js";

const RUNTIMES = {
  python: {
    spec: "python",
    program: "python3",
    versions: ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"],
  },
  java: { spec: "openjdk", program: "java", versions: ["8", "11", "17", "21", "25"] },
  node: { spec: "nodejs", program: "node", versions: ["18", "20", "22", "24", "26"] },
};

/**
 * Returns { name, version, program, skip } for each. `version` is "" for the system's, and
 * `beside(name)` is the path of another program of that installation.
 */
export function versionsOf(runtime) {
  const { spec, program, versions } = RUNTIMES[runtime];
  const wanted = process.env.ALL_RUNTIMES ? versions : [versions[0], versions.at(-1)];
  const found = (version, path, skip) => ({
    name: version ? `${program} ${version}` : `the system's ${program}`,
    version,
    program: path,
    skip,
    beside: (name) => join(dirname(realpathSync(path)), name),
  });
  const installed = wanted.map((version) => {
    const path = fromCondaForge(`${spec}=${version}`, program);
    return found(version, path, !path && whyNotInstalled());
  });
  return [found("", which(program), lacks(program)), ...installed];
}
