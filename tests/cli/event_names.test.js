// From names to what the kernel is asked for, `list` and `doctor`.
import assert from "node:assert/strict";
import { availableParallelism, constants } from "node:os";
import { test } from "node:test";
import { fakeSysfs, knownCounts, lacksTracepoints, unlimited } from "../support/events.js";
import {
  compile,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  lacksToBuild,
  ordinaryUser,
  rootUser,
  run,
} from "../support/hearth.js";
import { lacksCgroups, makeCgroup } from "../support/own_processes.js";
import { record } from "../support/profile.js";

const FIELDS = ["type", "config", "config1", "config2", "precise_ip", "pinned"].concat(
  ["user", "kernel", "hv", "idle", "host"].map((level) => `exclude_${level}`),
);
const attrFrom = (find) => Object.fromEntries(FIELDS.map((key) => [key, BigInt(find(key) ?? 0)]));

/** One for each part of each event. */
function attrsOf(events, options, flags = []) {
  const { stderr } = hearth(["stat", "-v", ...flags, "-e", events, "true"], options);
  return [...stderr.matchAll(/^hearth: .*?: (type=.*)$/gm)].map(([, line]) =>
    attrFrom((key) => new RegExp(`\\b${key}=(\\w+)`).exec(line)?.[1]),
  );
}
const configsOf = (...args) => attrsOf(...args).map(({ type, config }) => [Number(type), config]);

/** perf prints an attr again for each fallback, so each event is named by a marker before it. */
function perfAttrsOf(events, options) {
  const marked = events.flatMap((event) => ["-e", "dummy", "-e", event]);
  const { stderr } = run("perf", ["stat", "-vv", ...marked, "true"], options);
  const all = stderr
    .split("perf_event_attr:")
    .slice(1)
    .map((text) => text.split("-----")[0])
    .map((text) => attrFrom((key) => new RegExp(`\\b${key}\\b[ }]+(\\w+)`).exec(text)?.[1]));
  const isMarker = (attr) => attr?.type === 1n && attr.config === 9n;
  return all.filter((_, index) => isMarker(all[index - 1]));
}

function assertLikePerf(events, options) {
  const [ours, perfs] = [attrsOf(events.join(","), options), perfAttrsOf(events, options)];
  assert.equal(ours.length, events.length);
  for (const [index, event] of events.entries()) assert.deepEqual(ours[index], perfs[index], event);
}

const listed = (args, options) =>
  JSON.parse(hearthOk(["list", "--json", ...args], options).stdout).events;

const intel = (pmu, type) => ({
  [`${pmu}/type`]: type,
  [`${pmu}/format/event`]: "config:0-7,32-35",
  [`${pmu}/format/umask`]: "config:8-15",
  [`${pmu}/format/inv`]: "config:23",
  [`${pmu}/format/ldlat`]: "config1:0-15",
  [`${pmu}/events/mem-loads`]: "event=0xcd,umask=0x1,ldlat=3",
});
const plain = fakeSysfs(intel("cpu", 4));
const hybrid = fakeSysfs({
  ...intel("cpu_core", 4),
  ...intel("cpu_atom", 40),
  "cpu_core/cpus": "0",
  "cpu_atom/cpus": "1",
});
const likePerf = { skip: rootUser.skip || lacks("perf") };

test("every generic name, alias and modifier gives the attr that perf's does", likePerf, () => {
  const names = listed(["hw", "sw", "cache"], plain)
    .flatMap(({ name, alias }) => (alias ? [name, alias] : [name]))
    .filter((name) => name !== "dummy");
  assert.ok(names.length > 55);
  const others = ["l1d-read-miss", "LLC-misses", "dTLB-stores", "r1a8", "r412e:u"];
  const modified = ["u", "k", "uk", "h", "p", "upp", "ppp", "G", "H", "I", "D"].map(
    (letters) => `cycles:${letters}`,
  );
  assertLikePerf([...names, ...others, ...modified], plain);
});

test("a PMU's terms and events give the attr that perf's do", likePerf, () => {
  const terms = ["event=0x3c", "event=0x1c2,umask=7,inv", "mem-loads", "mem-loads,ldlat=31"];
  const more = [
    "cpu/config=0x55,config1=2,config2=3/",
    "cpu/r1a8/",
    "cpu/event=1/upp",
    "mem-loads",
  ];
  assertLikePerf([...terms.map((text) => `cpu/${text}/`), ...more], plain);
});

test("tracepoints give the attr that perf's do", {
  skip: lacksTracepoints || likePerf.skip,
}, () => {
  assertLikePerf(["sched:sched_switch", "syscalls:sys_enter_read:u"]);
});

