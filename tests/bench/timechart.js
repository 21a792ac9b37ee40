// What panning and zooming a timechart of a million switches costs, on a laptop's screen and on 4K.
import { closeSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { serve } from "../support/api.js";
import { launchFullBrowser, openPage, skip } from "../support/browser.js";
import { check, hearthOk, projectRoot, scratch } from "../support/hearth.js";
import { median, printTable } from "./measure.js";

const SWITCHES = 1_000_000;
const MAX_REPLY_KB = 500;
const MAX_SVG_KB = 1000;
const SHAPES = [
  { threads: 2, cpus: 1 },
  { threads: 128, cpus: 16 },
  { threads: 4000, cpus: 256 },
];
const SCREENS = [
  { width: 1440, height: 900 },
  { width: 3840, height: 2160 },
];

function makeProfile({ threads, cpus }) {
  const file = join(scratch(), "switches.hearth");
  const fd = openSync(file, "w");
  const maker = join(projectRoot, "build/tests/many_switches");
  check(maker, [SWITCHES, threads, cpus].map(String), { stdio: ["ignore", fd, "pipe"] });
  closeSync(fd);
  return file;
}

/** Zooms in to microseconds, and pans and scrolls on the way. Gives each reply's KB and ms. */
async function explore(browser, url, viewport) {
  const { page } = await openPage(browser, { viewport });
  const ready = () => page.waitForSelector('body[data-ready="true"]');
  await page.goto(url.replace("#", "?view=timechart&cpu_lanes=open#"));
  await ready();
  const shown = () => new URL(page.url()).searchParams.get("during")?.split(",") ?? [0, 1];
  while (shown()[1] - shown()[0] > 1e-5) {
    for (const keys of [["+", "+"], ["Shift+ArrowRight"]]) {
      for (const key of keys) await page.keyboard.press(key);
      await ready();
    }
    await page.getByRole("application").evaluate(async (lanes) => {
      lanes.scrollBy(0, 700);
      await new Promise(requestAnimationFrame);
    });
    await ready();
  }
  const replies = await page.evaluate(() =>
    performance
      .getEntriesByType("resource")
      .filter(({ name, decodedBodySize }) => name.includes("/timechart?") && decodedBodySize)
      .map(({ decodedBodySize, duration }) => ({ kb: decodedBodySize / 1000, ms: duration })),
  );
  await page.context().close();
  return replies;
}

const verdict = (figure, most) => `${most}, ${figure < most ? "met" : "MISSED"}`;

export async function timechart() {
  if (skip) return console.log(`\nThe timechart is not measured: it ${skip}.`);
  const browser = await launchFullBrowser();
  const [replyRows, svgRows] = [[], []];
  for (const shape of SHAPES) {
    const name = `${shape.threads} on ${shape.cpus}`;
    const file = makeProfile(shape);
    const server = await serve([file]);
    for (const screen of SCREENS) {
      const replies = await explore(browser, server.url, screen);
      const [sizes, times] = ["kb", "ms"].map((figure) => replies.map((reply) => reply[figure]));
      const figures = [
        replies.length,
        median(times),
        Math.max(...times),
        median(sizes),
        Math.max(...sizes),
      ];
      replyRows.push([
        name,
        `${screen.width} x ${screen.height}`,
        ...figures.map((figure) => figure.toFixed(0)),
        verdict(Math.max(...sizes), MAX_REPLY_KB),
      ]);
    }
    await server.stop();
    const began = performance.now();
    hearthOk(["timechart", "-i", file, "-o", `${file}.svg`]);
    const kb = statSync(`${file}.svg`).size / 1000;
    svgRows.push([
      name,
      (performance.now() - began).toFixed(0),
      kb.toFixed(0),
      verdict(kb, MAX_SVG_KB),
    ]);
  }
  await browser.close();
  printTable(
    "Panning and zooming a timechart of 1M switches",
    ["Threads on CPUs", "Screen", "Replies", "Median ms", "Most ms", "Median KB", "Most KB", "Aim"],
    replyRows,
  );
  printTable("Its SVG overview", ["Threads on CPUs", "ms", "KB", "Aim"], svgRows);
}
