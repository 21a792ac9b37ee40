// Waits and their stacks, which an ordinary user reads from outside if Yama allows it.
import assert from "node:assert/strict";
import { exportFolded, foldedLines, fromStart } from "../../support/profile.js";
import { started, wholeCpuRate } from "../checks.js";
import { AS_USER, users } from "../guest.js";

/** Milliseconds of the event under the stacks that match. */
function timeUnder(profile, event, pattern) {
  const lines = foldedLines(exportFolded(profile.file, ["--event", event]));
  return (
    lines.reduce((sum, { names, value }) => sum + (pattern.test(`${names};`) ? value : 0), 0) / 1e6
  );
}

const denialOf = (profile) =>
  profile.info.notices.find(({ kind }) => kind === "blocked-stacks-denied");

const attachToStuck = (as) => `${started(`${AS_USER} waiter stuck`)}
  ${as} hearth record --wall -p $pid --duration 1`;

export default (scenario, machine) => {
  for (const { name, as } of users) {
    scenario(`each wait has its stack and its length under Yama 1, as ${name}`, async (guest) => {
      const job = await guest.check(
        `${as} hearth record --wall ${wholeCpuRate(machine)} waiter 50 1500 1000`,
        { yama: 1 },
      );
      const [measured, profile] = [JSON.parse(job.stdout), job.profile()];
      // A wait lasts at least as long as was asked, and at most as long as the program saw.
      for (const [phase, asked] of Object.entries({ take_nap: 1500, wait_for_lock: 1000 })) {
        const waited = timeUnder(profile, "off-cpu", fromStart(`main;.*${phase}`));
        const message = `${phase}: ${waited} ms, and the program saw ${measured[phase]}`;
        assert.ok(waited > asked * 0.7 && waited < measured[phase] + 1, message);
      }
      assert.equal(denialOf(profile), undefined);
    });
  }

  for (const [name, as, yama] of [
    ["a user", AS_USER, 0],
    ["root", "", 2],
  ]) {
    scenario(`-p reads a blocked thread under Yama ${yama}, as ${name}`, async (guest) => {
      const profile = (await guest.check(attachToStuck(as), { yama })).profile();
      const whole = timeUnder(profile, "off-cpu", /^/);
      assert.ok(whole > 300, `${whole} ms`);
      assert.ok(timeUnder(profile, "off-cpu", fromStart("main;wait_forever")) > whole * 0.7);
      assert.equal(denialOf(profile), undefined);
    });
  }

  for (const yama of [1, 2]) {
    scenario(`-p keeps the time of a wait that Yama ${yama} hides, and says so`, async (guest) => {
      const job = await guest.check(attachToStuck(AS_USER), { yama });
      const profile = job.profile();
      assert.ok(timeUnder(profile, "off-cpu", /stack not seen/) > 300);
      assert.match(denialOf(profile).text, new RegExp(`ptrace_scope is ${yama}`));
      assert.match(job.stderr, /sudo sysctl kernel.yama.ptrace_scope=0/);
    });
  }
};
