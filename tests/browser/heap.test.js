import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { serveFile } from "../support/api.js";
import { skip } from "../support/browser.js";
import { KNOWN_FLAGS, recordHeap } from "../support/heap.js";
import { compile } from "../support/hearth.js";
import { useBrowser } from "./viewer.js";

describe("a recording with --heap", { skip }, () => {
  const open = useBrowser();

  async function visit(t, command, query) {
    const { url } = await serveFile(t, recordHeap(command).file);
    const viewer = await open(t);
    await viewer.goto(url.replace("#", `${query}#`));
    return viewer;
  }

  test("the timeline has the live heap, and the graph what made its peak", async (t) => {
    const viewer = await visit(
      t,
      [compile("heap_known.c", KNOWN_FLAGS), "phases"],
      "?event=peak-bytes&trunk=open",
    );
    const tracks = await viewer.page.locator(".memory-track").allInnerTexts();
    assert.match(tracks.join("|"), /^RSS.*\|Live heap.*80\.0 MiB/s);
    assert.match(await viewer.pointAt("spike", [0.9]), /62\.5%.*50\.0 MiB|50\.0 MiB.*62\.5%/s);
  });

  test("an empty live heap says what it cannot show", async (t) => {
    const viewer = await visit(
      t,
      [compile("heap_known.c", [...KNOWN_FLAGS, "-static"]), "phases"],
      "?event=live-bytes",
    );
    assert.match(
      await viewer.page.locator("main").innerText(),
      /static executable.*says nothing about leaks/s,
    );
  });
});
