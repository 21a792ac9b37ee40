// What the viewer costs on a large profile, beside speedscope on the same data, and how that grows.
import { closeSync, openSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { apiOf, serve } from "../support/api.js";
import { launchFullBrowser, openPage, skip } from "../support/browser.js";
import { check, hearthOk, projectRoot, scratch } from "../support/hearth.js";
import { median, printRatios, printTable, ROUNDS, verdict } from "./measure.js";

const STACKS = 150_000;
const LATENCY_MS = 100;
const SOFTWARE_WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];
export const QUERIES = [
  "flame",
  "flame?inverted=1",
  "tree",
  "report",
  "timeline",
  "heatmap",
  "chart",
  "annotate",
];

export function makeProfiles(...sampleCounts) {
  const folder = scratch();
  const maker = join(projectRoot, "build/tests/large_profile");
  return sampleCounts.map((samples) => {
    const file = join(folder, `${samples}.hearth`);
    const fd = openSync(file, "w");
    check(maker, [String(samples), String(STACKS)], { stdio: ["ignore", fd, "pipe"] });
    closeSync(fd);
    return file;
  });
}

/** The private memory of the largest renderer, which is the one tab, in MB. */
async function tabMemory(browser) {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const sizeOf = ({ id }) => /RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))[1];
  return Math.max(...processInfo.filter(({ type }) => type === "renderer").map(sizeOf)) / 1024;
}

/** Runs `load` on a page of a new browser. It gives the time in seconds, and may give more. */
async function inNewBrowser(args, load) {
  const browser = await launchFullBrowser(args);
  const { page } = await openPage(browser);
  page.setDefaultTimeout(600_000);
  const figures = { ...(await load(page)), memory: await tabMemory(browser) };
  await browser.close();
  return figures;
}

const secondsSince = (began) => (performance.now() - began) / 1000;
const painted = (page) => page.evaluate(() => new Promise(requestAnimationFrame));

/** The length of the longest chain of requests, each of which began after the last had ended. */
function roundTrips(requests) {
  const trips = [];
  for (const { startTime } of requests) {
    trips.push(1 + Math.max(0, ...trips.filter((_, i) => requests[i].responseEnd <= startTime)));
  }
  return Math.max(...trips);
}

/** The time runs from the start of `hearth serve`, so that it reads the file as speedscope must. */
export const openInHearth = (file, latency = 0) =>
  inNewBrowser([], async (page) => {
    const devTools = await page.context().newCDPSession(page);
    await devTools.send("Network.enable");
    const link = { offline: false, latency, downloadThroughput: -1, uploadThroughput: -1 };
    if (latency) await devTools.send("Network.emulateNetworkConditions", link);
    const began = performance.now();
    const server = await serve([file]);
    await page.goto(server.url, { waitUntil: "commit" });
    await page.waitForFunction(() => document.body?.dataset.ready === "true");
    await painted(page);
    const seconds = secondsSince(began);
    const entries = await page.evaluate(() => performance.getEntries().map((e) => e.toJSON()));
    const requests = entries.filter(({ responseEnd }) => responseEnd);
    await server.stop();
    return {
      seconds,
      kilobytes: requests.reduce((sum, { transferSize }) => sum + transferSize, 0) / 1000,
      requests: requests.length,
      trips: roundTrips(requests),
    };
  });

const openInSpeedscope = (file) =>
  inNewBrowser(SOFTWARE_WEBGL, async (page) => {
    const app = join(projectRoot, "node_modules/speedscope/dist/release/index.html");
    await page.goto(pathToFileURL(app).href);
    const began = performance.now();
    await page.setInputFiles("input[type=file]", file);
    await page.getByText("Time Order").waitFor();
    await painted(page);
    return { seconds: secondsSince(began) };
  });

