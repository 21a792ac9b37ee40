// Keeps the recorder's and the server's threads busy at once. `./dev faults` runs this on a hearth
// that was built with TSan.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startAgent, startTarget } from "../support/agent.js";
import { apiOf, FREE_PORT, startRun } from "../support/api.js";
import { fleetOf, sendSegments } from "../support/fleet.js";
import { KNOWN_FLAGS, recordHeap } from "../support/heap.js";
import {
  compile,
  hearthOk,
  hearthPath,
  projectRoot,
  scratch,
  start,
  until,
  users,
} from "../support/hearth.js";
import {
  getSeries,
  MINUTE,
  postMerge,
  rollUp,
  weightsOfMerge,
  weightsOfSamples,
} from "../support/history.js";
import { newStore, serveStore } from "../support/team.js";

const program = compile("hot_lines.c");
const VIEWS = ["flame", "tree", "report", "timeline", "heatmap", "export/pprof", "file"];
const assertNoRace = ({ stderr }) => assert.ok(!stderr.includes("ThreadSanitizer"), stderr);
const together = (count, work) => Promise.all(Array.from({ length: count }, (_, i) => work(i)));

async function expectStatus(pending, ...statuses) {
  const reply = await pending;
  const text = await reply.text();
  assert.ok(statuses.includes(reply.status), `${reply.url}: ${reply.status} ${text}`);
}

const workloads = {
  "one thread": [program, "100"],
  "200 threads": [compile("blocked.c"), "busy", "200", "5000", "1500"],
  "1000 processes": [compile("short_tasks.c")],
};

for (const { name, options, skip } of users) {
  for (const flags of [[], ["--wall"]]) {
    for (const [workload, command] of Object.entries(workloads)) {
      test(`${["record", ...flags].join(" ")} of ${workload} as ${name}`, { skip }, () => {
        assertNoRace(hearthOk(["record", ...flags, ...command], { ...options, cwd: scratch() }));
      });
    }
  }
}

for (const flags of [[], ["--wall"]])
  test(`queries during ${["run", ...flags].join(" ")}`, async (t) => {
    const api = await startRun(t, [...flags, program, "60000"], { cwd: scratch() });
    const askAll = () => together(VIEWS.length, (i) => expectStatus(api.send(VIEWS[i]), 200));
    const samples = async () => (await api.get()).events[0].samples;
    const first = await until(samples, "samples");
    await until(async () => (await askAll()) && (await samples()) > first, "more samples");
    await expectStatus(api.send("stop", { method: "POST" }), 200);
    await until(async () => (await askAll()) && !(await api.get()).live, "the end");
    await api.run.stop();
    assertNoRace(api.run);
  });

test("uploads, queries, links and deletes, with a cache that holds little", async (t) => {
  const team = await serveStore(t, newStore(), ["--cache", "1K"]);
  const kept = await team.add(readFileSync(join(projectRoot, "tests/fixtures/version1.hearth")));
  await together(4, async (client) => {
    for (let turn = 0; turn < 4; turn++) {
      const id = await team.add(`main;client${client};turn${turn} 5\n`);
      const body = JSON.stringify({ omit: ["source"] });
      const link = await team.expect(201, `profiles/${kept}/shares`, { method: "POST", body });
      await Promise.all([
        ...VIEWS.map((view) => expectStatus(team.send(`profiles/${kept}/${view}`), 200)),
        expectStatus(team.send(`diff?base=${kept}&new=${kept}`), 200),
        expectStatus(team.send("profiles"), 200),
        expectStatus(team.send(`profiles/${id}/flame`), 200, 404),
        expectStatus(fetch(`${link.url}report`), 200, 404),
        expectStatus(team.send(`profiles/${id}`, { method: "DELETE" }), 204),
        expectStatus(team.send(`shares/${link.id}`, { method: "DELETE" }), 204),
      ]);
    }
  });
  assert.equal(await team.server.stop(), 0, team.server.stderr);
  assertNoRace(team.server);
});

