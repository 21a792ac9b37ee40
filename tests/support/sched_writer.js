// Writes what `perf sched record` would for given events. Times are in ms, and tid 0 is idle.
import { FEATURE, FIELD, FLAG, PerfWriter, USUAL_FIELDS } from "./perf_writer.js";

const POINTS = [
  "sched_switch",
  "sched_waking",
  "sched_wakeup",
  "sched_wakeup_new",
  "sched_stat_runtime",
];
const PAGE_FORMAT = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n";
const NAMES = { 0: "swapper", 10: "app", 11: "worker", 12: "worker", 20: "other", 30: "child" };
const pidOf = (tid) => (tid > 10 && tid < 20 ? 10 : tid);

/** The bit of each letter, and the bits of the states that the tests name. */
export const KERNELS = {
  new: {
    letters: "SDTtXZPI",
    states: { R: 0, "R+": 256, S: 1, D: 2, Z: 32, I: 128, P: 64 },
  },
  old: {
    letters: "SDTtZXxKWPN",
    states: { R: 0, "R+": 2048, S: 1, D: 2 | 128, Z: 64, I: 2 | 1024, P: 512 },
  },
};

function formatOf(name, id, letters) {
  const own =
    name === "sched_switch"
      ? {
          "char prev_comm[16]": 16,
          "int prev_pid": 4,
          "int prev_prio": 4,
          "long prev_state": 8,
          "char next_comm[16]": 16,
          "int next_pid": 4,
        }
      : { "char comm[16]": 16, "int pid": 4 };
  if (name === "sched_stat_runtime") own["int runtime"] = 4;
  const common = {
    "short common_type": 2,
    "char common_flags": 1,
    "char common_preempt_count": 1,
    "int common_pid": 4,
  };
  let offset = 0;
  const lines = (fields) =>
    Object.entries(fields)
      .map(([field, size]) => {
        offset += size;
        return `\tfield:${field};\toffset:${offset - size};\tsize:${size};\tsigned:0;\n`;
      })
      .join("");
  const flags = [...letters].map((letter, bit) => `{ ${1 << bit}, "${letter}" }`).join(", ");
  const print =
    name === "sched_switch"
      ? `"prev_state=%s", __print_flags(REC->prev_state, "|", ${flags})`
      : '"pid=%d", REC->pid';
  return `name: ${name}\nID: ${id}\nformat:\n${lines(common)}\n${lines(own)}\nprint fmt: ${print}\n`;
}

export class SchedWriter {
  /**
   * `scope` is "cpus", "tasks" or "unstated". `records` adds the kernel's own switch records.
   * `offset` is added to the ids in fields, as inside a PID namespace, which tid 20 is outside of.
   */
  constructor(options = {}) {
    const usual = { points: ["sched_switch", "sched_waking", "sched_wakeup_new"], scope: "cpus" };
    Object.assign(this, { ...usual, kernel: KERNELS.new, offset: 0, period: 1 }, options);
    const fields = (USUAL_FIELDS | FIELD.RAW) & ~(this.chains ? 0 : FIELD.CALLCHAIN);
    const flags = [FLAG.SAMPLE_ID_ALL, ...(this.records ? [FLAG.CONTEXT_SWITCH] : [])];
    const events = this.points.map((name) => ({
      type: 2,
      config: POINTS.indexOf(name) + 1,
      period: this.period,
      fields,
      flags,
    }));
    this.perf = new PerfWriter({ events, bigEndian: this.bigEndian });
    this.written = [];
    const { u32, u64, text } = this.perf;
    const formats = POINTS.map((name, i) =>
      Buffer.from(formatOf(name, i + 1, this.kernel.letters)),
    );
    this.perf.feature(
      FEATURE.TRACING_DATA,
      Buffer.from(`\x17\x08\x44tracing0.6\0${this.bigEndian ? "\x01" : "\0"}\x08`),
      u32(4096),
      [Buffer.from("header_page\0"), u64(PAGE_FORMAT.length), Buffer.from(PAGE_FORMAT)],
      [Buffer.from("header_event\0"), u64(0)],
      u32(0, 1),
      Buffer.from("sched\0"),
      u32(formats.length),
      formats.map((format) => [u64(format.length), format]),
      [u32(0, 0), u64(0)], // no kernel symbols, printk formats or command lines
    );
    if (this.cpus) this.perf.feature(FEATURE.CPUS, u32(this.cpus, this.cpus));
    if (this.command)
      this.perf.feature(FEATURE.CMDLINE, u32(this.command.length), this.command.map(text));
    if (this.scope !== "unstated")
      this.written.push(this.perf.record(73, 0, u64(1, this.scope === "cpus" ? -1 : 10, 0, 0)));
    if (this.scope === "tasks") this.introduce(10, 11, 12);
  }

