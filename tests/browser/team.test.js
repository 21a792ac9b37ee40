// The pages of a team server: signing in, the list, and making and opening share links.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { dirname } from "node:path";
import { after, before, describe, test } from "node:test";
import { serveFile } from "../support/api.js";
import { skip } from "../support/browser.js";
import { hearthOk } from "../support/hearth.js";
import { freePort } from "../support/operating.js";
import { newToken } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";
import { build, record, useBrowser } from "./viewer.js";

const PROGRAM = `
void parse(void) { for (volatile long i = 0; i < 60000000; i++); /* the hot line */ }
void load(void) { parse(); }
void idle(void) { for (volatile long i = 0; i < 20000000; i++); }
int main(void) { load(); idle(); }`;
const NAME = "<b>slow</b> checkout";
const NIGHTLIES = 50;

const names = ({ page }) => page.locator("td a.open").allInnerTexts();
const heading = ({ page }, name) => page.getByRole("heading", { name }).waitFor();
const button = ({ page }, name) => page.getByRole("button", { name, exact: true });
const pane = ({ page }, name) => page.getByRole("listbox", { name });

/** Makes a link in the open Share dialog. */
async function createLink(viewer) {
  await viewer.click("Create link");
  return viewer.page.getByLabel("Link", { exact: true }).inputValue();
}

