// A hundred people look at a store of 10,000 profiles at once.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, projectRoot, scratch, sleep } from "../support/hearth.js";
import { newStore, serveStore } from "../support/team.js";
import { median, megabytesOf, printRatios, printTable, ROUNDS } from "./measure.js";

const [FEW, MANY, VIEWERS, SECONDS] = [100, 10_000, 100, 60];
const CACHE_MB = 128;
const LISTS = [
  ["The newest 50", "order=desc&limit=50", 2],
  ["The first 50 by name", "sort=name&limit=50", 2],
  ["A search of all", "order=desc&limit=50&search=run"],
];

/** One in fifty is a generated profile of 20,000 samples or more; together they overflow the cache. */
function writeProfiles() {
  const folder = scratch();
  return Array.from({ length: MANY }, (_, index) => {
    const isLarge = index % 50 === 0;
    const path = join(folder, `${isLarge ? "large" : "small"}-run-${index}`);
    const generator = join(projectRoot, "build/tests/large_profile");
    const content = isLarge
      ? check(generator, [`${20_000 + index}`, "3000"], { encoding: "buffer" }).stdout
      : Array.from({ length: 200 }, (_, f) => `main;part${f % 9};f${f} ${index + f + 1}\n`).join(
          "",
        );
    writeFileSync(path, content);
    return path;
  });
}

async function storeOf(files) {
  const store = newStore();
  for (let at = 0; at < files.length; at += 1000) {
    await (await serveStore(null, store, files.slice(at, at + 1000))).server.stop();
  }
  return serveStore(null, store, ["--cache", `${CACHE_MB}M`]);
}

async function timed(team, path) {
  const begun = performance.now();
  const reply = await team.send(path).catch(() => null);
  const body = await reply?.text().catch(() => null);
  return { ms: performance.now() - begun, failed: reply?.status !== 200 || !body };
}

async function listMs(team, query) {
  const times = [];
  for (let ask = 0; ask < 200; ask++) times.push((await timed(team, `profiles?${query}`)).ms);
  return median(times);
}

const residentMb = ({ server }) => megabytesOf(server.child.pid, "VmRSS");

async function idsOf(team, search) {
  const ids = [];
  for (let page; page?.length !== 0; ids.push(...page.map(({ id }) => id))) {
    page = (await team.get(`profiles?search=${search}&limit=1000&offset=${ids.length}`)).profiles;
  }
  return ids;
}

/** Each viewer opens the list and then a profile, half of the time a large one, with no pause. */
async function crowd(team) {
  const [large, small] = [await idsOf(team, "large-"), await idsOf(team, "small-")];
  const end = performance.now() + SECONDS * 1000;
  const [lists, views, memory] = [[], [], []];
  async function view(viewer) {
    for (let turn = viewer; performance.now() < end; turn++) {
      const ids = turn % 2 ? large : small;
      const id = ids[Math.floor(Math.random() * ids.length)];
      lists.push(await timed(team, `profiles?${LISTS[0][1]}`));
      for (const path of ["", "/flame", "/report"]) {
        views.push(await timed(team, `profiles/${id}${path}`));
      }
    }
  }
  async function watch() {
    for (; performance.now() < end; await sleep(250)) memory.push(residentMb(team));
  }
  await Promise.all([watch(), ...Array.from({ length: VIEWERS }, (_, viewer) => view(viewer))]);
  const third = (n) => memory.slice((memory.length * n) / 3, (memory.length * (n + 1)) / 3);
  const spread = (asks) => {
    const times = asks.map(({ ms }) => ms).sort((a, b) => a - b);
    return [0.5, 0.99].map((rank) => `${times[Math.floor(rank * times.length)].toFixed(0)} ms`);
  };
  const all = [...lists, ...views];
  return [
    `${all.length}`,
    `${all.filter(({ failed }) => failed).length}`,
    spread(lists).join(", "),
    spread(views).join(", "),
    [0, 1, 2].map((n) => `${median(third(n)).toFixed(0)} MB`).join(", "),
  ];
}

export async function team() {
  const files = writeProfiles();
  const [few, many] = [await storeOf(files.slice(0, FEW)), await storeOf(files)];
  const rows = LISTS.map(([name, , aim]) => ({ name, unit: "ms", aim, pairs: [] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, [, query]] of LISTS.entries()) {
      rows[index].pairs.push([await listMs(many, query), await listMs(few, query)]);
    }
  }
  printRatios(`The list of ${MANY} profiles`, `With ${FEW}`, rows);
  printTable(
    `${VIEWERS} viewers for ${SECONDS} s on ${MANY} profiles, with --cache ${CACHE_MB}M`,
    ["Requests", "Errors", "List: median, p99", "Views: median, p99", "Memory, by thirds"],
    [await crowd(many)],
  );
  await Promise.all([few.server.stop(), many.server.stop()]);
}
