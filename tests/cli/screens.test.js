import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { hearthPath, scratch, until } from "../support/hearth.js";
import { lacksTerminal, openTerminal } from "../support/terminal.js";

const stacks = join(scratch(), "stacks.folded");
const filler = Array.from({ length: 40 }, (_, i) => `main;minor_${i + 10} 1\n`).join("");
const long = `解析${"x".repeat(70)}END`;
writeFileSync(
  stacks,
  `main;parse;peek 400\nmain;walk;peek 300\nmain;${long} 200\nmain;\x1b[2J\x07 60\n${filler}`,
);
const table = ["report", "-i", stacks, "--no-children", "--sort", "sym"];

function assertRestored(terminal) {
  assert.equal(terminal.ask("#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"), "0 1 0");
}

describe("the interactive table", { skip: lacksTerminal }, () => {
  test("expands, scrolls, searches, helps and follows a resize", async (t) => {
    const terminal = openTerminal(t);
    const { press, shows } = terminal;
    terminal.launch(table);
    const first = await shows(/\+ +70\.00% +\[\.\] peek\n[\s\S]*q quit/);
    assert.match(first, /^\+ +20\.00% {2}\[\.\] 解析x{61}$/m, "wide characters take two columns");
    assert.match(first, /\[\.\] \?\[2J\?$/m);

    press("Enter");
    await shows(/- +70\.00% .* peek\n +peek\n +\+ 40\.00% parse\n +\+ 30\.00% walk\n/);
    press("Down", "Down", "Enter");
    await shows(/- 40\.00% parse\n +main\n +\+ 30\.00% walk\n/);
    press("C", "i", "e");
    await shows(/ main\n +- 40\.00% parse\n +peek\n +- 30\.00% walk\n +peek\n/);
    press("C", "Right");
    await shows(/xEND/);
    press("Left", "End");
    assert.doesNotMatch(await shows(/minor_49\n.*q quit/), /peek/);

    press("/", "解析", "Enter");
    assert.doesNotMatch(await shows(/20\.00%[\s\S]*\[search: 解析\]/), /minor/);
    press("/", "nothing", "Enter", "Enter", "a", "d", "t");
    await shows(/No row matches/);
    press("Escape");
    await shows(/peek/);
    press("?");
    await shows(/annotate this function/);
    press("q");
    for (const [columns, rows] of [
      [5, 2],
      [120, 50],
    ]) {
      terminal.tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`);
    }
    await shows(/xEND\n[\s\S]*minor_49\n\n+.*q quit/);
    press("q");
    await shows(/status 0, modes kept/);
    assertRestored(terminal);
  });

  test("gives the terminal back after a signal, a crash and Ctrl-C", async (t) => {
    const terminal = openTerminal(t);
    for (const [signal, number] of [
      ["SIGTERM", 15],
      ["SIGHUP", 1],
      ["SIGSEGV", 11],
      ["SIGABRT", 6],
      ["C-c", 2],
    ]) {
      terminal.launch(table);
      await terminal.shows(/q quit/);
      assert.equal(terminal.ask("#{alternate_on}"), "1");
      if (signal === "C-c") terminal.press(signal);
      else process.kill(Number(readFileSync(join(terminal.folder, "pid"), "utf8")), signal);
      // A sanitizer turns a crash into its own exit status.
      await terminal.shows(new RegExp(`status (${128 + number}|1), modes kept`));
      assertRestored(terminal);
    }
  });

  test("gives it back on Ctrl-Z, takes it again on fg, and ends when it closes", async (t) => {
    const terminal = openTerminal(t);
    // As the shell's own job: a script around it would stop first, and race it for the screen.
    terminal.press(`sh -c 'echo $$ > pid; exec ${hearthPath} ${table.join(" ")}'`, "Enter");
    await terminal.shows(/q quit/);
    terminal.press("C-z");
    await terminal.shows(/Stopped/);
    assertRestored(terminal);
    terminal.press("fg", "Enter");
    await terminal.shows(/peek[\s\S]*q quit/);
    terminal.press("Enter");
    await terminal.shows(/40\.00% parse/);
    const pid = readFileSync(join(terminal.folder, "pid"), "utf8").trim();
    terminal.tmux("kill-server");
    await until(() => {
      try {
        return /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
      } catch {
        return true;
      }
    }, "hearth to end");
  });

  test("is plain text on a terminal that cannot draw it", async (t) => {
    const terminal = openTerminal(t);
    terminal.press("export TERM=dumb", "Enter");
    terminal.launch([...table, "-g", "none", "--percent-limit", "10"]);
    await terminal.shows(/# Overhead +Symbol[\s\S]*status 0/);
  });
});
