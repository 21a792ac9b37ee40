import assert from "node:assert/strict";
import { test } from "node:test";
import { FlameTree, NONE } from "../../web/static/model/flame_tree.js";
import { trunksOf } from "../../web/static/model/flame_trunk.js";
import { magnify, pan, windowIntoRun } from "../../web/static/model/flame_window.js";
import { detailsOf } from "../../web/static/model/frame_details.js";
import { Palette } from "../../web/static/model/palette.js";

const [INLINED, PRUNED, MATCHES] = [1, 2, 4];
const MODULES = {
  name: ["", "app", "libc.so.6", "[kernel]"],
  kind: ["marker", "user", "user", "kernel"],
};

/** Each row is [name, parent, start, weight, self, flags, matched, module]. */
function replyOf(rows, extra = {}) {
  const column = (index, absent = 0) => rows.map((row) => row[index] ?? absent);
  const nodes = Object.fromEntries(
    ["hash", "parent", "start", "weight", "self", "flags", "matched"].map((x, i) => [x, column(i)]),
  );
  const line = rows.map(() => 7);
  return {
    event: { name: "cycles", unit: "cycles" },
    total: { weight: rows[0][3], samples: rows[0][3] },
    zoom: 0,
    search: null,
    nodes: { ...nodes, function: [...rows.keys()], samples: column(3) },
    functions: {
      key: [],
      name: column(0),
      module: column(7, 1),
      file: rows.map(() => "a.c"),
      line,
      flags: [],
    },
    modules: MODULES,
    ...extra,
  };
}

// main has thin children at 0-10, 50-60 and 80-90, and 10 of its own.
const ROWS = [
  ["all", -1, 0, 100, 0, 0, 35],
  ["main", 0, 0, 100, 10, PRUNED, 35],
  ["copy", 1, 10, 40, 10, INLINED, 30, 2],
  ["fault", 2, 10, 30, 30, MATCHES, 30, 3],
  ["sort", 1, 60, 20, 20],
];
const tree = new FlameTree(replyOf(ROWS, { search: { weight: 35, samples: 35 } }));
const [MAIN, COPY, FAULT, SORT, FIRST_RUN] = [1, 2, 3, 4, 5];
const ALL = [0, 100];
const extents = (of, boxes) => boxes.map((box) => [of.start[box], of.end(box)]);

test("children that were left out become runs, and self weight stays empty", () => {
  const runs = tree.rows[2].filter((box) => tree.isRun(box));
  assert.equal(extents(tree, runs).join(" "), "0,10 50,60 80,90");
  assert.deepEqual(
    [5, 10, 49.9, 95].map((x) => tree.boxAt(2, x)),
    [FIRST_RUN, COPY, COPY, NONE],
  );
  assert.equal(tree.boxAt(9, 5), NONE);
});

test("inverted, a running function's self weight does not hide its thin callers", () => {
  const inverted = new FlameTree(
    replyOf([
      ["all", -1, 0, 9],
      ["f", 0, 0, 9, 9, PRUNED],
    ]),
    true,
  );
  assert.deepEqual(extents(inverted, inverted.rows[2]), [[0, 9]]);
});

test("keys lead to the widest child, along a row, and stop at the edges", () => {
  assert.equal(tree.step(MAIN, "child", ALL), COPY);
  assert.equal(tree.step(MAIN, "child", [55, 80]), SORT);
  assert.equal(tree.step(COPY, "left", ALL), FIRST_RUN);
  assert.equal(tree.step(FIRST_RUN, "left", ALL), FIRST_RUN);
  assert.equal(tree.step(FAULT, "child", ALL), FAULT);
  assert.equal(tree.step(FAULT, "parent", ALL), COPY);
  assert.equal(tree.step(0, "parent", ALL), 0);
});

test("matches come first, then the runs that may hide more", () => {
  assert.deepEqual(tree.matchesIn(ALL), [FAULT, 5, 6, 7]);
  assert.deepEqual(tree.matchesIn([60, 80]), []);
});

test("details give shares of the whole profile, whatever the zoom", () => {
  const zoomed = new FlameTree(replyOf(ROWS, { zoom: COPY }));
  assert.deepEqual(zoomed.spanOf([0.5, 1]), [30, 50]);
  assert.deepEqual(detailsOf(zoomed, COPY), {
    name: "copy",
    tags: ["inlined"],
    amounts: [
      { label: "Total", share: "40.0%", weight: "40 cycles", samples: "40 samples" },
      { label: "Self", share: "10.0%", weight: "10 cycles", samples: "" },
    ],
    module: "libc.so.6",
    source: "a.c:7",
    hint: "",
  });
});

