// Writes chunks of Java Flight Recorder files, laid out as the JDK and async-profiler do.

export function varint(number) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(number));
  for (; rest > 127n && bytes.length < 8; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return [...bytes, Number(rest)];
}

/** A field is "name:type", where * after the type marks a constant's key, and [] an array. */
const SAMPLE = "startTime:long sampledThread:Thread* stackTrace:StackTrace* state:ThreadState*";
const ALLOCATION = "startTime:long eventThread:Thread* stackTrace:StackTrace* objectClass:Class*";
const TYPES = {
  boolean: "",
  int: "",
  long: "",
  float: "",
  "java.lang.String": "",
  "java.lang.Class": "name:Symbol* modifiers:int",
  "java.lang.Thread":
    "osName:String osThreadId:long javaName:String javaThreadId:long virtual:boolean",
  "jdk.types.Symbol": "string:String",
  "jdk.types.FrameType": "description:String",
  "jdk.types.ThreadState": "name:String",
  "jdk.types.Method": "type:Class* name:Symbol* descriptor:Symbol*",
  "jdk.types.StackFrame": "method:Method* lineNumber:int bytecodeIndex:int type:FrameType*",
  "jdk.types.StackTrace": "truncated:boolean frames:StackFrame[]",
  "jdk.ActiveSetting": "startTime:long id:long name:String value:String",
  "jdk.JVMInformation": "startTime:long jvmName:String javaArguments:String pid:long",
  "jdk.CPULoad": "startTime:long jvmUser:float",
  "jdk.ExecutionSample": SAMPLE,
  "jdk.NativeMethodSample": SAMPLE,
  "jdk.CPUTimeSample":
    "startTime:long stackTrace:StackTrace* eventThread:Thread* samplingPeriod:long",
  "jdk.CPUTimeSamplesLost": "startTime:long lostSamples:int",
  "jdk.ObjectAllocationSample": `${ALLOCATION} weight:long`,
  "jdk.ObjectAllocationInNewTLAB": `${ALLOCATION} allocationSize:long tlabSize:long`,
  "jdk.ObjectAllocationOutsideTLAB": `${ALLOCATION} allocationSize:long`,
};
const ASYNC_PROFILER_TYPES = {
  "profiler.WallClockSample": `${SAMPLE} samples:int`,
  "profiler.LiveObject": `${ALLOCATION} allocationSize:long`,
};

const START_TICKS = 5000;
export const START_UNIX_NS = 1_700_000_000_000_000_000n;

function record(type, body) {
  const rest = [...varint(type), ...body];
  const size = rest.length + 4; // padded, as a size is that is written last
  return [
    (size & 127) | 128,
    ((size >> 7) & 127) | 128,
    ((size >> 14) & 127) | 128,
    size >> 21,
    ...rest,
  ];
}

/** A string, or { utf16 }, { latin1 } or { key } for the other encodings. */
function encodeString(value) {
  if (value === null) return [0];
  if (value.key) return [2, ...varint(value.key)];
  if (value.utf16) {
    const units = value.utf16.split("").flatMap((unit) => varint(unit.charCodeAt(0)));
    return [4, ...varint(value.utf16.length), ...units];
  }
  const bytes = value.latin1 ? Buffer.from(value.latin1, "latin1") : Buffer.from(value);
  return [value.latin1 ? 5 : 3, ...varint(bytes.length), ...bytes];
}

export class ChunkWriter {
  #pools = new Map();
  #events = [];

  /** `types` add to the usual ones or replace them. A tick is a microsecond. */
  constructor(types = {}) {
    this.types = Object.entries({ ...TYPES, ...types }).map(([name, fields], index) => ({
      id: index + 2,
      name,
      fields: [...fields.matchAll(/(\w+):(\w+)(\S*)/g)],
    }));
  }

  type(name) {
    return this.types.find((type) => `.${type.name}`.endsWith(`.${name}`));
  }

