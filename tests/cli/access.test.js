// Every route, with every kind of credential.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import test from "node:test";
import { bundlesOf } from "../support/api.js";
import { hearthOk, projectRoot, until } from "../support/hearth.js";
import { freePort } from "../support/operating.js";
import { bearer, newToken, sendRaw, share } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";

const ADMINS = ["admin", "owner"];
const AUTHOR = ["write", ...ADMINS];
const WRITERS = ["another's write", ...AUTHOR];
const READERS = ["read", ...WRITERS];
const LINKS = ["live link", "other profile's link", "comparison's link"];
const STRANGERS = ["none", "wrong", "revoked", "expired link", "revoked link"];
const ANYONE = [...READERS, ...LINKS, ...STRANGERS];

const MARKER = "marker_of_the_profile";

// Who gets through, and to what status. With `shows`, the reply has the profile's marker.
const ROUTES = {
  "GET /": { who: ANYONE },
  "GET /explore": { who: ANYONE },
  "GET /p/{id}/": { who: ANYONE },
  "GET /p/{id}": { who: ANYONE, status: 308 },
  "GET /static/{...}": { who: ANYONE },
  "GET /healthz": { who: ANYONE },
  "GET /metrics": { who: ADMINS },
  "POST /api/v1/login": { who: ANYONE, status: 400 },
  "GET /api/v1/session": { who: READERS },
  "GET /api/v1/profiles": { who: READERS, shows: true },
  "POST /api/v1/profiles": { who: WRITERS, status: 201, body: "uploaded 1\n" },
  "GET /api/v1/profiles/{id}": { who: READERS, shows: true },
  "PATCH /api/v1/profiles/{id}": { who: AUTHOR, body: '{"notes": "seen"}', shows: true },
  "DELETE /api/v1/profiles/{id}": { who: AUTHOR, status: 204, usesUp: "id" },
  "POST /api/v1/profiles/{id}/stop": { who: ADMINS, status: 409 },
  "GET /api/v1/profiles/{id}/shares": { who: WRITERS },
  "POST /api/v1/profiles/{id}/shares": { who: WRITERS, status: 201 },
  "GET /api/v1/profiles/{id}/file": { who: READERS, shows: true },
  "GET /api/v1/profiles/{id}/{view}": { who: READERS, shows: true },
  "GET /api/v1/profiles/{id}/export/{format}": { who: READERS, shows: true },
  "GET /api/v1/diff": { who: READERS, query: "?base={id}&new={id}" },
  "GET /api/v1/diff/flame": { who: READERS, query: "?base={id}&new={id}" },
  "GET /api/v1/diff/source": {
    who: READERS,
    query: `?base={id}&new={id}&function=${MARKER}`,
    shows: true,
  },
  "POST /api/v1/segments": { who: WRITERS, status: 400, body: "no_segment 1\n" },
  "POST /api/v1/merges": { who: READERS, status: 201, body: "{}" },
  "GET /api/v1/history": { who: READERS },
  "GET /api/v1/history/series": { who: READERS },
  "GET /api/v1/history/labels": { who: READERS },
  "POST /api/v1/history/roll-up": { who: ADMINS },
  "POST /ingest": { who: WRITERS, query: "?name=app", body: "ingested 1\n" },
  "GET /api/v1/shares": { who: WRITERS },
  "DELETE /api/v1/shares/{share}": { who: AUTHOR, status: 204, usesUp: "share" },
  "GET /s/{secret}/": { who: LINKS },
  "GET /s/{secret}": { who: ANYONE },
  "GET /s/{secret}/static/{...}": { who: ANYONE },
  "GET /s/{secret}/summary": { who: LINKS, shows: true },
  "GET /s/{secret}/file": { who: LINKS, shows: true },
  "GET /s/{secret}/comparison": { who: ["comparison's link"], shows: true },
  "GET /s/{secret}/comparison/flame": { who: ["comparison's link"], shows: true },
  "GET /s/{secret}/comparison/source": {
    who: ["comparison's link"],
    query: `?function=${MARKER}`,
    shows: true,
  },
  "GET /s/{secret}/{view}": { who: LINKS, shows: true },
  "GET /s/{secret}/export/{format}": { who: LINKS, shows: true, cors: true },
  "OPTIONS /s/{secret}/export/{format}": { who: ANYONE, status: 204, cors: true },
};

