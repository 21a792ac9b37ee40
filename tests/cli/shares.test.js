// Share links: what they give, what they leave out, and how long they last.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { serveFile, startRun } from "../support/api.js";
import { compile, hearth, hearthOk, scratch, until } from "../support/hearth.js";
import { everythingBelow, unpack } from "../support/leaks.js";
import { bearer, newToken, sendRaw, share } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";

const program = compile("hot_lines.c");
const ARGUMENT = "--customer=marker_of_the_command";
const file = join(scratch(), "marker_of_the_name.hearth");
hearthOk(["record", "-o", file, "--wall", program, "15", ARGUMENT]);

const json = async (url) => (await fetch(url)).json();

test("a link gives the same answers as the API, and nothing of the catalogue", async (t) => {
  const team = await serveStore(t, newStore());
  const id = await team.add(readFileSync(file), "name=slow&notes=own_notes&label=own_label=1");
  const link = await share(team.send, `profiles/${id}/shares`, { arguments: true });
  const bare = await share(team.send, `profiles/${id}/shares`, { omit: ["source", "code"] });
  assert.equal(link.url, `${team.origin}/s/${link.secret}/`);
  assert.deepEqual([link.expires_unix, link.omit, link.local_only], [null, [], true]);

  const whole = await team.get(`profiles/${id}`);
  const {
    id: _,
    notes,
    labels,
    revision,
    added_by,
    added_unix,
    added_order,
    merge,
    ...rest
  } = whole;
  const terms = { omit: [], arguments: true, expires_unix: null, ends_with_profile: false };
  assert.deepEqual(await json(`${link.url}summary`), { ...rest, share: terms });
  assert.doesNotMatch(await everythingBelow(link.url), new RegExp(`own_notes|own_label|${id}`));
  for (const path of ["flame", "report?group=srcline", "timeline", "sched", "export/folded"]) {
    const wanted = await (await team.send(`profiles/${id}/${path}`)).text();
    for (const { url } of [link, bare])
      assert.equal(await (await fetch(url + path)).text(), wanted);
  }
  const own = await team.send(`profiles/${id}/file`);
  assert.equal(own.headers.get("content-disposition"), 'attachment; filename="slow.hearth"');
  assert.equal(unpack(await own.arrayBuffer()), unpack(readFileSync(file)));
});

test("what a link leaves out is in no reply", async (t) => {
  const api = await serveFile(t, file);
  const { code } = await api.get("annotate?function=work");
  const { text } = code[0].instructions.find((row) => /\$0x\w+/.test(row.text ?? "$0x0"));
  const markers = {
    source: ["/* inlining */"],
    code: text ? [text] : [], // without a disassembler, no reply shows code
    commands: [ARGUMENT, "marker_of_the_name"],
  };
  for (const omit of [[], ["source"], ["code"], ["commands"], Object.keys(markers)]) {
    const link = await share(api.send, "shares", { omit, arguments: !omit.includes("commands") });
    const all = await everythingBelow(link.url);
    const { embedded, share: terms } = await json(`${link.url}summary`);
    assert.deepEqual(terms.omit, omit);
    assert.equal(embedded.code_bytes === 0, omit.includes("code"));
    for (const [part, texts] of Object.entries(markers)) {
      for (const marker of texts) {
        assert.equal(all.includes(marker), !omit.includes(part), `${marker} without ${omit}`);
      }
    }
  }
});

