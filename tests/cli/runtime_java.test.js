// Real JVMs, read from outside: their methods, lines, stubs and threads.
import assert from "node:assert/strict";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import { before, describe, test } from "node:test";
import {
  check,
  compile,
  hearthOk,
  hearthPath,
  lacks,
  mayNotAttach,
  ordinaryUser,
  scratch,
  start,
  users,
  workloadPath,
} from "../support/hearth.js";
import { Profile, record } from "../support/profile.js";
import { versionsOf } from "../support/runtime_versions.js";
import { assertMostly, hotJava, mapOf, remedies } from "../support/runtimes.js";

const skip = lacks("javac") || (process.arch !== "x64" && "needs x86-64");
const versions = versionsOf("java");
const classes = scratch();
const commands = (...all) => ["quiet", ...all].map((command) => `-XX:CompileCommand=${command}`);

function launch(java, args) {
  const command = [java.program, "-cp", classes, ...args];
  return record(["-F", "2999", "--", ...command], { cwd: scratch(), ...ordinaryUser.options });
}

async function startSplit(context, java, flags) {
  const args = ["-Xbatch", ...flags, "-cp", classes, "shop.Split"];
  const running = start(java.program, args, { cwd: scratch(), ...ordinaryUser.options });
  context.after(() => running.stop("SIGKILL"));
  await running.waitFor("stdout", /ready/);
  return running;
}

/** Records for longer on a busy machine, until there are enough samples to tell 5 points. */
async function attach(running, user) {
  const file = join(scratch(), "test.hearth");
  for (let seconds = 0.4; ; seconds *= 2) {
    const args = [
      "-o",
      file,
      "-F",
      "4999",
      "-p",
      `${running.child.pid}`,
      "--duration",
      `${seconds}`,
    ];
    await start(hearthPath, ["record", ...args], user.options).exited;
    const profile = new Profile(file);
    if (profile.samples >= 1000 || seconds > 5) return profile;
  }
}

const TIERS = {
  interpreted: ["-Xint"],
  "compiled by C1": ["-XX:TieredStopAtLevel=1", "-XX:-Inline"],
  "compiled by C2": ["-XX:-TieredCompilation", "-XX:-Inline"],
  inlined: [
    "-XX:-TieredCompilation",
    ...commands("inline,shop.Split::*y", "inline,shop.Split::*t"),
  ],
};

/** Who calls each method of Calls.java and its library. */
const CALLERS = {
  round: "main",
  mixing: "round",
  dispatching: "round",
  throwing: "round",
  handling: "round",
  crossing: "round",
  intrinsics: "round",
  allocating: "round",
  fastOuter: "mixing",
  slowMiddle: "fastOuter",
  fastLeaf: "slowMiddle",
  slowThrower: "throwing",
  fastThrower: "slowThrower",
  inC: "crossing",
  Java_Calls_inC: "inC",
  work_in_c: "Java_Calls_inC",
  fromC: "Java_Calls_inC",
  "Calls$Square.sides": "dispatching",
  "Calls$$Lambda.applyAsInt": "handling",
};

function assertKnownCallers(profile) {
  const seen = new Set();
  for (const { text } of profile.stacks.filter(({ text }) => !text.includes(";[truncated];"))) {
    const names = text.replaceAll(";Calls.", ";").split(";");
    names.forEach((name, i) => {
      if (!Object.hasOwn(CALLERS, name) || names[i - 1] === "[java-jit]") return;
      assert.equal(names[i - 1], CALLERS[name], text);
      seen.add(name);
    });
  }
  for (const name of ["slowMiddle", "slowThrower", "work_in_c", "fromC", "Calls$Square.sides"])
    assert.ok(seen.has(name), `no sample in ${name}`);
}

