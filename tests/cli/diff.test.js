import assert from "node:assert/strict";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { apiOf, FREE_PORT, serve } from "../support/api.js";
import {
  compile,
  hearth,
  hearthOk,
  hearthPath,
  ordinaryUser,
  scratch,
  start,
  until,
} from "../support/hearth.js";

const folder = scratch();
const options = { ...ordinaryUser.options, cwd: folder };
const diff = (...args) => hearth(["diff", ...args], options);
const diffJson = (...args) => JSON.parse(hearthOk(["diff", "--json", ...args], options).stdout);
const record = (file, ...args) => hearthOk(["record", "--no-source", "-o", file, ...args], options);

function build(name, ...flags) {
  renameSync(compile("regressing.c", ["-O2", "-g", ...flags]), join(folder, name));
  return `./${name}`;
}

function folded(name, lines) {
  writeFileSync(join(folder, name), `${lines.join("\n")}\n`);
  return name;
}

// Its own functions, whose CPU time it fixes. What the clock and the kernel cost is not fixed.
const OWN = ["--dso", "app-old"];
const BY_SHARE = ["--by", "share"];
const old = build("app-old");
record("old.hearth", "-F", "5000", old, "400");
record("again.hearth", "-e", "task-clock", "-F", "2500", old, "250");
record("new.hearth", "-F", "5000", build("app-new", "-DSLOWER"), "400");

test("two runs report nothing, whatever their clock, rate and length", () => {
  const { status, stdout } = diff(
    "old.hearth",
    "again.hearth",
    ...OWN,
    ...BY_SHARE,
    "--fail-above",
    "0",
  );
  assert.equal(status, 0, stdout);
  assert.match(stdout, /No function changed.*\nA difference of up to \d+\.\d points/);
  assert.deepEqual(diffJson("old.hearth", "old.hearth").rows, []);
});

test("a slower function of a rebuilt and renamed program comes first", () => {
  const { rows } = diffJson("old.hearth", "new.hearth", ...OWN, ...BY_SHARE);
  const [{ symbol, module, self }] = rows;
  assert.deepEqual([symbol, module, self.verdict], ["parse", "app-new", "grew"]);
  assert.ok(Math.abs(self.change - (1300 / 3380 - 1000 / 3080)) < 0.02, JSON.stringify(self));
  assert.ok(rows.every((row) => row.presence === "both"));
  assert.equal(diff("old.hearth", "new.hearth", ...OWN, "--fail-above", "0").status, 3);
  assert.equal(diff("old.hearth", "new.hearth", ...OWN, "--fail-above", "10").status, 0);
});

test("a profile equals its export in another format", () => {
  for (const format of [["folded", "--value", "samples"], ["pprof"], ["speedscope"]]) {
    hearthOk(["export", "-i", "old.hearth", "--format", ...format, "-o", "exported"], options);
    const reply = diffJson("old.hearth", "exported", "--all");
    const { self } = reply.rows.find((row) => row.symbol === "parse");
    assert.equal(reply.changed_count, 0, `${format[0]}: ${JSON.stringify(reply.rows[0])}`);
    assert.ok(self.base.share > 0.2 && Math.abs(self.change) < 0.002, format[0]);
  }
});

test("two ranges of one file, by seconds or as perf writes them", () => {
  const reply = diffJson("old.hearth", "--base-time", "0,0.3", "--new-time", "0.3,");
  const whole = diffJson("old.hearth", "old.hearth", "--new-time", "0.3,");
  assert.equal(reply.base.samples + reply.new.samples, whole.base.samples);
  const halves = diffJson("old.hearth", "--time", "50%/1:50%/2");
  assert.ok(halves.base.samples < whole.base.samples && halves.new.samples < whole.base.samples);
  assert.ok(Math.abs(halves.base.samples + halves.new.samples - whole.base.samples) <= 2);
});

test("a longer sleep shows in wall time and off the CPU", () => {
  record("short.hearth", "--wall", "sleep", "0.1");
  record("long.hearth", "--wall", "sleep", "0.6");
  for (const event of ["wall-time", "off-cpu"]) {
    const [{ self }] = diffJson(
      "short.hearth",
      "long.hearth",
      "--by",
      "weight",
      "--event",
      event,
    ).rows;
    assert.equal(self.verdict, "grew");
    assert.ok(Math.abs(self.change - 5e8) < 1.5e8, JSON.stringify(self));
  }
});

const NASTY = "a|b`<img src=x>` @all\x1b[2J";
const before = folded("before", [
  "# values: samples",
  "main;steady 40000",
  "main;other 40000",
  `main;${NASTY} 20000`,
]);
const after = folded("after", [
  "# values: samples",
  "main;steady 30000",
  "main;other 30000",
  `main;${NASTY} 40000`,
]);

test("the gate counts points beyond the noise, whatever is listed", () => {
  const [{ self }] = diffJson(before, after).rows;
  const beyond = 100 * (self.change - self.noise);
  assert.ok(beyond > 15 && beyond < 20, `${beyond}`);
  assert.equal(diff(before, after, "--fail-above", `${beyond + 0.01}`).status, 0);
  const failed = diff(
    before,
    after,
    "--json",
    "--search",
    "steady",
    "--fail-above",
    `${beyond - 0.01}%`,
  );
  assert.equal(failed.status, 3);
  assert.deepEqual(
    JSON.parse(failed.stdout).regressions.map((row) => row.symbol),
    [NASTY],
  );
});

