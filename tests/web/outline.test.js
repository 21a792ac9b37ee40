import assert from "node:assert/strict";
import { test } from "node:test";
import { endOfHotPath, Outline } from "../../web/static/model/outline.js";

const OPEN = 8;

/** Each row is [path, parent, rank, children, flags, weight]. A path's last letter is its function. */
function replyOf(rows, samples = 9) {
  const names = [
    "hash",
    "parent",
    "rank",
    "children",
    "flags",
    "weight",
    "self",
    "samples",
    "start",
  ];
  const nodes = Object.fromEntries(
    names.map((name, at) => [name, rows.map((row) => row[at] ?? 0)]),
  );
  const key = rows.map(([path]) => path.at(-1));
  return {
    total: { samples },
    nodes: { ...nodes, function: [...rows.keys()] },
    functions: { key, name: key, module: [], file: [], line: [], flags: [] },
    modules: { name: [], kind: [] },
  };
}

const linesOf = (outline) =>
  Array.from({ length: outline.lineCount }, (_, line) => outline.at(line).row?.hash ?? "?").join(
    " ",
  );

const FROM_ROOT = replyOf([
  ["/", -1, 0, 2, OPEN],
  ["a", 0, 0, 3, OPEN],
  ["ab", 1, 0, 1],
  ["ad", 1, 2, 0],
  ["e", 0, 1, 0],
]);

test("rows that were not fetched keep their lines until they arrive", () => {
  const outline = new Outline(FROM_ROOT, false);
  assert.equal(linesOf(outline), "a ab ? ad e");
  const { parent, rank } = outline.firstMissing(0, 99);
  assert.deepEqual([parent.hash, rank], ["a", 1]);
  const page = [
    ["a", -1, 0, 3, OPEN],
    ["ac", 0, 1, 0],
  ];
  assert.equal(outline.merge(replyOf(page, 10)), false);
  outline.setOpen(parent, false);
  assert.equal(outline.merge(replyOf(page)), true);
  assert.equal(linesOf(outline), "a e");
  assert.equal(outline.reveal("ac"), 2);
  assert.equal(linesOf(outline), "a ab ac ad e");
  assert.deepEqual(outline.openHashes(9), ["a"]);
  assert.deepEqual(endOfHotPath(FROM_ROOT), { selected: "ab", function: "b" });
});
