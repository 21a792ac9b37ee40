// `hearth push` under ASan, against a server that has no faults.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { projectRoot } from "../support/hearth.js";
import { clientEnv } from "../support/pushing.js";
import { newStore, serveStore } from "../support/team.js";
import { judgeEnding, round } from "./rounds.js";
import { sweep } from "./sweep.js";

test("push", async (t) => {
  const team = await serveStore(t, newStore(), ["--access-log", "off"]);
  const env = clientEnv({ HEARTH_SERVER: team.origin, HEARTH_TOKEN: team.token });
  const file = join(projectRoot, "tests/fixtures/version1.hearth");
  const push = () => round(["push", file, "--name", "n", "--label", "a=b", "--share"], env);
  await sweep(t, push, async (result, _right, cause) => {
    let wrong = judgeEnding(result, cause);
    if (result.status === 0) {
      const linked = /^http\S+\/s\/\w+\/$/m.exec(result.stdout);
      if (!linked || !(await fetch(`${linked[0]}summary`)).ok)
        wrong ||= `no link: ${result.stdout}`;
    }
    // A push that fails may have sent the profile, but never a part of it.
    for (const { id, name, labels, samples } of (await team.get("profiles")).profiles) {
      const found = `${name} ${labels.a} ${samples}`;
      if (found !== "n b 607") wrong ||= `the server has ${found}`;
      assert.equal((await team.send(`profiles/${id}`, { method: "DELETE" })).status, 204);
    }
    return wrong;
  });
});
