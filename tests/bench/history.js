// A history of simulated hosts: a flamegraph beside `go tool pprof`, ten times the span, and what it
// takes to ingest and store. BENCH_SCALE=0.1 has a tenth of the hosts, and BENCH_STORE=postgres uses
// PostgreSQL and S3.
import { readdirSync, readFileSync } from "node:fs";
import { startCluster } from "../support/cluster.js";
import { sendSegments, simulate, writePprofs } from "../support/fleet.js";
import { check, lacks, scratch } from "../support/hearth.js";
import { getSeries, HOUR, MINUTE, postMerge, rollUp, SECOND } from "../support/history.js";
import { newStore, serveStore } from "../support/team.js";
import { cpuTimeOf, measure, median, printRatios, printTable, ROUNDS } from "./measure.js";

const HOSTS = Math.ceil(100 * Number(process.env.BENCH_SCALE ?? 1));
const LAST_HOUR = Date.parse("2024-03-01T14:00:00Z");
const END = LAST_HOUR + HOUR - 3 * MINUTE; // so that no range is just one roll-up
const FIRST = END - 10 * HOUR;
const PPROF_MINUTES = Number(process.env.BENCH_PPROF_MINUTES ?? 2);

const fleet = (from, to) => ({ hosts: HOSTS, from, to });

/** With that of the children that read its segments. */
function cpuSeconds({ server }) {
  const { pid } = server.child;
  const children = readdirSync(`/proc/${pid}/task`).flatMap((tid) => {
    try {
      return readFileSync(`/proc/${pid}/task/${tid}/children`, "utf8").split(" ").filter(Boolean);
    } catch {
      return []; // the thread has ended
    }
  });
  return [pid, ...children].map(cpuTimeOf).reduce((sum, time) => sum + time.own + time.children, 0);
}

async function seconds(work) {
  const begun = performance.now();
  await work();
  return (performance.now() - begun) / 1000;
}

async function send(team, segments) {
  const statuses = await sendSegments(team, segments, 16);
  if (Object.keys(statuses).join() !== "201") throw new Error(JSON.stringify(statuses));
}

async function ingestLastHour(team) {
  const segments = [];
  for await (const segment of simulate({ ...fleet(LAST_HOUR, LAST_HOUR + HOUR), aligned: 1 })) {
    segments.push(segment);
  }
  let levels;
  const sending = await seconds(() => send(team, segments));
  const rest = await seconds(async () => {
    ({ levels } = await rollUp(team));
  });
  printTable(
    `${segments.length.toLocaleString("en")} segments of ${HOSTS} hosts, each with a busy core at 20 Hz`,
    ["Acknowledged a second", "And rolled up", "Server's CPU for each"],
    [
      [
        (segments.length / sending).toFixed(0),
        (segments.length / (sending + rest)).toFixed(0),
        `${((1000 * cpuSeconds(team)) / segments.length).toFixed(2)} ms`,
      ],
    ],
  );
  // An hour has nearly all of a host's stacks, so a longer window is about as large.
  const daily = levels.map(({ bytes, seconds }) => (bytes * Math.min(24, 86400 / seconds)) / HOSTS);
  const megabytes = (...indexes) =>
    `${(indexes.reduce((sum, index) => sum + daily[index], 0) / 1e6).toPrecision(3)} MB`;
  printTable(
    "Stored for a host in a day",
    ["Segments", "Minutes", "Hours", "Days"],
    [[megabytes(0), megabytes(1, 2), megabytes(3, 4), megabytes(5, 6)]],
  );
}

/**
 * Where a range begins, every segment is there. In between, each host has one in five minutes, which
 * is enough for the fleet's roll-ups to have their usual size.
 */
async function ingestEarlierHours(team) {
  const dense = [
    fleet(FIRST - MINUTE, FIRST + 3 * MINUTE),
    fleet(LAST_HOUR - 4 * MINUTE, LAST_HOUR - 10 * SECOND),
  ];
  for (const settings of dense) await send(team, simulate(settings));
  for (let from = FIRST + 3 * MINUTE; from < LAST_HOUR - 5 * MINUTE; from += 5 * MINUTE) {
    await send(team, simulate(fleet(from, from + 1)));
  }
  await rollUp(team);
}

let turn = 0;
/** A label that nothing has makes each merge a new one, so that no cache has its flamegraph. */
const timeFlamegraph = (team, from, to) =>
  seconds(async () => {
    const { id } = await postMerge(team, from, to, { [`turn${++turn}`]: "" });
    await team.get(`profiles/${id}/flame`);
  });

/**
 * The whole hour takes pprof far longer than the rest of this benchmark. Its time for a part is scaled
 * up, which favours it, since each further file costs it more than the one before.
 */
function timePprof() {
  const folder = scratch();
  writePprofs(folder, fleet(LAST_HOUR, LAST_HOUR + PPROF_MINUTES * MINUTE));
  const options = { cwd: folder, env: { HOME: scratch() } };
  const tool = check("go", ["tool", "-n", "pprof"], options).stdout.trim();
  const flags = ["-symbolize=none", "-proto", "-output=/dev/null"];
  const { wall } = measure([tool, ...flags, ...readdirSync(folder)], options);
  console.log(`\npprof took ${wall.toFixed(1)} s for ${PPROF_MINUTES} of the 60 minutes.`);
  return (wall * 60) / PPROF_MINUTES;
}

async function compareSpans(team) {
  const rows = [];
  for (const [name, to] of [
    ["Whole minutes", END],
    ["Edges inside minutes", END - 23 * SECOND],
  ]) {
    const pairs = [];
    for (let round = 0; round < 3 * ROUNDS; round++) {
      pairs.push([
        await timeFlamegraph(team, to - 10 * HOUR, to),
        await timeFlamegraph(team, to - HOUR, to),
      ]);
    }
    rows.push({ name, unit: "s", aim: 2, pairs });
  }
  printRatios("A merge and its flamegraph, for ten hours", "One hour", rows);
  return rows;
}

async function timeCharts(team) {
  const charts = ["", "split=service", "split=host", "function=api_leaf_0"];
  const cells = [];
  for (const params of charts) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) {
      times.push(await seconds(() => getSeries(team, FIRST, END, params)));
    }
    cells.push(`${(1000 * median(times)).toFixed(0)} ms`);
  }
  printTable("A chart of ten hours", ["Total", "By service", "By host", "One function"], [cells]);
}

export async function history() {
  const cluster = process.env.BENCH_STORE === "postgres" && (await startCluster());
  const store = cluster ? cluster.newStore() : newStore();
  const team = await serveStore(null, store, ["--access-log", "off"]);
  await ingestLastHour(team);
  await ingestEarlierHours(team);
  const spans = await compareSpans(team);
  await timeCharts(team);
  await team.server.stop();
  if (cluster) await cluster.stop();
  if (lacks("go")) return console.log(`\nThe comparison with pprof ${lacks("go")}.`);
  const pprof = timePprof();
  printRatios(
    `A flamegraph of ${HOSTS} hosts for an hour, beside merging their pprof files`,
    "go tool pprof",
    spans.map(({ name, unit, pairs }) => ({
      name,
      unit,
      aim: 1 / 20,
      pairs: pairs.map(([, hour]) => [hour, pprof]),
    })),
  );
}
