// Profiles cross-compiled programs, which capture their own registers and stacks under qemu-user.
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { check, lacks, scratch, workloadPath } from "./hearth.js";
import { Profile } from "./profile.js";
import { blocksOf, replay } from "./replay.js";

export const crossCompiler = "aarch64-linux-gnu-gcc";
export const lacksAarch64 = () => lacks(crossCompiler, "qemu-aarch64");
/** The source to build into a program, so that it can be captured. */
export const sampler = workloadPath("self_sampler.c");

/** Returns the Profile, and in `captured` the capture that `replay` takes. */
export function capture(...command) {
  const file = join(scratch(), "capture");
  const fd = openSync(file, "w");
  const qemu = ["-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu"];
  check("qemu-aarch64", [...qemu, ...command], { stdio: ["ignore", "ignore", "pipe", fd] });
  closeSync(fd);
  const [maps, ...blocks] = blocksOf(readFileSync(file));
  const samples = [];
  for (let i = 0; i + 1 < blocks.length; i += 2) {
    samples.push({ registers: blocks[i], stack: blocks[i + 1] });
  }
  const captured = { arch: "aarch64", maps: maps.toString(), samples };
  return Object.assign(new Profile(replay(captured)), { captured });
}
