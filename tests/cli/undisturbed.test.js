// A command that hearth starts inherits exactly what it would without hearth.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { compile, hearthPath, scratch, start, until, users } from "../support/hearth.js";
import { Profile } from "../support/profile.js";

const program = compile("surroundings.c");

const starts = {
  "as usual": "exec env",
  "with unusual settings": `ulimit -Sn 200; ulimit -Sl 32; umask 027
    exec nice -n 3 env --ignore-signal=CHLD,HUP,XFSZ --block-signal=USR1,WINCH 7</dev/zero`,
  "with closed descriptors": "exec <&- >&- 2>&- env",
};

/** What the program saw when `launcher` started it. A launcher that serves is ended afterwards. */
async function surroundings(how, launcher, cwd, user) {
  const report = join(scratch(), "report");
  const words = ["-c", `${how} "$@"`, "sh", ...launcher, program, report];
  const running = start("sh", words, { cwd, ...user.options });
  const read = () => readdirSync(join(report, "..")).length > 0 && readFileSync(report, "utf8");
  if (launcher.includes("run")) {
    await until(() => /personality/.test(read()), "the program to run");
    await running.stop("SIGTERM");
  } else {
    assert.equal(await running.exited, 0, running.stderr);
  }
  return read();
}

for (const user of users) {
  for (const [name, how] of Object.entries(starts)) {
    test(`started ${name}, as ${user.name}`, { skip: user.skip }, async () => {
      const cwd = scratch();
      const output = () => ["-o", join(scratch(), "output")];
      const alone = await surroundings(how, [], cwd, user);
      assert.match(alone, /^variable PATH=.*^Max open files/ms);
      for (const command of [
        ["record"],
        ["record", "--wall"],
        ["run", "--no-open", "--listen", "127.0.0.1:0"],
      ]) {
        const launcher = [hearthPath, ...command, ...output()];
        assert.equal(await surroundings(how, launcher, cwd, user), alone, command.join(" "));
        if (command[0] === "record")
          assert.equal(new Profile(launcher.at(-1)).info.facts.exit_status, 0);
      }
      const twice = [hearthPath, "stat", "-r", "2", ...output()];
      assert.equal(await surroundings(how, twice, cwd, user), alone + alone);
      assert.deepEqual(readdirSync(cwd), []);
    });
  }
}
