// Perf maps and jitdumps, good and bad, from a JIT whose every step is known.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import {
  compile,
  hearthOk,
  lacksNamespaces,
  NOBODY,
  rootUser,
  scratch,
  users,
} from "../support/hearth.js";
import { fromStart, record } from "../support/profile.js";

describe("a small JIT", { skip: process.arch !== "x64" && "needs x86-64" }, () => {
  const tinyJit = compile("tiny_jit.c");

  function recordJit(context, command, options = {}) {
    const profile = record(command, { cwd: scratch(), ...options });
    profile.map = `/tmp/perf-${Number(profile.stdout)}.map`;
    context.after(() => rmSync(profile.map, { force: true }));
    return profile;
  }

  const under = (generated, work) => fromStart(`main;${generated};${work}`);
  const warnings = (profile) => profile.info.notices.filter(({ kind }) => kind === "module");

  // A map has no times, so the samples just before a change may go to either name.
  function assertBothNamed(profile) {
    profile.assertShare(under("first", "first_work"), 0.5, 0.15);
    profile.assertPath("second_work", under("second", "second_work"));
  }

  for (const user of users) {
    test(`a map names each owner of an address, as ${user.name}`, {
      skip: user.skip,
    }, (context) => {
      const profile = recordJit(context, [tinyJit, "map"], user.options);
      assertBothNamed(profile);
      assert.deepEqual(warnings(profile), []);
      assert.ok(existsSync(profile.map), "the program's own map was removed");
      assert.equal(profile.info.facts[`jit_file:${profile.map}`], 2);
      const info = hearthOk(["info", "-i", profile.file]).stdout;
      assert.ok(info.includes(`JIT files   ${profile.map} (2 names)`), info);
    });
  }

  test("a jitdump gives exact times, and lines", (context) => {
    const profile = recordJit(context, [tinyJit, "dump"]);
    profile.assertPath("first_work", under("first", "first_work"));
    profile.assertPath("second_work", under("second", "second_work"));
    assert.equal(profile.frames().find(({ name }) => name === "second").file, "toy.src");
    assert.deepEqual(warnings(profile), []);
  });

  for (const [mode, fault] of [
    ["cut-map", /perf-\d+\.map may be missing: it is truncated/],
    ["corrupt-map", /perf-\d+\.map may be missing: it has lines that are not/],
    ["cut-dump", /jit-\d+\.dump may be missing: it is truncated/],
    ["corrupt-dump", /jit-\d+\.dump may be missing: it has a damaged record/],
  ]) {
    test(`${mode}: one warning, and the stacks stay whole`, (context) => {
      const profile = recordJit(context, [tinyJit, mode]);
      assert.equal(warnings(profile).length, 1);
      assert.match(profile.stderr, fault);
      profile.assertShare(under("first", "first_work"), 0.5, 0.15);
      profile.assertPath("second_work", under("[^;]+", "second_work"));
      assert.equal(profile.count(/;sec(ond)?;/), 0);
    });
  }

  test("a map at exit names the last owner of an address, and no earlier one", (context) => {
    const jvm = join(dirname(tinyJit), "libjvm.so");
    copyFileSync(tinyJit, jvm);
    const profile = recordJit(context, [jvm, "late", "700"]);
    profile.assertPath("first_work", under("\\[java-jit\\]", "first_work"));
    assert.ok(profile.count(under("second", "second_work")) > 100, profile.folded);
  });

  // Each script leaves something at the path of the map, then becomes a JIT that writes none.
  const write = "echo 1000 10 wrong";
  const nobody = `setpriv --reuid ${NOBODY} --regid ${NOBODY} --clear-groups`;
  for (const [what, script, skip] of [
    ["an earlier process's map", `${write} >$M; touch -d '1 minute ago' $M; exec`],
    ["a FIFO", "mkfifo $M; exec"],
    ["another user's map", `${write} >$M; chown 1 $M; touch -d tomorrow $M; exec`, rootUser.skip],
    [
      "a link to a file that the program may not read",
      `${write} >secret; chown ${NOBODY} secret; chmod 0 secret; touch -d tomorrow secret;
       ${nobody} ln -s $PWD/secret $M; exec ${nobody}`,
      rootUser.skip,
    ],
  ]) {
    test(`${what} is not used`, { skip }, (context) => {
      const command = `M=/tmp/perf-$$.map; ${script} ${tinyJit} none 50`;
      const profile = recordJit(context, ["sh", "-c", command]);
      profile.assertPath("first_work", under("\\[jit\\]", "first_work"));
      assert.ok(!Object.keys(profile.info.facts).some((key) => key.startsWith("jit_file:")));
    });
  }

  test("a map in other pid and mount namespaces", { skip: lacksNamespaces() }, () => {
    const script = `exec 3<${tinyJit}; mount -t tmpfs none /tmp; cp /proc/self/fd/3 /tmp/j; exec /tmp/j`;
    const profile = record(["unshare", "--mount-proc", "--pid", "--fork", "sh", "-c", script]);
    assert.equal(profile.stdout, "1\n");
    assertBothNamed(profile);
  });
});
