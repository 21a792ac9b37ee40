// Tables and time axes under fast hands and a slow server, on profiles with exact answers.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { apiOf, serve } from "../support/api.js";
import { skip } from "../support/browser.js";
import { save } from "../support/imports.js";
import { saved } from "../support/perf_data.js";
import { PerfWriter } from "../support/perf_writer.js";
import { SchedWriter } from "../support/sched_writer.js";
import { useBrowser } from "./viewer.js";

const [LOST, THROTTLE, UNTHROTTLE, CLOCK_DATA] = [2, 5, 6, 29];

function parser() {
  const frames = [];
  const frame = (name, file, line) => frames.push({ name, file: `/src/${file}`, line }) - 1;
  const main = frame("main", "b/main.py", 3);
  const parse = [7, 8].map((line) => frame("parse", "a/parse.py", line));
  const steps = Array.from({ length: 250 }, (_, n) => [main, frame(`step${n}`, "m.py", n + 1)]);
  const tags = [20, 21].map((line) => [main, parse[1], frame("is_tag", "zone/chars.py", line)]);
  const samples = [[main, parse[0]], ...tags, ...steps];
  const weights = [900, 500, 100, ...steps.map(() => 1)];
  const profiles = [{ type: "sampled", name: "parser", unit: "none", samples, weights }];
  const $schema = "https://www.speedscope.app/file-format-schema.json";
  return save(JSON.stringify({ $schema, shared: { frames }, profiles }));
}

/** Thread 100 + n waits for 244 - n µs, and then runs for longer the higher n is. */
function crowd() {
  const writer = new SchedWriter();
  for (let n = 0; n < 244; n++) {
    writer.wake(n + 0.25 + n / 1000, 0, 0, 100 + n, { interrupt: true });
    writer.switch(n + 0.494, 0, 0, "R", 100 + n);
    writer.switch(n + 0.5 + n / 1000, 0, 100 + n, "S", 0);
  }
  return saved(writer.bytes());
}

/** Four seconds from 14:03:07.5 UTC. CPU 1 loses its second one, and CPU 0 is throttled at 3 s. */
function lossy() {
  const perf = new PerfWriter({ events: [{ type: 1, config: 0, period: 1e7 }] });
  const at = (ms, cpu) => ({ time: 1e9 + ms * 1e6, cpu, pid: 100, tid: 100 + cpu, period: 1e7 });
  const records = [];
  for (let ms = 0; ms <= 4000; ms += 10) {
    // The kernel reads the clock for the report after it has for the sample that follows it.
    if (ms === 2000) records.push(perf.side(LOST, 0, perf.u64(1, 99), at(ms + 0.5, 1)));
    if (ms <= 1000 || ms >= 2000) records.push(perf.sample([0x1000], at(ms, 1)));
    records.push(perf.sample([0x1000], at(ms, 0)));
    if (ms < 3000 || ms >= 3200) continue;
    records.push(perf.side(THROTTLE, 0, perf.u64(0, 1, 1), at(ms + 1, 0)));
    records.push(perf.side(UNTHROTTLE, 0, perf.u64(0, 1, 1), at(ms + 9, 0)));
  }
  const start = BigInt(Date.parse("2026-03-01T14:03:07.500Z")) * 1000000n;
  perf.feature(CLOCK_DATA, perf.u32(1, 1), perf.u64(start, 1e9));
  return saved(perf.file(records));
}

