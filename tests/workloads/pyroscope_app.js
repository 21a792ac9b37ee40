// Profiles itself with Pyroscope's SDK, whose settings are the first argument, in JSON. It
// waits for several uploads, and prints the size of its heap.
import Pyroscope from "@pyroscope/nodejs";

export const kept = [];

function busyInCheckout() {
  for (let count = 0; count < 4000; count++) kept.push(new Array(1000).fill(count));
  for (const end = Date.now() + 300; Date.now() < end; );
}

Pyroscope.init(JSON.parse(process.argv[2]));
Pyroscope.start();
Pyroscope.wrapWithLabels({ route: "/checkout" }, busyInCheckout);
await new Promise((resolve) => setTimeout(resolve, 500));
await Pyroscope.stop();
console.log(process.memoryUsage().heapUsed);
