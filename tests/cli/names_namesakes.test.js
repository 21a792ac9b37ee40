// Functions of one name stay apart and read differently, and folded code says so.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { startRun } from "../support/api.js";
import {
  check,
  hearthOk,
  lacks,
  lacksToBuild,
  scratch,
  until,
  workloadPath,
} from "../support/hearth.js";
import { Profile, record } from "../support/profile.js";

/** Each burns for its own time, so that no compiler takes two for the same. */
let burnt = 0;
const burn = () => `{ SPIN_MS(${30 + (burnt++ % 16)}); }`;
const INLINE = "static inline __attribute__((always_inline))";

function build(sources, compiler, flags) {
  const cwd = scratch();
  for (const [name, text] of Object.entries(sources)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), `#include "${workloadPath("spin.h")}"\n${text}\n`);
  }
  const units = Object.keys(sources).filter((name) => !name.endsWith(".h"));
  for (const name of units)
    check(compiler, ["-c", name, "-O2", "-o", `${name}.o`, ...flags], { cwd });
  const objects = units.map((name) => `${name}.o`);
  check(compiler, [...objects, "-O2", "-Wl,--build-id", "-o", "app", ...flags], { cwd });
  return join(cwd, "app");
}

/** The names in the profile's stacks that match, with addresses masked. */
function namesIn(profile, pattern) {
  const names = new Set(profile.stacks.flatMap(({ text }) => text.split(";")));
  const wanted = [...names].filter((name) => pattern.test(name));
  return wanted.map((name) => name.replace(/0x\w+/, "ADDRESS")).sort();
}

const unit = (name, header) => `#include "${header}"
  KEEP static void helper(void) ${burn()}
  ${INLINE} void step(void) ${burn()}
  void ${name}(void) { helper(); step(); shared(); tiny(); NO_TAIL_CALL(); }`;
