import assert from "node:assert/strict";
import {
  chmodSync,
  chownSync,
  copyFileSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { FREE_PORT, serve } from "../support/api.js";
import {
  check,
  hearthOk,
  hearthPath,
  lacks,
  NOBODY,
  perfChainsAllowed,
  rootUser,
  run,
  scratch,
  start,
} from "../support/hearth.js";
import { makeCertificate } from "../support/operating.js";
import { client, clientEnv, configured, forward, mock, relay } from "../support/pushing.js";
import { newStore, serveStore } from "../support/team.js";

const folder = scratch();
const [source, program, recording] = ["app.c", "app", "app.hearth"].map((name) =>
  join(folder, name),
);
const TRADE_SECRET = "the recipe is cinnamon";
writeFileSync(
  source,
  `volatile long sum;
int main(void) {
  for (long i = 0; i < 40000000; i++) sum += i; /* ${TRADE_SECRET} */
}\n`,
);
check("gcc", ["-O1", "-g", source, "-o", program]);
hearthOk(["record", "-F", "4000", "-o", recording, program]);

const store = newStore();
const newToken = (name, role) =>
  hearthOk(["token", "create", "--store", store, "--role", role, name]).stdout.trim();
const [writer, colleague, reader] = [
  newToken("ci", "write"),
  newToken("colleague", "write"),
  newToken("guest", "read"),
];
const team = await serveStore(undefined, store);
// It then ends with this process.
for (const handle of [team.server.child, ...team.server.child.stdio]) handle.unref();
const asWriter = { HEARTH_SERVER: team.origin, HEARTH_TOKEN: writer };

async function succeeds(args, env = asWriter, options = {}) {
  const result = await client(args, env, options);
  assert.equal(result.status, 0, result.stderr);
  return result;
}

async function fails(status, pattern, args, env = asWriter, options = {}) {
  const result = await client(args, env, options);
  assert.match(result.stderr, pattern);
  assert.equal(result.status, status, result.stderr);
  return result;
}

const pushed = async (args, env) =>
  JSON.parse((await succeeds(["push", "--json", ...args], env)).stdout);
const infoOf = async (input, env) =>
  JSON.parse((await succeeds(["info", "--json", "-i", input], env)).stdout);
const entryOf = async (id) =>
  (await team.get("profiles")).profiles.find((entry) => entry.id === id);
const through = (server) => ({ ...asWriter, HEARTH_SERVER: server.origin });
const uploadsTo = (server) => server.requests.filter(({ method }) => method === "POST");

let made = 0;
function newProfile() {
  const path = join(folder, `${++made}.folded`);
  writeFileSync(path, `main;work ${made}\n`);
  return path;
}

test("push prints a link, names the source, fills in labels, and stores a file once", async () => {
  const first = await succeeds([
    "push",
    recording,
    "--label",
    "env=a&b c",
    "--label",
    "host=web-1",
  ]);
  const [, id] = new RegExp(`^${team.origin}/p/(\\w+)/\n$`).exec(first.stdout);
  assert.ok(first.stderr.includes(`\n  ${source}\n`), first.stderr);
  const entry = await entryOf(id);
  assert.equal(entry.name, "app.hearth");
  assert.deepEqual(entry.labels, { command: program, env: "a&b c", host: "web-1" });

  const notes = "é".repeat(4000);
  const again = await succeeds([
    "push",
    recording,
    "--name",
    "slow",
    "--notes",
    notes,
    "--label",
    "n=2",
  ]);
  assert.equal(again.stdout, first.stdout);
  assert.match(again.stderr, /has this profile already/);
  const renamed = {
    ...entry,
    revision: entry.revision + 1,
    name: "slow",
    notes,
    labels: { ...entry.labels, n: "2" },
  };
  assert.deepEqual(await entryOf(id), renamed);

  const others = await pushed([recording, "--name", "mine"], {
    ...asWriter,
    HEARTH_TOKEN: colleague,
  });
  assert.deepEqual([others.existed, (await entryOf(others.id)).name], [false, "mine"]);
  assert.equal((await pushed([recording])).labelled, true);
  assert.deepEqual(await entryOf(id), renamed);

  assert.equal((await entryOf((await pushed([newProfile(), "--notes", notes])).id)).notes, notes);
  const dropped = await entryOf(await team.add(readFileSync(recording)));
  assert.equal(dropped.labels.command, program);
});

test("--no-source and --no-code leave no trace in what is sent", {
  skip: lacks("zstd"),
}, async (t) => {
  const proxy = await mock(t, (seen, response) => relay(team.origin, seen, response));
  async function sentWith(...flags) {
    const { stderr } = await succeeds(["push", recording, ...flags], through(proxy));
    const { body } = uploadsTo(proxy).at(-1);
    const pieces = [body];
    const magic = Buffer.from("28b52ffd", "hex");
    for (let at = body.indexOf(magic); at >= 0; at = body.indexOf(magic, at + 1))
      pieces.push(run("zstd", ["-dc"], { input: body.subarray(at), encoding: "buffer" }).stdout);
    return { stderr, all: Buffer.concat(pieces) };
  }
  const text = join(folder, "text.bin");
  check("objcopy", ["-O", "binary", "--only-section=.text", program, text]);
  const code = readFileSync(text).subarray(-24, -8);
  const holds = ({ all }) => [all.includes(TRADE_SECRET), all.includes(code)];
  assert.deepEqual(holds(await sentWith()), [true, true]);
  assert.deepEqual(holds(await sentWith("--no-source")), [false, true]);
  assert.deepEqual(holds(await sentWith("--no-code")), [true, false]);
  const bare = await sentWith("--no-source", "--no-code");
  assert.deepEqual(holds(bare), [false, false]);
  assert.match(bare.stderr, /includes no source and no machine code/);
});

test("a perf.data is converted here, alike each time, but not with local files if a URL gave it", {
  skip: lacks("perf"),
}, async (t) => {
  const data = join(folder, "perf.data");
  check("perf", [
    "record",
    "-qN",
    "-e",
    "cpu-clock:u",
    "-g",
    ...perfChainsAllowed,
    "-o",
    data,
    program,
  ]);
  const first = await pushed([data]);
  assert.deepEqual(first.source_files, [source]);
  assert.deepEqual(await pushed([data]), { ...first, existed: true });

  const files = await mock(t, (_, response) => response.end(readFileSync(data)));
  const url = `${files.origin}/artifacts/perf.data`;
  const copy = join(folder, "from-url.hearth");
  await succeeds(["pull", url, "-o", copy]);
  for (const input of [url, copy]) {
    const { source_files, code_bytes } = await pushed([input]);
    assert.deepEqual([source_files, code_bytes], [[], 0]);
    const { stdout } = await succeeds(["export", "-i", input, "--format", "folded", "-o", "-"]);
    assert.doesNotMatch(stdout, /;main\b/);
  }
  await fails(2, /takes no URL/, ["symbolize", "-i", url]);
});

test("what may pass is tried again, with the same bytes, and a refusal is not", async (t) => {
  const faults = [
    (_, response) => response.writeHead(503, { "retry-after": "1" }).end(),
    async (seen, response) => {
      await forward(team.origin, seen);
      response.destroy();
    },
  ];
  const times = [];
  const proxy = await mock(t, (seen, response) => {
    if (seen.method === "POST") times.push(performance.now());
    if (seen.method === "POST" && faults.length) return faults.shift()(seen, response);
    return relay(team.origin, seen, response);
  });
  const before = (await team.get("profiles")).total;
  const { stderr } = await succeeds(["push", newProfile()], through(proxy));
  assert.match(stderr, /503; trying again.*\n.*lost the connection.*\n.*from the try before/);
  assert.ok(times[1] - times[0] >= 1000);
  assert.equal(new Set(uploadsTo(proxy).map(({ body }) => body.toString("hex"))).size, 1);
  assert.equal((await team.get("profiles")).total, before + 1);

  for (const [status, tries] of [
    [400, 1],
    [413, 1],
    [507, 1],
    [502, 2],
  ]) {
    const body = JSON.stringify({ error: "no room\u001b[2J" });
    faults.splice(0, 9, ...Array(3).fill((_, response) => response.writeHead(status).end(body)));
    proxy.requests.length = 0;
    const pattern = new RegExp(`answers ${status}: no room\\?`);
    await fails(1, pattern, ["push", recording, "--retries", "1"], through(proxy));
    assert.equal(uploadsTo(proxy).length, tries);
  }
});

test("a token goes only to its own server", async (t) => {
  const stranger = await mock(t, (_, response) => response.writeHead(401).end());
  const { env } = configured(
    `server = ${team.origin}\ntoken = ${writer}\n[lab]\nserver = ${stranger.origin}/lab\ntoken = lab\n`,
  );
  const page = `${stranger.origin}/p/0123456789abcdef/`;
  for (const setting of [asWriter, env, { HEARTH_TOKEN: writer }, { ...env, HEARTH_TOKEN: writer }])
    await fails(1, /needs a token.*HEARTH_SERVER=/, ["info", "-i", page], setting);
  await fails(1, /needs a token/, ["pull", `${stranger.origin}/lab/../p/0123456789abcdef/`], env);
  await fails(1, /no token for/, ["push", recording, "--server", stranger.origin]);

  const mover = await mock(t, (_, response) =>
    response.writeHead(307, { location: `${stranger.origin}/x?key=hush` }).end(),
  );
  await fails(1, /redirects to \S+\/x and/, ["push", recording], through(mover));
  await fails(1, /redirects to/, ["pull", `${mover.origin}/p/0123456789abcdef/#token=${writer}`]);
  assert.deepEqual(
    stranger.requests.map(({ headers }) => headers.authorization),
    Array(5).fill(undefined),
  );

  await fails(1, /refuses the token/, ["push", recording, "--server", "lab"], {
    ...env,
    HEARTH_TOKEN: writer,
  });
  assert.equal(stranger.requests.at(-1).headers.authorization, "Bearer lab");

  const proxied = { ...asWriter, no_proxy: "", NO_PROXY: "", http_proxy: stranger.origin };
  await succeeds(["push", recording], proxied);
  assert.equal(stranger.requests.length, 6);
  const far = { ...proxied, HEARTH_SERVER: "http://team.invalid" };
  await fails(1, /warning: http:\/\/team.invalid is plain HTTP/, ["push", recording], far);
});

test("only http and https are fetched, and bad requests are explained", async (t) => {
  const mover = await mock(t, (_, response) =>
    response.writeHead(302, { location: `file://${recording}` }).end(),
  );
  await fails(1, /cannot send a request/, ["info", "-i", `${mover.origin}/a.hearth`]);
  await fails(1, /must begin with https/, ["info", "-i", `file://${recording}`]);
  await fails(1, /names no profile/, ["pull", `${team.origin}/`]);
  await fails(1, /not a hearth server/, [
    "push",
    recording,
    "--server",
    `${team.origin}/x`,
    "--token",
    writer,
  ]);
  await fails(1, /may only read/, ["push", recording, "--token", reader]);
  await fails(1, /must be one word/, ["push", recording, "--token", "a\r\nCookie: b"]);
  await fails(2, /name the server/, ["push", recording], {});
  for (const flags of [
    ["--label", "keep"],
    ["--label", "a b=c"],
    ["--expires", "7d"],
    ["--share", "--expires", "7"],
    ["--share", "--omit", "all"],
    ["--server", "lab"],
  ])
    await fails(2, new RegExp(flags.at(-2)), ["push", recording, ...flags]);
});

test("the config file and --token-file give the server and the token", async () => {
  const text = `\ufeff# ours\nserver = ${team.origin.toUpperCase()}/\r\ntoken = ${writer}\n`;
  const { env, path } = configured(text);
  assert.doesNotMatch((await succeeds(["push", recording], env)).stderr, /warning/);
  chmodSync(path, 0o644);
  assert.match(
    (await succeeds(["push", recording], env)).stderr,
    /warning: other users.*chmod 600/,
  );
  writeFileSync(path, `${writer}\n`);
  const { stderr } = await fails(1, /config:1: a line is/, ["push", recording], env);
  assert.ok(!stderr.includes(writer));
  await succeeds(["push", recording, "--server", team.origin, "--token-file", path], {});
  await fails(
    1,
    /config:1: this needs a line `server/,
    ["push", recording],
    configured("token = t").env,
  );
});

test("the config file takes comments and any letter case, and never shortens a value", async (t) => {
  const seen = [];
  const server = await mock(t, (request, response) => {
    seen.push([request.url, request.headers.authorization]);
    response.writeHead(403).end();
  });
  const [prefix, token, name] = [`/${"p".repeat(600)}`, `;a#b;${"t".repeat(500)}`, "n".repeat(80)];
  const text = `; ${"long ".repeat(100)}
[${name}1]
server = ${server.origin}/other
token = other

[ ${name}2 ] ; the one to use
  SERVER = ${server.origin}${prefix} # production
  Token = ${token}\t; rotated monthly
`;
  for (const saved of [text, Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")]) {
    const flags = ["--server", `${name}2`.toUpperCase()];
    await fails(1, /403/, ["push", recording, ...flags], configured(saved).env);
    assert.deepEqual(seen.splice(0), [[`${prefix}/api/v1/session`, `Bearer ${token}`]]);
  }
  for (const [saved, pattern] of [
    [`server = ${server.origin}\rtoken = t\r`, /config: line 1: .*carriage return/],
    [`server = ${server.origin}\nsecret\ncolour = red\n`, /config:2: a line is/],
    [`server = ${server.origin}\nServer = ${server.origin}\n`, /config:2: a second Server/],
    ["[empty]\n", /config:1: this needs a line `server/],
  ])
    await fails(1, pattern, ["push", recording], configured(saved).env);
});

test("under sudo the config file is read with the caller's rights", {
  skip: rootUser.skip,
}, async () => {
  const { env, path } = configured(`server = ${team.origin}\ntoken = ${writer}\n`);
  const sudo = { ...env, SUDO_UID: `${NOBODY}`, SUDO_GID: `${NOBODY}` };
  await fails(1, /cannot read .*Permission denied/, ["push", recording], sudo);
  chownSync(path, NOBODY, NOBODY);
  await succeeds(["push", recording], sudo);
});

test("a certificate is verified, against a private authority if one is named", {
  skip: lacks("openssl"),
}, async (t) => {
  const { cert, key } = makeCertificate();
  const keys = { cert: readFileSync(cert), key: readFileSync(key) };
  const proxy = await mock(t, (seen, response) => relay(team.origin, seen, response), keys);
  await fails(1, /cannot trust.*--ca-file/, ["push", recording], through(proxy));
  const otherName = { ...asWriter, HEARTH_SERVER: proxy.origin.replace("127.0.0.1", "localhost") };
  await fails(1, /cannot trust/, ["push", recording, "--ca-file", cert], otherName);
  assert.equal(proxy.requests.length, 0);
  const { id } = await pushed([recording, "--ca-file", cert], through(proxy));
  const { env, path } = configured(
    `server = ${proxy.origin}\ntoken = ${reader}\nca-file = ca.pem\n`,
  );
  copyFileSync(cert, join(dirname(path), "ca.pem"));
  await infoOf(`${proxy.origin}/p/${id}/`, env);
});

test("every form of a profile's URL can be read, and no message shows its secret", async (t) => {
  const { id, url, share } = await pushed([
    recording,
    "--share",
    "--expires",
    "1h",
    "--omit",
    "source",
  ]);
  assert.ok(Math.abs(share.expires_unix - Date.now() / 1000 - 3600) < 60);
  const prefix = "/tools/p/hearth";
  const proxy = await mock(t, (seen, response) =>
    relay(team.origin, { ...seen, url: seen.url.slice(prefix.length) }, response),
  );
  const local = await infoOf(recording);
  const forms = [
    [url, asWriter],
    [`${url.slice(0, -1)}?view=table&time=0,0.01#token=${reader}`, {}],
    [`${team.origin}/api/v1/profiles/${id}/export/pprof`, asWriter],
    [
      `${proxy.origin}${prefix}/p/${id}/`,
      { ...asWriter, HEARTH_SERVER: `${proxy.origin}${prefix}/` },
    ],
    [`${share.url}?view=source`, {}],
    [`${share.url.replace(team.origin, proxy.origin + prefix)}export/firefox`, {}],
  ];
  for (const [form, env] of forms)
    assert.deepEqual((await infoOf(form, env)).events, local.events, form);
  assert.ok((await succeeds(["annotate", "--stdio", "-i", url])).stdout.includes(TRADE_SECRET));
  assert.ok(
    !(await succeeds(["annotate", "--stdio", "-i", share.url])).stdout.includes(TRADE_SECRET),
  );

  const secret = share.url.split("/").at(-2);
  const signedIn = `${url}#token=${reader}`;
  const viewer = await serve([url], { env: clientEnv(asWriter) });
  await viewer.stop();
  const printed = [
    await succeeds(["diff", share.url, signedIn], {}),
    await succeeds(["diff", "--json", share.url, signedIn], {}),
    await succeeds(["diff", "--markdown", share.url, signedIn], {}),
    await succeeds(["import", share.url, signedIn, "-o", join(folder, "both.hearth")], {}),
    await succeeds(["info", "-i", join(folder, "both.hearth")]),
    await fails(2, /unexpected argument/, ["info", signedIn, signedIn]),
    await fails(2, /no user name/, ["pull", url.replace("//", `//me:${reader}@`)]),
  ];
  assert.equal((await team.send(`shares/${share.id}`, { method: "DELETE" })).status, 204);
  printed.push(await fails(1, /expired or been revoked/, ["pull", share.url]));
  for (const { stdout, stderr } of printed)
    assert.doesNotMatch(stdout + stderr, new RegExp(`${secret}|${reader}`));
});

test("pull keeps to the working folder, overwrites nothing unasked, and outlasts a cut", async (t) => {
  const cwd = scratch();
  const { id, url } = await pushed([newProfile(), "--name", "../-a b/café.hearth"]);
  await succeeds(["pull", url], asWriter, { cwd });
  assert.deepEqual(readdirSync(cwd), ["a-b-café.hearth"]);
  const file = join(cwd, "a-b-café.hearth");
  const whole = readFileSync(file);
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.equal((await pushed([file])).id, id);
  writeFileSync(file, "mine");
  symlinkSync("nowhere", join(cwd, "link"));
  for (const flags of [[], ["-o", file], ["-o", "link"]])
    await fails(1, /exists.*--force/, ["pull", url, ...flags], asWriter, { cwd });

  const cutting = await mock(t, (_, response) => {
    response.writeHead(200, { "content-length": whole.length });
    if (cutting.requests.length > 2) response.end(whole);
    else response.write(whole.subarray(0, -9), () => response.destroy());
  });
  const forced = ["pull", `${cutting.origin}/a.hearth`, "-o", file, "--force"];
  await fails(1, /lost the connection/, [...forced, "--retries", "0"]);
  assert.equal(readFileSync(file, "utf8"), "mine");
  await succeeds(forced);
  assert.deepEqual(readFileSync(file), whole);
});

test("record --push checks first, keeps the token from the command, and loses nothing", async (t) => {
  const cwd = scratch();
  const script = ["sh", "-c", "touch ran; env; exit $STATUS"];
  const record = (status, pattern, env, ...flags) =>
    fails(
      status,
      pattern,
      ["record", "--push", ...flags, ...script],
      { STATUS: "0", ...env },
      { cwd },
    );
  await record(125, /nothing was recorded.*refuses the token/, {
    ...asWriter,
    HEARTH_TOKEN: "wrong",
  });
  await record(2, /-o must name a file/, asWriter, "-o", "-");
  await fails(2, /add --push/, ["record", "--name", "x", "true"]);
  assert.deepEqual(readdirSync(cwd), []);

  const { stdout } = await record(7, /pushed profile.hearth/, { ...asWriter, STATUS: "7" });
  assert.ok(stdout.includes("STATUS=7") && !stdout.includes(writer));
  assert.equal((await entryOf(/\/p\/(\w+)\/\n$/.exec(stdout)[1])).labels.host, hostname());

  let isFull = true;
  const proxy = await mock(t, (seen, response) =>
    seen.method === "POST" && isFull
      ? response.writeHead(507).end()
      : relay(team.origin, seen, response),
  );
  await record(7, /cannot push/, { ...through(proxy), STATUS: "7" });
  const { stderr } = await record(
    125,
    /safe in profile.hearth/,
    through(proxy),
    "--name",
    "it's slow",
  );
  isFull = false;
  const env = clientEnv({ ...through(proxy), PATH: `${dirname(hearthPath)}:${process.env.PATH}` });
  const retry = start("sh", ["-c", stderr.trimEnd().split("\n").at(-1)], { cwd, env });
  assert.equal(await retry.exited, 0, retry.stderr);
  assert.equal((await entryOf(retry.stdout.split("/").at(-2))).name, "it's slow");
});

test("Ctrl-C ends a push that waits, and run --push does not print the team's token", async (t) => {
  const cwd = scratch();
  const busy = await mock(t, (seen, response) =>
    seen.method === "POST"
      ? response.writeHead(503, { "retry-after": "50" }).end()
      : relay(team.origin, seen, response),
  );
  const waiting = start(hearthPath, ["record", "--push", "true"], {
    cwd,
    env: clientEnv(through(busy)),
  });
  await waiting.waitFor("stderr", /trying again in 50/);
  assert.equal(await waiting.stop(), 125);
  assert.match(waiting.stderr, /interrupted\n.*safe in profile.hearth/);

  const running = start(hearthPath, ["run", "--push", ...FREE_PORT, program], {
    cwd,
    env: clientEnv(asWriter),
  });
  await running.waitFor("stdout", new RegExp(`^${team.origin}/p/`));
  await running.waitFor("stderr", /#token=/);
  assert.equal(await running.stop(), 0);
  assert.ok(!running.stderr.includes(writer));
});
