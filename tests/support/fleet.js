// The segments of a simulated fleet, for tests, benchmarks and demonstrations. Its settings, in which
// times are Unix milliseconds:
//
//   from, to     when the first and the last segments begin, roughly
//   hosts        how many, named host-0 and so on; each runs two of the services api, worker and db
//   every        the length of a segment (10000); hosts begin theirs apart, unless `aligned` is 1
//   load         percent of a core on each host (100), sampled at 20 Hz
//   stacks       distinct stacks of functions in each service (2000)
//   release      when the label `version` goes from v1 to v2, which has the function added_in_v2
//   spike_host, spike_from, spike_to   eight more cores in planted_spike
//   gap_host, gap_from, gap_to         no segments
//   seed         the same settings give the same segments, with the same IDs
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { check, projectRoot, scratch } from "./hearth.js";

const generator = join(projectRoot, "build/tests/simulated_fleet");
const argsOf = (settings) => Object.entries(settings).map(([name, value]) => `${name}=${value}`);

export const SAMPLE_NS = 50_000_000;

/** Yields each segment's bytes, oldest first. */
export async function* simulate(settings) {
  const child = spawn(generator, argsOf(settings), { stdio: ["ignore", "pipe", "inherit"] });
  const closed = new Promise((resolve) => child.on("close", resolve));
  let pending = Buffer.alloc(0);
  for await (const piece of child.stdout) {
    pending = Buffer.concat([pending, piece]);
    while (pending.length >= 4 && pending.length >= 4 + pending.readUInt32LE()) {
      const end = 4 + pending.readUInt32LE();
      yield pending.subarray(4, end);
      pending = pending.subarray(end);
    }
  }
  assert.equal(await closed, 0);
}

function readSamples(list) {
  const lines = readFileSync(list, "utf8").split("\n").filter(Boolean);
  return lines.map((line) => {
    const [time, host, service, version, stack] = line.split(" ");
    return { time: Number(time), host, service, version, stack };
  });
}

/** Returns the `segments`, and their `samples` as { time, host, service, version, stack }. */
export async function fleetOf(settings) {
  const [list, segments] = [join(scratch(), "samples"), []];
  for await (const segment of simulate({ ...settings, list })) segments.push(segment);
  return { segments, samples: readSamples(list) };
}

/** Adds them to a folder, as an agent would, and returns their samples. */
export function writeAgentFolder(folder, settings) {
  const list = join(scratch(), "samples");
  check(generator, argsOf({ ...settings, folder, list }));
  return readSamples(list);
}

/** Writes each segment's stacks as a pprof file, without labels, threads or times. */
export function writePprofs(folder, settings) {
  check(generator, argsOf({ ...settings, pprof_folder: folder }), { timeout: 1_800_000 });
}

/**
 * Posts an array or a stream of segments to the server of a `serveStore`, several at a time. Returns
 * the number of replies by status, where 0 stands for none.
 */
export async function sendSegments({ origin, token }, segments, connections = 8) {
  const agent = new Agent({ keepAlive: true });
  const options = { method: "POST", agent, headers: { authorization: `Bearer ${token}` } };
  const post = (body) =>
    new Promise((resolve) => {
      request(`${origin}/api/v1/segments`, options, (reply) => {
        reply.resume().on("close", () => resolve(reply.statusCode));
      })
        .on("error", () => resolve(0))
        .end(body);
    });
  const queue = Array.isArray(segments) ? segments.values() : segments;
  const statuses = {};
  async function sendAll() {
    for await (const segment of queue) {
      const status = await post(segment);
      statuses[status] = (statuses[status] ?? 0) + 1;
    }
  }
  await Promise.all(Array.from({ length: connections }, sendAll));
  agent.destroy();
  return statuses;
}