const statics = {
  "common.h": `KEEP static void shared(void) { SPIN_MS(10); }
    ${INLINE} void tiny(void) { SPIN_MS(11); }`,
  "a.c": unit("a", "common.h"),
  "x/util.c": unit("x", "../common.h"),
  "y/util.c": unit("y", "../y/../common.h"),
  "main.c": `void a(void), x(void), y(void);
    KEEP void helper(void) ${burn()}
    int main(void) { a(); x(); y(); helper(); NO_TAIL_CALL(); }`,
};
const STATICS = /^(helper|step|shared|tiny)\b/;
const withDwarf = [
  ...["a.c", "main.c", "x/util.c", "y/util.c"].map((file) => `helper [${file}]`),
  "shared",
  ...["a.c", "x/util.c", "y/util.c"].map((file) => `step [${file}]`),
  "tiny",
];
/** The folder of a.c is a temporary one. */
const withoutFolder = (names) =>
  names.map((name) => name.replace(/\[[^/]+\/(a|main)\.c/, "[$1.c")).sort();

for (const [compiler, ...flags] of [
  ["gcc"],
  ["clang"],
  ["gcc", "-flto"],
  ["gcc", "-gsplit-dwarf"],
]) {
  const skip = lacks(compiler);
  test(`statics are known by where they were written: ${compiler} ${flags}`, { skip }, () => {
    const profile = record([build(statics, compiler, ["-g", ...flags])]);
    assert.deepEqual(withoutFolder(namesIn(profile, STATICS)), withDwarf);
  });
}

test("without DWARF, statics are known by their unit, and then by their address", () => {
  const program = build(statics, "gcc", []);
  assert.deepEqual(namesIn(record([program]), /^helper/), [
    "helper",
    "helper [a.c]",
    "helper [util.c ADDRESS]",
    "helper [util.c ADDRESS]",
  ]);
  check("strip", ["--strip-debug", program]);
  assert.equal(namesIn(record([program]), /^helper/).length, 4);
});

test("symbolize tells statics apart, and every command takes their names", () => {
  const program = build(statics, "gcc", ["-g"]);
  check("objcopy", ["--only-keep-debug", program, `${program}.debug`]);
  check("strip", [program]);
  const { file } = record([program]);
  hearthOk(["symbolize", "-i", file, `${program}.debug`]);
  assert.deepEqual(withoutFolder(namesIn(new Profile(file), STATICS)), withDwarf);

  const rows = (name) =>
    hearthOk(["report", "-i", file, "--stdio", "-q", "-g", "none", "--symbols", name])
      .stdout.trim()
      .split(/\n+/).length;
  assert.deepEqual([rows("helper"), rows("helper [x/util.c]")], [4, 1]);
  const annotated = hearthOk(["annotate", "-i", file, "--json", "helper [y/util.c]"]).stdout;
  assert.match(annotated, /y\/util\.c/);
  assert.doesNotMatch(annotated, /x\/util\.c/);
  for (const format of ["folded", "speedscope", "pprof", "hearth"]) {
    const exported = join(scratch(), "exported");
    hearthOk(["export", "-i", file, "--format", format, "-o", exported]);
    const names = new Set(
      hearthOk(["report", "-i", exported, "--stdio", "-g", "none"]).stdout.match(
        /(helper|step) \[.*\]/g,
      ),
    );
    assert.equal(names.size, 7, format);
  }
});

test("diff pairs the statics of two builds in different folders", () => {
  const moved = { ...statics, "a.c": `\n\n${statics["a.c"]}` };
  const files = [statics, moved].map((sources) => record([build(sources, "gcc", ["-g"])]).file);
  const { rows } = JSON.parse(hearthOk(["diff", "--json", "--all", ...files]).stdout);
  const paired = rows.filter(({ symbol, presence }) => STATICS.test(symbol) && presence === "both");
  assert.deepEqual(withoutFolder(paired.map(({ symbol }) => symbol)), withDwarf);
});

for (const compiler of ["g++", "clang++"]) {
  test(`C++ namesakes from ${compiler}`, { skip: lacks(compiler) }, () => {
    const local = (name) => `namespace { KEEP void work() ${burn()} }
      void ${name}() { work(); NO_TAIL_CALL(); }`;
    const sources = {
      "a.cc": local("a"),
      "b.cc": local("b"),
      "main.cc": `void a(), b();
        ${INLINE} void over(int) ${burn()}
        ${INLINE} void over(bool) ${burn()}
        struct Box { KEEP void get() ${burn()} KEEP void get() const ${burn()} };
        template <class F> ${INLINE} void apply(F f) { ${burn()} f(); }
        int main() {
          a(); b(); over(1); over(true); Box x; x.get(); ((const Box &)x).get();
          apply([]() __attribute__((always_inline)) ${burn()});
          apply([]() __attribute__((always_inline)) ${burn()});
        }`,
    };
    const profile = record([build(sources, compiler, ["-g"])]);
    assert.deepEqual(namesIn(profile, /::(work|get)/), [
      "(anonymous namespace)::work [a.cc]",
      "(anonymous namespace)::work [b.cc]",
      "Box::get()",
      "Box::get() const",
    ]);
    for (const pair of [/^over/, /^apply/, /::operator\(\)/]) {
      assert.equal(namesIn(profile, pair).length, 2, `${pair} in ${profile.folded}`);
    }
  });
}

test("a growing profile has display names, and takes in functions that come later", async (t) => {
  const sources = {
    "main.cc": `#include <unistd.h>
      KEEP void early(int) { SPIN_MS(20); }
      KEEP void early(bool) { SPIN_MS(21); }
      KEEP void late() { SPIN_MS(22); }
      int main() {
        while (access("go", F_OK)) early(1), early(true), usleep(50000);
        for (;;) late(), usleep(50000);
      }`,
  };
  const cwd = scratch();
  const api = await startRun(t, [build(sources, "g++", ["-g"])], { cwd });
  const shows = (...names) =>
    until(async () => {
      const { rows = [] } = await api.get("report?sort=symbol").catch(() => ({}));
      return names.every((name) => rows.some(({ symbol }) => symbol === name));
    }, `rows for ${names}`);
  await shows("early(int)", "early(bool)");
  writeFileSync(join(cwd, "go"), "");
  await shows("early(int)", "early(bool)", "late");
});

const twins = {
  "plain.c": `KEEP void read_disk(void) { SPIN_ITERATIONS(90000000); }
    KEEP void send_net(void) { SPIN_ITERATIONS(90000000); }
    KEEP void __real_take(void) ${burn()}
    void take(void) __attribute__((alias("__real_take")));
    void grab(void) __attribute__((weak, alias("__real_take")));`,
  "main.cc": `extern "C" void read_disk(), send_net(), take();
    KEEP void parse() { SPIN_ITERATIONS(80000000); }
    KEEP void render() { SPIN_ITERATIONS(80000000); }
    KEEP void put(int) { SPIN_ITERATIONS(70000000); }
    KEEP void put(long) { SPIN_ITERATIONS(70000000); }
    struct Pool { KEEP Pool(); };
    Pool::Pool() ${burn()}
    int main(int count, char **) {
      if (count > 5) parse(), read_disk(), put(1);
      render(); put(1L); send_net(); take(); Pool pool; NO_TAIL_CALL();
    }`,
};

for (const linker of ["gold", "lld", "mold"]) {
  const flags = [`-fuse-ld=${linker}`, "-Wl,--icf=all", "-ffunction-sections", "-fno-ipa-icf"];
  test(`code that ${linker} folded says so, and aliases do not`, {
    skip: lacksToBuild(flags),
  }, () => {
    const profile = record([build(twins, "gcc", ["-g", "-fno-exceptions", ...flags])]);
    assert.deepEqual(namesIn(profile, /folded|^(take|grab|Pool)/), [
      "Pool::Pool",
      "grab",
      "parse [folded with render]",
      "put [folded with put(long)]",
      "send_net [folded with read_disk]",
    ]);
    const report = ["report", "-i", profile.file, "--stdio", "-g", "none", "--symbols", "render"];
    assert.match(hearthOk(report).stdout, /parse \[folded with render\]/);
  });
}
