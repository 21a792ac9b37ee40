// Mappings and thread names are those of each sample's time.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import {
  check,
  compile,
  hearthPath,
  ordinaryUser,
  rootUser,
  scratch,
  start,
  until,
  users,
} from "../support/hearth.js";
import { warnings } from "../support/names.js";
import { fromStart, fromThreadStart, Profile, record } from "../support/profile.js";

// Without PIE, the two programs of an exec have their code at the same addresses.
const changes = compile("changes.c", ["-O2", "-g", "-no-pie", "-ldl"]);
const named = compile("named.c", ["-O2", "-g", "-no-pie"]);
const library = (name) => compile("named.c", ["-O2", "-g", "-shared", "-fPIC", `-Dhidden=${name}`]);
const [red, blue] = [library("red"), library("blue")];

async function startChanges(context, mode, user, ready) {
  const running = start(changes, [mode], user.options);
  context.after(() => running.stop("SIGKILL"));
  await running.waitFor("stdout", ready);
  return String(running.child.pid);
}

for (const user of users) {
  const { skip, options } = user;

  test(`libraries that take turns at one address, as ${user.name}`, { skip }, () => {
    const profile = record([changes, "reload", red, blue, red], options);
    assert.equal(new Set(profile.stdout.trim().split("\n")).size, 1, profile.stdout);
    profile.assertShare(/;call_and_unload;exported \[.*\];red;inner \[.*\];/, 2 / 6);
    profile.assertShare(/;call_and_unload;exported \[.*\];blue;inner \[.*\];/, 1 / 6);
  });

  test(`a thread that is renamed, as ${user.name}`, { skip }, () => {
    const profile = record([changes, "rename"], options);
    profile.assertPath("before", /^first;.*;before;/);
    profile.assertPath("after", /^second;.*;after;/);
  });

  for (const mode of ["exec", "thread-exec"]) {
    test(`${mode}, as ${user.name}`, { skip }, () => {
      const profile = record([changes, mode, named, "40"], options);
      profile.assertShare(/^changes;.*;replace_program;before;/, 0.5, 0.15);
      profile.assertShare(/^named;/, 0.5, 0.15);
      profile.assertPath("hidden", fromStart("main;exported;hidden"));
    });
  }

  test(`attaching after the main thread has exited, as ${user.name}`, { skip }, async (context) => {
    const pid = await startChanges(context, "orphan", user, /orphan/);
    await until(
      () => /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8")),
      "the main thread to exit",
    );
    const profile = record(["-F", "4000", "-p", pid, "--duration", "0.3"], options);
    profile.assertPath("after", fromThreadStart("work_forever;after"));
    profile.assertShare(/^orphan;/, 1, 0);
  });
}

test("attaching to 600 threads with 1024 descriptors", async (context) => {
  const pid = await startChanges(context, "crowd", ordinaryUser, /newest/);
  const file = join(scratch(), "test.hearth");
  const command = [hearthPath, "record", "-o", file, "-p", pid, "--duration", "0.5"];
  check("sh", ["-c", 'ulimit -n 1024 && exec "$@"', "sh", ...command], ordinaryUser.options);
  const profile = new Profile(file);
  for (const name of ["oldest", "newest"])
    assert.ok(profile.count(`${name};`) >= 20, profile.folded);
  profile.assertPath("after", fromThreadStart("work_forever;after"));
  assert.deepEqual(warnings(profile), []);
});

test("a library that is loaded after a chroot", { skip: rootUser.skip }, () => {
  const profile = record([changes, "chroot", dirname(red), "/named"]);
  profile.assertShare(";call_and_unload;exported;red;inner;", 0.5, 0.15);
});
