// Every link between the manual's pages leads to a file and a heading, and every page is linked.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { manual, pages, proseOf, root } from "./pages.js";

/** Returns the anchors that GitHub generates for a page's headings. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w\- ]/g, "")
      .replaceAll(" ", "-"),
  );

const links = pages.flatMap((page) =>
  [
    ...proseOf(page)
      .replace(/`[^`]*`/g, "")
      .matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g),
  ].map(([, path, anchor]) => ({ page, target: path ? join(dirname(page), path) : page, anchor })),
);

test("each link leads to a file and a heading", () => {
  assert.ok(links.length > 100);
  const leadsSomewhere = ({ target, anchor }) =>
    existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
  assert.deepEqual(
    links.filter((link) => !leadsSomewhere(link)),
    [],
  );
});

test("each page is linked from another", () => {
  const isLinked = (wanted) =>
    links.some(({ page, target }) => target === wanted && page !== wanted);
  assert.deepEqual(
    manual.filter((page) => !isLinked(page)),
    [],
  );
});
