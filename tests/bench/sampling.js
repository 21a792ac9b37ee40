// What each sample costs the recorder, and whether it keeps up at the highest usual rate.
import { readFileSync, rmSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { check, compile } from "../support/hearth.js";
import { measure, median, printRatios, printTable, ROUNDS } from "./measure.js";
import { env, hearthAt, info, ourFile, perfAt, perfFile } from "./recorders.js";

const SLOW = 1000;
const FAST = 10_000;

/** Microseconds of CPU by thread name, which the recorded shell reads from its parent at the end. */
function threadTimes(recorder, program) {
  const script = `${program}; cd /proc/$PPID/task; for t in *; do echo $(cat $t/comm $t/schedstat); done`;
  const { stdout } = check(recorder[0], [...recorder.slice(1), "--", "sh", "-c", script], { env });
  const times = { all: 0 };
  for (const [name, ns] of stdout
    .trim()
    .split("\n")
    .map((line) => line.split(" "))) {
    times[name] = ns / 1000;
    times.all += ns / 1000;
  }
  return times;
}

/**
 * What one more sample costs: the difference between two rates, so that start-up cancels out. The
 * kernel is left out, since the time to read its symbols varies by more than that difference.
 */
function extraSample(program) {
  const user = { event: "cpu-clock:u" };
  const [slow, fast] = [SLOW, FAST].map((rate) => {
    const ours = threadTimes(hearthAt(rate, user), program);
    const perf = threadTimes(perfAt(rate, user), program).all;
    const unwind = measure(["perf", "script", "--no-inline", "-i", perfFile], { env }).allCpu * 1e6;
    const perfSamples = info(perfFile).events[0].samples;
    rmSync(perfFile);
    return { ...ours, samples: info(ourFile).events[0].samples, perf, unwind, perfSamples };
  });
  const each = (time, count) => (fast[time] - slow[time]) / (fast[count] - slow[count]);
  return {
    ingest: [each("hearth-ingest", "samples"), each("unwind", "perfSamples")],
    drain: [each("hearth-drain", "samples"), each("perf", "perfSamples")],
  };
}

function sampleCost(title, paths) {
  const program = `${compile("many_stacks.c")} 3000 ${paths}`;
  const rounds = Array.from({ length: ROUNDS }, () => extraSample(program));
  const pairs = rounds.map((round) => round.ingest);
  printRatios(`One more sample of about 30 frames, ${title}`, "perf", [
    { name: "unwinding and storing", unit: "µs", pairs },
    { name: "draining the rings", unit: "µs", pairs: rounds.map((round) => round.drain) },
  ]);
  const met = median(pairs.map(([ours]) => ours)) <= 2;
  console.log(`\nThe aim for unwinding and storing is 2 µs: ${met ? "met" : "MISSED"}`);
}

/** Those that found a ring full. perf's own total also counts the clock's late ticks. */
function lostByPerf() {
  const script = `perf script -i ${perfFile} --show-lost-events -G -F tid | grep LOST; true`;
  const reports = check("sh", ["-c", script], { env }).stdout.matchAll(/LOST lost (\d+)/g);
  return [...reports].reduce((sum, [, count]) => sum + Number(count), 0);
}

/**
 * Keeps every core busy with few distinct stacks, so that only time could make memory grow. The
 * recorded shell reads its parent's memory once a second.
 */
function fullRate() {
  const limit = Number(readFileSync("/proc/sys/kernel/perf_event_max_sample_rate", "utf8"));
  const rate = Math.min(FAST, limit);
  const busy = `timeout $0 /usr/bin/python3 -c 'while True: sum(range(1000))' &`;
  const watch = "for second in $(seq $0); do sleep 1; grep VmRSS /proc/$PPID/status; done";
  const script = `${Array(availableParallelism()).fill(busy).join(" ")} ${watch}; wait`;
  const megabytes = (kilobytes) => `${(kilobytes / 1024).toFixed(0)} MB`;
  const rows = [
    ["hearth", hearthAt(rate), ourFile, 60, () => info(ourFile).lost_samples],
    ["perf", perfAt(rate), perfFile, 6, lostByPerf], // it writes 160 MB a second on two cores
  ].map(([name, [recorder, ...flags], file, seconds, lost]) => {
    const { stdout } = check(recorder, [...flags, "--", "sh", "-c", script, `${seconds}`], {
      env,
      timeout: 300_000,
    });
    const memory = stdout.match(/\d+/g).map(Number);
    const thirds = [0, 1, 2].map((n) => memory.slice((seconds * n) / 3, (seconds * (n + 1)) / 3));
    const figures = [
      seconds,
      info(file).events[0].samples,
      lost(),
      megabytes(statSync(file).size / 1024),
    ];
    rmSync(file);
    return [name, ...figures.map(String), thirds.map(median).map(megabytes).join(", ")];
  });
  const title = `${rate} Hz on every core${rate < FAST ? ", which is the kernel's limit" : ""}`;
  printTable(title, ["Recorder", "Seconds", "Samples", "Lost", "File", "Memory, by thirds"], rows);
}

export function sampling() {
  sampleCost("among 1,000 call paths", 1000);
  sampleCost("on ever new paths", "");
  fullRate();
}
