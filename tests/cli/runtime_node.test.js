// Real Node: its functions and lines, read from outside or from its perf map.
import assert from "node:assert/strict";
import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import {
  check,
  compile,
  hearthOk,
  mayNotAttach,
  ordinaryUser,
  run,
  scratch,
  start,
  users,
} from "../support/hearth.js";
import { fromStart, Profile, record } from "../support/profile.js";
import { versionsOf } from "../support/runtime_versions.js";
import {
  assertMostly,
  copyOfWorkload,
  mapOf,
  recordWithMap,
  remedies,
} from "../support/runtimes.js";

const [hot, splits, forms, calls, churn] = [
  "hot.js",
  "node_splits.js",
  "node_forms.mjs",
  "node_calls.js",
  "node_churn.js",
].map(copyOfWorkload);

const skipFor = (user, node) =>
  user.skip ||
  (user === ordinaryUser &&
    run("sh", ["-c", '"$0" -v', node], user.options).status !== 0 &&
    "needs a Node that an ordinary user may run");

/** Records a running workload, for longer if a busy machine gave it too little time. */
async function attach(context, node, args, { options } = {}) {
  const running = start(node, args, options);
  context.after(() => running.stop("SIGKILL"));
  await running.waitFor("stdout", /\d+\n/);
  for (let seconds = 0.25; ; seconds *= 3) {
    const flags = ["-F", "4999", "--duration", String(seconds)];
    const profile = record([...flags, "-p", String(running.child.pid)], options);
    if (profile.samples >= 800 || seconds > 5) return profile;
  }
}

/** Returns the JavaScript frames of each sample, outermost first, with * after an inlined one. */
function stacksWithLines(profile) {
  const { stdout } = hearthOk(["script", "-i", profile.file, "-F", "+srcline"]);
  const frames = /^\s+0 (.*) \((inlined|\[node-jit\])\)\n {2}(.*)$/gm;
  return stdout.split("\n\n").map((sample) =>
    Array.from(sample.matchAll(frames), ([, name, kind, line]) => {
      return `${name} ${line}${kind === "inlined" ? "*" : ""}`;
    })
      .reverse()
      .join(";"),
  );
}

function assertSplit(heavy, light, all) {
  const message = `${heavy} to ${light} in ${all} samples`;
  assert.ok(heavy + light > all / 2, message);
  assert.ok(Math.abs(heavy / (heavy + light) - 0.75) <= 0.05, message);
}

function assertSplitByName(profile, path) {
  profile.assertComplete();
  assertSplit(profile.count(`${path};heavy;`), profile.count(`${path};light;`), profile.samples);
}

function tiersOf(major) {
  const noMaglev = major >= 24 ? ["--no-maglev"] : [];
  return {
    interpreted: ["--no-opt", ...noMaglev, "--no-sparkplug"],
    baseline: ["--no-opt", ...noMaglev, "--sparkplug"],
    // In Node 24, Maglev's code has lines only at calls.
    ...(major > 24 && { Maglev: ["--no-turbofan", "--no-maglev-inlining"] }),
    TurboFan: [...noMaglev, "--no-turbo-inlining"],
    inlined: noMaglev,
  };
}

let addon;
function addonPath() {
  if (!addon) {
    const built = compile("node_addon.c", ["-O1", "-g", "-shared", "-fPIC"]);
    addon = `${built}.node`;
    renameSync(built, addon);
  }
  return addon;
}

