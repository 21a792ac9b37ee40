// BPF's copies on an older kernel, and with AArch64's hardware counters.
import assert from "node:assert/strict";
import { assertWhole, wholeStackIn } from "../../support/deep_stacks.js";
import { started } from "../checks.js";

// An emulated copy is slow, so at a higher rate it would run out of time.
const RECORD = "hearth record -F 25";
const KB = 120;

export default (scenario, machine) => {
  if (machine.cpus !== 2) return;

  for (const [place, share] of Object.entries({ main: 0.9, gap: 0.9, coroutine: 0.5 })) {
    scenario(`a deep stack is whole: ${place}`, async (guest) => {
      const profile = (await guest.check(`${RECORD} deep_stacks ${place} ${KB} 3000`)).profile();
      assert.equal(profile.info.facts.stack_copier, "bpf", profile.info.facts.no_bpf_reason);
      assertWhole(profile, wholeStackIn[place](KB), share);
    });
  }

  for (const target of ["-a", "-p $pid"]) {
    scenario(`${target} has a thread's deep stack`, async (guest) => {
      const job = await guest.check(`${started(`deep_stacks thread ${KB} 600000`)}
        ${RECORD} ${target} --duration 4`);
      assertWhole(job.profile(), wholeStackIn.thread(KB), 0.9);
    });
  }

  scenario("a wait has its deep stack", async (guest) => {
    const job = await guest.check(`${RECORD} --wall deep_stacks asleep ${KB} 1000`);
    assertWhole(job.profile(["--event", "off-cpu"]), wholeStackIn.main(KB), 0.5);
  });
};
