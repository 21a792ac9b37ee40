import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startRun } from "../support/api.js";
import { skip } from "../support/browser.js";
import { compile, scratch, sleep, until } from "../support/hearth.js";
import { numberBefore, useBrowser } from "./viewer.js";

const samplesShown = async ({ page }) =>
  numberBefore(" sample", await page.locator(".facts li", { hasText: "sample" }).textContent());

describe("a live recording", { skip }, () => {
  const open = useBrowser();

  test("fills in, keeps the zoom, and stops from the page", async (t) => {
    const viewer = await open(t);
    const idleThenBusy = ["sh", "-c", 'read line; exec "$0" 60000', compile("hot_lines.c")];
    const api = await startRun(t, idleThenBusy, { cwd: scratch() });
    await viewer.goto(api.url);
    assert.equal(await viewer.status("Recording"), "Recording");
    api.run.child.stdin.end("go\n");
    await until(async () => (await samplesShown(viewer)) > 100, "samples");
    await viewer.pointAt("work");
    await viewer.clickHere();
    const [url, crumbs, seen] = [
      viewer.page.url(),
      await viewer.crumbs(),
      await samplesShown(viewer),
    ];
    assert.equal(crumbs.at(-1), "work");
    await until(async () => (await samplesShown(viewer)) > seen, "more samples");

    const { page } = viewer;
    const crumb = page.locator(".flame-crumbs button").first();
    const card = await viewer.pointAt("work");
    await crumb.focus();
    await until(
      async () => (await page.locator(".flamegraph .tooltip").innerText()) !== card,
      "a newer tooltip",
    );
    assert.ok(await page.getByRole("tooltip").isVisible());
    assert.ok(await crumb.evaluate((button) => button.matches(":focus")));

    await crumb.hover();
    await page.mouse.down();
    await sleep(1200); // two refreshes would have replaced the button under the press
    await page.mouse.up();
    await viewer.ready();
    assert.deepEqual(await viewer.crumbs(), ["all"]);
    await page.goBack();
    await viewer.ready();

    await viewer.click("Stop");
    await viewer.page.getByRole("status", { name: "Recording" }).waitFor({ state: "hidden" });
    assert.deepEqual([viewer.page.url(), await viewer.crumbs()], [url, crumbs]);
    const { events, finished } = await api.get();
    assert.deepEqual([finished, await samplesShown(viewer)], [true, events[0].samples]);
    const { function: work } = await api.get("annotate?function=work");
    assert.ok((await viewer.pointAt("work")).includes(work.total_samples.toLocaleString("en-US")));
    const timeline = await viewer.page.getByRole("region", { name: "Timeline" }).textContent();
    assert.match(timeline, /hot_lines/);
  });

  test("says when the server is down", async (t) => {
    const viewer = await open(t, { allowed: /ERR_CONNECTION|ERR_EMPTY/ });
    const api = await startRun(t, ["sleep", "60"], { cwd: scratch() });
    await viewer.goto(api.url);
    await api.run.stop("SIGTERM");
    await viewer.page.getByText("The server is not responding").waitFor();
  });
});
