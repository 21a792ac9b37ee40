// The figures of --heap, on programs whose allocations are known.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { serveFile } from "../support/api.js";
import {
  assertSites,
  EXACT,
  heapOf,
  heapUser,
  KNOWN_FLAGS,
  newCache,
  recordHeap,
} from "../support/heap.js";
import {
  check,
  compile,
  hearth,
  hearthOk,
  lacks,
  lacksToBuild,
  rootUser,
  scratch,
} from "../support/hearth.js";
import { valueOfAll } from "../support/odd_profile.js";

const MB = 1 << 20;
const known = compile("heap_known.c", KNOWN_FLAGS);

const LEFT_BY_FUNCTIONS = {
  by_malloc: 1001,
  by_calloc: 1002,
  by_realloc: 1003,
  before_realloc: 0,
  by_reallocarray: 1004,
  by_memalign: 1005,
  by_valloc: 1006,
  by_posix_memalign: 1007,
  survives_failure: 1008,
  deep: 2 * 1009,
  by_aligned_alloc: 1024,
  freed_at_once: 0,
  by_mmap: 3 * MB,
  only_reserved: 0,
  before_mremap: 0,
  by_mremap: 2 * MB,
};
const LEFT_BY_NEW = {
  by_new: 3001,
  by_array_new: 3002,
  by_nothrow_new: 3003,
  by_aligned_new: 3072,
  deleted: 0,
};

test("every function is counted exactly, with whole stacks", () => {
  const heap = recordHeap([known, "functions"], EXACT);
  assert.deepEqual(heap.sites("live-bytes"), {
    of_nothing: 0,
    ...Object.fromEntries(Object.entries(LEFT_BY_FUNCTIONS).filter(([, bytes]) => bytes)),
  });
  assertSites(heap.sites("alloc-bytes"), {
    before_realloc: 7,
    freed_at_once: 500,
    by_mmap: 4 * MB,
    before_mremap: MB,
  });
  assertSites(heap.sites("alloc-count"), { of_nothing: 1, survives_failure: 2, deep: 2 });
  assertSites(heap.sites("live-count"), {
    of_nothing: 1,
    survives_failure: 1,
    by_mmap: 1,
    freed_at_once: 0,
  });
  const stacks = heap.stacks("alloc-count").map(({ frames }) => frames);
  assert.deepEqual([...new Set(stacks.map((frames) => frames[0]))], ["_start"]);
  const depths = stacks
    .map((frames) => frames.filter((name) => name === "deep").length)
    .filter(Boolean);
  assert.deepEqual(depths.sort(), [3001, 6]);
});

for (const allocator of ["jemalloc", "tcmalloc_minimal", "mimalloc"]) {
  test(`in front of ${allocator}`, { skip: lacksToBuild([`-l${allocator}`]) }, () => {
    const linked = ["-Wl,--no-as-needed", `-l${allocator}`];
    const inC = recordHeap(
      [compile("heap_known.c", [...KNOWN_FLAGS, ...linked]), "functions"],
      EXACT,
    );
    assertSites(inC.sites("live-bytes"), LEFT_BY_FUNCTIONS);
    assert.ok(
      valueOfAll(inC.stacks("live-bytes")) < 5.5 * MB,
      "the allocator's own mappings are left out",
    );
    const options = heapUser({ SKIP_FAILURE: "1" });
    const inCpp = recordHeap([compile("heap_new.cpp", ["-O1", ...linked])], EXACT, options);
    assertSites(inCpp.sites("live-bytes"), LEFT_BY_NEW);
    assertSites(inCpp.sites("alloc-count"), { by_new: 1, deleted: 4 });
  });
}

test("C++'s new is charged to its caller, also in a library that C opens privately", () => {
  const library = compile("heap_new.cpp", ["-O1", "-shared", "-fPIC"]);
  const loader = join(scratch(), "loader");
  const input = `#include <dlfcn.h>
    int main(int n, char **words) { return ((int (*)(void))dlsym(dlopen(words[1], RTLD_LAZY), "allocate_all"))(); }`;
  check("gcc", ["-xc", "-", "-o", loader], { input });
  for (const command of [[compile("heap_new.cpp", ["-O1"])], [loader, library]]) {
    const heap = recordHeap(command, EXACT);
    assertSites(heap.sites("live-bytes"), LEFT_BY_NEW);
    assertSites(heap.sites("alloc-count"), { by_new: 1, deleted: 4 });
  }
});

test("Rust's default allocator", { skip: lacks("rustc") }, () => {
  const program = join(scratch(), "leak");
  const input = `#[inline(never)] fn leak(n: usize) -> &'static [u8] { vec![1u8; n].leak() }
    fn main() { std::process::exit(leak(std::env::args().count() * 4004)[4003] as i32 - 1) }`;
  check("rustc", ["-O", "-", "-o", program], { input });
  const stacks = recordHeap([program], EXACT).stacks("live-bytes");
  assert.equal(
    valueOfAll(stacks.filter(({ frames }) => frames.some((name) => /::leak$/.test(name)))),
    4004,
  );
});

