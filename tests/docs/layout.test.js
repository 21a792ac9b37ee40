// The code's folders are those that docs/architecture.md lists, and depend in its order.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
const read = (path) => readFileSync(join(root, path), "utf8");
const sourcesIn = (folder) =>
  readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? sourcesIn(path) : /\.[ch]$/.test(path) ? [path] : [];
  });

const sources = ["cli", "server", "collector", "core"].flatMap(sourcesIn);
const listed = [...read("docs/architecture.md").matchAll(/^\| (`[^|]*\/`) \|/gm)].flatMap(
  ([, cell]) => [...cell.matchAll(/`([^`]*)\/`/g)].map(([, folder]) => folder),
);

test("the architecture names each folder of C sources", () => {
  const inCode = listed.filter((folder) => /^(cli|server|collector|core)/.test(folder));
  assert.deepEqual(inCode.sort(), [...new Set(sources.map(dirname))].sort());
});

test("a folder includes only those listed below it", () => {
  const rank = (path) => listed.indexOf(dirname(path));
  const includes = sources.flatMap((file) =>
    [...read(file).matchAll(/^#include "(.*)"/gm)].map(([, header]) => [file, header]),
  );
  assert.ok(includes.length > 1000);
  assert.deepEqual(
    includes.filter(([file, header]) => rank(header) < rank(file)).map((pair) => pair.join(": ")),
    [],
  );
});
