// What a page of another site can do with a server: load a link's export, and nothing else.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";
import test from "node:test";
import { bundlesOf, serveFile } from "../support/api.js";
import { launchBrowser, openPage, skip } from "../support/browser.js";
import { firstThreadFunctions, loadInFirefoxProfiler } from "../support/export_clients.js";
import { projectRoot, scratch } from "../support/hearth.js";
import { share } from "../support/shares.js";

const file = join(scratch(), "app.folded");
writeFileSync(file, "main;marked_function 30\nmain 10\n");

/** Serves speedscope, and an empty page for any other path. Returns its origin. */
async function serveOtherSite(t) {
  const types = { ".js": "text/javascript", ".css": "text/css" };
  const site = createServer(({ url }, reply) => {
    const path = join(projectRoot, "node_modules/speedscope/dist/release", basename(url));
    reply.setHeader("content-type", types[extname(path)] ?? "text/html");
    reply.end(extname(path) && existsSync(path) ? readFileSync(path) : "");
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close());
  return `http://127.0.0.1:${site.address().port}`;
}

/** The text that the page gets for each [url, init], or "blocked". */
const fetchFrom = (page, requests) =>
  page.evaluate((requests) => {
    const read = async ([url, init]) => (await fetch(url, init)).text();
    return Promise.all(requests.map((request) => read(request).catch(() => "blocked")));
  }, requests);

test("another site's page", { skip }, async (t) => {
  const browser = await launchBrowser([
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--host-resolver-rules=MAP rebound.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ]);
  t.after(() => browser.close());
  const { page } = await openPage(browser);
  const [api, site] = [await serveFile(t, file), await serveOtherSite(t)];
  const { url: link, id: linkId } = await share(api.send, "shares");
  const { origin, hash, port } = new URL(api.url);
  const headers = { authorization: `Bearer ${hash.replace("#token=", "")}` };
  const profile = `/api/v1/profiles/${(await api.get()).id}`;

  await t.test("reads only an export, even if it knows the token", async () => {
    await page.goto(site);
    const blocked = [
      [`${link}summary`],
      [`${link}report`],
      [`${link}file`],
      [`${origin}/static/${(await bundlesOf(origin)).style}`, { mode: "no-cors" }],
      [`${origin}${profile}/export/folded`, { headers }],
      [`${origin}${profile}`, { method: "DELETE", headers }],
      [`${origin}${profile}/shares`, { method: "POST", headers }],
      [`${origin}/api/v1/profiles`, { method: "POST", mode: "no-cors", body: "a 1\n" }],
    ];
    assert.deepEqual(new Set(await fetchFrom(page, blocked)), new Set(["blocked"]));
    const preflighted = [`${link}export/folded`, { headers: { "x-any": "1" } }];
    assert.match((await fetchFrom(page, [preflighted]))[0], /marked_function 30/);
    assert.deepEqual(
      (await api.get("shares")).shares.map(({ id }) => id),
      [linkId],
    );
  });

  await t.test("gets nothing through a name that it points at loopback", async () => {
    const reply = await page.goto(`http://rebound.example:${port}/`);
    assert.equal(reply.status(), 403);
    assert.match((await reply.json()).error, /host name/);
  });

  await t.test("can be speedscope", async () => {
    await page.goto(
      `${site}/index.html#profileURL=${encodeURIComponent(`${link}export/speedscope`)}`,
    );
    await page.getByText("Sandwich").click();
    const row = page.locator("tr", { hasText: "marked_function" });
    assert.match(await row.innerText(), /30 \(75%\)/);
  });

  await t.test("can lead to a link, even one without its last slash", async () => {
    const referers = new Set();
    page.on("request", (request) => {
      if (request.resourceType() !== "document") referers.add(request.headers().referer || "");
    });
    await page.evaluate((url) => location.assign(url), `${link.slice(0, -1)}?search=marked`);
    await page.waitForURL(`${link}?search=marked`);
    assert.deepEqual(referers, new Set([""]));
  });
});

test("Firefox Profiler loads from a link", async (t) => {
  const { url } = await share((await serveFile(t, file)).send, "shares");
  const functions = firstThreadFunctions(loadInFirefoxProfiler(t, `${url}export/firefox`));
  assert.equal(functions.find(({ name }) => name === "marked_function").selfSamples, 30);
});
