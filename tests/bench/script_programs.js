// Real programs in Python, Java and JavaScript, and how each language's own profiler sees them.
import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fromCondaForge } from "../support/conda.js";
import { check, projectRoot, scratch, start } from "../support/hearth.js";
import { copyOfWorkload } from "../support/runtimes.js";

export const pySpy = () => fromCondaForge("py-spy", "py-spy");
export const PY_SPY_AT_999 = ["record", "--rate", "999", "--format", "raw", "--function"];

export async function startService(options) {
  const service = start("/usr/bin/python3", [copyOfWorkload("shop_service.py")], options);
  const [, port] = await service.waitFor("stdout", /^(\d+)\n/);
  const requests = (count) => `http://127.0.0.1:${port}/?n=[1-${count}]`;
  return {
    pid: String(service.child.pid),
    // Two at a time, so that the service never waits for its client.
    load: (count) => [
      "curl",
      "-sf",
      "--noproxy",
      "*",
      "-Z",
      "--parallel-max",
      "2",
      requests(count),
    ],
    stop: () => service.stop("SIGKILL"),
  };
}

// Each returns `withPeer`, and either a `command` or a service's `pid`, `load` and `stop`.
// `withPeer(record)` has hearth and the peer watch the same work, and returns the peer's leaves as
// [name, count].

async function python(options) {
  const { pid, load, stop } = await startService(options);
  async function withPeer(record) {
    const file = join(scratch(), "stacks");
    const flags = [...PY_SPY_AT_999, "--nonblocking", "-o", file, "--pid", pid];
    const [client, ...requests] = load(4000);
    record([client, ...requests]);
    // It counts a thread that waits for a CPU as running, so it gets the machine to itself.
    const peer = start(pySpy(), flags);
    check(client, requests, { stdio: "ignore" });
    await peer.stop("SIGINT");
    const leaves = readFileSync(file, "utf8").matchAll(/([^;\n]+) \(([^;\n:]+):\d+\) (\d+)$/gm);
    return Array.from(leaves, ([, name, path, count]) => [`${name} ${basename(path)}`, +count]);
  }
  return { pid, load, withPeer, stop };
}

function java() {
  const javac = fromCondaForge("openjdk=21", "javac");
  const [bin, folder] = [dirname(javac), scratch()];
  const sources = join(bin, "../lib/jvm/lib/src.zip");
  check(join(bin, "jar"), ["xf", sources, "java.xml"], { cwd: folder });
  const files = check("find", ["java.xml", "-name", "*.java"], { cwd: folder }).stdout;
  const command = (...flags) => [
    ...[javac, ...flags, "-nowarn", "-Xlint:none", "-d", scratch()],
    ...["--patch-module", `java.xml=${folder}/java.xml`],
    ...files
      .trim()
      .split("\n")
      .map((file) => join(folder, file)),
  ];
  function withPeer(record) {
    const file = join(scratch(), "javac.jfr");
    record(command(`-J-XX:StartFlightRecording=filename=${file},jdk.ExecutionSample#period=1ms`));
    const print = ["print", "--events", "jdk.ExecutionSample", "--stack-depth", "1", file];
    const leaves = check(join(bin, "jfr"), print).stdout.matchAll(
      /stackTrace = \[\n *([^(\n]+)\(/g,
    );
    return Array.from(leaves, ([, name]) => [name, 1]);
  }
  return {
    get command() {
      return command();
    },
    withPeer,
  };
}

function node() {
  // A copy, because an ordinary user may not be able to reach the checkout.
  const folder = scratch();
  for (const part of ["node_modules/typescript", "web", "tsconfig.json"])
    check("cp", ["-rL", join(projectRoot, part), folder]);
  const tsc = [join(folder, "typescript/lib/tsc.js"), "-p", folder];
  function withPeer(record) {
    record([
      process.execPath,
      "--cpu-prof",
      `--cpu-prof-dir=${folder}`,
      "--cpu-prof-name=v8",
      ...tsc,
    ]);
    const { nodes } = JSON.parse(readFileSync(join(folder, "v8"), "utf8"));
    const inScripts = nodes.filter(({ callFrame }) => callFrame.url);
    return inScripts.map(({ callFrame, hitCount }) => [callFrame.functionName, hitCount]);
  }
  return { command: [process.execPath, ...tsc], withPeer };
}

// `nameOf` turns hearth's innermost script frame into the peer's name for it, and `skips` says
// whether the peer leaves out a sample with these frames below that one, or with all these.
export const scriptPrograms = [
  {
    name: "A Python web service",
    peer: "py-spy",
    prepare: python,
    nameOf: ({ name, file }) => `${name.split(".").at(-1)} ${basename(file)}`,
    skips: () => false,
  },
  {
    name: "javac",
    peer: "JFR",
    prepare: java,
    nameOf: ({ name }) => name.replace(/\(.*/, ""),
    skips: (below) => below.some(({ module }) => module !== "java-jit"),
  },
  {
    name: "tsc",
    peer: "--cpu-prof",
    prepare: node,
    nameOf: ({ name }) => name.replace(/^\(anonymous.*/, ""),
    skips: (_, all) => all.some(({ name }) => /Heap::CollectGarbage|node::profiler::/.test(name)),
  },
];
