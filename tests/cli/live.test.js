// Serving a profile while it is recorded.
import assert from "node:assert/strict";
import {
  appendFileSync,
  closeSync,
  existsSync,
  openSync,
  readFileSync,
  statSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FREE_PORT, serveFile, startRun } from "../support/api.js";
import { compile, hearth, NOBODY, rootUser, scratch, until, users } from "../support/hearth.js";
import { Profile, record } from "../support/profile.js";

const program = compile("hot_lines.c");
const ENDLESS = [program, "60000"];

/** Waits for a summary that passes the test. */
const summaryWhen = (api, wanted) =>
  until(async () => [await api.get()].find(wanted), `a summary where ${wanted}`);
const samplesOf = (summary) => summary.events[0].samples;

for (const user of users) {
  test(`run serves a growing profile until Stop, as ${user.name}`, {
    skip: user.skip,
  }, async (t) => {
    const cwd = scratch();
    const api = await startRun(t, ENDLESS, { ...user.options, cwd });
    const first = await summaryWhen(api, samplesOf);
    assert.deepEqual(
      [first.live, first.can_stop, first.finished, first.notices],
      [true, true, false, []],
    );
    await summaryWhen(api, (summary) => samplesOf(summary) > samplesOf(first));
    assert.match((await api.get("annotate")).code_missing, /when the recording ends/);

    assert.equal((await api.send("stop", { method: "POST", headers: {} })).status, 401);
    assert.equal((await api.send("stop", { method: "POST" })).status, 200);
    const last = await summaryWhen(api, ({ live }) => !live);
    assert.deepEqual([last.finished, last.can_stop], [true, false]);
    assert.equal(samplesOf(last), new Profile(join(cwd, "profile.hearth")).samples);
    assert.equal((await api.send("stop", { method: "POST" })).status, 409);
    assert.equal(await api.run.stop(), 0);
    await assert.rejects(api.get());
  });
}

test("the first Ctrl-C ends the recording, and the second the server", async (t) => {
  const api = await startRun(t, ENDLESS, { cwd: scratch(), detached: true });
  process.kill(-api.run.child.pid, "SIGINT");
  await api.run.waitFor("stderr", /serving until Ctrl-C/);
  assert.equal((await api.get()).finished, true);
  process.kill(-api.run.child.pid, "SIGINT");
  assert.equal(await api.run.exited, 130);
});

test("SIGTERM ends both and keeps the profile", async (t) => {
  const cwd = scratch();
  const api = await startRun(t, ENDLESS, { cwd });
  assert.equal(await api.run.stop("SIGTERM"), 143);
  assert.equal(new Profile(join(cwd, "profile.hearth")).info.finished, true);
});

test("the server does not outlive a recorder that is killed", async (t) => {
  const api = await startRun(t, ["sleep", "1.5"], { cwd: scratch() });
  api.run.child.kill("SIGKILL");
  await until(
    () =>
      api.get().then(
        () => false,
        () => true,
      ),
    "the server to end",
  );
});

test("a command that cannot start gets no URL, and one that fails keeps its status", async (t) => {
  const cwd = scratch();
  const { status, stderr } = hearth(["run", ...FREE_PORT, "./absent"], { cwd });
  assert.deepEqual(
    [status, /http:/.test(stderr), existsSync(join(cwd, "profile.hearth"))],
    [127, false, false],
  );
  const api = await startRun(t, ["sh", "-c", "exit 3"], { cwd });
  await api.run.waitFor("stderr", /serving until Ctrl-C/);
  assert.equal((await api.get()).facts.exit_status, 3);
  assert.equal(await api.run.stop(), 3);
});

test("under sudo the server is the caller's, while root records", {
  skip: rootUser.skip,
}, async (t) => {
  const env = { SUDO_UID: String(NOBODY), SUDO_GID: String(NOBODY) };
  const api = await startRun(t, ENDLESS, { cwd: scratch(), env });
  const { pid } = api.run.child;
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim().split(" ");
  const userOf = (id) =>
    Number(/^Uid:\s+(\d+)/m.exec(readFileSync(`/proc/${id}/status`, "utf8"))[1]);
  assert.deepEqual([pid, ...children].map(userOf), [0, NOBODY, 0]);
  const summary = await summaryWhen(api, samplesOf);
  assert.deepEqual([summary.live, summary.facts.kernel_sampled], [true, 1]);
});

test("serve follows a file, in whatever pieces it arrives", async (t) => {
  const whole = record([program, "70"]);
  const bytes = readFileSync(whole.file);
  const file = join(scratch(), "growing.hearth");
  const fd = openSync(file, "w");
  const write = (end) => writeSync(fd, bytes.subarray(statSync(file).size, end));
  write(1000);
  const api = await serveFile(t, file);
  assert.equal((await api.send("stop", { method: "POST" })).status, 409);
  for (let end = 1000; end < bytes.length - 30; end += 1 + (bytes.length >> 4)) {
    write(end);
    const summary = await api.get();
    assert.deepEqual([summary.live, samplesOf(summary)], [true, new Profile(file).samples]);
  }
  assert.doesNotMatch(api.server.stderr, /unfinished/);

  closeSync(fd);
  const abandoned = await api.get();
  assert.deepEqual([abandoned.live, abandoned.notices[0].kind], [false, "unfinished"]);
  appendFileSync(file, bytes.subarray(statSync(file).size));
  const last = await api.get();
  assert.deepEqual([last.finished, last.live, samplesOf(last)], [true, false, whole.samples]);
});
