import assert from "node:assert/strict";
import { chmodSync, copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  check,
  hearthOk,
  lacks,
  NOBODY,
  rootUser,
  scratch,
  start,
  which,
} from "../support/hearth.js";
import { newStore, serveStore } from "../support/team.js";

const skip = lacks("git");
const output = join(scratch(), "commit.hearth");

function git(cwd, ...args) {
  const env = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const user = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  return check("git", [...user, ...args], { cwd, env }).stdout.trim();
}

function commitIn(root) {
  git(root, "commit", "--allow-empty", "-m", root);
  return git(root, "rev-parse", "HEAD");
}

function newCheckout(name = "project") {
  const root = join(scratch(), name);
  mkdirSync(join(root, "build"), { recursive: true });
  git(root, "init");
  const program = join(root, "build/true");
  copyFileSync("/bin/true", program);
  return { root, program, commit: commitIn(root) };
}

function recordedCommit(args, options) {
  hearthOk(["record", "-o", output, "--no-code", "--no-source", ...args], options);
  return JSON.parse(hearthOk(["info", "--json", "-i", output]).stdout).facts.commit;
}

test("the commit is that of the program, else its script, else its working folder", {
  skip,
}, async (t) => {
  const [own, other, tool] = [newCheckout(), newCheckout(), newCheckout(".tool")];
  const script = join(own.root, "job.sh");
  writeFileSync(script, "exit 0\n");
  const inOther = { cwd: join(other.root, "build") };
  assert.equal(recordedCommit(["true"]), undefined);
  assert.equal(recordedCommit(["true"], inOther), other.commit);
  assert.equal(recordedCommit([tool.program], inOther), other.commit);
  assert.equal(recordedCommit(["sh", "-e", script], inOther), own.commit);

  const sleeper = start(which("sleep"), ["60"], { cwd: own.root });
  t.after(() => sleeper.stop("SIGKILL"));
  assert.equal(
    recordedCommit(["-p", `${sleeper.child.pid}`, "--duration", "0.01"], inOther),
    own.commit,
  );

  assert.equal(recordedCommit([own.program], inOther), own.commit);
  commitIn(own.root);
  const team = await serveStore(t, newStore());
  await team.add(readFileSync(output));
  assert.equal((await team.get(`profiles?label=commit=${own.commit}`)).total, 1);
});

test("packed refs, worktrees and a detached HEAD are read, and nothing but a hash is taken", {
  skip,
}, () => {
  const { root, program, commit } = newCheckout();
  const linked = join(root, "linked");
  git(root, "worktree", "add", "-b", "feature/x", linked);
  const ahead = commitIn(linked);
  assert.equal(recordedCommit(["true"], { cwd: linked }), ahead);
  git(root, "pack-refs", "--all");
  assert.equal(recordedCommit(["true"], { cwd: linked }), ahead);
  assert.equal(recordedCommit([program]), commit);
  git(root, "checkout", "--detach", ahead);
  assert.equal(recordedCommit([program]), ahead);
  for (const head of ["a password", "ref: refs/heads/unborn", "ref: refs/../HEAD"]) {
    writeFileSync(join(root, ".git/HEAD"), `${head}\n`);
    assert.equal(recordedCommit([program]), undefined);
  }
});

test("under sudo, .git is read with the caller's rights", { skip: skip || rootUser.skip }, () => {
  const { root, program, commit } = newCheckout();
  const env = { SUDO_UID: `${NOBODY}`, SUDO_GID: `${NOBODY}` };
  assert.equal(recordedCommit([program], { env }), commit);
  chmodSync(join(root, ".git"), 0o700);
  assert.equal(recordedCommit([program], { env }), undefined);
});