test("tracepoint fields lose kernel pointers always, and all with the commands", async (t) => {
  const script = join(scratch(), "script.txt");
  const event = (name, fields) => `app 1/1 [000] 1.000000: ${name}: ${fields}\n\t1 work (app)\n\n`;
  writeFileSync(
    script,
    "$ perf record ./app marker_above\n\n" +
      event("kmem:kfree", "ptr=0xffff888012345678") +
      event("sched:sched_process_exec", "filename=/bin/marker_of_exec"),
  );
  const api = await serveFile(t, script);
  assert.match(unpack(await (await api.send("file")).arrayBuffer()), /ffff888012345678/);
  const whole = await everythingBelow((await share(api.send, "shares", { arguments: true })).url);
  assert.doesNotMatch(await everythingBelow((await share(api.send, "shares")).url), /marker_above/);
  for (const kept of [/ptr=\[pointer#1\]/, /marker_of_exec/, /marker_above/]) {
    assert.match(whole, kept);
  }
  const bare = await everythingBelow((await share(api.send, "shares", { omit: ["commands"] })).url);
  assert.doesNotMatch(bare, /marker_/);
  assert.doesNotMatch(whole + bare, /ffff8880/);
});

test("links outlast a restart and a small cache, but not their profile", async (t) => {
  const store = newStore();
  const first = await serveStore(t, store);
  const id = await first.add(readFileSync(file), "name=slow");
  const link = await share(first.send, `profiles/${id}/shares`, { expires_in: 60, omit: ["code"] });
  const report = await json(`${link.url}report`);
  await first.server.stop();

  const team = await serveStore(t, store, ["--cache", "1K"]);
  const url = `${team.origin}/s/${link.secret}/`;
  const asked = Array.from({ length: 8 }, (_, i) =>
    i % 2 ? json(`${url}report`) : team.get(`profiles/${id}/report`),
  );
  for (const reply of await Promise.all(asked)) assert.deepEqual(reply, report);
  const { expires_unix } = link;
  const listed = { id: link.id, profile: id, name: "slow", created_by: "", omit: ["code"] };
  const terms = { arguments: false, ends_with_profile: false };
  assert.deepEqual(await team.get("shares"), {
    shares: [{ ...listed, ...terms, created_unix: expires_unix - 60, expires_unix }],
    total: 1,
  });
  await team.send(`profiles/${id}`, { method: "DELETE" });
  assert.deepEqual(await sendRaw(`${url}report`), await sendRaw(`${team.origin}/s/0/report`));
  assert.deepEqual(await team.get("shares"), { shares: [], total: 0 });
});

test("terms that are not understood make no link", async (t) => {
  const api = await serveFile(t, file);
  for (const body of [
    '{"omit": ["sources"]}',
    '{"omit": "source"}',
    '{"omits": ["source"]}',
    '{"omit": ["source"], "omit": []}',
    '{"arguments": "no"}',
    '{"arguments": true, "omit": ["commands"]}',
    '{"expires_in": 0}',
    '{"expires_in": "60"}',
    '{"expires_in": 9223372036854775807}',
    "[]",
    "{",
  ]) {
    assert.equal((await api.send("shares", { method: "POST", body })).status, 400, body);
  }
  assert.equal((await api.send("shares?omit=source", { method: "POST" })).status, 400);
  assert.deepEqual(await api.get("shares"), { shares: [], total: 0 });
});

test("a preflight lets a public page reach a private address", async (t) => {
  const { url } = await share((await serveFile(t, file)).send, "shares");
  const { headers } = await sendRaw(`${url}export/firefox`, {
    method: "OPTIONS",
    headers: { origin: "https://site.example", "access-control-request-private-network": "true" },
  });
  assert.equal(headers["access-control-allow-private-network"], "true");
  assert.match(headers["access-control-allow-methods"], /GET/);
  const refused = await fetch(`${url}export/firefox?time=never`);
  assert.deepEqual(
    [refused.status, refused.headers.get("access-control-allow-origin")],
    [400, "*"],
  );
});

test("a link follows a recording as it grows, and cannot stop it", async (t) => {
  const api = await startRun(t, [program, "60000", ARGUMENT], { cwd: scratch() });
  const { url } = await share(api.send, "shares", { omit: ["source", "commands"] });
  const summaryWhen = (wanted) =>
    until(async () => [await json(`${url}summary`)].find(wanted), `a summary where ${wanted}`);
  const first = await summaryWhen(({ events }) => events[0].samples);
  assert.deepEqual([first.live, first.can_stop, first.facts.command], [true, false, undefined]);
  await summaryWhen(({ events }) => events[0].samples > first.events[0].samples);
  assert.match(unpack(await (await fetch(`${url}file`)).arrayBuffer()), /import_incomplete/);
  assert.equal((await fetch(`${url}stop`, { method: "POST" })).status, 405);

  await api.send("stop", { method: "POST" });
  const { events, embedded } = await summaryWhen(({ finished }) => finished);
  assert.deepEqual(events, (await api.get()).events);
  assert.deepEqual([embedded.source_bytes, embedded.code_bytes > 0], [0, true]);
});

test("a token's links outlast it, until it is revoked with --links", async (t) => {
  const store = newStore();
  const team = await serveStore(t, store);
  const path = `profiles/${await team.add(readFileSync(file))}/shares`;
  const links = [await share(team.send, path)];
  for (const [name, count] of Object.entries({ old: 2, leaked: 1, unused: 0 })) {
    const headers = bearer(newToken(store, name, "write"));
    for (let i = 0; i < count; i++) links.push(await share(team.send, path, {}, { headers }));
  }
  const statuses = () => Promise.all(links.map(async ({ url }) => (await fetch(url)).status));
  const revoke = (...args) => hearth(["token", "revoke", "--store", store, ...args]).stderr;

  assert.match(revoke("unused"), /revoked unused, which has no share links/);
  assert.match(revoke("old"), /revoked old, but not its 2 share links; .* with --links/);
  assert.deepEqual(await statuses(), [200, 200, 200, 200]);
  assert.match(revoke("--links", "leaked"), /revoked leaked and its 1 share link\n/);
  assert.deepEqual(await statuses(), [200, 200, 200, 404]);
  assert.match(revoke("--links", "old"), /revoked the 2 share links that old left/);
  assert.deepEqual(await statuses(), [200, 404, 404, 404]);
  assert.match(revoke("--links", "old"), /no token is named old/);
});
