// Files that the installed perf records: hearth's figures are perf's, and its names are proven.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { before, describe, test } from "node:test";
import { apiOf, FREE_PORT } from "../support/api.js";
import {
  check,
  compile,
  hearthOk,
  hearthPath,
  isRoot,
  lacks,
  ordinaryUser,
  run,
  scratch,
  start,
  until,
} from "../support/hearth.js";
import { infoOf, noticesOf, stacksOf } from "../support/perf_data.js";

const FLAGS = ["-O2", "-g", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"];
const sampling = ["record", "-q", "--no-bpf-event", "-F", "999"];
const userOnly = ["--user-callchains"]; // without it, the kernel refuses an ordinary user's chains

/** Gives { file, home, options }, where the options suit both perf and hearth. */
async function record(flags, command, user = {}) {
  const home = scratch();
  const file = join(home, "perf.data");
  const options = { cwd: home, env: { HOME: home }, ...user };
  const events = flags.includes("-e") ? [] : ["-e", "cpu-clock"];
  const script = flags.includes("-") ? `exec perf "$@" > ${file}` : 'exec perf "$@"';
  const perf = start(
    "sh",
    [
      "-c",
      script,
      "sh",
      ...sampling,
      ...events,
      ...(isRoot && !user.uid ? [] : userOnly),
      ...flags,
      "--",
      ...command,
    ],
    options,
  );
  assert.equal(await perf.exited, 0, perf.stderr);
  return { file, home, options, user };
}

function sum(entries) {
  const sums = {};
  for (const [key, weight] of entries) sums[key] = (sums[key] ?? 0) + weight;
  return sums;
}

const weightOf = (stacks, pattern) =>
  Object.entries(stacks).reduce(
    (total, [stack, weight]) => total + (pattern.test(stack) ? weight : 0),
    0,
  );
const shareOf = (stacks, pattern) => weightOf(stacks, pattern) / weightOf(stacks, /^/);

/** The two may pick different names for one address, so each name stands for its first alias. */
function kernelAliases() {
  const lines = [...readFileSync("/proc/kallsyms", "utf8").matchAll(/^(\w+) [tTwW] (\S+)/gm)];
  const first = new Map([...lines].reverse().map(([, address, name]) => [address, name]));
  return new Map(lines.map(([, address, name]) => [name, first.get(address)]));
}

describe("recordings by perf", { skip: lacks("perf") }, () => {
  const made = {};
  let program;
  let victim;
  before(async () => {
    program = compile("known_stacks.c", FLAGS);
    victim = compile("known_stacks.c", FLAGS);
    const busy = [
      "sh",
      "-c",
      `${program}; dd if=/dev/zero of=/dev/null bs=64k count=20000 status=none`,
    ];
    const recordings = {
      chains: record(["-g"], [program, program]),
      flat: record(["-e", "cpu-clock,task-clock", "--switch-events"], busy),
      copies: record(["--call-graph", "dwarf"], [program], ordinaryUser.options),
      packed: record(["--call-graph", "dwarf", "-z"], [program]),
      piped: record(["-g", "-o", "-"], [program]),
      group: record(["-e", "{cpu-clock,task-clock}:S", "--no-inherit"], [program]),
      victim: record(["--call-graph", "dwarf"], [victim]),
      victimPiped: record(["-g", "-o", "-"], [victim]),
    };
    await Promise.all(
      Object.entries(recordings).map(async ([name, recording]) => {
        made[name] = await recording;
      }),
    );
  });

  test("self weight by symbol is perf report's, for each event", (t) => {
    const crashed = [];
    const aliases = kernelAliases();
    const plain = (name) =>
      (aliases.get(name) ?? name).replace(/@@.*|\.(isra|constprop|part|cold).*/, "");
    for (const [kind, { file, home, options, user }] of Object.entries(made)) {
      const flags = [
        "--stdio",
        "--no-children",
        "--no-group",
        "--no-inline",
        "-g",
        "none",
        "-t",
        "|",
        "-F",
        "period,dso,sym",
      ];
      const {
        stdout: report,
        stderr,
        status,
        signal,
      } = run("perf", ["report", "-i", file, ...flags], options);
      if (signal) {
        t.diagnostic(`perf report ended with ${signal} on the recording "${kind}"`);
        assert.ok(crashed.push(kind) <= 1, `perf crashed on ${crashed}`);
        continue;
      }
      assert.equal(status, 0, stderr);
      const sections = report.split(/^# Samples: .* of events? '/m).slice(1);
      const { events } = infoOf(file, { home, ...user });
      assert.deepEqual(
        events.map(({ name }) => name),
        sections.map((section) => section.split("'")[0]),
      );
      events.forEach(({ name, weight }, i) => {
        const rows = [...sections[i].matchAll(/^ *(\d+) *\|(\S+) *\|\[.\] (\S+)/gm)];
        assert.equal(
          weight,
          rows.reduce((total, [, period]) => total + Number(period), 0),
        );
        const stacks = stacksOf(file, { home, flags: ["--event", name, "--no-inline"], ...user });
        const ours = sum(
          Object.entries(stacks).map(([stack, self]) => [plain(stack.split(";").at(-1)), self]),
        );
        // libc has many names for one function too, and hearth names more of the vDSO and the PLT.
        const compared = rows.filter(
          ([, , dso, symbol]) => /^known_stacks|^\[kernel/.test(dso) && !/^0x|@plt/.test(symbol),
        );
        const theirs = sum(compared.map(([, period, , symbol]) => [plain(symbol), Number(period)]));
        assert.ok(theirs.after_exec > 0, report);
        const ambiguous = new Set(
          rows.filter((row) => !compared.includes(row)).map((row) => plain(row[3])),
        );
        for (const [symbol, self] of Object.entries(theirs)) {
          if (!ambiguous.has(symbol)) assert.equal(ours[symbol], self, `${symbol} in ${name}`);
        }
      });
    }
  });

  test("call chains keep their threads, forks and execs apart", () => {
    const stacks = stacksOf(made.chains.file);
    for (const [leaf, path] of Object.entries({
      heavy: /^known_stacks;.*;main;split;heavy\b/,
      in_thread: /^worker;.*worker;in_thread\b/,
      in_child: /^known_stacks;.*;main;in_child\b/,
      after_exec: /^known_stacks;.*;main;after_exec\b/,
    })) {
      assert.ok(shareOf(stacks, path) > 0.05, `${leaf} has ${shareOf(stacks, path)}`);
    }
  });

  test("copies of stacks are unwound to the root, packed or not", () => {
    for (const { file, user } of [made.copies, made.packed]) {
      assert.ok(shareOf(stacksOf(file, user), /^known_stacks;_start;.*;main;after_exec\b/) > 0.8);
    }
  });

  test("the header gives the host, the command and the duration", () => {
    for (const { file } of [made.packed, made.piped]) {
      const info = infoOf(file);
      assert.deepEqual(
        [info.facts.host, info.facts.command, info.stderr],
        [hostname(), program, ""],
      );
      assert.ok(info.facts.duration_ns > 50e6 && info.facts.duration_ns < 60e9);
    }
  });

  test("an ordinary user gets kernel names from perf's cache", {
    skip: !isRoot && "needs root",
  }, () => {
    const { file, home } = made.flat;
    const bytes = readFileSync(file);
    check("chmod", ["-R", "a+rX", home]);
    assert.deepEqual(stacksOf(bytes, { home, ...ordinaryUser.options }), stacksOf(file));
    assert.ok(shareOf(stacksOf(file), /^dd;(?!\[kernel\])/) > 0.01);
  });

  test("a rebuilt binary lends no names, and the right one is found in the cache or under --symfs", () => {
    const { file, home } = made.victim;
    const named = (source, options) => shareOf(stacksOf(source, options), /;main;after_exec\b/);
    const pipedBytes = readFileSync(made.victimPiped.file);
    assert.ok(named(pipedBytes) > 0.8);
    const root = scratch();
    mkdirSync(join(root, dirname(victim)), { recursive: true });
    copyFileSync(victim, join(root, victim));
    rmSync(victim);
    copyFileSync(compile("known_stacks.c", [...FLAGS, "-Dafter_exec=other_name"]), victim);

    for (const source of [file, made.victimPiped.file]) {
      assert.equal(shareOf(stacksOf(source), /;known_stacks\+0x\w+$/) > 0.7, true);
      assert.equal(weightOf(stacksOf(source), /;main;|other_name/), 0);
    }
    assert.match(
      noticesOf(infoOf(file)),
      /known_stacks may be missing: the file there now is not the one/,
    );
    assert.equal(weightOf(stacksOf(file, { flags: ["--symfs", "/"] }), /other_name/), 0);
    assert.ok(named(file, { home }) > 0.8);
    const imported = join(scratch(), "imported.hearth");
    hearthOk(["import", file, "-o", imported], { env: { HOME: scratch() } });
    hearthOk(["symbolize", "-i", imported, "--symfs", root]);
    assert.ok(shareOf(stacksOf(imported), /;after_exec$/) > 0.7);
    const symfs = { flags: ["--symfs", root] };
    assert.ok(named(file, symfs) > 0.8);
    assert.ok(named(pipedBytes, symfs) > 0.8);
    assert.match(noticesOf(infoOf(pipedBytes, symfs)), /lacks the build IDs/);
  });
});

describe("perf that is stopped", { skip: lacks("perf"), concurrency: true }, () => {
  const perf = `perf ${sampling.join(" ")} ${userOnly} -e cpu-clock --call-graph dwarf,4096`;

  test("by SIGKILL leaves a file whose stacks still unwind", async () => {
    const home = scratch();
    const file = join(home, "perf.data");
    const running = start("sh", ["-c", `exec ${perf} -m 16 ${compile("many_stacks.c")} 60000`], {
      cwd: home,
      env: { HOME: home },
      detached: true,
    });
    try {
      await until(() => statSync(file, { throwIfNoEntry: false })?.size > 500_000, "samples");
    } finally {
      process.kill(-running.child.pid, "SIGKILL");
    }
    await running.exited;
    assert.match(infoOf(file).stderr, /unfinished; only the data in its first [\d,]+ bytes/);
    assert.ok(shareOf(stacksOf(file), /^many_stacks;_start;.*;main;step_00;/) > 0.5);
  });

  test("by Ctrl-C still gets its pipe served, with source", async () => {
    const home = scratch();
    const command = `sh -c '${compile("known_stacks.c")}; touch ran; sleep 60'`;
    const serve = `sh -c 'echo $$ >pid; exec ${hearthPath} serve ${FREE_PORT.join(" ")} -'`;
    const script = `trap : INT; ${perf} -o - ${command} | ${serve}`;
    const running = start("sh", ["-c", script], { cwd: home, env: { HOME: home }, detached: true });
    try {
      await until(() => existsSync(join(home, "ran")), "the program to run");
      const status = `/proc/${Number(readFileSync(join(home, "pid"), "utf8"))}/status`;
      const catchesInterrupt = () => /^SigCgt:.*[2367abef]$/m.test(readFileSync(status, "utf8"));
      await until(catchesInterrupt, "hearth to await Ctrl-C");
      process.kill(-running.child.pid, "SIGINT");
      const { send } = apiOf((await running.waitFor("stdout", /^(http\S+)\n/))[1]);
      assert.match(await (await send("export/folded")).text(), /;main;after_exec /);
      assert.match(
        await (await send("annotate?function=after_exec")).text(),
        /SPINNER\(after_exec/,
      );
    } finally {
      if (running.child.exitCode === null) process.kill(-running.child.pid, "SIGKILL");
    }
  });
});
