// Several servers on PostgreSQL and S3 act as one, whatever happens to them or to those two.
import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { FREE_PORT } from "../support/api.js";
import { lacksCluster, objectsIn, PASSWORD, S3_SECRET, startCluster } from "../support/cluster.js";
import { check, hearth, hearthPath, projectRoot, start, until } from "../support/hearth.js";
import { metricsOf } from "../support/operating.js";
import { bearer, newToken, share } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";

const upload = (body, init) => ({ method: "POST", body, ...init });
const remove = { method: "DELETE" };
const health = (team) => fetch(`${team.origin}/healthz`);
const recovered = (team) => until(async () => (await health(team)).ok, "the server to recover");
const idsOf = async (team) => (await team.get("profiles?limit=1000")).profiles.map(({ id }) => id);
const filesOf = (ids) => ids.map((id) => `${id}.hearth`).sort();
const weightOf = async (team, id) => (await team.get(`profiles/${id}`)).events[0].weight;
const replicas = (t, store, count, flags, options) =>
  Promise.all(Array.from({ length: count }, () => serveStore(t, store, flags, options)));

function assertNoSecrets(text) {
  for (const secret of [PASSWORD, S3_SECRET]) assert.ok(!text.includes(secret), text);
}

async function assertUnavailable(reply, pattern) {
  const { error } = await reply.json();
  assert.deepEqual([reply.status, reply.headers.get("retry-after")], [503, "5"], error);
  assert.match(error, pattern);
}

