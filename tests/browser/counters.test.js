import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { serve } from "../support/api.js";
import { skip } from "../support/browser.js";
import { compile } from "../support/hearth.js";
import { record } from "../support/profile.js";
import { useBrowser } from "./viewer.js";

describe("counters", { skip }, () => {
  const open = useBrowser();

  test("Details has a recording's totals", async (t) => {
    const program = compile("known_counts.c");
    const profile = record(["-e", "cpu-clock,minor-faults/period=100/", program, "5000", "0"]);
    const server = await serve([profile.file]);
    t.after(() => server.stop());
    const viewer = await open(t);
    await viewer.goto(server.url);
    await viewer.click("Details");
    const text = await viewer.page.getByLabel("Counters").innerText();
    assert.match(text, /task-clock\s+[\d.]+ ms · [\d.]+ CPUs utilized/);
    assert.match(text, /page-faults(:u)?\s+5,\d{3} · /);
  });
});