  /** Without this, a task's name and process are only in its samples. */
  introduce(...tids) {
    for (const tid of tids)
      this.written.push(this.perf.comm(NAMES[tid], { pid: pidOf(tid), tid, time: 0 }));
  }

  #place(ms, cpu, tid) {
    const seen = this.offset && tid === 20 ? 0 : tid;
    return { time: 1e9 + Math.round(ms * 1e6), cpu, pid: pidOf(seen), tid: seen };
  }

  #isRecorded = (tid) => this.scope !== "tasks" || pidOf(tid) === 10;
  #task = (tid) => [
    Buffer.concat([Buffer.from(NAMES[tid] ?? "pool")], 16),
    this.perf.u32(tid && tid + this.offset),
  ];

  #sample(point, ms, cpu, tid, fields, flags = 0) {
    const event = this.points.indexOf(point);
    if (event < 0 || !this.#isRecorded(tid)) return;
    const head = [
      this.perf.u16(POINTS.indexOf(point) + 1),
      Buffer.from([flags, 0]),
      this.#task(tid)[1],
    ];
    const raw = Buffer.concat([head, fields].flat(9));
    const options = { ...this.#place(ms, cpu, tid), event, period: 1 };
    const padded = Buffer.concat([raw], raw.length + ((12 - (raw.length % 8)) % 8));
    this.written.push(this.perf.sample([0x1000 + tid, 0x2000], { ...options, raw: padded }));
  }

  #switchRecord(ms, cpu, tid, other, misc) {
    if (!this.records || !this.#isRecorded(tid)) return;
    const [type, body] =
      this.scope === "tasks" ? [14, []] : [15, this.perf.u32(pidOf(other), other)];
    this.written.push(this.perf.side(type, misc, body, this.#place(ms, cpu, tid)));
  }

  switch(ms, cpu, from, state, to) {
    const { u32, u64 } = this.perf;
    const fields = [this.#task(from), u32(120), u64(this.kernel.states[state]), this.#task(to)];
    this.#sample("sched_switch", ms, cpu, from, fields);
    this.#switchRecord(ms, cpu, from, to, state[0] === "R" ? 0x6000 : 0x2000);
    this.#switchRecord(ms, cpu, to, from, 0);
  }

  /** sched_wakeup follows sched_waking by 0.1 ms. */
  wake(ms, cpu, waker, woken, { interrupt = false } = {}) {
    this.#sample("sched_waking", ms, cpu, waker, this.#task(woken), interrupt ? 8 : 0);
    this.#sample("sched_wakeup", ms + 0.1, cpu, waker, this.#task(woken), interrupt ? 8 : 0);
  }

  ran(ms, cpu, tid, ns) {
    this.#sample("sched_stat_runtime", ms, cpu, tid, [this.#task(tid), this.perf.u32(ns)]);
  }

  fork(ms, cpu, parent, child) {
    this.written.push(this.perf.fork(parent, this.#place(ms - 0.5, cpu, child)));
    this.#sample("sched_wakeup_new", ms, cpu, parent, this.#task(child));
  }

  lose(ms, cpu) {
    this.written.push(this.perf.side(2, 0, this.perf.u64(1, 7), this.#place(ms, cpu, 0)));
  }

  /** Adds one wait of each kind. The test of `sched timehist` lists the result. */
  addTypicalWaits() {
    this.switch(0, 0, 0, "R", 10);
    this.wake(1, 0, 10, 11);
    this.switch(3, 0, 10, "S", 11);
    this.wake(4, 1, 0, 20, { interrupt: true });
    this.switch(4.5, 1, 0, "R", 20);
    this.wake(5, 1, 20, 12);
    this.switch(6, 0, 11, "R+", 12);
    this.wake(7, 0, 12, 10, { interrupt: true });
    this.switch(8, 1, 20, "I", 10);
    this.switch(11, 0, 12, "D", 11);
    this.switch(12, 1, 10, "P", 0);
    this.wake(13, 0, 11, 12);
    this.switch(13.25, 1, 0, "R", 12);
    this.switch(15, 0, 11, "Z", 0);
    this.switch(16, 1, 12, "S", 0);
    this.wake(18, 0, 0, 10, { interrupt: true });
    this.switch(19, 0, 0, "R", 10);
    this.#sample("sched_waking", 20, 0, 10, this.#task(20));
    return this;
  }

  bytes = () => this.perf.file(this.written);
}
