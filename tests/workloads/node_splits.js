// node_splits.js MODE [ADDON]: prints its pid once it is warm, and then runs until it is killed. In
// every mode `heavy` does three times the work of `light`. The tests know the line numbers.
const { Worker, isMainThread } = require("node:worker_threads");

function heavy(seed) {
  let value = seed;
  for (let i = 0; i < 3000; i++) value = (value * 31 + i) & 0xffff;
  return value;
}

function light(seed) {
  let value = seed;
  for (let i = 0; i < 1000; i++) value = (value * 31 + i) & 0xffff;
  return value;
}

function both(seed) {
  const first = heavy(seed);
  return light(first);
}

// A module that imports `back`, and in which `run` calls `heavy`, `light` and then `back`.
function wasm() {
  const sized = (bytes) => [bytes.length, ...bytes];
  const text = (name) => sized([...Buffer.from(name)]);
  const list = (...items) => [items.length, ...items.flat()];
  const section = (id, bytes) => [id, ...sized(bytes)];
  const [get, tee, constant, call, end] = [0x20, 0x22, 0x41, 0x10, 0x0b];
  const spin = sized([0, 0x03, 0x40, get, 0, constant, 1, 0x6b, tee, 0, 0x0d, 0, end, end]);
  const run = [0, get, 0, constant, 3, 0x6c, call, 1, get, 0, call, 2, get, 0, call, 0, end];
  const names = ["back", "heavy", "light", "run"].map((name, index) => [index, ...text(name)]);
  const bytes = Uint8Array.from([
    ...[0, ...Buffer.from("asm"), 1, 0, 0, 0],
    ...section(1, list([0x60, 1, 0x7f, 0])),
    ...section(2, list([...text("js"), ...text("back"), 0, 0])),
    ...section(3, list(0, 0, 0)),
    ...section(7, list([...text("run"), 0, 3])),
    ...section(10, list(spin, spin, sized(run))),
    ...section(0, [...text("name"), ...section(1, list(...names))]),
  ]);
  function back(seed) {
    for (let i = 0; i < 3000; i++) globalThis.sink = (seed * i) & 0xffff;
  }
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes), { js: { back } });
  return function enter() {
    exports.run(30000);
  };
}

function addon() {
  const { spin } = require(process.argv[3]);
  const heavy = () => spin(30000);
  const light = () => spin(10000);
  return function both() {
    return heavy() + light();
  };
}

function repeat(work, count) {
  for (let round = 0; round < count; round++) work(round);
}

function start(work) {
  repeat(work, 1000);
  process.stdout.write(`${process.pid}\n`);
  setInterval(function tick() {
    repeat(work, 1000);
  }, 0);
}

const mode = isMainThread ? process.argv[2] : "plain";
if (mode === "workers") for (const name of ["one", "two"]) new Worker(__filename, { name });
else start(mode === "wasm" ? wasm() : mode === "addon" ? addon() : both);
