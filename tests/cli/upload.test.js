import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import test from "node:test";
import { gzipSync } from "node:zlib";
import { serveFile } from "../support/api.js";
import {
  check,
  compile,
  hearthPath,
  lacks,
  perfChainsAllowed,
  scratch,
  start,
  until,
  users,
} from "../support/hearth.js";
import { recordOddProfile } from "../support/odd_profile.js";
import { newStore, serveStore } from "../support/team.js";

const { path, summary } = recordOddProfile();
chmodSync(path, 0o644);
const bytes = readFileSync(path);

async function serve(t, options) {
  const { url, server } = await serveFile(t, path, options);
  const profiles = `${new URL(url).origin}/api/v1/profiles`;
  const headers = { authorization: `Bearer ${url.split("=")[1]}` };
  const send = (rest, init) => fetch(profiles + rest, { headers, ...init });
  const get = async (rest) => (await send(rest)).json();
  const post = (body, query = "") => send(query, { method: "POST", body });
  const remove = (id) => send(`/${id}`, { method: "DELETE" });
  return { server, profiles, headers, send, get, post, remove };
}

for (const { name, options, skip } of users) {
  test(`${name} adds a profile and removes it`, { skip }, async (t) => {
    const TMPDIR = scratch();
    const { profiles, get, post, remove } = await serve(t, { ...options, env: { TMPDIR } });
    const reply = await post(gzipSync(bytes), "?name=../a%20%3Cb%3E");
    assert.equal(reply.status, 201);
    const { id, url } = await reply.json();
    assert.equal(url, new URL(`/p/${id}/`, profiles).href);
    const added = await get(`/${id}`);
    assert.deepEqual(
      [added.name, added.temporary, added.events],
      ["../a <b>", true, summary.events],
    );
    assert.deepEqual(readdirSync(TMPDIR), []);

    const [served] = (await get("")).profiles;
    assert.equal((await remove(id)).status, 204);
    assert.equal((await remove(id)).status, 404);
    assert.deepEqual((await get("")).profiles, [{ ...served, temporary: false }]);
    assert.equal((await remove(served.id)).status, 204);
    assert.equal((await get("")).total, 0);
    assert.ok(existsSync(path));
  });
}

test("what cannot be taken is refused with its reason", async (t) => {
  const { profiles, headers, send, get, post } = await serve(t);
  const [{ id }] = (await get("")).profiles;
  for (const [reply, status, message] of [
    [await post(""), 400, /the file is empty/],
    [await post(readFileSync("/bin/true")), 400, /^a program, not a profile/],
    [await post(bytes, "?nme=x"), 400, /nme/],
    [await post(bytes, `?name=${"x".repeat(300)}`), 400, /at most 255/],
    [await send("", { method: "POST", body: "x", headers: {} }), 401, /Authorization/],
    [await send(`/${id}`, { method: "DELETE", headers: {} }), 401, /Authorization/],
  ]) {
    assert.match((await reply.json()).error, message);
    assert.equal(reply.status, status);
  }
  const tooLarge = await new Promise((resolve) => {
    const announced = { ...headers, "content-length": 2 ** 31 + 1 };
    request(profiles, { method: "POST", headers: announced, agent: false }, resolve).flushHeaders();
  });
  assert.equal(tooLarge.statusCode, 413);
  assert.match(Buffer.concat(await tooLarge.toArray()).toString(), /2 GiB/);
  assert.equal((await get("")).total, 1);
});

test("profiles come and go while they are being read", async (t) => {
  const { send, get, post, remove, server } = await serve(t);
  async function churn() {
    for (let round = 0; round < 5; round++) {
      const { id } = await (await post(bytes)).json();
      const reads = ["flame", "report", "export/svg"].map((view) => send(`/${id}/${view}`));
      const [removal, list, ...replies] = await Promise.all([remove(id), send(""), ...reads]);
      assert.deepEqual([removal.status, list.status], [204, 200]);
      for (const reply of replies) assert.ok([200, 404].includes(reply.status), await reply.text());
    }
  }
  await Promise.all([churn(), churn(), churn(), churn()]);
  assert.equal((await get("")).total, 1);
  assert.equal(await server.stop(), 0);
});

test("an upload is not named from the server's files", { skip: lacks("perf") }, async (t) => {
  const data = join(scratch(), "perf.data");
  const flags = [
    "-N",
    "-e",
    "cpu-clock",
    "-F",
    "999",
    "--call-graph",
    "dwarf,1024",
    ...perfChainsAllowed,
    "-o",
    data,
  ];
  check("perf", ["record", ...flags, compile("hot_lines.c"), "5"]);
  const { send, get, post } = await serve(t);
  const { id } = await (await post(readFileSync(data))).json();
  const { events, notices, embedded } = await get(`/${id}`);
  assert.ok(events[0].samples > 0);
  assert.equal(embedded.code_bytes, 0);
  assert.match(JSON.stringify(notices), /hearth import/);
  assert.doesNotMatch(await (await send(`/${id}/export/folded`)).text(), /work|main/);

  const team = await serveStore(t, newStore());
  const refused = await team.expect(400, "profiles", { method: "POST", body: readFileSync(data) });
  assert.match(refused.error, /hearth push perf.data/);
});

test("the process that reads an upload limits itself first", async (t) => {
  const reader = start(hearthPath, ["import", "--untrusted", "-", "-o", "-"]);
  t.after(() => reader.stop());
  const limits = () => readFileSync(`/proc/${reader.child.pid}/limits`, "utf8");
  await until(() => /Max file size +\d/.test(limits()), "its limits");
  assert.match(limits(), /Max cpu time +120 /);
  if (!/libasan/.test(readFileSync(`/proc/${reader.child.pid}/maps`, "utf8"))) {
    assert.match(limits(), /Max address space +4294967296 /);
  }
});
