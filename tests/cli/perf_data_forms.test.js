// The forms of perf.data that the installed perf does not write, and files that are cut or bad.
import assert from "node:assert/strict";
import { chownSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { hearth, isRoot, NOBODY, scratch } from "../support/hearth.js";
import { infoOf, noticesOf, saved, stacksOf, totalsOf } from "../support/perf_data.js";
import {
  CONTEXT,
  FEATURE,
  FIELD,
  FLAG,
  MODE,
  PerfWriter,
  USUAL_FIELDS,
  zstdBlock,
  zstdStart,
} from "../support/perf_writer.js";

const APP = 0x400000;
const app = (perf, options) => [
  perf.comm("app", options),
  perf.mmap("/no/such/app", APP, 0x1000, options),
];

function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** Two events, a fork and a rename, and records that mean nothing to hearth. */
function story(options) {
  const perf = new PerfWriter({ events: [{}, { config: 1 }], ...options });
  perf.feature(FEATURE.HOSTNAME, perf.text("far-away")).feature(FEATURE.ARCH, perf.text("s390x"));
  perf.feature(
    FEATURE.CMDLINE,
    perf.u32(5),
    ["/bin/perf", "record", "--", "app", "-v"].map(perf.text),
  );
  perf.feature(50, perf.u64(1, 2, 3));
  const records = [
    ...app(perf),
    perf.sample([APP + 0x10, APP + 0x21], { period: 5 }),
    perf.side(14, 0x2000, []), // a switch
    perf.side(60, 0, perf.u64(1)),
    perf.record(200, 0, perf.u64(9, 9)),
    perf.fork(100, { pid: 101 }),
    perf.sample([APP + 0x30], { pid: 101, period: 7, cpu: 3 }),
    perf.comm("child (2)", { pid: 101 }),
    perf.sample([APP + 0x30], { pid: 101, period: 11 }),
    perf.sample([APP + 0x10], { event: 1, period: 13 }),
  ];
  return { perf, records };
}

function assertStory(source) {
  const info = infoOf(source);
  assert.deepEqual(totalsOf(info), [
    ["cycles", 3, 23],
    ["instructions", 1, 13],
  ]);
  assert.deepEqual([info.facts.host, info.facts.command, info.stderr], ["far-away", "app -v", ""]);
  assert.deepEqual(stacksOf(source), {
    "app;app+0x20;app+0x10": 5,
    "app;app+0x30": 7,
    "child (2);app+0x30": 11,
  });
}

for (const bigEndian of [false, true]) {
  const order = bigEndian ? "big-endian" : "little-endian";
  test(`a ${order} recording reads the same in either mode, gzipped or not, from a file or a pipe`, () => {
    const { perf, records } = story({ bigEndian });
    for (const bytes of [perf.file(records), perf.pipe(records)]) {
      for (const source of [saved(bytes), bytes, saved(gzipSync(bytes)), gzipSync(bytes)])
        assertStory(source);
    }
  });

  test(`${order} records may span zstd records of either form`, () => {
    const { perf, records } = story({ bigEndian });
    for (const form of [1, 2]) assertStory(perf.file(perf.packed(records, 37, form)));
  });
}

test("attrs may be older or newer than hearth's", () => {
  for (const attrSize of [64, 72, 80, 136, 256]) {
    const { perf, records } = story({ attrSize });
    assertStory(perf.file(records));
    assertStory(perf.pipe(records));
  }
});

test("a 32-bit big-endian machine's features are found", () => {
  const { perf, records } = story({ bigEndian: true });
  perf.features.delete(50);
  const bytes = perf.file(records);
  Buffer.concat([bytes.subarray(76, 80), bytes.subarray(72, 76)]).copy(bytes, 72);
  assertStory(bytes);
});

test("records are put in time order across CPUs and across the end of a round", () => {
  const perf = new PerfWriter();
  const at = (time) => perf.sample([APP], { time, period: time });
  const bytes = perf.pipe(
    app(perf, { time: 1 }),
    at(10),
    at(40),
    perf.round(),
    at(50),
    perf.comm("second", { time: 30 }),
    perf.comm("third", { time: 45 }),
    at(20),
    perf.round(),
  );
  assert.deepEqual(stacksOf(bytes), {
    "app;app+0x0": 30,
    "second;app+0x0": 40,
    "third;app+0x0": 50,
  });
  assert.equal(infoOf(bytes).facts.duration_ns, 40);
});

test("events without names in the file get perf's, and those without samples are left out", () => {
  const fields = FIELD.IDENTIFIER | FIELD.IP | FIELD.TID;
  const events = [
    { type: 1, config: 9, fields },
    { type: 3, config: 0x10002, fields: fields | FIELD.TIME | FIELD.PERIOD },
    { type: 4, config: 0x1a8, fields, flags: [FLAG.EXCLUDE_KERNEL, FLAG.EXCLUDE_HV, FLAG.PRECISE] },
    { type: 1, config: 0, fields },
    { type: 1, config: 0, fields, period: 3 },
  ];
  const perf = new PerfWriter({ events });
  const info = infoOf(
    perf.file([1, 2, 3, 4, 77].map((event) => perf.sample([APP], { event, period: 9 }))),
  );
  assert.deepEqual(totalsOf(info), [
    ["LLC-load-misses", 1, 9],
    ["raw 0x1a8:up", 1, 1000],
    ["cpu-clock", 1, 1000],
    ["cpu-clock#2", 1, 3],
  ]);
  assert.deepEqual(
    info.events.map(({ unit }) => unit),
    ["count", "count", "nanoseconds", "nanoseconds"],
  );
  assert.match(info.stderr, /Samples of no event .* left out: 1\./);
});

test("tracepoints are named from tracing data, which like a hardware trace lies outside its record", () => {
  const perf = new PerfWriter({
    events: [{ type: 2, config: 316, fields: USUAL_FIELDS | FIELD.RAW }],
  });
  const sized = (text) => [perf.u64(text.length), Buffer.from(text)];
  const tracing = Buffer.concat(
    [
      Buffer.from("\x17\x08\x44tracing0.6\0\0\x08"),
      perf.u32(4096),
      Buffer.from("header_page\0"),
      sized("p"),
      Buffer.from("header_event\0"),
      sized("e"),
      perf.u32(0, 1),
      Buffer.from("sched\0"),
      perf.u32(1),
      sized("name: sched_switch\nID: 316\nformat:\n"),
    ].flat(2),
  );
  const sample = perf.sample([APP], { raw: Buffer.alloc(12, 1), period: 1 });
  const info = infoOf(
    perf.pipe(
      perf.record(66, 0, perf.u32(tracing.length, 0)),
      tracing,
      sample,
      perf.record(71, 0, perf.u64(sample.length, 0, 0, 0, 0)),
      sample,
      sample,
    ),
  );
  assert.deepEqual(totalsOf(info), [["sched:sched_switch", 2, 2]]);
  assert.match(noticesOf(info), /hardware trace/);
  const oldName = perf.record(65, 0, perf.u64(316), Buffer.from("irq:softirq_end\0"));
  assert.deepEqual(totalsOf(infoOf(perf.pipe(oldName, sample))), [["irq:softirq_end", 1, 1]]);
});

test("a sample that reads its group counts for each member that moved", () => {
  const member = { fields: USUAL_FIELDS | FIELD.READ, readFormat: 1 | 4 | 8 | 16 };
  const totals = (flags) => {
    const perf = new PerfWriter({
      events: [
        { ...member, flags },
        { ...member, config: 1 },
      ],
    });
    const read = (tid, first, second) =>
      perf.sample([APP], { tid, counts: [2, 999, first, 1, 0, second, 2, 0] });
    return totalsOf(infoOf(perf.file(read(1, 100, 30), read(1, 250, 30), read(2, 300, 45))));
  };
  assert.deepEqual(totals([FLAG.EXCLUDE_GUEST]), [
    ["cycles", 3, 300],
    ["instructions", 2, 45],
  ]);
  assert.deepEqual(totals([FLAG.EXCLUDE_GUEST, FLAG.INHERIT]), [
    ["cycles", 3, 550],
    ["instructions", 2, 75],
  ]);
});

test("lost samples are counted once, and those that a filter dropped not at all", () => {
  const perf = new PerfWriter({ events: [{ readFormat: 16 }] });
  const records = [
    perf.sample([APP]),
    perf.side(2, 0, perf.u64(1, 5)),
    perf.side(13, 0, perf.u64(100)),
    perf.side(13, 0x8000, perf.u64(4000)),
  ];
  assert.equal(infoOf(perf.file(records)).lost_samples, 105);
  assert.equal(
    infoOf(perf.file(records, perf.side(13, 0, perf.u64(8), { time: 0 }))).lost_samples,
    108,
  );
});

test("a guest's addresses are not taken for the host's", () => {
  const perf = new PerfWriter();
  const bytes = perf.file(
    app(perf),
    perf.mmap("/guest/bin", APP, 0x1000, { mode: MODE.GUEST_USER }),
    [MODE.USER, MODE.HYPERVISOR, MODE.GUEST_KERNEL, MODE.GUEST_USER].map((mode) =>
      perf.sample([APP], { mode, period: mode }),
    ),
  );
  assert.deepEqual(stacksOf(bytes), {
    "app;app+0x0": 2,
    "app;[hypervisor]": 3,
    "app;[guest kernel]": 4,
    "app;[guest user]": 5,
  });
});

test("a process from before the recording has nothing of its parent's, and its threads all of its own", () => {
  const perf = new PerfWriter();
  const before = { time: 0 };
  const bytes = perf.file(
    app(perf, before),
    perf.fork(100, { pid: 101, ...before }),
    perf.fork(1, { pid: 100, tid: 102, ...before }),
    perf.sample([APP], { pid: 101 }),
    perf.sample([APP], { tid: 102 }),
    perf.sample([APP + 1], { tid: -1 }),
  );
  assert.deepEqual(stacksOf(bytes), {
    "app;[unknown]": 1000,
    "app;app+0x0": 1000,
    "app;app+0x1": 1000,
  });
});

test("the same addresses mean other code after a new mapping", () => {
  const perf = new PerfWriter();
  const sample = (pid) => perf.sample([APP, APP + 0x21], { pid });
  const bytes = perf.file(
    app(perf),
    sample(100),
    perf.fork(100, { pid: 101 }),
    perf.mmap("/no/such/lib", APP, 0x1000),
    sample(100),
    sample(101),
  );
  assert.deepEqual(stacksOf(bytes), { "app;app+0x20;app+0x0": 2000, "app;lib+0x20;lib+0x0": 1000 });
});

test("a stack ends in the sampled address, whatever its chain begins with", () => {
  const stackOf = (event, chain, options) => {
    const perf = new PerfWriter({ events: [event] });
    return Object.keys(stacksOf(perf.file(app(perf), perf.sample(chain, options))))[0];
  };
  const chain = [APP + 0x11, APP + 0x21];
  assert.equal(stackOf({}, chain, { ip: APP + 5 }), "app;app+0x20;app+0x10;app+0x5");
  assert.equal(stackOf({ flags: [FLAG.PRECISE] }, chain, { ip: APP + 5 }), "app;app+0x20;app+0x5");
  assert.equal(stackOf({ fields: FIELD.IP | FIELD.TID }, chain), "app;app+0x11");
  assert.equal(stackOf({ maxStack: 2 }, chain), "app;[truncated];app+0x20;app+0x11");
  assert.equal(stackOf({}, [APP, 0x99]), "app;[unknown];app+0x0");
  const lbr = { fields: USUAL_FIELDS | FIELD.BRANCHES, branches: 1 << 11 };
  const branches = [
    [APP + 0x40, APP],
    [APP + 0x50, APP + 0x38],
  ];
  assert.equal(stackOf(lbr, [], { ip: APP + 5, branches }), "app;app+0x50;app+0x40;app+0x5");
});

test("copies of another architecture's stacks give their leaves, and a warning", () => {
  const perf = new PerfWriter({
    events: [{ fields: USUAL_FIELDS | FIELD.REGS | FIELD.STACK, registers: 3 }],
  });
  perf.feature(FEATURE.ARCH, perf.text("riscv64"));
  const bytes = perf.file(app(perf), perf.sample([], { ip: APP + 5, registers: [1, 2] }));
  assert.deepEqual(stacksOf(bytes), { "app;[truncated];app+0x5": 1000 });
  assert.match(infoOf(bytes).stderr, /unwinds only those of x86 and AArch64.*perf script/);
});

test("a running process with the file's pid lends it no name and no mapping", () => {
  const perf = new PerfWriter();
  const { pid } = process;
  const bytes = perf.file(
    perf.side(2, 0, perf.u64(1, 5), { pid }),
    perf.sample([APP + 0x800000], { pid }),
    perf.mmap(`/proc/${pid}/exe`, APP, 0x1000, { pid }),
    perf.sample([APP], { pid }),
  );
  assert.deepEqual(stacksOf(bytes), { [`:${pid};[unknown]`]: 1000, [`:${pid};exe+0x0`]: 1000 });
  assert.match(
    noticesOf(infoOf(bytes, { flags: ["--symfs", "/"] })),
    /exe may be missing: it is not on this machine/,
  );
});

test("kernel names come from that kernel's kallsyms, moved to where the kernel was loaded", () => {
  const id = Buffer.alloc(20, 0xab);
  const [TEXT, MODULE] = [0xffffffff9a000000n, 0xffffffffc0100000n];
  const stacks = ({ listedId = id, anchor = TEXT, moduleAt = MODULE }) => {
    const home = scratch();
    put(
      join(home, ".debug/[kernel.kallsyms]", id.toString("hex"), "kallsyms"),
      "ffffffff81000000 T _text\nffffffff81000100 T __ia32_read\nffffffff81000100 T vfs_read\nffffffff81000200 t copy_page\nffffffff81000300 T _etext\n" +
        `${moduleAt.toString(16)} t pcm_read\t[snd_pcm]\n`,
    );
    const perf = new PerfWriter().buildId("[kernel.kallsyms]", listedId, MODE.KERNEL);
    const kernel = { mode: MODE.KERNEL, pid: -1, time: 0 };
    const inKernel = (...chain) =>
      perf.sample([CONTEXT.KERNEL, ...chain, CONTEXT.USER, APP], { mode: MODE.KERNEL });
    const bytes = perf.file(
      perf.mmap("[kernel.kallsyms]_text", anchor, 0x300, { ...kernel, offset: anchor }),
      perf.mmap("/lib/modules/6.1/snd-pcm.ko.xz", MODULE, 0x4000, kernel),
      app(perf),
      perf.side(17, 0, [
        perf.u64(MODULE + 0x9000n),
        perf.u32(64),
        perf.u16(1, 0),
        Buffer.from("bpf_prog_filter\0"),
      ]),
      inKernel(TEXT + 0x200n, TEXT + 0x200n),
      inKernel(MODULE + 0x2010n),
      inKernel(MODULE + 0x9008n),
    );
    return Object.keys(stacksOf(bytes, { home }))
      .map((stack) => stack.replace("app;app+0x0;", ""))
      .sort();
  };
  assert.deepEqual(stacks({}), ["bpf_prog_filter", "pcm_read", "vfs_read;copy_page"]);
  assert.deepEqual(stacks({ moduleAt: MODULE + 0x2000n }), [
    "[snd_pcm]",
    "bpf_prog_filter",
    "vfs_read;copy_page",
  ]);
  const unnamed = ["[kernel];[kernel]", "[snd_pcm]", "bpf_prog_filter"];
  assert.deepEqual(stacks({ listedId: Buffer.alloc(20, 0xcd) }), unnamed);
  assert.deepEqual(stacks({ anchor: 0n }), unnamed);
});

test("a perf map names generated code, unless it is a link or a stranger's", () => {
  const pid = 2_000_000_000;
  const perf = new PerfWriter();
  const file = saved(
    perf.file(
      perf.comm("vm", { pid }),
      perf.mmap("//anon", APP, 0x1000, { pid }),
      perf.fork(pid, { pid: 7 }),
      perf.sample([APP + 0x10, APP + 0x30], { pid: 7 }),
    ),
  );
  const stackWith = (prepare) => {
    const root = scratch();
    put(join(root, "tmp/names"), "400000 20 stale\n400000 20 inner\n400020 20 outer\n");
    prepare(join(root, "tmp/names"), join(root, `tmp/perf-${pid}.map`));
    return Object.keys(stacksOf(file, { flags: ["--symfs", root] }))[0];
  };
  assert.equal(stackWith(renameSync), "vm;outer;inner");
  assert.doesNotMatch(stackWith(symlinkSync), /inner/);
  const giveAway = (from, to) => {
    chownSync(from, NOBODY, NOBODY);
    renameSync(from, to);
  };
  if (isRoot) assert.doesNotMatch(stackWith(giveAway), /inner/);
});

function assertUnfinished(bytes, samples, offset) {
  const info = infoOf(bytes);
  assert.equal(info.events[0].samples, samples);
  assert.match(info.stderr, new RegExp(`unfinished.* ${offset.toLocaleString("en")} bytes`));
}

test("a cut file gives its whole records, and says where it ends", () => {
  const perf = new PerfWriter();
  perf.feature(FEATURE.HOSTNAME, perf.text("far-away"));
  const samples = [1, 2, 3].map(() => perf.sample([APP]));
  const size = samples[0].length;
  const [file, pipe] = [perf.file(samples), perf.pipe(samples)];
  const third = perf.recordsStart + 2 * size;
  for (const into of [0, 3, 8, size - 1])
    assertUnfinished(file.subarray(0, third + into), 2, third);
  assertUnfinished(file.subarray(0, third + size + 5), 3, third + size);
  assertUnfinished(file.subarray(0, -1), 3, third + size + 16);
  assertUnfinished(pipe.subarray(0, -1), 2, pipe.length - size);
  assertUnfinished(gzipSync(pipe).subarray(0, -4), 3, pipe.length);
  const halfPacked = perf.pipe(perf.packed(samples, size * 2.5, 2)[0]);
  assertUnfinished(halfPacked, 2, halfPacked.length);
  assertUnfinished(Buffer.from(file.subarray(0, third + size)).fill(0, 48, 56), 3, third + size);
});

test("a damaged record ends the reading, with its offset", () => {
  const perf = new PerfWriter();
  const good = perf.sample([APP]);
  const offset = perf.pipe(good).length;
  const bad = [
    [Buffer.alloc(16), "a record has an impossible size"],
    [perf.record(9, 2, perf.u64(1)), "a record is shorter than its fields"],
    [perf.sample([APP], { cpu: 1e9 }), "a record has an impossible time, CPU or count"],
    [perf.record(81, 0, perf.u64(1)), "its zstd data cannot be decompressed"],
    [perf.record(83, 0, perf.u64(99)), "a record's zstd data is longer than the record"],
  ];
  for (const [record, fault] of bad) {
    const info = infoOf(perf.pipe(good, record, good));
    assert.equal(info.events[0].samples, 1);
    assert.ok(info.stderr.includes(`At byte ${offset} of the perf.data, ${fault}.`), info.stderr);
  }
});

test("a file that holds nothing readable is refused, with the format and the byte", () => {
  const perf = new PerfWriter();
  const file = perf.file(perf.sample([APP]));
  const endless = perf.record(81, 0, Array(10_000).fill(zstdBlock(Buffer.from([0x50]), 1 << 17)));
  const mappings = Array.from({ length: 3000 }, (_, i) => perf.mmap("/lib", APP * i, 0x1000));
  const forks = mappings.map((_, i) => perf.fork(100, { pid: 200 + i }));
  const cases = [
    [perf.pipe(mappings, forks), /its forked processes have more than 8000000 mappings/],
    [file.subarray(0, 12), /byte 12: it ends inside its header/],
    [file.subarray(0, 60), /byte 60: it ends inside its header/],
    [file.subarray(0, 130), /byte 130: it ends before its list of events/],
    [Buffer.from(file).fill(0, 16, 24), /byte 16: the size of an event's description/],
    [perf.pipe().subarray(0, 16), /byte 16: it ends without describing any event/],
    [perf.file(Buffer.alloc(8)), /byte 256: a record has an impossible size/],
    [
      perf.pipe(perf.record(81, 0, zstdStart), endless),
      /byte \d+: it decompresses to more than 4096 times/,
    ],
  ];
  for (const [input, message] of cases) {
    const { status, stderr } = hearth(["info", "-i", "-"], { input });
    assert.equal(status, 1);
    assert.match(stderr, new RegExp(`perf.data: ${message.source}`));
  }
});
