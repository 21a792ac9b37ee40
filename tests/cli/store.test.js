// What a team server keeps: the list, tokens, the quota, retention and the cache.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { lacksCluster, objectsIn, startCluster } from "../support/cluster.js";
import {
  check,
  hearth,
  hearthOk,
  lacks,
  ordinaryUser,
  projectRoot,
  rootUser,
  until,
} from "../support/hearth.js";
import { bearer, newToken, share } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";

const fixture = join(projectRoot, "tests/fixtures/version1.hearth");
const names = async (team, query = "") =>
  (await team.get(`profiles?${query}`)).profiles.map(({ name }) => name);
const patch = (changes) => ({ method: "PATCH", body: JSON.stringify(changes) });

function newFolderStore() {
  const location = newStore();
  const sql = (statement) => check("sqlite3", [join(location, "catalogue.db"), statement]).stdout;
  return { location, flags: ["--store", location], objects: location, sql };
}

describe("in a folder", () => testStores({ newStore: newFolderStore }));

describe("in PostgreSQL and S3", { skip: lacksCluster() }, () => {
  const cluster = {};
  before(async () => Object.assign(cluster, await startCluster()));
  after(() => cluster.stop());
  testStores(cluster);
});

function testStores(kind) {
  test("profiles are kept once, with their IDs and remarks, over a restart", async (t) => {
    const store = kind.newStore();
    const first = await serveStore(t, store, [fixture]);
    const id = await first.add("main;work 7\n", "name=pear&label=team=db&label=url=a=b&notes=ripe");
    await first.add("main;rest 30\n", "name=Apple&label=team=web");
    const again = await first.expect(201, "profiles", { method: "POST", body: "main;work 7\n" });
    assert.deepEqual([again.id, again.existed], [id, true]);
    await first.add(readFileSync(fixture), "name=the same as the given file");
    await first.expect(
      200,
      `profiles/${id}`,
      patch({ name: "quince", labels: { url: null, a: "1" } }),
    );
    assert.equal(await first.server.stop("SIGTERM"), 0);

    const team = await serveStore(t, store, [fixture]);
    const { name, notes, labels, temporary, events } = await team.get(`profiles/${id}`);
    assert.deepEqual(
      [name, notes, labels, temporary, events[0].weight],
      ["quince", "ripe", { a: "1", team: "db" }, false, 7],
    );
    const lists = {
      "": ["version1.hearth", "quince", "Apple"],
      "sort=name": ["Apple", "quince", "version1.hearth"],
      "sort=samples&order=desc&offset=1&limit=1": ["Apple"],
      "label=team": ["quince", "Apple"],
      "label=team=db&label=a": ["quince"],
      "search=RIPE": [],
      "search=ripe": ["quince"],
      "search=^team=w|hot_l&regex=1": ["version1.hearth", "Apple"],
    };
    for (const [query, expected] of Object.entries(lists)) {
      assert.deepEqual(await names(team, query), expected, query);
    }
    for (const changes of [
      { name: "" },
      { nam: "x" },
      { labels: { "a b": "c" } },
      { labels: [] },
    ]) {
      await team.expect(400, `profiles/${id}`, patch(changes));
    }
    assert.equal((await team.send(`profiles/${id}`, { method: "DELETE" })).status, 204);
    await team.expect(404, `profiles/${id}/report`);
    assert.equal(objectsIn(store).length, 2);
  });

  test("past the quota an upload is refused, until there is room", async (t) => {
    const team = await serveStore(t, kind.newStore(), ["--quota", "0.5K"]);
    const id = await team.add("a;b 1\n");
    const { error } = await team.expect(507, "profiles", { method: "POST", body: "a;c 1\n" });
    assert.match(error, /quota.*delete some/);
    await team.send(`profiles/${id}`, { method: "DELETE" });
    await team.add("a;c 1\n");
  });

  test("retention deletes old profiles, but not those to keep", async (t) => {
    const store = kind.newStore();
    const team = await serveStore(t, store, ["--retention", "1s"]);
    await team.add("a 1\n", "name=kept&label=keep=yes");
    await team.add("b 1\n", "name=old");
    for (const label of ["keep", "keep="]) {
      const refused = await team.send(`profiles?label=${label}`, { method: "POST", body: "c 1\n" });
      assert.equal(refused.status, 400);
      assert.match((await refused.json()).error, /'keep' has no value.*keep=yes/);
    }
    await until(() => objectsIn(store).length === 1, "the old one to go");
    assert.deepEqual(await names(team), ["kept"]);
    assert.equal(hearth(["serve", ...store.flags, "--retention", "30"]).status, 2);
  });

  test("the cache lets go of a profile past its limit, and a lost file is named", async (t) => {
    for (const [limit, status] of [
      ["1G", 200],
      ["1K", 500],
    ]) {
      const store = kind.newStore();
      const team = await serveStore(t, store, ["--cache", limit]);
      const ids = [await team.add("a 1\n"), await team.add("b 1\n")];
      for (const id of ids) await team.get(`profiles/${id}/report`);
      rmSync(join(store.objects, "profiles", `${ids[0]}.hearth`), { recursive: true });
      const { error } = await team.expect(status, `profiles/${ids[0]}/report`);
      if (error) assert.match(error, /restore it from a backup/);
    }
  });

  test("tokens are made, listed and revoked, and kept only as hashes", () => {
    const store = kind.newStore();
    const env = { HEARTH_STORE: store.location };
    const token = (...args) => hearth(["token", ...args], { env });
    assert.match(token("list").stderr, /cannot open the folder|holds no store/);
    const secret = token("create", "--role", "write", "ci").stdout.trim();
    assert.match(secret, /^hearth_[0-9a-f]{32}$/);
    token("create", "ann@example.org");
    const rows = store.sql("SELECT * FROM tokens");
    assert.ok(rows.includes("ann@") && !rows.includes(secret.slice(7)));
    assert.match(token("create", "ci").stderr, /there is a token named ci/);
    assert.deepEqual(
      [token("create", "a b").status, token("create", "--role=x", "c").status],
      [2, 2],
    );
    const listed = () =>
      JSON.parse(token("list", "--json").stdout).tokens.map((t) => [t.name, t.role]);
    assert.deepEqual(listed(), [
      ["ann@example.org", "read"],
      ["ci", "write"],
    ]);
    assert.deepEqual([token("revoke", "ci").status, token("revoke", "ci").status], [0, 1]);
    assert.match(token("list").stdout, /^Role.*\nread +\d{4}-.* ann@example.org\n$/);
  });

  test("links are listed in order, and end with either of their profiles", async (t) => {
    const store = kind.newStore();
    const team = await serveStore(t, store);
    const [base, next] = [await team.add("a 1\n"), await team.add("a 2\n")];
    const asCi = { headers: bearer(newToken(store.location, "ci", "write")) };
    const alone = await share(team.send, `profiles/${next}/shares`, { expires_in: 60 });
    const pair = await share(team.send, `profiles/${next}/shares`, { base }, asCi);
    const listed = async (path, init) =>
      (await team.expect(200, path, init)).shares.map(({ id }) => id);
    assert.deepEqual(await listed("shares"), [alone.id, pair.id]);
    assert.deepEqual(await listed("shares", asCi), [pair.id]);
    assert.deepEqual(await listed(`profiles/${base}/shares`), [pair.id]);
    await team.send(`profiles/${base}`, { method: "DELETE" });
    assert.deepEqual(await listed("shares"), [alone.id]);
    assert.equal((await team.send(`shares/${alone.id}`, { method: "DELETE" })).status, 204);
    assert.deepEqual(await listed("shares"), []);
  });

  test("any text is kept as it is, and is found and sorted by its bytes", async (t) => {
    const team = await serveStore(t, kind.newStore());
    // In the order of their bytes, but for the case of ASCII letters. %80 and %FF are not UTF-8.
    const texts = [
      "%25_",
      "';DROP TABLE labels;--",
      "?1 $1",
      "\\x00",
      "a b",
      "A-c",
      "ab",
      "Z",
      "%80",
      "É",
      "é",
      "😀",
      "%FF",
    ];
    const shown = texts.map((text) => text.replace("%25", "%").replace(/%80|%FF/, "\ufffd"));
    for (const [i, text] of [...texts.entries()].reverse())
      await team.add(`f ${i + 1}\n`, `name=${text}&label=v=${text}`);
    assert.deepEqual(await names(team, "sort=name"), shown);
    for (const [i, text] of texts.entries())
      assert.deepEqual(await names(team, `label=v=${text}`), [shown[i]]);
    assert.deepEqual(await names(team, "search=é&sort=name"), ["É", "é"]);
    assert.deepEqual(await names(team, "search=%25"), ["%_"]);
    const page = await team.get(
      "profiles?search=^a&regex=1&label=v&sort=name&order=desc&offset=1&limit=1",
    );
    assert.deepEqual([page.total, page.profiles.map(({ name }) => name)], [3, ["A-c"]]);

    const longest = Array.from(
      { length: 1024 },
      (_, i) => `%${(128 + (createHash("md5").update(`${i}`).digest()[0] >> 1)).toString(16)}`,
    );
    const id = await team.add("long 1\n", `label=${"k".repeat(64)}=${longest.join("")}`);
    await team.expect(400, "profiles?search=a%00b");
    await team.expect(400, `profiles/${id}`, patch({ name: "a\0b" }));
    await team.expect(404, "profiles/%FF'");
  });
}