test("a group's modifiers reach each member", () => {
  const attrs = attrsOf("{cycles:p,instructions}:u,branches:k", plain);
  const seen = attrs.map((attr) =>
    [attr.exclude_user, attr.exclude_kernel, attr.precise_ip].join(),
  );
  assert.deepEqual(seen, ["0,1,1", "0,1,0", "1,0,0"]);
});

test("an event covers both types of core of a hybrid CPU, unless it names one", () => {
  const on = (type, config) => (BigInt(type) << 32n) | config;
  for (const [event, ...expected] of [
    ["instructions", [0, on(40, 1n)], [0, on(4, 1n)]],
    ["LLC-load-misses", [3, on(40, 0x10002n)], [3, on(4, 0x10002n)]],
    ["r1a8", [40, 0x1a8n], [4, 0x1a8n]],
    ["mem-loads", [40, 0x1cdn], [4, 0x1cdn]],
    ["cpu/event=0x3c/", [40, 0x3cn], [4, 0x3cn]],
    ["cpu_atom/branch-misses/", [0, on(40, 5n)]],
    ["cpu_core/event=0x3c/", [4, 0x3cn]],
    ["page-faults", [1, 2n]],
  ]) {
    assert.deepEqual(configsOf(`${event}${event.endsWith("/") ? "" : ":"}u`, hybrid), expected);
  }
});

test("each core type's part is sampled on its own CPUs, into one event", {
  skip: lacks("taskset") || (availableParallelism() < 2 && "needs two CPUs"),
}, () => {
  // Type 1 is the software PMU: here one core counts page faults, and the other minor faults.
  const options = fakeSysfs({
    "big/type": 1,
    "big/cpus": "0",
    "big/events/misses": "config=2",
    "little/type": 1,
    "little/cpus": "1",
    "little/events/misses": "config=5",
  });
  const script = `taskset -c 0 ${knownCounts} 100 0; taskset -c 1 ${knownCounts} 30 0`;
  const count = (event) =>
    record(["-e", event, "--call-graph", "dwarf,2048", "sh", "-c", script], options).count(
      ";touch_pages;",
    );
  assert.deepEqual([count("misses"), count("little/misses/")], [130, 30]);
});

test("a chip's units are summed, in their own unit", {
  skip: lacksCgroups || lacks("taskset"),
}, (context) => {
  const unit = (name) => ({
    [`${name}/type`]: 1,
    [`${name}/cpumask`]: "0",
    [`${name}/events/uptime`]: "config=0",
    [`${name}/events/uptime.scale`]: "1e-9",
    [`${name}/events/uptime.unit`]: "s",
  });
  const options = fakeSysfs({ ...unit("uncore_imc_0"), ...unit("uncore_imc_1") });
  // Each unit is the clock of CPU 0, which runs for the group while its program does.
  const group = makeCgroup(context);
  const command = group.inside("taskset", "-c", "0", compile("split.c"), "300");
  const { stderr } = hearthOk(
    ["stat", "-G", group.folder, "--json", "-e", "imc/uptime/,cpu-clock", ...command],
    options,
  );
  const [units, clock] = JSON.parse(stderr).counters;
  assert.ok(Math.abs(units.value / (clock.value / 1e9) - 2) < 0.5, stderr);
  assert.match(hearth(["stat", "-e", "imc/uptime/", "true"], options).stderr, /whole chip.*add -a/);
});

