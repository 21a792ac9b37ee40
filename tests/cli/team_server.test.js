// Running a team server: TLS, users, monitoring, the log and stopping.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FREE_PORT } from "../support/api.js";
import {
  check,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  NOBODY,
  ordinaryUser,
  projectRoot,
  rootUser,
  run,
  scratch,
  start,
  until,
} from "../support/hearth.js";
import { dial, head, makeCertificate, metricsOf } from "../support/operating.js";
import { newStore, serveStore } from "../support/team.js";

const refusal = (flags, options) =>
  hearth(["serve", ...FREE_PORT, "--store", newStore(), ...flags], options);

test("with a certificate it speaks only TLS", { skip: lacks("openssl") }, async (t) => {
  const { cert, key } = makeCertificate();
  const flags = ["--cert", cert, "--key", key, ...(rootUser.skip ? [] : ["--user", `${NOBODY}`])];
  const { origin, token } = await serveStore(t, newStore(), flags);
  const trusting = ["-sS", "--noproxy", "*", "--cacert", cert];
  const upload = ["-H", `Authorization: Bearer ${token}`, "--data-binary", "a;b 1\n"];
  const { id, url } = JSON.parse(
    check("curl", [...trusting, ...upload, `${origin}/api/v1/profiles`]).stdout,
  );
  assert.match(origin, /^https:/);
  assert.equal(url, `${origin}/p/${id}/`);
  await assert.rejects(fetch(`${origin.replace("https", "http")}/healthz`));
});

test("a certificate or key that cannot serve is named", { skip: lacks("openssl") }, () => {
  const [{ cert, key }, other] = [makeCertificate(), makeCertificate()];
  const locked = join(scratch(), "locked.pem");
  check("openssl", ["pkey", "-in", key, "-aes128", "-passout", "pass:sesame", "-out", locked]);
  const cut = join(scratch(), "cut.pem");
  writeFileSync(cut, readFileSync(key).subarray(0, 100));
  for (const [flags, status, message] of [
    [["--cert", cert], 2, /add --key/],
    [["--cert", cert, "--key", `${key}x`], 1, /cannot read --key .*No such file/],
    [["--cert", key, "--key", cert], 1, /--cert .* holds a key/],
    [["--cert", cert, "--key", cert], 1, /--key .* holds no private key/],
    [["--cert", cert, "--key", other.key], 1, /is not the key of --cert/],
    [["--cert", cert, "--key", locked], 1, /needs a passphrase/],
    [["--cert", cert, "--key", cut], 1, /is damaged/],
  ]) {
    const refused = refusal(flags);
    assert.match(refused.stderr, message);
    assert.deepEqual([refused.status, refused.stdout], [status, ""]);
  }
});

test("a public URL makes the links, and its prefix may be left on a path", async (t) => {
  const flags = ["--public-url", "HTTP://Team.example:80/tools/hearth", "--hide-token"];
  const { server } = await serveStore(t, newStore(), flags, { env: { HEARTH_TOKEN: "own" } });
  const [, address] = await server.waitFor("stderr", /serving on (\S+);/);
  assert.equal(server.stdout, "http://team.example/tools/hearth/\n");
  assert.match(server.stderr, /plain HTTP/);
  const upload = { method: "POST", body: "a 1\n", headers: { authorization: "Bearer own" } };
  for (const prefix of ["", "/tools/hearth"]) {
    const reply = await fetch(`http://${address}${prefix}/api/v1/profiles`, upload);
    const { id, url } = await reply.json();
    assert.equal(url, `http://team.example/tools/hearth/p/${id}/`);
  }
  const bare = await fetch(`http://${address}/tools/hearth?tab=links`, { redirect: "manual" });
  assert.equal(bare.headers.get("location"), "/tools/hearth/?tab=links");
  assert.equal((await fetch(`http://${address}/tools/hearthy/healthz`)).status, 404);
  for (const url of ["team.example", "https://a@b/", "https://a/b?c", "https://a/p/"]) {
    assert.equal(refusal(["--public-url", url]).status, 2, url);
  }
});

