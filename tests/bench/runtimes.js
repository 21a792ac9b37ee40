// Python, Java and Node read from outside: how whole and how right the stacks are, and their cost.
import { join } from "node:path";
import { whyNotInstalled } from "../support/conda.js";
import { hearthOk, hearthPath, scratch, start, users } from "../support/hearth.js";
import { measure, printRatios, printTable, ROUNDS } from "./measure.js";
import { info } from "./recorders.js";
import { PY_SPY_AT_999, pySpy, scriptPrograms, startService } from "./script_programs.js";

const available = users.filter(({ skip }) => !skip).reverse();
const percent = (share) => `${(Math.floor(share * 1000) / 10).toFixed(1)}%`;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function recorder(file, pid) {
  return ["record", "-q", "-e", "cpu-clock", "-F", "999", "-o", file, ...(pid ? ["-p", pid] : [])];
}

/** Returns each sample's frames, innermost first. */
function samplesOf(file) {
  const { stdout } = hearthOk(["script", "-q", "-i", file, "-F", "ip,sym,dso,srcline"]);
  const frame = /^\t *\w+ (.*) \((.*)\)(?:\n {2}(.*):\d+)?/gm;
  return stdout
    .trim()
    .split("\n\n")
    .map((sample) =>
      Array.from(`\t${sample.trimStart()}`.matchAll(frame), ([, name, module, path = ""]) => ({
        name: name.replace(/ \[.*\]$/, ""),
        module: module.replace(/^\[|\]$/g, ""),
        file: path,
      })),
    );
}

const MODULES = ["python", "java-jit", "node-jit"];
const isUnnamed = ({ name, module }) => name === `[${module}]`;
const isScript = (frame) => MODULES.includes(frame.module) && (frame.file || isUnnamed(frame));

function qualityOf(file) {
  const samples = samplesOf(file);
  const frames = samples.flat().filter(isScript);
  const isCut = ({ name }) => name === "[truncated]" || name === "[script frames not read]";
  const unmatched = info(file).quality.find(({ kind }) => kind === "callee_not_matched");
  return {
    samples: samples.length,
    whole: 1 - samples.filter((sample) => sample.some(isCut)).length / samples.length,
    named: 1 - frames.filter(isUnnamed).length / frames.length,
    unmatched: unmatched?.share ?? 0,
  };
}

function sharesOf(leaves) {
  const shares = new Map();
  const all = sum(leaves, ([, count]) => count);
  for (const [name, count] of leaves) shares.set(name, (shares.get(name) ?? 0) + count / all);
  return shares;
}

function agreement(program, file, peerLeaves) {
  const leaves = samplesOf(file).flatMap((frames) => {
    const at = frames.findIndex(isScript);
    return at < 0 || program.skips(frames.slice(0, at)) ? [] : [[program.nameOf(frames[at]), 1]];
  });
  const [ours, theirs] = [leaves, peerLeaves].map(sharesOf);
  const [ourTop, theirTop] = [ours, theirs].map((shares) =>
    [...shares.keys()].sort((a, b) => shares.get(b) - shares.get(a)).slice(0, 10),
  );
  const gap = (name) => Math.abs((ours.get(name) ?? 0) - (theirs.get(name) ?? 0));
  const [worst] = [...ourTop, ...theirTop].sort((a, b) => gap(b) - gap(a));
  const shared = ourTop.filter((name) => theirTop.includes(name)).length;
  return [`${shared} of 10`, `${(100 * gap(worst)).toFixed(1)} points, in ${worst}`];
}

async function examine(program, user) {
  const options = { ...user.options, cwd: scratch(), timeout: 600_000 };
  const file = join(options.cwd, "profile.hearth");
  const target = await program.prepare(options);
  const recorded = (command) => [...recorder(file, target.pid), "--", ...command];
  const peerLeaves = await target.withPeer((command) => hearthOk(recorded(command), options));
  const tops = agreement(program, file, peerLeaves);
  // The command is timed from inside, so that the recorder's start and end do not count.
  const timed = (around) => measure(target.command, { ...options, around }).wall;
  const pairs = Array.from({ length: ROUNDS }, () => [
    timed([hearthPath, ...recorded([])]),
    timed([]),
  ]);
  await target.stop?.();
  return { ...qualityOf(file), tops, pairs };
}

async function costBesidePySpy(user) {
  const options = { ...user.options, cwd: scratch() };
  const service = await startService(options);
  const [client, ...load] = service.load(10_000_000);
  const loader = start(client, load, { stdio: "ignore" });
  const file = join(options.cwd, "profile");
  const ours = [hearthPath, ...recorder(file, service.pid), "--duration", "10"];
  const theirs = [pySpy(), ...PY_SPY_AT_999, "--native", "-d", "10", "-o", file, "-p", service.pid];
  const cpuShare = (command, as) => {
    const { ownCpu, wall } = measure(command, as);
    return ownCpu / wall;
  };
  const pairs = Array.from({ length: ROUNDS }, () => [
    cpuShare(ours, options),
    cpuShare(theirs, {}),
  ]);
  await Promise.all([loader.stop("SIGKILL"), service.stop()]);
  return { name: `CPU a second, as ${user.name}`, unit: "s", aim: 1 / 5, pairs };
}

export async function runtimes() {
  if (!pySpy()) return console.log(`\nThe runtimes' peers are missing: ${whyNotInstalled()}`);
  const [rows, times] = [[], []];
  for (const program of scriptPrograms) {
    for (const user of available) {
      const { samples, whole, named, unmatched, tops, pairs } = await examine(program, user);
      const met = whole >= 0.99 && named >= 0.98 ? "met" : "MISSED";
      const figures = [whole, named, unmatched].map(percent);
      const aim = user.name === "root" ? `99% and 98%, ${met}` : "";
      rows.push([program.name, user.name, `${samples}`, ...figures, aim, program.peer, ...tops]);
      times.push({ name: `${program.name}, as ${user.name}`, unit: "s", aim: 1.03, pairs });
    }
  }
  const quality = ["Samples", "Whole", "Named", "Callee not matched", "Aim"];
  const peers = ["Peer", "Top ten in common", "Largest difference"];
  printTable("Script stacks at 999 Hz", ["Program", "As", ...quality, ...peers], rows);
  printRatios("The program's time while it is recorded", "alone", times);
  const costs = [];
  for (const user of available) costs.push(await costBesidePySpy(user));
  printRatios("The recorder, on the Python service at 999 Hz", "py-spy --native", costs);
}
