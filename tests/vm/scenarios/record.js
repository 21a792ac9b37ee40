import assert from "node:assert/strict";
import { fromStart, fromThreadStart } from "../../support/profile.js";
import { hardStacks } from "../../support/stacks.js";
import { assertSplit, ON_LAST_CPU, recordEnough, started, wholeCpuRate } from "../checks.js";
import { AS_USER, users } from "../guest.js";

const FULL_COPY = 65528;

export default (scenario, machine) => {
  for (const { name, as, isRoot } of users) {
    scenario(`a command has its stacks and shares, as ${name}`, async (guest) => {
      const script = `${as} hearth record ${isRoot ? wholeCpuRate(machine) : ""} fixed_work split $rounds`;
      const { profile } = await recordEnough(guest, script, { paranoid: isRoot ? 3 : 2, yama: 1 });
      assertSplit(profile);
      const { facts, events } = profile.info;
      assert.match(facts.kernel, new RegExp(`-${machine.arch}$`));
      assert.equal(events[0].name.replace(/:u$/, ""), machine.event);
      assert.deepEqual([facts.cpus, facts.kernel_sampled], [machine.cpus, Number(isRoot)]);
    });

    scenario(`-p includes existing descendants, as ${name}`, async (guest) => {
      const script = `${started(`${as} fixed_work family`)}
        ${as} hearth record -p $pid --duration $scale`;
      const { job, profile } = await recordEnough(guest, script, { yama: 1 });
      assertSplit(profile);
      assert.doesNotMatch(job.stderr, /idle/);
    });
  }

  scenario("the exit status is the command's", async (guest) => {
    const { stdout } = await guest.run(`${AS_USER} hearth record sh -c 'exit 7'; echo $?
      ${AS_USER} hearth record sh -c 'kill -TERM $$'; echo $?`);
    assert.equal(stdout, "7\n143\n");
  });

  for (const limit of [8192, 64]) {
    scenario(`a 48 KB stack stays whole without root, at ulimit -l ${limit}`, async (guest) => {
      const script = `ulimit -l ${limit}; ${AS_USER} hearth record fixed_work deep $rounds`;
      const { profile } = await recordEnough(guest, script);
      assert.equal(profile.info.facts.stack_copy_bytes, FULL_COPY);
      assertSplit(profile, "main(?:;descend){40}");
    });
  }

  scenario(
    "-a sees a program on the last CPU, and kernel stacks under their callers",
    async (guest) => {
      const script = `${ON_LAST_CPU} sh -c "fixed_work split & fixed_work kernel" &
      hearth record -a ${wholeCpuRate(machine)} --duration $((2 * scale))`;
      const { job, profile } = await recordEnough(guest, script, { paranoid: 3 });
      profile.assertPath("heavy", fromStart("main;work;heavy"));
      const reading = profile.count(fromStart("main;read_zeros;.*;ksys_read;vfs_read"));
      assert.ok(reading >= 20 && reading > profile.count(";read_zeros;") / 2, `${reading} samples`);
      const onLast = job.profile(["--cpu", `${machine.cpus - 1}`]);
      assert.equal(onLast.count(";heavy;"), profile.count(";heavy;"));
    },
  );

  scenario("a user's profile has no kernel frames, though the interrupt skids", async (guest) => {
    const script = `${AS_USER} hearth record fixed_work kernel $((rounds / 2))`;
    const { job, profile } = await recordEnough(guest, script, { name: "main" });
    profile.assertPath("light", fromStart("main;light"));
    assert.equal(profile.count(/\[kernel/), 0);
    assert.doesNotMatch(job.stderr, /kallsyms|kernel's symbols/);
  });

  scenario("a forked child's stack is whole, or is marked as cut with the cause", async (guest) => {
    const script = `${AS_USER} hearth record fixed_work forked $rounds`;
    const { job, profile } = await recordEnough(guest, script, { name: "heavy" });
    const whole = profile.count(fromStart("main(?:;descend){40};work;heavy"));
    const cut = profile.count(/;\[truncated\]((;[^;]*){0,2};main)?(;descend)*(;work)?;heavy;/);
    assert.equal(whole + cut, profile.count(";heavy;"));
    // The emulated Cortex-A72 cannot read a page in an interrupt until the child itself has used it.
    // hearth then reads those pages, so only the first few stacks may be cut.
    if (machine.arch !== "arm64") assert.equal(cut, 0);
    else if (cut > whole / 50) assert.match(job.stderr, /at a stack page.*fork without/);
  });

  // These programs measure their work in CPU time.
  if (!machine.hasExactClock) return;

  for (const { name, as } of users) {
    scenario(`threads, children and exec have their shares, as ${name}`, async (guest) => {
      const script = `${as} hearth record known_stacks /usr/local/bin/known_stacks`;
      const profile = (await guest.check(script)).profile();
      profile.assertShare(fromStart("main;split;heavy"), 3 / 8, 0.04);
      for (const path of ["split;light", "sort;.*;compare", "after_exec"])
        profile.assertShare(fromStart(`main;${path}`), 1 / 8, 0.04);
      profile.assertShare(fromThreadStart("worker;in_thread"), 1 / 8, 0.04);
      // On this processor the kernel cannot copy a stack page that a child has not used since fork.
      profile.assertShare(/;(main|\[truncated\]);in_child;/, 1 / 8, 0.04);
      profile.assertShare(/\[truncated\];(?!.*in_child)/, 0, 0.01);
    });
  }

  for (const [kind, path] of Object.entries(hardStacks)) {
    scenario(`the hard stack ${kind} is whole`, async (guest) => {
      const job = await guest.check(`${AS_USER} hearth record -F 250 hard_stacks ${kind}`);
      job.profile().assertPath("leaf", path);
    });
  }

  scenario("code in the vDSO has its callers", async (guest) => {
    const job = await guest.check(`${AS_USER} hearth record hard_stacks in_vdso`);
    const profile = job.profile();
    profile.assertShare(fromStart("main;in_vdso;clock_gettime;__kernel_clock_gettime"), 0.6, 0.3);
    profile.assertComplete();
  });
};
