// What `cmake --install`, the .deb and the recorder's archive put on a machine, tried from there.
import assert from "node:assert/strict";
import {
  accessSync,
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { apiOf, FREE_PORT } from "../support/api.js";
import { newCache } from "../support/heap.js";
import {
  check,
  compile,
  hearthOk,
  lacks,
  ordinaryUser,
  projectRoot,
  run,
  scratch,
  start,
  which,
} from "../support/hearth.js";
import { commandOnly } from "../support/own_processes.js";
import { fromStart, Profile } from "../support/profile.js";
import { clientEnv } from "../support/pushing.js";
import { newStore, serveStore } from "../support/team.js";
import { lacksTerminal, openTerminal } from "../support/terminal.js";

const build = join(projectRoot, "build");
const program = compile("hot_lines.c");
const read = (...path) => readFileSync(join(...path), "utf8");
const asUser = (env) => ({ ...ordinaryUser.options, cwd: scratch(), env });
const version = /project\(hearth VERSION (\S+)/.exec(read(projectRoot, "CMakeLists.txt"))[1];

function lacksOwnBuild() {
  try {
    accessSync(build, constants.W_OK);
    return false;
  } catch {
    return "needs to write CMake's list of installed files into build/";
  }
}
const skip = lacksOwnBuild();
const prefix = join(scratch(), "a prefix");
// By component, so as to keep the list of files of a real installation.
if (!skip) check("cmake", ["--install", build, "--prefix", prefix, "--component", "hearth"]);

/** Each command and subcommand that --help lists, as { words, help }. */
function commandsBelow(words) {
  const help = hearthOk([...words, "--help"]).stdout;
  const list = /^(?:Subc|C)ommands:\n((?: {2}.*\n)+)/m.exec(help)?.[1] ?? "";
  const names = Array.from(list.matchAll(/^ {2}(\S+)/gm), ([, name]) => name);
  return [{ words, help }, ...names.flatMap((name) => commandsBelow([...words, name]))];
}
const commands = commandsBelow([]);
const optionsIn = (help) =>
  Array.from(help.matchAll(/^ {2}(?:-., | {4})(--\S+)/gm), ([, name]) => name);

function assertRecords(hearth, options, flags = []) {
  const { stdout } = check(hearth, ["record", ...flags, program, "20"], options);
  const profile = new Profile(join(options.cwd, "profile.hearth"));
  profile.assertShare(fromStart("main"), 1);
  assert.ok(profile.frames().some(({ file }) => file?.endsWith("hot_lines.c")));
  return stdout;
}

async function assertDoesMainJob(t, hearth) {
  const options = asUser();
  assert.equal(check(hearth, ["--version"], options).stdout, `hearth ${version}\n`);
  assertRecords(hearth, options);
  const server = start(hearth, ["serve", ...FREE_PORT], options);
  t.after(() => server.stop());
  const [, url] = await server.waitFor("stdout", /^(http\S+)\n/);
  assert.match(JSON.stringify(await apiOf(url).get("flame")), /"main"/);
  assert.match(await (await fetch(url)).text(), /<script/);
}

test("an installed hearth records and serves for an ordinary user", { skip }, async (t) => {
  await assertDoesMainJob(t, join(prefix, "bin/hearth"));
  assert.ok(
    read(prefix, "lib/systemd/system/hearth.service").includes(
      `ExecStart="${prefix}/bin/hearth" serve`,
    ),
  );
  for (const file of [
    "README.md",
    "LICENSE",
    "copyright",
    "licences/LGPL-3",
    "docs/reference/installing.md",
  ]) {
    assert.ok(existsSync(join(prefix, "share/doc/hearth", file)), file);
  }
});

test("each command has a man page that says what its --help does", {
  skip: skip || lacks("man"),
}, async () => {
  const folder = join(prefix, "share/man");
  const nameOf = ({ words }) => ["hearth", ...words].join("-");
  assert.deepEqual(
    readdirSync(join(folder, "man1")).sort(),
    commands.map((command) => `${nameOf(command)}.1`).sort(),
  );
  assert.ok(commands.length > 20);
  const env = { MANPATH: folder, MANWIDTH: "80", LC_ALL: "C.UTF-8", MANOPT: "" };
  const bare = (text) => text.replace(/[\s`]/g, "");
  await Promise.all(
    commands.map(async (command) => {
      const man = start("man", ["--warnings=w", nameOf(command)], { env });
      assert.equal(await man.exited, 0);
      assert.equal(man.stderr, "");
      if (command.words.length === 0) return;
      const lines = command.help.replace(/^Subcommands:\n( {2}.*\n)+/m, "").split("\n");
      for (const line of lines.filter((text) => !/^\w+:$/.test(text))) {
        assert.ok(
          bare(man.stdout).includes(bare(line.replace("Usage:", ""))),
          `${nameOf(command)} lacks ${line}`,
        );
      }
    }),
  );
});

const bashFile = join(prefix, "share/bash-completion/completions/hearth");

test("bash is offered every option of every command", { skip }, () => {
  const script = `source "$0"
    for name; do
      COMP_WORDS=(hearth $name --); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
      _hearth hearth --; echo "\${COMPREPLY[*]}"
    done`;
  const listed = commands.slice(1);
  const names = listed.map(({ words }) => words.join(" "));
  const lines = check("bash", ["-c", script, bashFile, ...names]).stdout.split("\n");
  for (const [at, { help }] of listed.entries()) {
    assert.deepEqual(lines[at].split(" ").sort(), optionsIn(help).sort(), names[at]);
  }
});

// What is typed before Tab, and what Tab adds to it.
const COMPLETIONS = [
  ["anno", "tate"],
  ["--ver", "sion"],
  ["sched lat", "ency"],
  ["help token rev", "oke"],
  ["nonsense app", ""],
  ["record --wal", "l"],
  ["timechart --tasks", "-only"],
  ["sched record --wait-f", "req"],
  ["export --format fire", "fox"],
  ["export --format=spee", "dscope"],
  ["annotate -M in", "tel"],
  ["token create --role adm", "in"],
  ["report -i app", ".hearth"],
  ["report --input=app", ".hearth"],
  ["record -qo app", ".hearth"],
  ["serve two", "\\ words.hearth"],
  ["diff app.hearth app", ".hearth"],
  ["report --symfs sym", "bols/"],
  ["record -F app", ""],
  ["doctor app", ""],
  ["record -e sched:sched_switch --label a=b --wal", "l"],
  ["record -F 99 sha256s", "um"],
  ["record -- ./ser", "ver"],
  ["record ./server --wal", ""],
  ["record ./server app", ".hearth"],
  ["record -e task-cl", "ock"],
  ["stat -e task-clock,context-sw", "itches"],
  ["report --event cpu-clock:", "u"],
  ["report stacks --focus par", "se"],
  ["export -i stacks --drop=ns::wa", "lk\\<int\\>"],
  ["report --input=stacks -S parse,mai", "n"],
  ["annotate folded_", "in"],
  ["annotate stacks ns::", "walk\\<int\\>"],
  ["annotate sta", "cks"],
  ["report stacks --focus odd", "\\$\\(id\\)"],
];

const completionPackage = "/usr/share/bash-completion/bash_completion";
const shells = [
  { name: "bash", start: "bash --norc", setup: `source '${bashFile}'` },
  {
    name: "bash with bash-completion",
    start: "bash --norc",
    setup: `XDG_DATA_DIRS='${prefix}/share'; source ${completionPackage}`,
    lacking: !existsSync(completionPackage) && "needs bash-completion",
  },
  {
    name: "zsh",
    start: "zsh -f",
    setup: `bindkey -e; fpath+='${prefix}/share/zsh/site-functions'; autoload compinit; compinit -uD`,
    lacking: lacks("zsh"),
  },
];

for (const shell of shells) {
  test(`Tab completes in ${shell.name}`, {
    skip: skip || lacksTerminal || shell.lacking,
  }, async (t) => {
    const terminal = openTerminal(t, { INPUTRC: "/dev/null" });
    for (const name of ["app.hearth", "two words.hearth", "symfile"])
      writeFileSync(join(terminal.folder, name), "");
    writeFileSync(join(terminal.folder, "server"), "", { mode: 0o755 });
    mkdirSync(join(terminal.folder, "symbols"));
    writeFileSync(join(terminal.folder, "stacks"), "main;parse;ns::walk<int>;odd$(id) 1\n");
    const recording = join(projectRoot, "tests/fixtures/version1.hearth");
    copyFileSync(recording, join(terminal.folder, "profile.hearth"));
    writeFileSync(
      join(terminal.folder, "setup"),
      `${shell.setup}; PATH='${prefix}/bin':$PATH; PS1='ready> '\n`,
    );
    terminal.press(`exec ${shell.start}`, "Enter", ". ./setup", "Enter");
    await terminal.shows(/ready>/);
    for (const [at, [typed, added]] of COMPLETIONS.entries()) {
      terminal.press("C-e", "C-u", "C-l", `hearth ${typed}`, "Tab", `%${at}%`);
      const screen = await terminal.shows(new RegExp(`%${at}%`));
      const line = /^ready> hearth (.*?)[ =]?%\d+%$/.exec(screen.trim())?.[1];
      assert.equal(line, typed + added, screen);
    }
  });
}

test("the .deb names what it needs, and works unpacked", {
  skip: skip || lacks("dpkg-shlibdeps", "file"),
}, async (t) => {
  const folder = scratch();
  const manifest = () => statSync(join(build, "install_manifest.txt"), { throwIfNoEntry: false });
  const before = manifest()?.mtimeMs;
  check("cpack", ["--config", join(build, "CPackConfig.cmake"), "-B", folder]);
  assert.equal(manifest()?.mtimeMs, before);
  const deb = join(
    folder,
    readdirSync(folder).find((name) => name.endsWith(".deb")),
  );
  const field = (name) => check("dpkg-deb", ["--field", deb, name]).stdout;
  assert.equal(field("Version").trim(), version);
  for (const name of ["libc6", "libdw1", "libmicrohttpd", "libcurl"])
    assert.ok(field("Depends").includes(name), name);
  assert.match(field("Recommends"), /libbpf1, libdebuginfod1, libpfm4/);
  for (const line of check("dpkg-deb", ["--contents", deb]).stdout.trim().split("\n")) {
    assert.match(line, /^(.rwxr-xr-x|-rw-r--r--) root\/root .* \.\/usr\//);
  }

  const usr = join(folder, "root/usr");
  check("dpkg-deb", ["--extract", deb, join(folder, "root")]);
  for (const file of [
    "man/man1/hearth.1.gz",
    "bash-completion/completions/hearth",
    "zsh/vendor-completions/_hearth",
    "doc/hearth/copyright",
  ]) {
    assert.ok(existsSync(join(usr, "share", file)), file);
  }
  const unpacked = (name) => gunzipSync(readFileSync(join(usr, "share/doc/hearth", name)));
  const entry = check("dpkg-parsechangelog", ["-l-"], { input: unpacked("changelog.gz") });
  assert.deepEqual([/^Version: (.*)/m.exec(entry.stdout)[1], entry.stderr], [version, ""]);
  assert.equal(unpacked("NEWS.gz").toString(), read(projectRoot, "CHANGELOG.md"));
  for (const unit of ["hearth.service", "hearth-agent.service"])
    assert.match(read(usr, `lib/systemd/system/${unit}`), /^ExecStart=\/usr\/bin\/hearth /m);
  await assertDoesMainJob(t, join(usr, "bin/hearth"));
});

test("without apt, ./dev names each system's packages, and what the optional ones add", () => {
  const tools = scratch();
  for (const name of ["awk", "dirname", "nproc"]) symlinkSync(which(name), join(tools, name));
  const env = { PATH: tools };
  const { status, stderr } = run(which("bash"), [join(projectRoot, "dev"), "build"], { env });
  assert.equal(status, 1);
  const [optional, required] = stderr.split("some required packages are missing");
  assert.match(optional, /^ {2}AArch64 disassembly \(libcapstone-dev\)$/m);
  assert.match(optional, /dnf install libpfm-devel zydis-devel .*\n.*pacman -S libpfm zydis /);
  assert.match(required, /dnf install gcc glibc-devel .*\n.*pacman -S gcc glibc make /);
});

test("CMake refuses a library that is too old, and says which version it needs", () => {
  const folder = scratch();
  writeFileSync(join(folder, "old.pc"), "Name: old\nDescription: old\nVersion: 1.9\n");
  const lists = `cmake_minimum_required(VERSION 3.21)\nproject(p NONE)
    include("${projectRoot}/cmake/helpers.cmake")
    hearth_find(name old>=1.9)\nhearth_find(name old>=1.10)`;
  writeFileSync(join(folder, "CMakeLists.txt"), lists);
  const { stderr } = run("cmake", ["."], { cwd: folder, env: { PKG_CONFIG_PATH: folder } });
  assert.match(stderr, /hearth needs old 1\.10 or later, and this system has 1\.9\./);
});

test("the recorder-only archive", async (t) => {
  const folder = scratch();
  check(join(projectRoot, "scripts/pack_recorder.sh"), [join(build, "hearth-recorder"), folder]);
  check("tar", ["-xpzf", readdirSync(folder)[0]], { cwd: folder });
  const recorder = join(folder, "hearth-recorder/bin/hearth");

  await t.test("takes only the C library from the machine, and has no server's libraries", () => {
    const { stdout } = check("ldd", [recorder]);
    assert.doesNotMatch(stdout, /microhttpd|gnutls|sqlite|curses|tinfo|curl/);
    assert.match(stdout, /libdw/);
    for (const [, name, path] of stdout.matchAll(/(\S+) => (\S+)/g)) {
      assert.ok(path.startsWith(folder) || /^lib(c|m|dl|rt|pthread)\.so/.test(name), name);
    }
  });

  await t.test("records and pushes for an ordinary user", async (t) => {
    const team = await serveStore(t, newStore());
    const options = asUser(clientEnv({ HEARTH_SERVER: team.origin, HEARTH_TOKEN: team.token }));
    const link = assertRecords(recorder, options, ["--push", "--label", "env=prod"]);
    const [, id] = /\/p\/(\w+)/.exec(link);
    assert.equal((await team.get(`profiles/${id}`)).labels.env, "prod");
    assert.match(check(recorder, ["doctor"], options).stdout, /^ok /);
  });

  await t.test("has the agent, and its unit", () => {
    assert.match(check(recorder, ["agent", "--help"]).stdout, /--every/);
    assert.match(read(folder, "hearth-recorder/lib/systemd/system/hearth-agent.service"), /agent/);
  });

  await t.test("records waits", () => {
    for (const words of [
      ["record", "--wall"],
      ["sched", "record"],
      ["timechart", "record"],
    ]) {
      const options = asUser();
      check(recorder, [...words, ...commandOnly(ordinaryUser), "sleep", "0.05"], options);
      assert.match(check(recorder, ["info"], options).stdout, /off-cpu/);
    }
  });

  await t.test("records the heap, with the library that it embeds", () => {
    const options = asUser({ HEARTH_CACHE: newCache() });
    check(recorder, ["record", "--heap", "--heap-rate", "1", "sort", "/etc/passwd"], options);
    assert.match(check(recorder, ["info"], options).stdout, /alloc-bytes: [1-9]/);
  });

  await t.test("says where the other commands are", () => {
    assert.equal(check(recorder, ["--version"]).stdout, `hearth ${version} (recorder only)\n`);
    assert.match(check(recorder, ["sched", "--help"]).stdout, /^ {2}record /m);
    for (const words of [
      ["serve"],
      ["help", "report"],
      ["sched", "latency"],
      ["timechart", "-o", "x.svg"],
    ]) {
      const { status, stderr } = run(recorder, words);
      assert.equal(status, 2);
      assert.match(stderr, /recorder-only build has .* from its \.deb/);
    }
  });
});
