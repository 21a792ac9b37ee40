import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { serve } from "../support/api.js";
import { onlyInChromium, skip } from "../support/browser.js";
import { compile } from "../support/hearth.js";
import { assertNear, numberBefore, record, samplesOf, useBrowser } from "./viewer.js";

const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true };
const THREADS = 200;

const selection = (viewer) => viewer.status("Selection");
const samplesSelected = async (viewer) => numberBefore(" sample", await selection(viewer));
const spanIn = (viewer, name) => viewer.param(name).split(",").map(Number);
const tracksOf = (viewer) => viewer.page.getByRole("listbox").getByRole("option");
const tooltipOf = (viewer) => viewer.page.getByRole("tooltip").innerText();

async function clickTrack(viewer, name, modifiers = []) {
  await tracksOf(viewer).filter({ hasText: name }).last().click({ modifiers });
  await viewer.ready();
}

/** A click that mixes processes and threads asks the server before it changes the state. */
async function untilSelected(viewer, text) {
  await viewer.page.getByRole("status", { name: "Selection" }).getByText(text).waitFor();
  await viewer.ready();
}

async function drag({ page, ready }, from, to, midway = () => {}) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move((from[0] + to[0]) / 2, (from[1] + to[1]) / 2);
  await midway();
  await page.mouse.move(...to);
  await page.mouse.up();
  await ready();
}

/** Moves fingers, each from its first point to its second. */
async function swipe({ page, ready }, ...fingers) {
  const session = await page.context().newCDPSession(page);
  const send = (type, touchPoints) =>
    session.send("Input.dispatchTouchEvent", { type, touchPoints });
  for (const part of [0, 0.25, 0.5, 0.75, 1]) {
    const points = fingers.map(([[x, y], [toX]], id) => ({ id, x: x + (toX - x) * part, y }));
    await send(part ? "touchMove" : "touchStart", points);
  }
  await send("touchEnd", []);
  await ready();
}

