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

  function assertUnsampled(job, expected) {
    const { share, text } = job.profile().quality("unsampled");
    assert.ok(Math.abs(share - expected) < 0.07, `${text} It should be ${expected}.`);
  }

  scenario("all the time of a busy program is sampled", async (guest) => {
    assertUnsampled(await guest.check(`${AS_USER} hearth record fixed_work split 200`), 0);
    assertUnsampled(await guest.check("hearth record fixed_work kernel 100"), 0);
  });

  scenario("without root, the kernel's time is unsampled", async (guest) => {
    const whole = (await guest.check("hearth record -e cpu-clock fixed_work kernel 100")).profile();
    const inKernel = 1 - whole.share(/;light;$/);
    assert.ok(inKernel > 0.6, `${inKernel}`);
    for (const event of ["cycles", "cpu-clock"]) {
      const job = await guest.check(`${AS_USER} hearth record -e ${event} fixed_work kernel 200`);
      assertUnsampled(job, inKernel);
      assert.match(job.stderr, /not sampled: time in the kernel/);
    }
  });

  scenario("the time of a setuid program inside a script is unsampled", async (guest) => {
    const job = await guest.check(`${SETUID_COPY}
      ${AS_USER} hearth record sh -c 'fixed_work split 100; ./setuid split 100; true'`);
    assertUnsampled(job, 0.5);
  });
};
