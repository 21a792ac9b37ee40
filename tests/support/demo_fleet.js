// `./dev fleet`: two replicas on PostgreSQL and S3, and simulated hosts that keep sending to them.
import { lacksCluster, startCluster } from "./cluster.js";
import { sendSegments, simulate } from "./fleet.js";
import { sleep } from "./hearth.js";
import { HOUR, MINUTE, SECOND } from "./history.js";
import { serveStore } from "./team.js";

const EVERY = 10 * SECOND;
const FLEET = { hosts: 6, stacks: 100 };

const say = (text) => console.error(`dev: ${text}`);
const clock = (time) => new Date(time).toTimeString().slice(0, 8);

const lack = lacksCluster();
if (lack) {
  say(`the fleet ${lack}`);
  process.exit(1);
}

// Exiting kills the servers and removes their files. PostgreSQL must also free its shared memory.
let cluster;
let isStopping = false;
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, async () => {
    isStopping = true;
    await cluster?.stop();
    process.exit(0);
  });
}
// Ctrl-C reaches the servers too, which fails whatever is waiting for them.
process.on("uncaughtException", async (error) => {
  await sleep(100);
  if (isStopping) return;
  console.error(error);
  await cluster?.stop();
  process.exit(1);
});

say("starting PostgreSQL, S3 and two replicas");
cluster = await startCluster();
const store = cluster.newStore();
const replicas = [await serveStore(undefined, store), await serveStore(undefined, store)];

const now = Math.floor(Date.now() / MINUTE) * MINUTE;
const story = {
  release: now - 35 * MINUTE,
  spike_host: 3,
  spike_from: now - 12 * MINUTE,
  spike_to: now - 12 * MINUTE + 3 * SECOND,
  gap_host: 1,
  gap_from: now - 24 * MINUTE + EVERY,
  gap_to: now - 19 * MINUTE,
};

let turn = 0;
async function send(from, to, every, load) {
  const segments = simulate({ ...FLEET, ...story, from, to, every, load });
  const statuses = await sendSegments(replicas[turn++ % replicas.length], segments);
  const refused = Object.keys(statuses).filter((status) => status !== "201");
  if (refused.length > 0 && !isStopping) say(`some segments got the status ${refused.join(", ")}`);
}

/** The load rises and falls over an hour and a half. */
const loadAt = (time) => Math.round(70 + 35 * Math.sin((2 * Math.PI * time) / (90 * MINUTE)));

say("sending two hours of history");
let sent = now - 2 * HOUR;
for (; sent < now; sent += 5 * MINUTE)
  await send(sent, sent + 5 * MINUTE, sent < now - 30 * MINUTE ? 5 * MINUTE : MINUTE, loadAt(sent));

console.log(`
${replicas.map(({ origin, token }) => `${origin}/explore#token=${token}`).join("\n")}

Either replica shows the same ${FLEET.hosts} hosts. Look for:
  ${clock(story.release)}  version v2, which has the function added_in_v2
  ${clock(story.gap_to - 5 * MINUTE)}  no data from host-${story.gap_host} for five minutes
  ${clock(story.spike_from)}  a spike of three seconds on host-${story.spike_host}

Ctrl-C stops everything and deletes its data.`);

// Hosts begin their segments up to one length apart, and send each when it ends.
for (; !isStopping; sent += EVERY) {
  await sleep(Math.max(sent + 2 * EVERY - Date.now(), 0));
  await send(sent, sent + EVERY, EVERY, loadAt(sent));
}
