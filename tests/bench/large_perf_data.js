// Makes perf.data files that would take too long to record, or a larger machine.
import { closeSync, openSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { SchedWriter } from "../support/sched_writer.js";

const [EXIT, SAMPLE, END_OF_ROUND] = [4, 9, 68];
const [START_AT, SIZE_AT, FEATURES_AT] = [40, 48, 72];
const [TID_AT, TIME_AT] = [20, 24];

const typeOf = (record) => record.readUInt32LE(0);
const add = (buffer, at, more) =>
  buffer.writeBigUInt64LE(buffer.readBigUInt64LE(at) + BigInt(more), at);

/** Replaces the file's records with those that `change` yields, which are copied at once. */
function rewrite(file, change) {
  const bytes = readFileSync(file);
  const start = Number(bytes.readBigUInt64LE(START_AT));
  const end = start + Number(bytes.readBigUInt64LE(SIZE_AT));
  const records = [];
  for (let at = start; at < end; at += records.at(-1).length)
    records.push(bytes.subarray(at, at + bytes.readUInt16LE(at + 6)));
  const fd = openSync(file, "w");
  const piece = Buffer.alloc(1 << 20);
  let [written, size] = [start, 0];
  for (const record of change(records.filter((record) => typeOf(record) !== EXIT))) {
    if (size + record.length > piece.length) {
      written += writeSync(fd, piece, 0, size, written);
      size = 0;
    }
    piece.set(record, size);
    size += record.length;
  }
  written += writeSync(fd, piece, 0, size, written);
  const features = bytes.readBigUInt64LE(FEATURES_AT).toString(2).replaceAll("0", "").length;
  for (let i = 0; i < features; i++) add(bytes, end + i * 16, written - end);
  add(bytes, SIZE_AT, written - end);
  writeSync(fd, bytes, 0, start, 0);
  writeSync(fd, bytes, end, bytes.length - end, written);
  closeSync(fd);
}

/** The file's own samples recur, later in time. */
export function repeatSamples(file, wanted) {
  rewrite(file, function* (records) {
    for (let [pass, samples] = [0, 0]; ; pass++) {
      for (const record of records) {
        const type = typeOf(record);
        if (pass > 0 && type !== SAMPLE && type !== END_OF_ROUND) continue;
        if (pass > 0 && type === SAMPLE) add(record, TIME_AT, 100e9);
        yield record;
        samples += type === SAMPLE;
        if (samples === wanted) return;
      }
    }
  });
}

/** Deals the samples of `perf record --call-graph dwarf --sample-cpu` to a thread on each CPU, for
 * one second. As perf does, it writes a part of each CPU's ring in turn. */
export function spreadOverCpus(file, cpus, frequency) {
  const [CPU_AT, SAMPLES_IN_A_TURN] = [40, 16];
  rewrite(file, function* (records) {
    const samples = records.filter((record) => typeOf(record) === SAMPLE);
    const origin = samples.at(-1).readBigUInt64LE(TIME_AT);
    yield* records.filter((record) => ![SAMPLE, END_OF_ROUND].includes(typeOf(record)));
    for (let [first, dealt] = [0, 0]; first < frequency; first += SAMPLES_IN_A_TURN) {
      for (let cpu = 0; cpu < cpus; cpu++) {
        for (let tick = first; tick < Math.min(first + SAMPLES_IN_A_TURN, frequency); tick++) {
          const sample = samples[dealt++ % samples.length];
          const ns = Math.round(((tick + cpu / cpus) * 1e9) / frequency);
          sample.writeUInt32LE(5_000_000 + cpu, TID_AT);
          sample.writeBigUInt64LE(origin + BigInt(ns), TIME_AT);
          sample.writeUInt32LE(cpu, CPU_AT);
          yield sample;
        }
      }
      yield records.find((record) => typeOf(record) === END_OF_ROUND);
    }
  });
}

/** What `perf sched record` writes for 128 threads that take turns on 16 CPUs: a wake-up and a run
 * time for each switch. perf 6.1 ignores sched_waking, so the wake-ups are sched_wakeup. */
export function writeSwitches(file, switches) {
  const [CPUS, THREADS_ON_A_CPU, SWITCHES_IN_A_TURN, SLICE_MS] = [16, 8, 256, 0.2];
  const points = ["sched_switch", "sched_wakeup", "sched_stat_runtime"];
  const writer = new SchedWriter({ points });
  const tidOf = (cpu, turn) => 1000 + cpu * THREADS_ON_A_CPU + (turn % THREADS_ON_A_CPU);
  for (let cpu = 0; cpu < CPUS; cpu++) {
    for (let turn = 0; turn < SWITCHES_IN_A_TURN; turn++) {
      const [ms, from, to] = [
        (turn + cpu / CPUS) * SLICE_MS,
        tidOf(cpu, turn),
        tidOf(cpu, turn + 1),
      ];
      writer.wake(ms, cpu, from, to);
      writer.ran(ms + 0.15, cpu, from, 190_000 + cpu * SWITCHES_IN_A_TURN + turn);
      writer.switch(ms + 0.16, cpu, from, "S", to);
    }
  }
  writeFileSync(file, writer.bytes());
  rewrite(file, function* (records) {
    const samples = records.filter((record) => typeOf(record) === SAMPLE);
    const jitter = samples.map(() => 0);
    yield* records.filter((record) => typeOf(record) !== SAMPLE);
    for (let [done, seed] = [0, 1]; done < switches; done += CPUS * SWITCHES_IN_A_TURN) {
      for (const [i, sample] of samples.entries()) {
        seed = (seed * 48271) % 2147483647;
        add(sample, TIME_AT, SWITCHES_IN_A_TURN * SLICE_MS * 1e6 - jitter[i] + (seed % 9000));
        jitter[i] = seed % 9000;
        yield sample;
      }
      yield writer.perf.round();
    }
  });
}