test("root is given up, and the store is that user's", { skip: rootUser.skip }, async (t) => {
  const sudo = { SUDO_UID: `${NOBODY}`, SUDO_GID: `${NOBODY}` };
  for (const [flags, env] of [
    [["--user", `${NOBODY}`], {}],
    [[], sudo],
  ]) {
    const onlyRoots = join(scratch(), "lib");
    mkdirSync(onlyRoots, 0o755);
    const store = join(onlyRoots, "store");
    const team = await serveStore(t, store, flags, { env });
    const id = await team.add("a 1\n");
    const status = readFileSync(`/proc/${team.server.child.pid}/status`, "utf8");
    assert.match(status, /^Uid:(\t65534){4}\nGid:(\t65534){4}$.*^CapPrm:\t0+$/ms);
    for (const name of [".", ...readdirSync(store), `profiles/${id}.hearth`]) {
      assert.equal(statSync(join(store, name)).uid, NOBODY, name);
    }
    assert.doesNotMatch(team.server.stderr, /as root/);
  }
  const roots = newStore();
  const { server } = await serveStore(t, roots);
  await server.waitFor("stderr", /served as root.*--user/);
  await server.stop();
  assert.match(refusal(["--store", roots], { env: sudo }).stderr, /chown -R 65534/);
  assert.match(refusal(["--user", "0"], ordinaryUser.options).stderr, /only root may/);
});

