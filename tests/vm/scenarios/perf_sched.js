// Files of `perf sched record`, which records the whole machine. Those in tests/captures are the
// perf.data of these scenarios, compressed with gzip.
import { copyFileSync, existsSync, mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { check, which } from "../../support/hearth.js";
import {
  assertAgreesWithPerf,
  assertDelaysInNamespace,
  assertPerfDataIsDrawn,
} from "../../support/sched_checks.js";
import { sharedFolder } from "../machines.js";

/** Puts the host's perf and its libraries in the guest's /host/perf. */
function sharePerf(machine) {
  const folder = join(sharedFolder(machine), "perf");
  if (existsSync(folder)) return;
  mkdirSync(folder);
  const perf = which("perf");
  const libraries = check("ldd", [perf]).stdout.match(/(?<==> )\/\S+/g);
  for (const file of [perf, ...libraries]) copyFileSync(file, join(folder, basename(file)));
}

/** Returns the folder that holds the perf.data. */
async function recordWithPerf(guest, command, launcher = "") {
  sharePerf(guest.machine);
  // Under qemu, perf's default clock can stand still for several switches.
  const flags = "-N -B --no-bpf-event -k CLOCK_MONOTONIC";
  const job = await guest.check(`cp /usr/local/bin/ping_pong rally
    LD_LIBRARY_PATH=/host/perf ${launcher} /host/perf/perf sched record ${flags} ${command}`);
  return job.folder;
}

export default (scenario, machine) => {
  if (machine.name !== "x86-2") return;

  scenario("latency and run times agree with perf's", async (guest) => {
    assertAgreesWithPerf(join(await recordWithPerf(guest, "./rally 300"), "perf.data"));
  });

  scenario("a recording in a PID namespace has its delays", async (guest) => {
    const folder = await recordWithPerf(guest, "./rally 100", "unshare --pid --fork --mount-proc");
    assertDelaysInNamespace(join(folder, "perf.data"));
  });

  scenario("a perf.data of the scheduler is drawn", async (guest) => {
    assertPerfDataIsDrawn(await recordWithPerf(guest, "waiter 10 10 10 1"));
  });
};
