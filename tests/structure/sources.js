// The C sources of the product, and what each includes.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));

export const read = (path) => readFileSync(join(root, path), "utf8");

const sourcesIn = (folder) =>
  readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? sourcesIn(path) : /\.[ch]$/.test(path) ? [path] : [];
  });

export const sources = ["cli", "server", "collector", "core"].flatMap(sourcesIn);

/** Pairs of a file and a header of the project that it includes. */
export const includes = sources.flatMap((file) =>
  [...read(file).matchAll(/^#include "(.*)"/gm)].map(([, header]) => [file, header]),
);