test("a service opens no browser, and keeps the token out of its journal", async (t) => {
  const journal = join(scratch(), "journal");
  writeFileSync(journal, "");
  const { dev, ino } = statSync(journal, { bigint: true });
  const env = { JOURNAL_STREAM: `${dev}:${ino}`, BROWSER: "/no/such/browser" };
  const command = [hearthPath, "serve", "--listen", "0", "--store"];
  const service = start("sh", ["-c", 'exec "$@" >>"$0"', journal, ...command, newStore()], { env });
  const piped = start(hearthPath, [...command.slice(1), newStore()], { env });
  for (const server of [service, piped]) {
    t.after(() => server.stop());
    await server.waitFor("stderr", /serving/);
    assert.doesNotMatch(server.stderr, /browser/);
  }
  assert.match(readFileSync(journal, "utf8"), /^http:\/\/127.0.0.1:\d+\/\n$/);
  await piped.waitFor("stdout", /#token=/);
});

test("/healthz and /metrics tell how the store is", async (t) => {
  const store = newStore();
  const team = await serveStore(t, store, ["--quota", "1M"]);
  const health = () => fetch(`${team.origin}/healthz`);
  assert.deepEqual(await (await health()).json(), { status: "ok" });
  const id = await team.add("a 1\n");
  await team.get(`profiles/${id}`);
  await team.expect(404, "profiles/0");
  const metrics = await until(async () => {
    const now = await metricsOf(team);
    return now['hearth_requests_total{code="404"}'] && now;
  }, "the requests to be counted");
  const expected = {
    'hearth_requests_total{code="201"}': 1,
    hearth_store_healthy: 1,
    hearth_store_profiles: 1,
    hearth_store_bytes: statSync(join(store, `profiles/${id}.hearth`)).size,
    hearth_store_quota_bytes: 1 << 20,
    hearth_cache_profiles: 1,
    hearth_upload_space_used_bytes: 0,
  };
  assert.deepEqual(metrics, { ...metrics, ...expected });
  assert.ok(metrics.hearth_request_duration_seconds_count >= 4);

  for (const [part, message] of [
    ["profiles", /folder of profiles is gone/],
    ["catalogue.db", /catalogue was moved or deleted/],
  ]) {
    rmSync(join(store, part), { recursive: true });
    const reply = await health();
    assert.match((await reply.json()).error, message);
    assert.equal(reply.status, 503);
    await team.server.waitFor("stderr", new RegExp(`status=503 .* error=".*${message.source}`));
  }
  assert.equal((await metricsOf(team)).hearth_store_healthy, 0);
});

test("the log names who asked, and holds no secret and no forged line", async (t) => {
  const [store, log] = [newStore(), join(scratch(), "access.log")];
  const env = { HEARTH_TOKEN: "owner-words" };
  const team = await serveStore(t, store, ["--access-log", log], { env });
  const token = hearthOk(["token", "create", "--store", store, "alice"]).stdout.trim();
  const id = await team.add("a 1\n");
  const share = await team.expect(201, `profiles/${id}/shares`, { method: "POST" });
  const secret = share.url.split("/").at(-2);
  await team.send(`profiles?search=${token}`, { headers: { authorization: `Bearer ${token}` } });
  const odd = [
    `s/${secret}/flame`,
    `x/s//${secret}`,
    token,
    env.HEARTH_TOKEN,
    "a%0Atime=1%20who=bob",
  ];
  for (const path of odd)
    await fetch(`${team.origin}/${path}`, { headers: { referer: share.url } });
  await dial(team.origin, `${token} / HTTP/1.0\r\n\r\n`).ended;
  await team.server.stop("SIGTERM");

  const text = readFileSync(log, "utf8");
  for (const hidden of [token.slice(-20), secret, env.HEARTH_TOKEN])
    assert.ok(!text.includes(hidden));
  const form =
    /^time=\S+Z peer=127.0.0.1 (who="[^"]+" )?method=\S+ path=\S+ status=\d+ in=\d+ out=\d+ ms=\S+\n/gm;
  assert.deepEqual([text.match(form).length, text.replace(form, "")], [9, ""]);
  assert.match(text, /who="\(owner\)" method=POST path=\/api\/v1\/profiles status=201 in=4 /);
  assert.match(text, /who="alice" method=GET path=\/api\/v1\/profiles status=200/);
  assert.match(text, new RegExp(`who="\\(share ${share.id}\\)" method=GET path=/s/-/flame `));
});

test("a log that nobody reads does not hold up the server", async (t) => {
  const team = await serveStore(t, newStore());
  team.server.child.stderr.pause();
  const long = () => fetch(`${team.origin}/${"x".repeat(500)}`).then((reply) => reply.text());
  await until(async () => {
    await Promise.all(Array.from({ length: 40 }, long));
    return (await metricsOf(team)).hearth_access_log_lost_lines_total;
  }, "the log to fill");
  team.server.child.stderr.resume();
});

test("SIGTERM lets a request finish, and waits for no idle or endless one", async (t) => {
  const team = await serveStore(t, newStore(), ["--timeout", "1s"]);
  const begin = (size) => head(team, "POST /api/v1/profiles", `Content-Length: ${size}`);
  const [idle, short, endless] = ["", `${begin(5)}a`, begin(1e6)].map((text) =>
    dial(team.origin, text),
  );
  const feeding = setInterval(() => endless.write("x".repeat(1000)), 50);
  t.after(() => clearInterval(feeding));
  const held = async () => (await metricsOf(team)).hearth_upload_space_used_bytes;
  const haveBegun = (bytes) => bytes > 1000 && bytes % 1000 === 1;
  await until(async () => haveBegun(await held()), "the uploads to begin");
  const exited = team.server.stop("SIGTERM");
  const refused = () => dial(team.origin, "GET /healthz HTTP/1.0\r\n\r\n").ended;
  await until(async () => (await refused()) === "", "the port to close");
  short.write("b 1\n");
  assert.match(await short.ended, /^HTTP\/1.1 201 .*Connection: close/s);
  assert.deepEqual([await exited, await idle.ended, await endless.ended], [0, "", ""]);
  assert.match(team.server.stderr, /1 request unfinished/);
});

test("the systemd unit is sound, and its command runs", async (t) => {
  const text = readFileSync(join(projectRoot, "packaging/hearth.service"), "utf8");
  const [, words] = /^ExecStart=\S+ (.*) \$OPTIONS$/m.exec(text);
  const args = words.replace("/var/lib/hearth", newStore()).split(" ");
  const server = start(hearthPath, [...args, "--listen", "0"], ordinaryUser.options);
  await server.waitFor("stdout", /^http:[^#]+\n/);
  assert.equal(await server.stop("SIGTERM"), 0);

  await t.test("by systemd's own check", { skip: lacks("systemd-analyze") }, () => {
    const unit = join(scratch(), "hearth.service");
    writeFileSync(unit, text.replace("/usr/local/bin/hearth", hearthPath));
    const { status, stderr } = run("systemd-analyze", ["verify", unit]);
    assert.doesNotMatch(stderr, /hearth\.service/);
    assert.equal(status, 0, stderr);
  });
});
