// Stacks and shares of programs whose behaviour is known.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  check,
  compile,
  lacks,
  ordinaryUser,
  projectRoot,
  rootUser,
  scratch,
  users,
  workloadPath,
} from "../support/hearth.js";
import { fromStart, fromThreadStart, Profile, record } from "../support/profile.js";

for (const compiler of ["gcc", "clang"]) {
  for (const level of ["-O0", "-O2"]) {
    for (const user of users) {
      const skip = user.skip || lacks(compiler);
      test(`known stacks from ${compiler} ${level} as ${user.name}`, { skip }, () => {
        const program = compile("known_stacks.c", [level], compiler);
        copyFileSync(program, `${program}2`);
        const profile = record([program, `${program}2`], user.options);
        profile.assertComplete();
        profile.assertShare(fromStart("main;split;heavy"), 3 / 8, 0.06);
        profile.assertShare(fromStart("main;split;light"), 1 / 8, 0.05);
        profile.assertPath("compare", fromStart("main;sort;(?:[^;]+;)+compare"));
        profile.assertPath("in_thread", fromThreadStart("worker;in_thread"));
        profile.assertPath("in_child", fromStart("main;in_child"));
        profile.assertPath("after_exec", fromStart("main;after_exec"));
        for (const part of [";compare;", /^worker;/, ";in_child;", /^known_stacks2;/]) {
          profile.assertShare(part, 1 / 8, 0.05);
        }
        const [event] = profile.info.events;
        if (event.unit === "nanoseconds") assert.equal(event.weight, event.samples * 1001001);
      });
    }
  }

  test(`C++ names and inline frames from ${compiler}`, { skip: lacks(compiler) }, () => {
    const program = compile("inlined.cpp", ["-O2", "-g"], compiler === "gcc" ? "g++" : "clang++");
    const profile = record([program], ordinaryUser.options);
    profile.assertShare(
      fromStart("main;shapes::draw\\(int\\);shapes::prepare;shapes::Grid<int>::fill"),
      0.5,
    );
    profile.assertShare(fromStart("main;shapes::draw\\(double\\);shapes::Grid<double>::fill"), 0.5);
    const lines = readFileSync(workloadPath("inlined.cpp"), "utf8").split("\n");
    const overloads = profile.frames().filter((frame) => frame.name.startsWith("shapes::draw("));
    assert.equal(overloads.length, 2);
    for (const { file, line } of overloads) {
      assert.equal(file, workloadPath("inlined.cpp"));
      assert.match(lines[line - 1], /void draw/);
    }
    new Profile(profile.file, ["--no-inline"]).assertShare(
      /;main;shapes::draw\((int|double)\);$/,
      1,
    );
  });
}

for (const mangling of ["default", "v0"]) {
  test(`Rust names in the ${mangling} mangling`, { skip: lacks("rustc") }, () => {
    const program = join(scratch(), "nested");
    const flags = mangling === "v0" ? ["-Csymbol-mangling-version=v0"] : [];
    check("rustc", ["-O", "-g", ...flags, workloadPath("nested.rs"), "-o", program]);
    const profile = record([program], ordinaryUser.options);
    profile.assertShare(
      /;nested::main;<?nested::engine::Mixer<\w+>>?::mix;nested::engine::scramble;/,
      1,
    );
    assert.doesNotMatch(profile.folded, /::h[0-9a-f]{16}|;_ZN|;_R/);
  });
}

const stockPrograms = {
  sqlite3: () => [
    ["sqlite3", "-cmd", ".parameter set @rows 150000"],
    readFileSync(workloadPath("queries.sql")),
  ],
  "/usr/bin/python3": () => [
    ["/usr/bin/python3", "-", "1"],
    readFileSync(workloadPath("library_mix.py")),
  ],
  "g++": () => [
    ["g++", "-xc++", "-c", "-o", "/dev/null", "-"],
    readFileSync(join(projectRoot, "examples/photo_index.cpp")),
  ],
};
for (const [name, describe] of Object.entries(stockPrograms)) {
  for (const user of users) {
    test(`${name} reaches its root as ${user.name}`, { skip: user.skip || lacks(name) }, () => {
      const [command, input] = describe();
      const { file } = record(command, { ...user.options, input });
      const profile = new Profile(file, ["--show-interpreter"]);
      profile.assertComplete(0.99);
      profile.assertShare(/^[^;]*;[^;]*;__libc_start_main;/, 1, 0.1);
    });
  }
}

const systemCalls = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=12000"];

test("root gets named kernel frames on top of the user's", { skip: rootUser.skip }, () => {
  const profile = record(systemCalls);
  profile.assertShare(/;__libc_start_main;.*;read;.*;(vfs_read|ksys_read);/, 1, 0.25);
  assert.doesNotMatch(profile.stderr, /sudo/);
});

const paranoid = Number(readFileSync("/proc/sys/kernel/perf_event_paranoid", "utf8"));
test("an ordinary user hears what root would add", {
  skip: paranoid < 2 && "needs paranoid level 2",
}, () => {
  const profile = record(systemCalls, ordinaryUser.options);
  assert.equal(profile.stderr.match(/add kernel stacks.*record as root \(sudo\)/g).length, 1);
  assert.equal(profile.stderr.match(/root/g).length, 1, profile.stderr);
  assert.equal(profile.count(";vfs_read;"), 0);
});
