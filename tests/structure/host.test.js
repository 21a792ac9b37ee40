// Only collector/host/ knows whether records are live or saved, and only collector/proc/ reads the
// files of other tasks.
import assert from "node:assert/strict";
import { test } from "node:test";
import { includes, read, sources } from "./sources.js";

const isIn = (file, folders) => folders.some((folder) => file.startsWith(folder));

const includersOf = (pattern) =>
  includes.filter(([, header]) => pattern.test(header)).map(([file]) => file);

/** The files, their headers and the code behind those headers, however indirectly. */
const dependenciesOf = (files) => {
  const found = new Set(files);
  for (const file of found) {
    for (const [from, header] of includes) if (from === file) found.add(header);
    found.add(file.replace(/\.h$/, ".c"));
  }
  return [...found];
};

test("only the recorder and the perf.data reader choose a host", () => {
  const outside = (files) => files.filter((file) => !file.startsWith("collector/host/"));
  assert.deepEqual(outside(includersOf(/host\/live_host\.h/)), ["collector/live/recorder.c"]);
  assert.deepEqual(outside(includersOf(/host\/saved_/)), ["collector/perf_data/metadata.h"]);
});

test("nothing that reads a perf.data depends on code that can reach a process", () => {
  const reached = dependenciesOf(sources.filter((file) => file.startsWith("collector/perf_data/")));
  assert.ok(reached.includes("collector/runtimes/process.c"));
  assert.deepEqual(
    reached.filter((file) => /\/proc\/proc\.|\/live_host\./.test(file)),
    [],
  );
});

test("only proc/ and the hosts open other tasks' files or read their memory", () => {
  // Any file may ask /proc about hearth itself or about the machine.
  const touchesTask = /"\/proc(?!\/(self\/|sys\/|kallsyms))["/]|\b(process_vm_readv|ptrace)\(/;
  const found = sources.filter((file) => touchesTask.test(read(file)));
  assert.ok(found.includes("collector/proc/proc.c"));
  assert.deepEqual(
    found.filter(
      (file) =>
        !isIn(file, ["collector/proc/", "collector/host/", "collector/sources/heap/preload/"]),
    ),
    [],
  );
});