describe("replicas", { skip: lacksCluster() }, () => {
  let cluster;
  before(async () => {
    cluster = await startCluster();
  });
  after(() => cluster.stop());

  /** Stands before S3. `fault(request)` may return a status, "stall", or "lose" for the reply. */
  async function unreliableS3(t) {
    const s3 = { fault: () => false, seen: [] };
    const proxy = createServer((from, to) => {
      const fault = s3.fault(from);
      s3.seen.push(`${from.method} ${from.url}`);
      if (fault === "stall") return;
      if (typeof fault === "number")
        return from.resume().on("end", () => to.writeHead(fault).end());
      const { method, url: path, headers } = from;
      const target = { host: "127.0.0.1", port: cluster.s3.port, method, path, headers };
      const passed = request(target, (reply) => {
        if (fault === "lose") reply.resume();
        else reply.pipe(to.writeHead(reply.statusCode, reply.headers));
      });
      from.pipe(passed.on("error", () => to.destroy()));
    }).listen(0, "127.0.0.1");
    await once(proxy, "listening");
    t.after(() => proxy.close().closeAllConnections());
    s3.env = { AWS_ENDPOINT_URL: `http://127.0.0.1:${proxy.address().port}` };
    return s3;
  }

  test("what is done through one is seen through the others", async (t) => {
    const store = cluster.newStore();
    const [a, b, c] = await replicas(t, store, 3);
    const id = await a.add("main;work 7\n", "name=pear");
    await b.expect(200, `profiles/${id}`, { method: "PATCH", body: '{"name":"quince"}' });
    const asFirstOwner = { headers: bearer(a.token) };
    assert.equal((await c.expect(200, `profiles/${id}`, asFirstOwner)).name, "quince");

    const asCi = { headers: bearer(newToken(store.location, "ci", "write")) };
    const sent = [a, b, c].map((team) => team.expect(201, "profiles", upload("twice 1\n", asCi)));
    const [twice, ...same] = (await Promise.all(sent)).map((reply) => reply.id);
    assert.deepEqual(same, [twice, twice]);
    assert.deepEqual(objectsIn(store), filesOf([id, twice]));

    const links = [await share(a.send, `profiles/${id}/shares`)];
    links.push(await share(b.send, `profiles/${twice}/shares`, undefined, asCi));
    const statuses = () =>
      Promise.all(links.map(async (l) => (await fetch(`${c.origin}/s/${l.secret}/flame`)).status));
    assert.deepEqual(await statuses(), [200, 200]);
    assert.equal(hearth(["token", "revoke", "ci", "--links", ...store.flags]).status, 0);
    await c.expect(401, "profiles", asCi);
    assert.deepEqual(await statuses(), [200, 404]);
    assert.equal((await b.send(`profiles/${id}`, remove)).status, 204);
    assert.deepEqual(await statuses(), [404, 404]);
    await c.expect(404, `profiles/${id}/report`);
    assert.deepEqual(objectsIn(store), filesOf([twice]));

    const commandLine = readFileSync(`/proc/${a.server.child.pid}/cmdline`, "utf8");
    assert.match(commandLine, /--store\0postgres:.*--objects\0s3:/s);
    assert.equal(await a.server.stop("SIGTERM"), 0);
    await c.expect(401, "profiles", asFirstOwner);
    assertNoSecrets(commandLine + a.server.stdout + a.server.stderr);
  });

  test("the quota and an edit's revision hold when replicas race", async (t) => {
    const teams = await replicas(t, cluster.newStore(), 2, ["--quota", "1K"]);
    const race = async (path, initOf) => {
      const sent = [0, 1, 2, 3, 4, 5].map((i) => teams[i % 2].send(path, initOf(i)));
      return (await Promise.all(sent)).map(({ status }) => status).sort();
    };
    const added = await race("profiles", (i) => upload(`f${i} 1\n`));
    const { profiles } = await teams[0].get("profiles");
    const fitting = Math.floor(1024 / profiles[0].bytes);
    assert.deepEqual(added, [...Array(fitting).fill(201), ...Array(6 - fitting).fill(507)]);
    const edit = (i) => ({
      method: "PATCH",
      body: JSON.stringify({ name: `${i}`, if_revision: 1 }),
    });
    assert.deepEqual(
      await race(`profiles/${profiles[0].id}`, edit),
      [200, 409, 409, 409, 409, 409],
    );
  });

  test("a job runs on one replica at a time, and another takes over", async (t) => {
    const store = cluster.newStore();
    const first = await serveStore(t, store);
    const id = await first.add(readFileSync(join(projectRoot, "tests/fixtures/version1.hearth")));
    const counted = async (team) => (await team.get("profiles")).profiles[0].samples;
    const right = await counted(first);
    store.sql("UPDATE profiles SET samples = 99; INSERT INTO stale_counts SELECT id FROM profiles");
    const s3 = await unreliableS3(t);
    const reads = () => s3.seen.filter((line) => line.includes(id)).length;
    s3.fault = ({ url }) => url.includes(id) && "stall";
    const args = ["serve", ...FREE_PORT, ...store.flags];
    const stuck = start(hearthPath, args, { env: { ...store.env, ...s3.env } });
    await until(reads, "the recount to begin");
    s3.fault = () => false;
    const other = await serveStore(t, store, [], { env: s3.env });
    assert.equal(reads(), 1);
    await stuck.stop("SIGKILL");
    await until(async () => (await counted(other)) === right, "the recount");
    assert.equal(reads(), 2);
  });

  test("while S3 fails or stalls, requests get 503, and nothing is lost or left", async (t) => {
    const store = cluster.newStore();
    const s3 = await unreliableS3(t);
    const team = await serveStore(t, store, ["--store-timeout", "900ms"], { env: s3.env });
    let failures = 2;
    s3.fault = () => failures-- > 0 && 500;
    const [kept, doomed] = [await team.add("kept 5\n"), await team.add("doomed 1\n")];

    s3.fault = ({ method }) => method !== "GET" && 503;
    await assertUnavailable(await team.send("profiles", upload("a 1\n")), /storage.*answers 503/);
    await assertUnavailable(await health(team), /^the store's object storage is unavailable$/);
    assert.equal((await team.send(`profiles/${doomed}`, remove)).status, 204);
    s3.fault = () => "lose";
    s3.seen = [];
    const burst = [1, 2, 3, 4, 5, 6].map((i) => team.send("profiles", upload(`b ${i}\n`)));
    burst.push(...[1, 2, 3, 4, 5, 6].map(() => team.send(`profiles/${kept}/report`)));
    for (const reply of await Promise.all(burst)) await assertUnavailable(reply, /stalled for 900/);
    assert.ok(s3.seen.length < burst.length, "queued requests do not each wait for a timeout");
    assert.deepEqual(await idsOf(team), [kept]);

    s3.fault = () => false;
    await recovered(team);
    assert.equal(await weightOf(team, kept), 5);
    const again = await team.add("b 1\n");
    assert.ok(objectsIn(store).length > 3);
    store.sql("UPDATE loose_objects SET due = due - 3600");
    await serveStore(t, store);
    await until(() => store.sql("SELECT count(*) FROM loose_objects") === "0", "the sweep");
    assert.deepEqual(objectsIn(store), filesOf([kept, again]));
    assertNoSecrets(team.server.stderr);
  });

  test("a sweep spares an upload in progress, and one that it gave up is not listed", async (t) => {
    const store = cluster.newStore();
    const s3 = await unreliableS3(t);
    const [slow, doomed] = await replicas(t, store, 2, [], { env: s3.env });
    s3.fault = () => "lose";
    const lost = doomed.send("profiles", upload("killed 1\n")).catch(() => "no reply");
    await until(() => objectsIn(store).length, "the object");
    await doomed.server.stop("SIGKILL");
    assert.equal(await lost, "no reply");
    const young = objectsIn(store);

    s3.fault = ({ method }) => {
      const give = `UPDATE loose_objects SET abandoned = 1 WHERE key != 'profiles/${young[0]}'`;
      if (method === "PUT") store.sql(give);
    };
    await assertUnavailable(await slow.send("profiles", upload("slow 1\n")), /send it again/);
    s3.fault = () => false;
    store.sql("INSERT INTO loose_objects VALUES ('profiles/due', 0, 0, 1)");
    await serveStore(t, store);
    await until(() => store.sql("SELECT count(*) FROM loose_objects") === "1", "the sweep");
    assert.deepEqual([objectsIn(store), await idsOf(slow)], [young, []]);
  });

  test("while PostgreSQL is frozen or killed, requests get 503, and nothing is lost", async (t) => {
    const store = cluster.newStore();
    const [team, idle] = await replicas(t, store, 2, ["--store-timeout", "900ms"]);
    const ids = [await team.add("first 1\n")];
    const { secret } = await share(team.send, `profiles/${ids[0]}/shares`);

    cluster.postgres.signal("SIGSTOP");
    const frozen = await team.send("profiles").finally(() => cluster.postgres.signal("SIGCONT"));
    await assertUnavailable(frozen, /database is unavailable: it has not answered for 900 ms/);
    await recovered(team);

    async function sendUntilRefused(sender) {
      for (let i = 1; ; i++) {
        const reply = await team.send("profiles", upload(`sender${sender} ${i}\n`));
        if (reply.status !== 201) return assertUnavailable(reply, /database is unavailable/);
        ids.push((await reply.json()).id);
      }
    }
    const senders = [1, 2, 3].map(sendUntilRefused);
    await until(() => ids.length > 5, "some uploads");
    await cluster.postgres.kill();
    await Promise.all(senders);
    const asStranger = { headers: bearer("hearth_unknown") };
    for (const reply of [
      await health(team),
      await team.send("profiles", asStranger),
      await fetch(`${team.origin}/s/${secret}/flame`),
    ])
      await assertUnavailable(reply, /^the store's database is unavailable$/);
    assert.equal((await metricsOf(team)).hearth_store_healthy, 0);

    await cluster.postgres.start();
    const listed = await idsOf(idle);
    assert.deepEqual(
      ids.filter((id) => !listed.includes(id)),
      [],
    );
    await recovered(team);
    for (const id of listed) assert.ok((await weightOf(team, id)) > 0);
    assertNoSecrets(team.server.stderr);
  });

  test("a wrong setting stops the start, with its cause and without a secret", async (t) => {
    const store = cluster.newStore();
    const { location, flags } = store;
    const objects = (url) => ["--store", location, "--objects", url];
    const database = (url) => ["--store", url, ...flags.slice(2)];
    assert.match(hearth(["token", "list", "--store", location]).stderr, /holds no store/);
    const team = await serveStore(t, store);
    for (const [args, env, pattern] of [
      [["--store", location], {}, /add --objects/],
      [database(newStore()), {}, /--objects needs --store postgres/],
      [["--store", `mysql://a:${PASSWORD}@/c`], {}, /takes a folder, or postgres/],
      [["--store", `dbname=a password=${PASSWORD}`], {}, /takes a folder, or postgres/],
      [database(location.replace(PASSWORD, `${PASSWORD}x`)), {}, /password authentication failed/],
      [database(location.replace(PASSWORD, `a@${PASSWORD}`)), {}, /percent-encode/],
      [database(location.replace(PASSWORD, `${PASSWORD}/a`)), {}, /percent-encode/],
      [database(location.replace(PASSWORD, `${PASSWORD}%zz`)), {}, /percent-encode/],
      [objects("bucket"), {}, /takes s3:/],
      [objects("s3://missing"), {}, /NoSuchBucket; create the bucket/],
      [objects("s3://bucket/other"), {}, /same bucket and prefix as the other replicas/],
      [flags, { AWS_ACCESS_KEY_ID: "" }, /set AWS_ACCESS_KEY_ID/],
      [flags, { AWS_SECRET_ACCESS_KEY: `${S3_SECRET}x` }, /check AWS_SECRET_ACCESS_KEY/],
    ]) {
      const { status, stderr } = hearth(["serve", ...FREE_PORT, ...args], {
        env: { ...store.env, ...env },
      });
      assert.ok(status > 0);
      assert.match(stderr, pattern);
      assertNoSecrets(stderr);
    }
    await serveStore(t, store, [], { env: { AWS_SECRET_ACCESS_KEY: `${S3_SECRET}\n` } });
    store.sql("UPDATE schema_version SET version = 99");
    await assertUnavailable(await health(team), /version 99.*upgrade hearth/);
  });

  test("a folder is copied whole, also after an interruption, and only once", async (t) => {
    const folder = newStore();
    cpSync(join(projectRoot, "tests/fixtures/store3"), folder, { recursive: true });
    const old = await serveStore(t, folder);
    const asCi = { headers: bearer(newToken(folder, "copied", "write")) };
    const id = await old.add("main;work 7\n", "name=caf%C3%A9%FF&label=team=d'b");
    const { secret } = await share(old.send, `profiles/${id}/shares`, undefined, asCi);
    const contents = async (team) => [await team.get("profiles"), await team.get("shares")];
    const expected = await contents(old);

    const store = cluster.newStore();
    const s3 = await unreliableS3(t);
    const env = { ...store.env, ...s3.env };
    async function copy() {
      const running = start(hearthPath, ["store", "copy", folder, ...store.flags], { env });
      return `${await running.exited} ${running.stderr}`;
    }
    assert.match(await copy(), /^1 .*another server has it/);
    await old.server.stop("SIGTERM");
    if (!existsSync(join(folder, "history"))) mkdirSync(join(folder, "history"));
    writeFileSync(join(folder, "history/other"), "any object");
    // More rows than one INSERT takes, and than one FETCH returns.
    const many = `WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 4000)
      INSERT INTO labels (profile, key, value) SELECT '${id}', 'k' || i, 'v' || i FROM n`;
    check("sqlite3", [join(folder, "catalogue.db"), many]);

    s3.fault = ({ url }) => url.endsWith("history/other") && 403;
    assert.match(await copy(), /^1 .*answers 403.*repeat the command/);
    assert.equal(store.sql("SELECT count(*) FROM tokens"), "0");
    const sent = objectsIn(store).length + objectsIn(store, "history").length;
    s3.fault = () => false;
    const [, rest, all] = /^0 .*sent (\d+) of its (\d+) files/.exec(await copy());
    assert.ok(sent > 0);
    assert.equal(all - rest, sent);
    assert.deepEqual(objectsIn(store, "history"), ["other"]);

    const team = await serveStore(t, store);
    assert.equal((await team.get("profiles?search=k4000=v4000")).total, 1);
    store.sql("DELETE FROM labels WHERE value = 'v' || substr(key, 2)");
    assert.deepEqual(await contents(team), expected);
    for (const each of await idsOf(team)) await team.get(`profiles/${each}/report`);
    assert.equal((await fetch(`${team.origin}/s/${secret}/flame`)).status, 200);
    await team.expect(201, "profiles", upload("later 1\n", asCi));

    assert.equal((await team.send(`profiles/${id}`, remove)).status, 204);
    assert.match(await copy(), /^0 .*nothing was changed/);
    newToken(folder, "late", "read");
    assert.match(await copy(), /^1 .*in use.*copy to an empty one/);
    await team.expect(404, `profiles/${id}`);
    assert.equal(store.sql("SELECT count(*) FROM loose_objects"), "0");
  });
});
