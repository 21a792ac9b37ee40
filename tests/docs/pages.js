// The Markdown pages that the tests of the documentation read.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

const pagesIn = (folder) =>
  readdirSync(join(root, folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));

export const manual = ["docs", "docs/reference", "docs/internals"].flatMap(pagesIn);
export const pages = [...pagesIn("."), ...manual];

const CODE_BLOCK = /^```.*?^```/gms;
const textOf = (page) => readFileSync(join(root, page), "utf8");

/** Returns a page without its code blocks. */
export const proseOf = (page) => textOf(page).replace(CODE_BLOCK, "");

/** Returns each inline code span of a page, and each line of its code blocks. */
export function codeOf(page) {
  const spans = Array.from(proseOf(page).matchAll(/`([^`]+)`/g), ([, span]) => span);
  const blocks = textOf(page).match(CODE_BLOCK) ?? [];
  return [...spans, ...blocks.flatMap((block) => block.replaceAll("\\\n", " ").split("\n"))];
}