describe("the views of time", { skip }, () => {
  const open = useBrowser();
  const files = {};
  const ids = {};
  let server;
  /** In seconds: the recording's length, and when the main thread slept. */
  let duration;
  let sleep;

  async function api(path) {
    const { origin, hash } = new URL(server.url);
    const headers = { Authorization: `Bearer ${hash.split("=")[1]}` };
    return (await fetch(`${origin}/api/v1/profiles${path}`, { headers })).json();
  }
  const samples = (name) => samplesOf(files.phases, (frames) => !name || frames.includes(name));
  const reported = async (query) => (await api(`/${ids.phases}/report?${query}`)).total.samples;

  async function visit(t, query, options = {}, profile = "phases") {
    const viewer = await open(t, options);
    viewer.canvas = viewer.page.locator(".flame-rows > canvas");
    const { origin, hash } = new URL(server.url);
    await viewer.goto(`${origin}/p/${ids[profile]}/?${query}${hash}`);
    return viewer;
  }

  /** The point of a time on the timeline's track of the sum. */
  async function timelinePoint({ page }, seconds) {
    const { x, y, width } = await page.locator(".time-range").boundingBox();
    return [x + (width * seconds) / duration, y + 32];
  }

  before(async () => {
    const program = compile("phases.c");
    files.phases = record([program], [], "phases");
    files.many = record([program, String(THREADS)], ["-F", "2000"], "many");
    server = await serve([files.phases, files.many]);
    for (const { id, name } of (await api("")).profiles) ids[name.split(".")[0]] = id;
    const { nodes, functions, duration_ns } = await api(`/${ids.phases}/chart?width=8192`);
    const boxesOf = (name) =>
      [...nodes.start.keys()].filter((box) => functions.name[nodes.function[box]] === name);
    const last = boxesOf("early").at(-1);
    sleep = [nodes.start[last] + nodes.length[last], nodes.start[boxesOf("late")[0]]].map(
      (ns) => ns / 1e9,
    );
    duration = duration_ns / 1e9;
    assert.ok(sleep[1] - sleep[0] > 0.29, `slept for ${sleep}`);
  });
  after(() => server?.stop());

  test("dragging selects a range that every view follows, and handles, zoom and Back change it", async (t) => {
    const viewer = await visit(t, "view=report");
    const { page } = viewer;
    const middle = (sleep[0] + sleep[1]) / 2;
    const reload = async () => {
      await page.evaluate(() => dispatchEvent(new PopStateEvent("popstate")));
      await viewer.ready();
    };
    await drag(
      viewer,
      await timelinePoint(viewer, middle),
      await timelinePoint(viewer, -0.01),
      reload,
    );
    assert.equal(spanIn(viewer, "time")[0], 0);
    assertNear(spanIn(viewer, "time")[1], middle, duration / 200);
    const count = await samplesSelected(viewer);
    assert.equal(count, await reported(`time=${viewer.param("time")}`));
    assertNear(count, samples("early") + 5, 5);
    assertNear(numberBefore("% selected", await selection(viewer)), (100 * count) / samples(), 0.1);
    const symbols = await viewer.column("symbol");
    assert.ok(symbols.includes("early") && !symbols.includes("late"), String(symbols));

    await drag(
      viewer,
      await timelinePoint(viewer, middle),
      await timelinePoint(viewer, duration * 1.005),
    );
    assert.equal(await samplesSelected(viewer), samples());
    await page.goBack();
    await viewer.ready();
    await viewer.click("Zoom to range");
    assert.equal(await tracksOf(viewer).count(), 0, "one thread ran then, and needs no list");
    const words = await selection(viewer);
    await viewer.goto(page.url());
    assert.equal(await selection(viewer), words);
    await viewer.click("Whole axis");
    await viewer.click("Clear");
    const cancel = () => page.keyboard.press("Escape");
    await drag(viewer, await timelinePoint(viewer, 0.1), await timelinePoint(viewer, 0.4), cancel);
    assert.equal(new URL(page.url()).search, "?view=report");
  });

  test("clicks select threads, processes and CPUs, and a tooltip shows what ran", async (t) => {
    const viewer = await visit(t, "track_order=start");
    const names = await tracksOf(viewer).locator(".track-name").allTextContents();
    assert.deepEqual(names, ["phases", "phases", "helper", "child"]);
    await clickTrack(viewer, "helper");
    const helper = await reported("comm=helper");
    assert.match(await selection(viewer), /thread helper \d+/);
    assertNear(await samplesSelected(viewer), helper, 1);
    assertNear(numberBefore(" samples", await viewer.hover(0, 0.5)), helper, 1);
    await clickTrack(viewer, "child", ["Control"]);
    assertNear(await samplesSelected(viewer), await reported("comm=helper,child"), 2);
    await tracksOf(viewer)
      .first()
      .click({ modifiers: ["Control"] });
    await untilSelected(viewer, "3 threads");
    assert.equal(await samplesSelected(viewer), samples());
    await tracksOf(viewer).first().click();
    await untilSelected(viewer, "process phases");
    assert.equal(
      await viewer.page.getByRole("option", { selected: true }).and(tracksOf(viewer)).count(),
      3,
    );

    await viewer.page.mouse.move(...(await timelinePoint(viewer, (sleep[0] + sleep[1]) / 2)));
    assert.match(await tooltipOf(viewer), /Not sampled/);
    await viewer.page.getByRole("combobox", { name: "Tracks", exact: true }).selectOption("cpu");
    await viewer.ready();
    await clickTrack(viewer, "CPU");
    assert.equal(await samplesSelected(viewer), await reported(`cpu=${viewer.param("cpu")}`));
    await viewer.click("Timeline");
    assert.equal(await viewer.page.getByRole("listbox").count(), 0);
    assert.match(await selection(viewer), /CPU \d/);
  });

  test("the keyboard reaches the last of many threads, and makes a range", async (t) => {
    const viewer = await visit(t, "track_order=start", {}, "many");
    const { track_count, tracks } = await api(`/${ids.many}/timeline?order=start&bins=0&limit=999`);
    assert.ok(track_count > THREADS * 0.9 && (await tracksOf(viewer).count()) < 40);
    await viewer.page.getByRole("listbox").focus();
    await viewer.press("End");
    await viewer.press("Enter");
    assert.equal(viewer.param("tid"), String(tracks.at(-1).id));
    await viewer.press("Home");
    await viewer.press("Shift+Enter");
    await untilSelected(viewer, `${track_count} threads`);
    assert.equal(await samplesSelected(viewer), samplesOf(files.many));

    await viewer.press("Escape", "Tab", "Shift+ArrowRight");
    await viewer.press("Tab", "Shift+ArrowLeft");
    const [from, to] = spanIn(viewer, "time");
    assert.ok(from > 0 && to > from);
    assert.ok((await samplesSelected(viewer)) < samplesOf(files.many));
    await viewer.page.getByLabel("Filter tracks").fill(` ${tracks[100].id}`);
    await viewer.ready();
    assert.match(
      await tracksOf(viewer).first().textContent(),
      new RegExp(`^phases ${tracks[100].id} `),
    );
  });

  test("the flame chart keeps a gap, finds calls, zooms to one sample and takes transforms", async (t) => {
    const viewer = await visit(t, `view=chart&span=0,${duration.toFixed(9)}`);
    const { page } = viewer;
    const chosen = page.getByLabel("Thread", { exact: true }).locator("option:checked");
    assert.match(await chosen.textContent(), /^phases \d+/);
    assert.equal(await viewer.hover(0, (sleep[0] + sleep[1]) / 2 / duration), "");
    await viewer.click("Regular expression");
    await viewer.search("^late$");
    const main = await reported(
      `tid=${await page.getByLabel("Thread", { exact: true }).inputValue()}`,
    );
    assertNear(
      numberBefore("% matched", await viewer.status("Matches")),
      (100 * samples("late")) / main,
      1.5,
    );
    await viewer.find("^early$");
    await viewer.press("Enter");
    assert.equal(await viewer.selected(), "early");
    // On a busy machine, zooming in opens the gaps in which the thread was preempted.
    let card = "";
    for (let at = 0.05; at < 1 && !card; at += 0.05) card = await viewer.hover(0, at);
    assert.match(card, /^phases \d+/);
    const call = await viewer.status("Selected frame");
    await viewer.goto(page.url());
    assert.equal(await viewer.status("Selected frame"), call);
    await viewer.click("Select this call's time");
    assertNear(await samplesSelected(viewer), numberBefore(" sample", call), 3);

    await viewer.click("Clear");
    await viewer.hover(0, 0.05);
    for (let turn = 0; turn < 14; turn++) await page.mouse.wheel(0, -200);
    await page.waitForFunction(() => {
      const [from, to] = new URLSearchParams(location.search).get("span")?.split(",") ?? [];
      return to - from < 0.004 && document.body.dataset.ready;
    });
    const [start] = spanIn(viewer, "span");
    const { x, y, width } = await viewer.canvas.boundingBox();
    await drag(viewer, [x + width * 0.75, y + 5], [x + width * 0.25, y + 5]);
    assertNear(spanIn(viewer, "span")[0] - start, 0.0015, 0.0001);
    await viewer.press("Escape");
    assert.equal(viewer.param("span"), null);

    await viewer.find("^early$");
    await viewer.press("x");
    assert.equal(await viewer.status("Matches"), "No matches");
    await viewer.press("u");
    await clickTrack(viewer, "child");
    await viewer.search("forked");
    assertNear(numberBefore("% matched", await viewer.status("Matches")), 100, 5);
  });

  test("the heatmap selects cells by mouse and keyboard, beside their flamegraph", async (t) => {
    const viewer = await visit(t, "view=heatmap");
    const map = viewer.page.getByRole("application", { name: "Heatmap" });
    await map.focus();
    await viewer.press("Enter");
    const cell = numberBefore(" sample", await viewer.status("Cell"));
    assert.ok(cell > 0);
    assert.equal(await samplesSelected(viewer), cell);
    await viewer.press("Home", "Shift+End");
    assert.equal(await samplesSelected(viewer), samples());

    const { x, y, width, height } = await map.boundingBox();
    await drag(
      viewer,
      [x + 60, y + 21],
      [x + 58 + ((width - 58) * sleep[0]) / duration / 2, y + height / 2],
    );
    assert.equal(spanIn(viewer, "time")[0], 0);
    const count = await reported(`time=${viewer.param("time")}`);
    assert.equal(numberBefore(" samples", await viewer.hover(0, 0.5)), count);
    assertNear(numberBefore("%", await viewer.pointAt("early")), 100, 15);
  });

  test("fingers select a range and threads, and pinch the chart", onlyInChromium, async (t) => {
    const viewer = await visit(t, "view=chart", PHONE);
    await swipe(viewer, [
      await timelinePoint(viewer, duration * 0.2),
      await timelinePoint(viewer, duration * 0.8),
    ]);
    const [from, to] = spanIn(viewer, "time");
    assertNear(to - from, duration * 0.6, duration * 0.02);
    const { y } = await viewer.canvas.boundingBox();
    await swipe(viewer, [[150, y + 9], [100]], [[250, y + 9], [300]]);
    assertNear(
      spanIn(viewer, "span")[1] - spanIn(viewer, "span")[0],
      (to - from) / 2,
      duration * 0.02,
    );
    for (const row of [1, 2]) {
      await tracksOf(viewer).nth(row).locator(".track-label").tap();
      await viewer.ready();
    }
    assert.match(await selection(viewer), /2 threads/);
    assert.equal(await viewer.page.evaluate(() => document.documentElement.scrollWidth), 390);
  });

  test("mangled values, an empty range and a profile without times are each explained", async (t) => {
    const viewer = await visit(t, "view=chart&time=3,1&tid=x&span=a&tracks=no");
    const { page } = viewer;
    assert.match(await page.getByRole("alert").innerText(), /time=3,1, tid=x, tracks=no, span=a/);
    const base = page.url().split("?")[0];
    await viewer.goto(`${base}?view=chart&time=900,901&axis=900,901`);
    assert.match(
      await selection(viewer),
      /^0% selected · after the end of the recording · no samples/,
    );
    assert.ok(await page.getByText("No samples are selected.").isVisible());

    await page.route(/\/(timeline|chart|heatmap)\?/, async (route) => {
      const json = await (await route.fetch()).json();
      await route.fulfill({ json: { ...json, duration_ns: 0 } });
    });
    await viewer.goto(`${base}?view=chart`);
    assert.equal(await page.getByRole("region", { name: "Timeline" }).count(), 0);
    assert.match(await page.getByRole("main").innerText(), /^No times/);
    await viewer.click("Heatmap", "link");
    assert.match(await page.getByRole("main").innerText(), /^No times/);
  });
});
