// A sound file in a format that hearth does not read is named, and never called damaged.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { serveFile } from "../support/api.js";
import { check, hearth, hearthPath, projectRoot } from "../support/hearth.js";
import { save, stacksOf } from "../support/imports.js";

const fixture = join(projectRoot, "tests/fixtures/version1.hearth");
const stdoutOf = (program, ...args) => check(program, args, { encoding: "buffer" }).stdout;
const exported = (format) =>
  stdoutOf(hearthPath, "export", "-i", fixture, "--format", format, "-o", "-");
const json = JSON.stringify;
const callgrind = "version: 1\ncreator: callgrind-3.19.0\nevents: Ir\nfn=(1) f\n0 12\n+1 3\n";
const NO_FORMAT = /: (text|JSON|data) in no format that hearth reads \(/;

const FILES = [
  [callgrind, /callgrind.*KCachegrind/],
  [
    "CPU     ID      FUNCTION:NAME\n  1  5  :tick-1s\n\n   app`f+0x1\n   3\n",
    /DTrace.*stackcollapse/,
  ],
  ["Attaching 1 probe...\n\n@[\n    f+12\n]: 12\n", /bpftrace/],
  ["# tracer: nop\n  sh-12  [000] d..2.  1.567890: sched_switch: prev_pid=12\n", /ftrace/],
  ['brk(NULL) = 0x55\nopen("a;b", O_RDONLY) = 3\nclose(3)    = 0\n', /strace/],
  ["12 10:00:01.000001 close(3) = 0\n12 10:00:01.000002 dup(1) = 3\n", /strace/],
  ["name,self\nmain,1\n", /CSV/],
  ["name;self;total\nf; 1; 2\ng; 3; 4\n", /CSV/],
  ["name\tself\ttotal\nf\t1\t2\ng\t3\t4\nh\t5\t6\n", /TSV/],
  [stdoutOf(hearthPath, "report", "-i", fixture), /perf report/],
  [" Performance counter stats for 'true':\n\n  0.5 msec task-clock:u\n", /perf stat/],
  [exported("svg"), /flamegraph/],
  [exported("trace"), /Chrome trace: it has no CPU samples.*speedscope/],
  [json([{ ph: "X", ts: 1 }]), /Chrome trace: it has no CPU samples/],
  ["\n   app`f+0x1\n   app`main+0x2c\n     3\n\n   app`main+0x10\n     5\n", /DTrace/],
  ["\x04\x08{\x10:\x0cversionf\x081.2:\x09mode:\x08cpu\0", /stackprof.*--stackcollapse/],
  ["SIMPLEPERF\x01\0\x08\0\0\0", /simpleperf.*profiler.firefox.com/],
  ["*version\n3\nclock=dual\n*threads\n1\tmain\n*end\nSLOW\x03\0", /Android method trace/],
  [Buffer.from("\xdc\xdfJSLB\x01\0\x01\0\0\0", "latin1"), /Firefox Profiler's binary/],
  [json({ string_table: ["f"], data: [{ debug_name: "app" }] }), /names that samply saves/],
  [json({ resourceProfiles: [], dictionary: {} }), /OTLP.*pprof/],
  [Buffer.from([10, 8, 10, 0, 18, 4, 18, 2, 10, 0, 18, 2, 42, 0]), /OTLP.*pprof/],
  [
    Buffer.concat([Buffer.from("FLR\0\0\0\0\x09"), Buffer.alloc(99)]),
    /version 0.9.*Mission Control/,
  ],
  [json({ mode: "cpu", samples: 4, gc_samples: 0, frames: {} }), /stackprof/],
  [Buffer.from(new BigUint64Array([0n, 3n, 0n, 10000n, 0n]).buffer), /gperftools.*pprof -proto/],
  [Buffer.from([10, 4, 0x40, 1, 0x50, 0, 10, 4, 0x40, 2, 0x50, 0]), /Perfetto/],
  [stdoutOf("tar", "-cf", "-", "-C", projectRoot, "LICENSE"), /tar archive/],
  [readFileSync("/bin/true"), /a program/],
  [json({ nodes: [{ id: "a" }], links: [] }), NO_FORMAT],
  [json({ profiles: [{ name: "dev" }] }), NO_FORMAT],
  [stdoutOf("readelf", "-a", "/bin/true"), NO_FORMAT],
  [readFileSync(join(projectRoot, "cli/main.c")), NO_FORMAT],
  ["listening on 80\nworkers 4\nqueue 9\nready\nstopped\n", NO_FORMAT],
];

test("each is refused as what it is", () => {
  for (const [contents, pattern] of FILES) {
    const { status, stderr } = hearth(["info", "-i", save(contents)]);
    assert.match(stderr, pattern);
    assert.doesNotMatch(stderr, /damaged|line \d|again/);
    assert.equal(status, 1);
  }
});

test("folded stacks that begin as one of them does still open", () => {
  for (const stack of [
    "<main>;f",
    "gmond;f",
    "FLR;f",
    "app`main+0x1;app`f+0x2",
    "close(int);f",
    "name,self;total",
    "go 1.2;f",
  ])
    assert.deepEqual(stacksOf(save(`${stack} 3\n${stack};g 4\n`)), {
      [stack]: 3,
      [`${stack};g`]: 4,
    });
});

test("an upload is told the same, and is listed with no count that it lacks", async (t) => {
  const { url } = await serveFile(t, fixture);
  const headers = { authorization: `Bearer ${url.split("=")[1]}` };
  const profiles = `${new URL(url).origin}/api/v1/profiles`;
  const post = (body) => fetch(profiles, { method: "POST", headers, body });
  const refused = await post(callgrind);
  assert.equal(refused.ok, false);
  assert.match(await refused.text(), /a callgrind or cachegrind file/);
  const { id } = await (await post("main;f 500\n")).json();
  const listed = await (await fetch(profiles, { headers })).json();
  assert.equal(listed.profiles.find((profile) => profile.id === id).samples, 0);
});
