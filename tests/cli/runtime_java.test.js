// Real JVMs: their methods and lines.
import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { check, hearthPath, lacks, ordinaryUser, run, scratch, start } from "../support/hearth.js";
import { Profile, record } from "../support/profile.js";
import {
  assertMostly,
  attachTo,
  hotJava,
  mapOf,
  recordWithMap,
  remedies,
} from "../support/runtimes.js";

const noJava =
  lacks("java", "javac", "jcmd") ||
  (!/^javac (1[6-9]|[2-9]\d)/.test(run("javac", ["-version"]).stdout) && "needs JDK 16 or later");

describe("Java", { skip: noJava }, () => {
  const hot = ["-XX:-Inline", ...hotJava()];
  const naming = ["+PreserveFramePointer", "+UnlockDiagnosticVMOptions", "+DumpPerfMapAtExit"].map(
    (flag) => `-XX:${flag}`,
  );
  // Until a method is compiled its frame is the interpreter's.
  const inMain = (...methods) => {
    const path = methods.map((method) => `;(Interpreter|Hot\\.${method})`).join("");
    return `;JavaCalls::call_helper;StubRoutines[^;]*${path}`;
  };

  function assertKnownStacks(profile) {
    profile.assertComplete();
    assertMostly(profile, /;Hot\.leaf;/, new RegExp(`${inMain("main", "middle")};Hot\\.leaf;`));
    const dispatched = "(vtable|itable|Hot\\$\\w+\\.sides)";
    const path = `${inMain("main", "middle", "dispatching")};${dispatched}`;
    assertMostly(profile, new RegExp(`;Hot.*;${dispatched}|;vtable`), new RegExp(path));
  }

  test("names from the map at exit, through stubs and the JVM's own threads", () => {
    const profile = recordWithMap(
      ["java", "-Xmn4m", ...naming, ...hot, "1200"],
      ordinaryUser.options,
    );
    assertKnownStacks(profile);
    assert.ok(profile.count(/^C[12] Compiler[^;]*;(?!\[trunc).*;thread_native_entry;/) > 0);
    profile.assertShare(";[java-jit];", 0, 0.05);
    assert.equal(remedies(profile), "");
  });

  test("without flags it is told those of a JVM, and no command for a process that is gone", () => {
    const profile = record(["java", ...hot, "300"]);
    assert.match(remedies(profile), /-XX:\+DumpPerfMapAtExit/);
    assert.doesNotMatch(profile.stderr, /jcmd|Picked up/);
    assert.ok(!existsSync(mapOf(profile.stdout)));
  });

  test("Ctrl-C under a script still gives names", async () => {
    const file = join(scratch(), "test.hearth");
    const script = `require("child_process").spawn("java", process.argv.slice(1), { stdio: "inherit" })`;
    const command = [process.execPath, "-e", script, "--", ...naming, ...hot, "60000"];
    const running = start(hearthPath, ["record", "-o", file, ...command], { detached: true });
    await running.waitFor("stdout", /\d+\n/);
    process.kill(-running.child.pid, "SIGINT");
    await running.exited;
    rmSync(mapOf(running.stdout));
    assert.ok(new Profile(file).count(";Interpreter;") > 0);
  });

  test("attaching names the missing flags, and jcmd gives the names", async (context) => {
    const { pid, record } = await attachTo(context, "java", [...hot, "60000"]);
    const advice = remedies(record());
    assert.ok(advice.includes(`jcmd ${pid} Compiler.perfmap`), advice);
    assert.match(advice, /-XX:\+PreserveFramePointer/);
    check("jcmd", [pid, "Compiler.perfmap"]);
    assert.ok(record().share(/;Hot\.(leaf|dispatching|copying|hashing);/) > 0.5);
  });
});
