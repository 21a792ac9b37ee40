import assert from "node:assert/strict";
import { test } from "node:test";
import { counterText } from "../../web/static/model/counters.js";

test("a counter's text has its ratio, and says when it is an estimate or missing", () => {
  const metric = { value: 7.126, unit: "% of all branches" };
  const misses = { value: 12345, unit: "count", running_share: 0.5, metric };
  assert.match(
    counterText(misses),
    /^12,345 · 7\.13% of all branches · estimated from 50(\.0+)?% /,
  );
  assert.equal(counterText({ ...misses, value: null }), "not counted");
});
