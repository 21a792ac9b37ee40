// The flamegraph, the flame chart and the call tree on a made-up profile: the trunk, transforms,
// colours, exports and a phone's layout.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { nextDownload, onlyInChromium, skip } from "../support/browser.js";
import { hearthOk, scratch } from "../support/hearth.js";
import { numberBefore, useProfile } from "./viewer.js";

const TRUNK = ["_start", "boot", "init", "load", "eval", "serve"];
const LIBRARIES = [..."cdefghijk"].map((letter) => `lib${letter}.so`);
const THROUGH_LIBRARIES = LIBRARIES.map((library, at) => `in_${at}@${library}`);
/** Each run is [tid, first millisecond, samples, the stack below the trunk]. */
const RUNS = [
  [10, 0, 20, "main;parse;peek"],
  [10, 20, 50, "main;emit;copy;peek"],
  [10, 70, 2, "flush"],
  // This thread is the busier one while the first is in parse.
  [11, 0, 20, "main;idle"],
  [11, 0.5, 5, "main;idle"],
  [11, 25, 1, `main;${THROUGH_LIBRARIES.join(";")}`],
  [11, 26, 2, `main;${THROUGH_LIBRARIES.slice(0, 6).join(";")}`],
];

function writeProfile() {
  const samples = RUNS.flatMap(([tid, from, count, below]) =>
    Array.from({ length: count }, (_, index) => {
      const frames = [...TRUNK, ...below.split(";")].reverse().map((frame) => {
        const [name, module = "app"] = frame.split("@");
        const address = Buffer.from(name).toString("hex").slice(0, 12);
        return `\t${address} ${name}+0x1 (/opt/${module})\n`;
      });
      const time = (100 + (from + index) / 1000).toFixed(6);
      return [time, `app 10/${tid} [000] ${time}: 1000000 cpu-clock:\n${frames.join("")}\n`];
    }),
  );
  const [text, file] = ["perf.txt", "graphs.hearth"].map((name) => join(scratch(), name));
  writeFileSync(
    text,
    samples
      .sort()
      .map(([, sample]) => sample)
      .join(""),
  );
  hearthOk(["import", text, "-o", file]);
  return file;
}

const nameAt = async (viewer, row, fraction = 0.5) =>
  (await viewer.hover(row, fraction)).split("\n")[0];
const remaining = async (viewer) =>
  numberBefore(" samples", await viewer.status("Remaining samples"));
const typeKeys = async ({ page }, ...keys) => {
  for (const key of keys) await page.keyboard.press(key);
};
const focused = ({ page }) => page.evaluate(() => document.activeElement.textContent);

/** Returns the folded export's stacks, without the thread and the trunk, and their samples. */
async function exported(viewer) {
  await viewer.click("Export");
  const [, bytes] = await viewer.download("Download folded stacks");
  return stacksIn(bytes);
}
const stacksIn = (bytes) =>
  String(bytes)
    .replace(/^app;(_start.*;serve;)?|000000$/gm, "")
    .trim()
    .split("\n")
    .sort();

