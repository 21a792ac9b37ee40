// Public files in every format, against figures that other tools worked out. They are not part of
// the project: HEARTH_CORPUS names their folder, or it is shared/corpus beside the checkout.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { hearthOk, projectRoot } from "../support/hearth.js";
import { foldedWeights, summaryOf } from "../support/imports.js";

const folder = process.env.HEARTH_CORPUS ?? join(projectRoot, "../shared/corpus");
const table = join(folder, "expected.tsv");

function rowsByFile() {
  const [names, ...lines] = readFileSync(table, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split("\t"));
  const files = new Map();
  for (const cells of lines) {
    const row = Object.fromEntries(names.map((name, i) => [name, cells[i]]));
    files.set(row.file, [...(files.get(row.file) ?? []), row]);
  }
  return files;
}

function samplesByThreadName(path, event) {
  const args = ["export", "-i", path, "--format", "folded", "--value", "samples", "-o", "-"];
  const counts = new Map();
  for (const [stack, count] of foldedWeights(hearthOk([...args, "--event", event]).stdout)) {
    const [name] = stack.split(";");
    counts.set(name, (counts.get(name) ?? 0) + count);
  }
  return counts;
}

function checkRow(path, row, events) {
  const matching = events.filter(({ name }) => !row.event || name === row.event);
  assert.ok(matching.length > 0 || !row.event, `${row.event} among ${JSON.stringify(events)}`);
  for (const figure of ["samples", "weight"].filter((name) => row[name] !== "")) {
    const found = matching.reduce((sum, event) => sum + event[figure], 0);
    assert.ok(Math.abs(found - Number(row[figure])) < 1e-7, `${row.event} ${figure}: ${found}`);
  }
  if (!row.top_comm) return;
  const counts = samplesByThreadName(path, row.event);
  assert.equal(counts.get(row.top_comm), Number(row.top_comm_samples), row.top_comm);
  assert.equal(Math.max(...counts.values()), Number(row.top_comm_samples));
}

const skip = !existsSync(table) && "needs the corpus of public files";

test("public files give the figures that are expected of them", { skip }, async (t) => {
  for (const [file, rows] of rowsByFile()) {
    await t.test(file, () => {
      const path = join(folder, file);
      const { events, finished } = summaryOf(path);
      assert.ok(finished);
      for (const row of rows) checkRow(path, row, events);
      const expected = (event) => rows.some((row) => !row.event || row.event === event.name);
      assert.deepEqual(
        events.filter((event) => event.samples > 0 && !expected(event)),
        [],
      );
    });
  }
});
