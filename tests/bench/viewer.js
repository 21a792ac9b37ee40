// What the viewer costs on a large profile, beside speedscope on the same data, and how that grows.
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { apiOf, serve } from "../support/api.js";
import { launchFullBrowser, openPage, skip } from "../support/browser.js";
import { check, hearthOk, projectRoot, scratch } from "../support/hearth.js";
import { median, printRatios, printTable, ROUNDS } from "./measure.js";

const STACKS = 150_000;
const SOFTWARE_WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];
const QUERIES = [
  "flame",
  "flame?inverted=1",
  "tree",
  "report",
  "timeline",
  "heatmap",
  "chart",
  "annotate",
];

function makeProfiles(...sampleCounts) {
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

/** The time runs from the start of `hearth serve`, so that it reads the file as speedscope must. */
const openInHearth = (file) =>
  inNewBrowser([], async (page) => {
    const began = performance.now();
    const server = await serve([file]);
    const { url } = server;
    await page.goto(url, { waitUntil: "commit" });
    await page.waitForSelector('body[data-ready="true"]');
    await painted(page);
    const seconds = secondsSince(began);
    const bytes = await page.evaluate(() =>
      performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0),
    );
    await server.stop();
    return { seconds, kilobytes: bytes / 1000 };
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

/** Each query's median time in ms. A server is new for each round, so none has an answer at hand. */
async function timeQueries(file) {
  const times = QUERIES.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    const server = await serve([file]);
    const { get } = apiOf(server.url);
    await get();
    for (const [index, query] of QUERIES.entries()) {
      const began = performance.now();
      await get(query);
      times[index].push(secondsSince(began) * 1000);
    }
    await server.stop();
  }
  return times;
}

export async function viewer() {
  if (skip) return console.log(`\nThe viewer is not measured: it ${skip}.`);
  const [usual, tenfold] = makeProfiles(1e6, 1e7);
  const exported = join(scratch(), "speedscope.json");
  hearthOk(["export", "-i", usual, "--format", "speedscope", "-o", exported]);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push({
      usual: await openInHearth(usual),
      tenfold: await openInHearth(tenfold),
      peer: await openInSpeedscope(exported),
    });
  }
  const pairsOf = (figure) => rounds.map(({ usual, peer }) => [usual[figure], peer[figure]]);
  printRatios("Opening 1M samples in 150k stacks", "speedscope", [
    { name: "first paint", unit: "s", aim: 1 / 50, pairs: pairsOf("seconds") },
    { name: "tab memory", unit: "MB", aim: 1 / 5, pairs: pairsOf("memory") },
  ]);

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
    return [name, ...figures, ratio.toFixed(1), `${aim}, ${ratio <= aim ? "met" : "MISSED"}`];
  });
  printTable("With ten times the samples", ["Figure", "1M", "10M", "Ratio", "Aim"], rows);
}
