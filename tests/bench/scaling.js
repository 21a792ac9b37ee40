// What loading and querying 100M samples costs, beside 10M. The server needs about 5 GB.
import { rmSync } from "node:fs";
import { skip } from "../support/browser.js";
import { cpuTimeOf, megabytesOf, printRatios, ROUNDS } from "./measure.js";
import { makeProfiles, openInHearth, QUERIES, withColdServer } from "./viewer.js";

const SAMPLES = Number(process.env.BENCH_SAMPLES ?? 1e8);
const MS_IN_A_TICK = 10;

const cpuMs = (pid) => 1000 * cpuTimeOf(pid).own;

/** The queries follow each other on one server, as they would for a user. */
async function costsOf(file) {
  const costs = await withColdServer(file, async (time, { child: { pid } }) => {
    const figures = { "load and summary": cpuMs(pid) };
    for (const query of QUERIES) {
      const before = cpuMs(pid);
      await time(query);
      figures[query] = Math.max(cpuMs(pid) - before, MS_IN_A_TICK);
    }
    return { cpu: { ...figures, all: cpuMs(pid) }, peak: megabytesOf(pid, "VmHWM") };
  });
  return { ...costs, page: skip ? null : await openInHearth(file) };
}

export async function scaling() {
  const files = makeProfiles(SAMPLES, SAMPLES / 10);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++)
    rounds.push([await costsOf(files[0]), await costsOf(files[1])]);
  for (const file of files) rmSync(file);
  const row = (name, unit, aim, figure) => ({
    name,
    unit,
    aim,
    pairs: rounds.map((pair) => pair.map(figure)),
  });
  const rows = Object.keys(rounds[0][0].cpu).map((name) =>
    row(`CPU: ${name}`, "ms", 12, ({ cpu }) => cpu[name]),
  );
  rows.push(row("the server's peak memory", "MB", 12, ({ peak }) => peak));
  if (!skip) {
    rows.push(
      row("first paint", "s", 12, ({ page }) => page.seconds),
      row("page: transferred", "KB", 1.2, ({ page }) => page.kilobytes),
      row("page: tab memory", "MB", 1.2, ({ page }) => page.memory),
    );
  }
  printRatios(`${SAMPLES / 1e6}M samples`, `${SAMPLES / 1e7}M samples`, rows);
}
