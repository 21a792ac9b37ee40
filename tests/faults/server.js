// One server on a store under ASan. Each round fails one allocation or write of one request, and
// the server must then go on to answer rightly. Its end shows whether any round leaked.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fleetOf, sendSegments } from "../support/fleet.js";
import { projectRoot } from "../support/hearth.js";
import {
  iso,
  MINUTE,
  postMerge,
  rollUp,
  SECOND,
  selectSamples,
  weightsOfMerge,
  weightsOfSamples,
} from "../support/history.js";
import { sendRaw } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";
import { faulty, sanitizerSpoke, sweep } from "./sweep.js";

const recording = readFileSync(join(projectRoot, "tests/fixtures/version1.hearth"));
const TERMS = JSON.stringify({ omit: ["source"] });

/** Gives what differs, or "". */
const differs = (found, right) => (found === right ? "" : `${found}\nand not\n${right}`);

/**
 * `ask(path, options)` gives { status, text }. `sweepRequest` takes the request, and a judge that
 * gets whether it succeeded, checks the store and puts it back as it was.
 */
function serverTest(name, body, flags = ["--cache", "1K"]) {
  test(name, async (t) => {
    const store = newStore();
    const env = { ...faulty, FAULT_INHERITED: "1" };
    const team = await serveStore(t, store, flags, { env });
    const headers = { authorization: `Bearer ${team.token}` };
    const ask = (path, options) =>
      sendRaw(new URL(path, `${team.origin}/api/v1/`), { headers, ...options }).catch((error) => ({
        status: 0,
        text: error.code,
      }));
    const sweepRequest = (request, judge) =>
      sweep(t, request, async (reply, right, cause) => {
        assert.ok(!sanitizerSpoke(team.server.stderr), team.server.stderr);
        const done = reply.status >= 200 && reply.status < 300;
        const wrong = await judge(done, reply, right);
        if (done || wrong) return wrong;
        // With no memory even for an error, closing the connection is all that is left.
        if (reply.status === 0 && cause?.test("memory")) return "";
        const clear = [413, 500, 503, 507].includes(reply.status) && cause?.test(reply.text);
        return clear ? "" : `an error that does not name the cause: ${reply.status} ${reply.text}`;
      });
    await body({ ...team, ask, sweepRequest });
    assert.equal(await team.server.stop("SIGTERM"), 0, team.server.stderr);
    assert.ok(!sanitizerSpoke(team.server.stderr), team.server.stderr);

    // A file that could not be removed at once goes at the next start.
    const { profiles } = await (await serveStore(t, store)).get("profiles");
    const listed = profiles.map(({ id }) => `${id}.hearth`);
    assert.deepEqual(readdirSync(join(store, "profiles")).sort(), listed.sort());
  });
}

serverTest("an upload", async ({ ask, get, sweepRequest }) => {
  let rightFile;
  const upload = () =>
    ask("profiles?name=n&label=a=b", { method: "POST", body: "main;work 5\nmain 2\n" });
  await sweepRequest(upload, async (done, reply) => {
    const { profiles } = await get("profiles");
    let wrong = done ? differs(JSON.parse(reply.text).url.split("/").at(-2), profiles[0]?.id) : "";
    for (const { id, name, labels } of profiles) {
      const file = (await ask(`profiles/${id}/file`)).text;
      rightFile ??= file;
      wrong ||= differs(file, rightFile) || differs(`${name} ${labels.a}`, "n b");
      assert.equal((await ask(`profiles/${id}`, { method: "DELETE" })).status, 204);
    }
    return wrong;
  });
});

for (const path of [
  "profiles?search=hot&label=a",
  "profiles/ID",
  "profiles/ID/flame?search=work",
  "profiles/ID/export/pprof",
  "profiles/ID/file",
  "diff?base=ID&new=ID",
  "shares",
  "LINKreport",
]) {
  serverTest(`GET ${path}`, async ({ add, ask, expect, sweepRequest }) => {
    const id = await add(recording, "label=a=b");
    const other = await add("main 1\n");
    const link = await expect(201, `profiles/${id}/shares`, { method: "POST", body: TERMS });
    const query = () => ask(path.replaceAll("ID", id).replace("LINK", link.url));
    const emptyTheCache = () => expect(200, `profiles/${other}/flame`);
    await emptyTheCache();
    await sweepRequest(query, async (done, reply, right) => {
      const wrong = differs((await query()).text, right.text);
      await emptyTheCache();
      return wrong || (done ? differs(reply.text, right.text) : "");
    });
  });
}

serverTest("making a link", async ({ add, ask, get, sweepRequest }) => {
  const id = await add(recording);
  const share = () => ask(`profiles/${id}/shares`, { method: "POST", body: TERMS });
  await sweepRequest(share, async (done, reply) => {
    let wrong = "";
    if (done) {
      const url = JSON.parse(reply.text).url;
      wrong = /\/s\/\w+\/$/.test(url) ? differs((await ask(`${url}summary`)).status, 200) : url;
    }
    for (const link of (await get("shares")).shares) {
      wrong ||= differs(link.omit.join(), "source");
      assert.equal((await ask(`shares/${link.id}`, { method: "DELETE" })).status, 204);
    }
    return wrong;
  });
});

