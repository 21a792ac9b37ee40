// What a live recording learns about processes: arguments, titles, parents, memory and wakers.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  compile,
  hearthOk,
  hearthPath,
  lacks,
  mayNotAttach,
  rootUser,
  scratch,
  start,
  until,
  users,
} from "../support/hearth.js";
import { chunksOf } from "../support/leaks.js";

const MIB = 1 << 20;
const titled = compile("titled.c");
const SERVER = [titled, "--customer", "acme", "--password=hunter2"];
const LEAN = ["-q", "--no-code", "--no-source"];
const newFile = () => join(scratch(), "a.hearth");
const json = (...args) => JSON.parse(hearthOk([...args, "--json"]).stdout);
const rowsOf = (file) => json("processes", file).rows;

for (const user of users) {
  const { name, options, skip } = user;

  test(`${name} gets each short process's own arguments, or none`, { skip }, () => {
    const file = newFile();
    const script = "for i in $(seq 100); do /bin/true number-$i; done";
    hearthOk(["record", ...LEAN, "-o", file, "sh", "-c", script], options);
    const [shell, , ...children] = rowsOf(file);
    assert.equal(children.length, 100);
    for (const [index, { command, parent, began, ended }] of children.entries()) {
      assert.ok([`/bin/true number-${index + 1}`, "true [arguments unknown]"].includes(command));
      assert.deepEqual([parent, began, ended], [shell.id, "during", "exited"]);
    }
    const known = children.filter((row) => row.command_from === "arguments").length;
    assert.ok(known >= (json("info", file).facts.arguments_from === "bpf" ? 100 : 1), `${known}`);
  });

  test(`${name} gets a title and a peak that has passed, masked in the file`, {
    skip: skip || lacks("zstd"),
  }, async () => {
    const file = newFile();
    const recorder = start(hearthPath, ["record", ...LEAN, "-o", file, ...SERVER], options);
    await until(() => {
      const isWritten = readFileSync(file, { flag: "a+" }).length > 12;
      return isWritten && rowsOf(file)[1]?.peak_rss > 47 * MIB;
    }, "the worker to be read");
    recorder.child.stdin.end();
    await recorder.exited;
    const [server, worker] = rowsOf(file);
    assert.equal(server.command, `${titled} --customer acme --password=***`);
    assert.deepEqual([worker.command, worker.parent], ["titled: worker token=***", server.id]);
    assert.ok(worker.peak_rss < 56 * MIB && server.peak_rss < 8 * MIB);
    assert.doesNotMatch(chunksOf(readFileSync(file)), /hunter2/);
  });

  test(`${name} attaches to a running tree`, { skip: skip || mayNotAttach(user) }, async (t) => {
    const server = start(SERVER[0], SERVER.slice(1), options);
    t.after(() => server.child.stdin.end());
    const { pid } = server.child;
    const textOf = (path) => readFileSync(`/proc/${path}`, "utf8").trim();
    await until(() => {
      const child = textOf(`${pid}/task/${pid}/children`);
      return child && textOf(`${child}/cmdline`).startsWith("titled:");
    }, "the title");
    const [file, plain] = [newFile(), newFile()];
    const attach = ["record", ...LEAN, "-p", String(pid), "--duration", "0.3"];
    hearthOk([...attach, "-o", file], options);
    assert.deepEqual(
      rowsOf(file).map((row) => [row.command_from, row.depth, row.began, row.ended]),
      [
        ["arguments", 0, "before", "running"],
        ["title", 1, "before", "running"],
      ],
    );
    hearthOk([...attach, "--no-arguments", "-o", plain], options);
    assert.deepEqual(
      rowsOf(plain).map((row) => row.command_from),
      ["unknown", "unknown"],
    );
  });
}

test("stat has the peak of the largest process", () => {
  const counted = JSON.parse(hearthOk(["stat", "--json", ...SERVER], { input: "" }).stderr);
  assert.ok(counted.peak_is_exact && counted.peak_rss > 47 * MIB && counted.peak_rss < 56 * MIB);
});

test("root learns the function that held a lock", { skip: rootUser.skip }, (t) => {
  const file = newFile();
  const program = compile("lock_holder.c", ["-O2", "-g", "-pthread"]);
  hearthOk(["record", ...LEAN, "--wall", "-o", file, program]);
  if (!json("info", file).has_wakeups) return t.skip("needs the scheduler's tracepoints");
  const [first] = json("sched", "wakers", file, "--focus", "look_up").rows;
  assert.deepEqual([first.function.name, first.waited_in.name], ["rebuild_index", "look_up"]);
});
