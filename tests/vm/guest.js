// Boots an emulated machine and runs shell scripts in it. init.sh is the other end.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sleep } from "../support/hearth.js";
import { Profile } from "../support/profile.js";
import { prepare, qemuCommand, sharedFolder } from "./machines.js";

const PATIENCE_MS = 15 * 60_000;

/** Goes before a command, to run it as the ordinary user. */
export const AS_USER = "setpriv --reuid=1000 --regid=1000 --clear-groups";
export const users = [
  { name: "root", as: "", isRoot: true },
  { name: "a user", as: AS_USER, isRoot: false },
];

/** Runs a script as root on the terminal, with the kernel's own settings. Returns its status. */
export function runOnTerminal(machine, script) {
  prepare(machine);
  writeFileSync(join(sharedFolder(machine), "interactive"), script);
  const [qemu, ...args] = qemuCommand(machine);
  spawnSync(qemu, args, { stdio: "inherit" });
  return Number(readFileSync(join(sharedFolder(machine), "status"), "utf8"));
}

/** What a script left behind: `status`, `stdout`, `stderr` and the files of its working folder. */
class Job {
  constructor(folder) {
    this.folder = folder;
    this.status = Number(this.read("status"));
    this.stdout = this.read("stdout");
    this.stderr = this.read("stderr");
  }

  read(name) {
    return readFileSync(join(this.folder, name), "utf8");
  }

  /** Reads a profile with the host's hearth. */
  profile(exportFlags = [], name = "profile.hearth") {
    return new Profile(join(this.folder, name), exportFlags);
  }
}

export class Guest {
  #qemu;
  #console = "";
  #jobs = 0;

  constructor(machine) {
    this.machine = machine;
  }

  async boot() {
    prepare(this.machine);
    const [qemu, ...args] = qemuCommand(this.machine);
    this.#qemu = spawn(qemu, args, { stdio: ["pipe", "pipe", "inherit"] });
    process.on("exit", () => this.#qemu.kill("SIGKILL"));
    this.#qemu.stdout.setEncoding("utf8").on("data", (text) => {
      this.#console += text;
      appendFileSync(join(sharedFolder(this.machine), "console"), text);
    });
    await this.#waitFor("ready");
  }

  get #isRunning() {
    return this.#qemu?.exitCode === null && this.#qemu.signalCode === null;
  }

  async stop() {
    if (!this.#isRunning) return;
    this.#qemu.kill("SIGKILL");
    await once(this.#qemu, "exit");
  }

  async #waitFor(message) {
    const deadline = Date.now() + PATIENCE_MS;
    while (!this.#console.includes(`guest: ${message}\r\n`)) {
      if (Date.now() > deadline) await this.stop();
      assert.ok(
        this.#isRunning,
        `the guest never said "${message}"\n${this.#console.slice(-2000)}`,
      );
      await sleep(50);
    }
  }

  /**
   * Runs a script as root in a new folder that anyone may write to, and then kills what is left of
   * it. The options set kernel.perf_event_paranoid and kernel.yama.ptrace_scope.
   */
  async run(script, { paranoid = 2, yama = 0 } = {}) {
    assert.ok(this.#isRunning, "the guest is not running");
    const number = ++this.#jobs;
    const folder = join(sharedFolder(this.machine), "jobs", `${number}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(
      join(folder, "script"),
      `echo ${paranoid} >/proc/sys/kernel/perf_event_paranoid\n` +
        `echo ${yama} >/proc/sys/kernel/yama/ptrace_scope\n${script}\n`,
    );
    this.#qemu.stdin.write(`${number}\n`);
    await this.#waitFor(`finished ${number}`);
    return new Job(folder);
  }

  /** The same, for a script whose every command must succeed. */
  async check(script, options) {
    const job = await this.run(`set -e\n${script}`, options);
    assert.equal(job.status, 0, `${job.folder}\n${script}\n${job.stderr}`);
    return job;
  }
}
