// Naming a profile later, from files and from a debuginfod server.
import assert from "node:assert/strict";
import {
  closeSync,
  copyFileSync,
  openSync,
  readFileSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { test } from "node:test";
import {
  check,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  run,
  scratch,
  start,
  until,
} from "../support/hearth.js";
import { assertNamed, assertUnnamed, buildId, stripped } from "../support/names.js";
import { Profile, record } from "../support/profile.js";

const { program, debug } = stripped();
const stale = stripped(["-O1"]).debug;
const recorded = record([program]);

function copy() {
  const file = join(scratch(), "copy.hearth");
  copyFileSync(recorded.file, file);
  return file;
}

test("a debug file adds names, inline frames and lines, and nothing takes them away", () => {
  const file = copy();
  const { stderr } = hearthOk(["symbolize", "-i", file, stale, debug]);
  assert.match(stderr, /named: [1-9]\d* more named, [1-9]\d* more with lines/);
  const profile = new Profile(file);
  assertNamed(profile);
  assert.equal(profile.samples, recorded.samples);
  assert.match(profile.frames().find(({ name }) => name === "inner").file, /named\.c$/);
  const again = join(scratch(), "again.hearth");
  hearthOk(["symbolize", "-i", file, "-o", again]);
  assert.equal(new Profile(again).folded, profile.folded);
});

test("a file with another build ID changes nothing", () => {
  const file = copy();
  const { stderr } = hearthOk(["symbolize", "-i", file, "--debug-dir", dirname(stale)]);
  assert.match(stderr, /named: unchanged.*no debug file with its build ID/);
  assert.deepEqual(readFileSync(file), readFileSync(recorded.file));
});

test("an unfinished file stays unfinished, and one being written is not replaced", () => {
  const file = copy();
  truncateSync(file, readFileSync(file).length - 1);
  const kinds = () => new Profile(file).info.notices.map(({ kind }) => kind);
  const before = kinds();
  assert.equal(before.length, 1);
  const writer = openSync(file, "a");
  assert.match(hearth(["symbolize", "-i", file, debug]).stderr, /still being recorded/);
  closeSync(writer);
  hearthOk(["symbolize", "-i", file, debug]);
  assertNamed(new Profile(file));
  assert.deepEqual(kinds(), before);
});

test("corrupt debug files never crash it or cost samples", () => {
  const [bytes, file, folder] = [readFileSync(debug), copy(), scratch()];
  let seed = 1;
  const random = (limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const out = join(scratch(), "out.hearth");
  for (let round = 0; round < 12; round++) {
    const broken = Buffer.from(bytes);
    for (let i = 0; i < 20; i++) broken[random(broken.length)] = random(256);
    writeFileSync(join(folder, "broken"), broken);
    hearthOk(["symbolize", "-i", file, "-o", out, "--debug-dir", folder]);
    assert.equal(new Profile(out).samples, recorded.samples);
  }
});

const skip =
  !run("/sbin/ldconfig", ["-p"]).stdout.includes("libdebuginfod.so.1") && "needs libdebuginfod";

/** `answer` gives the file to send for a build ID, 404, or nothing to leave the request hanging. */
async function mockServer(t, answer, ids = [buildId(program)]) {
  const requests = [];
  const wanted = `/buildid/${ids[0]}/debuginfo`;
  const server = createServer((request, response) => {
    requests.push(request.url);
    const id = ids.find((id) => request.url === `/buildid/${id}/debuginfo`);
    const file = id ? answer(id) : 404;
    if (file === 404) response.writeHead(404).end();
    else if (file) response.end(readFileSync(file));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  const env = {
    DEBUGINFOD_URLS: `http://127.0.0.1:${server.address().port}`,
    DEBUGINFOD_CACHE_PATH: scratch(),
    no_proxy: "127.0.0.1",
  };
  const launch = (args) => start(hearthPath, args, { env });
  const finish = async (args) => {
    const running = launch(args);
    assert.equal(await running.exited, 0, running.stderr);
    return running.stderr;
  };
  return { env, requests, wanted, launch, finish };
}

test("record downloads debug files, but only when asked", { skip }, async (t) => {
  const server = await mockServer(t, () => debug);
  const file = join(scratch(), "test.hearth");
  await server.finish(["record", "-o", file, program]);
  await server.finish(["symbolize", "-i", file]);
  assert.deepEqual(server.requests, []);
  await server.finish(["record", "-o", file, "--debuginfod", program]);
  assertNamed(new Profile(file));
});

test("a server without the file is reported", { skip }, async (t) => {
  const server = await mockServer(t, () => 404);
  assert.match(
    await server.finish(["symbolize", "-i", copy(), "--debuginfod"]),
    /named: unchanged.*no server has it/,
  );
});

for (const [what, first, message] of [
  ["the wrong file", stale, /named: unchanged.*another build ID/],
  ["a time-out", undefined, /named: unchanged.*timed out/],
]) {
  test(`${what} is reported, and a second try works`, { skip }, async (t) => {
    let answer = first;
    const server = await mockServer(t, () => answer);
    const file = copy();
    const args = ["symbolize", "-i", file, "--debuginfod"];
    assert.match(
      await server.finish([...args, "--debuginfod-timeout", first ? "60" : "1"]),
      message,
    );
    assertUnnamed(new Profile(file));
    answer = debug;
    await server.finish(args);
    assertNamed(new Profile(file));
  });
}

test("the file that dwz made for a package is downloaded too", {
  skip: skip || lacks("dwz"),
}, async (t) => {
  const shared = join(scratch(), "shared.debug");
  const [part, twin] = [join(scratch(), "part"), join(scratch(), "twin")];
  for (const file of [part, twin]) copyFileSync(debug, file);
  check("dwz", ["-m", shared, "-M", "/no/such/shared.debug", part, twin]);
  const files = { [buildId(program)]: part, [buildId(shared)]: undefined };
  const server = await mockServer(t, (id) => files[id], Object.keys(files));
  const file = copy();
  const args = ["symbolize", "-i", file, "--debuginfod"];
  assert.match(
    await server.finish([...args, "--debuginfod-timeout", "1"]),
    /named: unchanged.*timed out/,
  );
  files[buildId(shared)] = shared;
  await server.finish(args);
  assertNamed(new Profile(file));
});

test("a terminal shows the progress of a download", {
  skip: skip || lacks("script"),
}, async (t) => {
  const { env } = await mockServer(t, () => undefined);
  const command = `exec ${hearthPath} symbolize -i ${copy()} --debuginfod`;
  const running = start("script", ["-qec", command, "/dev/null"], { env });
  await running.waitFor("stdout", /named: waiting for the server/);
  running.child.stdin.write("\x03");
  assert.equal(await running.exited, 0);
});

test("Ctrl-C skips a download and keeps the recording", { skip }, async (t) => {
  const server = await mockServer(t, () => undefined);
  const file = join(scratch(), "test.hearth");
  const running = server.launch(["record", "-o", file, "--debuginfod", program]);
  await until(() => server.requests.includes(server.wanted), "the request");
  assert.equal(await running.stop("SIGINT"), 0);
  assert.match(running.stderr, /the download was skipped/);
  assert.deepEqual(new Profile(file).info.notices, []);
});

test("--debuginfod without a server says what to set", () => {
  const env = { DEBUGINFOD_URLS: "", SUDO_USER: "nobody" };
  const { status, stderr } = hearth(["symbolize", "-i", copy(), "--debuginfod"], { env });
  assert.equal(status, 2);
  assert.match(stderr, /set DEBUGINFOD_URLS.*--preserve-env/);
});
