// Passwords, arguments, kernel addresses and tokens stay where they belong.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { serve, serveFile, startRun } from "../support/api.js";
import { hearth, hearthOk, lacks, projectRoot, scratch, sleep } from "../support/hearth.js";
import { save, summaryOf } from "../support/imports.js";
import { chunksOf, everythingBelow } from "../support/leaks.js";
import { FEATURE, PerfWriter } from "../support/perf_writer.js";
import { client, clientEnv, configured, mock } from "../support/pushing.js";
import { bearer, newToken, share } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";

const skip = lacks("zstd");
const OLD_STORE = join(projectRoot, "tests/fixtures/store1-credentials");
const OLD_ID = "a09071e83bc7a602";
const OLD_LINK = "s/aee504993c3c0971541ce0b719f587a8/";
const OLD_FILE = join(OLD_STORE, `profiles/${OLD_ID}.hearth`);
const MASKED = "./spin --customer acme --password=***";

const json = async (url) => (await fetch(url)).json();
const everything = (url, init) => everythingBelow(url, { readHearth: chunksOf, init });
const chunksIn = (path) => chunksOf(readFileSync(path));

/** A pprof profile of one sample, at an address that has no name. */
function pprofAt(address, comment = "") {
  const varint = (n) => (n < 128n ? [Number(n)] : [Number(n & 127n) | 128, ...varint(n >> 7n)]);
  const number = (field, n) => [field << 3, ...varint(BigInt(n))];
  const message = (field, bytes) => [(field << 3) | 2, bytes.length, ...bytes];
  return Buffer.from([
    ...message(1, [...number(1, 1), ...number(2, 2)]),
    ...message(2, [...number(1, 1), ...number(2, 5)]),
    ...message(4, [...number(1, 1), ...number(3, address)]),
    ...["", "samples", "count", comment].flatMap((text) => message(6, [...Buffer.from(text)])),
  ]);
}

