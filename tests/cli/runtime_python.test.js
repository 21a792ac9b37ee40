// Real Python: its functions and lines.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { describe, test } from "node:test";
import { whyNotInstalled } from "../support/conda.js";
import { fromStart, record } from "../support/profile.js";
import {
  assertMostly,
  attachTo,
  copyOfWorkload,
  newPython,
  remedies,
} from "../support/runtimes.js";

const python = newPython();

describe("Python", { skip: !python && whyNotInstalled() }, () => {
  const hot = copyOfWorkload("hot.py");

  test("Python and C frames alternate, also in a forked child", () => {
    const profile = record([python, "-X", "perf", hot, "300", "fork"]);
    profile.assertComplete();
    const path = "<module> hot\\.py;.*;outer;.*;Sorter\\.middle;.*;leaf";
    assertMostly(profile, /;leaf;/, fromStart(`.*;${path}`));
    assert.ok(profile.share(";leaf;") > 0.5);
    assert.equal(profile.frames().find(({ name }) => name === "leaf").file, hot);
    assert.equal(remedies(profile), "");
    const maps = Object.keys(profile.info.facts).filter((key) => key.startsWith("jit_file:"));
    assert.equal(maps.length, 2);
    for (const key of maps) rmSync(key.slice("jit_file:".length));
  });

  test("deep recursion on a small thread stack runs as it does alone", () => {
    const script = `import threading
threading.stack_size(1 << 17)
count = lambda n: n and 1 + count(n - 1)
threading.Thread(target=lambda: print(count(800))).start()`;
    assert.equal(record([python, "-c", script]).stdout, "800\n");
  });

  test("attaching names the missing flag", async (context) => {
    const profile = (await attachTo(context, python, [hot, "60000"])).record();
    profile.assertComplete();
    assert.match(profile.stderr, /Python functions cannot be seen.* -X perf/s);
  });
});
