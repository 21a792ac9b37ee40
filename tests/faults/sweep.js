// Fails the allocations and writes of a hearth in turn, through tests/workloads/faulty_calls.c.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { check, compile, hearthPath, scratch } from "../support/hearth.js";

const KINDS = {
  memory: { number: 1, cause: /memory/i },
  write: { number: 2, cause: /space|disk is full/i },
};
const [FIRED_AT, SITE_AT, SITE_SIZE] = [16, 20, 128];

const [planFile, logFile] = ["plan", "log"].map((name) => join(scratch(), name));
writeFileSync(planFile, Buffer.alloc(SITE_AT + SITE_SIZE));
writeFileSync(logFile, "");

/** The environment of a hearth that follows the plan. */
export const faulty = {
  LD_PRELOAD: compile("faulty_calls.c", ["-O2", "-shared", "-fPIC"]),
  ASAN_OPTIONS: "verify_asan_link_order=0",
  FAULT_PLAN: planFile,
  FAULT_LOG: logFile,
};

export const sanitizerSpoke = (stderr) => /Sanitizer|runtime error/.test(stderr);

function setPlan({ kind = 0, nth = 0, lasts = 0, site = "" }) {
  const plan = Buffer.alloc(SITE_AT + SITE_SIZE);
  plan.set(new Uint8Array(Int32Array.of(kind, nth, lasts).buffer));
  plan.write(site, SITE_AT);
  writeFileSync(planFile, plan, { flag: "r+" });
}

async function underPlan(plan, work) {
  setPlan(plan);
  const result = await work();
  const fired = readFileSync(planFile).readInt32LE(FIRED_AT) !== 0;
  setPlan({});
  return { result, fired };
}

function* faultsFromLog(repeats) {
  const counts = new Map();
  for (const site of readFileSync(logFile, "utf8").split("\n").slice(0, -1))
    counts.set(site, (counts.get(site) ?? 0) + 1);
  for (const [site, count] of counts) {
    const tried = Math.min(count, repeats);
    for (let i = 0; i < tried; i++) {
      const nth = 1 + Math.floor((i * (count - 1)) / Math.max(tried - 1, 1));
      yield { site, nth, lasts: 0 };
      if (i === 0) yield { site, nth, lasts: 1 };
    }
  }
}

/** Returns a line with the function and the file of each address. */
const linesOf = (addresses) =>
  check("addr2line", ["-fsp", "-e", hearthPath], { input: addresses.join("\n") }).stdout;

function within(faults, pattern) {
  if (!pattern) return faults;
  const addresses = [...new Set(faults.flatMap(({ site }) => site.split(" ")))];
  const lines = linesOf(addresses).split("\n");
  const matching = new Set(addresses.filter((_, i) => pattern.test(lines[i])));
  return faults.filter(({ site }) => site.split(" ").some((address) => matching.has(address)));
}

/** At most ROUNDS of them, evenly spread. */
function sampleOf(faults) {
  const count = Math.min(Number(process.env.ROUNDS ?? faults.length), faults.length);
  const offset = Math.random();
  return Array.from(
    { length: count },
    (_, i) => faults[Math.floor(((i + offset) * faults.length) / count)],
  );
}

/**
 * Runs `work` once undisturbed, and then once for each call that it made, with that call failing.
 * The first call from each stack also gets a round in which all later calls fail. `repeats` bounds
 * the calls that are failed from one stack, spread from the first to the last. With `where`, a call
 * fails only if that matches the function or the file of one of its innermost callers.
 * `judge(result, right, cause)` runs after the fault has ended, and gives what is wrong or "".
 */
export async function sweep(t, work, judge, { repeats = Number.POSITIVE_INFINITY, where } = {}) {
  const callers = process.env.WHERE ? new RegExp(process.env.WHERE) : where;
  assert.ok((process.env.ONLY ?? "memory") in KINDS, "ONLY must be memory or write");
  let wrongs = 0;
  for (const [name, { number: kind, cause }] of Object.entries(KINDS)) {
    if (process.env.ONLY && process.env.ONLY !== name) continue;
    writeFileSync(logFile, "");
    const { result: right } = await underPlan({ kind }, work);
    assert.equal(await judge(right, right, null), "");
    let [rounds, hits] = [0, 0];
    const reported = new Set();
    const faults = within([...faultsFromLog(Number(process.env.REPEATS ?? repeats))], callers);
    for (const fault of sampleOf(faults)) {
      const { result, fired } = await underPlan({ kind, ...fault }, work);
      rounds++;
      hits += fired;
      const wrong = await judge(result, right, fired ? cause : null);
      if (!wrong || reported.has(fault.site)) continue;
      reported.add(fault.site);
      const which = `${name} call ${fault.nth}${fault.lasts ? " and all later ones" : ""}`;
      const stack = linesOf(fault.site.split(" "));
      console.error(`${t.name}: ${wrong}\nafter failing ${which} at\n${stack}`);
    }
    wrongs += reported.size;
    await setImmediate(); // lets the reporter print
    t.diagnostic(
      `${name}: a call failed in ${hits} of ${rounds} rounds, out of ${faults.length} possible`,
    );
    const most = name === "write" ? hits * 2 >= rounds : hits * 2 > rounds;
    assert.ok(
      most || (process.env.WHERE && !rounds) || (process.env.ROUNDS && hits > 0),
      "the faults do not fire",
    );
  }
  assert.equal(wrongs, 0, "the rounds that went wrong are printed above");
}
