// The Explore page, on a simulated fleet with a spike, a gap and a release.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { serve } from "../support/api.js";
import { onlyInChromium, skip } from "../support/browser.js";
import { fleetOf, SAMPLE_NS, sendSegments, writeAgentFolder } from "../support/fleet.js";
import { scratch, until } from "../support/hearth.js";
import { iso, MINUTE, postMerge, SECOND, selectSamples } from "../support/history.js";
import { bearer } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";
import { useBrowser } from "./viewer.js";

const START = Math.floor(Date.now() / MINUTE) * MINUTE - 30 * MINUTE;
const LENGTH = 300;
const at = (seconds) => START + seconds * SECOND;
const bound = (seconds) => iso(at(seconds)).replace(".000", "");
const range = (from, to) => `${bound(from)},${bound(to)}`;
const WINDOW = `from=${bound(0)}&to=${bound(LENGTH)}`;
const MARKUP = "<img src=x> & 'b'";
const FLEET = {
  ...{ hosts: 4, stacks: 20, load: 30, every: 30_000, aligned: 1, from: at(0), to: at(LENGTH) },
  ...{ spike_host: 2, spike_from: at(200), spike_to: at(203), release: at(150) },
  ...{ gap_host: 1, gap_from: at(60), gap_to: at(120) },
};

const plotOf = (page) => page.getByRole("application", { name: "Chart" });
const legendOf = (page) => page.getByRole("table", { name: "Legend" });
const params = (viewer, name) => new URL(viewer.page.url()).searchParams.getAll(name);

async function pointAt(page, seconds) {
  const { x, y, width, height } = await plotOf(page).boundingBox();
  await page.mouse.move(x + (width * seconds) / LENGTH, y + height / 2);
}

async function drag(page, from, to) {
  await pointAt(page, from);
  await page.mouse.down();
  await pointAt(page, to);
  await page.mouse.up();
}

/** The legend's rows as [name, mean, peak]. */
const rowsOf = (page) =>
  legendOf(page)
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

/** Returns the ID of the merge that the page has left for. */
async function arrival(viewer) {
  await viewer.page.locator("nav.tabs").waitFor();
  await viewer.ready();
  return /\/p\/(\w+)\//.exec(viewer.page.url())[1];
}

