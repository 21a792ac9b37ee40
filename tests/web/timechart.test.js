import assert from "node:assert/strict";
import { test } from "node:test";
import { columnShares, foldableFrames, picking, STATES } from "../../web/static/model/timechart.js";

const reply = { window_ns: [1000, 2000], bins: 2, labels: [""] };

function sharesOf(track, window, columns, state) {
  const all = [...columnShares(track, reply, window, columns)];
  const own = all.filter((_, at) => STATES[at % STATES.length] === state);
  return own.map((share) => Number(share.toFixed(3)));
}

test("a brief interval has its true share of a column, and a wide one has straight sides", () => {
  const track = { intervals: [0, 420, 3, 0, 420, 330, 1, 0, 750, 1, 4, 0, 751, 249, 3, 0] };
  assert.deepEqual(sharesOf(track, [1000, 2000], 10, "running"), [0, 0, 0, 0, 1, 1, 1, 0.5, 0, 0]);
  assert.deepEqual(sharesOf(track, [1000, 2000], 10, "io"), [0, 0, 0, 0, 0, 0, 0, 0.01, 0, 0]);
});

test("bins stretch to another window, under the long intervals", () => {
  const track = { intervals: [750, 250, 3, 0], mix: { running: "L0", sleeping: "g/" } };
  assert.deepEqual(sharesOf(track, [1250, 2250], 4, "sleeping"), [0.667, 1, 1, 0]);
  assert.deepEqual(sharesOf(track, [1000, 2000], 1, "running"), [0.167]);
});

test("a reused tid is picked by a moment in its own lifetime", () => {
  const track = { kind: "thread", id: 7, life_ns: [2e9, 3e9] };
  assert.deepEqual(picking(track), { lane: "7", moment: "" });
  assert.deepEqual(picking({ ...track, reused: true }), { lane: "7", moment: "2" });
});

test("a stack folds up to the call that the program's own code made", () => {
  const folded = (kinds) =>
    foldableFrames([...kinds].map((kind) => ({ kernel: kind === "k", library: kind === "l" })));
  assert.deepEqual(["kkllloll", "kko", "kkll", "ol", "kk", ""].map(folded), [4, 2, 2, 0, 0, 0]);
});
