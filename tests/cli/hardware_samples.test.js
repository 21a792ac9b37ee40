// Samples that only a PMU or a newer kernel makes: precise events, skid and deferred call chains.
import assert from "node:assert/strict";
import { test } from "node:test";
import { check, compile } from "../support/hearth.js";
import { infoOf, stacksOf } from "../support/perf_data.js";
import {
  CONTEXT,
  FEATURE,
  FIELD,
  FLAG,
  MODE,
  PerfWriter,
  USUAL_FIELDS,
} from "../support/perf_writer.js";

const skip = process.arch !== "x64" && "needs x86-64";
const BUILD_ID = "0123456789abcdef0123456789abcdef01234567";
const program =
  !skip && compile("skid.s", ["-nostdlib", "-static", `-Wl,--build-id=0x${BUILD_ID}`]);
const symbols = skip ? "" : check("nm", [program]).stdout;
const at = Object.fromEntries(
  Array.from(symbols.matchAll(/^(\w+) \w (\w+)$/gm), ([, hex, name]) => [name, Number(`0x${hex}`)]),
);

const KERNEL_CODE = 0xffffffff81000123n;
const STACK = 0x7ffc00000000;
const BP_SP_IP = 0b111 << 6;
const copying = { fields: USUAL_FIELDS | FIELD.REGS | FIELD.STACK, registers: BP_SP_IP };
const precise = [FLAG.SAMPLE_ID_ALL, FLAG.PRECISE];

function file(event, records) {
  const perf = new PerfWriter({ events: [event] });
  perf.feature(FEATURE.ARCH, perf.text("x86_64"));
  const buildId = Buffer.from(BUILD_ID, "hex");
  return perf.file(
    perf.comm("t"),
    perf.mmap(program, 0x400000, 0x2000, { buildId }),
    records(perf),
  );
}

/** The one stack of the file, with the reason if it is cut. */
function outcome(bytes) {
  const { reasons } = infoOf(bytes).quality.find(({ kind }) => kind === "truncated");
  const cut = Object.keys(reasons).filter((reason) => reasons[reason] > 0);
  return [...Object.keys(stacksOf(bytes)), ...cut].join(" ");
}

/** As the kernel writes it: the event's address is also among the interrupt's registers. */
function unwound({ event, chain, words, sp = STACK, flags = precise, mode, pc = event }) {
  return outcome(
    file({ ...copying, flags }, (perf) => {
      const stack = Buffer.concat(perf.u64(...words));
      return perf.sample(chain, { ip: event, mode, registers: [0, sp, pc], stack });
    }),
  );
}

const inOuter = [0, 0, 0, at.after_outer];
const inFramed = [0, at.after_framed, ...inOuter];

for (const [name, sample, expected] of [
  [
    "has moved on within the function",
    { event: at.framed, chain: [at.in_framed], words: inFramed },
    "t;_start;outer;framed",
  ],
  [
    "has made a call",
    { event: at.after_frameless, chain: [at.in_framed], words: inFramed },
    "t;_start;outer",
  ],
  [
    "has returned",
    { event: at.frameless, chain: [at.after_frameless], words: inOuter },
    "t;_start;outer;frameless",
  ],
  [
    "has returned and made another call",
    { event: at.frameless, chain: [at.in_framed], words: inFramed },
    "t;_start;outer;frameless",
  ],
  [
    "has returned from a call through a register",
    { event: at.hidden, chain: [at.in_framed], words: inFramed },
    "t;[truncated];hidden skid",
  ],
  [
    "has returned, and no chain says where to",
    { event: at.frameless, chain: [], words: inOuter },
    "t;[truncated];frameless skid",
  ],
  [
    "has returned, but the registers are the event's",
    { event: at.frameless, chain: [at.after_frameless], words: [at.after_frameless, ...inOuter] },
    "t;_start;outer;frameless",
  ],
  [
    "has entered the kernel",
    {
      event: at.frameless,
      chain: [CONTEXT.KERNEL, KERNEL_CODE, CONTEXT.USER, at.in_framed],
      words: [0],
      sp: 0xffffc90000000000n,
    },
    "t;[truncated];frameless skid",
  ],
]) {
  test(`after a precise event, the thread ${name}`, { skip }, () => {
    assert.equal(unwound(sample), expected);
  });
}

test("a precise event's place in a chain of frame pointers", { skip }, () => {
  const chain = [at.in_framed, at.after_framed, at.after_outer];
  const placed = (ip) => outcome(file({ flags: precise }, (perf) => perf.sample(chain, { ip })));
  assert.equal(placed(at.after_frameless), "t;_start;outer");
  assert.equal(placed(at.frameless), "t;_start;outer;frameless");
  assert.equal(placed(at.hidden), "t;_start;outer;[frames not seen];hidden");
});

test("skid gives a user-only event no kernel frame", { skip }, () => {
  const flags = [FLAG.SAMPLE_ID_ALL, FLAG.EXCLUDE_KERNEL];
  // Some kernels put zero in place of the address.
  for (const event of [KERNEL_CODE, 0]) {
    const sample = { event, flags, mode: MODE.KERNEL, pc: at.in_framed, words: inFramed };
    for (const chain of [[], [CONTEXT.KERNEL, KERNEL_CODE, CONTEXT.USER, at.in_framed]]) {
      assert.equal(unwound({ ...sample, chain }), "t;_start;outer;framed");
    }
    const chained = (chain) =>
      outcome(file({ flags }, (perf) => perf.sample(chain, { ip: event, mode: MODE.KERNEL })));
    assert.equal(chained([at.in_framed, at.after_framed]), "t;outer;framed");
    assert.equal(chained([]), "t;[unknown]");
  }
});

test("deferred user chains join their samples, however late they come", { skip }, () => {
  const USER_DEFERRED = -640n;
  const bytes = file({}, (perf) => {
    const sample = (cookie, options) =>
      perf.sample([CONTEXT.KERNEL, KERNEL_CODE, USER_DEFERRED, cookie], {
        mode: MODE.KERNEL,
        ...options,
      });
    const deferred = (cookie, chain) =>
      perf.side(22, MODE.USER, perf.u64(cookie, chain.length, ...chain));
    return [
      sample(7, { period: 1 }),
      sample(7, { period: 2 }),
      [1, 2, 3].map(() => [perf.sample([at.hidden], { period: 100 }), perf.round()]),
      deferred(7, [at.in_framed, at.after_framed]),
      perf.round(),
      sample(8, { period: 10 }), // whose chain was lost
      sample(9, { period: 20 }),
      [perf.round(), perf.round()],
      deferred(9, [CONTEXT.USER, at.frameless, at.after_frameless]),
    ];
  });
  assert.deepEqual(stacksOf(bytes), {
    "t;outer;framed;[kernel]": 3,
    "t;hidden": 300,
    "t;[truncated];[kernel]": 10,
    "t;outer;frameless;[kernel]": 20,
  });
  assert.match(infoOf(bytes).quality.find(({ kind }) => kind === "truncated").text, /deferred/);
});
