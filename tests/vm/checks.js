// Checks that hold however little of a CPU the host gives to the guest.
import assert from "node:assert/strict";
import { fromStart } from "../support/profile.js";

const ENOUGH_SAMPLES = 200;

/**
 * A busy host delays the guest's timers, so the same work yields fewer samples. This runs the script
 * with $scale at 1, 4 and 16, until there are enough in `name`. Returns the job and its profile.
 */
export async function recordEnough(guest, script, { name = "work", ...options } = {}) {
  for (let scale = 1; ; scale *= 4) {
    const rounds = (guest.machine.icount ? 60 : 400) * scale;
    const job = await guest.check(`scale=${scale} rounds=${rounds}\n${script}`, options);
    const profile = job.profile();
    if (scale === 16 || profile.count(`;${name};`) >= ENOUGH_SAMPLES) return { job, profile };
  }
}

/** For sampling whole CPUs, as root does. At the usual rate, 16 of them swamp qemu with timers. */
export const wholeCpuRate = (machine) => (machine.cpus > 2 ? "-F 250" : "");

/** Allows for five standard deviations of sampling, and a little for uneven emulation. */
export function assertThreeToOne(heavy, light) {
  const samples = heavy + light;
  assert.ok(samples >= ENOUGH_SAMPLES / 2, `only ${samples} samples`);
  const tolerance = 5 * Math.sqrt((0.75 * 0.25) / samples) + 0.02;
  assert.ok(Math.abs(heavy / samples - 0.75) < tolerance, `heavy has ${heavy}, and light ${light}`);
}

/** The stacks and shares of fixed_work, whose callers of work() are `path`. */
export function assertSplit(profile, path = "main") {
  for (const leaf of ["heavy", "light"])
    profile.assertPath(leaf, fromStart(`${path};work;${leaf}`), 10);
  assertThreeToOne(profile.count(";heavy;"), profile.count(";light;"));
}

/** For a command that never ends. With `icount`, qemu 7.2 starves the CPU after one that is busy. */
export const ON_LAST_CPU = "taskset -c $(($(nproc) - 1))";

/** Shell code that starts a command, waits until it has printed something, and sets $pid. */
export const started = (command) =>
  `${ON_LAST_CPU} ${command} >started & pid=$!\nuntil [ -s started ]; do sleep 0.05; done`;
