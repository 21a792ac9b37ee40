// Helpers for tests of a running team server: certificates, raw connections and metrics.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { check, scratch } from "./hearth.js";

/** Returns the paths of a new self-signed certificate for 127.0.0.1 and of its key. */
export function makeCertificate() {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(scratch(), name));
  const kind = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1".split(" ");
  const names = ["-subj", "/CN=hearth", "-addext", "subjectAltName=IP:127.0.0.1"];
  check("openssl", [...kind, ...names, "-out", cert, "-keyout", key]);
  return { cert, key };
}

/** Returns a port that nothing listens on, for a program that cannot pick its own. */
export async function freePort() {
  const holder = createServer().listen(0, "127.0.0.1");
  await once(holder, "listening");
  const { port } = holder.address();
  await once(holder.close(), "close");
  return port;
}

/** Connects and sends the text. The socket gains `heard`, and `ended`, a promise of all of that. */
export function dial(origin, text = "") {
  const socket = connect(new URL(origin).port, "127.0.0.1");
  socket.heard = "";
  socket.setEncoding("latin1").on("data", (piece) => {
    socket.heard += piece;
  });
  socket.on("error", () => {});
  socket.ended = new Promise((resolve) => socket.on("close", () => resolve(socket.heard)));
  socket.write(text);
  return socket;
}

/** The head of a request by the owner of a `serveStore`. */
export const head = (team, request, ...headers) =>
  [`${request} HTTP/1.1`, "Host: localhost", `Authorization: Bearer ${team.token}`, ...headers]
    .concat("", "")
    .join("\r\n");

/** Returns each series of /metrics, keyed by its name and labels. */
export async function metricsOf(team) {
  const text = await (await team.send("../../metrics")).text();
  const series = text.split("\n").filter((line) => line && !line.startsWith("#"));
  return Object.fromEntries(series.map((line) => [line.split(" ")[0], Number(line.split(" ")[1])]));
}