for (const [turn, { name, version, program: node, skip }] of versionsOf("node").entries()) {
  describe(name, { skip }, () => {
    const major = Number.parseInt(version || run(node, ["-p", "process.versions.node"]).stdout, 10);

    // To save time, the users take turns, and some tests run with one version alone.
    const withAll = Boolean(process.env.ALL_RUNTIMES);
    for (const [index, [tier, flags]] of Object.entries(tiersOf(major)).entries()) {
      for (const user of withAll ? users : [users[(index + turn) % users.length]]) {
        const title = `${tier} functions have their shares and lines, as ${user.name}`;
        const denied = mayNotAttach(user);
        test(title, { skip: denied || skipFor(user, node) }, async (context) => {
          const profile = await attach(context, node, [...flags, splits, "plain"], user);
          profile.assertComplete();
          assert.equal(remedies(profile), "");
          const stacks = stacksWithLines(profile);
          const count = (call, leaf) => {
            const path = `;repeat node_splits.js:60;both node_splits.js:${call};${leaf}`;
            return stacks.filter((stack) => stack.replaceAll("*", "").endsWith(path)).length;
          };
          const heavy = count(18, "heavy node_splits.js:7");
          assertSplit(heavy, count(19, "light node_splits.js:13"), profile.samples);
          const inlined = stacks.some((stack) => stack.endsWith("heavy node_splits.js:7*"));
          assert.equal(inlined, tier === "inlined");
        });
      }
    }

    test("WebAssembly", async (context) => {
      const profile = await attach(context, node, [splits, "wasm"]);
      assertSplitByName(profile, ";repeat;enter;run");
      assertMostly(profile, /;back;/, /;repeat;enter;run;back;/);
    });

    if (withAll || version) {
      test("each way of writing a function has its name and line", async (context) => {
        const profile = await attach(context, node, [...tiersOf(major).inlined, forms]);
        const stacks = stacksWithLines(profile).map((stack) => stack.replaceAll("*", ""));
        for (const caller of [
          "Shape node_forms.mjs:13",
          "get größe node_forms.mjs:16",
          "面積 node_forms.mjs:19",
          "generate node_forms.mjs:25",
          "resume node_forms.mjs:30",
          "(anonymous node_forms.mjs:34) node_forms.mjs:34",
          "(anonymous node_forms.mjs:34) [#2] node_forms.mjs:34",
          "shifted virtual.js:103",
        ]) {
          const path = `${caller};spin node_forms.mjs:7`;
          assert.ok(
            stacks.some((stack) => stack.endsWith(path)),
            `${path}\n${[...new Set(stacks)].join("\n")}`,
          );
        }
        assert.ok(profile.count(";round;built;spin;"));
        assertMostly(profile, /;\(regular expression\);/, /;round;Builtins_RegExp[^;]*;\(regular/);
        assert.equal(profile.frames().find(({ name }) => name === "spin").file, forms);
      });

      test("workers", async (context) => {
        const profile = await attach(context, node, [...tiersOf(major).inlined, splits, "workers"]);
        assertSplitByName(profile, ";listOnTimeout;tick;repeat;both");
        assertMostly(profile, /;heavy;/, major < 24 ? /^WorkerThread;/ : /^(one|two);/);
      });

      test("code that is collected while it is read gives its name to no other", () => {
        const profile = record([node, "--expose-gc", churn, "700"]);
        const generations = new Set();
        for (const { text } of profile.stacks) {
          const [, nests, generation] = text.match(/;((?:nest;)+)spin(\d+);/) ?? [];
          if (!generation || text.includes("[node-jit]")) continue;
          generations.add(generation);
          assert.equal(nests.length / "nest;".length, (generation % 7) + 1, text);
        }
        assert.ok(generations.size >= 3, profile.folded);
      });
    }

    if (withAll || !version) {
      test("an addon is under the function that called it", async (context) => {
        const flags = major >= 24 ? ["--no-turbofan"] : [];
        const profile = await attach(context, node, [...flags, splits, "addon", addonPath()]);
        assertSplitByName(profile, ";repeat;both");
        assertMostly(profile, /;addon_spin;/, /;both;(heavy|light);addon_spin;/);
      });

      test("prologues and call builtins lose no caller", () => {
        const { baseline, TurboFan } = tiersOf(major);
        for (const flags of [baseline, TurboFan]) {
          const profile = record(["-F", "2999", node, ...flags, calls, "300"]);
          assertMostly(profile, /;a[bcd][xy]?;/, /;a;(a[bcd]);(\1[xy];)?(?!a[bcd])/);
          assert.ok(profile.count(/;(abx|aby|acx|adx);/) >= 10, profile.folded);
        }
      });
    }
  });
}

describe("Node", () => {
  const node = process.execPath;
  const naming = ["--perf-basic-prof", "--interpreted-frames-native-stack"];

  function assertKnownStacks(profile) {
    profile.assertComplete();
    // The first samples are read late, and may lack names.
    const named = (part) => new RegExp(`^(?!.*;\\[node-jit\\];).*;${part};`);
    assertMostly(
      profile,
      named("leaf"),
      /^[^;]*;\(anonymous run_main_module:1\);.*;outer;middle;leaf;/,
    );
    assertMostly(profile, named("Builtins_ArrayTimSort"), /;outer;middle;sorting;Builtins_Array/);
    assert.ok(profile.count(named("leaf")) > 0.8 * profile.count(";leaf;"), profile.folded);
    const leaves = profile.frames().filter(({ name }) => name === "leaf");
    assert.deepEqual(
      leaves.map(({ file, line }) => [file, line]),
      [[hot, 3]],
      "all tiers are one function",
    );
    assert.equal(remedies(profile), "");
  }

  for (const user of users) {
    test(`launched by a script, as ${user.name}`, { skip: skipFor(user, node) }, () => {
      const cwd = scratch();
      const profile = record(["sh", "-c", `${node} ${hot} 500; true`], { cwd, ...user.options });
      assertKnownStacks(profile);
      assert.deepEqual(readdirSync(cwd), []);
      assert.ok(!existsSync(mapOf(profile.stdout)));
    });
  }

  test("bytecode handlers are hidden under their function, also in a stripped Node", () => {
    const stripped = join(scratch(), "node");
    check("strip", ["-o", stripped, node]);
    for (const program of [node, stripped]) {
      const profile = record([program, "--no-opt", "--no-sparkplug", hot, "300"]);
      profile.assertComplete();
      assert.equal(profile.count(/;outer;.*Builtins_[^;]*(Handler|Trampoline);/), 0);
      const path = "node::Start;.*;leaf;Builtins_InterpreterEntryTrampoline;Builtins_[^;]*Handler";
      const shown = new Profile(profile.file, ["--show-interpreter"]);
      assertMostly(shown, /;Builtins_(MulSmi|BitwiseOrSmi)Handler;/, fromStart(path));
    }
  });

  test("with its perf map", () => {
    const env = { NODE_OPTIONS: naming.join(" ") };
    assertKnownStacks(recordWithMap([node, hot, "500"], { env }));
  });

  test("with its jitdump", () => {
    const flags = ["--perf-prof", "--interpreted-frames-native-stack"];
    assertKnownStacks(record([node, ...flags, hot, "500"], { cwd: scratch() }));
  });
});
