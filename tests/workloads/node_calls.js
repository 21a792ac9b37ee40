// node_calls.js MILLISECONDS: functions so short that most samples are in prologues, epilogues and
// the builtins that make calls. Each function has one caller, whose name is the start of its own.
const abx = (x) => x + 1;
const aby = (x, _y, _z) => x + 2;
const ab = (x) => abx(x, 1, 2) + aby(x);
function acx() {
  this.value = 1;
}
const acy = (...values) => values.length;
const ac = (x) => new acx().value + acy.apply(null, [x, x]);
const adx = (x) => x & 1;
const bound = adx.bind(null);
const ad = (x) => bound(x);

function a(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (sum + ab(i) + ac(i) + ad(i)) & 0xffff;
  return sum;
}

while (process.cpuUsage().user < process.argv[2] * 1000) a(10000);
