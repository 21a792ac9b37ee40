// Asks a running server's API, as a script would.
import assert from "node:assert/strict";
import { hearthPath, start } from "./hearth.js";

export const FREE_PORT = ["--no-open", "--listen", "127.0.0.1:0"];

/**
 * Takes the URL that hearth printed. `send(path, init)` returns the response for a path below the
 * profile, and `get(path)` returns the JSON of one that must succeed.
 */
export function apiOf(printed) {
  const url = new URL(printed);
  const base = `${url.origin}/api/v1/profiles/${url.pathname.split("/")[2]}`;
  const headers = { authorization: `Bearer ${url.hash.replace("#token=", "")}` };
  const send = (path, init) => fetch(path ? `${base}/${path}` : base, { headers, ...init });
  async function get(path = "") {
    const reply = await send(path);
    assert.equal(reply.status, 200, await reply.clone().text());
    return reply.json();
  }
  return { url: printed, send, get };
}

/** Returns the running server, with its sign-in `url`, for the caller to stop. */
export async function serve(files, options) {
  const server = start(hearthPath, ["serve", ...FREE_PORT, ...files], options);
  [, server.url] = await server.waitFor("stdout", /^(http\S+)\n/);
  return server;
}

/** Serves one file until the test ends. */
export async function serveFile(t, file, options) {
  const server = await serve([file], options);
  t.after(() => server.stop());
  return { ...apiOf(server.url), server };
}

/** Starts `hearth run ARGS`, and ends it with the test. */
export async function startRun(t, args, options) {
  const run = start(hearthPath, ["run", ...FREE_PORT, ...args], options);
  t.after(() => run.stop("SIGTERM"));
  return { ...apiOf((await run.waitFor("stderr", /^(http\S+)\n/m))[1]), run };
}

/** The names of the viewer's `script` and `style` below static/, which change with their content. */
export async function bundlesOf(origin) {
  const page = await (await fetch(origin)).text();
  const nameOf = (suffix) => new RegExp(`"static/([\\w-]+\\.${suffix})"`).exec(page)[1];
  return { script: nameOf("js"), style: nameOf("css") };
}

/** Asserts that each top box of a split flamegraph exports with exactly its own weight. */
export async function assertGroupsExport(api, split) {
  const { nodes } = await api.get(`flame?split=${split}&width=10000`);
  const boxes = [...nodes.parent.keys()].filter((node) => nodes.parent[node] === 0);
  assert.ok(boxes.length > 1);
  for (const box of boxes) {
    const reply = await api.send(`export/folded?group=${split}@${nodes.hash[box]}`);
    const values = (await reply.text()).match(/^[^#].* \d+$/gm) ?? [];
    const weight = values.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
    assert.equal(weight, nodes.weight[box], `${split}: box ${box}`);
  }
}
