// Hardware events, on the emulated PMU.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { hearthOk } from "../../support/hearth.js";
import { assertSplit, recordEnough } from "../checks.js";
import { AS_USER } from "../guest.js";

/** Shows hearth the one PMU as two, each with one CPU, as on a chip with big and little cores. */
const TWO_CORE_TYPES = `devices=sys/bus/event_source/devices; export SYSFS_PATH=$PWD/sys
  for cpu in 0 1; do
    mkdir -p $devices/core$cpu; echo $cpu >$devices/core$cpu/cpus
    for entry in type events format; do ln -s /$devices/armv8*/$entry $devices/core$cpu; done
  done`;

export default (scenario, machine) => {
  if (machine.event !== "cycles") return;

  if (machine.cpus === 2) {
    scenario("cycles are sampled on both types of core", async (guest) => {
      const script = `${TWO_CORE_TYPES}
        hearth record -e cycles:u sh -c "for cpu in 0 1; do
          taskset -c \\$cpu fixed_work split $((rounds / 2)); done"`;
      const { job, profile } = await recordEnough(guest, script);
      assert.equal(profile.info.events[0].name, "cycles:u");
      assertSplit(profile);
      for (const cpu of ["0", "1"]) assert.ok(job.profile(["--cpu", cpu]).count(";work;") > 10);
    });
  }

  if (!machine.hasExactClock) return;

  scenario("a user's cycles compare with root's cpu-clock", async (guest) => {
    const { folder } = await guest.check(`${AS_USER} hearth record -o new fixed_work split 100
      hearth record -e cpu-clock -o base fixed_work split 100`);
    const sides = ["base", "new"].map((name) => join(folder, name));
    const { rows, notes } = JSON.parse(hearthOk(["diff", "--json", "--all", ...sides]).stdout);
    const { self } = rows.find(({ symbol }) => symbol === "heavy");
    assert.equal(self.verdict, "same");
    assert.ok(Math.abs(self.new.share - 0.75) < 0.08, `${self.new.share}`);
    assert.match(notes[0].text, /cpu-clock and the new side cycles/);
  });

  scenario("the Firefox export of cycles has the CPU time", async (guest) => {
    const job = await guest.check(`${AS_USER} hearth record sh -c 'sleep 1; fixed_work split 100'`);
    const output = join(job.folder, "firefox.json.gz");
    hearthOk(["export", "-i", job.profile().file, "--format", "firefox", "-o", output]);
    const { threads } = JSON.parse(gunzipSync(readFileSync(output)));
    const deltas = threads.flatMap(({ samples }) => samples.threadCPUDelta);
    // The loops are 120 million instructions, of 4 ns each.
    const seconds = deltas.reduce((sum, delta) => sum + delta, 0) / 1e9;
    assert.ok(seconds > 0.46 && seconds < 0.6, `${seconds}`);
  });

  scenario("a group of two hardware events is sampled", async (guest) => {
    const script = `${AS_USER} hearth record -e '{cycles,instructions}' fixed_work split 100`;
    const job = await guest.check(script);
    for (const { name } of job.profile().info.events) assertSplit(job.profile(["--event", name]));
  });
};
