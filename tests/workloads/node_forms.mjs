// node_forms.mjs: prints its pid, and then spins under each way of writing a function until it is
// killed. The tests know the line numbers.
import vm from "node:vm";

function spin() {
  let value = 1;
  for (let i = 0; i < 50000; i++) value = (value * 31 + i) & 0xffff;
  return value;
}

class Shape {
  constructor() {
    spin();
  }
  get größe() {
    return spin();
  }
  static 面積() {
    return spin();
  }
}

function* generate() {
  yield 1;
  yield spin();
}

async function resume() {
  await null;
  return spin();
}

// biome-ignore format: two on one line
const [first, second] = [() => spin(), () => spin()];
const evaluated = new Function("spin", "return function built() { return spin(); }")(spin);
const shifted = vm.runInThisContext("(spin) => function shifted() {\r\n\r\n return spin(); }", {
  filename: "virtual.js",
  lineOffset: 100,
})(spin);
const digits = `${"1".repeat(300)}x`;

async function round() {
  for (let i = 0; i < 10; i++) {
    const sizes = [new Shape().größe, Shape.面積(), ...generate(), first(), second()];
    sizes.push(evaluated(), shifted(), /\d+\d+y/.test(digits.slice(230)));
    [1].forEach(spin);
    await resume();
  }
  setImmediate(round);
}

await round();
console.log(process.pid);
