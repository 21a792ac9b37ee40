import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { skip } from "../support/browser.js";
import { DEPTH, SHAPES } from "./programs.js";
import { assertNear, build, numberBefore, record, useProfile } from "./viewer.js";

describe("a deep and wide profile", { skip }, () => {
  const { visit, samples } = useProfile(() => record([build("shapes", SHAPES)], ["-F", "2000"]));

  test("a deep stack scrolls under a canvas of one screen, in both layouts", async (t) => {
    const viewer = await visit(t);
    const scroller = viewer.page.getByRole("application");
    await viewer.find("bottom");
    const { height } = await viewer.canvas.boundingBox();
    assert.ok(height < 800 && (await scroller.evaluate((s) => s.scrollHeight)) > DEPTH * 20);
    assert.match(await viewer.hover(height / 20 - 1, 0.25), /^bottom/);
    await viewer.click("Flame");
    assert.match(await viewer.hover(0, 0.25), /^bottom/);
  });

  test("siblings too thin to draw are marked, and zooming reaches them", async (t) => {
    const viewer = await visit(t, { viewport: { width: 250, height: 800 } });
    assert.match(await viewer.page.getByLabel("Legend").innerText(), /too thin to draw/);
    await viewer.pointAt("frames too thin to draw", [0.75, 0.8, 0.85, 0.9]);
    await viewer.clickHere();
    assert.ok((await viewer.crumbs()).includes("wide"));
    await viewer.press("+", "+", "+");
    assert.match((await viewer.crumbs()).at(-1), /% of its width$/);
    await viewer.press("ArrowDown");
    // The clock and the kernel's interrupts are callees too, and sort before the thin ones.
    for (let steps = 0; steps < 8 && (await viewer.selected()) < "thin_"; steps++) {
      await viewer.press("ArrowRight");
    }
    const name = await viewer.selected();
    assert.match(name, /^thin_/);
    const shown = numberBefore(" sample", await viewer.status("Selected frame"));
    assert.equal(
      shown,
      samples((stack) => stack.includes(name)),
    );
    await viewer.press("Escape");
    assert.equal((await viewer.crumbs()).at(-1), "wide");
  });

  test("the report sorts, pages, filters and leads to the flamegraph", async (t) => {
    const viewer = await visit(t);
    await viewer.click("Report", "link");
    assert.equal((await viewer.column("symbol"))[0], "bottom");
    const [shown] = await viewer.column("samples");
    assert.equal(
      numberBefore("", shown),
      samples((stack) => stack.at(-1) === "bottom"),
    );

    await viewer.search("thin_");
    await viewer.click("Symbol");
    const first = await viewer.column("symbol");
    await viewer.click("Next page");
    assert.match(await viewer.status("Rows"), /^101–200 of \d{3}$/);
    const both = [...first, ...(await viewer.column("symbol"))];
    assert.deepEqual(both, [...new Set(both)].sort());
    await viewer.click("Symbol");
    assert.match(await viewer.status("Rows"), /^1–100/);
    assert.ok((await viewer.column("symbol"))[0] > both.at(-1));

    await viewer.search("no such function");
    await viewer.page.getByText("No row matches").waitFor();
    await viewer.search("descend");
    const total = numberBefore("%", (await viewer.column("total"))[0]);
    assertNear(total, 48, 12);
    await viewer.pickRow("descend");
    await viewer.press("g");
    assert.equal(numberBefore("% matched", await viewer.status("Matches")), total);
  });

  test("a page past the end shows the last one", async (t) => {
    const viewer = await visit(t);
    await viewer.goto(`${viewer.page.url()}?view=report&page=999`);
    assert.match(await viewer.status("Rows"), /–(\d+) of \1$/);
  });
});
