import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { serve } from "../support/api.js";
import { skip } from "../support/browser.js";
import { hearthOk, hearthPath, scratch, start, until } from "../support/hearth.js";
import { save } from "../support/imports.js";
import { SHARES } from "./programs.js";
import { build, numberBefore, record, samplesOf, useBrowser } from "./viewer.js";

// Like the real one, it misses the first requests while it starts.
const MOCK_FIREFOX_PROFILER = `<script>
  setTimeout(() => addEventListener("message", ({ data, source }) => {
    if (data.name === "ready:request") source.postMessage({ name: "ready:response" }, "*");
    if (data.name === "inject-profile") window.received = [...new Uint8Array(data.profile)];
  }), 300);
</script>`;

describe("the page around the views", { skip }, () => {
  const open = useBrowser();
  let program;
  let file;
  let server;
  before(async () => {
    program = build("shares", SHARES);
    file = record([program], [], "shares");
    server = await serve([file]);
  });
  after(() => server?.stop());

  const exported = (format, ...flags) =>
    hearthOk(["export", "-i", file, "--format", format, "-o", "-", ...flags], {
      encoding: "buffer",
    }).stdout;
  const heading = (viewer, name) => viewer.page.getByRole("heading", { name }).waitFor();

  async function serveFor(t, ...files) {
    const own = await serve(files);
    t.after(() => own.stop());
    return own;
  }

  test("the secret leaves the address bar, and only the server is asked for anything", async (t) => {
    const { page, ...viewer } = await open(t);
    const origins = new Set();
    page.on("request", (request) => origins.add(new URL(request.url()).origin));
    await page.goto(server.url);
    await viewer.ready();
    assert.match(page.url(), /^http:\/\/[\d.:]+\/p\/[^/#?]+\/$/);
    assert.deepEqual([...origins], [new URL(server.url).origin]);
    assert.deepEqual(await page.context().cookies(), []);
  });

  test("the first paint takes four round trips, and a reload fetches no script", async (t) => {
    const viewer = await open(t);
    const { page } = viewer;
    const asked = [];
    page.on("request", (request) => asked.push(new URL(request.url()).pathname));
    await viewer.goto(server.url);
    assert.ok(asked.length <= 10, asked.join());
    await page.reload();
    await viewer.ready();
    const fetched = await page.evaluate(() =>
      performance
        .getEntriesByType("resource")
        .filter(({ transferSize }) => transferSize)
        .map(({ name }) => name),
    );
    assert.deepEqual(
      fetched.filter((name) => name.includes("/static/")),
      [],
    );

    // After the page and its script, one trip has the session and summary, and one has the views.
    for (const pair of [
      [/session$/, /profiles\/\w+$/],
      [/flame$/, /timeline$/],
    ]) {
      asked.length = 0;
      const release = await viewer.delayReplies(({ pathname }) =>
        pair.some((p) => p.test(pathname)),
      );
      await page.reload();
      await until(() => pair.every((p) => asked.some((path) => p.test(path))), `both of ${pair}`);
      await release();
    }
  });

  test("without the right token, the page asks for it and keeps the link's view", async (t) => {
    const root = new URL("/", server.url).href;
    for (const fragment of ["", "#token=wrong", "#code=used"]) {
      const viewer = await open(t, { allowed: /status of 401/ });
      await viewer.page.goto(`${root}?view=report${fragment}`);
      const field = viewer.page.getByLabel("Token or URL");
      await field.fill("also wrong");
      await field.press("Enter");
      await viewer.page.getByText("The server rejected that token.").waitFor();
      await field.fill(fragment ? server.url : server.url.split("token=")[1]);
      await viewer.click("Sign in");
      assert.equal((await viewer.column("symbol"))[0], "leaf");
    }
  });

  test("a browser that blocks storage signs in for one page, and is told so", async (t) => {
    const viewer = await open(t);
    const { page } = viewer;
    await page.addInitScript(() =>
      Object.defineProperty(window, "localStorage", {
        get() {
          throw new DOMException("blocked", "SecurityError");
        },
      }),
    );
    await page.goto(new URL("/?view=report", server.url).href);
    await page.getByText("each page will ask again").waitFor();
    await page.getByLabel("Token or URL").fill(server.url);
    await viewer.click("Sign in");
    assert.equal((await viewer.column("symbol"))[0], "leaf");
    assert.equal(await page.evaluate(() => history.state?.token), undefined);
  });

  test("the code that a browser is started with signs it in", async (t) => {
    const args = ["serve", "--listen", "127.0.0.1:0", file];
    const noted = join(scratch(), "url");
    const browser = join(scratch(), "browser");
    writeFileSync(browser, `#!/bin/sh\necho "$1" >${noted}.new && mv ${noted}.new ${noted}\n`, {
      mode: 0o755,
    });
    const own = start(hearthPath, args, { env: { BROWSER: browser } });
    t.after(() => own.stop());
    await until(() => existsSync(noted), "the browser to start");
    const url = readFileSync(noted, "utf8").trim();
    assert.match(url, /#code=/);
    const viewer = await open(t);
    await viewer.goto(url);
    await viewer.goto(viewer.page.url());
    assert.doesNotMatch(viewer.page.url(), /#/);
    await viewer.pointAt("heavy");
  });

  test("with several events, the picker decides what is counted and asked for", async (t) => {
    const viewer = await open(t);
    const { page } = viewer;
    // A recording has one event, so the summary is given a second, as an import may have.
    await page.route(/profiles\/\w+$/, async (route) => {
      const json = await (await route.fetch()).json();
      json.events.unshift({ name: "idle", unit: "count", samples: 0, weight: 0 });
      await route.fulfill({ json });
    });
    await viewer.goto(server.url);
    assert.equal(
      await page
        .getByLabel("Event", { exact: true })
        .locator(":checked")
        .evaluate((option) => option.index),
      1,
    );
    await viewer.goto(`${page.url()}?event=idle`);
    await heading(viewer, "No samples");
    const asked = page.waitForRequest(/flame\?/);
    const [name] = await page.getByLabel("Event", { exact: true }).selectOption({ index: 1 });
    await viewer.ready();
    assert.equal(new URL((await asked).url()).searchParams.get("event"), name);
    assert.equal(viewer.param("event"), name);
    const header = await page.getByRole("banner").innerText();
    assert.equal(numberBefore(" samples", header), samplesOf(file));
  });

  test("a mangled link says what was left out and shows the rest", async (t) => {
    const viewer = await open(t, { allowed: /status of 404/ });
    await viewer.goto(server.url);
    const profile = viewer.page.url();
    await viewer.goto(`${profile}?view=<b>&window=9&event=%ff&inverted=1`);
    assert.match(await viewer.page.getByRole("alert").innerText(), /view=<b>, event=.*window=9/);
    assert.match(await viewer.hover(1, 0.5), /^leaf/);
    await viewer.goto(`${profile}?zoom=gone&window=0.9,1`);
    assert.match(await viewer.page.getByRole("alert").innerText(), /not in this graph/);
    await viewer.pointAt("heavy");
    await viewer.page.goto(new URL("../0000/", profile).href);
    await heading(viewer, "No such profile");
  });

  test("a server that is down is reported", async (t) => {
    const own = await serveFor(t, file);
    const viewer = await open(t, { allowed: /ERR_CONNECTION|Failed to load/ });
    await viewer.goto(own.url);
    await own.stop();
    await viewer.page.getByRole("button", { name: "Inverted" }).click();
    await heading(viewer, "The server is not responding");
    await viewer.page.getByRole("button", { name: "Try again" }).click();
    await viewer.page.getByText("Still no response.").waitFor();
    assert.equal(await viewer.page.getAttribute("body", "data-ready"), null);
  });

  test("several profiles are listed, and an empty one is explained", async (t) => {
    const own = await serveFor(t, file, record(["true"], ["-c", "2000000000"], "empty"));
    const viewer = await open(t);
    await viewer.goto(own.url);
    assert.equal(await viewer.page.locator("tbody tr").count(), 2);
    await viewer.page.getByRole("link", { name: "empty" }).click();
    await heading(viewer, "No samples");
    assert.match(await viewer.page.getByRole("alert").innerText(), /too short[\s\S]*-F/);
    await viewer.ready();
  });

  test("truncated stacks get a warning with advice, and a frame of their own", async (t) => {
    const own = await serveFor(t, record([program], ["--call-graph", "dwarf,64"]));
    const viewer = await open(t);
    await viewer.goto(own.url);
    const folded = viewer.page.locator(".warnings summary");
    assert.match(
      await folded.innerText(),
      /% of the stacks were truncated and appear under \S+( ·|$)/,
    );
    await folded.click();
    const warnings = await viewer.page.getByRole("list", { name: "Warnings" }).innerText();
    assert.match(warnings, /truncated.*--call-graph/);
    assert.ok(numberBefore("%", await viewer.pointAt("[truncated]")) > 50);
  });

  test("folded stacks are counted in lines, with no command and no useless advice", async (t) => {
    const own = await serveFor(t, save("main;parse 3.5\nmain;write 1.5\n"));
    const viewer = await open(t);
    await viewer.goto(own.url.replace("#", "?view=report#"));
    assert.match(await viewer.page.locator(".facts").innerText(), /2 lines/);
    const headings = await viewer.page.locator(".report th:not(.row-actions)").allTextContents();
    assert.deepEqual(headings, ["Self", "Total", "Lines", "Symbol", "Shared object"]);
    await viewer.press("5");
    assert.doesNotMatch(await viewer.page.getByRole("main").innerText(), /symbolize/);
  });

  test("the downloads are the command's exports", async (t) => {
    const viewer = await open(t);
    await viewer.goto(server.url);
    async function download(label) {
      await viewer.click("Export");
      return viewer.download(label);
    }
    const folded = await download("Download folded stacks");
    assert.deepEqual(folded, ["shares.folded", exported("folded")]);
    const [, speedscope] = await download("Download for speedscope");
    assert.deepEqual(JSON.parse(speedscope).profiles, JSON.parse(exported("speedscope")).profiles);
    const [name, firefox] = await download("Download for Firefox Profiler");
    assert.equal(name, "shares.json.gz");
    assert.deepEqual(gunzipSync(firefox), gunzipSync(exported("firefox")));
    for (const [label, ending, ...format] of [
      ["a flamegraph", ".svg", "svg"],
      ["as a profile", ".export.hearth", "hearth"],
      ["without source or code", ".export.hearth", "hearth", "--no-source", "--no-code"],
      ["for pprof", ".pb.gz", "pprof"],
      ["for Perfetto", ".trace.json", "trace"],
      ["for clang's PGO", ".prof", "llvm"],
    ]) {
      assert.deepEqual(await download(`Download ${label}`), [
        `shares${ending}`,
        exported(...format),
      ]);
    }
  });

  test("Firefox Profiler is handed the profile once it is ready", async (t) => {
    const viewer = await open(t);
    await viewer.page
      .context()
      .route("https://profiler.firefox.com/**", (route) =>
        route.fulfill({ contentType: "text/html", body: MOCK_FIREFOX_PROFILER }),
      );
    await viewer.goto(server.url);
    const opened = viewer.page.waitForEvent("popup");
    await viewer.click("Export");
    await viewer.click("Open in Firefox Profiler");
    const tab = await opened;
    const received = await (await tab.waitForFunction(() => window.received)).jsonValue();
    assert.equal(tab.url(), "https://profiler.firefox.com/from-post-message/");
    assert.deepEqual(gunzipSync(Buffer.from(received)), gunzipSync(exported("firefox")));
  });
});
