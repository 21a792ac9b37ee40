// What the agent's segments hold, and the rotation that makes them.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { segmentsIn, startAgent, startTarget } from "../support/agent.js";
import {
  check,
  compile,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  projectRoot,
  rootUser,
  run,
  scratch,
  start,
  until,
  users,
} from "../support/hearth.js";
import { summaryOf } from "../support/imports.js";
import { lacksCgroups, makeCgroup } from "../support/own_processes.js";
import { exportFolded, foldedLines, fromStart, Profile } from "../support/profile.js";

const turnover = compile("turnover.c");
const buildId = /Build ID: (\w+)/.exec(check("readelf", ["-n", turnover]).stdout)[1];
const FOREVER = "600000";
const WANDERING = fromStart("main;work;(?:wander;(?:north|south);){30}wander;scattered");

/** Returns the values of the keys in each row of a report. */
function labelRows(input, keys, flags = []) {
  const sort = keys.map((key) => `label:${key}`).join(",");
  const args = ["report", "-i", input, "--stdio", "-g", "none", "--no-children", "-t", "|"];
  const { stdout } = hearthOk([...args, "--sort", sort, ...flags]);
  const rows = stdout.split("\n").filter((line) => line && !line.startsWith("#"));
  return rows.map((line) =>
    line
      .split("|")
      .slice(1)
      .map((cell) => cell.trim()),
  );
}