test("a server that is stopped in the midst of requests", async (t) => {
  const store = newStore();
  const team = await serveStore(t, store, ["--cache", "1K", "--retention", "1d"]);
  const acknowledged = [];
  const clients = together(6, async (client) => {
    try {
      for (let turn = 0; ; turn++) {
        const body = `main;client${client};turn${turn} 5\n`;
        const { id } = await (await team.send("profiles", { method: "POST", body })).json();
        if (!id) return;
        await together(VIEWS.length, async (i) =>
          (await team.send(`profiles/${id}/${VIEWS[i]}`)).text(),
        );
        if (turn % 2) await team.send(`profiles/${id}`, { method: "DELETE" });
        else acknowledged.push(id);
      }
    } catch (error) {
      if (!team.server.child.killed) throw error;
    }
  });
  await until(() => acknowledged.length >= 12, "uploads");
  assert.equal(await team.server.stop("SIGTERM"), 0, team.server.stderr);
  await clients;
  assertNoRace(team.server);
  const again = await serveStore(t, store);
  for (const id of acknowledged) assert.equal((await again.get(`profiles/${id}`)).finished, true);
});

test("record --heap of threads that free each other's blocks", () => {
  assertNoRace(recordHeap([compile("heap_known.c", KNOWN_FLAGS), "threads"], ["--heap-rate", "1"]));
});

test("record of a JIT", { skip: process.arch !== "x64" && "needs x86-64" }, () => {
  assertNoRace(hearthOk(["record", compile("tiny_jit.c"), "dump"], { cwd: scratch() }));
});

test("stat at intervals", () => {
  assertNoRace(hearthOk(["stat", "-I", "10", ...workloads["200 threads"]]));
});

test("queries while top refreshes", async (t) => {
  const pid = startTarget(t, compile("many_stacks.c"), ["60000"]);
  const flags = ["-e", "cpu-clock", "-d", "0.5", "--max-stacks", "100", "--web", ...FREE_PORT];
  const top = start(hearthPath, ["top", "-p", pid, ...flags]);
  t.after(() => top.stop("SIGKILL"));
  const api = apiOf((await top.waitFor("stdout", /^(http\S+)\n/))[1]);
  const refreshes = new Set();
  await until(async () => {
    await together(3, (i) => expectStatus(api.send(VIEWS[i]), 200));
    return refreshes.add((await api.get()).bytes).size > 3;
  }, "refreshes");
  assert.equal(await top.stop(), 0, top.stderr);
  assertNoRace(top);
});

test("an agent that sends segments while its folder overflows", async (t) => {
  const team = await serveStore(t, newStore());
  const pid = startTarget(t, compile("turnover.c"), ["spawn", "20", "200", scratch()]);
  const flags = ["-p", pid, "-F", "999", "--wall", "--every", "100ms", "--keep", "16K"];
  const env = { HEARTH_TOKEN: team.token };
  const agent = await startAgent(t, [...flags, "--server", team.origin], { env });
  await agent.waitForSegments(6);
  assert.equal(await team.server.stop(), 0, team.server.stderr);
  await agent.waitFor("stderr", /dropped unsent/);
  assert.equal(await agent.stop("SIGTERM"), 0, agent.stderr);
  assertNoRace(agent);
  assertNoRace(team.server);
});

test("queries that share call trees, the process tree and a heap's snapshots", async (t) => {
  const team = await serveStore(t, newStore());
  const fixture = (name) => team.add(readFileSync(join(projectRoot, "tests/fixtures", name)));
  const heap = await fixture("version1-heap.hearth");
  const build = await fixture("version1-processes.hearth");
  await together(24, async (turn) => {
    const range = `time=0,${1 + (turn % 3)}`;
    await team.get(`profiles/${heap}/${VIEWS[turn % 4]}?event=peak-bytes&${range}`);
    await team.get(`profiles/${build}/${turn % 2 ? "processes" : "flame"}?${range}`);
  });
  assert.equal(await team.server.stop(), 0, team.server.stderr);
  assertNoRace(team.server);
});

test("segments, roll-ups, merges and charts at once", async (t) => {
  const team = await serveStore(t, newStore());
  const from = Date.parse("2024-03-01T03:10:00Z");
  const to = from + 3 * MINUTE;
  const { segments, samples } = await fleetOf({ from, to, hosts: 3, aligned: 1, stacks: 10 });
  await sendSegments(team, segments.slice(0, 1));
  const repeat = async (work) => {
    for (let turn = 0; turn < 4; turn++) await work();
  };
  await Promise.all([
    sendSegments(team, segments),
    repeat(() => rollUp(team)),
    repeat(() => getSeries(team, from, to, "split=host")),
    repeat(async () => weightsOfMerge(team, (await postMerge(team, from, to, {}, {})).id)),
  ]);
  const { id } = await postMerge(team, from, to + MINUTE);
  assert.deepEqual(await weightsOfMerge(team, id), weightsOfSamples(samples));
  assert.equal(await team.server.stop(), 0, team.server.stderr);
  assertNoRace(team.server);
});
