import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { serve, startRun } from "../support/api.js";
import { skip } from "../support/browser.js";
import { lacksTracepoints } from "../support/events.js";
import { compile, scratch } from "../support/hearth.js";
import { assertNear, record, useProfile } from "./viewer.js";

const TIMECHART = "?view=timechart";
const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };

const tracksOf = ({ page }) => page.getByRole("list", { name: "Tracks" }).getByRole("listitem");
const selected = (viewer) => viewer.status("Selected interval");
const spanIn = (viewer, name) => viewer.param(name).split(",").map(Number);
const plotOf = ({ page }) => page.locator(".timechart-plot canvas");

/** The point in the last track with this name, at a fraction of the width. */
async function pointIn(viewer, name, fraction) {
  await viewer.ready();
  const track = await tracksOf(viewer).filter({ hasText: name }).last().boundingBox();
  const plot = await plotOf(viewer).boundingBox();
  return [plot.x + plot.width * fraction, track.y + track.height / 2];
}

/** Whether the point has the colour of a state, a little under any label. */
const isPainted = (viewer, [x, y], state) =>
  plotOf(viewer).evaluate(
    (canvas, [pageX, pageY, name]) => {
      const { left, top } = canvas.getBoundingClientRect();
      const { data } = canvas.getContext("2d").getImageData(pageX - left, pageY - top + 7, 1, 1);
      const hex = [...data.slice(0, 3)].map((value) => value.toString(16).padStart(2, "0"));
      return getComputedStyle(canvas).getPropertyValue(`--state-${name}`) === `#${hex.join("")}`;
    },
    [x, y, state],
  );

describe("the timechart", { skip }, () => {
  const waiter = compile("waiter.c");
  // The wait for the lock is so long that it holds the middle of the recording on any machine.
  const { visit } = useProfile(() => record([waiter, "20", "20", "700", "1"], ["--wall"]));

  test("shows a wait, its stack and its waker, and leads to its flamegraph", async (t) => {
    const viewer = await visit(t, { query: TIMECHART });
    const { page } = viewer;
    assert.deepEqual((await page.locator(".timechart-title").allTextContents()).slice(-3), [
      "waiter",
      "waiter",
      "holder",
    ]);
    const inWait = await pointIn(viewer, "waiter", 0.6);
    assert.ok(await isPainted(viewer, inWait, "sleeping"));
    await page.mouse.move(...inWait);
    await page.getByRole("tooltip").getByText("wait_for_lock").first().waitFor();
    await viewer.clickHere();
    assert.match(
      await selected(viewer),
      /Sleeping for \d+ ms\d\.\d{9} s to \d\.\d{9} s.*wait_for_lock/,
    );
    const tid = viewer.param("lane");

    const legend = await page.getByRole("list", { name: "Legend" }).innerText();
    assert.match(legend, /CPU idle, or running another program/);
    assert.equal(legend.includes("with the wait for a CPU after it"), Boolean(lacksTracepoints));
    if (!lacksTracepoints) {
      await viewer.press("w");
      assert.match(await selected(viewer), /^holder.*Running on CPU/);
      await page.goBack();
      await viewer.ready();
    }

    await page.keyboard.down("Shift");
    await page.mouse.down();
    await page.mouse.move(inWait[0] + 100, inWait[1], { steps: 2 });
    await page.mouse.up();
    await page.keyboard.up("Shift");
    await viewer.ready();
    const range = viewer.param("time");
    await viewer.click("Flamegraph of waiter in the range", "link");
    assert.deepEqual(["view", "event", "tid", "time"].map(viewer.param), [
      null,
      "wall-time",
      tid,
      range,
    ]);
    await viewer.search("wait_for_lock");
    assert.match(await page.locator(".flame-matched").innerText(), /100%/);
  });

  test("zooms, moves and steps, and keeps it all in the URL", async (t) => {
    const viewer = await visit(t, { query: TIMECHART });
    const { page } = viewer;
    await page.mouse.move(...(await pointIn(viewer, "waiter", 0.5)));
    await page.mouse.wheel(0, -200);
    await page.waitForURL(/during/);
    const [from, to] = spanIn(viewer, "during");
    assertNear(to / from, 3, 0.05);
    const further = await pointIn(viewer, "waiter", 0.75);
    await page.mouse.down();
    await page.mouse.move(...further, { steps: 2 });
    await page.mouse.up();
    await viewer.ready();
    assertNear(spanIn(viewer, "during")[0], from / 2, 0.005);

    await page.mouse.click(...(await pointIn(viewer, "waiter", 0.95)));
    await viewer.ready();
    await viewer.press("ArrowLeft");
    await viewer.press("Enter");
    const before = await selected(viewer);
    assert.match(before, /Running on CPU/);
    await page.reload();
    await viewer.ready();
    assert.equal(await selected(viewer), before);
    assert.ok(await isPainted(viewer, await pointIn(viewer, "waiter", 0.5), "running"));
    await viewer.press(...Array(30).fill("+"));
    assertNear(spanIn(viewer, "during")[1] - spanIn(viewer, "during")[0], 1e-7, 1e-9);
    await viewer.press("ArrowDown");
    assert.match(await selected(viewer), /^holder/);
    await viewer.press("Escape", "Escape");
    assert.equal(new URL(page.url()).search, TIMECHART);
  });

  test("fits a phone, and scrolls among many threads to the one that a link names", async (t) => {
    const viewer = await visit(t, { query: TIMECHART, ...PHONE });
    const { page } = viewer;
    const server = await serve([record([waiter, "crowd", "60", "1"], ["--wall"])]);
    t.after(() => server.stop());
    await viewer.goto(server.url.replace("#", `${TIMECHART}&lane_order=start#`));
    const legend = await page.getByRole("list", { name: "Legend" }).boundingBox();
    assert.ok(legend.y + legend.height <= PHONE.viewport.height);
    assert.ok((await tracksOf(viewer).count()) < 60);
    await page.getByRole("application").evaluate((tracks) => tracks.scrollTo(0, 1e6));
    await page.waitForURL(/lane_top/);
    await viewer.ready();
    await page.touchscreen.tap(...(await pointIn(viewer, "crowd", 0.5)));
    await viewer.ready();
    const tid = viewer.param("lane");
    await viewer.goto(page.url().replace(/&lane_top=\d+/, ""));
    const { y, height } = await page.locator(".timechart-names [aria-current]").boundingBox();
    const plot = await plotOf(viewer).boundingBox();
    assert.ok(y >= plot.y && y + height <= plot.y + plot.height);
    await viewer.search(tid);
    assert.match(await page.locator(".timechart-corner").innerText(), /^1 of 61 threads/);
  });

  test("follows a recording, and says how to record a profile that has no switches", async (t) => {
    const viewer = await visit(t, { query: TIMECHART });
    const file = join(scratch(), "live.hearth");
    const { url } = await startRun(t, [
      "--wall",
      "-o",
      file,
      "--",
      waiter,
      "20",
      "20",
      "20",
      "1000",
    ]);
    await viewer.goto(url.replace("#", `${TIMECHART}#`));
    const ran = tracksOf(viewer).filter({ hasText: "waiter" }).last().locator(".timechart-time");
    await viewer.page.waitForFunction(
      (before) => !document.querySelector(".timechart-names").textContent.includes(before),
      await ran.innerText(),
    );
    await viewer.page.goto("about:blank");

    const server = await serve([record(["true"])]);
    t.after(() => server.stop());
    await viewer.goto(server.url.replace("#", `${TIMECHART}#`));
    assert.match(await viewer.page.getByRole("alert").last().innerText(), /hearth record --wall/);
  });
});
