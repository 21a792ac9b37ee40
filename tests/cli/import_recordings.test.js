// Live recordings that are exported and then imported again.
import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";
import { check, compile, hearthOk, scratch } from "../support/hearth.js";
import { foldedWeights, save, stacksOf, summaryOf } from "../support/imports.js";

test("exporting and then importing keeps the weight of every stack", () => {
  const cwd = scratch();
  hearthOk(["record", "sh", "-c", `${compile("inlined.cpp")} & ${compile("odd_names.c")}; wait`], {
    cwd,
  });
  for (const original of [join(cwd, "profile.hearth"), save("a;b 0.125\n[truncated];b 7\n")]) {
    const expected = stacksOf(original);
    const hasThreads = summaryOf(original).threads > 0;
    assert.ok(Object.keys(expected).length > 1);
    for (const format of ["folded", "speedscope", "pprof"]) {
      const copy = join(cwd, format);
      hearthOk(["export", "-i", original, "--format", format, "-o", copy]);
      // speedscope has a thread under its last name, and JSON holds only valid UTF-8.
      const comparable = (stacks) => {
        const lines = Object.entries(stacks).map((entry) => entry.join(" "));
        const text = lines.join("\n").replaceAll("\ufffd", "?");
        return foldedWeights(
          format === "speedscope" && hasThreads ? text.replace(/^.*?;/gm, "") : text,
        );
      };
      const stacks = stacksOf(copy);
      assert.deepEqual(comparable(stacks), comparable(expected), format);
      assert.equal(
        Object.keys(stacks).some((stack) => stack.startsWith("inlined;")),
        hasThreads,
      );
      const truncated = (path) =>
        summaryOf(path).quality.find(({ kind }) => kind === "truncated").share;
      assert.equal(truncated(copy), truncated(original), format);
    }
  }
});

test("a stripped program's pprof export can be named later", () => {
  const cwd = scratch();
  const program = compile("inlined.cpp");
  check("strip", [program, "-o", "stripped"], { cwd });
  hearthOk(["record", "-F", "200", "./stripped"], { cwd });
  hearthOk(["export", "--format", "pprof", "-o", "cpu.pb.gz"], { cwd });
  hearthOk(["symbolize", "-i", "cpu.pb.gz", "-o", "named", program], { cwd });
  assert.match(Object.keys(stacksOf(join(cwd, "named"))).join(), /;main;shapes::draw\(int\);/);
});
