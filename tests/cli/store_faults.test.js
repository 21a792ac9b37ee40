// Whatever happens to a server or its disk, what it acknowledged is whole and nothing partial is listed.
import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compile, hearthOk, isRoot, projectRoot, run, scratch } from "../support/hearth.js";
import { newStore, serveStore } from "../support/team.js";

const recording = readFileSync(join(projectRoot, "tests/fixtures/version1.hearth"));
const upload = (body) => ({ method: "POST", body });

/** Gives the IDs that are listed, having checked that each is whole and that no other file is there. */
async function wholeProfiles(team, store) {
  const ids = (await team.get("profiles?limit=1000")).profiles.map(({ id }) => id);
  for (const id of ids) assert.equal((await team.get(`profiles/${id}`)).finished, true);
  const files = ids.map((id) => `${id}.hearth`);
  assert.deepEqual(readdirSync(join(store, "profiles")).sort(), files.sort());
  return ids;
}

for (const fault of ["kill", "full"]) {
  test(`a fault at each step of adding and deleting: ${fault}`, async (t) => {
    const shim = compile("faulty_disk.c", ["-shared", "-fPIC"]);
    const template = newStore();
    const first = await serveStore(t, template);
    const [kept, doomed] = [await first.add("kept 1\n"), await first.add("doomed 1\n")];
    await first.server.stop("SIGTERM");

    const outcomes = new Set();
    for (let step = 1, hit = true; hit; step++) {
      const store = newStore();
      cpSync(template, store, { recursive: true });
      const env = { LD_PRELOAD: shim, FAULT: fault, FAULT_AT: `${step}` };
      const faulty = await serveStore(t, store, [], { env });
      const ask = (path, init) => faulty.send(path, init).catch(() => ({ status: 0 }));
      const added = await ask("profiles", upload(recording));
      const id = added.status === 201 && (await added.json()).id;
      const deleted = await ask(`profiles/${doomed}`, { method: "DELETE" });
      await faulty.server.stop("SIGKILL");
      hit = faulty.server.stderr.includes("fault\n");
      outcomes.add(`${added.status} ${deleted.status}`);

      const team = await serveStore(t, store);
      const ids = await wholeProfiles(team, store);
      assert.ok(ids.includes(kept) && (!id || ids.includes(id)), `step ${step}`);
      assert.ok(deleted.status !== 204 || !ids.includes(doomed), `step ${step}`);
      const retried = await team.add(recording);
      assert.equal((await team.get(`profiles/${retried}`)).events[0].weight, 607607607);
      assert.equal((await team.get("profiles?search=hot_lines")).total, 1);
      await team.server.stop("SIGKILL");
    }
    const failed = fault === "kill" ? 0 : 507;
    assert.deepEqual([...outcomes], [`${failed} ${failed}`, `201 ${failed}`, "201 204"]);
  });
}

test("on a disk that is really full, uploads get 507, and reading, deleting and revoking go on", async (t) => {
  const disk = scratch();
  if (!isRoot || run("mount", ["-t", "tmpfs", "-o", "size=6m", "none", disk]).status !== 0) {
    return t.skip("needs root that may mount a tmpfs");
  }
  t.after(() => run("umount", ["--lazy", disk]));
  const store = join(disk, "store");
  const team = await serveStore(t, store);
  hearthOk(["token", "create", "--store", store, "leaked"]);
  const stacks = (seed) =>
    Array.from({ length: 4000 }, (_, i) => `f${(i * seed) % 99991} 1\n`).join("");
  const acknowledged = [await team.add(recording)];
  const filler = join(disk, "filler");
  assert.throws(() => writeFileSync(filler, Buffer.alloc(6 << 20)), /ENOSPC/);

  // Each round has more room, so the upload, its conversion and its copy each meet the end.
  let refusals = 0;
  for (let reply; reply?.status !== 201; refusals++) {
    reply = await team.send("profiles", upload(stacks(7919)));
    const { id, error } = await reply.json();
    if (id) acknowledged.push(id);
    else assert.match(`${reply.status} ${error}`, /^507 .*disk/);
    assert.deepEqual(await wholeProfiles(team, store), acknowledged);
    run("truncate", ["-s", "-8192", filler]);
  }
  assert.ok(refusals > 5);

  assert.throws(() => writeFileSync(`${filler}2`, Buffer.alloc(6 << 20)), /ENOSPC/);
  hearthOk(["token", "revoke", "--store", store, "leaked"]);
  assert.equal(
    (await team.send(`profiles/${acknowledged.pop()}`, { method: "DELETE" })).status,
    204,
  );
  await team.server.stop("SIGKILL");
  rmSync(filler);
  assert.deepEqual(await wholeProfiles(await serveStore(t, store), store), acknowledged);
});
