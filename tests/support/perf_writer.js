// Writes perf.data files that the installed perf cannot: other machines', other versions', bad ones.
export const FIELD = {
  IP: 1,
  TID: 2,
  TIME: 4,
  READ: 0x10,
  CALLCHAIN: 0x20,
  ID: 0x40,
  CPU: 0x80,
  PERIOD: 0x100,
  RAW: 0x400,
  BRANCHES: 0x800,
  REGS: 0x1000,
  STACK: 0x2000,
  IDENTIFIER: 0x10000,
};
export const USUAL_FIELDS =
  FIELD.IP | FIELD.TID | FIELD.TIME | FIELD.CALLCHAIN | FIELD.ID | FIELD.CPU | FIELD.PERIOD;
export const MODE = { KERNEL: 1, USER: 2, HYPERVISOR: 3, GUEST_KERNEL: 4, GUEST_USER: 5 };
export const CONTEXT = { KERNEL: -128n, USER: -512n };
export const FLAG = {
  INHERIT: 1,
  EXCLUDE_KERNEL: 5,
  EXCLUDE_HV: 6,
  PRECISE: 15,
  SAMPLE_ID_ALL: 18,
  EXCLUDE_GUEST: 20,
  CONTEXT_SWITCH: 26,
};
export const FEATURE = {
  TRACING_DATA: 1,
  BUILD_ID: 2,
  HOSTNAME: 3,
  KERNEL: 4,
  ARCH: 6,
  CPUS: 7,
  CMDLINE: 11,
};

const join = (...parts) => Buffer.concat(parts.flat(Number.POSITIVE_INFINITY));
const padded = (bytes, size) => Buffer.concat([bytes], size);
const string = (text) => padded(Buffer.from(text), (Buffer.byteLength(text) + 8) & ~7);

/** A piece of a zstd stream: bytes as they are, or `count` times one byte. */
export const zstdStart = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38]);
export function zstdBlock(bytes, count = undefined) {
  const head = Buffer.alloc(3);
  head.writeUIntLE(((count ?? bytes.length) << 3) | (count ? 2 : 0), 0, 3);
  return join(head, bytes);
}

export class PerfWriter {
  /** Each event is { type, config, period, fields, readFormat, flags, branches, registers, maxStack }.
   * Its id is its place in the list, counted from 1. */
  constructor({ events = [{}], bigEndian = false, attrSize = 128 } = {}) {
    const usual = {
      type: 0,
      config: 0,
      period: 1000,
      fields: USUAL_FIELDS,
      flags: [FLAG.SAMPLE_ID_ALL, FLAG.EXCLUDE_GUEST],
    };
    Object.assign(this, { bigEndian, attrSize, features: new Map(), time: 1e9 });
    this.events = events.map((event) => ({ ...usual, ...event }));
  }

