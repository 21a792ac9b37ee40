import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { describe, test } from "node:test";
import { skip } from "../support/browser.js";
import { compile, lacksDisassembler } from "../support/hearth.js";
import { LINE_SHARES, lineOf } from "../support/hot_lines.js";
import { assertNear, numberBefore, record, useProfile } from "./viewer.js";

const pane = (viewer, name) => viewer.page.getByRole("listbox", { name });
const selectedIn = (viewer, name) => pane(viewer, name).getByRole("option", { selected: true });
const cell = (row, name) => row.locator(`.${name}`).textContent();
const subject = (viewer) => viewer.page.locator(".source-name").textContent();

describe("the Source tab", { skip }, () => {
  const { visit, samples } = useProfile(() => {
    const program = compile("hot_lines.c");
    const file = record([program]);
    rmSync(dirname(program), { recursive: true });
    return file;
  });

  test("opens on the hottest line, and shows each line's share as text", async (t) => {
    const viewer = await visit(t);
    await viewer.click("Source", "link");
    assert.equal(await subject(viewer), "work");
    assert.equal(await cell(selectedIn(viewer, "Source"), "label"), String(lineOf("heavy")));
    const inWork = samples((frames) => frames.includes("work"));
    assert.equal(numberBefore(" samples", await viewer.status("Function")), inWork);
    const rows = pane(viewer, "Source").getByRole("option");
    for (const [word, share] of Object.entries(LINE_SHARES)) {
      const row = rows.filter({ hasText: `/* ${word} */` });
      assertNear(numberBefore("%", await cell(row, "total")), share * 100, 8);
    }
    const calling = rows.filter({ hasText: "/* calling */" });
    assertNear(
      Number(await cell(calling, "samples")),
      samples((frames) => frames.includes("callee")),
      1,
    );
    assert.equal(await rows.filter({ hasText: "<script>done</script>" }).count(), 1);

    await viewer.press("n");
    const second = await cell(selectedIn(viewer, "Source"), "label");
    assert.ok([lineOf("inlining"), lineOf("calling")].includes(Number(second)));
    await viewer.press("ArrowUp");
    await viewer.goto(viewer.page.url());
    assert.equal(await cell(selectedIn(viewer, "Source"), "label"), String(second - 1));
  });

  test("a line and its instructions mark each other, and a call leads to its function", {
    skip: lacksDisassembler(),
  }, async (t) => {
    const viewer = await visit(t);
    await viewer.click("Source", "link");
    await pane(viewer, "Source").getByText("/* calling */").click();
    await viewer.ready();
    assert.match(await cell(selectedIn(viewer, "Assembly"), "text"), /^(call|bl)callee/);
    await viewer.click("callee", "link");
    assert.equal(await subject(viewer), "callee");
    await viewer.page.goBack();
    await viewer.ready();
    assert.equal(await cell(selectedIn(viewer, "Source"), "label"), String(lineOf("calling")));

    await pane(viewer, "Assembly").focus();
    await viewer.press("End");
    const origin = await cell(selectedIn(viewer, "Assembly"), "origin");
    assert.equal(await cell(selectedIn(viewer, "Source"), "label"), /line (\d+)/.exec(origin)[1]);
  });

  test("s and a open it on the selected function, and / picks another", async (t) => {
    const viewer = await visit(t);
    await viewer.find("folded_in");
    await viewer.press("s");
    assert.equal(await cell(selectedIn(viewer, "Source"), "label"), String(lineOf("inlined")));
    assert.equal(await pane(viewer, "Assembly").count(), 0);
    await viewer.press("a");
    assert.match(await pane(viewer, "Assembly").textContent(), /^Inlined into work/);
    await viewer.press("/");
    await viewer.search("callee");
    await viewer.press("Enter");
    assert.equal(await subject(viewer), "callee");
    assert.doesNotMatch(await viewer.status("Function"), /as recorded/);
    await viewer.page.getByRole("searchbox").blur();
    await viewer.press("k");
    assert.match(await viewer.status("Function"), /as recorded/);
  });
});
