// hot.js MILLISECONDS: known stacks through every tier of V8, its builtins and its collector.

function leaf(seed) {
  let value = seed;
  for (let i = 0; i < 2000; i++) value = (value * 31 + i) | 0;
  return value;
}

function compare(a, b) {
  return a.key - b.key;
}

function sorting(seed) {
  const items = [];
  for (let i = 0; i < 300; i++) items.push({ key: ((seed + i) * 7919) % 1009, text: `n${i}` });
  return items.sort(compare).length;
}

function parsing(text) {
  return JSON.parse(text).length + text.match(/\d{3}/g).length;
}

function middle(seed, text) {
  let sum = 0;
  for (let i = 0; i < 30; i++) sum += leaf(seed + i);
  return sum + sorting(seed) + parsing(text);
}

function outer(milliseconds) {
  const text = JSON.stringify(Array.from({ length: 200 }, (_, id) => ({ id: id * 37 })));
  console.log(process.pid);
  for (let round = 0; process.cpuUsage().user < milliseconds * 1000; round++) middle(round, text);
}

outer(Number(process.argv[2]));
