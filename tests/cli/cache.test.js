// What is kept between recordings saves time, and changes no result.
import assert from "node:assert/strict";
import {
  existsSync,
  readdirSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newCache } from "../support/heap.js";
import { check, compile, hearthOk, isRoot, scratch, workloadPath } from "../support/hearth.js";
import { foldedStacks } from "../support/odd_profile.js";

const skip = !isRoot && "needs root";

function recorderWithCache() {
  const cache = newCache();
  const file = join(scratch(), "profile.hearth");
  const record = (...args) => {
    hearthOk(["record", "-o", file, ...args], { env: { HEARTH_CACHE: cache } });
    return file;
  };
  const files = (prefix) =>
    readdirSync(cache)
      .filter((name) => name.startsWith(prefix))
      .map((name) => join(cache, name));
  return { cache, record, files };
}

test("the kernel's names are the same from the cache, and from a damaged one", { skip }, () => {
  const { record, files } = recorderWithCache();
  const sleeping = () => {
    const stacks = foldedStacks(record("-e", "context-switches", "-c", "1", "sleep", "0.01"));
    return stacks
      .map(({ frames }) => frames.join(";"))
      .find((path) => path.includes("do_nanosleep"));
  };
  const uncached = sleeping();
  assert.match(uncached, /hrtimer_nanosleep/);
  const [symbols] = files("kallsyms");
  const { ino, mode, size } = statSync(symbols);
  assert.equal(mode & 0o777, 0o600, "it has the kernel's addresses");
  assert.deepEqual([sleeping(), statSync(symbols).ino], [uncached, ino]);
  for (const length of [size >> 1, 100, 0]) {
    truncateSync(symbols, length);
    assert.deepEqual([sleeping(), statSync(symbols).size > size / 2], [uncached, true]);
  }
});

test("compressed DWARF is kept until its file changes, within a limit", { skip }, () => {
  const { cache, record, files } = recorderWithCache();
  const filler = join(scratch(), "filler.c");
  writeFileSync(
    filler,
    Array.from({ length: 8000 }, (_, i) => `int a_variable_with_a_long_name_${i};`).join("\n"),
  );
  const program = compile("hot_lines.c", ["-O2", "-g", filler]);
  check("objcopy", ["--only-keep-debug", "--compress-debug-sections", program, `${program}.debug`]);
  check("objcopy", ["--strip-debug", `--add-gnu-debuglink=${program}.debug`, program]);
  check("chmod", ["644", `${program}.debug`]);
  const hottest = () => {
    const args = [
      "report",
      "-i",
      record(program, "100"),
      "--json",
      "--no-children",
      "--sort",
      "srcline",
    ];
    return JSON.stringify(JSON.parse(hearthOk(args).stdout).tables[0].rows[0]).includes(
      workloadPath("hot_lines.c"),
    );
  };
  assert.ok(hottest());
  const first = files("dwarf-");
  assert.ok(first.length > 0 && hottest());

  const inCache = (...names) => names.map((name) => join(cache, name));
  const old = inCache("dwarf-0123456789abcdef-30", ".partial-0123456789abcdef");
  const own = inCache("notes", "dwarf-5.pdf", "btf-dump.txt");
  for (const file of [...old, ...own]) {
    writeFileSync(file, "");
    truncateSync(file, 600 << 20);
    utimesSync(file, 1, 1);
  }
  utimesSync(`${program}.debug`, 2, 2);
  assert.ok(hottest());
  assert.ok(files("dwarf-").filter((file) => !own.includes(file)).length > first.length);
  assert.deepEqual([...old, ...own].filter(existsSync), own);
});
