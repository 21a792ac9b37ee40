// The Compare tab, on profiles whose numbers are exact and on a recording with two phases.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { skip } from "../support/browser.js";
import { newStore, serveStore } from "../support/team.js";
import { build, record, useBrowser } from "./viewer.js";

const folded = (counts) =>
  ["# values: samples", ...Object.entries(counts).map((line) => line.join(" ")), ""].join("\n");
const STEADY = { "main;draw": 2000, "main;walk": 3000, "main;wait": 1000 };
const PROFILES = {
  before: folded({ ...STEADY, "main;old;read": 2000, "main;parse": 2000 }),
  bare: "main;parse 300\nmain;draw 200\n",
  again: folded({ ...STEADY, "main;old;read": 2010, "main;parse": 1990 }),
  after: folded({ ...STEADY, "main;fresh": 1000, "main;parse": 3000 }),
};

const PHASES = `#include <time.h>
static volatile long sink;
#define SPIN(until) while (clock() < (until) * CLOCKS_PER_SEC) for (int i = 0; i < 200000; i++) sink++
void early(void) { SPIN(0.2); }
void late(void) { SPIN(0.4); }
int main(void) { early(); late(); }
`;

/** A function whose loop is edited, and which gains or loses a line. */
const versionOf = (factor, first, last) => `#include <time.h>
static volatile long sink;
void work(void) {${first}
  sink = 0;
  while (clock() < 80000 * ${factor}) for (int i = 0; i < 200000; i++) sink++;
  sink = 1;${last}
}
int main(void) { work(); }
`;

const rowsOf = ({ page }) =>
  page.locator(".changes tbody tr").evaluateAll((rows) =>
    rows.map((row) =>
      [...row.cells]
        .slice(0, -2)
        .map(
          (cell) =>
            [...cell.querySelectorAll("span:not(:has(*))")]
              .map((part) => part.textContent)
              .join(" ") || cell.textContent,
        )
        .join("|"),
    ),
  );

/** The theme's name for the colour of the graph at a place. */
const colorAt = ({ canvas }, row, fraction) =>
  canvas.evaluate(
    (element, [y, x]) => {
      const pixel = element.getContext("2d").getImageData(x * element.width, y * 20 + 3, 1, 1).data;
      const hex = `#${[...pixel.slice(0, 3)].map((c) => c.toString(16).padStart(2, "0")).join("")}`;
      const theme = getComputedStyle(document.documentElement);
      const names = ["plain", "match", ...[1, 2, 3].flatMap((n) => [`more-${n}`, `less-${n}`])];
      return pixel[3] < 255
        ? "faded"
        : names.find((n) => theme.getPropertyValue(`--frame-${n}`) === hex);
    },
    [row, fraction],
  );

/** Where draw, fresh, old and parse are, with the widths of both sides. */
const PLACES = [0.1, 0.225, 0.3, 0.5];
const colorsOf = (viewer) => Promise.all(PLACES.map((x) => colorAt(viewer, 2, x)));

