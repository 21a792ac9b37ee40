// Runs hearth as a client, apart from the user's own proxies and config file, against mock servers.
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { hearthPath, scratch, start } from "./hearth.js";

const noConfig = scratch();

export const clientEnv = (env) => ({ no_proxy: "*", XDG_CONFIG_HOME: noConfig, ...env });

/** Returns { status, stdout, stderr }, and lets this process serve requests meanwhile. */
export async function client(args, env = {}, options = {}) {
  const running = start(hearthPath, args, { ...options, env: clientEnv(env) });
  const status = await running.exited;
  return { status, stdout: running.stdout, stderr: running.stderr };
}

/** Returns the environment that makes this text the config file, and the file's path. */
export function configured(text, mode = 0o600) {
  const home = scratch();
  const path = join(home, "hearth/config");
  mkdirSync(join(home, "hearth"));
  writeFileSync(path, text, { mode });
  return { env: { XDG_CONFIG_HOME: home }, path };
}

/**
 * Serves on loopback until the test ends, with TLS if `keys` has a `cert` and a `key`. Each request
 * goes to `respond(seen, response)` and into `requests`, as { method, url, headers, body }.
 */
export async function mock(t, respond, keys) {
  const requests = [];
  const server = keys ? createSecureServer(keys) : createServer();
  server.on("request", async (incoming, response) => {
    const pieces = [];
    for await (const piece of incoming) pieces.push(piece);
    const { method, url, headers } = incoming;
    requests.push({ method, url, headers, body: Buffer.concat(pieces) });
    await respond(requests.at(-1), response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close());
  return { origin: `http${keys ? "s" : ""}://127.0.0.1:${server.address().port}`, requests };
}

/** Passes a request that a mock saw on to a real server, and returns { status, body }. */
export function forward(origin, { method, url, headers, body }) {
  const { authorization = "" } = headers;
  return new Promise((resolve, reject) => {
    const outgoing = request(
      origin + url,
      { method, headers: { authorization } },
      async (reply) => {
        const pieces = [];
        for await (const piece of reply) pieces.push(piece);
        resolve({ status: reply.statusCode, body: Buffer.concat(pieces) });
      },
    );
    outgoing.on("error", reject).end(body);
  });
}

export async function relay(origin, seen, response) {
  const { status, body } = await forward(origin, seen);
  response.writeHead(status).end(body);
}
