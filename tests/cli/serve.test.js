import assert from "node:assert/strict";
import { copyFileSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { gunzipSync } from "node:zlib";
import {
  hearth,
  hearthOk,
  hearthPath,
  NOBODY,
  projectRoot,
  rootUser,
  scratch,
  start,
  until,
} from "../support/hearth.js";
import { foldedStacks, oddThread, recordOddProfile, valuesOf } from "../support/odd_profile.js";

const { path, summary } = recordOddProfile();
const FREE_PORT = ["--listen", "127.0.0.1:0"];

/** Starts a server for the test. `send` sends the path as it is written, with the token. */
async function serve(t, args = [...FREE_PORT, path], options = {}) {
  const running = start(hearthPath, ["serve", ...args], options);
  t.after(() => running.stop());
  const url = new URL((await running.waitFor("stdout", /^(.*)\n/))[1]);
  const token = decodeURIComponent(url.hash.replace("#token=", ""));
  const send = (target, { method, body, headers = { authorization: `Bearer ${token}` } } = {}) =>
    new Promise((resolve, reject) => {
      const sent = request(url, { path: target, method, headers, agent: false }, async (reply) => {
        const bytes = Buffer.concat(await reply.toArray());
        const json = () => JSON.parse(bytes);
        resolve({ status: reply.statusCode, headers: reply.headers, bytes, json });
      });
      sent.on("error", reject).end(body);
    });
  const id = url.pathname.split("/")[2];
  return { running, url, token, send, id, api: `/api/v1/profiles/${id}` };
}

/** A stand-in for the browser. `opened()` gives the URL and environment it was started with. */
function fakeBrowser() {
  const folder = scratch();
  const [program, log] = [join(folder, "browser"), join(folder, "log")];
  const script = `#!/bin/sh\n{ echo "$1"; env; } > ${log}.new && mv ${log}.new ${log}\n`;
  writeFileSync(program, script, { mode: 0o755 });
  const opened = async () => {
    await until(() => existsSync(log), "the browser");
    const [url, ...environment] = readFileSync(log, "utf8").split("\n");
    return { url: new URL(url), environment: environment.join("\n"), uid: statSync(log).uid };
  };
  return { program, opened };
}

test("summary, flame, report and exports agree with the commands", async (t) => {
  const { send, api, id, url } = await serve(t);
  assert.match(url.href, /^http:\/\/127\.0\.0\.1:\d+\/p\/\w+\/#token=\w{32}$/);
  const { added_unix, added_order, revision, module_colors, ...served } = (await send(api)).json();
  assert.ok(Math.abs(added_unix - Date.now() / 1000) < 120);
  assert.deepEqual(served, {
    id,
    notes: "",
    labels: { command: summary.facts.command, host: summary.facts.host },
    added_by: "",
    name: "odd.hearth",
    temporary: false,
    live: false,
    can_stop: false,
    bytes: statSync(path).size,
    merge: false,
    ...summary,
  });

  const stacks = foldedStacks(path);
  const { rows } = (await send(`${api}/report?group=symbol&search=plain_work`)).json();
  const { self, total } = valuesOf(stacks, "plain_work");
  assert.deepEqual([rows.length, rows[0].self_weight, rows[0].total_weight], [1, self, total]);
  const flame = (await send(`${api}/flame?split=thread&search=plain_work`)).json();
  assert.deepEqual([flame.nodes.weight[0], flame.search.weight], [summary.events[0].weight, total]);
  assert.ok(flame.functions.name.some((name) => name.startsWith(oddThread.json)));

  for (const format of ["folded", "speedscope", "firefox"]) {
    const { bytes, headers } = await send(`${api}/export/${format}?comm=odd_names&value=samples`);
    const flags = ["--format", format, "--comm", "odd_names", "--value", "samples", "-o", "-"];
    const { stdout } = hearthOk(["export", "-i", path, ...flags], { encoding: "buffer" });
    assert.deepEqual(bytes, stdout, format);
    assert.match(headers["content-disposition"], new RegExp(`filename="odd\\.${format}`));
  }
});

test("replies are gzipped when accepted, but never twice", async (t) => {
  const { send, api, token } = await serve(t);
  const headers = { authorization: `Bearer ${token}`, "accept-encoding": "br, gzip" };
  for (const target of [`${api}/flame`, `${api}/export/folded`, `${api}/export/firefox`, "/"]) {
    const [plain, packed] = [await send(target), await send(target, { headers })];
    const encoded = !target.endsWith("firefox");
    assert.equal(packed.headers["content-encoding"], encoded ? "gzip" : undefined);
    assert.deepEqual(encoded ? gunzipSync(packed.bytes) : packed.bytes, plain.bytes);
  }
});

test("the viewer's files need no token and carry strict headers", async (t) => {
  const { send, id } = await serve(t);
  const page = (await send("/")).bytes.toString();
  const [style, script] = page.match(/static\/viewer-[0-9a-f]{16}\.\w+/g);
  const forEver = "public, max-age=31536000, immutable";
  for (const [target, type, caching, content] of [
    ["/", "text/html", "no-store", `"${script}"`],
    [`/p/${id}/`, "text/html", "no-store", `"../../${script}"`],
    [`/${script}`, "text/javascript", forEver, "function showProfilePage("],
    [`/${script}.map`, "application/json", forEver, '"views/flame.js"'],
    [`/${style}`, "text/css", forEver, readFileSync(join(projectRoot, "web/static/theme.css"))],
    [`/s/0/${style}`, "text/css", forEver.replace("public", "private"), ".flamegraph"],
    ["/static/viewer-0.js", "application/json", "no-store", "no such file"],
  ]) {
    const { bytes, headers } = await send(target, { headers: {} });
    assert.ok(bytes.includes(content), target);
    assert.ok(headers["content-type"].startsWith(type));
    assert.equal(headers["cache-control"], caching);
    assert.match(headers["content-security-policy"], /default-src 'none'; script-src 'self';/);
    assert.equal(headers["x-content-type-options"], "nosniff");
    assert.equal(headers["referrer-policy"], "no-referrer");
  }
  assert.equal((await send(`/p/${id}`)).headers.location, `${id}/`);
  const query = `?view=diff&time=1,2.5&regex&search=a%26b%3D%20%C3%A9%0D%0A&zoom=${"z".repeat(4000)}`;
  assert.equal((await send(`/p/${id}${query}`)).headers.location, `${id}/${query}`);
  assert.equal((await send("/", { method: "HEAD" })).status, 200);
});

test("each refusal has its status and a reason", async (t) => {
  const { send, api, token } = await serve(t);
  const post = (body, headers = {}) => ({ method: "POST", body, headers });
  const guarded = [
    "/api/v1/profiles",
    api,
    `${api}/flame`,
    `${api}/report`,
    `${api}/export/folded`,
  ];
  for (const [target, options, status, reason] of [
    ...guarded.map((route) => [route, { headers: {} }, 401, /Authorization/]),
    ["/api/v1/profiles/unknown", { headers: {} }, 401, /Authorization/],
    [api, { headers: { authorization: `Bearer ${token}0` } }, 401, /token is wrong/],
    [api, { headers: { authorization: `Bearer ${token}`, host: "site.example" } }, 403, /host/],
    ["/api/v1/profiles/unknown", {}, 404, /no profile/],
    [`${api}/export/gif`, {}, 404, /folded, speedscope, firefox/],
    [`${api}/nothing`, {}, 404, /no such view; it has flame, .*annotate/],
    [`${api}/flame/deeper`, {}, 404, /no such path/],
    ["/static/../CMakeLists.txt", {}, 404, /no such file/],
    [`${api}/flame`, { method: "PUT" }, 405, /takes GET/],
    ["/api/v1/login", {}, 405, /takes POST/],
    [`${api}/flame?colour=%ff`, {}, 400, /unknown parameter 'colour'/],
    [`${api}/report?limit=%ff`, {}, 400, /limit takes/],
    [`${api}/report?search=a%00b`, {}, 400, /NUL/],
    ["/api/v1/login", post("{"), 400, /must be JSON/],
    ["/api/v1/login", post('{"code": ""}'), 401, /used up/],
    [
      "/api/v1/login",
      post("x".repeat(70_000), { "transfer-encoding": "chunked" }),
      413,
      /too large/,
    ],
  ]) {
    const reply = await send(target, options);
    assert.equal(reply.status, status, target);
    assert.match(reply.json().error, reason);
  }
});

test("several files are listed, searched and paged, under IDs that last", async (t) => {
  const other = join(scratch(), "Other.hearth");
  copyFileSync(path, other);
  const { send, url } = await serve(t, [...FREE_PORT, other, path, path]);
  assert.equal(url.pathname, "/");
  const list = async (query) => {
    const { total, profiles } = (await send(`/api/v1/profiles?${query}`)).json();
    return [total, ...profiles.map(({ name }) => name)];
  };
  assert.deepEqual(await list(""), [2, "Other.hearth", "odd.hearth"]);
  assert.deepEqual(await list("search=other.h"), [1, "Other.hearth"]);
  assert.deepEqual(await list("offset=1&limit=1"), [2, "odd.hearth"]);
  assert.equal((await send((await serve(t)).api)).json().name, "odd.hearth");
});

test("the browser gets a code that works once, and never the token", async (t) => {
  const browser = fakeBrowser();
  const env = { BROWSER: `no-such-browser:${browser.program}`, HEARTH_TOKEN: "own&token#1" };
  const { send, token, url } = await serve(t, undefined, { env });
  const opened = await browser.opened();
  assert.equal(opened.url.pathname, url.pathname);
  for (const secret of [token, env.HEARTH_TOKEN]) assert.ok(!opened.environment.includes(secret));
  const body = JSON.stringify({ code: /^#code=(\w+)$/.exec(opened.url.hash)[1] });
  const login = () => send("/api/v1/login", { method: "POST", body, headers: {} });
  assert.deepEqual((await login()).json(), { token });
  assert.equal((await login()).status, 401);
});

test("a missing browser is mentioned, unless --no-open", async (t) => {
  for (const flags of [[], ["--no-open"]]) {
    const env = { BROWSER: "no-such-browser" };
    const { running } = await serve(t, [...FREE_PORT, ...flags, path], { env });
    assert.equal(await running.stop(), 0);
    assert.equal(running.stderr.includes("cannot start no-such-browser"), flags.length === 0);
  }
});

test("under sudo, server and browser are the caller's", { skip: rootUser.skip }, async (t) => {
  const browser = fakeBrowser();
  const env = { BROWSER: browser.program, SUDO_UID: `${NOBODY}`, SUDO_GID: `${NOBODY}` };
  const { running, send, api } = await serve(t, undefined, { env });
  const status = readFileSync(`/proc/${running.child.pid}/status`, "utf8");
  assert.match(status, new RegExp(`^Uid:(\\s${NOBODY}){4}\\nGid:(\\s${NOBODY}){4}$`, "m"));
  assert.equal((await browser.opened()).uid, NOBODY);
  assert.equal((await send(`${api}/export/folded`)).status, 200);
});

test("over SSH it prints the tunnel, and SIGTERM stops it cleanly", async (t) => {
  const env = { SSH_CONNECTION: "192.0.2.1 50000 192.0.2.2 2222" };
  const { running, url } = await serve(t, undefined, { env });
  assert.equal(await running.stop("SIGTERM"), 0);
  const tunnel = `ssh -N -L ${url.port}:127.0.0.1:${url.port} -p 2222 \\S*192.0.2.2\n`;
  assert.match(running.stderr, new RegExp(tunnel));
});

test("the default port moves on when busy, and a chosen one is an error", async (t) => {
  const [first, second] = [await serve(t, [path]), await serve(t, [path])];
  assert.ok(Number(first.url.port) >= 8642 && Number(second.url.port) > Number(first.url.port));
  const holder = createServer();
  await new Promise((resolve) => holder.listen(0, "127.0.0.1", resolve));
  t.after(() => holder.close());
  const busy = hearth(["serve", "--listen", `127.0.0.1:${holder.address().port}`, path]);
  assert.equal(busy.status, 1);
  assert.match(busy.stderr, /already in use.*port 0 picks a free one/);
  for (const address of ["localhost", "127.0.0.1:65536", "::1:0", "[::1]", ""]) {
    const { status, stderr } = hearth(["serve", "--listen", address, path]);
    assert.equal(status, 2, address);
    assert.match(stderr, /takes HOST:PORT/);
  }
});

const hasIpv6 = Object.values(networkInterfaces())
  .flat()
  .some(({ address }) => address === "::1");

test("it serves on IPv6", { skip: !hasIpv6 && "needs IPv6 on loopback" }, async (t) => {
  const { send, api, url } = await serve(t, ["--listen", "[::1]:0", path]);
  assert.equal(url.hostname, "[::1]");
  assert.equal((await send(api)).status, 200);
});

test("a mangled link still gets the page", async (t) => {
  const { send, id } = await serve(t);
  assert.equal((await send(`/p/${id}/?search=%00`)).status, 200);
});

test("other applications' cookies do not close the connection", async (t) => {
  const { send, api, token } = await serve(t);
  const withCookies = (kilobytes) => {
    const cookies = Array.from({ length: kilobytes }, (_, i) => `app${i}=${"x".repeat(1016)}`);
    const headers = { authorization: `Bearer ${token}`, cookie: cookies.join("; ") };
    return send(api, { headers }).then(({ status }) => status);
  };
  assert.deepEqual(await Promise.all([16, 64, 300].map(withCookies)), [200, 200, 431]);
});
