import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { onlyInChromium, skip } from "../support/browser.js";
import { MARKUP, SHARES } from "./programs.js";
import { assertNear, build, numberBefore, record, useProfile } from "./viewer.js";

describe("the flamegraph", { skip }, () => {
  const { visit, samples } = useProfile(() => record([build("shares", SHARES)]));

  test("a tooltip has the frame's shares, exact samples, module and line", async (t) => {
    const viewer = await visit(t);
    const text = await viewer.pointAt("heavy");
    assertNear(numberBefore("%", text), 60, 8);
    assert.equal(
      numberBefore(" samples", text),
      samples((s) => s.includes("heavy")),
    );
    assert.match(text, /Self\s+0(\.\d+)?%/);
    assert.match(text, /\nshares\n.*shares\.c:\d+/);
    const header = await viewer.page.getByRole("banner").innerText();
    assert.equal(numberBefore(" samples", header), samples());
  });

  test("a click zooms; reload, Back, breadcrumbs and Escape follow", async (t) => {
    const viewer = await visit(t);
    await viewer.pointAt("heavy");
    await viewer.clickHere();
    const path = await viewer.crumbs();
    assert.deepEqual(path.slice(-2), ["main", "heavy"]);
    await viewer.pointAt("heavy", [0.99]);

    await viewer.goto(viewer.page.url());
    assert.deepEqual(await viewer.crumbs(), path);
    assert.equal(await viewer.selected(), "heavy");
    await viewer.click("main");
    assert.equal((await viewer.crumbs()).at(-1), "main");
    await viewer.page.goBack();
    await viewer.ready();
    assert.deepEqual(await viewer.crumbs(), path);
    await viewer.press("Escape");
    assert.deepEqual(await viewer.crumbs(), ["all"]);
  });

  test("search gives the matched share and steps through matches, heaviest first", async (t) => {
    const viewer = await visit(t, { allowed: /status of 400/ });
    await viewer.press("/", ..."leaf");
    assertNear(numberBefore("% matched", await viewer.status("Matches")), 80, 8);
    for (const [place, share] of [
      [1, 60],
      [2, 20],
      [1, 60],
    ]) {
      await viewer.click("Next match");
      assert.match(await viewer.status("Matches"), new RegExp(`${place} of 2`));
      assertNear(numberBefore("%", await viewer.status("Selected frame")), share, 8);
    }

    await viewer.search("^(light|worker)$");
    assert.equal(await viewer.status("Matches"), "No matches");
    await viewer.click("Regular expression");
    assertNear(numberBefore("% matched", await viewer.status("Matches")), 40, 8);
    await viewer.search("(light");
    assert.match(await viewer.status("Matches"), /parenthesis/);
    await viewer.pointAt("heavy");
  });

  test("the keyboard walks the tree and each frame is described", async (t) => {
    const viewer = await visit(t);
    await viewer.find("heavy");
    await viewer.press("ArrowRight");
    assert.match(await viewer.status("Selected frame"), /^light inlined Total/);
    await viewer.press("ArrowDown", "Enter");
    assert.deepEqual((await viewer.crumbs()).slice(-2), ["light", "leaf"]);
    await viewer.press("Backspace");
    await viewer.press("ArrowUp");
    assert.equal((await viewer.crumbs()).at(-1), "light");
    assert.equal(await viewer.selected(), "main");
  });

  test("inverted starts from running functions, and flame puts the root below", async (t) => {
    const viewer = await visit(t);
    await viewer.click("Inverted");
    const running = await viewer.hover(1, 0.5);
    assert.match(running, /^leaf\s+Self/);
    assert.equal(
      numberBefore(" samples", running),
      samples((s) => s.at(-1) === "leaf"),
    );
    assert.match(await viewer.hover(2, 0.4), /^heavy\s+Via this caller/);

    await viewer.click("Flame");
    const { height } = await viewer.canvas.boundingBox();
    assert.equal(await viewer.hover(0, 0.5), "");
    assert.match(await viewer.hover(height / 20 - 1, 0.5), /^all\s+Total\s+100%/);
  });

  test("split by thread, a name that looks like markup stays text", async (t) => {
    const viewer = await visit(t);
    await viewer.click("Threads");
    const text = await viewer.hover(1, 0.05);
    assert.ok(text.startsWith(`${MARKUP} (tid `), text);
    assertNear(numberBefore("%", text), 20, 8);
    await viewer.clickHere();
    await viewer.click("Report", "link");
    assert.ok((await viewer.column("comm")).includes(MARKUP));
    assert.equal(await viewer.page.locator("body script").count(), 0);
  });

  test("ready clears at once, and a slow reply does not replace a newer one", async (t) => {
    const viewer = await visit(t);
    const { page } = viewer;
    const held = new Promise((resolve) => page.route(/flame\?.*inverted=1/, resolve));
    const readyAfterClick = await page.getByRole("button", { name: "Inverted" }).evaluate((b) => {
      b.click();
      return document.body.dataset.ready;
    });
    assert.equal(readyAfterClick, undefined);
    const slow = await held;
    const response = await slow.fetch();
    await viewer.click("Inverted");
    await slow.fulfill({ response });
    await page.waitForTimeout(200);
    assert.match(await viewer.pointAt("heavy"), /Total/);
  });

  test(
    "it follows the system's theme, keeps the user's, and fits a phone",
    onlyInChromium,
    async (t) => {
      const phone = { viewport: { width: 360, height: 700 }, deviceScaleFactor: 3, hasTouch: true };
      const viewer = await visit(t, { ...phone, colorScheme: "dark" });
      const rootIsDark = () =>
        viewer.canvas.evaluate(
          (c) => c.getContext("2d").getImageData(c.width / 2, 9, 1, 1).data[0] < 99,
        );
      assert.equal(await rootIsDark(), true);
      await viewer.click("Switch between light and dark");
      await viewer.goto(viewer.page.url());
      assert.equal(await rootIsDark(), false);
      assert.equal(await viewer.canvas.evaluate((c) => c.width / c.clientWidth), 3);
      for (const tab of ["Report", "Flamegraph"]) {
        await viewer.click(tab, "link");
        assert.equal(await viewer.page.evaluate(() => document.documentElement.scrollWidth), 360);
      }
    },
  );
});
