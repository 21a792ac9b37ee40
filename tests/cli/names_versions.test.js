// The versions of an indirect function, such as memcpy, in a stripped library.
import { test } from "node:test";
import { compile } from "../support/hearth.js";
import { record } from "../support/profile.js";

function recordWith(flags) {
  const library = compile("versions.c", ["-O2", "-shared", "-fPIC", ...flags]);
  return record([compile("versions.c", ["-O2", "-DCALLER", library])]);
}

test("a version takes the indirect function's name, and its helper takes none", {
  skip: process.arch !== "x64" && "needs x86-64",
}, () => {
  const profile = recordWith(["-s"]);
  profile.assertShare(/;main;chosen;$/, 0.5, 0.15);
  profile.assertShare(/;main;chosen;versions\+0x\w+;/, 0.5, 0.15);
});

test("a version that has a symbol keeps it", () =>
  recordWith([]).assertPath("helper", ";main;fast_version;helper;"));
