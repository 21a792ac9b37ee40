// The process tree and the wakers of saved profiles, in the terminal, the API and copies.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertGroupsExport, serveFile } from "../support/api.js";
import { hearth, hearthOk, lacks, projectRoot, scratch } from "../support/hearth.js";
import { chunksOf, everythingBelow } from "../support/leaks.js";
import { BUILD, manyCompilers } from "../support/process_tree.js";
import { share } from "../support/shares.js";

const json = (...args) => JSON.parse(hearthOk([...args, "--json"]).stdout);
const rowsOf = (...args) => json("processes", ...args).rows;
const outline = (rows) => rows.map((row) => `${" ".repeat(row.depth)}${row.name}`).join();
const TREE = rowsOf(BUILD);
const idOf = (label) => TREE.find((row) => row.label === label).id;
const [PEAK, HELD_NS] = [50982912, 795972434];
const skip = lacks("zstd");

function extract(...flags) {
  const file = join(scratch(), "part.hearth");
  hearthOk(["export", "-i", BUILD, "--format", "hearth", "-o", file, ...flags]);
  return file;
}

test("a version 1 file has its processes, commands, titles and peaks", () => {
  assert.equal(
    outline(TREE),
    "make, cc,  cc1,  as, cc,  cc1,  as, cc,  collect2,   ld, lock_holder, sh,  sleep,  titled,   titled",
  );
  const [server, worker] = TREE.slice(-2);
  assert.equal(server.command, "./titled --customer acme --password=*** --verbose");
  assert.equal(worker.command, "titled: worker token=***");
  assert.deepEqual([worker.peak_rss, worker.peak_is_exact], [PEAK, true]);
  const info = json("info", BUILD);
  assert.deepEqual([info.peak_rss[0].id, info.peak_rss[0].bytes], [worker.id, PEAK]);
  assert.equal(TREE[0].total_cpu_ns, info.thread_time.running_ns);
  assert.match(hearthOk(["processes", BUILD]).stdout, /MiB +\d+ {6}cc1 … twice\.c\n/);
});

test("a search keeps ancestors, a depth folds, and a flat list ranks all", () => {
  const found = rowsOf(BUILD, "--search", "twice.c");
  assert.deepEqual([outline(found), found[0].matches], ["make, cc,  cc1", false]);
  assert.equal(outline(rowsOf(BUILD, "--depth", "2")), "make, cc, cc, cc, lock_holder, sh");
  assert.equal(outline(rowsOf(BUILD, "--flat", "--sort", "peak").slice(0, 3)), "titled,cc1,cc1");
});

