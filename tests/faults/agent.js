// `hearth agent` under ASan, with a server that has no faults. Each segment that it makes must arrive
// whole, unless its log says why not.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { segmentsIn, startTarget } from "../support/agent.js";
import { newCache } from "../support/heap.js";
import { compile, hearth, hearthOk, scratch } from "../support/hearth.js";
import { postMerge } from "../support/history.js";
import { metricsOf } from "../support/operating.js";
import { clientEnv } from "../support/pushing.js";
import { newStore, serveStore } from "../support/team.js";
import { FIRST_AND_LAST, judgeEnding, round } from "./rounds.js";
import { sweep } from "./sweep.js";

const FLAGS = ["-F", "999", "--every", "100ms", "--duration", "0.4", "--source", "--label", "a=b"];
const folder = join(scratch(), "history");

/** `collect(began)` returns the `count` of the round's segments and their `stacks`, or what is `wrong`. */
function sweepAgent(t, flags, collect, { env, where } = {}) {
  const agent = ["agent", "-p", startTarget(t, compile("split.c"), ["86400000"]), ...FLAGS];
  // With an empty cache, the first segment would wait so long for its lines that none follows.
  const cache = { HEARTH_CACHE: newCache() };
  hearthOk([...agent, "--dir", scratch()], { env: cache });
  async function work() {
    const began = Date.now();
    return { ...round([...agent, ...flags], { ...env, ...cache }), ...(await collect(began)) };
  }
  function judge(result, _right, cause) {
    const { stderr, count, stacks } = result;
    const wrong = judgeEnding(result, cause) || result.wrong;
    if (wrong || cause?.test(stderr)) return wrong ?? "";
    const made = Number(/stopped after (\d+)/.exec(stderr)?.[1]);
    if (count === made && /;main;work\b/.test(stacks)) return "";
    return `${count} segments arrived, and it does not say what is missing:\n${stacks}${stderr}`;
  }
  return sweep(t, work, judge, { repeats: FIRST_AND_LAST, where });
}

function emptyFolder() {
  const count = segmentsIn(folder).length;
  const left = existsSync(folder) ? readdirSync(folder).filter((name) => name !== ".agent") : [];
  const read = count ? hearth(["export", "-i", folder, "--format", "folded", "-o", "-"]) : {};
  rmSync(folder, { recursive: true, force: true });
  if (left.length !== count) return { wrong: `it left ${left}` };
  if (/could not be read|Sanitizer/.test(read.stderr)) return { wrong: read.stderr };
  return { count, stacks: read.stdout };
}

test("agent --dir", (t) => sweepAgent(t, ["--dir", folder], emptyFolder));

// The sweep above covers the recorder.
const where = / at (folder|spool|sender|http|remote)\.c/;

for (const flags of [[], ["--dir", folder]]) {
  test(`agent --server, with a spool ${flags.length ? "on disk" : "in memory"}`, async (t) => {
    const team = await serveStore(t, newStore(), ["--access-log", "off"]);
    let before = 0;
    async function collect(began) {
      const { wrong } = emptyFolder();
      const count = (await metricsOf(team)).hearth_segments_stored_total - before;
      before += count;
      if (!count) return { wrong, count };
      const { id } = await postMerge(team, began, Date.now());
      const stacks = await (await team.send(`profiles/${id}/export/folded`)).text();
      return { wrong, count, stacks };
    }
    const env = clientEnv({ HEARTH_TOKEN: team.token });
    await sweepAgent(t, ["--server", team.origin, ...flags], collect, { env, where });
  });
}