describe("Explore", { skip }, () => {
  const open = useBrowser();
  let team;
  let samples;
  before(async () => {
    team = await serveStore(undefined, newStore());
    const fleet = await fleetOf(FLEET);
    samples = fleet.samples;
    await sendSegments(team, fleet.segments);
  });
  after(() => team?.server.stop("SIGKILL"));

  async function visit(t, query, options) {
    const viewer = await open(t, options);
    await viewer.goto(`${team.origin}/${query}#token=${team.token}`);
    return [viewer, viewer.page];
  }
  const weightOf = async (id) => (await team.get(`profiles/${id}`)).events[0].weight;
  const expected = (from, to, labels) =>
    selectSamples(samples, at(from), at(to), labels).length * SAMPLE_NS;

  test("a spike of three seconds is found on its host, and its stacks open", async (t) => {
    const [viewer, page] = await visit(t, "");
    await page.getByRole("link", { name: "Explore" }).click();
    await plotOf(page).waitFor();
    await viewer.ready();
    await page.getByLabel("Split by", { exact: true }).selectOption("host");
    await viewer.ready();
    const [host] = (await rowsOf(page)).sort((a, b) => b[2] - a[2])[0];
    assert.equal(host, "host-2");
    await viewer.click(host);
    await viewer.press("t", "p", "Shift+ArrowLeft", "+");
    await viewer.press("p");
    const peak = (Date.parse(viewer.param("range").split(",")[0]) - START) / SECOND;
    assert.ok(peak >= 200 && peak < 203, `the peak is at ${peak} s`);

    await page.getByLabel("From").fill(bound(0));
    await page.getByLabel("To", { exact: true }).fill(bound(LENGTH));
    await viewer.press("Enter");
    await drag(page, 202.5, 200.5);
    await viewer.ready();
    assert.equal(viewer.param("range"), range(200, 203));
    assert.match(await page.locator(".picker tbody tr").first().innerText(), /planted_spike/);
    const explored = page.url();
    await page.getByRole("button", { name: "Open", exact: true }).click();
    assert.equal(await weightOf(await arrival(viewer)), expected(200, 203, { host }));
    assert.match(await page.getByLabel("About this merge").innerText(), /\(3 s\)\s+host=host-2/);
    await viewer.find("planted_spike");
    assert.equal(await viewer.selected(), "planted_spike");
    const back = page.getByRole("link", { name: "Explore" });
    assert.equal(await back.getAttribute("href"), explored);

    await page.keyboard.press(".");
    await page.getByRole("menuitem", { name: "Cost over time" }).click();
    await page.getByText("In planted_spike").waitFor();
    await viewer.press("t", "Escape");
    assert.deepEqual((await rowsOf(page)).find(([name]) => name === host).slice(1), ["0.08", "8"]);
  });

  test("a gap is no zero, in the chart and in the stacks", async (t) => {
    const [viewer, page] = await visit(t, `explore?${WINDOW}&by=host`);
    await pointAt(page, 90.5);
    assert.match(await page.locator(".bin-card").innerText(), /host-1\s+no data.*3 of 4 senders/s);
    await viewer.click("host-1");
    // Just below the top, only hatching is grey.
    const isHatched = (seconds) =>
      page.locator(".history-chart canvas").evaluate((canvas, part) => {
        const { offsetLeft, offsetTop, offsetWidth } = canvas.nextElementSibling;
        const place = [offsetLeft + offsetWidth * part, offsetTop + 3, 20, 8];
        const { data } = canvas.getContext("2d").getImageData(...place);
        return data.some((red, i) => i % 4 === 0 && red > 0 && Math.abs(red - data[i + 2]) < 20);
      }, seconds / LENGTH);
    await drag(page, 70.5, 99.5);
    await viewer.ready();
    assert.deepEqual([await isHatched(80), await isHatched(130)], [true, false]);
    await page.getByText("There are no samples in this range.").waitFor();
    await viewer.click("Open");
    await page.getByText("There are no samples in that range").waitFor();
    await viewer.click("host-3");
    assert.deepEqual(params(viewer, "label"), ["host=host-1", "host=host-3"]);
    assert.ok(!(await isHatched(80)));
    await viewer.click("Zoom in");
    assert.deepEqual(["from", "to", "range"].map(viewer.param), [bound(70), bound(100), null]);
    await page.evaluate(() => history.back());
    await page.getByRole("button", { name: "Zoom in" }).waitFor();
    assert.equal(viewer.param("range"), range(70, 100));
  });

  test("two versions are compared, and so are two ranges", async (t) => {
    const [viewer, page] = await visit(t, `explore?${WINDOW}&label=service=api`);
    const sides = async () => {
      const id = await arrival(viewer);
      assert.equal(viewer.param("view"), "diff");
      return [await weightOf(viewer.param("base")), await weightOf(id)];
    };
    await viewer.click("Compare");
    await viewer.click("Two values of a label…");
    await page.getByRole("dialog").getByRole("button", { name: "Compare" }).click();
    const ofVersion = (version) => expected(0, LENGTH, { service: "api", version });
    assert.deepEqual(await sides(), ["v1", "v2"].map(ofVersion));
    await page.getByText("added_in_v2").first().waitFor();

    await viewer.goto(`${team.origin}/explore?${WINDOW}&range=${range(10, 20)}&label=host=host-0`);
    await viewer.click("Compare");
    await viewer.click("Set as the base");
    await viewer.click("Remove the filter host=host-0");
    await drag(page, 190.5, 209.5);
    await page.getByRole("button", { name: "Compare with the base" }).click();
    assert.deepEqual(await sides(), [expected(10, 20, { host: "host-0" }), expected(190, 210)]);
  });

  test("nothing acts on replies that are being replaced", onlyInChromium, async (t) => {
    const viewer = await open(t);
    const { page } = viewer;
    let release = await viewer.delayReplies(/merges/);
    await page.goto(`${team.origin}/explore?${WINDOW}&by=host#token=${team.token}`);
    await plotOf(page).press("End");
    await page.waitForURL(/range=/); // the chart does not wait for the stacks
    await release();

    release = await viewer.delayReplies(/history\/series/);
    await legendOf(page).getByRole("button", { name: "host-2" }).click();
    await page.getByLabel("From").fill(bound(210));
    for (const key of ["Enter", "Tab", "Tab", "t", "Home"]) await page.keyboard.press(key);
    assert.equal(viewer.param("range"), null);
    await release();
    await page.waitForURL(/range=/);
    assert.equal(viewer.param("range"), range(210, 211));
    await viewer.ready();

    release = await viewer.delayReplies(/merges/);
    await page.keyboard.press("Enter");
    await page.keyboard.press("Shift+ArrowRight");
    assert.ok(await page.locator(".with-picker").evaluate((views) => views.inert));
    await release();
    assert.match(page.url(), /explore/, "a change cancels the opening");

    release = await viewer.delayReplies();
    await legendOf(page).getByRole("button", { name: "host-0" }).click();
    await page.getByRole("button", { name: "Open", exact: true }).click();
    await release();
    const hosts = { host: ["host-0", "host-2"] };
    assert.equal(await weightOf(await arrival(viewer)), expected(210, 212, hosts));
  });

  test("a merge that a script made leads back, and labels stay text", async (t) => {
    const query = new URLSearchParams({ name: `odd.wall{note=${MARKUP}}`, from: bound(-600) });
    const init = { method: "POST", body: "main 5\n", headers: bearer(team.token) };
    assert.ok((await fetch(`${team.origin}/ingest?${query}`, init)).ok);
    const { id } = await postMerge(team, at(-600), at(-590), { note: MARKUP });
    const [viewer, page] = await visit(t, `p/${id}/`, { viewport: { width: 390, height: 844 } });
    await page.getByRole("link", { name: "Explore" }).click();
    await page.waitForURL(/event=wall/);
    await viewer.ready();
    assert.deepEqual(["range", "label"].map(viewer.param), [range(-600, -590), `note=${MARKUP}`]);
    await page.getByLabel("Split by", { exact: true }).selectOption("note");
    await viewer.ready();
    assert.equal((await rowsOf(page))[0][0], MARKUP);
    await viewer.click("Labels");
    await page.keyboard.type("IMG");
    await page.getByRole("region", { name: "service" }).waitFor({ state: "detached" });
    await page.getByRole("region", { name: "note" }).getByRole("button", { name: MARKUP }).click();
    assert.equal(viewer.param("label"), null);
    assert.equal(await page.locator("main img").count(), 0);
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 390);
  });

  test("an empty folder says how to start, then follows its agent", onlyInChromium, async (t) => {
    const folder = scratch();
    const server = await serve([folder]);
    t.after(() => server.stop("SIGKILL"));
    const viewer = await open(t, { allowed: /status of 503/ });
    const { page } = viewer;
    await page.clock.install();
    await viewer.goto(server.url);
    await page.getByText("hearth agent --dir DIR").waitFor();
    /** The server looks at its folder only now and then. */
    const tickUntil = (locator) =>
      until(() => page.clock.fastForward(10 * SECOND).then(() => locator.isVisible()), locator);
    const recent = { stacks: 5, from: Date.now() - 30 * SECOND, to: Date.now() - 29 * SECOND };
    writeAgentFolder(folder, recent);
    await page.clock.setFixedTime(Date.now());
    await tickUntil(legendOf(page).getByText("api"));
    assert.equal(viewer.param("from"), "now-5m");
    await page.getByLabel("From").fill("half typed");
    writeAgentFolder(folder, { ...recent, hosts: 2, seed: 1 });
    await tickUntil(legendOf(page).getByText("db"));
    assert.equal(await page.getByLabel("From").inputValue(), "half typed");

    await page.route(/series/, (route) => route.fulfill({ status: 503, json: { error: "down" } }));
    await tickUntil(page.getByText("The chart is not up to date: down"));
    // A refresh that succeeded before the click would take the button away.
    const release = await viewer.delayReplies(/series/);
    await page.getByRole("button", { name: "Try again" }).click();
    await release();
    assert.ok(!(await page.locator(".banner").isVisible()));
  });
});