  #number(size, values) {
    return values.map((value) => {
      const bytes = Buffer.alloc(8);
      bytes.writeBigUInt64LE(BigInt.asUintN(64, BigInt(value ?? 0)));
      return this.bigEndian ? bytes.subarray(0, size).reverse() : bytes.subarray(0, size);
    });
  }
  u16 = (...values) => this.#number(2, values);
  u32 = (...values) => this.#number(4, values);
  u64 = (...values) => this.#number(8, values);
  text = (text) => join(this.u32(string(text).length), string(text));

  record(type, misc, ...parts) {
    const body = join(parts);
    return join(this.u32(type), this.u16(misc, body.length + 8), body);
  }

  #attr(event) {
    const flags = Buffer.alloc(8);
    for (const bit of event.flags)
      flags[bit >> 3] |= this.bigEndian ? 0x80 >> (bit & 7) : 1 << (bit & 7);
    const { u16, u32, u64 } = this;
    const fields = join(
      u32(event.type, this.attrSize),
      u64(event.config, event.period, event.fields, event.readFormat),
      flags,
      u64(0, 0, 0, event.branches, event.registers),
      u32(0, 0),
      u64(0),
      u32(0),
      u16(event.maxStack),
    );
    return padded(fields, this.attrSize);
  }

  #present(fields, parts) {
    return Object.entries(parts).map(([name, part]) => (fields & FIELD[name] ? part : []));
  }

  /** Records are a microsecond apart, unless one has its own time. */
  #common({ pid = 100, tid = pid, time = this.time + 1000, event = 0, cpu = 0 }) {
    this.time = Math.max(this.time, time);
    const id = this.u64(event + 1);
    return {
      TID: this.u32(pid, tid),
      TIME: this.u64(time),
      ID: id,
      CPU: this.u32(cpu, 0),
      IDENTIFIER: id,
    };
  }

  /** A record of the kernel's, other than a sample. */
  side(type, misc, parts, options = {}) {
    const { fields, flags } = this.events[options.event ?? 0];
    const trailer = flags.includes(FLAG.SAMPLE_ID_ALL)
      ? this.#present(fields, this.#common(options))
      : [];
    return this.record(type, misc, parts, trailer);
  }

  comm(name, options = {}) {
    const { pid = 100, tid = pid } = options;
    return this.side(3, options.exec ? 0x2000 : 0, [this.u32(pid, tid), string(name)], options);
  }

  fork(parent, options) {
    const { pid, tid = pid } = options;
    return this.side(7, 0, [this.u32(pid, parent, tid, parent), this.u64(0)], options);
  }

  /** The old form, unless it is given an inode or a build ID. */
  mmap(path, start, size, options = {}) {
    const { pid = 100, offset = 0, mode = MODE.USER, inode, generation, buildId } = options;
    const place = [this.u32(pid, pid), this.u64(start, size, offset)];
    if (!inode && !buildId) return this.side(1, mode, [place, string(path)], options);
    const identity = buildId
      ? padded(join(Buffer.from([buildId.length, 0, 0, 0]), buildId), 24)
      : this.u64(0, inode, generation);
    return this.side(
      10,
      mode | (buildId ? 0x4000 : 0),
      [place, identity, this.u32(5, 2), string(path)],
      options,
    );
  }

  /** The chain is leaf first, with its context markers. Without any, it is a user chain. */
  sample(chain, options = {}) {
    const {
      event = 0,
      mode = MODE.USER,
      period = 1000,
      counts = [],
      branches = [],
      registers = [],
    } = options;
    const {
      raw = Buffer.alloc(4),
      stack = Buffer.alloc(8),
      ip = chain.find((address) => address > 0),
    } = options;
    const marked = chain[0] < 0 ? chain : [CONTEXT.USER, ...chain];
    const { IDENTIFIER, TID, TIME, ID, CPU } = this.#common(options);
    const { u32, u64 } = this;
    const fields = this.#present((this.events[event] ?? this.events[0]).fields, {
      IDENTIFIER,
      IP: u64(ip),
      TID,
      TIME,
      ID,
      CPU,
      PERIOD: u64(period),
      READ: u64(...counts),
      CALLCHAIN: u64(marked.length, ...marked),
      RAW: [u32(raw.length), raw],
      BRANCHES: u64(branches.length, ...branches.flatMap(([from, to]) => [from, to, 0])),
      REGS: u64(2, ...registers),
      STACK: [u64(stack.length), stack, u64(stack.length)],
    });
    return this.record(9, mode, fields);
  }

  round = () => this.record(68, 0);

  /** As `perf record -z` does, in records that hold `size` bytes each. */
  packed(records, size, form) {
    const plain = join(records);
    const pieces = [];
    for (let at = 0; at < plain.length; at += size) {
      const data = join(at ? [] : zstdStart, zstdBlock(plain.subarray(at, at + size)));
      pieces.push(
        form === 1
          ? this.record(81, 0, data)
          : this.record(83, 0, this.u64(data.length), padded(data, (data.length + 7) & ~7)),
      );
    }
    return pieces;
  }

  feature(number, ...parts) {
    this.features.set(number, join(this.features.get(number) ?? [], parts));
    return this;
  }

  buildId(path, id, mode = MODE.USER) {
    return this.feature(
      FEATURE.BUILD_ID,
      this.record(0, mode, this.u32(-1), padded(id, 24), string(path)),
    );
  }

  #magic = () => Buffer.from(this.bigEndian ? "2ELIFREP" : "PERFILE2");

  pipe(...records) {
    const attrs = this.events.map((event, i) =>
      this.record(64, 0, this.#attr(event), this.u64(i + 1)),
    );
    const features = [...this.features].map(([number, bytes]) =>
      this.record(80, 0, this.u64(number), bytes),
    );
    return join(this.#magic(), this.u64(16), attrs, features, records);
  }

  /** Also sets `recordsStart`. */
  file(...records) {
    const { u64, events } = this;
    const data = join(records);
    const ids = join(u64(...events.map((_, i) => i + 1)));
    const attrs = join(events.map((event, i) => [this.#attr(event), u64(104 + i * 8, 8)]));
    this.recordsStart = 104 + ids.length + attrs.length;
    const features = [...this.features].sort(([a], [b]) => a - b);
    let next = this.recordsStart + data.length + features.length * 16;
    const table = features.map(([, bytes]) => {
      next += bytes.length;
      return u64(next - bytes.length, bytes.length);
    });
    const bits = features.reduce((sum, [number]) => sum | (1n << BigInt(number)), 0n);
    const header = u64(
      104,
      this.attrSize + 16,
      104 + ids.length,
      attrs.length,
      this.recordsStart,
      data.length,
      0,
      0,
      bits,
      0,
      0,
      0,
    );
    return join(
      this.#magic(),
      header,
      ids,
      attrs,
      data,
      table,
      features.map(([, bytes]) => bytes),
    );
  }
}
