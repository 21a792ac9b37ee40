// Profiles cross-compiled programs, which capture their own registers and stacks under qemu-user.
import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, lacks, projectRoot, scratch, workloadPath } from "./hearth.js";
import { Profile } from "./profile.js";

export const crossCompiler = "aarch64-linux-gnu-gcc";
export const lacksAarch64 = () => lacks(crossCompiler, "qemu-aarch64");
/** The source to build into a program, so that it can be captured. */
export const sampler = workloadPath("self_sampler.c");

export function capture(...command) {
  const file = join(scratch(), "capture");
  const fd = openSync(file, "w");
  const qemu = ["-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu"];
  check("qemu-aarch64", [...qemu, ...command], { stdio: ["ignore", "ignore", "pipe", fd] });
  closeSync(fd);
  return replay(readFileSync(file));
}

export function replay(input, args = []) {
  const file = join(scratch(), "replayed.hearth");
  const tool = join(projectRoot, "build/tests/replay");
  writeFileSync(file, check(tool, args, { input, encoding: "buffer" }).stdout);
  return Object.assign(new Profile(file), { captured: input });
}
