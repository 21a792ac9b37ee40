// No upload, slow client or heavy query takes a team server from everybody else.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { FREE_PORT } from "../support/api.js";
import { hearthPath, projectRoot, sleep, start, until } from "../support/hearth.js";
import { dial, head, metricsOf } from "../support/operating.js";
import { newStore, serveStore } from "../support/team.js";

const upload = (body) => ({ method: "POST", body });
const announce = (team, ...headers) =>
  dial(team.origin, head(team, "POST /api/v1/profiles", "Connection: close", ...headers));
const firstWords = (socket) => until(() => socket.heard, "a reply").finally(() => socket.destroy());
const reaches = (team, series, wanted) =>
  until(async () => wanted((await metricsOf(team))[series]), `${series} to change`);
const stacks = (count, width) =>
  Array.from({ length: count }, (_, i) => `main;${`${i}`.padStart(width, "f")} 1\n`).join("");

test("an upload that is too large, or has no room, is refused before its body", async (t) => {
  const flags = ["--max-upload", "100K", "--upload-space", "150K", "--quota", "120K"];
  const team = await serveStore(t, newStore(), flags);
  assert.match(await firstWords(announce(team, "Content-Length: 102401")), /^\S+ 413 /);
  const { error } = await team.expect(413, "profiles", upload(Buffer.alloc(20 << 20)));
  assert.match(error, /100 KiB.*--max-upload/);
  const chunked = announce(team, "Transfer-Encoding: chunked");
  chunked.write(`20000\r\n${"x".repeat(0x20000)}\r\n0\r\n\r\n`);
  assert.match(await chunked.ended, /^\S+ 413 /);

  const first = announce(team, "Content-Length: 100000");
  first.write(Buffer.alloc(99000));
  await reaches(team, "hearth_upload_space_used_bytes", (bytes) => bytes === 99000);
  assert.match(
    await firstWords(announce(team, "Content-Length: 60000")),
    /^\S+ 503 .*Retry-After/s,
  );
  await team.add("a 1\n");
  first.destroy();
  await reaches(team, "hearth_upload_space_used_bytes", (bytes) => bytes === 0);
});

test("slow uploads that declare a large size take only the space that they use", async (t) => {
  const team = await serveStore(t, newStore(), ["--max-upload", "100K", "--upload-space", "150K"]);
  const slow = [1, 2, 3].map(() => announce(team, "Content-Length: 102400"));
  for (const socket of slow) socket.write("x");
  await reaches(team, "hearth_upload_space_used_bytes", (bytes) => bytes === 3);
  await team.add(stacks(1000, 80));

  slow[0].write(Buffer.alloc(99999));
  await reaches(team, "hearth_upload_space_used_bytes", (bytes) => bytes === 100002);
  slow[1].write(Buffer.alloc(102399));
  assert.match(await slow[1].ended, /^\S+ 503 .*Retry-After.*upload space/s);
  for (const socket of slow) socket.destroy();
  await reaches(team, "hearth_upload_space_used_bytes", (bytes) => bytes === 0);
});

test("a full quota refuses before the body, unless it may be a duplicate", async (t) => {
  const team = await serveStore(t, newStore(), ["--quota", "0.5K"]);
  const body = "main;work 1\n".repeat(40);
  const id = await team.add(body);
  const longer = announce(team, `Content-Length: ${body.length + 1}`);
  assert.match(await firstWords(longer), /^\S+ 507 /);
  assert.equal(await team.add(body), id);
  const kept = await (await team.send(`profiles/${id}/file`)).arrayBuffer();
  assert.equal(await team.add(kept), id);
  await team.expect(507, "profiles", upload(body.replace("work", "rest")));
});

test("a file that takes too much memory or time gets 413", async (t) => {
  const team = await serveStore(t, newStore(), ["--upload-memory", "128M"]);
  const member = (i) => Buffer.concat([gzipSync(`${i}`), filler]);
  const filler = gzipSync(`${stacks(2000, 200).replaceAll(/[;\s]/g, "_")} 1\n`);
  const bomb = Buffer.concat(Array.from({ length: 400 }, (_, i) => member(i)));
  assert.match((await team.expect(413, "profiles", upload(bomb))).error, /more than .*128 MiB/);
  await team.add("a 1\n");

  const hasty = await serveStore(t, newStore(), ["--upload-time", "1ms"]);
  assert.match((await hasty.expect(413, "profiles", upload(bomb))).error, /longer than the 1.* ms/);
  assert.equal((await hasty.get("profiles")).total, 0);
});

test("clients that stall or trickle are cut off, and a steady one is not", async (t) => {
  const team = await serveStore(t, newStore(), ["--timeout", "500ms"]);
  const silent = dial(team.origin);
  const inHeaders = dial(team.origin, "GET / HTTP/1.1\r\nX: ");
  const inBody = announce(team, "Content-Length: 100000");
  const endless = dial(
    team.origin,
    "POST /api/v1/login HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n",
  );
  const piece = "main;work 1\n".repeat(100);
  const steady = announce(team, `Content-Length: ${piece.length * 22}`);
  const trickling = setInterval(() => {
    for (const socket of [inHeaders, inBody]) socket.write("x");
    endless.write(`1000\r\n${"x".repeat(0x1000)}\r\n`);
  }, 20);
  t.after(() => clearInterval(trickling));
  for (let sent = 0; sent < 22; sent++, await sleep(50)) steady.write(piece);
  assert.match(await steady.ended, /^\S+ 201 /);
  for (const socket of [silent, inHeaders, inBody, endless]) assert.equal(await socket.ended, "");
  await team.server.waitFor("stderr", /path=\/api\/v1\/profiles status=408/);
});

