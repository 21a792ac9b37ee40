import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { skip } from "../support/browser.js";
import { saved } from "../support/perf_data.js";
import { SchedWriter } from "../support/sched_writer.js";
import { useProfile } from "./viewer.js";

describe("scheduler latency", { skip }, () => {
  const { visit } = useProfile(() => saved(new SchedWriter().addTypicalWaits().bytes()));

  test("the table sorts, merges and filters, and a row jumps to its worst delay", async (t) => {
    const viewer = await visit(t, { query: "?view=sched" });
    const cells = (id) => viewer.page.locator(`.latencies td.${id}`);
    const column = (id) => cells(id).allTextContents();
    assert.deepEqual(await column("max"), ["5.00 ms", "1.00 ms", "1.00 ms", "500 µs"]);
    await viewer.click("Run time");
    assert.deepEqual(await column("pid"), ["10", "12", "11", "20"]);
    await viewer.click("Run time");
    await viewer.click("By name");
    assert.deepEqual(await column("pid"), ["20", "10", "2 threads"]);
    await viewer.search("work");
    assert.deepEqual(await column("when"), ["0.006000 s"]);

    await cells("comm").click();
    await viewer.ready();
    const place = ["view", "lane", "moment", "during"].map(viewer.param);
    assert.deepEqual(place, ["timechart", "11", "0.0085", "0,0.021"]);

    await viewer.page.goBack();
    await viewer.ready();
    await viewer.search("");
    await viewer.page.getByRole("grid").focus();
    await viewer.press("Home", "Enter");
    assert.deepEqual(["view", "lane"].map(viewer.param), ["timechart", "20"]);
  });

  test("a selected time is shown, and a delay outside it is a dash", async (t) => {
    const viewer = await visit(t, { query: "?view=sched&time=0.0125,0.014" });
    const means = () => viewer.page.locator(".latencies td.avg").allTextContents();
    assert.deepEqual(await means(), ["250 µs", "–"]);
    await viewer.click("Clear the range");
    assert.equal((await means()).length, 4);
  });
});