describe("tables and time axes", { skip }, () => {
  const open = useBrowser();
  const ids = {};
  let server;
  const urlOf = (path) => server.url.replace("#", `p/${path}#`);
  before(async () => {
    const files = { parser: parser(), crowd: crowd(), lossy: lossy() };
    server = await serve(Object.values(files));
    const { profiles } = await (
      await fetch(new URL("api/v1/profiles", server.url), {
        headers: { authorization: `Bearer ${server.url.split("#token=")[1]}` },
      })
    ).json();
    for (const [index, name] of Object.keys(files).entries()) ids[name] = profiles[index].id;
  });
  after(() => server?.stop());

  async function visit(t, name, query, options) {
    const viewer = await open(t, options);
    await viewer.goto(urlOf(`${ids[name]}/${query}`));
    return viewer;
  }

  /** Types a search and then presses keys, all before any reply. */
  async function typeAhead(viewer, text, ...keys) {
    const release = await viewer.delayReplies();
    await viewer.page.locator("main").getByRole("searchbox").fill(text);
    for (const key of keys) await viewer.page.keyboard.press(key);
    await release();
  }

  async function back(viewer) {
    await viewer.page.goBack();
    await viewer.ready();
  }

  test("keys after a search act on its rows, not on those from before", async (t) => {
    const viewer = await visit(t, "parser", "?view=callers");
    const sourceName = () => viewer.page.locator(".source-name").textContent();
    await typeAhead(viewer, "is_tag", "Enter");
    assert.match(await viewer.status("Function"), /^is_tag/);
    await typeAhead(viewer, "step77", "ArrowDown", "s");
    assert.equal(await sourceName(), "step77");
    await typeAhead(viewer, "is_tag", "Enter");
    assert.equal(await sourceName(), "is_tag");
    await viewer.click("Report", "link");
    await typeAhead(viewer, "step24", "ArrowDown", "ArrowDown", "c");
    assert.match(await viewer.status("Function"), /^step240/);

    await viewer.click("Flamegraph", "link");
    await typeAhead(viewer, "is_tag", "Enter");
    assert.equal(await viewer.selected(), "is_tag");

    await viewer.click("Report", "link");
    await viewer.search("");
    const release = await viewer.delayReplies();
    await viewer.page.getByRole("button", { name: "Next page" }).dblclick();
    await release();
    assert.equal(await viewer.status("Rows"), "201–253 of 253");
  });

  test("a double click in Callers opens the frame under it, before any reply", async (t) => {
    const viewer = await visit(t, "parser", "?view=callers&function=main");
    const canvas = viewer.page.locator(".callees canvas");
    const { width } = await canvas.boundingBox();
    for (const expected of [/^parse/, /^is_tag/]) {
      const release = await viewer.delayReplies();
      await canvas.dblclick({ position: { x: width * 0.1, y: 10 } });
      await release();
      assert.match(await viewer.status("Function"), expected);
    }
  });

  test("source lines sort and filter as shown, lead to their line, and keep their place", async (t) => {
    const viewer = await visit(t, "parser", "?view=report&group=srcline&sort=srcline&order=asc");
    const { page } = viewer;
    const lines = () => viewer.column("srcline");
    assert.deepEqual((await lines()).slice(0, 4), [
      "chars.py:20",
      "chars.py:21",
      "m.py:1",
      "m.py:2",
    ]);
    await page.getByRole("link", { name: "m.py:90" }).click();
    await viewer.ready();
    await back(viewer);
    assert.ok(await isInSight(page.getByRole("link", { name: "m.py:90" }), ".table-scroller"));
    await viewer.search("zone");
    assert.deepEqual(await lines(), []);
    await viewer.search("zone/");
    await page.getByRole("grid").focus();
    await viewer.press("End", "s");
    assert.equal(await page.locator(".source-name").textContent(), "is_tag");
    assert.equal(await page.locator(".lines [aria-selected=true] .label").textContent(), "21");
  });

  test("a jump from Latency always shows its track, and Back the table's place", async (t) => {
    const viewer = await visit(t, "crowd", "?view=sched");
    const { page } = viewer;
    const row = (tid) => page.locator(".latencies td.pid").getByText(tid, { exact: true });
    const track = page.locator(".timechart-names [aria-current]");
    async function jump(tid) {
      await row(tid).click();
      await viewer.ready();
      assert.equal(viewer.param("lane"), tid);
      assert.ok(await isInSight(track, ".timechart-scroller"));
    }
    await jump("180");
    await back(viewer);
    assert.ok(await isInSight(row("180"), ".table-scroller"));
    await jump("180");
    await page.locator(".timechart-scroller").evaluate((element) => element.scrollTo(0, 0));
    await page.waitForURL(/lane_top=1(&|$)/);
    await viewer.click("Latency", "link");
    await viewer.goto(page.url());
    assert.ok(await isInSight(page.locator(".latencies [aria-selected=true]"), ".table-scroller"));
    await jump("180");

    await back(viewer);
    await typeAhead(viewer, "222", "ArrowDown", "Enter");
    assert.equal(viewer.param("lane"), "222");
    const release = await viewer.delayReplies();
    for (const key of ["ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
    await release();
    assert.match(await viewer.status("Selected interval"), /Sleeping/);
    await viewer.click("Latency", "link");
    assert.match(await viewer.status("Total"), /^1 thread, 1 switch\. .*mean 122 µs/);
  });

  test("scrolling does not cancel an action that is under way", async (t) => {
    const viewer = await visit(t, "parser", "?view=report");
    const { page } = viewer;
    await page.getByRole("grid").focus();
    await viewer.press("Home");
    await page.evaluate(() => {
      const copied = new Promise((resolve) => Object.assign(window, { resolve }));
      navigator.clipboard.writeText = () => copied;
    });
    await page.keyboard.press("y");
    await page.locator(".table-scroller").evaluate((element) => element.scrollTo(0, 500));
    await page.waitForURL(/row_top=/);
    await page.evaluate(() => window.resolve());
    assert.equal(await page.locator("body").getAttribute("data-ready"), "true");
  });

  test("the timeline marks losses, and every axis can show the time of day", async (t) => {
    const { losses } = await apiOf(urlOf(`${ids.lossy}/`)).get("timeline");
    assert.deepEqual(losses, [
      { kind: "lost", span_ns: [1e9, 2e9], amount: 99 },
      { kind: "throttled", span_ns: [3001e6, 3199e6], amount: 160e6 },
    ]);
    const viewer = await visit(t, "lossy", "?time=1,2", { timezoneId: "Asia/Kolkata" });
    const { page } = viewer;
    const key = "Lost: 99 samplesThrottled: 160 ms of CPU time";
    assert.equal(await viewer.status("Not sampled"), key);
    await viewer.click("Time of day");
    assert.equal(viewer.param("clock"), "1");
    assert.match(await viewer.status("Selection"), /19:33:08\.50 to 19:33:09\.50 \(1\.00 s\)/);
    const { x, y, width } = await page.locator(".timeline-head canvas").boundingBox();
    await page.mouse.move(x + width * 0.375, y + 34);
    assert.match(
      await page.getByRole("tooltip").innerText(),
      /Lost: 99 samples\s+.*19:33:08\.50 to/,
    );
    await viewer.click("Compare", "link");
    assert.match(await viewer.status("New range"), /^19:33:08\.50/);
  });

  test("sides without a common event compare once the base's is chosen", async (t) => {
    const query = `?view=diff&base=${ids.crowd}`;
    const viewer = await visit(t, "lossy", query, { allowed: /400/ });
    await viewer.page.getByText("These sides cannot be compared").waitFor();
    await viewer.page.getByRole("combobox", { name: "Base event" }).selectOption({ index: 1 });
    await viewer.ready();
    assert.equal(viewer.param("base_event"), "sched:sched_switch");
    assert.ok(await viewer.canvas.isVisible());
  });
});

/** Whether an element is within the ancestor that scrolls it. */
function isInSight(locator, scroller) {
  return locator.evaluate((element, selector) => {
    const [own, around] = [element, element.closest(selector)].map((each) =>
      each.getBoundingClientRect(),
    );
    return own.top >= around.top && own.top + own.height / 2 <= around.bottom;
  }, scroller);
}