  /** Returns the key of a constant, which is added if it is new. */
  constant(typeName, value) {
    if (!this.#pools.has(typeName)) this.#pools.set(typeName, new Map());
    const pool = this.#pools.get(typeName);
    const bytes = this.#encode(typeName, value).join();
    if (!pool.has(bytes)) pool.set(bytes, pool.size + 1);
    return pool.get(bytes);
  }

  #encode(typeName, value) {
    if (typeName === "String") return encodeString(value ?? null);
    if (typeName === "boolean") return [Number(value ?? 0)];
    if (typeName === "float") return [0x3f, 0x80, 0, 0];
    if (typeName === "int") return varint((value ?? 0) >>> 0);
    if (typeName === "long") return varint(value ?? 0);
    const { fields } = this.type(typeName);
    return fields.flatMap(([, name, type, form]) => {
      const field = fields.length === 1 ? value : value?.[name];
      if (form === "*") return varint(field === undefined ? 0 : this.constant(type, field));
      if (form !== "[]") return this.#encode(type, field);
      return [...varint(field.length), ...field.flatMap((item) => this.#encode(type, item))];
    });
  }

  /** `at` is in microseconds from the chunk's start. */
  event(typeName, at, fields) {
    const body = this.#encode(typeName, { startTime: START_TICKS + at, ...fields });
    this.#events.push(record(this.type(typeName).id, body));
    return this;
  }

  /** Writes the constants so far, as the JDK does each second. */
  flush() {
    const pools = [...this.#pools].map(([typeName, pool]) => [
      ...varint(this.type(typeName).id),
      ...varint(pool.size),
      ...[...pool].flatMap(([bytes, key]) => [...varint(key), ...JSON.parse(`[${bytes}]`)]),
    ]);
    this.#events.push(record(1, [0, 0, 0, 1, ...varint(pools.length), ...pools.flat()]));
    return this;
  }

  #metadata() {
    const strings = [];
    const string = (text) =>
      varint(strings.includes(text) ? strings.indexOf(text) : strings.push(text) - 1);
    const element = (tag, attributes, children = []) => {
      const pairs = Object.entries(attributes).filter(([, value]) => value);
      const texts = pairs.flat().flatMap((text) => string(`${text}`));
      return [...string(tag), pairs.length, ...texts, children.length, ...children.flat()];
    };
    const field = ([, name, type, form]) =>
      element("field", {
        name,
        class: this.type(type).id,
        constantPool: form === "*",
        dimension: form === "[]" && 1,
      });
    const classes = this.types.map(({ id, name, fields }) => {
      const superType = fields[0]?.[1] === "startTime" && "jdk.jfr.Event";
      return element(
        "class",
        { id, name, superType, simpleType: fields.length === 1 },
        fields.map(field),
      );
    });
    const region = element("region", { locale: "en_US", gmtOffset: "0" });
    const root = element("root", {}, [element("metadata", {}, classes), region]);
    return record(0, [
      0,
      0,
      1,
      ...varint(strings.length),
      ...strings.flatMap(encodeString),
      ...root,
    ]);
  }

  /** The chunk lasts a second, and begins `second` seconds into the recording. */
  bytes(second = 0) {
    this.flush();
    const body = Buffer.from([this.#metadata(), ...this.#events].flat());
    const header = Buffer.alloc(68);
    const size = header.length + body.length;
    const start = START_UNIX_NS + BigInt(second * 1e9);
    header.write("FLR\0\0\x02\0\x01");
    [size, size - this.#events.at(-1).length, 68, start, 1e9, START_TICKS, 1e6].forEach(
      (value, i) => {
        header.writeBigInt64BE(BigInt(value), 8 + 8 * i);
      },
    );
    header.writeUInt32BE(1, 64);
    return Buffer.concat([header, body]);
  }
}

export const frame = (holder, name, lineNumber, type = "JIT compiled", descriptor = "()V") => ({
  method: { type: { name: holder }, name, descriptor },
  lineNumber,
  type,
});

/** The frames are given from the outermost. */
export const trace = (...frames) => ({ frames: frames.reverse() });

export const MAIN = { osName: "java", osThreadId: 71, javaName: "main", javaThreadId: 1 };
export const WORK = trace(
  frame("com/shop/App", "main", 10, "Interpreted"),
  frame("com/shop/Cart$Line", "total", 20),
  frame("java/lang/Math", "max", 30, "Inlined"),
);
const READ = trace(frame("com/shop/App", "main", 11), frame("sun/nio/Net", "poll", -1, "Native"));

export function jdkChunk(second = 0) {
  const sample = { sampledThread: MAIN, state: "STATE_RUNNABLE" };
  const allocation = { eventThread: MAIN, stackTrace: WORK };
  return new ChunkWriter()
    .event("ObjectAllocationSample", 50, {
      ...allocation,
      objectClass: { name: "[B" },
      weight: 4000,
    })
    .event("NativeMethodSample", 100, { ...sample, stackTrace: READ })
    .event("CPULoad", 150, {})
    .event("ExecutionSample", 200, { ...sample, stackTrace: WORK })
    .event("ExecutionSample", 300, { ...sample, stackTrace: { ...WORK, truncated: true } })
    .event("JVMInformation", 0, { javaArguments: "shop.jar --password=hunter2", pid: 70 })
    .bytes(second);
}

/** Only the first chunk of a recording has its settings. */
export function asyncProfilerChunk(settings, second = 0) {
  const chunk = new ChunkWriter(ASYNC_PROFILER_TYPES);
  for (const [name, value] of Object.entries(settings))
    chunk.event("ActiveSetting", 0, {
      id: chunk.type("ExecutionSample").id,
      name,
      value: `${value}`,
    });
  const stackTrace = trace(
    frame("com/shop/App", "main", 10),
    frame("libjvm.so", "Unsafe::park", 0, "C++", "()L;"),
    frame("", "futex_wait", 0, "Kernel", "(Lk;)L;"),
  );
  const sample = { sampledThread: MAIN, stackTrace };
  const object = {
    eventThread: MAIN,
    stackTrace: WORK,
    objectClass: { name: "[[Ljava/lang/String;" },
  };
  return chunk
    .event("ExecutionSample", 100, { ...sample, state: "STATE_DEFAULT" })
    .event("ExecutionSample", 200, { ...sample, state: "STATE_SLEEPING" })
    .event("WallClockSample", 60000, { ...sample, state: "STATE_SLEEPING", samples: 7 })
    .event("ObjectAllocationInNewTLAB", 400, { ...object, allocationSize: 100, tlabSize: 1000 })
    .event("ObjectAllocationOutsideTLAB", 500, { ...object, allocationSize: 5000 })
    .event("LiveObject", 600, { ...object, allocationSize: 100 + second })
    .bytes(second);
}
