// An agent's folder as one history, for commands and for `hearth serve`.
import assert from "node:assert/strict";
import { readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { serve } from "../support/api.js";
import { writeAgentFolder } from "../support/fleet.js";
import { hearth, hearthOk, scratch } from "../support/hearth.js";
import {
  binsOfSamples,
  DAY,
  getSeries,
  HOUR,
  MINUTE,
  postMerge,
  SECOND,
  selectSamples,
  weightsOfFolded,
  weightsOfMerge,
  weightsOfSamples,
} from "../support/history.js";
import { clientOf } from "../support/team.js";

const START = Date.parse("2024-03-01T03:10:05Z");
const LATER = START + 2 * DAY;
const SMALL = { stacks: 20, load: 20 };
const options = { env: { TZ: "UTC" } };

function twoDays() {
  const folder = scratch();
  const samples = [START, LATER].flatMap((from) =>
    writeAgentFolder(folder, { ...SMALL, from, to: from + 4 * MINUTE }),
  );
  writeFileSync(join(folder, ".state"), "the agent's own");
  return { folder, samples, files: readdirSync(folder).sort().slice(1) };
}

test("a command reads the segments that its range needs, and no others", () => {
  const { folder, samples, files } = twoDays();
  const exported = (...flags) =>
    hearthOk(["export", "-i", folder, "--format", "folded", "-o", "-", ...flags], options);
  const check = (flags, from, to) => {
    const { stdout, stderr } = exported(...flags);
    assert.deepEqual(weightsOfFolded(stdout), weightsOfSamples(selectSamples(samples, from, to)));
    assert.doesNotMatch(stderr, /could not be read/);
  };
  check([], START, LATER + HOUR);
  writeFileSync(join(folder, files[0]), "damaged");
  const minute = Date.parse("2024-03-03T03:12:00Z");
  check(["--time", "03:12,03:13"], minute, minute + MINUTE);
  check(["--time", "2024-03-01T03:12:00Z,03:12:30"], minute - 2 * DAY, minute - 2 * DAY + 30_000);
  check(["--time", "20,32.5"], START + 20 * SECOND, START + 32_500);
  check(["--time", `@${minute / SECOND},`], minute, LATER + HOUR);
  assert.match(
    exported().stderr,
    /1 of the 48 segments could not be read.*cut short or damaged\.\n$/,
  );

  const ranges = ["--base-time", "03:11,03:12", "--new-time", "03:12,03:13"];
  assert.doesNotMatch(hearthOk(["diff", folder, ...ranges], options).stderr, /could not be read/);
  const { stderr } = hearth(["report", "-i", folder, "--time", "09:00,09:01"], options);
  assert.match(
    stderr,
    /nothing was recorded then; .* from 2024-03-01T03:10:05 to 2024-03-03T03:14:05/,
  );
  assert.match(hearth(["report", "-i", scratch()]).stderr, /a directory without segments/);
});

test("a sample after the end that its file's name gives still counts", () => {
  const folder = scratch();
  const samples = writeAgentFolder(folder, { ...SMALL, from: START, to: START + 1 });
  const [name] = readdirSync(folder);
  renameSync(join(folder, name), join(folder, name.replace("-10000-", "-9000-")));
  const { stdout } = hearthOk(["export", "-i", folder, "--format", "folded", "-o", "-"]);
  assert.deepEqual(weightsOfFolded(stdout), weightsOfSamples(samples));
});

test("serve follows a folder as files come and go", async (t) => {
  const { folder, samples, files } = twoDays();
  const server = await serve([folder]);
  t.after(() => server.stop());
  assert.equal(new URL(server.url).pathname, "/explore");
  const team = clientOf(server);
  async function check(expected) {
    const [from, to] = [START - 20 * DAY, LATER + 15 * DAY + 1];
    for (const detail of ["samples", "hosts"]) {
      const { id } = await postMerge(team, from, to, {}, { detail });
      assert.deepEqual(await weightsOfMerge(team, id), weightsOfSamples(expected));
    }
    for (const params of ["", "function=main"]) {
      const series = await getSeries(team, from, to, params);
      const weights = series.total.map((weight) => weight ?? 0);
      assert.deepEqual(weights, binsOfSamples(expected, series));
    }
  }
  await check(samples);
  rmSync(join(folder, files[0]));
  const from = LATER + 4 * MINUTE;
  const added = writeAgentFolder(folder, { ...SMALL, from, to: from + 7 * MINUTE });
  await check([...selectSamples(samples, START + 10 * SECOND, from), ...added]);
  assert.equal(Date.parse((await team.get("history")).from), START + 10 * SECOND);
  const { error } = await team.expect(403, "segments", { method: "POST", body: "main 1\n" });
  assert.match(error, /--store/);
});
