import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { serve } from "../support/api.js";
import { skip } from "../support/browser.js";
import { pprofWith, save } from "../support/imports.js";
import { useBrowser } from "./viewer.js";

describe("sample labels", { skip }, () => {
  const open = useBrowser();
  const file = save(pprofWith([{ zone: "eu" }, { zone: "<b>us</b>" }, { zone: "eu" }, {}]));

  async function opened(t) {
    const server = await serve([file]);
    t.after(() => server.stop());
    const viewer = await open(t);
    await viewer.goto(server.url);
    return viewer;
  }

  test("the flamegraph splits by a key", async (t) => {
    const viewer = await opened(t);
    await viewer.page.getByLabel("Split by label").selectOption("label:zone");
    await viewer.ready();
    assert.equal(viewer.param("split"), "label:zone");
    assert.match(await viewer.hover(1, 0.99), /eu.*33\.3/s);
  });

  test("the menu filters, the URL keeps the filter, and the report groups", async (t) => {
    const viewer = await opened(t);
    const { page } = viewer;
    const values = () => page.locator(".label-cell > span").allTextContents();
    await viewer.click("Labels");
    await viewer.click("2 in the report");
    assert.deepEqual(await values(), ["none", "eu", "<b>us</b>"]);

    await viewer.click("Filter by zone=eu");
    await page.reload();
    await viewer.ready();
    assert.deepEqual([viewer.param("label"), await values()], ["zone=eu", ["eu"]]);
    await viewer.click("Remove: Label zone=eu");
    assert.equal((await values()).length, 3);
  });
});
