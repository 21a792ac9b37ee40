// node_churn.js MILLISECONDS, with --expose-gc: code that is made, run and collected, so that its
// addresses are used again and again. `spinN` runs under N % 7 + 1 levels of `nest`,
// which a name that was read too late, or kept too long, would not match.
let deadline;

function nest(levels, spin) {
  return levels > 1 ? nest(levels - 1, spin) + 1 : spin(deadline);
}

const nests = [1, 2, 3, 4, 5, 6, 7].map((levels) => (spin) => nest(levels, spin));

for (let generation = 1000; process.cpuUsage().user < process.argv[2] * 1000; generation++) {
  const source = `return function spin${generation}(deadline) {
    let kept = [];
    while (Date.now() < deadline)
      for (let i = 0; i < 2000; i++) kept[i & 63] = { i, text: () => i };
    return kept.length;
  }`;
  deadline = Date.now() + 10 + (generation % 5) * 15;
  nests[generation % 7](new Function(source)());
  globalThis.gc();
}