test("a program that uses musl", { skip: lacks("musl-gcc") }, () => {
  const heap = recordHeap([compile("heap_known.c", KNOWN_FLAGS, "musl-gcc"), "functions"], EXACT);
  assertSites(heap.sites("live-bytes"), LEFT_BY_FUNCTIONS);
});

test("a calloc that is built on malloc is sampled once", { skip: lacks("musl-gcc") }, () => {
  const program = join(scratch(), "zeroed");
  const input = `#include <stdlib.h>
    int main(void) { for (int i = 0; i < 200000; i++) free(calloc(1, 1000)); }`;
  check("musl-gcc", ["-xc", "-", "-fno-builtin", "-o", program], { input });
  const count = valueOfAll(recordHeap([program], ["--heap-rate", "64K"]).stacks("alloc-count"));
  assert.ok(Math.abs(count / 200_000 - 1) < 0.1, String(count));
});

test("sampled figures are within their error, and large blocks are exact", () => {
  const [rounds, rate] = [100_000, 64 << 10];
  const heap = recordHeap([known, "mixture", String(rounds)], ["--heap-rate", "64K"]);
  const [bytes, counts, live] = ["alloc-bytes", "alloc-count", "live-bytes"].map((event) =>
    heap.sites(event),
  );
  for (const [name, size, count] of [
    ["small_leak", 1024, rounds],
    ["churn", 200, 10 * rounds],
    ["scratch", 16384, rounds],
  ]) {
    const fiveSigma = 5 / Math.sqrt((size * count) / rate);
    assert.ok(
      Math.abs(bytes[name] / (size * count) - 1) < fiveSigma,
      `${name}: ${bytes[name]} bytes`,
    );
    assert.ok(
      Math.abs(counts[name] / count - 1) < fiveSigma,
      `${name}: ${counts[name]} allocations`,
    );
  }
  assert.deepEqual(live, { small_leak: bytes.small_leak, large_leak: 10 * 600 * 1024 });
});

