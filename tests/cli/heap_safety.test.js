// A program stays correct under --heap, and what cannot be seen is said.
import assert from "node:assert/strict";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startRun } from "../support/api.js";
import { assertSites, EXACT, heapOf, heapUser, KNOWN_FLAGS, recordHeap } from "../support/heap.js";
import {
  check,
  compile,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  lacksToBuild,
  rootUser,
  scratch,
  start,
  until,
} from "../support/hearth.js";
import { valueOfAll } from "../support/odd_profile.js";

const known = compile("heap_known.c", KNOWN_FLAGS);

test("threads free each other's blocks", () => {
  const heap = recordHeap([known, "threads"], EXACT);
  assert.equal(heap.sites("alloc-count").handed_over, 40_000);
  assert.equal(heap.sites("live-bytes").handed_over, 100);
  assert.equal(
    valueOfAll(heap.stacks("alloc-count").filter(({ frames }) => frames[0] === "[truncated]")),
    0,
  );
});

test("fork, vfork, exec with closed descriptors, and dlopen", () => {
  const heap = recordHeap([known, "family"], EXACT);
  // A child's free leaves its parent's block alone.
  assertSites(heap.sites("live-bytes"), {
    before_realloc: 7,
    in_child: 2002,
    in_vfork_parent: 2003,
    after_exec: 2004,
  });
  assert.doesNotMatch(heap.stderr, /not seen|dropped|left out/);
});

test("C++ plugins keep their own operators, their errors and their unloading", () => {
  const plugins = [[], ["-DOWN_OPERATORS"]].map((flags) =>
    compile("heap_plugin.cpp", ["-O1", "-shared", "-fPIC", "-fno-gnu-unique", ...flags]),
  );
  const host = join(scratch(), "host");
  const input = `#include <dlfcn.h>
    int main(int count, char **paths) {
      for (int i = 1; i < count; i++) {
        void *plugin = dlopen(paths[i], RTLD_LAZY);
        if (dlerror() || !((int (*)(void))dlsym(plugin, "works"))() || dlclose(plugin)) return 1;
        if (dlopen(paths[i], RTLD_LAZY | RTLD_NOLOAD)) return 2;
      }
    }`;
  check("gcc", ["-xc", "-", "-o", host], { input });
  check(host, plugins);
  recordHeap([host, ...plugins], EXACT);
  check("g++", ["-xc", "-", "-o", host, "-Wl,--no-as-needed", "-lstdc++"], { input });
  recordHeap([host, plugins[0]], EXACT);
});

test("a thread without a guard page may unmap the stacks beside its own", () => {
  assert.equal(recordHeap([known, "adjoining"], EXACT).sites("alloc-count").on_other_stack, 2);
});

test("signal handlers that map memory, and a coroutine", () => {
  const heap = recordHeap([known, "signals"], EXACT);
  assert.equal(heap.sites("alloc-count").churn, 50_000);
  assertSites(heap.sites("live-bytes"), { churn: 0, on_other_stack: 2005, in_handler: 0 });
});

for (const sanitizer of ["address", "thread"]) {
  const flags = ["-O1", "-g", "-w", `-fsanitize=${sanitizer}`];
  test(`a program that is built with the ${sanitizer} sanitizer`, {
    skip: lacksToBuild(flags),
  }, () => {
    const command = ["setarch", "-R", compile("heap_known.c", flags), "threads"];
    const options = heapUser({ ASAN_OPTIONS: "detect_leaks=0", TSAN_OPTIONS: "report_bugs=0" });
    assert.equal(recordHeap(command, EXACT, options).sites("alloc-count").handed_over, 40_000);
  });
}

/** Starts a recording of a program that allocates on request. `step()` makes it do so once. */
async function startOnRequest(flags, rounds) {
  const file = join(scratch(), "heap.hearth");
  const script = `${known} request ${rounds} && ${known} functions && echo finished`;
  const recorder = start(
    hearthPath,
    ["record", "--heap", ...flags, "-o", file, "sh", "-c", script],
    heapUser(),
  );
  let steps = 1;
  const isReady = () =>
    until(() => recorder.stdout.length === steps * "ready\n".length, "the program");
  await isReady();
  function step() {
    recorder.child.stdin.write("x");
    steps++;
    return isReady();
  }
  return { file, recorder, step };
}

test("the program outlives a recorder that is killed", async () => {
  // Node closes a child's input when the child exits, so the shell holds the program's.
  const script = `${known} request 30000 && ${known} functions && echo finished`;
  const outer = `"$0" record --heap --heap-rate 1 -o "$1" sh -c '${script}' <&0 & echo $! >&2; wait`;
  const shell = start(
    "bash",
    [
      "-c",
      `${outer}; sleep 60 <&- >&- 2>&- & echo $! >&2; wait`,
      hearthPath,
      join(scratch(), "heap.hearth"),
    ],
    heapUser(),
  );
  await shell.waitFor("stdout", /ready/);
  process.kill(Number((await shell.waitFor("stderr", /^(\d+)$/m))[1]), "SIGKILL");
  const [, sleeper] = await shell.waitFor("stderr", /^\d+$.*?^(\d+)$/ms);
  shell.child.stdin.end("xx");
  await shell.waitFor("stdout", /finished/);
  process.kill(Number(sleeper));
  await shell.exited;
  assert.doesNotMatch(shell.stderr, /ld\.so|preload/);
});

