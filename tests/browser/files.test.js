// Files that enter the page, and the SVG flamegraph that leaves it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { serve } from "../support/api.js";
import { skip } from "../support/browser.js";
import { hearthOk, scratch } from "../support/hearth.js";
import { foldedStacks, recordOddProfile, valuesOf } from "../support/odd_profile.js";
import { numberBefore, useBrowser } from "./viewer.js";

describe("files", { skip }, () => {
  const open = useBrowser();
  const { path, summary } = skip ? {} : recordOddProfile();

  async function visit(t) {
    const server = await serve([path]);
    t.after(() => server.stop());
    const viewer = await open(t, { allowed: /status of 400/ });
    await viewer.goto(server.url);
    return viewer;
  }

  /** Drags [name, bytes] pairs onto the page, and returns a function that drops them. */
  async function drag({ page }, ...files) {
    const dataTransfer = await page.evaluateHandle(
      (files) => {
        const transfer = new DataTransfer();
        for (const [name, bytes] of files)
          transfer.items.add(new File([new Uint8Array(bytes)], name));
        return transfer;
      },
      files.map(([name, bytes]) => [name, [...bytes]]),
    );
    await page.dispatchEvent("main", "dragenter", { dataTransfer });
    return () => page.dispatchEvent("main", "drop", { dataTransfer });
  }

  test("a dropped file shows its progress, opens, and says that it is not saved", async (t) => {
    const viewer = await visit(t);
    const { page } = viewer;
    const before = page.url();
    const drop = await drag(viewer, ["<i>one.hearth", readFileSync(path)]);
    assert.match(await page.locator(".drop-target").innerText(), /until the server exits/);
    const held = new Promise((resolve) => page.route("**/profiles?name=*", resolve));
    await drop();
    await page.getByRole("progressbar", { name: "Opening <i>one.hearth" }).waitFor();
    await (await held).continue();
    await page.waitForURL((url) => url.href !== before);
    await viewer.ready();
    const facts = await page.locator(".page-header > .facts").innerText();
    assert.equal(numberBefore(" samples", facts), summary.events[0].samples);
    assert.match(facts, /not saved/);
  });

  test("Open takes several files to the list, where a bad one is explained", async (t) => {
    const viewer = await visit(t);
    const { page } = viewer;
    const choosing = page.waitForEvent("filechooser");
    await viewer.click("Open");
    const file = (name) => ({ name, mimeType: "", buffer: readFileSync(path) });
    await (await choosing).setFiles([file("a"), file("b")]);
    await viewer.click("Delete a");
    await viewer.click("Delete");
    await page.getByRole("link", { name: "a", exact: true }).waitFor({ state: "detached" });
    assert.deepEqual(await page.locator("td a.open").allInnerTexts(), ["odd.hearth", "b"]);

    const drop = await drag(
      viewer,
      ["tool", Buffer.from("\x7fELF\x02")],
      ["c", readFileSync(path)],
    );
    await drop();
    assert.match(
      await page.getByRole("alert").innerText(),
      /^Not opened: a program, not a profile/,
    );
    await page.getByRole("link", { name: "Show this profile" }).click();
    await page.getByText("not saved", { exact: true }).waitFor();
  });

  async function openSvg(t, flags, options) {
    const file = join(scratch(), "flame.svg");
    hearthOk(["export", "-i", path, "--format", "svg", "-o", file, ...flags]);
    const { page } = await open(t, options);
    await page.goto(pathToFileURL(file).href);
    return page;
  }

  test("the SVG zooms and searches, with exact counts", async (t) => {
    const page = await openSvg(t, []);
    const stacks = foldedStacks(path, "--value", "samples");
    const box = (name) => page.locator("#graph g", { has: page.getByText(name, { exact: true }) });
    const widthOf = async (name) => (await box(name).first().boundingBox()).width;
    await box("plain_work").hover();
    const tip = await page.locator(".tip").innerText();
    assert.equal(numberBefore(" samples", tip), valuesOf(stacks, "plain_work").total);
    await box("odd_work").click();
    assert.ok((await widthOf("odd_work")) > 1245);
    assert.equal(await box("plain_work").count(), 0);
    await page.keyboard.press("Escape");
    assert.ok((await widthOf("odd_work")) < 900);

    await page.keyboard.type("//^(odd|plain)_work/");
    const both = valuesOf(stacks, "odd_work").total + valuesOf(stacks, "plain_work").total;
    assert.equal(numberBefore(" samples", await page.locator("output").innerText()), both);
    assert.deepEqual((await page.locator("g.match text:not(.share)").allTextContents()).sort(), [
      "odd_work",
      "plain_work",
    ]);
  });

  for (const javaScriptEnabled of [false, true]) {
    test(`the SVG's names stay text ${javaScriptEnabled ? "with" : "without"} scripts`, async (t) => {
      const flags = ["--split", "thread", "--inverted", "--drop", "main"];
      const page = await openSvg(t, flags, { javaScriptEnabled });
      const texts = (await page.locator("text").allTextContents()).join("\n");
      assert.match(texts, /^<b>";\?\? \(tid \d+\)$/m);
      assert.match(texts, /odd_names .*2J/);
      assert.match(texts, /drop main · inverted/);
      assert.equal(await page.locator("b, parsererror").count(), 0);
    });
  }
});
