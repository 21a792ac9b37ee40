import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { serve } from "../support/api.js";
import { skip } from "../support/browser.js";
import { hearthPath, scratch, start } from "../support/hearth.js";
import { SHARES } from "./programs.js";
import { assertNear, build, numberBefore, useBrowser } from "./viewer.js";

/** Finds the hot function, zooms and sorts. Returns the figures that it saw. */
async function explore(viewer, url) {
  await viewer.goto(url);
  const tooltip = await viewer.pointAt("heavy");
  assertNear(numberBefore("%", tooltip), 60, 8);
  await viewer.clickHere();
  assert.equal((await viewer.crumbs()).at(-1), "heavy");
  await viewer.pointAt("leaf", [0.95]);

  await viewer.click("Report", "link");
  assert.deepEqual((await viewer.column("symbol")).slice(0, 2), ["leaf", "worker"]);
  assertNear(numberBefore("%", (await viewer.column("self"))[0]), 80, 8);
  await viewer.click("Total");
  const totals = (await viewer.column("total")).map((text) => numberBefore("%", text));
  assert.deepEqual(
    totals,
    [...totals].sort((a, b) => b - a),
  );
  const symbols = await viewer.column("symbol");
  assert.ok(symbols.indexOf("main") < symbols.indexOf("heavy"));
  assert.equal(totals[symbols.indexOf("heavy")], numberBefore("%", tooltip));
  return { tooltip, symbols, totals };
}

describe("hearth run", { skip }, () => {
  const open = useBrowser();

  test("shows the hot function, and so does its profile once the program is gone", async (t) => {
    const program = build("shares", SHARES);
    const cwd = scratch();
    const run = start(hearthPath, ["run", "--no-open", "--listen", "127.0.0.1:0", program], {
      cwd,
    });
    t.after(() => run.stop());
    const [, url] = await run.waitFor("stderr", /(http:\S+#\S+)\s/);
    await run.waitFor("stderr", /serving until Ctrl-C/);
    const seen = await explore(await open(t), url);
    await run.stop();

    rmSync(dirname(program), { recursive: true });
    const server = await serve([join(cwd, "profile.hearth")]);
    t.after(() => server.stop());
    assert.deepEqual(await explore(await open(t), server.url), seen);
  });
});
