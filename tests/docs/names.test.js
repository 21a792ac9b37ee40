// The commands, flags and source paths that the documentation shows exist.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hearthOk } from "../support/hearth.js";
import { codeOf, pages, root } from "./pages.js";

// The changelog names things that were removed.
const snippets = pages
  .filter((page) => page !== "CHANGELOG.md")
  .flatMap((page) => codeOf(page).map((code) => ({ page, code })));

/** Reads a command's --help. `flags` maps each flag to whether it takes a value. */
function describe(words) {
  const help = hearthOk([...words, "--help"]).stdout;
  const flags = new Map([["--help", false]]);
  for (const [, short, long, value] of help.matchAll(/^ {2}(?:(-\w),| {3}) (--[\w-]+)( \S)?/gm)) {
    for (const flag of [short, long]) flags.set(flag, Boolean(value));
  }
  const list = /^(?:Subc|C)ommands:\n((?: {2}.*\n)+)/m.exec(help)?.[1] ?? "";
  const names = Array.from(list.matchAll(/^ {2}(\S+)/gm), ([, name]) => name);
  return {
    flags,
    startsProgram: /^Usage:.*\[COMMAND\b|^Usage:.*\[--\]/.test(help),
    subcommands: new Map(names.map((name) => [name, describe([...words, name])])),
  };
}

const program = describe([]);
program.flags.set("--version", false);
// The server passes this to its child process, so --help omits it.
program.subcommands.get("import").flags.set("--untrusted", false);

/** Returns the first word of a command line that hearth would not recognise, if there is one. */
function unknownWord(line) {
  const words = line.match(/(?:'[^']*'|"[^"]*"|\S)+/g);
  let command = program;
  while (command.subcommands.has(words[0])) command = command.subcommands.get(words.shift());
  if (command === program && /^[a-z]/.test(words[0])) return words[0];
  while (words.length > 0) {
    const word = words.shift();
    if (word === "--") break;
    const flag = /^--[\w-]+|^-[a-zA-Z]/.exec(word)?.[0];
    if (!flag) {
      if (command.startsProgram) break;
      continue;
    }
    if (!command.flags.has(flag)) return flag;
    if (flag === word && command.flags.get(flag)) words.shift();
  }
  return undefined;
}

test("the check finds a wrong command or flag, and ignores the recorded program's flags", () => {
  assert.equal(unknownWord("recrod ./app"), "recrod");
  assert.equal(unknownWord("record -o x --wal ./app"), "--wal");
  assert.equal(unknownWord("sched latency --wall"), "--wall");
  assert.equal(unknownWord("record -F 99 ./app --threads 4"), undefined);
});

test("each command line uses commands and flags that exist", () => {
  const invocation = /(?:^|[$|;(] ?|sudo |ssh host |\/)hearth ([a-z-](?:'[^']*'|[^|;&>#)'])*)/g;
  const lines = snippets.flatMap(({ page, code }) =>
    Array.from(code.matchAll(invocation), ([, line]) => ({ page, line, word: unknownWord(line) })),
  );
  assert.ok(lines.length > 100);
  assert.deepEqual(
    lines.filter(({ word }) => word),
    [],
  );
});

test("each path in the source tree exists", () => {
  const path =
    /(?<![\w/.-])(?:cli|cmake|collector|core|examples|packaging|scripts|server|tests|web)\/[\w./-]*(?![\w./*{-])/g;
  const paths = snippets.flatMap(({ page, code }) =>
    (code.match(path) ?? []).map((name) => ({ page, name })),
  );
  assert.ok(paths.length > 20);
  // A name in capitals is a placeholder. The page on testing gives paths relative to tests/.
  const exists = ({ name }) =>
    /[A-Z]{3}/.test(name) || [".", "tests"].some((base) => existsSync(join(root, base, name)));
  assert.deepEqual(
    paths.filter((found) => !exists(found)),
    [],
  );
});