test("reports, tracks and splits tell one compiler from another", async (t) => {
  const api = await serveFile(t, BUILD);
  const text = hearthOk(["report", BUILD, "--stdio", "-g", "none", "--sort", "pid"]).stdout;
  assert.match(text, /\d+:cc1 … lock_holder\.c/);
  for (const path of ["timeline?tracks=process", "timeline?limit=50", "flame?split=process"])
    assert.match(JSON.stringify(await api.get(path)), /"cc1 … twice\.c/, path);
  const { rows } = await api.get("report?group=cmdline&search=titled: worker");
  assert.deepEqual(
    rows.map((row) => [row.cmdline, row.self_weight]),
    [["titled: worker token=***", TREE.at(-1).self_weight]],
  );
  const { total } = await api.get(`flame?process-tree=${TREE[1].id}`);
  assert.equal(total.weight, TREE[1].total_weight);
});

test("a perf.data has parents and lifetimes, and a reused pid is another process", () => {
  const file = manyCompilers(3, 2);
  assert.deepEqual(
    rowsOf(file).map((row) => [row.id, row.parent, row.start_ns, row.end_ns, row.total_weight]),
    [
      ["100", null, 0, 38e6, 7],
      ["200", "100", 10e6, 18e6, 1],
      ["201", "100", 20e6, 28e6, 2],
      ["200.2", "100", 30e6, 38e6, 3],
    ],
  );
  const weights = (...flags) =>
    json("report", file, "--sort", "pid", ...flags).tables[0].rows.map((row) => row.self_weight);
  assert.deepEqual(weights("--pid", "200"), [3, 1]);
  assert.deepEqual(weights("--process-id", "200.2"), [3]);
  assert.match(hearth(["report", file, "--process-id", "200.3"]).stderr, /no process 200\.3/);
  assert.match(hearth(["report", file, "--process-id", "200.0"]).stderr, /takes IDs/);
});

test("an extract has only the selected processes, and only their time", { skip }, () => {
  const subtree = extract("--process-tree", TREE[4].id);
  assert.equal(outline(rowsOf(subtree)), "cc, cc1, as");
  assert.doesNotMatch(chunksOf(readFileSync(subtree)), /acme|lock_holder\.o/);
  const from = (TREE.at(-1).start_ns + 150e6) / 1e9;
  const late = rowsOf(extract("--time", `${from},`));
  assert.equal(outline(late), "make, sh,  sleep,  titled,   titled");
  const { command, began, start_ns, peak_rss, peak_is_exact } = late.at(-1);
  assert.deepEqual([command, began, start_ns], ["titled: worker token=***", "before", 0]);
  assert.ok(!peak_is_exact && peak_rss > 0 && peak_rss < PEAK / 4);
});

test("a merge keeps each file's tree", () => {
  const file = join(scratch(), "merged.hearth");
  hearthOk(["import", BUILD, manyCompilers(2), "-o", file]);
  const rows = rowsOf(file, "--sort", "pid");
  assert.equal(outline(rows), `make, cc1, cc1,${outline(TREE)}`);
});

test("a link hides arguments and titles unless it is asked to show them", { skip }, async (t) => {
  const api = await serveFile(t, BUILD);
  const [plain, whole] = [
    await share(api.send, "shares", {}),
    await share(api.send, "shares", { arguments: true }),
  ];
  const hidden = await everythingBelow(plain.url, { readHearth: chunksOf });
  assert.doesNotMatch(hidden, /acme|worker token/);
  assert.match(hidden, /titled \[arguments hidden\]/);
  assert.match(await (await fetch(`${whole.url}processes`)).text(), /--customer acme/);
});

test("the holder of a lock gets the time of all who queued for it", () => {
  const wakers = json("sched", "wakers", BUILD, "--process-id", idOf("lock_holder"));
  const [holder] = wakers.rows;
  assert.deepEqual(
    [holder.function.name, holder.waited_in.name, holder.wakeups, holder.waited_ns],
    ["rebuild_index", "look_up", 10, HELD_NS],
  );
  assert.ok(holder.direct_ns < holder.waited_ns / 3 && holder.stack.includes("rebuild_index"));
  const sum = (key) => wakers.rows.reduce((total, row) => total + row[key], 0);
  assert.equal(sum("waited_ns"), sum("direct_ns"));
  assert.equal(sum("waited_ns") + wakers.external_ns + wakers.unfinished_ns, wakers.slept_ns);
  const all = json("sched", "wakers", BUILD);
  const { sleeping_ns, io_wait_ns } = json("info", BUILD).thread_time;
  assert.equal(all.slept_ns, sleeping_ns + io_wait_ns);
  assert.equal(all.rows[0].function.name, "[exiting]");
});

test("without wake-ups, the command says how to record them", () => {
  const file = join(projectRoot, "tests/fixtures/version1.hearth");
  assert.match(hearth(["sched", "wakers", file]).stderr, /--wall/);
  assert.match(hearthOk(["processes", file]).stderr, /spans only its samples/);
});

test("an export of one box of a split flamegraph has that box's samples alone", async (t) => {
  // Pids come round again, and each of BUILD's children ran two programs.
  for (const file of [manyCompilers(6, 2), BUILD]) {
    const api = await serveFile(t, file);
    for (const split of ["process", "thread"]) await assertGroupsExport(api, split);
  }
});
