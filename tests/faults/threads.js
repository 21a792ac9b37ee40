// Keeps the recorder's and the server's threads busy at once. `./dev faults` runs this on a hearth
// that was built with TSan.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startRun } from "../support/api.js";
import { compile, hearthOk, projectRoot, scratch, until, users } from "../support/hearth.js";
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
