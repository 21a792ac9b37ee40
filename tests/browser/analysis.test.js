// The call tree, the report, callers and transforms, on one recording. Numbers on the page are
// compared with counts of its untransformed stacks.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { onlyInChromium, skip } from "../support/browser.js";
import { CALLS } from "./programs.js";
import { assertNear, build, numberBefore, record, useProfile } from "./viewer.js";

const PHONE = { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true };

/** Tests whether a stack has these calls, one after the other. */
const has = (path) => (stack) => `;${stack.join(";")};`.includes(`;${path};`);
const endsIn = (path) => (stack) => `;${stack.join(";")}`.endsWith(`;${path}`);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const counts = async (viewer) => (await viewer.column("samples")).map((n) => numberBefore("", n));

/** The report's self samples for a symbol, over all its rows. */
async function selfOf(viewer, symbol) {
  const symbols = await viewer.column("symbol");
  return sum((await counts(viewer)).filter((_, row) => symbols[row] === symbol));
}

/** The call tree's selected line, as [name, samples]. */
async function line(viewer) {
  const row = viewer.page.getByRole("treegrid").getByRole("row", { selected: true });
  const texts = await Promise.all(
    [".name", ".samples"].map((part) => row.locator(part).innerText()),
  );
  return [texts[0], numberBefore("", texts[1])];
}

/** The flamegraph's selected frame, as [name, samples]. */
async function frame(viewer) {
  return [await viewer.selected(), numberBefore(" sample", await viewer.status("Selected frame"))];
}

const remaining = async (viewer) =>
  numberBefore(" samples", await viewer.status("Remaining samples"));