describe("the graphs of a made-up profile", { skip }, () => {
  const { visit } = useProfile(writeProfile);

  test("the trunk is one row, which the mouse, the keys and a search expand", async (t) => {
    const viewer = await visit(t);
    assert.match(
      await viewer.hover(1, 0.5),
      /^6 shared frames\s+Total\s+100%.*100 samples.*_start › boot › init › load › eval › serve/s,
    );
    assert.deepEqual([await nameAt(viewer, 2, 0.01), await nameAt(viewer, 2)], ["flush", "main"]);
    await viewer.hover(1, 0.5);
    await viewer.clickHere();
    await viewer.goto(viewer.page.url());
    assert.deepEqual([await nameAt(viewer, 7), await nameAt(viewer, 1)], ["main", "_start"]);
    await viewer.click("Fold 6 shared frames");
    assert.equal(await viewer.selected(), "6 shared frames");

    await viewer.page.getByRole("application").focus();
    await viewer.press("ArrowDown", "Enter");
    assert.equal((await viewer.crumbs()).at(-1), "main");
    await viewer.press("Backspace");
    assert.deepEqual(await viewer.crumbs(), ["all"]);
    await viewer.press("ArrowDown", "Enter");
    assert.deepEqual([await viewer.selected(), viewer.param("trunk")], ["_start", "open"]);
    await viewer.press("e");
    assert.equal(viewer.param("trunk"), null);

    await viewer.search("load");
    assert.match(await viewer.status("Matches"), /^100% matched · 1 in view/);
    assert.equal(await nameAt(viewer, 1), "6 shared frames");
    await viewer.press("Enter");
    assert.deepEqual([await viewer.selected(), await nameAt(viewer, 4)], ["load", "load"]);
    await viewer.page.getByRole("application").focus();
    await viewer.press("m");
    assert.equal(await viewer.page.getByRole("button", { name: /shared frames/ }).count(), 0);
    assert.equal(await nameAt(viewer, 6), "main");
  });

  test("after a transform, the selection is the same function or nothing", async (t) => {
    const viewer = await visit(t, { query: "?search=copy" });
    const { page } = viewer;
    const selection = page.locator(".flame-details .frame-name, [aria-selected=true] .name");
    for (const tab of ["Flamegraph", "Call tree", "Flame chart"]) {
      await viewer.click(tab, "link");
      await page.getByRole("searchbox").first().focus();
      await viewer.press("Enter");
      await page.locator("main [tabindex='0']").first().focus();
      // The second key is pressed before the reply to the first.
      const release = await viewer.delayReplies();
      await typeKeys(viewer, "m", "m");
      await release();
      assert.deepEqual(await selection.allInnerTexts(), [], tab);
      await viewer.press("x");
      assert.equal((await viewer.chips()).length, 1, tab);
      await viewer.press("u");
      assert.deepEqual(await selection.allInnerTexts(), ["copy"], tab);
      await viewer.press("ArrowUp", "m");
      await page.getByRole("searchbox").first().focus();
      await viewer.press("Enter");
      await viewer.click("Undo");
      assert.deepEqual(await selection.allInnerTexts(), ["copy"], tab);
    }
  });

  test("a focused subtree keeps its frame when the transforms before it change", async (t) => {
    const viewer = await visit(t, { query: "?transforms=merge:parse,merge:boot,no-kernel" });
    // The heavier peek is another frame, although its path has all the same functions.
    await viewer.find("peek");
    await viewer.press("n", "F");
    assert.equal(await remaining(viewer), 20);
    let release = await viewer.delayReplies();
    for (const name of ["Remove: Merged parse", "Remove: Merged boot"])
      await viewer.page.getByRole("button", { name }).click();
    await release();
    await viewer.press("k");
    await viewer.goto(viewer.page.url());
    assert.match(String(await viewer.chips()), /^Subtree of\s+peek\s*$/);
    assert.equal(await remaining(viewer), 20);

    // A subtree is picked in the graph on screen, which a transform is about to replace.
    await viewer.press("U");
    await viewer.find("copy");
    await viewer.press("ArrowUp");
    release = await viewer.delayReplies();
    await typeKeys(viewer, "m", "ArrowDown", "F");
    await release();
    assert.match(String(await viewer.chips()), /^Merged\s+emit\s*,Subtree of\s+copy\s*$/);
    assert.equal(await remaining(viewer), 50);
  });

  test("the flame chart's thread is in the URL, and a call's time keeps it", async (t) => {
    const viewer = await visit(t, { query: "?view=chart&search=parse" });
    const { page } = viewer;
    assert.equal(viewer.param("thread"), "10");
    await viewer.click("Next match");
    await viewer.click("Select this call's time");
    assert.equal(await page.getByLabel("Thread", { exact: true }).inputValue(), "10");
    await viewer.goto(page.url().replace(/\?.*/, "?view=chart&thread=11&time=0.05,0.06"));
    assert.equal(viewer.param("thread"), "10");
    assert.match(await page.getByRole("alert").innerText(), /Thread 11 has no samples/);
  });

  test("libraries have the same colours in every view and in the SVG", async (t) => {
    const viewer = await visit(t, { query: "?view=report&group=dso&sort=dso&order=asc" });
    const { page } = viewer;
    const colorsIn = async (selector) =>
      Object.fromEntries(
        await page
          .locator(`${selector} .swatch`)
          .evaluateAll((all) =>
            all.map((each) => [each.parentNode.textContent, each.style.cssText.match(/\d/)?.[0]]),
          ),
      );
    const inReport = await colorsIn(".report");
    assert.equal(Object.keys(inReport).length, 1 + LIBRARIES.length);
    await viewer.goto(page.url().replace(/\?.*/, "?transforms=focus:in_5"));
    const inLegend = await colorsIn(".flame-legend");
    assert.equal(Object.keys(inLegend).length, 4);
    assert.deepEqual({ ...inReport, ...inLegend }, inReport);
    await viewer.click("Export");
    const svg = String((await viewer.download("Download a flamegraph"))[1]);
    const { subjects } = JSON.parse(
      /<metadata id="data">(.*)</.exec(svg)[1].replace(/&quot;/g, '"'),
    );
    const inSvg = subjects.module.map((name, at) => [name, subjects.color[at][1]]).slice(1);
    assert.deepEqual(Object.fromEntries(inSvg), inLegend);
    const heaviest = ["app", ...LIBRARIES.slice(0, 6)].map((name) => inReport[name]);
    assert.deepEqual(heaviest.sort(), [..."0123456"]);
  });

  test("an export has only the zoomed frame, and is never empty", async (t) => {
    const viewer = await visit(t, { allowed: /status of 400/ });
    const { page } = viewer;
    await viewer.find("emit");
    const release = await viewer.delayReplies(/\/flame\?/);
    await typeKeys(viewer, "Enter");
    const saved = nextDownload(page);
    for (const name of ["Export", "Download folded stacks"])
      await page.getByRole("button", { name }).click();
    await release();
    assert.deepEqual(stacksIn((await saved)[1]), ["emit;copy;peek 50"]);

    await viewer.click("Inverted");
    await viewer.find("parse");
    await viewer.press("Enter");
    assert.deepEqual(await exported(viewer), ["main;parse;peek 20"]);
    await viewer.click("Inverted");
    await viewer.click("Threads");
    await viewer.find("main");
    await viewer.press("Enter");
    assert.deepEqual(await exported(viewer), ["main;emit;copy;peek 50", "main;parse;peek 20"]);

    await viewer.goto(page.url().replace(/\?.*/, "?time=9,10"));
    await viewer.click("Export");
    await viewer.click("Download folded stacks");
    await page.getByRole("alert").getByText("nothing is selected").waitFor();
  });

  test("the arrow keys open a menu and move within it", async (t) => {
    const viewer = await visit(t);
    await viewer.click("Export");
    for (const [key, item] of [
      ["ArrowDown", /^Download a flamegraph/],
      ["ArrowDown", /^Download as a profile/],
      ["End", /^Open in Firefox/],
      ["ArrowDown", /^Download a flamegraph/],
      ["ArrowUp", /^Open in Firefox/],
      ["Escape", /^Export$/],
    ]) {
      await viewer.press(key);
      assert.match(await focused(viewer), item);
    }
    await viewer.page.getByRole("button", { name: "Transform" }).focus();
    await viewer.press("ArrowDown", "ArrowDown", "Enter");
    assert.equal(viewer.param("transforms"), "no-kernel");
  });

  test(
    "on a phone, the graph and a tapped frame's figures are on the first screen",
    onlyInChromium,
    async (t) => {
      const phone = { viewport: { width: 390, height: 844 }, hasTouch: true };
      const viewer = await visit(t, { ...phone, query: "?transforms=no-kernel" });
      const { page } = viewer;
      for (const tab of ["Flamegraph", "Flame chart"]) {
        await viewer.click(tab, "link");
        const { y, height } = await page.getByRole("application").boundingBox();
        assert.ok(height > 300, `${tab} is ${height} pixels high`);
        await page.touchscreen.tap(200, y + 65);
        await viewer.ready();
        assert.match(await viewer.status("Selected frame"), /^(main|boot|init) .*%/);
        const bottom = (footer) => footer.getBoundingClientRect().bottom + scrollY;
        assert.ok((await page.locator(".flame-footer").evaluate(bottom)) <= 844);
      }
      await viewer.click("Flamegraph", "link");
      await viewer.click("Graph options");
      await viewer.click("Inverted");
      assert.equal(viewer.param("inverted"), "1");
    },
  );
});