test("vendor names are encoded as the processor's manual has them", {
  skip:
    (process.arch !== "x64" && "needs x86-64") ||
    lacksToBuild(["-include", "perfmon/pfmlib_perf_event.h"]),
}, () => {
  const options = { env: { ...plain.env, LIBPFM_FORCE_PMU: "skl" } };
  const { stdout } = hearth(["list", "vendor"], options);
  assert.notEqual(stdout, "");
  assert.match(stdout, /^ {2}mem_load_retired\.l3_miss +\[Vendor event\].*\n +\[.*L3/m);
  const names = "mem_load_retired.l3_miss:u,skl::BR_MISP_RETIRED:NEAR_TAKEN:u";
  const selects = configsOf(names, options).map(([type, config]) => [type, config & 0xffffn]);
  assert.deepEqual(selects, [
    [4, 0x20d1n],
    [4, 0x20c5n],
  ]);
  const { stderr } = hearth(["stat", "-e", "mem_load_retired.l3_mis", "true"], options);
  assert.match(stderr, /did you mean mem_load_retired\.l3_miss/);
});

test("a bad event is refused with its cause", () => {
  for (const [event, pattern] of [
    ["cache-mises", /unknown event 'cache-mises'; did you mean cache-misses/],
    ["zzzzzzzzzz", /unknown event 'zzzzzzzzzz'; `hearth list`/],
    ["iTLB-stores", /unknown event 'iTLB-stores'/],
    ["cycles:x", /unknown modifier :x/],
    ["cycles:pppp", /too many p/],
    ["{cycles,cs}:S", /lacks perf's modifier :S/],
    ["{cycles,cs", /closing brace/],
    ["cycles}", /unexpected '}'/],
    ["cycles,,cs", /name is missing/],
    ["x".repeat(300), /too long/],
    ["cpu/event=1", /needs two slashes/],
    ["cpu/evnt=1/", /no term or event 'evnt'; its terms are event, inv, ldlat, umask/],
    ["cpu/umask=0x100/", /umask is too large; the maximum is 0xff/],
    ["cpu/umask=many/", /needs a number/],
    ["cpv/event=1/", /no PMU 'cpv'; did you mean cpu/],
    ["cycles/umask=1/", /only the terms name, period and freq/],
    ["cycles/period=0/", /positive number/],
  ]) {
    const { status, stderr } = hearth(["stat", "-e", event, "true"], plain);
    assert.match(stderr, pattern);
    assert.equal(status, 2, event);
  }
});

test("a missing permission names the setting", { skip: unlimited }, () => {
  for (const [args, pattern] of [
    [
      ["record", "-e", "context-switches"],
      /paranoid is 2.*sudo sysctl kernel.perf_event_paranoid=1/,
    ],
    [["stat", "-e", "page-faults:k"], /paranoid is 2.*drop :k/],
    [["stat", "-a"], /whole CPUs needs root while kernel.perf_event_paranoid is 2/],
    [["record", "-e", "sched:sched_switch"], /(tracefs|paranoid).*sudo/],
  ]) {
    const { status, stderr } = hearth([...args, "-o", "-", "true"], ordinaryUser.options);
    assert.match(stderr, pattern);
    assert.equal(status, 125);
  }
});

test("list filters by kind and pattern, and marks what this user can open", {
  skip: unlimited,
}, () => {
  const { stdout } = hearthOk(["list", "sw"], ordinaryUser.options);
  assert.match(stdout, /^ {2}context-switches OR cs {29}\[Software event\] \(needs root\)$/m);
  assert.match(stdout, /^ {2}page-faults OR faults +\[Software event\] \(user space only\)$/m);
  assert.doesNotMatch(stdout, /Hardware|Tracepoint/);
  const names = (...args) => listed(...args).map(({ name }) => name);
  assert.deepEqual(names(["m??or-faults"]), ["major-faults", "minor-faults"]);
  assert.deepEqual(names(["pmu"], hybrid), ["cpu_atom/mem-loads/", "cpu_core/mem-loads/"]);
  const missing = hearth(["list", "page-fualts"]);
  assert.equal(missing.status, 1);
  assert.match(missing.stderr, /no event matches 'page-fualts'; did you mean page-faults/);
  assert.equal(run("sh", ["-c", `${hearthPath} list | true`]).stderr.includes("pipe"), false);
});

function doctor(result) {
  const checks = JSON.parse(result.stdout).checks.map((check) => [check.name, check]);
  return { status: result.status, ...Object.fromEntries(checks) };
}

test("doctor gives the command that lifts each limit", { skip: unlimited }, () => {
  const found = doctor(hearth(["doctor", "--json"], ordinaryUser.options));
  assert.deepEqual([found.status, found.recording.limited], [0, false]);
  assert.equal(found["kernel stacks"].fix, "sudo sysctl kernel.perf_event_paranoid=1");
  assert.equal(found["whole machine"].fix, "sudo sysctl kernel.perf_event_paranoid=0");
  assert.match(found["kernel names"].fix, /kptr_restrict=0/);
  assert.match(found["kernel names"].text, /perf_event_paranoid 2/);
  assert.ok(found.tracepoints.limited);

  const cramped = run("sh", ["-c", `ulimit -l 0; ${hearthPath} doctor`], ordinaryUser.options);
  assert.match(cramped.stdout, /^limited +locked memory .*\n +\$ sudo sysctl .*mlock_kb=\d+$/m);

  const filtered = doctor(
    run(compile("deny_perf.c"), [`${constants.errno.EPERM}`, hearthPath, "doctor", "--json"]),
  );
  assert.equal(filtered.status, 1);
  assert.match(filtered.recording.text, /seccomp/);
  assert.match(filtered.recording.text, /--cap-add PERFMON|allow perf_event_open in/);
});

test("doctor finds that root lacks no right", { skip: lacksTracepoints }, () => {
  const found = doctor(hearth(["doctor", "--json"]));
  for (const name of ["recording", "kernel stacks", "whole machine", "tracepoints"]) {
    assert.equal(found[name].limited, false, name);
  }
});