describe("Java", { skip }, () => {
  before(() => {
    const folder = workloadPath("java");
    const sources = readdirSync(folder).filter((name) => name.endsWith(".java"));
    check("javac", ["--release", "8", "-d", classes, ...sources], { cwd: folder });
    copyFileSync(join(folder, "Split.java"), join(classes, "shop/Split.java"));
  });

  for (const java of versions) {
    describe(java.name, { skip: java.skip }, () => {
      for (const [tier, flags] of Object.entries(TIERS)) {
        test(`a running program's 3:1 split, ${tier}`, async (context) => {
          const running = await startSplit(context, java, flags);
          const able = users.filter((user) => !mayNotAttach(user));
          const path = [
            "a worker with a long name é世",
            "java.lang.Thread.run",
            "shop.Split$$Lambda.run",
            "shop.Split.lambda$main$0",
            "shop.Split.both",
          ].join(";");
          for (const profile of await Promise.all(able.map((user) => attach(running, user)))) {
            const text = (name) => `${path};shop.Split.${name};`;
            profile.plainNames();
            for (const stack of profile.stacks)
              stack.text = stack.text.replace("java.lang.Thread.runWith;", "");
            const [heavy, light] = [profile.count(text("heavy")), profile.count(text("light"))];
            assert.ok(heavy + light > 0.9 * profile.count(";shop.Split."), profile.folded);
            assert.ok(Math.abs(heavy / (heavy + light) - 0.75) <= 0.05, `${heavy}:${light}`);
            profile.assertComplete();
            assert.doesNotMatch(remedies(profile), /-XX:|jcmd/);
          }
        });
      }

      test("calls between tiers, through stubs, exceptions, method handles and JNI", () => {
        const library = compile("java/calls_native.c", ["-O2", "-g", "-shared", "-fPIC"]);
        const flags = commands("exclude,Calls::slow*", "dontinline,Calls*::*");
        const profile = launch(java, [...flags, "Calls", "1000", library]);
        profile.assertComplete(0.98);
        assertKnownCallers(profile);
        assert.ok(profile.count(/^main;Calls\.main;.*;j(byte|long)_\w*arraycopy\w*;/) > 0);
        assert.ok(profile.count(/^C[12] CompilerThread\d;(?!\[trunc).*;CompileBroker::/) > 0);
        assert.doesNotMatch(profile.folded, /;Interpreter[; ]|\+0x0|Calls\.round.*;call_stub/);
        const all = new Profile(profile.file, ["--show-interpreter"]);
        assert.ok(all.count(/;Java_Calls_inC;.*;call_stub;Calls\.fromC;/) > 0);
      });

      test("a deoptimised frame keeps its inlined methods", () => {
        const flags = commands("exclude,Deoptimized::slow*", "exclude,Deoptimized::main");
        const profile = launch(java, ["-Xbatch", ...flags, "Deoptimized"]);
        const path = /;Deoptimized\.main;Deoptimized\.outer;Deoptimized\.middle;Deoptimized\.slow/;
        assertMostly(profile, /;Deoptimized\.slowWork;/, path);
      });

      test("a class never gets the name of one that had its address", () => {
        const profile = launch(java, ["Unloading", "900"]);
        assert.ok(profile.count(/;Unloading\.via(.);Unloading\$P\d+\1\.run;/) > 0);
        const stale = profile.stacks.filter(({ text }) =>
          /\.via(.);.*\$P\d+(?!\1)[ABC]/.test(text),
        );
        assert.deepEqual(stale, []);
      });
    });
  }

  test("samples fall on the line of a loop, and its source is embedded", async (context) => {
    const running = await startSplit(context, versions[0], TIERS.interpreted);
    const { file } = await attach(running, ordinaryUser);
    const lines = hearthOk(["report", "-i", file, "--sort", "srcline"]).stdout;
    assert.match(lines, /\b[67]\d\.\d+%.*Split\.java:10\b/);
    assert.match(hearthOk(["annotate", "-i", file, "shop.Split.heavy"]).stdout, /for \(long i = 0/);
  });

  const newest = versions.at(-1);
  test("a virtual thread's stack is whole, or says why not", { skip: newest.skip }, () => {
    const profile = launch(newest, ["Virtual", "400"]);
    const root = /;(\[truncated\]|jdk\.internal\.vm\.Continuation\.enterSpecial);.*Virtual\.serve;/;
    assertMostly(profile, /;Virtual\.work;/, root);
    assert.match(JSON.stringify(profile.info), /outer frames on the heap/);
  });

  test("a JVM that lacks a field gets a notice, and no guess", () => {
    const original = dirname(dirname(versions[0].beside("java")));
    const home = join(scratch(), "jdk");
    check("cp", ["-rs", original, home]);
    // Java finds its home from the real paths of these two.
    for (const path of ["bin/java", "lib/server/libjvm.so"]) {
      const bytes = readFileSync(join(original, path));
      if (path.endsWith(".so")) bytes.write("_other", bytes.indexOf("_scopes_pcs_offset\0"));
      rmSync(join(home, path));
      writeFileSync(join(home, path), bytes, { mode: 0o755 });
    }
    const profile = record([join(home, "bin/java"), ...hotJava(), "300"]);
    assert.match(profile.stderr, /cannot read the functions of HotSpot \d+/);
    assert.match(remedies(profile), /-XX:\+DumpPerfMapAtExit/);
    assert.equal(profile.count(";Hot."), 0);
  });

  test("where its memory cannot be read, the map at exit still gives names", () => {
    const filter = compile("deny_perf.c", ["-DDENIED=SYS_process_vm_readv"]);
    const file = join(scratch(), "test.hearth");
    const flags = ["+PreserveFramePointer", "+UnlockDiagnosticVMOptions", "+DumpPerfMapAtExit"];
    const java = [
      "java",
      ...flags.map((flag) => `-XX:${flag}`),
      "-XX:-Inline",
      ...hotJava(),
      "700",
    ];
    const recording = [hearthPath, "record", "-o", file, ...java];
    rmSync(mapOf(check(filter, [`${constants.errno.EPERM}`, ...recording]).stdout));
    const path = /;(Interpreter|Hot\.middle);Hot\.leaf;/;
    assertMostly(new Profile(file), /;Hot\.leaf;/, path);
  });
});