/** Gives `ask` a function that times a query, on a new server that has only loaded the file. */
export async function withColdServer(file, ask) {
  // With one profile, a server would build its tree before it is asked.
  const server = await serve([file, join(projectRoot, "tests/fixtures/version1.hearth")]);
  const url = new URL(server.url);
  const headers = { authorization: `Bearer ${url.hash.replace("#token=", "")}` };
  const { profiles } = await (await fetch(`${url.origin}/api/v1/profiles`, { headers })).json();
  url.pathname = `/p/${profiles.find(({ name }) => name === basename(file)).id}/`;
  const { get } = apiOf(url.href);
  await get();
  const result = await ask(async (query) => {
    const began = performance.now();
    const reply = await get(query);
    return { reply, ms: performance.now() - began };
  }, server);
  await server.stop();
  return result;
}

/** Each query's times in ms. A server is new for each, so none has a tree at hand. */
async function timeQueries(file) {
  const times = QUERIES.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, query] of QUERIES.entries()) {
      times[index].push((await withColdServer(file, (time) => time(query))).ms);
    }
  }
  return times;
}

/** The first flamegraph, then a zoom into a frame of about a third of it, then a search. */
const timeFollowUps = (file) =>
  withColdServer(file, async (time) => {
    const first = await time("flame");
    const { nodes, total } = first.reply;
    const away = nodes.weight.map((weight) => Math.abs(weight - total.weight / 3));
    const zoom = await time(`flame?zoom=${nodes.hash[away.indexOf(Math.min(...away))]}`);
    return { first, zoom, search: await time("flame?search=step_12") };
  });

export async function viewer() {
  if (skip) return console.log(`\nThe viewer is not measured: it ${skip}.`);
  const [usual, tenfold] = makeProfiles(1e6, 1e7);
  const exported = join(scratch(), "stacks.folded");
  hearthOk(["export", "-i", usual, "--format", "folded", "-o", exported]);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push({
      usual: await openInHearth(usual),
      distant: await openInHearth(usual, LATENCY_MS),
      followUps: await timeFollowUps(usual),
      tenfold: await openInHearth(tenfold),
      peer: await openInSpeedscope(exported),
    });
  }
  const pairsOf = (figure) => rounds.map(({ usual, peer }) => [usual[figure], peer[figure]]);
  printRatios("Opening 1M samples in 150k stacks", "speedscope", [
    { name: "first paint", unit: "s", aim: 1 / 20, pairs: pairsOf("seconds") },
    { name: "tab memory", unit: "MB", aim: 1 / 5, pairs: pairsOf("memory") },
  ]);

  const distant = (figure) => median(rounds.map((round) => round.distant[figure]));
  const against = (figure, aim) => [String(distant(figure)), verdict(aim, distant(figure) <= aim)];
  printTable(
    `First paint with ${LATENCY_MS} ms of latency`,
    ["Figure", "hearth", "Aim"],
    [
      ["seconds", distant("seconds").toFixed(2), ""],
      ["requests", ...against("requests", 10)],
      ["round trips", ...against("trips", 4)],
    ],
  );
  printRatios(
    "After the first flamegraph",
    "first query",
    ["zoom", "search"].map((name) => ({
      name,
      unit: "ms",
      aim: 1 / 5,
      pairs: rounds.map(({ followUps }) => [followUps[name].ms, followUps.first.ms]),
    })),
  );

  const pageRow = (name, figure, aim) => [
    name,
    ...["usual", "tenfold"].map((size) => rounds.map((round) => round[size][figure])),
    aim,
  ];
  const [few, many] = [await timeQueries(usual), await timeQueries(tenfold)];
  const rows = [
    pageRow("page: KB transferred, of 500 allowed", "kilobytes", 1.2),
    pageRow("page: MB of tab memory", "memory", 1.2),
    ...QUERIES.map((query, index) => [`${query}: ms`, few[index], many[index], 12]),
  ].map(([name, before, after, aim]) => {
    const ratio = median(after) / median(before);
    const figures = [before, after].map((values) => median(values).toFixed(0));
    return [name, ...figures, ratio.toFixed(1), verdict(aim, ratio <= aim)];
  });
  printTable("With ten times the samples", ["Figure", "1M", "10M", "Ratio", "Aim"], rows);
}
