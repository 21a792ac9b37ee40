// The API's lists of profiles and of links, and edits that meet each other.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hearthOk, projectRoot, scratch } from "../support/hearth.js";
import { bearer, newToken, share } from "../support/shares.js";
import { newStore, serveStore } from "../support/team.js";

const fixture = (name) => join(projectRoot, "tests/fixtures", name);

test("the list counts a sample once, however many events measure it", async (t) => {
  const team = await serveStore(t, newStore());
  const pprof = join(scratch(), "two-types.pb.gz");
  hearthOk(["export", "-i", fixture("version1.hearth"), "--format", "pprof", "-o", pprof]);
  const id = await team.add(readFileSync(pprof));
  await team.add(readFileSync(fixture("version1-wall.hearth")));
  assert.equal((await team.get(`profiles/${id}`)).events.length, 2);
  const { profiles } = await team.get("profiles");
  assert.deepEqual(
    profiles.map(({ samples }) => samples),
    [607, 2],
  );
});

test("of edits from one revision, one is saved and the others change nothing", async (t) => {
  const team = await serveStore(t, newStore());
  const path = `profiles/${await team.add("main 1\n")}`;
  const patch = (body) => team.send(path, { method: "PATCH", body: JSON.stringify(body) });
  const { revision } = await team.get(path);
  const people = ["ana", "bo", "cy", "di", "ed", "flo"];
  const replies = await Promise.all(
    people.map((name) =>
      patch({ name, notes: name, labels: { [name]: "1" }, if_revision: revision }),
    ),
  );
  const statuses = replies.map(({ status }) => status);
  assert.deepEqual([...statuses].sort(), [200, 409, 409, 409, 409, 409]);
  const winner = people[statuses.indexOf(200)];
  const now = await team.get(path);
  assert.deepEqual(
    [now.name, now.notes, now.labels, now.revision],
    [winner, winner, { [winner]: "1" }, revision + 1],
  );

  const unconditional = await (await patch({ notes: "last" })).json();
  assert.deepEqual([unconditional.notes, unconditional.revision], ["last", revision + 2]);
  for (const if_revision of [0, -1, "3", null, 1.5])
    assert.equal((await patch({ notes: "", if_revision })).status, 400);
});

test("links are listed whole, or a page at a time, and each writer's apart", async (t) => {
  const store = newStore();
  const team = await serveStore(t, store);
  const asAna = { headers: bearer(newToken(store, "ana", "write")) };
  const [one, other] = [await team.add("a 1\n"), await team.add("b 1\n")];
  const ids = [];
  for (let n = 0; n < 104; n++) {
    const path = `profiles/${n < 100 ? one : other}/shares`;
    ids.push((await share(team.send, path, undefined, n % 2 ? asAna : {})).id);
  }
  async function listed(path, init) {
    const { shares, total } = await team.expect(200, path, init);
    return [shares.map(({ id }) => id), total];
  }
  assert.deepEqual(await listed("shares"), [ids, 104]);
  assert.deepEqual(await listed("shares?offset=102"), [ids.slice(102), 104]);
  assert.deepEqual(await listed("shares?order=desc&offset=1&limit=1"), [[ids[102]], 104]);
  assert.deepEqual(await listed("shares?offset=1&limit=2", asAna), [[ids[3], ids[5]], 52]);
  assert.deepEqual(await listed(`profiles/${other}/shares?limit=1`, asAna), [[ids[101]], 2]);
  await team.expect(400, "shares?limit=-1");
});