describe("a team server's pages", { skip }, () => {
  const open = useBrowser();
  const store = skip ? "" : newStore();
  const tokens = {};
  let team;
  let file;
  let pushed;
  let older;

  before(async () => {
    team = await serveStore(undefined, store, ["--max-upload", "1M"]);
    tokens.ana = newToken(store, "ana", "write");
    tokens.bo = newToken(store, "bo", "read");
    const nightly = (_, n) => team.add(`main;f ${n + 1}\n`, `name=nightly-${n + 10}&label=env=ci`);
    await Promise.all(Array.from({ length: NIGHTLIES }, nightly));
    const counting = ["sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"];
    older = await team.add(readFileSync(record(counting)), "name=older&label=env=ci");
    const program = build("checkout", PROGRAM);
    file = record([program, "--customer=sesame"]);
    const remarks = ["--name", NAME, "--label", "env=prod", "--notes", "<i>p99</i> doubled"];
    const env = { HEARTH_SERVER: team.origin, HEARTH_TOKEN: tokens.ana };
    pushed = hearthOk(["push", file, ...remarks], { env }).stdout.trim();
    rmSync(dirname(program), { recursive: true });
  });
  after(() => team?.server.stop());

  async function signedIn(t, token, url, options) {
    const viewer = await open(t, options);
    await viewer.goto(`${url}#token=${token}`);
    return viewer;
  }

  test("a pushed recording opens from its link, to the same view and annotation", async (t) => {
    const author = await open(t);
    await author.page.goto(`${pushed}?transforms=drop:idle`);
    await author.page.getByLabel("Token or URL").fill(tokens.ana);
    await author.click("Sign in");
    const about = await author.page.getByRole("complementary").innerText();
    assert.match(about, /^All profiles\s+<b>slow<\/b> checkout\s.*env=prod\s+Notes\s+<i>p99<\/i>/s);
    await author.find("load");
    await author.press("Enter");
    await author.find("parse");
    await author.click("Share");
    assert.match(
      await author.page.getByRole("dialog").innerText(),
      /--customer=sesame.*1 file: checkout\.c.*sampled functions/s,
    );
    const link = await createLink(author);
    assert.equal(new URL(link).search, new URL(author.page.url()).search);
    await author.press("Escape");

    const guest = await open(t);
    await guest.goto(link);
    const graphOf = async (viewer) => [
      await viewer.crumbs(),
      await viewer.chips(),
      await viewer.page.locator(".flame-details").innerText(),
    ];
    assert.equal((await guest.crumbs()).at(-1), "load");
    assert.match((await guest.chips()).join(), /idle/);
    assert.equal(await guest.selected(), "parse");
    assert.deepEqual(await graphOf(guest), await graphOf(author));
    const [theirs, ours] = await Promise.all(
      [guest, author].map(async (viewer) => {
        await viewer.click("Source", "link");
        return Promise.all(["Source", "Assembly"].map((name) => pane(viewer, name).innerText()));
      }),
    );
    assert.match(theirs[0], /the hot line/);
    assert.match(theirs[1], /\b(cmp|ret)|cannot disassemble/);
    assert.deepEqual(theirs, ours);

    for (const tab of await guest.page.locator(".tabs a").all()) {
      await tab.click();
      await guest.ready();
    }
    await guest.click("Export");
    const [, folded] = await guest.download("Download folded stacks");
    assert.match(`${folded}`, /main;load;parse \d+/);
    assert.doesNotMatch(`${folded}`, /main;idle/);
    const offered = await guest.page
      .locator(".actions > button, .dropdown > button")
      .allInnerTexts();
    assert.deepEqual(offered.filter(Boolean), ["Details", "Transform", "Export"]);
    assert.equal(await guest.page.locator(`a[href="${team.origin}/"]`).count(), 0);
  });

  test("a link says what it leaves out, is sent no token, and dies when revoked", async (t) => {
    const viewer = await signedIn(t, tokens.ana, `${pushed}?view=source`, {
      allowed: /status of 404/,
    });
    const { page } = viewer;
    await viewer.click("Share");
    for (const part of ["source", "machine code", "command lines"])
      await page.getByLabel(`Leave out ${part}`).check();
    await page.getByLabel("Expires").selectOption("In a day");
    const link = await createLink(viewer);
    const share = (await team.get("shares")).shares.at(-1);
    assert.equal(share.expires_unix - share.created_unix, 86400);

    const sent = [];
    page.on("request", (each) =>
      sent.push([each.url().startsWith(link.split("?")[0]), each.headers().authorization].join()),
    );
    await viewer.goto(link);
    assert.deepEqual([...new Set(sent)], ["true,"]);
    const text = await page.locator("body").innerText();
    assert.match(text, /leaves out source, machine code and command lines\. It expires/);
    assert.match(text, /This link leaves out source\..*This link leaves out machine code\./s);
    assert.doesNotMatch(text, /sesame|hot line|p99/);

    await viewer.goto(`${team.origin}/?tab=links`);
    await page
      .getByRole("listitem")
      .filter({ hasText: "It leaves out source" })
      .getByRole("button")
      .click();
    await page.getByText("Revoked.").waitFor();
    await page.goto(link);
    await heading(viewer, "This link does not work");
  });

  test("a plain server's link states its limits, is copied, and loads elsewhere", async (t) => {
    const viewer = await open(t, { allowed: /status of 404/ });
    const { page } = viewer;
    // As on plain HTTP.
    await page.addInitScript(() => delete Navigator.prototype.clipboard);
    await viewer.goto((await serveFile(t, file)).url.replace("#", "?transforms=drop:idle#"));
    await viewer.click("Share");
    assert.match(
      await page.getByRole("dialog").innerText(),
      /only on this machine.*stops working when/s,
    );
    const link = await createLink(viewer);
    assert.equal(await button(viewer, "Create link").count(), 0);
    await viewer.press("Enter");
    await page.getByText("Copied").waitFor();
    const { hash } = new URL(
      await page.getByRole("link", { name: "speedscope" }).getAttribute("href"),
    );
    const exported = await fetch(new URLSearchParams(hash.slice(1)).get("profileURL"));
    const frames = (await exported.json()).shared.frames.map(({ name }) => name);
    assert.deepEqual([frames.includes("parse"), frames.includes("idle")], [true, false]);
    await viewer.press("Escape", "/", "Control+v");
    assert.equal(await page.getByRole("searchbox").inputValue(), link);

    const guest = await open(t, { allowed: /status of 404/ });
    await guest.goto(link);
    assert.doesNotMatch(await guest.page.content(), /sesame/);
    await viewer.click("Share");
    await viewer.click("Revoke");
    await page.getByText("Revoked.").waitFor();
    await button(guest, "Inverted").click();
    await heading(guest, "This link does not work");

    await page.getByLabel("Show the command's arguments").check();
    await guest.goto(await createLink(viewer));
    assert.match(await guest.page.title(), /--customer=sesame/);
  });

  test("the list pages, sorts, filters and picks two, all in its URL", async (t) => {
    const viewer = await open(t);
    const { page } = viewer;
    const limits = new Set();
    page.on("request", (each) => {
      const { pathname, searchParams } = new URL(each.url());
      if (pathname.endsWith("/profiles")) limits.add(searchParams.get("limit"));
    });
    await viewer.goto(`${team.origin}/#token=${tokens.bo}`);
    assert.equal((await names(viewer))[0], NAME);
    assert.equal(await viewer.status("Rows"), "1–50 of 52");
    const first = await page.locator("tbody tr").first().innerText();
    assert.equal(first.match(/sesame/g).length, 1);
    assert.doesNotMatch(first, /host=/);
    const forbidden = page.getByRole("button", { name: /^(Upload|Edit|Delete)/ });
    assert.equal(await forbidden.or(page.getByText("Share links")).count(), 0);

    await viewer.press("ArrowDown", " ");
    await viewer.click("Name");
    await viewer.press("ArrowRight");
    assert.deepEqual(await names(viewer), ["nightly-59", "older"]);
    await viewer.press("ArrowDown", "ArrowDown", " ");
    await viewer.goto(page.url());
    assert.equal(await viewer.status("Rows"), "51–52 of 52");
    const compare = await page.getByRole("link", { name: "Compare" }).getAttribute("href");
    assert.equal(compare, `${pushed}?view=diff&base=${older}`);

    await page.getByRole("link", { name: "env=ci" }).first().click();
    await viewer.ready();
    assert.equal(await viewer.status("Rows"), "1–50 of 51");
    await viewer.search("p99");
    await page.getByText("No profile matches.").waitFor();
    await viewer.click("Remove the filter env=ci");
    assert.deepEqual(await names(viewer), [NAME]);
    await viewer.goto(`${team.origin}/?page=9`);
    assert.equal(viewer.param("page"), "2");
    assert.deepEqual([...limits], ["50"]);
    await viewer.goto(compare);
  });

  test("a writer edits and deletes their own, until the token is revoked", async (t) => {
    const token = newToken(store, "cy", "write");
    const phone = { viewport: { width: 375, height: 740 }, allowed: /status of 40[01]/ };
    const viewer = await signedIn(t, token, `${team.origin}/`, phone);
    const { page } = viewer;
    const upload = (buffer) =>
      page.locator("input[type=file]").setInputFiles({ name: "mine", mimeType: "", buffer });
    await upload(Buffer.alloc(2 ** 20 + 1));
    await page.getByText("Not uploaded: an upload may be at most 1.00 MiB").waitFor();
    await upload(Buffer.from("main;mine 1\n"));
    await viewer.click("Edit name, notes and labels");
    const field = (name) => page.getByRole("textbox", { name });
    await field("Name").fill("<u>ours");
    await field("Labels").fill("a key=1");
    await viewer.click("Save");
    await page.getByRole("dialog").getByText("letters, digits").waitFor();
    await field("Labels").fill("team=db");
    await viewer.click("Save");
    await page.getByRole("link", { name: "team=db" }).click();
    await page.waitForURL(/label=team/);
    await viewer.ready();
    assert.deepEqual(await names(viewer), ["<u>ours"]);
    await viewer.click("Remove the filter team=db");
    assert.equal(await page.getByRole("button", { name: /^(Edit|Delete)/ }).count(), 2);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);

    await viewer.press("ArrowDown", "Delete", "Enter");
    assert.equal((await team.get("profiles?label=team")).total, 1);
    await viewer.click("Delete <u>ours");
    await viewer.click("Delete");
    await page.getByText("1–50 of 52").waitFor();

    hearthOk(["token", "revoke", "--store", store, "cy"]);
    await button(viewer, "Next page").click();
    await heading(viewer, "Sign in");
    assert.deepEqual(await page.evaluate(() => Object.keys(localStorage)), []);
  });

  test("two servers below one origin keep their sign-ins apart", async (t) => {
    const servers = {};
    const proxy = createServer((asked, reply) => {
      const { url, method, headers } = asked;
      const target = servers[url.split("/")[1]].origin + url;
      const pass = (answer) => answer.pipe(reply.writeHead(answer.statusCode, answer.headers));
      asked.pipe(request(target, { method, headers }, pass).on("error", () => reply.destroy()));
    }).listen(0, "127.0.0.1");
    t.after(() => {
      proxy.close();
      proxy.closeAllConnections();
    });
    await once(proxy, "listening");
    const rootOf = (name) => `http://127.0.0.1:${proxy.address().port}/${name}/`;
    for (const name of ["a", "b"]) {
      const port = await freePort();
      const flags = ["--listen", `127.0.0.1:${port}`, "--public-url", rootOf(name)];
      servers[name] = {
        ...(await serveStore(t, newStore(), flags)),
        origin: `http://127.0.0.1:${port}`,
      };
    }
    const viewer = await signedIn(t, servers.a.token, rootOf("a"));
    const { page } = viewer;
    assert.ok((await page.locator("pre").innerText()).includes(`=${rootOf("a").slice(0, -1)}\n`));
    await page.goto(rootOf("b"));
    await page.getByLabel("Token or URL").fill(servers.b.token);
    await viewer.click("Sign in");
    await viewer.click("Account");
    await page.getByText("Signed in as the owner").waitFor();
    await button(viewer, "Sign out").click();
    await heading(viewer, "Sign in");
    await viewer.goto(rootOf("a"));
    assert.deepEqual(await page.context().cookies(), []);
  });
});
