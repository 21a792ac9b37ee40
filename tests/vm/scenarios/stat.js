import assert from "node:assert/strict";
import { started } from "../checks.js";
import { users } from "../guest.js";

/** The counters of `hearth stat --json`, by their names without modifiers. */
const countersOf = (text) =>
  Object.fromEntries(JSON.parse(text).counters.map((one) => [one.name.replace(/:u$/, ""), one]));

export default (scenario, machine) => {
  for (const { name, as, isRoot } of users) {
    scenario(`counts are those of the program, as ${name}`, async (guest) => {
      const job = await guest.check(`${as} hearth stat --json -o faults known_counts 5000 0
        ${as} hearth stat --json -o busy fixed_work split 100`);
      const faults = countersOf(job.read("faults"))["page-faults"].value;
      assert.ok(faults >= 5000 && faults < 5200, `${faults} page faults`);
      const { cycles, instructions, "task-clock": clock } = countersOf(job.read("busy"));
      if (machine.event !== "cycles") return assert.equal(cycles.value, null);
      assert.equal(cycles.name, isRoot ? "cycles" : "cycles:u");
      // qemu's processor runs at 1 GHz.
      const rate = cycles.value / clock.value;
      assert.ok(rate > (machine.hasExactClock ? 0.95 : 0.2) && rate < 1.2, `${rate} GHz`);
      if (!machine.hasExactClock) return;
      // Each of the 40 million turns of the loops is 3 instructions.
      assert.ok(Math.abs(instructions.value / 120e6 - 1) < 0.05, `${instructions.value}`);
    });

    scenario(`-p counts existing descendants, as ${name}`, async (guest) => {
      const job = await guest.check(`${started(`${as} fixed_work family`)}
        ${as} hearth stat --json -o counts -p $pid sleep 1`);
      const { value } = countersOf(job.read("counts"))["task-clock"];
      assert.ok(value > 0.5e9, `${value} ns`);
    });
  }

  scenario("-a counts every CPU, and a tracepoint exactly", async (guest) => {
    const events = "cpu-clock,syscalls:sys_enter_getppid";
    const script = `hearth stat -a -e ${events} --json -o counts sh -c 'known_counts 0 777; sleep 2'`;
    const job = await guest.check(script, { paranoid: 3 });
    const counters = countersOf(job.read("counts"));
    const cpus = counters["cpu-clock"].value / JSON.parse(job.read("counts")).elapsed_ns;
    assert.ok(Math.abs(cpus / machine.cpus - 1) < 0.35, `${cpus} CPUs`);
    // The shell makes one call of its own.
    assert.equal(counters["syscalls:sys_enter_getppid"].value, 778);
  });
};