test("a client that stops reading its reply is cut off", async (t) => {
  const team = await serveStore(t, newStore(), ["--timeout", "300ms"]);
  const root = "r".repeat(20_000);
  const id = await team.add(gzipSync(stacks(1000, 4).replaceAll("main", root)));
  const reader = dial(team.origin, head(team, `GET /api/v1/profiles/${id}/export/folded`)).pause();
  await team.server.waitFor("stderr", /export\/folded status=200/);
  assert.ok((await reader.resume().ended).length < 1000 * root.length);
});

test("replies that wait for their clients share a space, of which links get half", async (t) => {
  const team = await serveStore(t, newStore(), ["--download-space", "48M"]);
  const wide = (count) => gzipSync(stacks(count, 4).replaceAll("main", "r".repeat(20_000)));
  const id = await team.add(wide(1000));
  const linkTo = async (profile) =>
    new URL((await team.expect(201, `profiles/${profile}/shares`, { method: "POST" })).url)
      .pathname;
  const link = await linkTo(id);
  const ask = (path) => dial(team.origin, head(team, `GET ${path}export/folded`));
  const used = "hearth_download_space_used_bytes";

  const stalled = [ask(link).pause()];
  await reaches(team, used, (bytes) => bytes > 18.9e6);
  assert.match(await firstWords(ask(link)), /^\S+ 503 .*Retry-After/s);
  stalled.push(ask(`/api/v1/profiles/${id}/`).pause());
  await reaches(team, used, (bytes) => bytes > 37.8e6);
  assert.match(await firstWords(ask(`/api/v1/profiles/${id}/`)), /^\S+ 503 /);
  assert.equal((await fetch(`${team.origin}${link}flame`)).status, 200);
  for (const socket of stalled) socket.destroy();
  await reaches(team, used, (bytes) => bytes === 0);

  const larger = `${team.origin}${await linkTo(await team.add(wide(1400)))}export/folded`;
  const refusal = await fetch(larger, { headers: { "accept-encoding": "identity" } });
  assert.equal(refusal.status, 507);
  assert.match((await refusal.json()).error, /24.* MiB.*--download-space/);
  assert.match(await firstWords(ask(link)), /^\S+ 200 /);
});

test("connections without a token give way when there are too many", async (t) => {
  const args = ["serve", ...FREE_PORT, "--store", newStore(), "--timeout", "1h"];
  const server = start("prlimit", ["--nofile=128", hearthPath, ...args]);
  t.after(() => server.stop("SIGKILL"));
  const [, origin, token] = await server.waitFor("stdout", /^(\S+)\/#token=(\S+)\n/);
  const begin = head({ token }, "POST /api/v1/profiles", "Connection: close", "Content-Length: 4");
  const early = dial(origin, `${begin}a `);
  const crowd = Array.from({ length: 150 }, (_, i) =>
    dial(origin, i % 2 ? "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n" : "GET /"),
  );
  assert.match(await dial(origin, `${begin}b 1\n`).ended, /^\S+ 201 /);
  early.write("1\n");
  assert.match(await early.ended, /^\S+ 201 /);
  await until(() => crowd.filter((socket) => socket.closed).length > 100, "most to be cut off");
});

test("the list, views and comparisons give up on a pattern that explodes", async (t) => {
  const team = await serveStore(t, newStore());
  const recording = readFileSync(join(projectRoot, "tests/fixtures/version1.hearth"));
  const id = await team.add(recording);
  const search = `regex=1&search=${encodeURIComponent("(?:.??.??.??.??.??.??){40}\\b\\B")}`;
  const views = ["flame?", "tree?", "report?", "report.csv?", "timeline?", "chart?"];
  const waits = await team.add(
    readFileSync(join(projectRoot, "tests/fixtures/version1-wall.hearth")),
  );
  views.push("diff?base-time=0,&", "diff-flame?base-time=0,&");
  const paths = [
    "profiles?",
    ...["diff", "diff/flame"].map((route) => `${route}?base=${id}&new=${id}&`),
    ...["sched", "timechart"].map((view) => `profiles/${waits}/${view}?`),
  ];
  for (const path of [...paths, ...views.map((view) => `profiles/${id}/${view}`)]) {
    assert.match((await team.expect(400, path + search)).error, /takes too long/, path);
  }
});

test("heavy queries take turns, light ones pass them, and those left behind are dropped", async (t) => {
  const team = await serveStore(t, newStore());
  const [light, heavy] = [
    await team.add("a 1\n"),
    await team.add(`${"a".repeat(100_000)} 9\n${stacks(30_000, 150)}`),
  ];
  // No place in the long name takes many steps, but all of them together take minutes.
  const search = `regex=1&search=${encodeURIComponent("(?:a|b){0,150}(?:a|c){0,150}\\W")}`;
  const ask = () => dial(team.origin, head(team, `GET /api/v1/profiles/${heavy}/flame?${search}`));
  const first = ask();
  await reaches(team, 'hearth_work_running{lane="medium"}', (count) => count === 1);
  const others = Array.from({ length: 29 }, ask);
  await reaches(team, 'hearth_work_waiting{lane="medium"}', (count) => count >= 22);

  await team.get(`profiles/${light}/flame`);
  await team.get("profiles?search=a");
  assert.equal(first.heard, "");
  for (const socket of others) socket.destroy();
  await reaches(team, 'hearth_work_dropped_total{lane="medium"}', (count) => count >= 22);
  await until(() => /takes too long/.test(first.heard), "the search to give up");
  await team.get(`profiles/${heavy}/flame`);
});