test("names stay text in Markdown and in a terminal", () => {
  const { stdout } = diff(before, after, "--markdown", "--fail-above", "1");
  assert.match(stdout, /^\| 20\.0% \| 40\.0% \| \+20\.0 \| /m);
  assert.ok(stdout.includes("| `` a\\|b`<img src=x>` @all?[2J `` |"), stdout);
  assert.ok(stdout.includes("**Failed:**"));
  assert.ok(diff(before, after).stdout.includes("a|b`<img src=x>` @all?[2J\n"));
});

test("the heading tells two files of one name apart", () => {
  const [base, next] = ["main", "branch"].map((name) => {
    mkdirSync(join(folder, name));
    return folded(`${name}/stacks`, ["a 100"]);
  });
  assert.match(diff(base, next).stdout, /^Base: main\/stacks, .*\nNew: {2}branch\/stacks, /);
  assert.match(diff(base, after).stdout, /^Base: stacks, .*\nNew: {2}after, /);
});

test("the heading has a range's own end, also where the program was idle", () => {
  const times = ["1.000", "1.100", "3.000", "3.100", "5.000"];
  const file = folded(
    "idle.txt",
    times.map((time) => `app 7 ${time}000: 1000000 cpu-clock: 1000 work (/bin/app)`),
  );
  const { stdout } = diff(file, "--base-time", "0,1.5", "--new-time", "1.5,60");
  assert.match(stdout, /^Base: idle.txt from 0.000 to 1.500 s.*\n.* from 1.500 to 4.000 s/);
});

test("weights without counts have no known noise", () => {
  const { stdout } = diff(folded("x", ["a 1.5", "b 1.5"]), folded("y", ["a 1.5", "b 4.5"]));
  assert.match(stdout, /50\.0% +75\.0% +\+25\.0 +\? .* b\n/);
  assert.match(stdout, /does not say how many samples it has/);
});

test("wrong usage and sides that cannot be compared are refused", () => {
  for (const [status, reason, ...args] of [
    [2, /name two profiles/, before],
    [2, /a percentage from 0/, before, after, "--fail-above", "lots"],
    [2, /--json and --markdown/, before, after, "--json", "--markdown"],
    [2, /--compute.*perf|perf.*--compute/, before, after, "-c", "ratio"],
    [2, /rows are either symbol or one label:KEY/, before, after, "--sort", "dso"],
    [1, /missing/, before, "missing"],
    [1, /do not measure the same thing/, before, "old.hearth", "--by", "weight"],
    [1, /the base has no samples/, "old.hearth", "new.hearth", "-C", "app-new"],
  ]) {
    const result = diff(...args);
    assert.match(result.stderr, reason);
    assert.deepEqual([result.status, result.stdout], [status, ""]);
  }
});

function routeOf(printed) {
  const url = new URL(printed);
  const headers = { authorization: `Bearer ${url.hash.replace("#token=", "")}` };
  return (path) =>
    fetch(`${url.origin}/api/v1/${path}`, { headers, signal: AbortSignal.timeout(30_000) });
}

test("--open leads to the comparison, whose route agrees with the command", async (t) => {
  const server = start(
    hearthPath,
    ["diff", "--open", ...FREE_PORT, "old.hearth", "new.hearth", ...OWN],
    options,
  );
  t.after(() => server.stop());
  const [, printed] = await server.waitFor("stdout", /^(http\S+)\n/);
  const { pathname, searchParams } = new URL(printed);
  const [id, base, get] = [pathname.split("/")[2], searchParams.get("base"), routeOf(printed)];
  assert.deepEqual(
    [searchParams.get("view"), searchParams.get("transforms")],
    ["diff", "dso:app-old"],
  );
  const reply = await get(`diff?base=${base}&new=${id}&dso=app-old&changed=1`);
  assert.deepEqual(await reply.json(), diffJson("old.hearth", "new.hearth", ...OWN));
  assert.deepEqual(
    await apiOf(printed).get("diff?base-time=0,0.3&time=0.3,&changed=1"),
    diffJson("new.hearth", "--base-time", "0,0.3", "--new-time", "0.3,"),
  );
  assert.equal((await get(`diff?new=${id}`)).status, 400);
  assert.equal((await get(`diff?base=0123456789abcdef&new=${id}`)).status, 404);
});

test("requests in every order on two growing files all end", async (t) => {
  const files = ["one.hearth", "two.hearth"];
  const recorders = files.map((file) =>
    start(
      hearthPath,
      ["record", "--no-source", "--duration", "2.2", "-o", file, old, "100000"],
      options,
    ),
  );
  t.after(() => Promise.all(recorders.map((recorder) => recorder.stop())));
  await until(() => diff(...files).status === 0, "the first samples");
  const server = await serve(files, options);
  t.after(() => server.stop("SIGKILL"));
  const get = routeOf(server.url);
  const [a, b] = (await (await get("profiles")).json()).profiles.map(({ id }) => id);
  let recording = true;
  Promise.all(recorders.map(({ exited }) => exited)).then(() => {
    recording = false;
  });
  async function keepAsking([base, other]) {
    do {
      const reply = await get(`diff?base=${base}&new=${other}`);
      assert.equal(reply.status, 200, await reply.text());
    } while (recording);
  }
  await Promise.all(
    [
      [a, b],
      [b, a],
      [a, a],
      [a, b],
      [b, a],
      [b, b],
    ].map(keepAsking),
  );
});
