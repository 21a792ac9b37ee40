// What hearth gives up, and in which order, on processors that refuse its first request.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fakeSysfs, unlimited } from "../support/events.js";
import { compile, hearth, ordinaryUser, rootUser, scratch } from "../support/hearth.js";

const fakePmu = compile("fake_pmu.c", ["-O2", "-shared", "-fPIC"]);

/** Records on a made-up processor. `sampled` lists the distinct events that it accepted. */
function recordOn(pmu, event, options = {}) {
  const env = { ...options.env, LD_PRELOAD: fakePmu, FAKE_PMU: pmu };
  const result = hearth(["record", "-e", event, "true"], { ...options, env, cwd: scratch() });
  return { ...result, sampled: [...new Set(result.stderr.match(/(?<=^sampled: ).*/gm))] };
}

const cycles = (precise, guest) => [`type=0 config=0 precise=${precise} exclude_guest=${guest}`];

test("precision is kept at the cost of exclude_guest, but only where it must be", {
  skip: rootUser.skip,
}, () => {
  assert.deepEqual(recordOn("amd", "cycles:P").sampled, cycles(2, 0));
  assert.deepEqual(recordOn("amd", "cycles:p").sampled, cycles(1, 0));
  assert.deepEqual(recordOn("amd", "cycles:PH").sampled, cycles(0, 1));
  assert.deepEqual(recordOn("amd", "cycles").sampled, cycles(0, 1));
  assert.deepEqual(recordOn("intel", "cycles:P").sampled, cycles(2, 1));
  assert.match(recordOn("intel", "cycles:ppp").stderr, /may not be that precise/);
});

test("without root, IBS gives way to a plain counter or names the cause", {
  skip: unlimited,
}, () => {
  assert.deepEqual(recordOn("amd", "cycles:P", ordinaryUser.options).sampled, cycles(0, 1));
  assert.deepEqual(recordOn("intel", "cycles:P", ordinaryUser.options).sampled, cycles(2, 1));
  const { status, stderr } = recordOn("amd", "cycles:p", ordinaryUser.options);
  assert.equal(status, 125);
  assert.match(stderr, /while the kernel is left out.*without :p, or .*paranoid=1/);
});

test("before Linux 6.6, each type of Arm core gets its PMU's own event", () => {
  const core = (name, type) => ({
    [`${name}/type`]: type,
    [`${name}/cpus`]: "0",
    [`${name}/format/event`]: "config:0-15",
    [`${name}/events/cpu_cycles`]: "event=0x0011",
    [`${name}/events/l1d_cache_refill`]: "event=0x0003",
  });
  const options = fakeSysfs({ ...core("armv8_cortex_a55", 80), ...core("armv8_cortex_a76", 81) });
  for (const [event, config] of [
    ["cycles", "0x11"],
    ["cache-misses", "0x3"],
  ]) {
    const { sampled, stderr } = recordOn("arm", event, options);
    const expected = [80, 81].map(
      (type) => `type=${type} config=${config} precise=0 exclude_guest=1`,
    );
    assert.deepEqual(sampled, expected);
    assert.match(stderr, new RegExp(`wrote \\d+ ${event} sample`));
  }
  assert.match(recordOn("arm", "branch-misses", options).stderr, /no such counter/);
});
