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

/** Returns a sample's frames, innermost first. An inlined one is in the module of its caller. */
function framesOf(text) {
  const frames = Array.from(
    `\t${text.trimStart()}`.matchAll(/^\t *\w+ (.*) \(\[?(.*?)\]?\)$(?:\n {2}(.*):\d+)?/gm),
    ([, name, module, file = ""]) => ({ name: name.replace(/ \[.*\]$/, ""), module, file }),
  );
  for (let i = frames.length - 2; i >= 0; i--)
    if (frames[i].module === "inlined") frames[i].module = frames[i + 1].module;
  return frames;
}

function samplesOf(file) {
  const { stdout } = hearthOk(["script", "-q", "-i", file, "-F", "ip,sym,dso,srcline"]);
  return stdout.trim().split("\n\n").map(framesOf);
}

const MODULES = ["python", "java-jit", "node-jit"];
const isUnnamed = ({ name, module }) => name === `[${module}]`;
// A stub has neither a file nor a class.
const isScript = (frame) =>
  MODULES.includes(frame.module) &&
  (/^[^?]/.test(frame.file) || /^\S+\.\S+$/.test(frame.name) || isUnnamed(frame));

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
    return at < 0 || program.skips(frames.slice(0, at), frames)
      ? []
      : [[program.nameOf(frames[at]), 1]];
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

/** The recorder is paused for every other small batch of requests, which cancels the machine's drift. */
async function timeService(service, recording, options) {
  const recorder = start(
    hearthPath,
    recording.filter((word) => word !== "-q"),
    options,
  );
  await recorder.waitFor("stderr", /recording/);
  const time = (signal) => {
    recorder.child.kill(signal);
    return measure(service.load(60)).wall;
  };
  const pairs = Array.from({ length: 30 * ROUNDS }, (_, index) =>
    index % 2 ? [time("SIGUSR2"), time("SIGUSR1")] : [time("SIGUSR1"), time("SIGUSR2")].reverse(),
  );
  await recorder.stop();
  return pairs;
}

/** The command is timed from inside, so that the recorder's start and end do not count. */
function timeCommand(target, recording, options) {
  const time = (around) => measure(target.command, { ...options, around }).wall;
  return Array.from({ length: ROUNDS }, () => [time([hearthPath, ...recording, "--"]), time([])]);
}

async function examine(program, user) {
  const options = { ...user.options, cwd: scratch(), timeout: 600_000 };
  const file = join(options.cwd, "profile.hearth");
  const target = await program.prepare(options);
  const recording = recorder(file, target.pid);
  const peerLeaves = await target.withPeer((command) =>
    hearthOk([...recording, "--", ...command], options),
  );
  const tops = agreement(program, file, peerLeaves);
  const quality = qualityOf(file);
  const pairs = await (target.pid ? timeService : timeCommand)(target, recording, options);
  await target.stop?.();
  return { ...quality, tops, pairs };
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
