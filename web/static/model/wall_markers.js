// The frames of wall-time and off-cpu that are not code: their colours, and what they mean.

export const WALL_MARKERS = new Map([
  ["[waiting for a CPU]", { color: "runnable", hint: "The thread could run, but had no CPU." }],
  [
    "[blocked, stack not seen]",
    { color: "unseen-wait", hint: "The time is exact, but no stack was read for these waits." },
  ],
  [
    "[running, stack not seen]",
    { color: "unseen-run", hint: "The time is exact, but no sample was taken during it." },
  ],
  ["[state not recorded]", { color: "marker", hint: "The thread may have run or waited." }],
]);