test("a folder has one server, and only its owner can read it", async (t) => {
  const store = newStore();
  await (await serveStore(t, store)).add("a 1\n");
  const second = hearth(["serve", "--listen", "0", "--store", store]);
  assert.match(second.stderr, /another server has it/);
  for (const part of ["", "catalogue.db", "catalogue.db-wal", "profiles"]) {
    assert.equal(statSync(join(store, part)).mode & 0o077, 0, part);
  }
});

test("the documented backup commands copy a store that is being served", {
  skip: lacks("sqlite3"),
}, async (t) => {
  const env = { STORE: newStore(), BACKUP: newStore() };
  const id = await (await serveStore(t, env.STORE)).add("main 5\n", "name=saved");
  const page = readFileSync(join(projectRoot, "docs/reference/team-server.md"), "utf8");
  check("sh", ["-ec", /### Backing up.*?```sh\n(.*?)```/s.exec(page)[1]], { env });
  const { name, events } = await (await serveStore(t, env.BACKUP)).get(`profiles/${id}`);
  assert.deepEqual([name, events[0].weight], ["saved", 5]);
});

test("root changes a store as its owner", { skip: rootUser.skip }, () => {
  const store = newStore();
  hearthOk(["token", "create", "--store", store, "first"], ordinaryUser.options);
  rmSync(join(store, "catalogue.db"));
  hearthOk(["token", "create", "--store", store, "second"]);
  assert.equal(statSync(join(store, "catalogue.db")).uid, ordinaryUser.options.uid);
});
