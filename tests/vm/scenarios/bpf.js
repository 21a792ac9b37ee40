// BPF's copies on an older kernel, and with AArch64's hardware counters.
import assert from "node:assert/strict";
import { assertWhole, wholeStackIn } from "../../support/deep_stacks.js";
import { started } from "../checks.js";

// An emulated copy is slow, so at a higher rate it would run out of time.
const RECORD = "hearth record -F 25";
const KB = 120;

const SCRIPT = `import _thread, time
def spin():
    end = time.thread_time() + 2
    while time.thread_time() < end: sum(range(100000))
def in_thread():
    spin()
    done.release()
def in_main():
    spin()
done = _thread.allocate_lock()
done.acquire()
_thread.start_new_thread(in_thread, ())
in_main()
done.acquire()`;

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

  scenario("each thread of an interpreter has its own frames", async (guest) => {
    const job = await guest.check(`echo '${SCRIPT}' >threads.py; ${RECORD} python3 -S threads.py`);
    const profile = job.profile();
    assert.equal(profile.info.facts.chains_at_sample, 1);
    profile.assertPath("in_main", /^[^;]*;<module>[^;]*;in_main;/);
    profile.assertPath("in_thread", /^[^;]*;in_thread;/);
  });

  scenario("a wait has its deep stack", async (guest) => {
    const job = await guest.check(`${RECORD} --wall deep_stacks asleep ${KB} 1000`);
    assertWhole(job.profile(["--event", "off-cpu"]), wholeStackIn.main(KB), 0.5);
  });
};
