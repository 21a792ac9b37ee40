// Share links that hold a comparison of two profiles.
import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";
import { compile, hearthOk, scratch } from "../support/hearth.js";
import { everythingBelow } from "../support/leaks.js";
import { sendRaw, share } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";

const json = async (url) => (await fetch(url)).json();
const baseOf = (url) => url.replace(/\/$/, "-base/");
const PARTS = ["", "/flame", "/source"];
const queryOf = (part) => (part === "/source" ? "function=work" : "search=work");

/** A redacted copy has its rows in another order, so its sums are rounded differently. */
function assertSame(actual, expected, path = "") {
  if (typeof expected === "number")
    return assert.ok(Math.abs(actual - expected) <= 0.011 * Math.abs(expected) + 1e-9, path);
  if (!expected || typeof expected !== "object") return assert.equal(actual, expected, path);
  assert.deepEqual(Object.keys(actual), Object.keys(expected), path);
  for (const key of Object.keys(expected)) assertSame(actual[key], expected[key], `${path}.${key}`);
}

test("hearth compare --push", async (t) => {
  const team = await serveStore(t, newStore());
  const program = compile("hot_lines.c");
  const folder = scratch();
  const commands = ["base", "new"].map((side) => `${program} 15 --customer=marker_of_${side}`);
  const push = ["--push", "--server", team.origin, "--token", team.token];
  const compare = (...flags) =>
    hearthOk([
      "compare",
      "--runs",
      "2",
      "--warmup",
      "0",
      "-o",
      folder,
      ...push,
      ...flags,
      ...commands,
    ]).stdout;

  const { url: page } = JSON.parse(compare("--json"));
  const [, id, base] = /\/p\/(\w+)\/\?view=diff&base=(\w+)$/.exec(page);
  const link = (terms) => share(team.send, `profiles/${id}/shares`, { base, ...terms });

  await t.test("without --share, it prints the comparison's page and makes no link", async () => {
    assert.match((await team.get(`profiles/${base}`)).facts.command, /marker_of_base/);
    assert.match((await team.get(`profiles/${id}`)).facts.command, /marker_of_new/);
    assert.deepEqual(await team.get("shares"), { shares: [], total: 0 });
  });

  await t.test("a link compares as the API does, either way round", async () => {
    // Leaving out the commands also removes labels, but the runs must still be told apart.
    for (const { url } of [await link(), await link({ omit: ["commands"] })]) {
      for (const part of PARTS) {
        const own = (a, b) => team.get(`diff${part}?base=${a}&new=${b}&${queryOf(part)}`);
        const path = `comparison${part}?${queryOf(part)}`;
        assertSame(await json(url + path), await own(base, id));
        assertSame(await json(baseOf(url) + path), await own(id, base));
      }
    }
  });

  await t.test("what it leaves out is in no reply of either side", async () => {
    const markers = ["/* inlining */", "marker_of_base", "marker_of_new"];
    for (const isOpen of [true, false]) {
      const { url } = await link(isOpen ? { arguments: true } : { omit: ["source"] });
      let compared = "";
      for (const part of PARTS)
        compared += await (await fetch(`${url}comparison${part}?${queryOf(part)}`)).text();
      assert.equal(compared.includes(markers[0]), isOpen);
      const all = compared + (await everythingBelow(url)) + (await everythingBelow(baseOf(url)));
      for (const marker of markers) assert.equal(all.includes(marker), isOpen, marker);
      assert.doesNotMatch(all, new RegExp(`${id}|${base}`));
    }
  });

  await t.test("with --share, it prints a link to both profiles", async () => {
    const printed = compare("--markdown", "--share", "--name", "for marker_of_new");
    const [, url] = /\[Open the comparison\]\(<(.*\/s\/\w+\/)>\)/.exec(printed);
    const reply = await json(`${url}comparison`);
    assert.deepEqual([reply.by, reply.base.runs, reply.new.runs], ["weight", 2, 2]);
    const sides = await Promise.all([url, baseOf(url)].map((each) => json(`${each}summary`)));
    assert.deepEqual(
      sides.map(({ name, share }) => [name, share.side]),
      [
        ["Shared profile", "new"],
        ["Shared profile (base)", "base"],
      ],
    );
    const samples = (input) => JSON.parse(hearthOk(["info", "--json", "-i", input]).stdout).events;
    assert.deepEqual(samples(baseOf(url)), samples(join(folder, "base.hearth")));
  });
});

test("a link to a comparison", async (t) => {
  const team = await serveStore(t, newStore(), ["--retention", "1d"]);
  const add = (name, query = "") => team.add(`main;${name} 500\n`, `name=${name}&${query}`);
  const [base, id, third] = [await add("old"), await add("young", "label=keep=1"), await add("x3")];
  const link = (of, terms) => share(team.send, `profiles/${of}/shares`, terms);
  const { url, ...made } = await link(id, { base });
  const assertDead = async (dead) => {
    for (const path of ["summary", "comparison", "file"]) {
      const unknown = await sendRaw(`${team.origin}/s/0/${path}`);
      for (const side of [dead, baseOf(dead)])
        assert.deepEqual(await sendRaw(side + path), unknown);
    }
  };

  await t.test("reaches no third profile", async () => {
    for (const side of [url, baseOf(url)]) {
      for (const path of [...PARTS.map((part) => `comparison${part}`), "diff", "report", "file"]) {
        for (const key of ["base", "new", "id"]) {
          const query = `${key}=${third}&${path.endsWith("source") ? "function=main" : ""}`;
          assert.equal((await fetch(`${side}${path}?${query}`)).status, 400, path + query);
        }
      }
    }
    for (const suffix of [`-${third}`, "-base-base", "-"])
      assert.equal((await fetch(url.replace(/\/$/, `${suffix}/summary`))).status, 404, suffix);
    const single = await link(third);
    assert.equal((await fetch(`${baseOf(single.url)}summary`)).status, 404);
  });

  await t.test("needs a base that is another profile", async () => {
    for (const [value, status] of [
      ["0123456789abcdef", 404],
      [id, 400],
      [`${base}0`, 400],
      ["", 400],
      [7, 400],
    ]) {
      const body = JSON.stringify({ base: value });
      await team.expect(status, `profiles/${id}/shares`, { method: "POST", body });
    }
  });

  await t.test("is listed with both profiles, and reports the earlier end", async () => {
    const end = (await team.get(`profiles/${base}`)).kept_until_unix;
    const [listed] = (await team.get("shares")).shares;
    assert.deepEqual([listed.profile, listed.base, listed.base_name], [id, base, "old"]);
    for (const each of [id, base])
      assert.deepEqual(await team.get(`profiles/${each}/shares`), { shares: [listed], total: 1 });
    for (const terms of [made, listed, (await json(`${url}summary`)).share])
      assert.deepEqual([terms.expires_unix, terms.ends_with_profile], [end, true]);
  });

  await t.test("ends when it is revoked, or with either profile", async () => {
    await team.send(`shares/${made.id}`, { method: "DELETE" });
    await assertDead(url);
    const links = [await link(id, { base }), await link(base, { base: id })];
    await team.send(`profiles/${base}`, { method: "DELETE" });
    for (const each of links) await assertDead(each.url);
    assert.deepEqual(await team.get(`profiles/${id}/shares`), { shares: [], total: 0 });
  });
});
