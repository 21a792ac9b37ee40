import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { serve } from "../support/api.js";
import { skip } from "../support/browser.js";
import { compile } from "../support/hearth.js";
import { record, useBrowser } from "./viewer.js";

describe("wall time", { skip }, () => {
  const open = useBrowser();

  test("the views open on wall-time, cut waits to the range and speak of time", async (t) => {
    const server = await serve([record([compile("waiter.c"), "60", "300", "60", "1"], ["--wall"])]);
    t.after(() => server.stop());
    const viewer = await open(t);
    const { page } = viewer;
    await viewer.goto(server.url);
    assert.equal(await page.getByLabel("Event").inputValue(), "wall-time");
    assert.match(await page.locator(".facts").innerText(), /[\d.]+% running/);
    assert.match(await viewer.hover(0, 0.5), /[\d.]+% of it waiting/);
    assert.match(await page.locator(".timeline-long-key").innerText(), /Sleeping/);
    assert.match(await page.getByRole("option", { name: /ran/ }).first().innerText(), /waiter/);

    await viewer.goto(`${page.url().split("?")[0]}?time=0.15,0.25&view=report`);
    assert.match(await viewer.status("Selection"), / · 200 ms$/);
    assert.match(await page.locator(".report th.samples").innerText(), /Waiting/);
    assert.doesNotMatch(await page.locator("body").innerText(), /\d samples|Samples/);

    await page.getByLabel("Event").selectOption("off-cpu");
    await viewer.ready();
    assert.match(await page.locator(".report th.samples").innerText(), /Waits/);
    assert.match(await viewer.status("Selection"), / ms in \d+ waits?$/);

    await viewer.goto(`${page.url().split("?")[0]}?view=report&group=dso`);
    assert.match(await page.locator(".report").innerText(), /\[no code\]/);
  });
});