test("each route of the server has a row here", () => {
  const source = readFileSync(join(projectRoot, "server/routes/routes.c"), "utf8");
  const [, table] = /struct route routes\[\] = \{(.*?)\n\};/s.exec(source);
  const routes = Array.from(table.matchAll(/\{\s*"(\w+)",\s*"(.*?)"/g), ([, a, b]) => `${a} ${b}`);
  assert.equal(routes.length, table.match(/^ {4}[^\s/]/gm).length, "a row was not understood");
  assert.deepEqual(routes.sort(), Object.keys(ROUTES).sort());
});

/** A server whose profile and links the token `write` made, with a secret of each kind. */
async function setUp(t) {
  const store = newStore();
  const team = await serveStore(t, store);
  const secrets = { none: "none", wrong: "0".repeat(32), owner: team.token };
  for (const role of ["read", "write", "admin"]) secrets[role] = newToken(store, role, role);
  secrets["another's write"] = newToken(store, "another", "write");
  secrets.revoked = newToken(store, "revoked", "admin");

  const headers = bearer(secrets.write);
  let count = 0;
  const add = async (name) => {
    const init = { method: "POST", body: `${name} ${++count}\n`, headers };
    return (await team.expect(201, `profiles?name=${name}`, init)).id;
  };
  const link = (id, terms) => share(team.send, `profiles/${id}/shares`, terms, { headers });
  const id = await add(MARKER);
  const expiring = await link(id, { expires_in: 1 });
  const revoked = await link(id);
  secrets["expired link"] = expiring.secret;
  secrets["revoked link"] = revoked.secret;
  secrets["live link"] = (await link(id)).secret;
  secrets["other profile's link"] = (await link(await add("other"))).secret;
  secrets["comparison's link"] = (await link(id, { base: await add("before") })).secret;

  await team.expect(200, "session", { headers: bearer(secrets.revoked) });
  hearthOk(["token", "revoke", "revoked", "--store", store]);
  assert.equal((await fetch(`${revoked.url}summary`)).status, 200);
  await team.send(`shares/${revoked.id}`, { method: "DELETE" });
  await until(() => Date.now() / 1000 > expiring.expires_unix + 0.05, "the link to expire");

  const spare = { id: () => add(MARKER), share: async () => (await link(id)).id };
  const { style } = await bundlesOf(team.origin);
  const values = { id, share: revoked.id, view: "report", format: "folded", "...": style };
  /** Sends the secret both as the token and, where the path takes one, as the link's. */
  function ask(route, who, { headers, ...more } = {}) {
    const [method, pattern] = route.split(" ");
    const all = { ...values, secret: secrets[who], ...more };
    const path = (pattern + (ROUTES[route].query ?? "")).replace(/\{(.*?)\}/g, (_, n) => all[n]);
    const sent = { ...(who !== "none" && bearer(secrets[who])), ...headers };
    return sendRaw(team.origin + path, { method, headers: sent, body: ROUTES[route].body });
  }
  return { ...team, store, id, secrets, ask, spare };
}

function refusalOf(route, who) {
  if (route.includes("{secret}")) return 404;
  return READERS.includes(who) ? 403 : 401;
}

const decoded = (route, text) =>
  route.endsWith("/file")
    ? hearthOk(["export", "-i", "-", "--format", "folded", "-o", "-"], {
        input: Buffer.from(text, "latin1"),
      }).stdout
    : text;

test("access", async (t) => {
  const { ask, spare, secrets, id, ...team } = await setUp(t);
  const as = (who) => ({ headers: bearer(secrets[who]) });

  await t.test("each credential gets what its role allows, and no more", async () => {
    for (const [route, row] of Object.entries(ROUTES)) {
      // Those who are refused come first, so a change that got through would fail the others.
      const refused = ANYONE.filter((who) => !row.who.includes(who));
      const target = {};
      for (const who of [...refused, ...row.who]) {
        if (row.usesUp) target[row.usesUp] ??= await spare[row.usesUp]();
        const { status, headers, text } = await ask(route, who, target);
        const [what, allowed] = [`${route} as ${who}`, row.who.includes(who)];
        assert.equal(status, allowed ? (row.status ?? 200) : refusalOf(route, who), what);
        assert.equal(headers["www-authenticate"], status === 401 ? "Bearer" : undefined, what);
        assert.equal(headers["access-control-allow-origin"], row.cors && "*", what);
        assert.equal(headers["referrer-policy"], "no-referrer", what);
        assert.ok(who === "none" || !JSON.stringify([headers, text]).includes(secrets[who]), what);
        if (!allowed || row.who === ANYONE) assert.ok(!text.includes(MARKER), what);
        else if (row.shows) {
          assert.equal(decoded(route, text).includes(MARKER), !who.startsWith("other"), what);
        }
        if (allowed) delete target[row.usesUp];
      }
    }
  });

  await t.test("another origin and a rebound name are refused, whatever they know", async () => {
    const rebound = `site.example:${new URL(team.origin).port}`;
    for (const [route, row] of Object.entries(ROUTES)) {
      const who = route.includes("{secret}") ? "comparison's link" : "owner";
      for (const headers of [
        { origin: "https://site.example" },
        { origin: "null" },
        { origin: "http://127.0.0.1:1", "sec-fetch-site": "same-site" },
        { host: rebound, origin: `http://${rebound}`, "sec-fetch-site": "same-origin" },
      ]) {
        const wanted = row.cors && !headers.host ? (row.status ?? 200) : 403;
        assert.equal((await ask(route, who, { headers })).status, wanted, route);
      }
    }
  });

  await t.test("revoked, expired and unknown links look the same, even to the owner", async () => {
    for (const route of Object.keys(ROUTES).filter((name) => name.includes("{secret}"))) {
      const unknown = await ask(route, "wrong");
      for (const dead of ["expired link", "revoked link"]) {
        assert.deepEqual(await ask(route, dead), unknown, route);
        assert.deepEqual(await ask(route, "owner", { secret: secrets[dead] }), unknown, route);
      }
    }
  });

  await t.test("without a token, a known ID looks like an unknown one", async () => {
    const unknown = "0123456789abcdef";
    for (const route of Object.keys(ROUTES).filter((name) => name.includes("{id}"))) {
      assert.equal(
        JSON.stringify(await ask(route, "none")).replaceAll(id, unknown),
        JSON.stringify(await ask(route, "none", { id: unknown })),
      );
    }
  });

  await t.test("a link can name no other profile", async () => {
    const link = `${team.origin}/s/${secrets["other profile's link"]}`;
    for (const path of ["diff", "diff-flame", "diff/flame", "report", "file", "export/folded"]) {
      for (const query of [`base=${id}`, `new=${id}`, `base=${id}&new=${id}`, `id=${id}`]) {
        assert.match(`${(await sendRaw(`${link}/${path}?${query}`)).status}`, /^40[04]$/, path);
      }
    }
    for (const path of ["..%2f..%2fapi/v1/profiles", "api/v1/profiles", "shares", "stop"]) {
      assert.equal((await sendRaw(`${link}/${path}`)).status, 404, path);
    }
  });

  await t.test("tokens are known by name, and only an admin sees others' links", async () => {
    const server = { lasting: true, local_only: true, max_upload_bytes: 2 ** 31 };
    const session = { name: "another", role: "write", ...server };
    assert.deepEqual(await team.expect(200, "session", as("another's write")), session);
    assert.deepEqual(await team.get("session"), { ...session, name: "", role: "admin" });
    assert.equal((await team.get(`profiles/${id}`)).added_by, "write");
    for (const path of ["shares", `profiles/${id}/shares`]) {
      const makers = async (who) =>
        new Set((await team.expect(200, path, as(who))).shares.map((link) => link.created_by));
      assert.deepEqual(await makers("another's write"), new Set(["another"]));
      assert.deepEqual(await makers("admin"), new Set(["write", "another", "admin", ""]));
    }
  });

  await t.test("an upload under way ends with its token", async () => {
    const headers = { ...as("write").headers, expect: "100-continue" };
    const sent = request(`${team.origin}/api/v1/profiles`, { method: "POST", headers });
    await new Promise((resolve) => sent.on("continue", resolve));
    hearthOk(["token", "revoke", "write", "--store", team.store]);
    const reply = await new Promise((resolve) => sent.on("response", resolve).end("late 1\n"));
    assert.equal(reply.resume().statusCode, 401);
  });
});

test("behind a proxy, the public origin is the server's own and no other is", async (t) => {
  const port = await freePort();
  const flags = ["--listen", `127.0.0.1:${port}`, "--public-url", "https://team.example/hearth/"];
  const { token } = await serveStore(t, newStore(), flags);
  for (const [headers, status] of [
    [{ origin: "https://team.example", host: "team.example" }, 200],
    [{ origin: "https://team.example" }, 200],
    [{ origin: "https://team.example:8443", host: "team.example" }, 403],
    [{ origin: "http://team.example", host: "team.example" }, 403],
    [{ origin: "https://site.example", host: "team.example" }, 403],
    [{ host: "site.example" }, 403],
  ]) {
    const reply = await sendRaw(`http://127.0.0.1:${port}/hearth/api/v1/session`, {
      headers: { ...bearer(token), ...headers },
    });
    assert.equal(reply.status, status, JSON.stringify(headers));
    if (status === 200) assert.equal(JSON.parse(reply.text).local_only, false);
  }
});
