// A profile that no short recording gives, written from docs/internals/file-format.md: one stack of 30,000
// frames, and one function with 200,000 callees.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { scratch } from "../support/hearth.js";

export const FRAMES = 30_000;
export const SIBLINGS = 200_000;

const series = (count, valueAt) => Array.from({ length: count }, (_, index) => valueAt(index));

function varints(values) {
  const bytes = [];
  for (let value of values) {
    for (; value > 127; value >>>= 7) bytes.push((value & 127) | 128);
    bytes.push(value);
  }
  return Buffer.from(bytes);
}

function littleEndian(value, size) {
  const bytes = Buffer.alloc(size);
  bytes.writeUIntLE(value, 0, size);
  return bytes;
}

/** A zstd frame whose blocks are stored as they are. */
function storedZstd(bytes) {
  const BLOCK = 1 << 17;
  const parts = [Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0xa0]), littleEndian(bytes.length, 4)];
  for (let at = 0; at < bytes.length; at += BLOCK) {
    const block = bytes.subarray(at, at + BLOCK);
    parts.push(littleEndian((block.length << 3) | (at + BLOCK >= bytes.length), 3), block);
  }
  return Buffer.concat(parts);
}

function chunk(kind, ...parts) {
  const body = storedZstd(Buffer.concat(parts));
  const head = Buffer.concat([Buffer.from(kind), littleEndian(body.length, 4)]);
  const crc = gzipSync(Buffer.concat([head, body]), { level: 0 }).subarray(-8, -4);
  return Buffer.concat([head, crc, body]);
}

/** `columns` holds the values of each column under its number. */
function table(kind, columns, afterCount = []) {
  const rows = Object.values(columns)[0].length;
  const coded = Object.entries(columns).map(([at, values]) =>
    varints([Number(at), 0].concat(values)),
  );
  return chunk(kind, varints([rows, ...afterCount]), ...coded);
}

/**
 * deep calls itself down to bottom, which weighs 1,000,000. wide calls f0, f1 and so on, of which
 * the first thousand weigh 2 and the rest 1. Returns the file's path.
 */
export function writeExtremes() {
  const names = ["deep", "bottom", "wide"].concat(series(SIBLINGS, (index) => `f${index}`));
  const [DEEP, BOTTOM, WIDE, F0] = [1, 2, 3, 4];
  const strings = ["app", "things", "count"].concat(names);
  const [APP, EVENT, UNIT, FIRST_NAME] = [2, 3, 4, 5];
  const ids = series(names.length, (index) => index + 1);
  const nameIds = series(names.length, (index) => FIRST_NAME + index);
  const ones = ids.map(() => 1);

  const wideStack = FRAMES + 1;
  const callers = series(FRAMES, (index) => index).concat(
    0,
    series(SIBLINGS, () => wideStack),
  );
  const places = series(FRAMES - 1, () => DEEP).concat(
    BOTTOM,
    WIDE,
    series(SIBLINGS, (index) => F0 + index),
  );
  const GIVEN_CALLER_AND_LOCATION = 9 * 2 + 1;
  const steps = Buffer.alloc(callers.length, GIVEN_CALLER_AND_LOCATION);
  const sampled = [FRAMES].concat(series(SIBLINGS, (index) => wideStack + 1 + index));
  const weights = [1_000_000].concat(series(SIBLINGS, (index) => (index < 1000 ? 2 : 1)));

  const file = join(scratch(), "extremes.hearth");
  const parts = [
    Buffer.from("\x89HEARTH\n\x01\0\0\0", "latin1"),
    chunk(
      "STRS",
      varints([strings.length].concat(strings.map((s) => s.length))),
      Buffer.from(strings.join("")),
    ),
    table("MODS", { 0: [APP], 3: [1] }),
    table("FUNC", { 0: ones, 1: nameIds, 2: nameIds }),
    table("FRAM", { 0: ids }),
    table("LOCS", { 0: ids, 1: ones, 3: ids }),
    chunk(
      "STAK",
      varints([callers.length]),
      steps,
      varints([varints(callers).length]),
      varints(callers),
      varints(places),
    ),
    table("EVNT", { 0: [EVENT], 1: [UNIT] }),
    table("SMPL", { 0: sampled, 1: weights }, [0]),
    chunk("DONE", varints([1])),
  ];
  writeFileSync(file, Buffer.concat(parts));
  return file;
}
