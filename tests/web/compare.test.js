// The wording of a comparison's verdict, and the listing of a function's lines.
import assert from "node:assert/strict";
import test from "node:test";
import { formatOutcome } from "../../web/static/model/change.js";
import { missingOf, rowsOf } from "../../web/static/model/changed_lines.js";
import { basisOf, measuresOf, verdictOf } from "../../web/static/model/verdict.js";

function replyWith(change, verdict, more) {
  const side = { event: "cycles", runs: 5 };
  const [base, now] = [1e9, 1e9 + change].map((mean) => ({ mean, margin: 1e7 }));
  return {
    by: "weight",
    basis: "Costs are compared.",
    noise_known: true,
    noise_measured: true,
    base: side,
    new: side,
    decided_by: "wall_time",
    whole: { wall_time: { unit: "nanoseconds", base, new: now, change, noise: 5e7, verdict } },
    cannot_judge: null,
    function_count: 9,
    changed_count: 0,
    largest_noise: 0,
    ...more,
  };
}

test("the verdict says which way the whole went, and by how much", () => {
  const slower = replyWith(2e8, "grew", { changed_count: 1 });
  assert.deepEqual(verdictOf(slower), {
    tone: "worse",
    headline: "The new side is slower",
    detail: "It has 20.0% more wall time, give or take 5.0%. 1 function changed beyond the noise.",
  });
  const [{ change, noise, means, interval }] = measuresOf(slower);
  assert.deepEqual([change, noise, means], ["+20.0%", "± 5.0%", "1.00 s → 1.20 s"]);
  assert.deepEqual(interval, [0.6, 1]);
  assert.deepEqual(basisOf(slower), {
    events: ["cycles"],
    text: "Costs are compared. The noise is measured from 5 runs of each side.",
  });
  assert.equal(verdictOf(replyWith(-2e8, "shrank")).headline, "The new side is faster");
  assert.match(verdictOf(replyWith(1e7, "same", { changed_count: 2 })).headline, /but 2 functions/);
});

test("nothing looks like a verdict when the sides cannot be judged", () => {
  for (const verdict of ["same", "shrank"]) {
    const reply = replyWith(-2e8, verdict, { cannot_judge: "It crashed." });
    assert.deepEqual(verdictOf(reply), {
      tone: "doubtful",
      headline: "No verdict",
      detail: "It crashed.",
    });
    const [measure] = measuresOf(reply);
    assert.deepEqual([measure.verdict, measure.interval], ["unknown", undefined]);
    assert.equal(formatOutcome(reply), "9 functions compared, without a verdict.");
  }
});

/** A side is its text, null for a line without text, or undefined for no line. */
function line(before, after, weights = [1, 1]) {
  const [base, now] = [before, after].map((text) =>
    text === undefined ? null : { line: 1, text },
  );
  return { base, new: now, total: { base: { weight: weights[0] }, new: { weight: weights[1] } } };
}

test("edits are marked only between two texts, and quiet stretches are folded", () => {
  const edits = (...lines) => rowsOf({ lines }).map((row) => row.skipped ?? row.edit);
  assert.deepEqual(
    edits(line("a", "  a"), line("b", "c"), line("", undefined), line(undefined, "d"), line()),
    [undefined, "edited", "removed", "added", undefined],
  );
  assert.deepEqual(edits(line(undefined, "a"), line(null, "b")), [undefined, undefined]);
  const quiet = Array(100).fill(line("a", "a", [0, 0]));
  assert.deepEqual(edits(...quiet, line("b", "c", [0, 0])).filter(Boolean), [85, "edited"]);
});

test("a listing says what it lacks", () => {
  const missing = (...lines) => missingOf({ lines });
  assert.equal(missing(line("a", "b")), "");
  assert.match(missing(line()), /^There are no line numbers/);
  assert.match(missing(line(undefined, "a", [0, 1])), /^It has no samples in the base[^.]*\.$/);
  assert.match(missing(line("a", undefined, [1, 0]), line()), /^It has no line numbers in the new/);
  assert.match(
    missing(line(null, "a")),
    /^There is no source for this function in the base\. Lines/,
  );
});
