// Each refusal names its true cause, and the remedy that it names is shown to work.
import assert from "node:assert/strict";
import { constants } from "node:os";
import { fromStart } from "../../support/profile.js";
import { started } from "../checks.js";
import { AS_USER } from "../guest.js";

const DOCKER_CAPABILITIES = ["chown", "dac_override", "fowner", "kill", "setgid", "setuid"];
const only = (added) =>
  `setpriv --bounding-set=-all,${[...DOCKER_CAPABILITIES, ...added].map((name) => `+${name}`)}`;

/** As Docker starts one: its own pids, read-only settings, no tracefs and few capabilities. */
function container(...added) {
  const mounts = "mount -o bind,ro /proc/sys /proc/sys; umount /sys/kernel/tracing";
  return `unshare --pid --fork --mount-proc sh -c '${mounts}; exec "$@"' sh ${only(added)}`;
}

const FILTERED = `deny_perf ${constants.errno.EPERM}`;
const ROOTLESS = `${AS_USER} unshare --map-root-user --pid --fork --mount-proc`;
const USER_WITH_PERFMON = `${AS_USER} --inh-caps=+perfmon --ambient-caps=+perfmon`;

/**
 * `as` and `paranoid` (2 unless given) are the situation, and each of `cures` changes it as the
 * message says. `fix` is the command that doctor's check prints.
 */
const refusals = {
  "a user at level 3": {
    as: AS_USER,
    paranoid: 3,
    says: /is 3, which lets only root .*`sudo sysctl kernel.perf_event_paranoid=2`, or .* with sudo$/,
    cures: [{ paranoid: 2 }, { as: "" }],
    fix: ["recording", "sudo sysctl kernel.perf_event_paranoid=2"],
  },
  "a user with CAP_PERFMON at level 3": {
    as: USER_WITH_PERFMON,
    paranoid: 3,
    says: /CAP_PERFMON is not enough.*paranoid=2/,
    cures: [{ paranoid: 2 }],
  },
  "a container with CAP_PERFMON at level 3": {
    as: container("perfmon"),
    paranoid: 3,
    says: /not enough.*`sysctl kernel.perf_event_paranoid=2` as root on the host, or .*`--cap-add SYS_ADMIN`$/,
    cures: [{ paranoid: 2 }, { as: container("sys_admin") }],
    fix: ["recording", "sysctl kernel.perf_event_paranoid=2  # on the host"],
  },
  "a filtered container": {
    as: `${container()} ${FILTERED}`,
    says: /seccomp filter.*; start the container with `--cap-add PERFMON`$/,
    cures: [{ as: container("perfmon") }],
    fix: ["recording", "docker run --cap-add PERFMON ..."],
  },
  "a filtered container at level 3": {
    as: `${container()} ${FILTERED}`,
    paranoid: 3,
    says: /seccomp filter.*`--cap-add PERFMON`, and also .*paranoid=2` as root on the host/,
    cures: [{ as: container("perfmon"), paranoid: 2 }],
    fix: [
      "recording",
      "sysctl kernel.perf_event_paranoid=2  # on the host, then: docker run --cap-add PERFMON ...",
    ],
  },
  "a container that is filtered despite CAP_PERFMON": {
    as: `${container("perfmon")} ${FILTERED}`,
    says: /seccomp filter forbids perf_event_open; allow .*seccomp=unconfined`$/,
    cures: [{ as: container("perfmon") }],
  },
  "root of a user namespace at level 3": {
    as: ROOTLESS,
    paranoid: 3,
    says: /paranoid=2` as root on the host, or .*capabilities have no effect in a user namespace/,
    cures: [{ paranoid: 2 }],
  },
  "-a for a user": {
    as: AS_USER,
    flags: "-a",
    says: /needs root while .* is 2.*paranoid=0`, or run hearth with sudo/,
    cures: [{ paranoid: 0 }, { as: USER_WITH_PERFMON }],
    fix: ["whole machine", "sudo sysctl kernel.perf_event_paranoid=0"],
  },
  "-a for root without capabilities": {
    as: only([]),
    flags: "-a",
    says: /needs CAP_PERFMON.*which was dropped.*, or run `sysctl kernel.perf_event_paranoid=0`;/,
    cures: [{ paranoid: 0 }, { as: only(["perfmon"]) }],
  },
  "-a for a container's user": {
    as: `${container()} ${AS_USER}`,
    flags: "-a",
    says: /paranoid=0` on the host, or start the container with `--user root --cap-add PERFMON`/,
    cures: [{ paranoid: 0 }, { as: container("perfmon") }],
  },
  "-a for root of a user namespace": {
    as: ROOTLESS,
    flags: "-a",
    says: /paranoid=0` as root on the host, or .*user namespace/,
    cures: [{ paranoid: 0 }],
    fix: ["whole machine", "sysctl kernel.perf_event_paranoid=0  # on the host"],
  },
  "a tracepoint in a container": {
    as: container(),
    flags: "-e sched:sched_switch",
    says: /not mounted.*`--cap-add PERFMON -v \/sys\/kernel\/tracing:\/sys\/kernel\/tracing:ro`$/,
    cures: [{ as: only(["perfmon"]) }],
  },
  "-p of another user for root without capabilities": {
    as: only([]),
    flags: "-p $pid",
    says: /belongs to another user.*CAP_SYS_PTRACE/,
    cures: [{ as: only(["sys_ptrace"]) }],
  },
};

