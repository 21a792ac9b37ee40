// Profiles itself with Pyroscope's SDK, whose settings are the first argument, in JSON. It
// waits for several uploads, and prints the size of its heap.
import Pyroscope from "@pyroscope/nodejs";

export const kept = [];

function busyInCheckout() {
  for (let count = 0; count < 4000; count++) kept.push(new Array(1000).fill(count));
  for (const end = Date.now() + 300; Date.now() < end; );
}

// The SDK's stop() can race with its own timer, so this exits instead.
const uploads = { wall: 0, heap: 0 };
const send = fetch;
globalThis.fetch = async (url, init) => {
  const reply = await send(url, init);
  if (!reply.ok) {
    console.error(await reply.text());
    process.exit(1);
  }
  uploads[url.includes("sampleRate") ? "wall" : "heap"]++;
  if (uploads.wall < 1 || uploads.heap < 3) return reply;
  console.log(process.memoryUsage().heapUsed);
  process.exit(0);
};

Pyroscope.init(JSON.parse(process.argv[2]));
Pyroscope.start();
Pyroscope.wrapWithLabels({ route: "/checkout" }, busyInCheckout);
