// Commands that record every process of a machine, which no test does on the host.
import assert from "node:assert/strict";
import { join } from "node:path";
import { hearthOk } from "../../support/hearth.js";
import { exportFolded, foldedLines, fromStart, fromThreadStart } from "../../support/profile.js";
import { assertCrowdIsDelayed, assertTimechart } from "../../support/sched_checks.js";
import { recordEnough, started } from "../checks.js";

/** Milliseconds of the event under the stacks that match. */
const timeUnder = ({ file }, event, pattern) =>
  foldedLines(exportFolded(file, ["--event", event]))
    .filter(({ names }) => pattern.test(`${names};`))
    .reduce((sum, { value }) => sum + value / 1e6, 0);

function defineRecord(scenario) {
  const threadsOnCpu1 = started("taskset -c 1 two_threads");

  scenario("record -ag sees threads that ran before it", async (guest) => {
    const script = `${threadsOnCpu1}\nhearth record -ag -- sleep $scale`;
    const { profile } = await recordEnough(guest, script, { name: "left" });
    profile.assertPath("left", fromThreadStart("left"));
  });

  scenario("record -C sees its CPU, and no other", async (guest) => {
    const script = `${threadsOnCpu1}\nhearth record -C 1 --duration $scale`;
    const { profile } = await recordEnough(guest, script, { name: "right" });
    profile.assertPath("right", fromThreadStart("right"));
    const { profile: elsewhere } = await recordEnough(
      guest,
      `${threadsOnCpu1}\nhearth record -C 0 taskset -c 0 fixed_work split $rounds`,
    );
    elsewhere.assertPath("heavy", fromStart("main;work;heavy"));
    assert.equal(elsewhere.count(/^(left|right);/), 0);
  });

  scenario("record -e sched:sched_switch -ag sleep 1", async (guest) => {
    const profile = (
      await guest.check("hearth record -e sched:sched_switch -ag sleep 1")
    ).profile();
    assert.ok(profile.count(/^sleep;.*nanosleep.*;schedule;/) >= 1);
    assert.match(
      hearthOk(["script", "-i", profile.file, "-F", "event,trace"]).stdout,
      /prev_comm=sleep prev_pid=\d+ prev_prio=\d+ prev_state=S ==> next_comm=/,
    );
  });

  scenario("record -a -g -F 99 -- sleep", async (guest) => {
    const script = "fixed_work split & hearth record -a -g -F 99 -- sleep $((3 * scale))";
    const { profile } = await recordEnough(guest, script);
    profile.assertPath("heavy", fromStart("main;work;heavy"));
    assert.equal(profile.info.events[0].frequency, 99);
    assert.ok(profile.info.counters.find(({ name }) => name === "context-switches").value > 0);
  });
}

function defineStatAndTop(scenario, machine) {
  scenario("stat -a counts every CPU, and stops after its intervals", async (guest) => {
    const { stderr } = await guest.check("hearth stat -a --json -I 2000 --interval-count 2");
    const intervals = stderr.trimEnd().split("\n").map(JSON.parse);
    assert.equal(intervals.length, 2);
    const [clock] = intervals[1].counters;
    assert.equal(clock.name, "cpu-clock");
    assert.ok(Math.abs(clock.metric.value / machine.cpus - 1) < 0.3, stderr);
  });

  scenario("stat -a sums a chip's units, in their own unit", async (guest) => {
    const { stderr } = await guest.check(`for number in 0 1; do
        unit=bus/event_source/devices/uncore_imc_$number
        mkdir -p $unit/events
        echo 1 >$unit/type
        echo 0 >$unit/cpumask
        echo config=0 >$unit/events/uptime
        echo 1e-9 >$unit/events/uptime.scale
        echo s >$unit/events/uptime.unit
      done
      SYSFS_PATH=$PWD hearth stat -a --json -e imc/uptime/ sleep 3`);
    const { counters, elapsed_ns } = JSON.parse(stderr);
    assert.ok(Math.abs(counters[0].value / (elapsed_ns / 1e9) - 2) < 0.5, stderr);
  });

  scenario("top samples all CPUs by default, for root", async (guest) => {
    const { stdout } = await guest.check(`${started("fixed_work family")}
      hearth top --duration 3 -e cpu-clock,page-faults -F 499 -E 999`);
    assert.match(
      stdout,
      /kernel: [\d.]+%.*\n\[499 Hz cpu-clock\] .* all CPUs\n[\s\S]* fixed_work +\[\.\] heavy/,
    );
    assert.match(stdout, /\[499 Hz page-faults\]/);
  });
}

// At the usual rate an emulated recorder falls behind, and lost switches leave gaps.
const SLOWLY = "-F 49";

function defineWaits(scenario) {
  scenario("sched record follows every thread, and not the idle task", async (guest) => {
    const job = await guest.check(
      `waiter 0 50 50 100000 & hearth sched record ${SLOWLY} -- sleep 2`,
    );
    const profile = job.profile();
    const ms = (pattern) => timeUnder(profile, profile.info.default_event, pattern);
    assert.ok(ms(/^holder;.*;hold_lock;/) > 1000, `${ms(/^holder;.*;hold_lock;/)} ms`);
    assert.ok(ms(/^sleep;/) > 1900, `${ms(/^sleep;/)} ms`);
    assert.equal(ms(/^swapper/), 0);
    assert.equal(profile.info.facts.command, "sleep 2");
  });

  scenario("sched record shows that threads which share a CPU wait for it", async (guest) => {
    const job = await guest.check(`hearth sched record ${SLOWLY} waiter crowd 3 600`);
    assertCrowdIsDelayed(join(job.folder, "profile.hearth"), true);
  });

  for (const [where, launcher] of [
    ["", ""],
    [", in a PID namespace", "unshare --pid --fork --mount-proc"],
  ]) {
    scenario(
      `record --wall -a finds threads that were blocked all along${where}`,
      async (guest) => {
        const script = `${started("blocked crowd 3")}\nhearth record --wall -a ${SLOWLY} --duration 4`;
        const profile = (await guest.check(`${launcher} sh -ec '${script}'`)).profile();
        const parked = timeUnder(profile, "off-cpu", fromThreadStart("parked;[^;]*pause"));
        assert.ok(parked >= 3 * 2000, `${parked} ms`);
      },
    );
  }

  scenario("timechart records, opens and draws every switch", async (guest) => {
    const job = await guest.check(`hearth timechart record ${SLOWLY} waiter 20 1500 1500 1`);
    const expected = { took: JSON.parse(job.stdout), lockMs: 1500, isWholeMachine: true };
    await assertTimechart({ cwd: job.folder }, expected);
  });
}

export default (scenario, machine) => {
  if (machine.name !== "x86-2") return;
  defineRecord(scenario);
  defineStatAndTop(scenario, machine);
  defineWaits(scenario);
};
