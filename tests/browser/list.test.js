// Uploads, edits and sign-outs that meet each other, and the order of what the list shows.
import assert from "node:assert/strict";
import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { skip } from "../support/browser.js";
import { hearthOk, scratch } from "../support/hearth.js";
import { bearer, newToken, share } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";
import { assertNear, useBrowser } from "./viewer.js";

const names = (page) => page.locator("td a.open").allInnerTexts();
const listed = (page, name) => page.getByRole("link", { name, exact: true }).waitFor();
const field = (page, name) => page.getByRole("textbox", { name });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const signInPage = (page) => page.getByRole("heading", { name: "Sign in" }).waitFor();
const file = (name, text = `main;${name} 1\n`) => ({
  name,
  mimeType: "",
  buffer: Buffer.from(text),
});
const upload = (page, ...files) => page.locator("input[type=file]").setInputFiles(files);

/** Whether the browser would ask before it leaves the page. */
const asksToLeave = (page) =>
  page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));

describe("the list of profiles", { skip }, () => {
  const open = useBrowser();

  /** Opens the list as ana, who has added one profile. */
  async function visit(t) {
    const viewer = await open(t, { allowed: /status of 40[019]/ });
    const store = newStore();
    const team = await serveStore(t, store);
    const token = newToken(store, "ana", "write");
    const post = { method: "POST", body: "main;old 1\n", headers: bearer(token) };
    const { id } = await team.expect(201, "profiles?name=old&notes=first&label=env=ci", post);
    await viewer.goto(`${team.origin}/#token=${token}`);
    const path = `profiles/${id}`;
    const patch = (body) => team.expect(200, path, { method: "PATCH", body: JSON.stringify(body) });
    return { viewer, page: viewer.page, store, team, token, id, path, patch };
  }

  test("a batch outlasts its links, and explains a bad file and a duplicate", async (t) => {
    const { viewer, page } = await visit(t);
    const release = await viewer.delayReplies(/name=slow/);
    await upload(
      page,
      file("a"),
      file("slow"),
      file("bad", "\x7fELF\x02"),
      file("copy", "main;old 1\n"),
    );
    await listed(page, "a");
    assert.ok(await asksToLeave(page));
    const opening = page.context().waitForEvent("page");
    await page.getByRole("link", { name: "Show this profile" }).click();
    await (await opening).waitForURL(/\/p\/\w+\/$/);
    await (await opening).close();

    await release();
    await page.getByText("You have already uploaded this file, as “old”").waitFor();
    await page.getByText("Not uploaded: a program").waitFor();
    await viewer.ready();
    assert.deepEqual(await names(page), ["slow", "a", "old"]);
    assert.ok(!(await asksToLeave(page)));
  });

  test("an edit outlasts a finishing upload, and the loss of its token", async (t) => {
    const { viewer, page, store } = await visit(t);
    const release = await viewer.delayReplies(/name=slow/);
    await upload(page, file("slow"));
    await viewer.click("Edit old");
    await field(page, "Notes").fill("half a thought");
    await release();
    await listed(page, "slow");
    assert.equal(await field(page, "Notes").inputValue(), "half a thought");
    assert.ok(await asksToLeave(page));

    hearthOk(["token", "revoke", "--store", store, "ana"]);
    await button(page, "Save").click();
    await signInPage(page);
    assert.equal(await field(page, "Notes").inputValue(), "half a thought");
  });

  test("an edit merges with a colleague's, and shows both texts where they differ", async (t) => {
    const { viewer, page, team, id, path, patch } = await visit(t);
    const saved = async () => {
      await page.locator("dialog").waitFor({ state: "detached" });
      const { name, notes, labels } = await team.get(path);
      return [name, notes, labels];
    };
    await viewer.goto(`${team.origin}/p/${id}/`);
    await patch({ notes: "second", labels: { by: "bo" } });
    await viewer.click("Edit name, notes and labels");
    await field(page, "Name").fill("renamed");
    await viewer.click("Save");
    assert.deepEqual(await saved(), ["renamed", "second", { by: "bo", env: "ci" }]);

    await viewer.click("Edit name, notes and labels");
    await field(page, "Notes").fill("mine");
    await field(page, "Labels").fill("by=bo\nenv=test\nnew=1");
    const release = await viewer.delayReplies(new RegExp(`${path}$`));
    await viewer.click("Save");
    await viewer.press("Escape");
    await patch({ notes: "<b>theirs", labels: { env: "prod" } });
    await release();
    await page.getByText("someone else has changed the notes and labels").waitFor();
    const theirs = (what) => page.getByRole("group", { name: `Their ${what}` });
    assert.equal(await theirs("notes").locator("p").innerText(), "<b>theirs");
    assert.equal(await field(page, "Notes").inputValue(), "mine");
    assert.equal((await team.get(path)).notes, "<b>theirs");
    await viewer.click("Keep both");
    await theirs("labels").getByRole("button").click();
    await viewer.click("Save");
    assert.deepEqual(await saved(), [
      "renamed",
      "<b>theirs\n\nmine",
      { by: "bo", env: "prod", new: "1" },
    ]);
    assert.ok(!(await asksToLeave(page)));
  });

  test("the older of two files in one batch is the base, however they are picked", async (t) => {
    const { viewer, page } = await visit(t);
    const folder = scratch();
    const paths = Object.entries({ after: 2000, before: 1000 }).map(([name, amount]) => {
      writeFileSync(join(folder, name), `main;work ${amount}\n`);
      utimesSync(join(folder, name), amount, amount);
      return join(folder, name);
    });
    await Promise.all([page.waitForEvent("load"), upload(page, ...paths)]);
    await viewer.ready();
    await viewer.click("Pick after to compare", "checkbox");
    await viewer.click("Pick before to compare", "checkbox");
    assert.match(
      await page.getByRole("region", { name: "Comparison" }).innerText(),
      /^Base\s+before\s+New\s+after\s+Compare\s+The base was added first/,
    );
    await viewer.goto(await page.getByRole("link", { name: "Compare" }).getAttribute("href"));
    const warning = page.getByRole("status", { name: "Order" });
    assert.equal(await warning.count(), 0);
    await button(page, "Swap the sides").click();
    await warning.getByText("The base was added after the new side").waitFor();
  });

  test("keys that are typed ahead of a reply act on the rows that it brings", async (t) => {
    const { viewer, page, team, id } = await visit(t);
    const ids = {};
    for (const name of ["tag1", "tag2", "other"]) {
      const post = { method: "POST", body: `main;${name} 1\n` };
      ids[name] = (await team.expect(201, `profiles?name=${name}`, post)).id;
    }
    const type = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    // The keyboard stays on a profile when others arrive above it.
    await viewer.press("ArrowDown");
    await page.evaluate(() => dispatchEvent(new Event("focus")));
    await listed(page, "other");
    assert.equal(await page.evaluate(() => document.activeElement.textContent), "old");

    let release = await viewer.delayReplies(/profiles\?/);
    await type(" ", "Home", " ", "ArrowDown", " ");
    const compare = await page.getByRole("link", { name: "Compare" }).getAttribute("href");
    assert.match(compare, new RegExp(`/p/${ids.tag2}/.*base=${id}`));
    await type("/", "t", "a", "g", "ArrowDown", "ArrowDown", "Enter");
    await Promise.all([page.waitForURL(new RegExp(`/p/${ids.tag1}/`)), release()]);

    await viewer.click("Compare", "link");
    release = await viewer.delayReplies(/search=ol/);
    await page.getByRole("searchbox", { name: "Find a profile" }).fill("ol");
    await type("ArrowDown", "Enter");
    await release();
    await page.waitForURL(new RegExp(`base=${id}`));
  });

  test("signing out ends every tab's session, whoever signed in last", async (t) => {
    const { viewer, page, team } = await visit(t);
    const other = await page.context().newPage();
    await other.goto(`${team.origin}/#token=${team.token}`);
    await button(other, "Edit old").click();
    await field(other, "Notes").fill("half a thought");
    await viewer.click("Account");
    await page.getByText("Signed in as ana").waitFor();
    await button(page, "Sign out").click();
    await Promise.all([page, other].map(signInPage));
    assert.deepEqual(await page.evaluate(() => Object.keys(localStorage)), []);
    assert.equal(await field(other, "Notes").inputValue(), "half a thought");
    await Promise.all([other.waitForEvent("load"), button(other, "Cancel").click()]);
  });

  test("links come a page at a time, and a reload keeps the place among them", async (t) => {
    const { viewer, page, team, token, id, path } = await visit(t);
    const make = (terms) => share(team.send, `${path}/shares`, terms, { headers: bearer(token) });
    await make({ omit: ["source"] });
    await Promise.all(Array.from({ length: 50 }, () => make()));
    const limits = [];
    page.on("request", (each) => {
      const { pathname, searchParams } = new URL(each.url());
      if (pathname.endsWith("/shares")) limits.push(searchParams.get("limit"));
    });
    const rows = page.getByRole("list", { name: "Links" }).locator("li");
    await viewer.click("Share links", "link");
    await rows.nth(30).evaluate((row) => row.scrollIntoView());
    await page.waitForURL(/top=3\d/);
    const { y } = await rows.nth(30).boundingBox();
    assert.equal(limits.length, 1);
    await page.reload();
    await viewer.ready();
    assertNear((await rows.nth(30).boundingBox()).y, y, 30);
    await viewer.click("Next page");
    assert.equal(viewer.param("top"), null);
    assert.equal(await viewer.status("Rows"), "51–51 of 51");
    assert.match(await rows.innerText(), /leaves out source/);

    await viewer.goto(`${team.origin}/p/${id}/`);
    await viewer.click("Share");
    await viewer.click("Show older links (31)");
    await button(page, "Show older links (11)").waitFor();
    assert.equal(await rows.count(), 40);
    assert.deepEqual([...new Set(limits)], ["50", "20", "40"]);
  });
});
