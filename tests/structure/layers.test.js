// Dependencies point one way: between layers, between folders and between modules.
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { test } from "node:test";
import { includes } from "./sources.js";

// Files below the first folder may not include headers below the others.
const FORBIDDEN = {
  "core/": ["cli/", "server/", "collector/"],
  "core/profile/": ["core/query/", "core/formats/"],
  "core/runtimes/": ["core/names/", "core/profile/", "core/query/", "core/formats/"],
  "core/names/": ["core/profile/", "core/query/", "core/formats/"],
  "core/query/": ["core/formats/"],
  "core/query/views/reply/": ["core/query/views/flame/", "core/query/views/report/"],
  "core/query/views/flame/": ["core/query/views/diff/"],
  "core/query/views/time/": ["core/query/views/diff/", "core/query/views/timechart/"],
  "server/": ["cli/", "collector/"],
  "server/base/": [
    "server/store/",
    "server/net/",
    "server/access/",
    "server/profiles/",
    "server/routes/",
  ],
  "server/net/": ["server/store/", "server/access/", "server/profiles/", "server/routes/"],
  "server/profiles/": ["server/access/", "server/net/", "server/routes/"],
  "cli/remote/": ["cli/team/", "cli/serve/", "cli/input/", "server/"],
  "server/history/": ["server/access/", "server/net/", "server/profiles/", "server/routes/"],
  "server/store/": ["server/history/", "server/profiles/", "server/routes/"],
  "collector/": ["cli/", "server/"],
  "collector/proc/": ["collector/host/", "collector/symbols/", "core/profile/"],
  "collector/symbols/": ["collector/host/", "collector/modules/", "collector/runtimes/"],
  "collector/symbols/elf/": ["collector/symbols/dwarf/", "collector/symbols/search/"],
  "collector/host/": ["collector/modules/", "collector/runtimes/", "collector/ingest/"],
  "collector/modules/": ["collector/embed/", "collector/tasks/", "collector/ingest/"],
  "collector/ingest/": ["collector/live/", "collector/perf_data/"],
  "collector/live/": ["collector/sources/perf/", "collector/sources/blocked/"],
  "collector/sources/": ["collector/live/", "collector/perf_data/"],
  "collector/runtimes/": ["collector/ingest/", "collector/tasks/", "collector/modules/"],
  "collector/unwind/": ["collector/modules/", "collector/runtimes/", "core/profile/"],
};

test("no file includes a header of a layer above it", () => {
  assert.ok(includes.length > 1000);
  const isForbidden = ([file, header]) =>
    Object.entries(FORBIDDEN).some(
      ([folder, others]) => file.startsWith(folder) && others.some((to) => header.startsWith(to)),
    );
  assert.deepEqual(includes.filter(isForbidden), []);
});

/** Groups the files into units, and returns the units that include themselves through others. */
function unitsInCycles(pairs, unitOf) {
  const edges = new Map();
  for (const [from, to] of pairs.map((pair) => pair.map(unitOf)))
    if (from !== to) edges.set(from, (edges.get(from) ?? new Set()).add(to));
  return [...edges.keys()].filter((unit) => {
    const reached = new Set(edges.get(unit));
    for (const each of reached) for (const next of edges.get(each) ?? []) reached.add(next);
    return reached.has(unit);
  });
}

const moduleOf = (path) => path.replace(/\.[ch]$/, "");

test("the check finds a cycle", () => {
  const pairs = ["a.c b.h", "b.c c.h", "c.c a.h", "d.c a.h"].map((pair) => pair.split(" "));
  assert.deepEqual(unitsInCycles(pairs, moduleOf), ["a", "b", "c"]);
});

test("no modules include each other, and no folders do", () => {
  assert.deepEqual(unitsInCycles(includes, moduleOf), []);
  assert.deepEqual(unitsInCycles(includes, dirname), []);
});