test("a recorder that stalls blocks nothing, and drops are counted and never leaks", async () => {
  const { file, recorder, step } = await startOnRequest(["--heap-rate", "16K"], 1_300_000);
  recorder.child.kill("SIGSTOP");
  await step();
  recorder.child.kill("SIGCONT");
  recorder.child.stdin.end();
  assert.equal(await recorder.exited, 0);
  assert.match(recorder.stderr, /[\d,]+ of [\d,]+ sampled allocations were dropped/);
  assertSites(heapOf(file).sites("live-bytes"), { scratch: 0, churn: 0 });
});

test("the live heap shows while the program runs", async (t) => {
  const { get, run } = await startRun(t, ["--heap", ...EXACT, known, "request", "100"], {
    ...heapUser(),
    cwd: scratch(),
  });
  for (const rounds of [1, 2]) {
    run.child.stdin.write("x");
    const bytes = rounds * (100 + 600) * 1024;
    await until(
      async () => (await get("flame?event=live-bytes")).total.weight === bytes,
      `${bytes} live bytes`,
    );
  }
});

test("Python's allocations are charged to its lines", { skip: lacks("/usr/bin/python3") }, () => {
  const script = join(scratch(), "grow.py");
  const lines = [
    "import time",
    "def grow():",
    "    return bytearray(7_000_000)",
    "time.sleep(0.5)",
    "kept = grow()",
    "time.sleep(0.3)",
  ];
  writeFileSync(script, lines.join("\n"));
  const { file, stderr } = recordHeap(["/usr/bin/python3", script]);
  const report = hearthOk([
    "report",
    "-i",
    file,
    "-e",
    "peak-bytes",
    "--sort",
    "sym,srcline",
    "--no-children",
    "-g",
    "none",
    "--stdio",
  ]);
  assert.match(report.stdout, /^ +[6-9]\d\.\d+%.* grow .*grow\.py:3/m);
  assert.match(stderr, /PYTHONMALLOC=malloc/);
});

test("-p is refused, with what to use", () => {
  const { status, stderr } = hearth(["record", "--heap", "-p", String(process.pid)]);
  assert.notEqual(status, 0);
  assert.match(stderr, /already running; start it with `hearth record --heap COMMAND`/);
});

test("what cannot be seen is named, and is not taken for a program without leaks", () => {
  const isStatic = recordHeap([compile("heap_known.c", [...KNOWN_FLAGS, "-static"]), "functions"]);
  assert.match(
    isStatic.stderr,
    /allocations of heap_known were not seen: a static executable.*Link it dynamically/,
  );
  const report = hearthOk(["report", "-i", isStatic.file, "-e", "live-bytes", "--stdio"]);
  assert.match(report.stderr, /says nothing about leaks/);
  assert.match(
    recordHeap(["env", "-i", known, "functions"]).stderr,
    /allocations of heap_known were not seen: .* clears the environment/,
  );
  assert.match(
    recordHeap([known, "exec"], ["--heap-rate", "1G"]).stderr,
    /No allocation was sampled.*can be missed/,
  );

  const own = join(scratch(), "own");
  const input = `static char pool[1 << 20]; static unsigned long used;
    void *malloc(unsigned long n) { return pool + (used += n + 15 & -16ul) - (n + 15 & -16ul); }
    void free(void *p) {} int main(void) { return !malloc(5); }`;
  check("gcc", ["-xc", "-", "-o", own, "-w"], { input });
  assert.match(
    recordHeap([own]).stderr,
    /allocations of own were not seen: .* allocator of its own/,
  );
});

test("Go gets advice of its own", { skip: lacks("go") }, () => {
  const { stderr } = recordHeap([
    join(check("go", ["env", "GOROOT"]).stdout.trim(), "bin/go"),
    "version",
  ]);
  assert.match(stderr, /Go has an allocator of its own.*runtime\/pprof/);
});

test("a setuid program", { skip: rootUser.skip }, (t) => {
  const program = compile("heap_known.c", KNOWN_FLAGS);
  if (/\bnosuid\b/.test(check("findmnt", ["-no", "OPTIONS", "-T", program]).stdout))
    return t.skip("needs a temporary folder that allows setuid");
  chmodSync(program, 0o4755);
  assert.match(
    recordHeap([program, "functions"]).stderr,
    /allocations of heap_known were not seen: a program that is setuid/,
  );
});

test("the summary says when the heap does not explain the RSS", () => {
  const info = (mode) => hearthOk(["info", recordHeap([known, mode], EXACT).file]).stdout;
  assert.match(info("rss"), /heap does not explain the RSS of heap_known/);
  assert.doesNotMatch(info("phases"), /does not explain/);
});

test("the library is not loaded from a folder that others can write", () => {
  const folder = join(scratch(), "shared");
  mkdirSync(folder);
  chmodSync(folder, 0o777);
  const { status, stderr } = hearth(["record", "--heap", "-o", join(scratch(), "p"), "true"], {
    env: { HEARTH_CACHE: folder },
  });
  assert.equal(status, 125);
  assert.match(stderr, /set HEARTH_CACHE to a folder that only you can write/);
  const below = hearth(["record", "--heap", "-o", join(scratch(), "p"), "true"], {
    env: { HEARTH_CACHE: join(folder, "own") },
  });
  assert.equal(below.status, rootUser.skip ? 0 : 125);
});

test("exec from a thread that is not the leader gives its buffer back", () => {
  const moreThanTheBuffers = 4200;
  const heap = recordHeap([known, "thread-exec", String(moreThanTheBuffers)]);
  assert.doesNotMatch(heap.stderr, /dropped/);
  assert.equal(heap.sites("alloc-bytes").exec_next, moreThanTheBuffers * 2 ** 20);
});
