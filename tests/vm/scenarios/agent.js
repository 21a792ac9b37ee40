// The agent on its default target, the whole machine, which no test records on the host.
import assert from "node:assert/strict";
import { join } from "node:path";
import { segmentsIn } from "../../support/agent.js";
import { summaryOf } from "../../support/imports.js";
import { fromStart, Profile } from "../../support/profile.js";
import { ON_LAST_CPU } from "../checks.js";

export default (scenario, machine) => {
  if (machine.name !== "x86-2") return;

  scenario("agent records the whole machine, without its idle time", async (guest) => {
    const job = await guest.check(`mkdir cgroups && mount -t cgroup2 none cgroups
      mkdir cgroups/work.service
      hearth agent --dir history --every 1 -F 99 & agent=$!
      until [ -n "$(ls history 2>/dev/null)" ]; do sleep 0.2; done
      sh -c 'echo $$ >cgroups/work.service/cgroup.procs; exec ${ON_LAST_CPU} fixed_work split 1600'
      kill $agent && wait $agent
      rmdir cgroups/work.service && umount cgroups
      chmod -R a+rX history`);
    const folder = join(job.folder, "history");
    const segments = segmentsIn(folder);
    assert.ok(segments.length >= 2);
    assert.equal(summaryOf(segments[0].file).facts.command, "all CPUs");
    const ofService = new Profile(folder, ["--label", "service=work.service"]);
    ofService.assertPath("heavy", fromStart("main;work;heavy"), 5);
    const all = new Profile(folder);
    assert.equal(all.count(";heavy;"), ofService.count(";heavy;"));
    assert.equal(all.count(/^swapper/), 0);
  });
};