describe("comparing", { skip }, () => {
  const open = useBrowser();
  const ids = {};
  let team;
  before(async () => {
    team = await serveStore(undefined, newStore());
    for (const [name, text] of Object.entries(PROFILES))
      ids[name] = await team.add(text, `name=${name}`);
    const program = build("phases", PHASES);
    for (const name of ["phases", "rerun"])
      ids[name] = await team.add(readFileSync(record([program], [], name)), `name=${name}`);
    const [old, edited] = [versionOf(1, "\n  sink = 7;", ""), versionOf(6, "", "\n  sink = 9;")];
    for (const [name, source] of Object.entries({ old, edited }))
      ids[name] = await team.add(
        readFileSync(record([build(name, source)], ["-F", "4000"])),
        `name=${name}`,
      );
  });
  after(() => team?.server.stop("SIGKILL"));

  async function visit(t, name, query = "", options = {}) {
    const viewer = await open(t, options);
    await viewer.goto(`${team.origin}/p/${ids[name]}/?${query}#token=${team.token}`);
    return viewer;
  }

  test("an address without its trailing slash keeps the view and the base", async (t) => {
    const viewer = await open(t);
    const query = `?view=diff&base=${ids.before}`;
    await viewer.goto(`${team.origin}/p/${ids.after}${query}#token=${team.token}`);
    assert.equal(viewer.page.url(), `${team.origin}/p/${ids.after}/${query}`);
    assert.match((await rowsOf(viewer)).join("\n"), /^fresh/m);
  });

  test("a base is found by search, and graph and table show what changed", async (t) => {
    const viewer = await visit(t, "after");
    const { page } = viewer;
    await viewer.press("0");
    await viewer.press("/");
    await page.keyboard.type("bef");
    await page.keyboard.press("Enter");
    await page.waitForURL(/base=/);
    await viewer.ready();
    assert.equal(viewer.param("base"), ids.before);

    assert.deepEqual(await rowsOf(viewer), [
      "read vanished|self|20.0%|0%|−20.0 pp",
      "fresh appeared|self|0%|10.0%|+10.0 pp",
      "parse|self|20.0%|30.0%|+10.0 pp",
      "old vanished|total|20.0%|0%|−20.0 pp",
    ]);
    assert.match(await viewer.status("Outcome"), /^4 of 8 functions changed/);
    assert.deepEqual(await colorsOf(viewer), ["plain", "more-3", "less-3", "more-2"]);
    assert.match(
      await viewer.hover(2, 0.5),
      /^parse\s.*Total\s20\.0% 2K.*30\.0% 3K.*\+10\.0 pp ±\d\.\d pp\s50% more/s,
    );

    await page.locator(".changes td.symbol", { hasText: "parse" }).click();
    await viewer.ready();
    assert.deepEqual(await colorsOf(viewer), ["faded", "faded", "faded", "more-2"]);
    await viewer.press("Escape");
    await viewer.click("Change");
    await viewer.click("Change");
    await viewer.click("By cost");
    assert.equal((await rowsOf(viewer))[0], "read vanished|2K|0|−2K");
    await page.getByRole("searchbox", { name: "Filter rows" }).fill("draw");
    await page.getByRole("searchbox", { name: "Search functions" }).fill("ld");
    await viewer.hover(2, 0.3);
    await viewer.ready();
    await viewer.clickHere();

    await page.reload();
    await viewer.ready();
    assert.deepEqual(await rowsOf(viewer), ["draw|2K|2K|none"]);
    assert.deepEqual(await viewer.crumbs(), ["all", "main", "old"]);
    assert.match(await viewer.status("Matches"), /^20\.0% → 0% matched/);
    await page.getByRole("application").focus();
    await viewer.press("ArrowDown");
    assert.match(await viewer.status("Selected frame"), /^read Total 2K → 0, −2K ±.* \(vanished\)/);

    await page.getByRole("button", { name: "Swap the sides" }).click();
    await page.waitForURL(new RegExp(`/p/${ids.before}/.*base=${ids.after}`));
    await viewer.ready();
    assert.match(await viewer.hover(2, 0.3), /^old\s.*appeared/s);
    await page.getByRole("group", { name: "Widths" }).getByRole("button", { name: "Base" }).click();
    await viewer.ready();
    assert.match(await viewer.hover(2, 0.25), /^fresh\s/);
    assert.match(await viewer.hover(2, 0.35), /^parse\s/);
  });

  test("noise is not a change, a missing base can be replaced, and the view fits a phone", async (t) => {
    const options = { viewport: { width: 360, height: 740 }, allowed: /404/ };
    const viewer = await visit(t, "again", "view=diff&base=0123", options);
    const { page } = viewer;
    assert.match(await page.locator(".diff-notice").innerText(), /cannot be compared/);
    await viewer.click("Choose the base");
    await page.getByRole("button", { name: /^before/ }).click();
    await viewer.ready();
    assert.match(
      await viewer.status("Outcome"),
      /^No function changed.* up to \d+\.\d pp could hide/,
    );
    assert.deepEqual(await rowsOf(viewer), []);
    assert.deepEqual(await colorsOf(viewer), ["plain", "plain", "plain", "plain"]);
    await viewer.click("All");
    assert.ok((await rowsOf(viewer)).includes("parse|self|20.0%|19.9%|in noise"));
    for (const part of [".tabs [aria-current=page]", ".changes", ".sides", ".flamegraph"]) {
      const { x, width } = await page.locator(part).boundingBox();
      assert.ok(x >= 0 && x + width <= 361, part);
    }
  });

  test("the verdict leads, and the keyboard reaches both sides of the source", async (t) => {
    const viewer = await visit(t, "edited", `view=diff&base=${ids.old}`);
    const { page } = viewer;
    assert.match(await viewer.status("Verdict"), /^The new side is slower.*event is \S+\. Costs/);
    assert.match(await page.getByRole("list", { name: "The whole" }).innerText(), /CPU time\s\+/);
    assert.equal(viewer.param("by"), null);

    await page.getByRole("grid", { name: "Changes" }).focus();
    await viewer.press("ArrowDown");
    await page.reload();
    await viewer.ready();
    const cells = (kind) => page.locator(`.changed-lines tr.${kind} td`).allInnerTexts();
    assert.deepEqual((await cells("removed")).slice(3), ["4", "", "  sink = 7;"]);
    assert.deepEqual((await cells("added")).slice(3), ["", "7", "  sink = 9;"]);
    assert.match(
      (await cells("edited")).join("|"),
      /^\d.*s\|\d.*s\|\+.*\|6\|5\|.*\* 1\).*\n.*\* 6\)/,
    );
    await viewer.press("v", "Escape");
    assert.equal(viewer.param("function"), null);
    assert.equal(await page.locator(".changed-source").isVisible(), false);
    assert.equal(await page.locator(".changes:focus").count(), 1);

    await viewer.click("By share");
    assert.match(await viewer.status("Verdict"), /Shares are compared, as asked/);
  });

  test("what cannot be judged gets no verdict, and missing lines are explained", async (t) => {
    const viewer = await visit(t, "bare", `view=diff&base=${ids.before}&function=parse`);
    const { page } = viewer;
    assert.match(await viewer.status("Verdict"), /^No verdict.*tick “Values are sample counts”/);
    assert.match(await viewer.status("Outcome"), /without a verdict/);
    assert.match(await page.getByRole("note").innerText(), /no line numbers/);
    await viewer.click("Values are sample counts");
    assert.equal(viewer.param("counts"), "1");
    assert.match(await viewer.status("Verdict"), /^The share of \d functions changed/);
  });

  test("Share makes a link to the comparison, whose visitor can swap the sides", async (t) => {
    const owner = await visit(t, "edited", `view=diff&base=${ids.old}&function=work`);
    await owner.click("Share");
    await owner.page.getByRole("checkbox", { name: /Leave out source/ }).check();
    await owner.click("Create link");
    await owner.page.getByRole("link", { name: "edited compared with old" }).waitFor();
    const url = await owner.page.getByRole("textbox", { name: "Link" }).inputValue();
    assert.ok(!url.includes(ids.old));

    const viewer = await open(t, { viewport: { width: 360, height: 740 } });
    const { page } = viewer;
    await viewer.goto(url);
    assert.match(await page.getByRole("note").innerText(), /link leaves out source/);
    assert.doesNotMatch(await page.locator(".changed-lines").innerText(), /sink/);
    for (const part of [".verdict", ".measures", ".changed-source"]) {
      const { x, width } = await page.locator(part).boundingBox();
      assert.ok(x >= 0 && x + width <= 361, part);
    }
    await viewer.goto(url.split("?")[0]);
    assert.match(await viewer.status("Verdict"), /^The new side is slower/);
    await page.getByRole("button", { name: "Swap the sides" }).click();
    await page.waitForURL(/-base\//);
    await viewer.ready();
    assert.match(await viewer.status("Verdict"), /^The new side is faster/);
    assert.deepEqual(await page.locator(".side-name").allInnerTexts(), ["edited", "old"]);
    await viewer.click("Report", "link");
    assert.ok((await viewer.column("symbol")).includes("work"));
  });

  test("a thread is found in the other run by its name", async (t) => {
    const { rows } = await team.get(`profiles/${ids.phases}/report?group=tid`);
    const viewer = await visit(t, "phases", `view=diff&base=${ids.rerun}&tid=${rows[0].tid}`);
    assert.match(await viewer.status("Threads"), /all threads named .*phases/);
    assert.match(await viewer.status("Outcome"), /changed beyond the noise/);
  });

  test("a share link compares two time ranges, and no other profile", async (t) => {
    const { url } = await team.expect(201, `profiles/${ids.phases}/shares`, { method: "POST" });
    const viewer = await open(t);
    const { page } = viewer;
    await viewer.goto(`${url}?view=diff&base=${ids.rerun}`);
    assert.match(await page.locator(".diff-notice").innerText(), /share link cannot access/);
    await viewer.click("Compare two time ranges");
    assert.equal(await page.getByRole("searchbox").count(), 0);

    for (const [side, from, to] of [
      ["Base", 0.01, 0.4],
      ["New", 0.6, 0.99],
    ]) {
      const { x, y, width } = await page
        .getByRole("group", { name: side, exact: true })
        .locator("canvas")
        .boundingBox();
      await page.mouse.move(x + from * width, y + 30);
      await page.mouse.down();
      await page.mouse.move(x + to * width, y + 30);
      await page.mouse.up();
      await viewer.ready();
    }
    const signs = async () => {
      const rows = await rowsOf(viewer);
      return ["early", "late"].map(
        (name) => /\|([+−])/.exec(rows.find((row) => row.startsWith(name)))?.[1],
      );
    };
    assert.deepEqual(await signs(), ["−", "+"]);
    const ranges = [viewer.param("base_time"), viewer.param("time")];
    await viewer.click("Swap the sides");
    assert.deepEqual([viewer.param("time"), viewer.param("base_time")], ranges);
    assert.deepEqual(await signs(), ["+", "−"]);
  });
});