test("inverted details do not call a caller's width its total", () => {
  const inverted = new FlameTree(replyOf(ROWS), true);
  const labels = (box) => detailsOf(inverted, box).amounts.map(({ label }) => label);
  assert.deepEqual([0, MAIN, COPY].map(labels), [["Total"], ["Self"], ["Via this caller"]]);
});

test("a window keeps its anchor in place and stays within the node", () => {
  assert.deepEqual(magnify([0, 1], 4, 1), [0.75, 1]);
  assert.deepEqual(magnify([0.2, 0.6], 2, 0.5), [0.3, 0.5]);
  assert.deepEqual(magnify([0.5, 1], 0.1, 0.5), [0, 1]);
  assert.deepEqual(pan([0.5, 0.9], 1), [0.6, 1]);
  let window = [0, 1];
  for (let i = 0; i < 100; i++) window = magnify(window, 2, 0.7);
  assert.ok(window[0] < window[1]);
});

test("opening a run always gets closer to its frames", () => {
  assert.deepEqual(windowIntoRun(tree, 6, ALL), [0.5, 0.6]);
  const flat = [
    ["all", -1, 0, 200_000],
    ["main", 0, 0, 200_000, 0, PRUNED],
  ];
  assert.deepEqual(windowIntoRun(new FlameTree(replyOf(flat)), 2, [0, 200_000], 0.5), [0, 1]);
  const atMain = new FlameTree(replyOf(flat, { zoom: 1 }));
  assert.deepEqual(windowIntoRun(atMain, 2, [0, 200_000], 0.5), [0.45, 0.55]);
});

test("a stack of 30,000 frames is laid out without recursion", () => {
  const rows = Array.from({ length: 30_000 }, (_, depth) => [`f${depth}`, depth - 1, 0, 1]);
  const deep = new FlameTree(replyOf(rows));
  assert.equal(deep.boxAt(29_999, 0.5), 29_999);
  assert.equal(deep.pathTo(29_999).length, 30_000);
});

test("the legend lists what is drawn, in the colours that the server chose", () => {
  const palette = new Palette({ module_colors: { name: ["libc.so.6", "app"], color: [1, 4] } });
  assert.equal(
    String(palette.legendOf(tree).map(({ label, color }) => `${label} ${color}`)),
    "app module-4,libc.so.6 module-1,kernel kernel,inlined module-0,too thin to draw plain",
  );
});

/** A single stack whose frames have these weights, and these modules if not the program. */
const chainOf = (weights, modules = {}, inverted = false) =>
  new FlameTree(
    replyOf([100, ...weights].map((w, at) => [`f${at}`, at - 1, 0, w, 0, 0, 0, modules[at]])),
    inverted,
  );

test("the trunk ends before the frame where the graph branches, and is not short", () => {
  const full = (count) => Array(count).fill(100);
  assert.deepEqual(trunksOf(chainOf([...full(7), 60, 60])), [[1, 2, 3, 4, 5, 6]]);
  assert.deepEqual(trunksOf(chainOf([...full(6), 60, 60])), []);
  assert.deepEqual(trunksOf(chainOf([...full(7), 93, 93])), [[1, 2, 3, 4, 5, 6]]);
  assert.deepEqual(trunksOf(chainOf([...full(5), 96, 92, 89, 89])), [[1, 2, 3, 4, 5, 6]]);
  assert.deepEqual(trunksOf(chainOf(Array(9).fill(80))), []);
  assert.deepEqual(trunksOf(chainOf(full(8), { 1: 0 })), [[2, 3, 4, 5, 6, 7]]);
  assert.deepEqual(trunksOf(chainOf(full(8), {}, true)), []);
});

test("truncated stacks do not count against the trunk", () => {
  const rows = Array.from({ length: 7 }, (_, at) => [`f${at}`, at, 0, 80]);
  const beside = (module) => [["all", -1, 0, 100], ...rows, ["other", 0, 80, 20, 20, 0, 0, module]];
  const counts = [0, 1].map((module) => trunksOf(new FlameTree(replyOf(beside(module)))).length);
  assert.deepEqual(counts, [1, 0]);
});

test("a fold takes the place of its frames, and their other children move up to it", () => {
  const folded = new FlameTree(replyOf(ROWS));
  const before = structuredClone([folded.rows, folded.key]);
  folded.fold([[MAIN, COPY]]);
  const [fold] = folded.rows[1];
  assert.deepEqual(folded.rows[2], [FIRST_RUN, FAULT, 6, SORT, 7]);
  assert.equal(folded.step(fold, "child", ALL), FAULT);
  assert.equal(folded.step(SORT, "parent", ALL), fold);
  assert.deepEqual(folded.matchesIn(ALL), [FAULT]);
  assert.equal(detailsOf(folded, fold).amounts[1].share, "20.0%");
  folded.fold([]);
  assert.deepEqual([folded.rows, folded.key], before);
});
