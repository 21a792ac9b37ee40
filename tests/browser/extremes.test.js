import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { skip } from "../support/browser.js";
import { FRAMES, SIBLINGS, writeExtremes } from "./extremes.js";
import { useProfile } from "./viewer.js";

describe("30,000 frames and 200,000 siblings", { skip }, () => {
  const { visit } = useProfile(writeExtremes);

  test("the call tree reaches both ends, and draws one screen of rows", async (t) => {
    const viewer = await visit(t, { query: "?view=tree" });
    const rows = viewer.page.getByRole("treegrid").getByRole("row");
    const selected = () =>
      rows.and(viewer.page.locator("[aria-selected=true]")).evaluate((row) => ({
        name: row.querySelector(".name").textContent,
        level: Number(row.ariaLevel),
        place: Number(row.ariaPosInSet),
      }));
    await viewer.press("ArrowDown", "e");
    await viewer.goto(viewer.page.url());
    assert.deepEqual(await selected(), { name: "bottom", level: FRAMES, place: 1 });

    await viewer.press("ArrowDown", "ArrowRight", "End");
    assert.deepEqual(await selected(), { name: "f99999", level: 2, place: SIBLINGS });
    assert.ok((await rows.count()) < 100);
    assert.equal(await viewer.page.locator(".tree .waiting").count(), 0);

    await viewer.search("f123456");
    await viewer.press("Enter");
    assert.deepEqual(await selected(), { name: "f123456", level: 2, place: 1 });
    await viewer.search("");
    await viewer.press("ArrowDown", "Home", "r", "e");
    assert.deepEqual(await selected(), { name: "bottom", level: 2, place: 1 });
  });
});
