// Which lines of which scripts a profile may contain.
import assert from "node:assert/strict";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import {
  check,
  hearthOk,
  lacks,
  lacksNamespaces,
  NOBODY,
  rootUser,
  scratch,
  start,
} from "../support/hearth.js";
import { versionsOf } from "../support/runtime_versions.js";

// Any wrapper is bypassed, since it would take longer than the scripts.
const python =
  !lacks("python3") && check("python3", ["-c", "import sys; print(sys.executable)"]).stdout.trim();

function record(command, options) {
  const file = join(scratch(), "test.hearth");
  hearthOk(["record", "-o", file, "-F", "499", "--no-code", ...command], options);
  return { file };
}

function write(folder, name, lines, mode = 0o644) {
  const path = join(folder, name);
  writeFileSync(path, `${lines.join("\n")}\n`);
  chmodSync(path, mode);
  return path;
}

const annotate = ({ file }, name) => hearthOk(["annotate", "-i", file, name]).stdout;

function assertOnlySampled(text, lines, numbers) {
  for (const number of numbers) assert.ok(text.includes(` ${number}  ${lines[number - 1]}`), text);
  assert.doesNotMatch(text, /SECRET/);
}

const SPIN = [
  "def spin(seconds=0.08):",
  "    import time",
  "    end = time.process_time() + seconds",
  "    while time.process_time() < end: sum(range(999))",
  "",
];

describe("top-level code has only its sampled lines", () => {
  test("in Python, also after merging", { skip: lacks("python3") }, () => {
    const lines = [
      ...SPIN,
      "import sys",
      "A = 'SECRET'",
      "spin()",
      "B = 'SECRET'",
      "if sys.argv[1:]: spin()",
      "@(lambda c: c)",
      "class Settings:",
      "    C = 'SECRET'",
      "    D = spin()",
      "    E = 'SECRET'",
      "spin()",
      "F = 'SECRET'",
    ];
    const script = write(scratch(), "main.py", lines);
    const [first, second] = [[], ["more"]].map((args) => record([python, "-S", script, ...args]));
    assertOnlySampled(annotate(first, "<module> main.py"), lines, [8, 16]);
    assertOnlySampled(annotate(first, "Settings"), lines, [14]);
    assertOnlySampled(annotate(first, "spin"), lines, [1, 2, 3, 4]);
    const file = join(scratch(), "merged.hearth");
    hearthOk(["import", "-o", file, first.file, second.file]);
    assertOnlySampled(annotate({ file }, "<module> main.py"), lines, [8, 10, 16]);
  });

  const versions = versionsOf("node");
  for (const [name, node] of [
    ["main.cjs", versions[0]],
    ["main.mjs", versions.at(-1)],
  ]) {
    test(`in ${name} on ${node.name}`, { skip: node.skip }, () => {
      const lines = [
        "const a = 'SECRET';",
        "spin();",
        "const b = 'SECRET';",
        "spin();",
        "const c = 'SECRET';",
        "class Settings {",
        "  d = 'SECRET';",
        "  e = spin();",
        "}",
        "new Settings();",
        "function spin() { for (const end = Date.now() + 120; Date.now() < end; ); }",
      ];
      const profile = record([node.program, write(scratch(), name, lines)]);
      assertOnlySampled(annotate(profile, `(anonymous ${name}:1)`), lines, [2, 4]);
      const report = hearthOk(["report", "-i", profile.file, "--children"]).stdout;
      const initialiser = /<instance_members_initializer>/.exec(report)?.[0] ?? "Settings";
      assertOnlySampled(annotate(profile, initialiser), lines, [8]);
    });
  }

  test("in Java", { skip: lacks("java", "javac") }, () => {
    const lines = [
      "public class Main {",
      "  static long a = spin();",
      '  static String b = "SECRET";',
      "  static long c = spin();",
      "  long d = spin();",
      '  String e = "SECRET";',
      "  long f = spin();",
      "  public static void main(String[] args) { new Main(); }",
      "  static long spin() {",
      "    long end = System.nanoTime() + 100_000_000;",
      "    while (System.nanoTime() < end) {}",
      "    return end;",
      "  }",
      "}",
    ];
    const cwd = scratch();
    check("javac", ["-J-XX:TieredStopAtLevel=1", write(cwd, "Main.java", lines)]);
    const profile = record(["java", "-Xint", "Main"], { cwd });
    assertOnlySampled(annotate(profile, "Main.<clinit>"), lines, [2, 4]);
    assertOnlySampled(annotate(profile, "Main.<init>"), lines, [5, 7]);
  });
});

describe("a script is read with its process's rights", {
  skip: rootUser.skip || lacks("python3"),
}, () => {
  /** A forked worker runs `prepare`, and then code that claims to be from a file with this mode. */
  function sourceOfWorker(prepare, mode) {
    const folder = scratch();
    const named = write(folder, "named.py", Array(5).fill("# from the file"), mode);
    const code = JSON.stringify(SPIN.join("\n").replace("spin", "work"));
    const script = write(folder, "main.py", [
      ...SPIN,
      "import os",
      "if os.fork() == 0:",
      "    spin()",
      `    ${prepare}`,
      `    exec(compile(${code}, "${named}", "exec"))`,
      "    work()",
      "else: os.wait()",
    ]);
    return annotate(record([python, "-S", script]), "work");
  }

  test("a worker that has just given up root's has only its own", () => {
    const drop = `os.setgroups([]); os.setgid(${NOBODY}); os.setuid(${NOBODY})`;
    assert.doesNotMatch(sourceOfWorker(drop, 0o600), /from the file/);
    assert.match(sourceOfWorker(drop, 0o644), /from the file/);
  });

  test("one that stays root keeps them", () => {
    assert.match(sourceOfWorker("pass", 0o600), /from the file/);
  });
});

describe("a path that two processes name is embedded only if its texts are equal", () => {
  /** `commandIn` returns a shell command that runs the main.py of a folder. */
  async function assertOnlyIfEqual(commandIn) {
    const commands = [];
    for (const word of ["one", "one", "two"]) {
      const folder = scratch();
      write(folder, "main.py", [...SPIN, `spin() # ${word}`]);
      commands.push(await commandIn(folder));
    }
    const [first, same, other] = commands;
    const sourceWith = (second) => annotate(record(["sh", "-c", `${first}; ${second}`]), "spin");
    assert.match(sourceWith(same), /import time/);
    assert.doesNotMatch(sourceWith(other), /import time/);
  }

  test("from two working folders", { skip: lacks("python3") }, async () => {
    const code = 'exec(compile(open("main.py").read(), "main.py", "exec"))';
    await assertOnlyIfEqual((folder) => `cd ${folder} && ${python} -S -c '${code}'`);
  });

  const skip = lacks("python3", "nsenter") || lacksNamespaces();
  test("from two containers", { skip }, async (context) => {
    const app = scratch();
    await assertOnlyIfEqual(async (folder) => {
      const script = `mount --bind ${folder} ${app} && echo ready && exec sleep 60`;
      const container = start("unshare", ["--mount", "sh", "-c", script]);
      context.after(() => container.stop("SIGKILL"));
      await container.waitFor("stdout", /ready/);
      return `nsenter --mount --target ${container.child.pid} ${python} -S ${app}/main.py`;
    });
  });
});
