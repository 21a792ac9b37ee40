// What a profile says of the CPU time that it has no samples for.
import assert from "node:assert/strict";
import { AS_USER } from "../guest.js";

const SETUID_COPY = "cp /usr/local/bin/fixed_work setuid; chmod u+s setuid";

export default (scenario, machine) => {
  const rounds = machine.icount ? 60 : 400;

  scenario("a setuid program is not called idle", async (guest) => {
    const job = await guest.check(`${SETUID_COPY}
      ${AS_USER} hearth record ./setuid split ${rounds}`);
    assert.doesNotMatch(job.stderr, /idle/);
    assert.match(job.stderr, /set-?uid|set-user-ID/i);
    assert.ok(job.profile().quality("unsampled").share > 0.8, job.stderr);
  });

  // A late timer also leaves time unsampled, so only an exact clock gives known shares.
  if (!machine.hasExactClock) return;

  for (const event of ["cycles", "cpu-clock"]) {
    const record = `hearth record -e ${event}`;

    // qemu's counter misses up to a quarter of its overflows, and that time is truly unsampled.
    function assertUnsampled(job, expected) {
      const { share, text } = job.profile().quality("unsampled");
      const most = expected + 0.07 + (event === "cycles" ? (1 - expected) / 4 : 0);
      assert.ok(share > expected - 0.07 && share < most, `${text} It should be ${expected}.`);
    }

    scenario(`${event} samples the time of a busy program`, async (guest) => {
      assertUnsampled(await guest.check(`${AS_USER} ${record} fixed_work split 200`), 0);
      assertUnsampled(await guest.check(`${record} fixed_work kernel 100`), 0);
    });

    scenario(`without root, ${event} leaves the kernel's time unsampled`, async (guest) => {
      const whole = await guest.check("hearth record -e cpu-clock fixed_work kernel 100");
      const inKernel = 1 - whole.profile().share(/;light;$/);
      assert.ok(inKernel > 0.6, `${inKernel}`);
      const job = await guest.check(`${AS_USER} ${record} fixed_work kernel 200`);
      assertUnsampled(job, inKernel);
      assert.match(job.stderr, /not sampled: time in the kernel/);
    });

    scenario(`${event} leaves a setuid program inside a script unsampled`, async (guest) => {
      const job = await guest.check(`${SETUID_COPY}
        ${AS_USER} ${record} sh -c 'fixed_work split 100; ./setuid split 100; true'`);
      assertUnsampled(job, 0.5);
    });
  }
};
