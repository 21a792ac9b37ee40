// Real Node: its functions and lines.
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { check, ordinaryUser, run, scratch, users } from "../support/hearth.js";
import { fromStart, record } from "../support/profile.js";
import {
  assertMostly,
  attachTo,
  copyOfWorkload,
  mapOf,
  recordWithMap,
  remedies,
} from "../support/runtimes.js";

describe("Node", () => {
  const node = process.execPath;
  const hot = copyOfWorkload("hot.js");
  const naming = ["--perf-basic-prof", "--interpreted-frames-native-stack"];
  const outOfReach =
    run("sh", ["-c", '"$0" -v', node], ordinaryUser.options).status !== 0 &&
    "needs a Node that an ordinary user may run";

  function assertKnownStacks(profile) {
    profile.assertComplete();
    assertMostly(profile, /;leaf;/, fromStart("node::Start;.*;outer;middle;leaf"));
    assertMostly(profile, /;Builtins_ArrayTimSort;/, /;outer;middle;sorting;Builtins_/);
  }

  for (const user of users) {
    const skip = user.skip || (user === ordinaryUser && outOfReach);
    test(`under a script, as ${user.name}`, { skip }, () => {
      const script = `${node} --no-turbo-inlining ${hot} 700; true`;
      const env = { NODE_OPTIONS: naming.join(" ") };
      const profile = recordWithMap(["sh", "-c", script], { env, ...user.options });
      assertKnownStacks(profile);
      const leaves = profile.frames().filter(({ name }) => name === "leaf");
      assert.deepEqual(
        leaves.map(({ file, line }) => [file, line]),
        [[hot, 3]],
        "all tiers are one function",
      );
      assert.equal(remedies(profile), "");
    });
  }

  test("bytecode handlers sit under their function, also in a stripped Node", () => {
    const stripped = join(scratch(), "node");
    check("strip", ["-o", stripped, node]);
    for (const program of [node, stripped]) {
      const profile = recordWithMap([program, ...naming, "--no-opt", "--no-sparkplug", hot, "400"]);
      profile.assertComplete();
      assertMostly(profile, /;Builtins_(MulSmi|BitwiseOrSmi)Handler;/, /;outer;middle;leaf;Built/);
    }
  });

  test("without flags it writes no file, and is told which to use", () => {
    const cwd = scratch();
    const profile = record([node, hot, "200"], { cwd });
    profile.assertComplete();
    assert.equal(remedies(profile), `Start it with ${naming.join(" ")}.`);
    assert.deepEqual(readdirSync(cwd), []);
    assert.ok(!existsSync(mapOf(profile.stdout)));
  });

  test("its jitdump", () => {
    const flags = ["--perf-prof", "--interpreted-frames-native-stack", "--no-turbo-inlining"];
    assertKnownStacks(record([node, ...flags, hot, "600"], { cwd: scratch() }));
  });

  test("attaching names the missing flags, or uses the map", async (context) => {
    const bare = (await attachTo(context, node, [hot, "60000"])).record();
    bare.assertComplete();
    assert.match(bare.stderr, /Start it with --perf-basic-prof --interpreted-frames-native-stack/);
    const { pid, record } = await attachTo(context, node, ["--perf-basic-prof", hot, "60000"]);
    const named = record();
    assert.ok(named.share(/;(middle|leaf);/) > 0.5, named.folded);
    assert.equal(remedies(named), "Start it with --interpreted-frames-native-stack too.");
    assert.ok(existsSync(mapOf(pid)));
  });
});
