// Programs that distributions lack, from conda-forge.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { lacks, projectRoot, run, which } from "./hearth.js";

/** For a test's `skip`: why fromCondaForge returned no program. */
export const whyNotInstalled = () => lacks("micromamba") || "micromamba could not install it";

/** Returns the program's path under build/, where micromamba installs the package once, or "". */
export function fromCondaForge(spec, program) {
  const folder = join(projectRoot, "build", "conda", spec.replace("=", "-"));
  const installed = join(folder, "bin", program);
  if (!existsSync(installed) && which("micromamba")) {
    const args = ["create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge"];
    // Two at once spoil each other's packages in the cache.
    run("flock", [join(projectRoot, "build"), "micromamba", ...args, spec], { timeout: 600_000 });
  }
  return existsSync(installed) ? installed : "";
}
