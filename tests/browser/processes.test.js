import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { serve } from "../support/api.js";
import { skip } from "../support/browser.js";
import { BUILD, manyCompilers } from "../support/process_tree.js";
import { useBrowser, useProfile } from "./viewer.js";

const labels = (viewer) => viewer.page.locator(".process-label").allTextContents();

describe("the processes of a build", { skip }, () => {
  const { visit } = useProfile(() => BUILD);

  test("the tree folds and searches in the URL, and leads to a flamegraph", async (t) => {
    const viewer = await visit(t, { query: "?view=processes" });
    const { page } = viewer;
    assert.equal((await labels(viewer)).length, 15);
    await page.getByRole("grid").focus();
    await viewer.press("ArrowDown", "ArrowDown", "ArrowLeft");
    await page.reload();
    await viewer.ready();
    assert.equal((await labels(viewer)).length, 13);
    assert.equal(await page.locator(".process-count").textContent(), "+2");

    await viewer.search("twice.c");
    assert.equal((await labels(viewer)).at(-1), "cc1 … twice.c");
    await page.locator(".process-label").nth(1).click();
    await viewer.ready();
    assert.match(await page.locator(".row-details").textContent(), /cc -c -o twice\.o twice\.c/);
    const id = viewer.param("proc");
    await viewer.click("Flamegraph with descendants", "link");
    assert.equal(viewer.param("process-tree"), id);
    assert.match(await viewer.status("Selection"), new RegExp(`process ${id} and its descendants`));
    assert.match(await page.locator(".memory-track:visible").textContent(), /^RSS \d process/);
  });

  test("keys after a search or a regrouping act on its rows", async (t) => {
    const viewer = await visit(t, { query: "?view=processes&proc_flat=1" });
    const { page } = viewer;
    let release = await viewer.delayReplies();
    await page.getByRole("searchbox").fill("twice.c");
    await page.keyboard.press("ArrowDown");
    await release();
    assert.match(await page.locator(".row-details").innerText(), /twice\.c/);

    await viewer.click("Wakers", "link");
    release = await viewer.delayReplies();
    await page.getByRole("button", { name: "By thread" }).click();
    await page.getByRole("grid").press("Home");
    await release();
    assert.match(viewer.param("waker"), /^\d+:$/);
  });

  test("the wakers name the holder of the lock, with its stack", async (t) => {
    const viewer = await visit(t, { query: "?view=wakers" });
    await viewer.page.locator(".wakers td.function", { hasText: "rebuild_index" }).click();
    await viewer.ready();
    assert.match(await viewer.page.locator(".row-details").textContent(), /rebuild_indexmain/);
  });
});

describe("thousands of processes", { skip }, () => {
  const { visit } = useProfile(() => manyCompilers(3000, 2000));

  test("they are paged and ranked, and a reused pid opens its own flamegraph", async (t) => {
    const viewer = await visit(t, { query: "?view=processes" });
    const first = () => viewer.page.locator(".processes td.pid").first().textContent();
    await viewer.click("Next page");
    assert.equal(await first(), "399");
    const release = await viewer.delayReplies();
    await viewer.page.getByRole("button", { name: "Next page" }).dblclick();
    await release();
    assert.equal(await first(), "799");
    await viewer.click("List");
    await viewer.click("Self");
    assert.equal(await first(), "1199.2");
    await viewer.page.getByRole("grid").focus();
    await viewer.press("Home", "Enter");
    assert.equal(viewer.param("process-id"), "1199.2");
    await viewer.click("Wakers", "link");
    assert.match(await viewer.page.getByRole("alert").textContent(), /sudo hearth record --wall/);
  });
});

describe("two builds", { skip }, () => {
  const open = useBrowser();

  test("a selected process is compared by its name, since IDs differ between runs", async (t) => {
    const server = await serve([manyCompilers(2), manyCompilers(9)]);
    t.after(() => server.stop());
    const viewer = await open(t);
    const { page } = viewer;
    await viewer.goto(server.url);
    const [base, own] = await page.locator("a.open").evaluateAll((all) => all.map((a) => a.href));
    await viewer.goto(`${own}?view=diff&base=${base.split("/").at(-2)}&process-tree=205`);
    assert.match(await viewer.status("Threads"), /keep all threads named cc1\.$/);
    assert.ok(await viewer.canvas.isVisible());
    await page.getByRole("button", { name: "Swap the sides" }).click();
    await page.waitForURL(({ href }) => href.startsWith(base));
    assert.equal(viewer.param("process-tree"), null);
  });
});