test("a recording masks credentials, and the command still gets them", { skip }, () => {
  const file = join(scratch(), "a.hearth");
  const command = ["sh", "-c", 'echo "$1"', "--password", "hunter2 o'clock", "-v"];
  const recorded = hearthOk(["record", "-o", file, ...command]);
  assert.equal(recorded.stdout, "hunter2 o'clock\n");
  assert.equal(summaryOf(file).facts.command, `sh -c 'echo "$1"' --password '***' -v`);
  assert.doesNotMatch(chunksIn(file) + recorded.stderr, /hunter2|o'clock/);
  for (const flags of [[], ["--json"]]) {
    const { stdout, stderr } = hearthOk(["stat", ...flags, "true", ...command.slice(3)]);
    assert.doesNotMatch(stdout + stderr, /hunter2|o'clock/);
    if (!flags.length) assert.match(stderr, /'true --password \*\*\* -v'/);
  }
});

test("older files and other tools' files are masked as they are read", { skip }, async (t) => {
  assert.match(chunksIn(OLD_FILE), /hunter2/);
  const perf = new PerfWriter({ events: [{}] });
  const words = ["perf", "record", "--", "app", "--token", "a hunter2", "-v"];
  perf.feature(FEATURE.CMDLINE, perf.u32(words.length), words.map(perf.text));
  const sample = "app 1 1.0: cycles:\n\t1 work (app)\n\n";
  for (const [input, command] of [
    [OLD_FILE, MASKED],
    [save(perf.file(perf.sample([0x1000]))), "app --token *** -v"],
    [save(`# cmdline : mysql -phunter2 db\n${sample}`), "mysql -p*** db"],
    [save(`$ perf record app --secret=hunter2 -v\n\n${sample}`), undefined],
    [save(pprofAt(1n, "app --token hunter2")), undefined],
    [save('process 7:"python a.py --token hunter2";work (a.py:1) 3\n'), undefined],
  ]) {
    const copy = join(scratch(), "copy.hearth");
    const { stderr } = hearthOk(["import", input, "-o", copy]);
    assert.equal(summaryOf(copy).facts.command, command);
    assert.match(chunksIn(copy), /\*\*\*/);
    assert.doesNotMatch(chunksIn(copy) + stderr, /hunter2/);
  }
  const older = await mock(t, (_, response) => response.end(readFileSync(OLD_FILE)));
  const pulled = join(scratch(), "pulled.hearth");
  await client(["pull", `${older.origin}/a.hearth`, "-o", pulled]);
  assert.doesNotMatch(chunksIn(pulled), /hunter2/);
});

test("an older store gives no credential to any reader, search or link", { skip }, async (t) => {
  const store = newStore();
  cpSync(OLD_STORE, store, { recursive: true });
  const team = await serveStore(t, store);
  const [entry] = (await team.get("profiles")).profiles;
  assert.deepEqual(
    [entry.name, entry.notes, entry.command, entry.labels],
    [
      "spin --password=***",
      "It's slow with --token *** too",
      MASKED,
      { command: MASKED, db: "postgres://me:***@db/shop", host: "vm" },
    ],
  );
  assert.equal((await team.get("profiles?search=hunter")).total, 0);
  assert.equal((await team.get("profiles?search=acme")).total, 1);
  const api = `${team.origin}/api/v1/profiles/${OLD_ID}/`;
  const asReader = await everything(api, { headers: bearer(team.token) });
  assert.ok(asReader.includes(MASKED));
  assert.doesNotMatch(asReader, /hunter2/);

  const link = `${team.origin}/${OLD_LINK}`;
  const { facts, name, events } = await json(`${link}summary`);
  assert.deepEqual([facts.command, name, events[0].samples], ["./spin", "Shared profile", 23]);
  assert.doesNotMatch(await everything(link), /hunter2|acme|password/);

  const body = JSON.stringify({ notes: "API_KEY=hunter2", labels: { a: "x --token hunter2" } });
  const edited = await team.expect(200, `profiles/${OLD_ID}`, { method: "PATCH", body });
  assert.deepEqual([edited.notes, edited.labels.a], ["API_KEY=***", "x --token ***"]);
});

test("push says what goes out, and keeps arguments back as it is told", { skip }, async (t) => {
  const store = newStore();
  const team = await serveStore(t, store);
  const env = { HEARTH_SERVER: team.origin, HEARTH_TOKEN: team.token };
  const push = (...flags) => client(["push", OLD_FILE, ...flags], env);
  const commandAt = async ({ stdout }) => (await json(`${stdout.trim()}summary`)).facts.command;

  const usual = await push("--share");
  assert.ok(usual.stderr.includes(`leaves out its arguments):\n  ${MASKED}\n`), usual.stderr);
  assert.match(usual.stderr, /host name vm\n.*without the command's arguments/s);
  assert.equal(await commandAt(usual), "./spin");
  assert.equal(await commandAt(await push("--share", "--show-arguments")), MASKED);
  for (const flags of [[], ["--share", "--no-commands"], ["--share", "--omit", "commands"]])
    assert.equal((await push("--show-arguments", ...flags)).status, 2);

  const recording = ["record", "-o", join(scratch(), "a.hearth"), "--push", "--no-commands"];
  for (const [{ stdout, stderr }, program] of [
    [await push("--no-commands"), "./spin"],
    [await client([...recording, "true", "acme"], env), "true"],
  ]) {
    const [, id] = /\/p\/(\w+)\/\n$/.exec(stdout);
    assert.match(stderr, /includes no arguments/);
    assert.equal((await team.get(`profiles/${id}`)).labels.command, program);
    assert.doesNotMatch(chunksIn(join(store, `profiles/${id}.hearth`)), /acme/);
  }
});

const speedscopeOf = (frames) =>
  JSON.stringify({
    $schema: "https://www.speedscope.app/file-format-schema.json",
    shared: { frames },
    profiles: [{ type: "sampled", unit: "none", samples: [[0, 1]], weights: [1] }],
  });

test("a link shows no kernel address, whatever format brought it", { skip }, async (t) => {
  const team = await serveStore(t, newStore());
  const [a, b] = ["ffffffffa16d8b61", "ffff800010a16d80"];
  for (const [input, frames] of [
    [`app 1 1.0: 250000 cpu-clock: \n\t${a}\n\t${b}\n\t    7fa02fcf3217\n\n`, 2],
    [`app 1 1.0: mem:0x${b}: \n\t${a} [unknown] ([kernel.kallsyms])\n\t1 main (app)\n\n`, 0],
    [`app-ff0123456789abcd;0x${a}_[k];${b.toUpperCase()} 3\n`, 2],
    [speedscopeOf([{ name: `0x${a}` }, { name: `vmlinux+0x${b}`, file: a }]), 2],
    [pprofAt(BigInt(`0x${a}`)), 1],
  ]) {
    const id = await team.add(input);
    const { url } = await share(team.send, `profiles/${id}/shares`);
    const all = await everything(url);
    assert.doesNotMatch(all, /a16d8b61|10a16d80|184467440721\d{8}|184466033365\d{8}/i);
    const folded = await (await fetch(`${url}export/folded`)).text();
    assert.equal(new Set(folded.match(/pointer#\d/g)).size, frames, folded);
    assert.equal(folded.includes("ff0123456789abcd"), input.includes("ff0123456789abcd"));
  }
});

test("without source, no regular expression or data: URL names a function", { skip }, async (t) => {
  const store = newStore();
  const team = await serveStore(t, store);
  const url = "data:text/javascript,export function f(){ /* MARK */ return 1 /MARK }";
  const perfScript = (names) =>
    `node 1 1.0: cycles:\n${names.map((name, i) => `\t${i + 1} ${name} (/tmp/perf-1.map)\n`).join("")}\n`;
  const calls = [["(root)"], ["RegExp: ^MARK$"], ["f", url], ["", url]];
  const nodes = calls.map(([functionName, url = ""], i) => ({
    id: i + 1,
    callFrame: { functionName, url, lineNumber: 0, columnNumber: i },
    hitCount: i,
    children: i < 3 ? [i + 2] : [],
  }));
  for (const [input, stack] of [
    [
      perfScript(["RegExp:a MARK.b(c)", "RegExp.> src: 'MARK' flags: 'g'", "RegExp::MARK"]),
      /(;\[regular expression #\d\]){3} /,
    ],
    [perfScript([`JS:*f ${url}:1:20`, `JS:~ ${url}:1:9`]), /\(anonymous\) \[data: URL #\d\];f /],
    [JSON.stringify({ nodes }), /\[regular expression #1\];f \[data: URL #1\];\(anonymous\)/],
    [speedscopeOf([{ name: "RegExp: MARK" }, { name: "f", file: url }]), /#1\];f \[data: URL/],
    ["RegExp::compile;node`RegExp:MARK 1\n", /^RegExp::compile;\[regular expression #1\] 1/],
  ]) {
    const path = `profiles/${await team.add(input)}/shares`;
    assert.match(await everything((await share(team.send, path)).url), /MARK/);
    const link = await share(team.send, path, { omit: ["source"] });
    assert.doesNotMatch(await everything(link.url), /MARK/);
    assert.match(await (await fetch(`${link.url}export/folded`)).text(), stack);
  }
  const env = { HEARTH_SERVER: team.origin, HEARTH_TOKEN: team.token };
  const pushed = await client(["push", save("RegExp:MARK 2\n"), "--no-source", "--json"], env);
  const { id } = JSON.parse(pushed.stdout);
  assert.doesNotMatch(chunksIn(join(store, `profiles/${id}.hearth`)), /MARK/);
});

test("a link shows only the program in py-spy's frames", async (t) => {
  const api = await serveFile(t, save('process 7:"python a.py acme";work (a.py:1) 3\n'));
  const { url } = await share(api.send, "shares");
  assert.match(await (await fetch(`${url}export/folded`)).text(), /^process 7:"python";work/);
  assert.doesNotMatch(await everythingBelow(url), /acme/);
});

test("serve and run never print HEARTH_TOKEN", async (t) => {
  const named = `hearth_${"a1".repeat(16)}`;
  const config = configured("server = https://hearth.example.com\n").env;
  const statusOf = async (url, token) =>
    (await fetch(`${new URL(url).origin}/api/v1/session`, { headers: bearer(token) })).status;
  for (const [token, env, flags, status] of [
    [named, {}, [OLD_FILE], 401],
    [named, {}, ["--store", newStore()], 401],
    ["teamwords", {}, [OLD_FILE], 200],
    ["teamwords", {}, ["--store", newStore()], 200],
    ["teamwords", { HEARTH_SERVER: "https://hearth.example.com" }, [OLD_FILE], 200],
    ["teamwords", config, [OLD_FILE], 200],
  ]) {
    const server = await serve(flags, { env: clientEnv({ ...env, HEARTH_TOKEN: token }) });
    t.after(() => server.stop());
    assert.equal(await statusOf(server.url, server.url.split("#token=")[1]), 200);
    assert.equal(await statusOf(server.url, token), status);
    assert.ok(!(server.stdout + server.stderr).includes(token));
  }
  const env = clientEnv({ HEARTH_TOKEN: named });
  const { run, get } = await startRun(t, ["true"], { cwd: scratch(), env });
  await get();
  assert.ok(!(run.stdout + run.stderr).includes(named));
});

test("the access log is never appended to a profile", () => {
  const [recorded, folded] = [save(readFileSync(OLD_FILE)), save("a 1\n")];
  for (const [log, ...served] of [
    [recorded, folded],
    [folded, folded],
    [folded, "-i", folded],
  ]) {
    const { status, stderr } = hearth(["serve", "--listen", "0", "--access-log", log, ...served]);
    assert.equal(status, 2);
    assert.match(stderr, /--access-log \S+ is a profile; give the log another name/);
  }
});

test("a link promises no more than --retention allows", async (t) => {
  const DAY = 86400;
  const team = await serveStore(t, newStore(), ["--retention", "2d"]);
  const id = await team.add("a 1\n");
  const { added_unix, kept_until_unix } = await team.get(`profiles/${id}`);
  assert.equal(kept_until_unix, added_unix + 2 * DAY);
  const links = [];
  for (const expires_in of [undefined, 30 * DAY, DAY])
    links.push(await share(team.send, `profiles/${id}/shares`, { expires_in }));
  const ends = (terms) => terms.map((each) => each.ends_with_profile && each.expires_unix);
  const onPage = async () => (await json(`${links[0].url}summary`)).share;
  for (const terms of [links, (await team.get("shares")).shares])
    assert.deepEqual(ends(terms), [kept_until_unix, kept_until_unix, false]);
  assert.equal((await onPage()).expires_unix, kept_until_unix);

  const env = { HEARTH_SERVER: team.origin, HEARTH_TOKEN: team.token };
  const { stderr } = await client(["push", OLD_FILE, "--share", "--expires", "30d"], env);
  assert.match(stderr, /until \d{4}-\d\d-\d\d .*, when the server deletes it/);

  await team.expect(200, `profiles/${id}`, { method: "PATCH", body: '{"labels":{"keep":"1"}}' });
  assert.equal((await onPage()).expires_unix, null);
});

test("two people's uploads of the same bytes have nothing in common", async (t) => {
  const store = newStore();
  const team = await serveStore(t, store, ["--retention", "1d"]);
  const [ana, bo] = ["ana", "bo"].map((name) => bearer(newToken(store, name, "write")));
  const upload = (headers, name) =>
    team.expect(201, `profiles?name=${name}`, { method: "POST", body: "a 1\n", headers });
  const [hers, his] = [await upload(ana, "hers"), await upload(bo, "his")];
  assert.deepEqual([his.id === hers.id, his.existed], [false, false]);
  const link = await share(team.send, `profiles/${his.id}/shares`, {}, { headers: bo });

  const clock = async ({ id }) => (await team.get(`profiles/${id}`)).kept_until_unix;
  const before = [await clock(hers), await clock(his)];
  await sleep(1100); // the clock counts whole seconds
  assert.deepEqual(await upload(ana, "again"), { ...hers, existed: true });
  assert.deepEqual([(await clock(hers)) > before[0], await clock(his)], [true, before[1]]);

  const removed = await team.send(`profiles/${hers.id}`, { method: "DELETE", headers: ana });
  assert.equal(removed.status, 204);
  const { name, events } = await json(`${link.url}summary`);
  assert.deepEqual([name, events[0].weight], ["his", 1]);
});
