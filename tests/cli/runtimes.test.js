// What hearth says about runtimes whose functions it cannot read.
import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compile, scratch } from "../support/hearth.js";
import { record } from "../support/profile.js";

test("an interpreter that hides its program's functions is told by its file's name", () => {
  let program = compile("split.c");
  const notices = {
    "python2.7": /Python functions cannot be seen.*CPython 3\.9 to.*-X perf/s,
    python3: /Python functions cannot be seen/,
    "ruby3.1": /Ruby functions cannot be seen/,
    "php-fpm8.2": /PHP functions cannot be seen/,
    "libperl.so.5.36.0": /Perl functions cannot be seen/,
    "libluajit-5.1.so.2": /Lua functions cannot be seen/,
    "python3-config": null,
    luarocks: null,
  };
  for (const [name, expected] of Object.entries(notices)) {
    const renamed = join(scratch(), name);
    renameSync(program, renamed);
    program = renamed;
    const { stderr } = record([program, "100"]);
    if (expected) assert.match(stderr, expected);
    else assert.doesNotMatch(stderr, /cannot be seen/);
  }
});