serverTest("an edit", async ({ add, ask, get, sweepRequest }) => {
  const id = await add(recording, "name=old&label=a=old");
  const edit = (name) =>
    ask(`profiles/${id}`, { method: "PATCH", body: JSON.stringify({ name, labels: { a: name } }) });
  await sweepRequest(
    () => edit("new"),
    async (done) => {
      const [{ name, labels }] = (await get("profiles")).profiles;
      assert.equal((await edit("old")).status, 200);
      return differs(labels.a, name) || (done ? differs(name, "new") : "");
    },
  );
});

serverTest("a delete", async ({ add, ask, get, sweepRequest }) => {
  let id = await add("main 1\n");
  await sweepRequest(
    () => ask(`profiles/${id}`, { method: "DELETE" }),
    async (done) => {
      const { total } = await get("profiles");
      if (total === 0) id = await add("main 1\n");
      const { text } = await ask(`profiles/${id}/export/folded`);
      return differs(text, "main 1\n") || (done ? differs(total, 0) : "");
    },
  );
});

serverTest(
  "a call tree that the memo keeps",
  async ({ add, ask, sweepRequest }) => {
    const id = await add(recording);
    let end = 10; // past the last sample, so each range is a new key for the same tree
    const query = () => ask(`profiles/${id}/report?time=0,${end}`);
    await query();
    end++;
    await sweepRequest(query, async (done, reply, right) => {
      const wrong = differs((await query()).text, right.text);
      end++;
      return wrong || (done ? differs(reply.text, right.text) : "");
    });
  },
  [],
);

const START = Date.parse("2024-03-01T03:10:00Z");
const fleetAt = (from) =>
  fleetOf({ from, to: from + MINUTE, every: MINUTE / 2, aligned: 1, hosts: 1, stacks: 5, load: 5 });
const text = (weights) => JSON.stringify(Object.entries(weights).sort());

/** Compares a merge with the samples that it should have, and removes it. */
async function judgeMerge(team, { id }, samples) {
  const wrong = differs(text(await weightsOfMerge(team, id)), text(weightsOfSamples(samples)));
  assert.equal((await team.send(`profiles/${id}`, { method: "DELETE" })).status, 204);
  return wrong;
}

/** Each round gets a minute of its own, which `prepare` may send. */
async function sweepMinutes(team, prepare, request, finish) {
  let [from, fleet] = [START, null];
  async function nextMinute() {
    from += MINUTE;
    fleet = await fleetAt(from);
    await prepare(fleet);
  }
  // A sender's first segment takes paths that no later one does.
  await sendSegments(team, (await fleetAt(from)).segments);
  await rollUp(team);
  await nextMinute();
  await team.sweepRequest(
    () => request(fleet),
    async (done) => {
      const wrong = await finish(fleet, done);
      const merge = await postMerge(team, from, from + MINUTE, {}, { detail: "stacks" });
      const sums = await judgeMerge(team, merge, selectSamples(fleet.samples, from, from + MINUTE));
      await nextMinute();
      return wrong || sums;
    },
  );
}

serverTest("a segment, which is then sent again", (team) =>
  sweepMinutes(
    team,
    () => {},
    ({ segments }) => team.ask("segments", { method: "POST", body: segments[0] }),
    async ({ segments }, done) => {
      const { 200: repeats = 0, 201: added = 0 } = await sendSegments(team, segments);
      return differs(repeats + added, segments.length) || (done ? differs(repeats, 1) : "");
    },
  ),
);

serverTest("an upload of Pyroscope's, which is then sent again", async (team) => {
  let from = START;
  const ingest = () => {
    const times = `from=${from / SECOND}&until=${from / SECOND + 10}`;
    const body = "main;work 5\nmain 2\n";
    return team.ask(`/ingest?name=app.cpu%7Ba=b%7D&${times}`, { method: "POST", body });
  };
  await ingest(); // a sender's first
  from += MINUTE;
  await team.sweepRequest(ingest, async (done) => {
    const { existed } = JSON.parse((await ingest()).text);
    const { id } = await postMerge(team, from, from + MINUTE, { a: "b" });
    from += MINUTE;
    const sums = differs(
      text(await weightsOfMerge(team, id)),
      text({ main: 2e7, "main;work": 5e7 }),
    );
    assert.equal((await team.send(`profiles/${id}`, { method: "DELETE" })).status, 204);
    return sums || (done ? differs(existed, true) : "");
  });
});

serverTest("a roll-up", (team) =>
  sweepMinutes(
    team,
    ({ segments }) => sendSegments(team, segments),
    () => team.ask("history/roll-up", { method: "POST" }),
    async () => (await rollUp(team)) && "",
  ),
);

serverTest("a merge", async (team) => {
  const { segments, samples } = await fleetAt(START);
  await sendSegments(team, segments);
  await rollUp(team);
  const body = JSON.stringify({ from: iso(START), to: iso(START + MINUTE) });
  await team.sweepRequest(
    () => team.ask("merges", { method: "POST", body }),
    async (done, reply) => {
      const merge = done ? JSON.parse(reply.text) : await postMerge(team, START, START + MINUTE);
      return judgeMerge(team, merge, samples);
    },
  );
});

for (const path of ["series?split=host", "series?function=main", "labels?"]) {
  serverTest(`GET history/${path}`, async (team) => {
    await sendSegments(team, (await fleetAt(START)).segments);
    await rollUp(team);
    const query = () => team.ask(`history/${path}&from=${iso(START)}&to=${iso(START + MINUTE)}`);
    await query();
    await team.sweepRequest(query, async (done, reply, right) => {
      const wrong = differs((await query()).text, right.text);
      return wrong || (done ? differs(reply.text, right.text) : "");
    });
  });
}
