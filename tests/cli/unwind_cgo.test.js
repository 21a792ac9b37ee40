// Stacks that cross between Go and C, with the system's Go and with a recent one.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { fromCondaForge, whyNotInstalled } from "../support/conda.js";
import { check, lacks, ordinaryUser, scratch, which, workloadPath } from "../support/hearth.js";
import { record } from "../support/profile.js";

const notX86 = process.arch !== "x64" && "needs x86-64";
const FROM_GO = "^cgo;runtime.goexit;runtime.main;main.main;main.fromGo";
const calling = (name, rest) =>
  new RegExp(`${FROM_GO};main._Cfunc_${name};(?:[^;]+;)?runtime.cgocall;${rest}`);

const toolchains = {
  "the system's Go": which("go"),
  "Go 1.26": notX86 ? "" : fromCondaForge("go-nocgo=1.26", "go"),
};

for (const [name, go] of Object.entries(toolchains)) {
  const skip = notX86 || lacks("go") || (!go && whyNotInstalled());
  const profileOf = (flags, cflags) => {
    const program = join(scratch(), "cgo");
    check(go, ["build", "-buildvcs=false", ...flags, "-o", program, "."], {
      cwd: workloadPath("cgo"),
      env: { CC: "gcc", CGO_ENABLED: "1", CGO_CFLAGS: cflags, GOROOT: "" },
      timeout: 600_000,
    });
    return record([program], ordinaryUser.options);
  };

  test(`C with frame pointers, and its callbacks, in ${name}`, { skip }, () => {
    const profile = profileOf([], "-O2 -fno-omit-frame-pointer -DKEEPS_FP");
    profile.assertPath("c_leaf", calling("c_leaf", "runtime.asmcgocall;([^;]+;)?c_leaf;"));
    const back = "runtime.asmcgocall;c_calls_back;goCallback;crosscall2;runtime.cgocallback;";
    assert.ok(profile.count(calling("c_calls_back", `${back}.*;main.spin;`)) >= 5);
    assert.ok(profile.count(/;c_thread;goOnThread;crosscall2;.*;main.spin;/) >= 5);
    assert.equal(profile.count(/^cgo;runtime.goexit;runtime.cgocallback;/), 0);
  });

  test(`C without frame pointers, stripped, in ${name}`, { skip }, () => {
    const profile = profileOf(["-ldflags=-s -w"], "-O2 -fomit-frame-pointer");
    assert.ok(profile.count(calling("c_leaf", "runtime.asmcgocall;")) >= 20);
    const back = "\\[frames not seen\\];.*runtime.cgocallback;.*;main.spin;";
    assert.ok(profile.count(calling("c_calls_back", back)) >= 5);
    assert.ok(profile.count(/^cgo;\[truncated\];runtime.asmcgocall;/) >= 20);
    const { reasons, remedy } = profile.quality("truncated");
    assert.ok(reasons.stack_switch > 0.1);
    assert.match(remedy, /CGO_CFLAGS/);
  });
}