test("a title is fresh in each segment, and its secret is nowhere", {
  skip: lacks("perl"),
}, async (t) => {
  const script = `$0 = "w token=hunter2"; $| = 1; $SIG{USR1} = sub { $0 = "second title" };
    print "ready"; 1 while 1`;
  const perl = start("perl", ["-e", script]);
  t.after(() => perl.stop("SIGKILL"));
  await perl.waitFor("stdout", /ready/);
  const agent = await startAgent(t, ["-p", `${perl.child.pid}`, "-F", "199", "--every", "400ms"]);
  await agent.waitForSegments(1);
  perl.child.kill("SIGUSR1");
  await agent.waitForSegments(2);
  assert.equal(await agent.stop(), 0);
  assert.match(agent.stderr, /recording w token=\*\*\* \(pid/);
  const { rows } = JSON.parse(
    hearthOk(["processes", "--json", "-i", segmentsIn(agent.folder)[2].file]).stdout,
  );
  assert.deepEqual(rows[0].titles, ["second title"]);
  const first = hearthOk(["report", "-i", agent.folder, "--stdio", "-g", "none", "--sort", "comm"]);
  assert.doesNotMatch(first.stdout, /hunter/);
});

for (const user of users) {
  test(`segments touch, stand alone and share out the time, as ${user.name}`, {
    skip: user.skip,
  }, async (t) => {
    const pid = startTarget(t, turnover, ["work", FOREVER, "30"], user.options);
    const flags = ["-p", pid, "--wall", "-F", "499", "--every", "200ms", "--label", "env=a b"];
    const agent = await startAgent(t, flags, user.options);
    await agent.waitForSegments(3);
    const before = segmentsIn(agent.folder).length;
    assert.equal(await agent.stop("SIGTERM"), 0);
    const segments = segmentsIn(agent.folder).map((each) => ({
      ...each,
      info: summaryOf(each.file),
    }));
    assert.ok(segments.length > before, "the last one is kept");

    for (const [i, { file, start, id, info }] of segments.slice(0, -1).entries()) {
      const { duration_ns: duration, segment_id, segment_labels } = info.facts;
      assert.equal(start + BigInt(duration), segments[i + 1].start);
      assert.deepEqual([segment_id, segment_labels], [id, `env=a b\nhost=${hostname()}\n`]);
      const wall = info.events.find(({ name }) => name === "wall-time");
      if (i > 0) assert.equal(wall.weight, duration, "the thread's states are cut at both ends");
      // Even the first has the inline frames, which were still being read when it was due.
      new Profile(file, ["--event", "cpu-clock"]).assertPath("scattered", WANDERING, 1);
    }
    const { stdout } = hearthOk([
      "script",
      "-i",
      agent.folder,
      "--event",
      "cpu-clock",
      "--ns",
      "-F",
      "time",
    ]);
    const times = stdout.match(/[\d.]+/g);
    const samples = segments.reduce((sum, { info }) => sum + info.events[0].samples, 0);
    assert.deepEqual([times.length, new Set(times).size], [samples, samples]);
    for (const event of ["cpu-clock", "wall-time"]) {
      const rows = labelRows(agent.folder, ["host", "env", "build_id"], ["--event", event]);
      assert.deepEqual(rows, [[hostname(), "a b", buildId]]);
    }
    assert.doesNotMatch(hearthOk(["info", "-i", segments[1].file]).stdout, /^Source/m);
  });
}

test("--source is in every segment, and the agent ends with its target", async (t) => {
  const pid = startTarget(t, turnover, ["work", FOREVER, "2"]);
  const agent = await startAgent(t, ["-p", pid, "-F", "499", "--every", "200ms", "--source"]);
  await agent.waitForSegments(2);
  process.kill(Number(pid));
  assert.equal(await agent.exited, 0);
  assert.match(agent.stderr, /has exited/);
  for (const { file } of segmentsIn(agent.folder).slice(0, 2))
    assert.match(hearthOk(["info", "-i", file]).stdout, /^Source .*\n(.*\n)?.*turnover\.c/m);
});

test("root samples the children of -p that live for less than a period", {
  skip: rootUser.skip,
}, async (t) => {
  const pid = startTarget(t, turnover, ["spawn", "3", "0"]);
  const agent = await startAgent(t, ["-p", pid, "-F", "99", "--every", "200ms"]);
  const has = ({ file }) => new Profile(file).count(WANDERING) > 0;
  await until(() => segmentsIn(agent.folder).slice(-1).some(has), "a sample of a child");
  await agent.stop();
  assert.equal(new Profile(agent.folder).share(/^turnover;/), 1);
});

test("short processes in short-lived cgroups have their service", {
  skip: lacksCgroups,
}, async (t) => {
  const group = makeCgroup(t);
  const [container, pod] = ["0123456789abcdef".repeat(4), "01234567_89ab_cdef_0123_456789abcdef"];
  const runIn = (name) => {
    const enter = 'echo $$ >"$0/cgroup.procs" && exec "$@"';
    check("sh", ["-c", enter, join(group.folder, name), turnover, "work", "25", "3"]);
    rmdirSync(join(group.folder, name));
  };
  mkdirSync(join(group.folder, "old.service"));
  const agent = await startAgent(t, ["-G", group.folder, "-F", "999", "--every", "100ms"]);
  runIn("old.service");
  await agent.waitForSegments(1);
  for (const name of [`docker-${container}.scope`, `kubepods-pod${pod}.slice`, "new.service"]) {
    mkdirSync(join(group.folder, name));
    runIn(name);
  }
  assert.equal(await agent.stop(), 0);
  const rows = labelRows(agent.folder, ["service", "build_id"], ["--focus", "scattered"]);
  const services = [pod.replaceAll("_", "-"), "0123456789ab", "new.service", "old.service"];
  assert.deepEqual(rows.sort(), services.map((name) => [name, buildId]).sort());
});

test("names stay right after they were forgotten", { skip: lacksCgroups }, async (t) => {
  const group = makeCgroup(t);
  const script = "function hotLoop(){for(let i=0;i<1e6;i++)Math.sqrt(i)};setInterval(hotLoop,10)";
  await group.start(process.execPath, "-e", script);
  await group.start(turnover, "spawn", "2", "30000");
  const agent = await startAgent(t, ["-G", group.folder, "-F", "999", "--every", "300ms"]);
  // The arguments of 200 processes are more than twice the names that the recorder keeps.
  const counts = new Map();
  await until(() => {
    for (const { file } of segmentsIn(agent.folder).filter(({ file }) => !counts.has(file)))
      counts.set(file, summaryOf(file).processes);
    return [...counts.values()].reduce((sum, count) => sum + count, 0) > 200;
  }, "200 processes");
  await agent.waitForSegments(2);
  assert.equal(await agent.stop(), 0);
  new Profile(agent.folder).plainNames().assertPath("scattered", WANDERING);
  const late = new Profile(segmentsIn(agent.folder).at(-2).file);
  assert.ok(late.count(/;processTimers;.*;hotLoop;/) > 0, late.folded);
});

test("a step of the clock moves the later segments, and the newest stay", async (t) => {
  const [step, library] = [
    join(scratch(), "step"),
    compile("stepped_clock.c", ["-shared", "-fPIC"]),
  ];
  const env = {
    LD_PRELOAD: library,
    CLOCK_STEP_FILE: step,
    ASAN_OPTIONS: "verify_asan_link_order=0",
  };
  const flags = ["-p", startTarget(t, "sleep", ["600"]), "--every", "100ms", "--keep", "12K"];
  const agent = await startAgent(t, flags, { env });
  await agent.waitForSegments(3);
  const stepped = Date.now();
  writeFileSync(step, "-3600");
  await agent.waitForSegments(4);
  await agent.stop();
  const starts = segmentsIn(agent.folder).map(({ start }) => Number(start / 1000000n) + 3600_000);
  assert.equal(starts.length, 3);
  for (const start of starts) assert.ok(start > stepped - 1000 && start < Date.now(), `${start}`);
});

test("a recording that forgets its stacks is still one profile", () => {
  const depth = 700;
  const flags = ["--wall", "-F", "4999", "-e", "cpu-clock"];
  const file = join(scratch(), "long.hearth");
  const { stderr } = hearthOk([
    "record",
    "-o",
    file,
    ...flags,
    turnover,
    "work",
    "1100",
    `${depth}`,
  ]);
  const { samples } = summaryOf(file).events[0];
  assert.match(stderr, new RegExp(`wrote ${samples} cpu-clock samples`));
  const flat = ["--event", "cpu-clock", "--value", "samples", "--focus", "scattered"];
  assert.ok(foldedLines(exportFolded(file, flat))[0].value > samples / 2);
  assert.match(
    hearthOk(["annotate", "-i", file, "--stdio", "scattered"]).stdout,
    /SPIN_ITERATIONS/,
  );
});

test("wrong options are explained before anything is recorded", () => {
  const to = ["-p", `${process.pid}`, "--dir", join(scratch(), "history")];
  for (const [flags, message] of [
    [["-p", `${process.pid}`], /--dir DIR, --server URL or both/],
    [[...to, "--label", "env"], /KEY=VALUE/],
    [[...to, "--label", "@x=1"], /--label: .*leading @/],
    [[...to, "--every", "2h"], /from 100ms to 1h/],
    [[...to, "--keep", "lots"], /--keep/],
    [[...to, "--keep", "30"], /--keep takes a size with a unit/],
    [[...to, "sleep", "1"], /`hearth record` starts a command/],
  ]) {
    const { status, stderr } = hearth(["agent", ...flags]);
    assert.equal(status, 2, stderr);
    assert.match(stderr, message);
  }
});

test("the systemd unit's command runs with the unit's rights", async (t) => {
  const text = readFileSync(join(projectRoot, "packaging/hearth-agent.service"), "utf8");
  assert.match(text, /^ExecStart=\S+ agent --dir \S+ \$OPTIONS$/m);
  assert.match(text, /^CacheDirectoryMode=0755$/m, "other users load --heap's library from there");
  await t.test("with its capabilities", { skip: lacksCgroups || lacks("setpriv") }, async (t) => {
    const group = makeCgroup(t);
    await group.start(
      "setpriv",
      "--reuid=65534",
      "--pdeathsig=KILL",
      turnover,
      "work",
      FOREVER,
      "30",
    );
    const kept = /^CapabilityBoundingSet=(.*)/m
      .exec(text)[1]
      .toLowerCase()
      .replaceAll(/ ?cap_/g, ",+");
    const flags = [.../"OPTIONS=(.*)"/.exec(text)[1].split(" "), "-G", group.folder, "-F", "499"];
    const around = ["setpriv", `--bounding-set=-all${kept}`, "--no-new-privs"];
    const agent = await startAgent(t, [...flags, "--every", "200ms"], { around });
    await agent.waitForSegments(1);
    assert.equal(await agent.stop("SIGTERM"), 0);
    new Profile(agent.folder).assertPath("scattered", WANDERING, 1);
  });
  await t.test("by systemd's own check", { skip: lacks("systemd-analyze") }, () => {
    const unit = join(scratch(), "hearth-agent.service");
    writeFileSync(unit, text.replace("/usr/local/bin/hearth", hearthPath));
    const { status, stderr } = run("systemd-analyze", ["verify", unit]);
    assert.deepEqual([status, /hearth-agent/.test(stderr)], [0, false], stderr);
  });
});
