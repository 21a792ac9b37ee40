// Runs the benchmarks named on the command line, or all of them. docs/internals/performance.md has the method.
import { availableParallelism, cpus, release } from "node:os";
import { check, isRoot, lacks } from "../support/hearth.js";
import { agent } from "./agent.js";
import { busy } from "./busy.js";
import { comparing } from "./comparing.js";
import { heap } from "./heap.js";
import { history } from "./history.js";
import { importing, latency, replaying } from "./importing.js";
import { compiler, recording, startup } from "./recording.js";
import { report } from "./report.js";
import { runtimes } from "./runtimes.js";
import { sampling } from "./sampling.js";
import { scaling } from "./scaling.js";
import { stacks } from "./stacks.js";
import { team } from "./team.js";
import { timechart } from "./timechart.js";
import { viewer } from "./viewer.js";
import { waiting } from "./waiting.js";

const benchmarks = {
  recording,
  compiler,
  sampling,
  busy,
  stacks,
  runtimes,
  heap,
  startup,
  viewer,
  scaling,
  importing,
  latency,
  replaying,
  report,
  waiting,
  timechart,
  team,
  history,
  agent,
  comparing,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks);
const unknown = names.find((name) => !Object.hasOwn(benchmarks, name));
const problem = unknown
  ? `there is no benchmark '${unknown}'; choose from ${Object.keys(benchmarks).join(", ")}`
  : lacks("perf") && "the benchmarks compare with perf; install linux-perf or linux-tools-generic";
if (problem) {
  console.error(`bench: ${problem}`);
  process.exit(2);
}

const machine = `${availableParallelism()} x ${cpus()[0].model}, Linux ${release()}`;
const perf = check("perf", ["--version"]).stdout.trim();
console.log(`${machine}, ${perf}, as ${isRoot ? "root" : "an ordinary user"}`);
for (const name of names) await benchmarks[name]();