describe("time", () => {
  const heap = recordHeap([known, "phases"]);
  const script = hearthOk([
    "script",
    "-i",
    heap.file,
    "-e",
    "alloc-bytes",
    "-G",
    "--ns",
    "-F",
    "time",
  ]).stdout;
  const [early, spike, late] = script.match(/[\d.]+/g).map(Number);
  const between = (a, b) => `@${((a + b) / 2).toFixed(6)}`;
  const [beforeSpike, beforeLate] = [between(early, spike), between(spike, late)];

  test("the peak and the leak of the whole recording", () => {
    assert.deepEqual(heap.sites("peak-bytes"), { early: 30 * MB, spike: 50 * MB });
    assert.deepEqual(heap.sites("live-bytes"), { late: 10 * MB });
    assert.match(
      heap.stderr,
      /heap: about 90 MiB in 3 allocations, 80 MiB at the peak, and 10 MiB never freed/,
    );
  });

  test("a range has what it allocated and did not free, and its own peak", () => {
    const within = (event, time) => heap.sites(event, "--time", time);
    assert.deepEqual(within("live-bytes", `,${beforeSpike}`), { early: 30 * MB });
    assert.deepEqual(within("live-bytes", `${beforeSpike},`), { late: 10 * MB });
    assert.deepEqual(within("peak-bytes", `${beforeLate},`), { early: 30 * MB, late: 10 * MB });
    assert.deepEqual(within("alloc-bytes", `${beforeSpike},${beforeLate}`), { spike: 50 * MB });
  });

  test("a copy, a part and an unfinished file keep their meaning", () => {
    const [copy, part, cut] = ["copy", "part", "cut"].map((name) =>
      join(scratch(), `${name}.hearth`),
    );
    hearthOk(["export", "-i", heap.file, "--format", "hearth", "-o", copy]);
    assert.deepEqual(heapOf(copy).sites("live-bytes", "--time", `,${beforeSpike}`), {
      early: 30 * MB,
    });
    hearthOk([
      "export",
      "-i",
      heap.file,
      "--format",
      "hearth",
      "--time",
      `${beforeLate},`,
      "-o",
      part,
    ]);
    assert.deepEqual(heapOf(part).sites("peak-bytes"), { early: 30 * MB, late: 10 * MB });
    writeFileSync(cut, readFileSync(heap.file).subarray(0, -4));
    assert.deepEqual(heapOf(cut).sites("live-bytes"), { late: 10 * MB });
  });

  test("a part never has a peak of its own making", () => {
    const part = join(scratch(), "part.hearth");
    hearthOk(["export", "-i", heap.file, "--format", "hearth", "--focus", "late", "-o", part]);
    assert.deepEqual(heapOf(part).sites("peak-bytes"), {});
    const ranged = hearth(["report", "-i", part, "-e", "peak-bytes", "--time", "0,9", "--stdio"]);
    assert.match(ranged.stderr, /part of a larger one.*use the original/);
    const flags = [
      "-e",
      "peak-bytes",
      "--time",
      `${beforeLate},`,
      "--focus",
      "early",
      "-F",
      "period",
      "-G",
    ];
    assert.match(
      hearthOk(["script", "-i", heap.file, ...flags]).stdout,
      new RegExp(`^ *${30 * MB}\\b`, "m"),
    );
  });

  test("every view and export has the same total", async (t) => {
    const { get, send } = await serveFile(t, heap.file);
    const time = encodeURIComponent(`,${beforeSpike}`);
    for (const view of [
      "flame",
      "tree",
      "report",
      "timeline",
      "heatmap",
      "chart",
      "selection",
      "annotate",
    ]) {
      assert.equal((await get(`${view}?event=peak-bytes`)).total.weight, 80 * MB, view);
      assert.equal(
        (await get(`${view}?event=live-bytes&time=${time}`)).total.weight,
        30 * MB,
        view,
      );
    }
    for (const format of ["speedscope", "firefox", "pprof"]) {
      const exported = join(scratch(), format);
      writeFileSync(
        exported,
        Buffer.from(
          await (await send(`export/${format}?event=live-bytes&time=${time}`)).arrayBuffer(),
        ),
      );
      const event = format === "pprof" ? ["-e", "inuse_space/bytes"] : [];
      const { stdout } = hearthOk([
        "export",
        "-i",
        exported,
        ...event,
        "--format",
        "folded",
        "-o",
        "-",
      ]);
      assert.match(stdout, new RegExp(`^.*;early ${30 * MB}\\n$`), format);
      const { events } = JSON.parse(hearthOk(["info", exported, "--json"]).stdout);
      if (format !== "speedscope") assert.equal(events.at(-1).kind, "snapshot", format);
    }
    const { stdout } = hearthOk([
      "annotate",
      "-i",
      heap.file,
      "-e",
      "live-bytes",
      "--stdio",
      "late",
    ]);
    assert.match(stdout, /malloc\(10 \* MB\).*100\.00 .*call/s);
  });

  test("pprof's export has the usual four sample types", { skip: lacks("go") }, () => {
    const exported = join(scratch(), "heap.pb.gz");
    hearthOk(["export", "-i", heap.file, "-e", "live-bytes", "--format", "pprof", "-o", exported]);
    const raw = check("go", ["tool", "pprof", "-raw", exported]).stdout;
    assert.match(
      raw,
      /alloc_objects\/count alloc_space\/bytes inuse_objects\/count inuse_space\/bytes\[dflt\]/,
    );
    const rows = Array.from(raw.matchAll(/^ +(\d+) +(\d+) +(\d+) +(\d+):/gm), (row) =>
      row.slice(1).join(),
    );
    assert.deepEqual(rows.sort(), [
      `1,${10 * MB},1,${10 * MB}`,
      `1,${30 * MB},0,0`,
      `1,${50 * MB},0,0`,
    ]);
  });
});

test("diff and compare find what grew", () => {
  const [base, grown] = ["1000", "2000"].map(
    (rounds) => recordHeap([known, "mixture", rounds], EXACT).file,
  );
  const { stdout } = hearthOk(["diff", "-e", "live-bytes", "--by", "weight", base, grown]);
  assert.match(stdout, /\+1,?000 KiB.*small_leak/);
  const commands = ["1000", "2000"].map((rounds) => `${known} mixture ${rounds}`);
  const compared = hearth(
    ["compare", "--heap", ...EXACT, "--runs", "3", "-e", "peak-bytes", ...commands],
    { ...heapUser(), cwd: scratch() },
  );
  assert.match(compared.stdout, /\+1,?000 KiB.*small_leak/, compared.stderr);
});

test("the library's own time is not in the CPU profile", () => {
  const heap = recordHeap([known, "mixture", "20000"], [...EXACT, "-e", "cpu-clock", "-F", "5000"]);
  const names = new Set(heap.stacks("cpu-clock").flatMap(({ frames }) => frames));
  assert.deepEqual(
    [...names].filter((name) => /^note_|_slowly$|clock_gettime|channel_|stack_copy/.test(name)),
    [],
  );
  const { facts, events } = JSON.parse(hearthOk(["info", "--json", heap.file]).stdout);
  assert.ok(
    facts.heap_own_ns > events[0].weight,
    "at this rate, most of the time is the library's",
  );
});

test("as root, and for a command that runs as another user", { skip: rootUser.skip }, () => {
  const env = { HEARTH_CACHE: newCache() };
  for (const flags of [[], ["--user", "nobody"]])
    assertSites(
      recordHeap([known, "functions"], [...EXACT, ...flags], { env }).sites("live-bytes"),
      LEFT_BY_FUNCTIONS,
    );
});
