import assert from "node:assert/strict";
import { assertThreeToOne, started, wholeCpuRate } from "../checks.js";
import { AS_USER } from "../guest.js";

/** Runs top until it has shown enough samples, and adds up its refreshes. */
async function assertTopSeesSplit(guest, as, target, options) {
  const samples = { heavy: 0, light: 0 };
  for (let seconds = 2; seconds <= 32 && samples.heavy + samples.light < 200; seconds *= 4) {
    const script = `${started(`${AS_USER} fixed_work family`)}
      ${as} hearth top --json -z -d 1 --duration ${seconds} ${target}`;
    const { stdout } = await guest.check(script, options);
    for (const line of stdout.trim().split("\n")) {
      const { rows, event } = JSON.parse(line);
      assert.equal(event.name.replace(/:u$/, ""), guest.machine.event);
      for (const row of rows) if (row.symbol in samples) samples[row.symbol] += row.self_samples;
    }
  }
  assertThreeToOne(samples.heavy, samples.light);
}

export default (scenario, machine) => {
  // On 16 CPUs that take turns, the guest spends minutes in the kernel and the program hardly runs.
  if (machine.name === "arm64-16") return;

  scenario("root sees the whole machine", (guest) =>
    assertTopSeesSplit(guest, "", wholeCpuRate(machine), { paranoid: 3 }),
  );
  scenario("a user sees their own processes", (guest) => assertTopSeesSplit(guest, AS_USER, ""));
  scenario("-p includes existing descendants", (guest) =>
    assertTopSeesSplit(guest, AS_USER, "-p $pid", { yama: 1 }),
  );
};
