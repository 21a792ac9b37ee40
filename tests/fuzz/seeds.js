// node seeds.js FOLDER: fills FOLDER/TARGET with small files from hearth, perf and Node.
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { processedProfile, VERSIONS } from "../support/firefox_writer.js";
import { fleetOf } from "../support/fleet.js";
import { check, compile, hearthOk, lacks, run, scratch } from "../support/hearth.js";
import { asyncProfilerChunk, jdkChunk } from "../support/jfr_writer.js";
import { SchedWriter } from "../support/sched_writer.js";

const cwd = scratch();
const asBytes = { cwd, encoding: "buffer" };
let count = 0;

function seed(target, contents) {
  const folder = join(process.argv[2], target);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `seed${count++}`), contents);
}

function seedFormat(target, contents) {
  seed(target, contents);
  seed("load", gzipSync(contents));
  if (typeof contents === "string") seed(target, Buffer.from(`\ufeff${contents}`, "utf16le"));
}

function unpackedChunks(file) {
  const parts = [];
  for (let at = 12; at < file.length; at += 12 + file.readUInt32LE(at + 4)) {
    const input = file.subarray(at + 12, at + 12 + file.readUInt32LE(at + 4));
    const contents = check("zstd", ["-dcf"], { input, ...asBytes }).stdout;
    const size = [contents.length & 255, contents.length >> 8];
    parts.push(file.subarray(at, at + 4), Buffer.from(size), contents);
  }
  return Buffer.concat(parts);
}

function seedFromHearth(program) {
  hearthOk(["record", "-F", "50", program], { cwd });
  const file = readFileSync(join(cwd, "profile.hearth"));
  seed("load", file);
  seed("hearth_chunks", unpackedChunks(file));
  const exported = (format) => hearthOk(["export", "--format", format, "-o", "-"], asBytes).stdout;
  seedFormat("folded", exported("folded").toString());
  seedFormat("speedscope", exported("speedscope").toString());
  seedFormat("firefox", gunzipSync(exported("firefox")).toString());
  seedFormat("pprof", gunzipSync(exported("pprof")));
}

function seedFromPerf(program) {
  const recordings = [
    ["-e", "cpu-clock"],
    ["-e", "cpu-clock,task-clock", "-g", "--switch-events", "--sample-cpu"],
    ["-e", "cpu-clock", "--call-graph", "dwarf,512"],
    ["-e", "cpu-clock", "-g", "-z"],
  ];
  const layouts = [
    [],
    ["--header", "-F+srcline"],
    ["-F", "ip,sym"],
    ["-F", "comm,tid,period,event,ip,sym,dso"],
    ["--show-task-events"],
  ];
  for (const flags of recordings) {
    const record = ["record", "-q", "-N", "--no-bpf-event", "-F", "20", ...flags];
    seed("perf_data", run("perf", [...record, "-o", "-", program], asBytes).stdout);
    check("perf", [...record, "-o", "perf.data", program], { cwd });
    seed("perf_data", readFileSync(join(cwd, "perf.data")));
    for (const layout of layouts)
      seed("perf_script", check("perf", ["script", "-i", "perf.data", ...layout], { cwd }).stdout);
  }
}

/** A real recording of the scheduler needs root, and is too large. */
function seedSchedules() {
  const forms = [
    {},
    { chains: true, bigEndian: true },
    { offset: 5000 },
    { scope: "tasks", records: true },
  ];
  for (const form of forms) {
    const sched = new SchedWriter(form);
    sched.addTypicalWaits();
    sched.lose(30, 0);
    sched.fork(31, 0, 10, 30);
    sched.switch(32, 0, 10, "Z", 30);
    seed("perf_data", sched.bytes());
  }
}

function seedFromRuntimes() {
  const program = compile("tiny_jit.c");
  const map = `/tmp/perf-${check(program, ["map", "1"], { cwd }).stdout.trim()}.map`;
  seed("jit_files", readFileSync(map));
  rmSync(map);
  check(program, ["dump", "1"], { cwd });
  const script = "for (const end = Date.now() + 20; Date.now() < end; );";
  const flags = [
    "--cpu-prof",
    "--cpu-prof-interval=5000",
    "--heap-prof",
    "--heap-prof-interval=65536",
  ];
  check(process.execPath, [...flags, "-e", script], { cwd });
  for (const name of readdirSync(cwd)) {
    if (name.endsWith(".dump")) seed("jit_files", readFileSync(join(cwd, name)));
    if (/\.(cpu|heap)profile$/.test(name))
      seedFormat(name.split(".").at(-1), readFileSync(join(cwd, name), "utf8"));
  }
}

/** The inputs describe damage to a capture, so any bytes will do. */
function seedDamage() {
  const captures = readdirSync(new URL("../captures/runtimes", import.meta.url)).length;
  for (let index = 0; index < captures; index++)
    seed("runtime_readers", Buffer.concat([Buffer.of(index), randomBytes(9 * 40)]));
}

/** Real ones are too large. */
function seedWritten() {
  for (const version of VERSIONS) seedFormat("firefox", JSON.stringify(processedProfile(version)));
  seedFormat("jfr", jdkChunk());
  seedFormat("jfr", Buffer.concat([asyncProfilerChunk({ event: "cpu", wall: 0 }), jdkChunk()]));
}

async function seedFromStored() {
  for (const name of ["heap", "processes", "wall"]) {
    const file = readFileSync(new URL(`../fixtures/version1-${name}.hearth`, import.meta.url));
    seed("hearth_chunks", unpackedChunks(file));
  }
  const from = Date.parse("2024-03-01T03:10:00Z");
  const { segments } = await fleetOf({ from, to: from + 10_000, hosts: 2, stacks: 5, load: 10 });
  for (const segment of segments) seed("segment", unpackedChunks(segment));
}

const program = compile("inlined.cpp");
seedFromHearth(program);
if (!lacks("perf")) seedFromPerf(program);
seedSchedules();
seedFromRuntimes();
seedWritten();
seedDamage();
await seedFromStored();