function attempt(guest, { as, paranoid = 2, flags = "" }, commands) {
  const target = flags.includes("$pid") ? started(`${AS_USER} waiter stuck`) : "";
  const lines = commands.map((words) => `${as} hearth ${words} ${flags} -- true; echo $?`);
  return guest.run([target, ...lines].join("\n"), { paranoid });
}

async function doctor(guest, as, settings) {
  const { status, stdout } = await guest.run(`${as} hearth doctor --json`, settings);
  const { checks } = JSON.parse(stdout);
  const limited = checks.filter((check) => check.limited && check.name !== "counters");
  const named = Object.fromEntries(checks.map((check) => [check.name, check]));
  return { status, stdout, ...named, limited: limited.map((check) => check.name) };
}

const isRoot = (as) => !as.includes(AS_USER) || as === ROOTLESS;

export default (scenario, machine) => {
  scenario("doctor finds no limit for root, and the counters that there are", async (guest) => {
    const found = await doctor(guest, "", { paranoid: 3, yama: 1 });
    assert.deepEqual([found.status, found.limited], [0, []]);
    assert.equal(found.counters.limited, machine.event !== "cycles");
  });

  scenario("doctor names a user's limits at levels 3 and 2", async (guest) => {
    const shut = await doctor(guest, AS_USER, { paranoid: 3 });
    assert.deepEqual([shut.status, shut.recording.limited], [1, true]);
    assert.equal(shut.counters.limited, machine.event !== "cycles");
    const found = await doctor(guest, AS_USER, { yama: 1 });
    const expected = [
      "kernel stacks",
      "whole machine",
      "kernel names",
      "tracepoints",
      "waits",
      "BPF",
    ];
    if (machine.cpus === 16) expected.splice(3, 0, "locked memory");
    assert.deepEqual([found.status, found.limited], [0, expected]);
  });

  // Rights do not depend on the number of CPUs.
  if (machine.cpus !== 2) return;

  scenario("the settings that doctor names lift the limits", async (guest) => {
    const found = await doctor(guest, AS_USER, { paranoid: 3, yama: 1 });
    for (const name of ["recording", "kernel stacks", "whole machine", "kernel names"]) {
      const script = `${found[name].fix.replace(/^sudo sysctl/, "sysctl -q -w")}; ${AS_USER}`;
      assert.equal((await doctor(guest, script, { paranoid: 3 }))[name].limited, false, name);
    }
  });

  for (const [name, situation] of Object.entries(refusals)) {
    scenario(`${name} is told what works`, async (guest) => {
      const refused = await attempt(guest, situation, ["record", "stat"]);
      assert.equal(refused.stdout, "125\n125\n", refused.stderr);
      for (const line of refused.stderr.trim().split("\n")) assert.match(line, situation.says);
      const found = await doctor(guest, situation.as, { paranoid: situation.paranoid });
      if (isRoot(situation.as)) assert.doesNotMatch(refused.stderr + found.stdout, /sudo/);
      if (situation.fix) assert.equal(found[situation.fix[0]].fix, situation.fix[1]);
      for (const cure of situation.cures) {
        const cured = await attempt(guest, { ...situation, ...cure }, ["stat"]);
        assert.equal(cured.stdout, "0\n", `${JSON.stringify(cure)}\n${cured.stderr}`);
      }
    });
  }

  scenario("root without capabilities records, and is never told to be root", async (guest) => {
    const { stderr } = await guest.check(`${container()} hearth stat true
      ${container()} hearth record --wall fixed_work kernel 200
      ${container()} hearth sched record true
      ${container()} hearth top --duration 0.5
      ${container("perfmon")} hearth record fixed_work kernel 100`);
    assert.match(stderr, /--cap-add PERFMON/);
    assert.match(stderr, /kallsyms.*--cap-add SYSLOG/);
    assert.doesNotMatch(stderr, /sudo|(?<!` )as root|needs root/i);
  });

  scenario("CAP_PERFMON alone gives no names for another user's process", async (guest) => {
    const record = (...added) =>
      guest.check(`${started(`${AS_USER} fixed_work family`)}
        ${only(added)} hearth record -e cpu-clock:u -p $pid --duration 1`);
    assert.match((await record("perfmon")).stderr, /may not read .*maps.*CAP_SYS_PTRACE/);
    const cured = await record("perfmon", "sys_ptrace");
    assert.doesNotMatch(cured.stderr, /may not read/);
    cured.profile().assertPath("work", fromStart("main;work"), 5);
  });

  scenario("Yama tells a container what works", async (guest) => {
    const script = `${started("waiter stuck")}
      hearth record --wall -p $pid --duration 0.5; kill $pid`;
    const record = (as) => guest.check(`${as} sh -c '${script}'`, { yama: 1 });
    const { stderr } = await record(container("perfmon"));
    assert.match(stderr, /only its own descendants.*`--cap-add SYS_PTRACE`, or .*on the host/);
    assert.doesNotMatch((await record(container("sys_ptrace"))).stderr, /no stacks, because/);
  });
};
