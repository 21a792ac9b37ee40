// `hearth store copy` under ASan. After a failure, a repeat must finish the job.
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { lacksCluster, objectsIn, startCluster } from "../support/cluster.js";
import { hearth, projectRoot } from "../support/hearth.js";
import { newStore } from "../support/team.js";
import { FIRST_AND_LAST, judgeEnding, round } from "./rounds.js";
import { sweep } from "./sweep.js";

const TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'hearth' ORDER BY 1";

/** The settings have the store's random ID. */
function contentsOf(store) {
  const tables = store.sql(TABLES).split("\n");
  const selects = tables
    .filter((table) => table !== "settings")
    .map((table) => `SELECT '${table}' || item::text FROM ${table} AS item`);
  const rows = store.sql(`${selects.join(" UNION ALL ")} ORDER BY 1`);
  return [rows, ...objectsIn(store), ...objectsIn(store, "history")].join("\n");
}

test("store copy", { skip: lacksCluster() }, async (t) => {
  const cluster = await startCluster();
  t.after(cluster.stop);
  const [folder, store] = [newStore(), cluster.newStore()];
  const args = ["store", "copy", folder, ...store.flags];
  function copy() {
    store.sql("DROP SCHEMA IF EXISTS hearth CASCADE");
    for (const path of [folder, store.objects]) rmSync(path, { recursive: true, force: true });
    cpSync(join(projectRoot, "tests/fixtures/store6"), folder, { recursive: true });
    return round(args, store.env);
  }
  let rightContents;
  function judge(result, _right, cause) {
    const wrong = judgeEnding(result, cause);
    if (wrong) return wrong;
    const last = result.status === 0 ? result : hearth(args, { env: store.env });
    if (last.status !== 0) return `a repeat fails: ${last.stderr}`;
    const contents = contentsOf(store);
    rightContents ??= contents;
    return contents === rightContents ? "" : `another copy: ${result.stderr}`;
  }
  await sweep(t, copy, judge, { repeats: FIRST_AND_LAST });
});