describe("analysing a recording", { skip }, () => {
  const { visit, samples, stacks } = useProfile(() => record([build("calls", CALLS)]));

  test("the call tree opens by keyboard, in both directions, and a link restores it", async (t) => {
    const viewer = await visit(t, { query: "?view=tree" });
    await viewer.press("ArrowDown", "e");
    const [name, count] = await line(viewer);
    assert.deepEqual([name, count], ["leaf", samples(has("parse;peek;leaf"))]);
    assertNear(count / samples(), 0.42, 0.1);
    await viewer.press("ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowDown");
    assert.deepEqual(await line(viewer), ["walk", samples(has("main;walk"))]);
    await viewer.press("ArrowRight", "ArrowRight");
    await viewer.goto(viewer.page.url());
    assert.deepEqual(await line(viewer), ["walk", samples(has("main;walk;walk"))]);
    await viewer.press("R");
    assert.deepEqual(await line(viewer), ["walk", samples(has("main;walk"))]);
    await viewer.page.goBack();
    await viewer.press("1");
    assert.deepEqual(await frame(viewer), ["walk", samples(has("main;walk;walk"))]);

    await viewer.press("2");
    await viewer.click("Bottom-up");
    await viewer.page.getByRole("treegrid").focus();
    await viewer.press("ArrowDown");
    assert.deepEqual(await line(viewer), ["leaf", samples(endsIn("leaf"))]);
    await viewer.press("ArrowRight", "ArrowDown", "ArrowDown");
    assert.deepEqual(await line(viewer), ["walk", samples(endsIn("walk;leaf"))]);

    await viewer.click("Top-down");
    await viewer.search("visit");
    await viewer.press("Enter");
    assert.deepEqual(await line(viewer), ["visit", samples(has("visit"))]);
    assert.ok(!(await viewer.page.locator(".tree .name").allInnerTexts()).includes("parse"));
  });

  test("the report groups by any keys, and its CSV has the same rows", async (t) => {
    const viewer = await visit(t, { query: "?view=report&group=comm" });
    const inWorker = sum(stacks("--comm", "=worker").map(({ value }) => value));
    assert.deepEqual(await viewer.column("comm"), ["calls", "=worker"]);
    assert.deepEqual(await counts(viewer), [samples() - inWorker, inWorker]);
    for (const key of ["Process", "Thread", "CPU", "Shared object"]) {
      await viewer.click(`Group by ${key}`);
    }
    assert.equal(sum(await counts(viewer)), samples());
    await viewer.click("Thread");
    const tids = (await viewer.column("tid")).map((text) => Number.parseInt(text, 10));
    assert.deepEqual(
      tids,
      [...tids].sort((a, b) => a - b),
    );
    assert.equal(new Set(tids).size, 2);

    const [name, csv] = await viewer.download("Download CSV");
    const [heading, ...rows] = String(csv)
      .trim()
      .split("\r\n")
      .map((row) => row.split(","));
    assert.equal(name, "profile.csv");
    assert.deepEqual(
      rows.map((row) => Number(row[heading.indexOf("self_samples")])),
      await counts(viewer),
    );
    assert.ok(rows.some(([comm]) => comm === `"'=worker"`));

    await viewer.goto(viewer.page.url().replace(/\?.*/, "?view=report&group=srcline"));
    const leafLine = CALLS.split("\n").findIndex((text) => text.startsWith("void leaf")) + 1;
    assert.equal((await viewer.column("srcline"))[0], `calls.c:${leafLine}`);
    assert.equal((await counts(viewer))[0], samples(endsIn("leaf")));
  });

  test("callers and callees count a recursive function's samples once", async (t) => {
    const viewer = await visit(t, { query: "?view=callers" });
    assert.match(await viewer.status("Function"), /^leaf/);
    await viewer.page.getByRole("application", { name: "Callers" }).focus();
    await viewer.press("ArrowUp");
    assert.deepEqual(await frame(viewer), ["peek", samples(has("peek;leaf"))]);
    await viewer.press("ArrowRight");
    assert.deepEqual(await frame(viewer), ["walk", samples(has("walk;leaf"))]);

    await viewer.press("c");
    const inWalk = samples(has("walk"));
    assert.match(await viewer.status("Function"), /^walk/);
    assert.equal(numberBefore(" samples", await viewer.status("Function")), inWalk);
    await viewer.press("ArrowUp");
    assert.deepEqual(await frame(viewer), ["main", inWalk]);
    await viewer.page.getByRole("application", { name: "Callees" }).focus();
    await viewer.press("ArrowDown", "ArrowDown", "ArrowDown", "Enter");
    await viewer.goto(viewer.page.url());
    assert.deepEqual(await frame(viewer), ["visit", samples(has("visit"))]);
    assert.deepEqual(await viewer.crumbs(), ["walk", "walk", "walk", "visit"]);

    await viewer.search("compare");
    await viewer.press("Enter");
    assert.equal(
      numberBefore(" samples", await viewer.status("Function")),
      samples(has("compare")),
    );
  });

  test("transforms stack from the menu and from keys, export, and undo", async (t) => {
    const viewer = await visit(t);
    await viewer.pointAt("walk", [0.95, 0.85, 0.75]);
    await viewer.page.mouse.down({ button: "right" });
    await viewer.page.mouse.up({ button: "right" });
    await viewer.click("Focus on function", "menuitem");
    const inWalk = samples(has("walk"));
    assert.equal(await remaining(viewer), inWalk);
    assertNear(
      numberBefore("% of the profile", await viewer.status("Remaining samples")),
      (100 * inWalk) / samples(),
      0.5,
    );
    assert.match(await viewer.hover(1, 0.5), /^walk\s+Total\s+100%/);

    await viewer.press("R");
    assert.match(await viewer.hover(2, 0.5), /^visit/);
    await viewer.find("walk");
    await viewer.press("r");
    assert.match(await viewer.hover(2, 0.5), /^leaf/);
    await viewer.find("leaf");
    await viewer.press("m");
    await viewer.goto(viewer.page.url());
    const chips = [
      "Focus on walk",
      "Direct recursion folded",
      "Folded recursion of walk",
      "Merged leaf",
    ];
    assert.deepEqual(
      (await viewer.chips()).map((text) => text.replace(/\s+/g, " ").trim()),
      chips,
    );

    await viewer.click("Export");
    const [, folded] = await viewer.download("Download folded stacks");
    const exported = String(folded)
      .trim()
      .split("\n")
      .map((text) => text.replace(/ \d+$/, ""));
    const flags = [
      "--focus",
      "walk",
      "--no-recursion",
      "--fold-recursion",
      "walk",
      "--merge",
      "leaf",
    ];
    assert.deepEqual(
      exported,
      stacks(...flags).map(({ thread, frames }) => [thread, ...frames].join(";")),
    );
    assert.ok(exported.includes("calls;walk"));

    await viewer.press("3");
    const ownOrLeaf = (stack) => has("walk")(stack) && /^(walk|leaf)$/.test(stack.at(-1));
    assert.equal(await selfOf(viewer, "walk"), samples(ownOrLeaf));
    await viewer.press("u");
    assert.equal(await selfOf(viewer, "leaf"), samples(endsIn("walk;leaf")));
    await viewer.click("Remove: Focus on walk");
    assert.equal(await selfOf(viewer, "leaf"), samples(endsIn("leaf")));
    await viewer.click("Undo all");
    assert.equal(viewer.param("transforms"), null);
    await viewer.page.goBack();
    assert.equal((await viewer.chips()).length, 2);
  });

  test("a subtree, a dropped function, a folded library and hidden frames", async (t) => {
    const viewer = await visit(t, { query: "?split=thread" });
    await viewer.find("leaf");
    await viewer.press("F");
    assert.equal(await remaining(viewer), samples(has("peek;leaf")));
    await viewer.click("Undo");
    await viewer.click("Merged");
    await viewer.find("leaf");
    await viewer.press("Enter");
    await viewer.press("i");
    assert.deepEqual((await viewer.crumbs()).slice(-2), ["parse", "leaf"]);
    assert.deepEqual(await frame(viewer), ["leaf", samples(has("peek;leaf"))]);
    await viewer.press("u");
    assert.deepEqual((await viewer.crumbs()).slice(-3), ["parse", "peek", "leaf"]);
    await viewer.press("ArrowUp", "ArrowUp", "x");
    assert.equal(await remaining(viewer), samples() - samples(has("parse")));

    await viewer.find("sort");
    await viewer.search("");
    await viewer.page.getByRole("application").focus();
    await viewer.press("ArrowDown", "l");
    await viewer.press("ArrowDown");
    assert.deepEqual(await frame(viewer), ["compare", samples(has("compare"))]);

    await viewer.goto(viewer.page.url().replace(/\?.*/, "?view=report&group=dso"));
    await viewer.click("Transform");
    await viewer.click("Hide kernel frames");
    // A process that is exiting has no user stack, and such samples keep their outermost frame.
    const inKernel =
      (await counts(viewer))[
        (await viewer.column("dso")).findIndex((name) => /kernel/.test(name))
      ] ?? 0;
    assert.ok(
      inKernel <=
        stacks("--no-kernel")
          .filter(({ frames }) => frames.length === 1)
          .reduce((all, { value }) => all + value, 0),
    );
    assert.equal(sum(await counts(viewer)), samples());
  });

  test("perf's keys work on the selected function in each view", async (t) => {
    const viewer = await visit(t, { query: "?view=report&group=symbol,dso" });
    const { page } = viewer;
    await viewer.press("x");
    assert.match(await page.getByRole("alert").innerText(), /Select a function/);
    await viewer.pickRow("worker");
    await viewer.press("t");
    assert.equal(await selfOf(viewer, "leaf"), samples(endsIn("worker;leaf")));
    await viewer.press("t");
    await viewer.pickRow("leaf");
    await viewer.press("d");
    const own = /^(main|leaf|peek|parse|walk|visit|compare|sort|worker|cpu_us|_start|.*@plt)$/;
    assert.equal(
      await remaining(viewer),
      samples((stack) => own.test(stack.at(-1))),
    );
    await viewer.press("d");

    const key = viewer.param("function");
    // Each tab with the keys that select leaf in it, and the view that s or a then opens.
    for (const [tab, keys, letter, code] of [
      ["3", [], "a", "asm"],
      ["4", [], "s", "source"],
      ["2", ["ArrowDown", "e"], "a", "asm"],
      ["1", ["Enter"], "s", "source"],
    ]) {
      await viewer.press(tab);
      await page.locator("main [tabindex='0']").first().focus();
      await viewer.press(...keys);
      await viewer.press("Enter");
      await page.getByRole("menu", { name: "leaf" }).waitFor();
      await viewer.press("Escape", letter);
      assert.deepEqual(["view", "code", "function"].map(viewer.param), ["source", code, key]);
    }
    await viewer.press("1");
    await viewer.press("?");
    assert.match(
      await page.getByRole("dialog", { name: "Keys" }).innerText(),
      /Magnify[\s\S]*Merge into/,
    );
    await viewer.press("Escape");
    await page.getByRole("dialog").waitFor({ state: "detached" });
  });

  test("an empty selection and an unknown function are explained and can be undone", async (t) => {
    const viewer = await visit(t, {
      query: "?transforms=focus:parse,focus:walk",
      allowed: /status of 400/,
    });
    assert.equal(await viewer.status("Remaining samples"), "No samples remain.");
    for (const tab of ["1", "2", "3", "4"]) {
      await viewer.press(tab);
      assert.match(await viewer.page.getByRole("main").innerText(), /No samples are selected/);
    }
    await viewer.page.goto(viewer.page.url().replace(/\?.*/, "?transforms=drop:<i>gone"));
    await viewer.page.getByText("has no function '<i>gone'").waitFor();
    await viewer.click("Undo");
    await viewer.pointAt("parse");
  });

  test(
    "on a phone, all tabs and views fit, and a tap opens the menu",
    onlyInChromium,
    async (t) => {
      const viewer = await visit(t, { ...PHONE, query: "?view=report" });
      const { page } = viewer;
      await page.locator(".report td.symbol").first().tap();
      await page
        .getByRole("row", { selected: true })
        .getByRole("button", { name: "Actions" })
        .tap();
      await page.getByRole("menuitem", { name: "Drop its samples" }).tap();
      await viewer.ready();
      assert.equal(await remaining(viewer), samples() - samples(has("leaf")));
      assert.equal(await page.locator(".tabs").evaluate((tabs) => tabs.scrollWidth), 360);
      for (const tab of ["Call tree", "Callers", "Report"]) {
        await viewer.click(tab, "link");
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
      }
    },
  );
});
