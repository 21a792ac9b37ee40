// Writes captured registers and stacks as a perf.data, so that hearth unwinds them as it would a
// recording. A capture is { arch, maps, samples: [{ registers, stack, chain }] }, where `maps` is
// the text of /proc/PID/maps and each part of a sample is a Buffer.
import { statSync } from "node:fs";
import { hostname, release } from "node:os";
import { saved } from "./perf_data.js";
import { CONTEXT, FEATURE, FIELD, PerfWriter } from "./perf_writer.js";

/** The registers of a sample, as a mask in perf's numbering. The pc directly follows sp. */
const ARCHES = { x86_64: { mask: 0xff01ffn, sp: 7 }, aarch64: { mask: 2n ** 33n - 1n, sp: 31 } };

/** Splits bytes into blocks, each of which has a 64-bit size in front. */
export function blocksOf(bytes) {
  const blocks = [];
  for (let at = 0; at < bytes.length; at += 8 + blocks.at(-1).length) {
    blocks.push(bytes.subarray(at + 8, at + 8 + bytes.readUInt32LE(at)));
  }
  return blocks;
}

/** Returns the lines of /proc/PID/maps as { start, end, offset, executable, path }. */
export const mappingsOf = (maps) =>
  Array.from(maps.matchAll(/^(\w+)-(\w+) ..(.). (\w+) \S+ \d+ +(\/.*|\[vdso\])$/gm), (match) => {
    const [start, end, offset] = [1, 2, 4].map((group) => Number.parseInt(match[group], 16));
    return { start, end, offset, executable: match[3] === "x", path: match[5] };
  });

/**
 * Returns the path of the perf.data. `copySize` limits the copy of each stack. With `blocked` a
 * sample has only sp and pc, which is all that /proc reports of a blocked thread.
 */
export function replay({ arch, maps, samples }, { copySize = 65000, blocked = false } = {}) {
  const { mask, sp } = ARCHES[arch];
  const fields = FIELD.IP | FIELD.TID | FIELD.TIME | FIELD.CALLCHAIN | FIELD.REGS | FIELD.STACK;
  const perf = new PerfWriter({
    events: [{ fields, registers: blocked ? 3n << BigInt(sp) : mask }],
  });
  // hearth uses its own vDSO for a file from this host and kernel.
  perf.feature(FEATURE.HOSTNAME, perf.text(hostname()));
  perf.feature(FEATURE.KERNEL, perf.text(release()));
  perf.feature(FEATURE.ARCH, perf.text(arch));
  const records = [perf.comm("replay")];
  for (const { start, end, offset, executable, path } of mappingsOf(maps)) {
    const inode = statSync(path, { throwIfNoEntry: false })?.ino;
    if (executable) records.push(perf.mmap(path, start, end - start, { offset, inode }));
  }

  // PerfWriter.sample is too slow for a hundred thousand samples.
  const [userContext] = perf.u64(CONTEXT.USER);
  for (const { registers, stack, chain } of samples) {
    const copy = stack.subarray(0, Math.min(stack.length, copySize) & ~7);
    const record = Buffer.alloc(128 + registers.length + copy.length + (chain?.length ?? 0));
    let size = 0;
    const add = (bytes) => {
      size += bytes.copy(record, size);
    };
    const addWord = (low, high = 0) => {
      size = record.writeUInt32LE(high, record.writeUInt32LE(low, size));
    };
    addWord(9, 2); // PERF_RECORD_SAMPLE in user mode
    add(registers.subarray(8 * sp + 8, 8 * sp + 16));
    addWord(100, 100);
    addWord(records.length * 1000, 1);
    addWord(chain && !blocked ? 1 + chain.length / 8 : 0);
    if (chain && !blocked) [userContext, chain].forEach(add);
    addWord(2); // PERF_SAMPLE_REGS_ABI_64
    add(blocked ? registers.subarray(8 * sp, 8 * sp + 16) : registers);
    addWord(copy.length);
    add(copy);
    if (copy.length) addWord(copy.length);
    record.writeUInt16LE(size, 6);
    records.push(record.subarray(0, size));
  }
  return saved(perf.file(records));
}
