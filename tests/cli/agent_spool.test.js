// The agent's folder and its sending, through outages, crashes and a full disk.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { segmentsIn, startAgent } from "../support/agent.js";
import { hearth, lacksNamespaces, scratch, start, until } from "../support/hearth.js";
import { summaryOf } from "../support/imports.js";
import { newStore, serveStore } from "../support/team.js";

const team = await serveStore(null, newStore());
const target = start("sleep", ["600"]);
after(() => Promise.all([team.server.stop("SIGKILL"), target.stop("SIGKILL")]));
const QUICK = ["-p", `${target.child.pid}`, "--every", "100ms", "--no-bpf"];
const env = { HEARTH_TOKEN: team.token };

/**
 * Stands before the server. Its `mode` is "open", "mute" to lose the server's reply, "stall", or a
 * status or [status, body] to answer with. `stored` has the bodies that the server took as new, and `repeats` counts
 * those that it already had.
 */
async function startProxy(t, mode = "open") {
  const proxy = { mode, stored: [], repeats: 0, requests: 0 };
  const server = createServer(async (request, response) => {
    const { mode } = proxy;
    const chunks = [];
    try {
      for await (const chunk of request) chunks.push(chunk);
    } catch {
      return;
    }
    proxy.requests++;
    if (mode === "stall") return;
    if (Array.isArray(mode)) return response.writeHead(mode[0]).end(mode[1]);
    if (typeof mode === "number") return response.writeHead(mode).end('{"error":"as planned"}');
    const body = Buffer.concat(chunks);
    const headers = { authorization: request.headers.authorization };
    const reply = await fetch(team.origin + request.url, { method: "POST", headers, body });
    if (reply.status === 201) proxy.stored.push(body);
    if (reply.status === 200) proxy.repeats++;
    if (mode === "mute") request.socket.destroy();
    else response.writeHead(reply.status).end(await reply.text());
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close().closeAllConnections());
  proxy.flags = [...QUICK, "--server", `http://127.0.0.1:${server.address().port}`];
  return proxy;
}

function factsOf(body) {
  const file = join(scratch(), "segment.hearth");
  writeFileSync(file, body);
  return summaryOf(file).facts;
}

const bodiesIn = (folder) => segmentsIn(folder).map(({ file }) => readFileSync(file));
const madeBy = (agent) => Number(/stopped after (\d+)/.exec(agent.stderr)[1]);

describe("the spool", { concurrency: true }, () => {
  test("an outage, lost replies and kill -9 lose nothing and count nothing twice", async (t) => {
    const proxy = await startProxy(t);
    const first = await startAgent(t, proxy.flags, { env });
    await until(() => proxy.stored.length >= 2, "two segments");
    proxy.mode = "mute";
    await until(() => proxy.repeats > 0, "a retry");
    proxy.mode = 503;
    await first.waitFor("stderr", /answers 503: as planned\. Segments wait/);
    await first.waitForSegments(2);
    await first.stop("SIGKILL");

    const repeats = proxy.repeats;
    proxy.mode = "open";
    const second = await startAgent(t, proxy.flags, { env, folder: first.folder });
    assert.equal(await second.stop("SIGTERM"), 0);
    assert.deepEqual(proxy.stored, bodiesIn(first.folder));
    assert.equal(proxy.repeats, repeats + 1, "only the unacknowledged one is repeated");
  });

  for (const folder of [undefined, null]) {
    test(`a full spool ${folder === null ? "in memory" : "on disk"} counts what it drops`, async (t) => {
      const proxy = await startProxy(t, 503);
      const keep = ["--keep", folder === null ? "2K" : "12K"];
      const agent = await startAgent(t, [...proxy.flags, ...keep], { env, folder });
      await agent.waitFor("stderr", /spool is full/);
      const requests = proxy.requests;
      await until(() => proxy.requests > requests + 1, "more tries, and more drops");
      proxy.mode = "open";
      await agent.waitFor("stderr", /sending to \S+ again/);
      const stored = proxy.stored.length;
      await until(() => proxy.stored.length > stored + 2, "a segment with the count");
      assert.equal(await agent.stop("SIGTERM"), 0);
      const dropped = Number(/segments dropped: (\d+)/.exec(agent.stderr)[1]);
      assert.equal(dropped + proxy.stored.length, madeBy(agent));
      const counts = proxy.stored.map((body) => factsOf(body).segments_dropped ?? 0);
      const reported = counts.reduce((sum, count) => sum + count);
      assert.ok(reported > 0 && reported <= dropped, `${counts} of ${dropped}`);
      // What was dropped after the last segment was made waits for the next start.
      if (agent.folder)
        assert.equal(reported + Number(readFileSync(join(agent.folder, ".agent"))), dropped);
    });
  }

  test("a stalled server holds up neither recording nor a second signal", async (t) => {
    const proxy = await startProxy(t, "stall");
    const agent = await startAgent(t, proxy.flags, { env });
    await until(() => proxy.requests, "a request");
    await agent.waitForSegments(3);
    const signals = setInterval(() => agent.child.kill("SIGTERM"), 100);
    t.after(() => clearInterval(signals));
    assert.equal(await agent.exited, 0);
    assert.match(agent.stderr, new RegExp(`at the next start: ${madeBy(agent)}\n`));
  });

  test("a segment that is refused for good does not block the rest", async (t) => {
    const proxy = await startProxy(t, 400);
    const agent = await startAgent(t, proxy.flags, { env });
    await agent.waitFor("stderr", /refused for good.*400: as planned/);
    proxy.mode = "open";
    await until(() => proxy.stored.length > 0, "a later segment");
    await agent.stop();
    assert.equal(segmentsIn(agent.folder).length, madeBy(agent), "the folder keeps it");
  });

  for (const [status, body, said] of [
    [200, "<html><title>Welcome</title>", /answers 200 \(a page titled 'Welcome'\)/],
    [201, `{"id":"${"0".repeat(32)}"}`, /answers 201 \(other JSON\)/],
    [204, "", /answers 204 \(no text\)/],
    [400, '{"status":400,"error":"Bad Request"}', /answers 400: Bad Request \(other JSON\)/],
    [413, "too large", /answers 413: .*proxy.*not hearth's reply/],
    [410, '{"error":"gone"}', /answers 410: gone\. Segments wait/],
  ]) {
    test(`a stranger's ${status} settles no segment`, async (t) => {
      const proxy = await startProxy(t, [status, body]);
      const agent = await startAgent(t, proxy.flags, { env });
      await agent.waitFor("stderr", said);
      proxy.mode = "open";
      assert.equal(await agent.stop(), 0);
      assert.deepEqual(proxy.stored, bodiesIn(agent.folder));
    });
  }

  test("a wrong token is explained once, never shown, and read again", async (t) => {
    const proxy = await startProxy(t);
    const file = join(scratch(), "token");
    writeFileSync(file, "wrong-secret\n");
    const agent = await startAgent(t, [...proxy.flags, "--token-file", file]);
    await until(() => proxy.requests >= 2, "two tries");
    writeFileSync(file, team.token);
    await agent.waitFor("stderr", /again/);
    await agent.stop();
    assert.equal(agent.stderr.match(/refuses the token; check the one in \S+token/g).length, 1);
    assert.ok(!agent.stderr.includes("wrong-secret") && !agent.stderr.includes(team.token));
    assert.deepEqual(proxy.stored, bodiesIn(agent.folder));
  });

  test("a token in the arguments is wiped, and a second agent is refused", async (t) => {
    const proxy = await startProxy(t);
    const flags = [...QUICK, "--server", `${proxy.flags.at(-1)}/#token=${team.token}`];
    const agent = await startAgent(t, [...flags, "--token", team.token]);
    assert.ok(!readFileSync(`/proc/${agent.child.pid}/cmdline`, "utf8").includes(team.token));
    const { status, stderr } = hearth(["agent", ...QUICK, "--dir", agent.folder]);
    assert.equal(status, 1);
    assert.match(stderr, new RegExp(`another hearth agent \\(pid ${agent.child.pid}\\) is using`));
    await agent.stop();
    assert.deepEqual(proxy.stored, bodiesIn(agent.folder));
  });

  for (const [blocks, message] of [
    [4, /the disk of \S+ is full, so the oldest segments go/],
    [1, /No space left on device; new segments are held in memory/],
  ]) {
    test(`on a disk of ${blocks} blocks all is still sent`, {
      skip: lacksNamespaces(),
    }, async (t) => {
      const proxy = await startProxy(t);
      const folder = scratch();
      const mount = `mount -t tmpfs -o nr_blocks=${blocks} none "$0" && exec "$@"`;
      const around = ["unshare", "--mount", "sh", "-c", mount, folder];
      const agent = await startAgent(t, proxy.flags, { env, folder, around });
      await agent.waitFor("stderr", message);
      await until(() => proxy.stored.length > 5, "more segments than fit");
      assert.equal(await agent.stop(), 0);
      const dropped = Number(/segments dropped: (\d+)/.exec(agent.stderr)?.[1] ?? 0);
      assert.equal(proxy.stored.length + dropped, madeBy(agent));
      assert.equal(agent.stderr.split(message).length, 2, "it is said once");
    });
  }
});
