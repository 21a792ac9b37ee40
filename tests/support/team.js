// Starts a server on a store, and asks it as its owner.
import assert from "node:assert/strict";
import { join } from "node:path";
import { serve } from "./api.js";
import { scratch } from "./hearth.js";

export const newStore = () => join(scratch(), "store");

/**
 * Serves a folder, or a store from cluster.js, until the test ends.
 * `send(path, init)` returns the response from below /api/v1, `get(path)`
 * the JSON of one that must succeed, and `add(body, query)` the ID of an upload that must.
 */
export async function serveStore(t, store, flags = [], options = {}) {
  const env = { ...store.env, ...options.env };
  const server = await serve([...(store.flags ?? ["--store", store]), ...flags], {
    ...options,
    env,
  });
  t?.after(() => server.stop("SIGKILL"));
  return clientOf(server);
}

/** The same for any running server. */
export function clientOf(server) {
  const { origin, hash } = new URL(server.url);
  const token = hash.replace("#token=", "");
  const send = (path, init) =>
    fetch(`${origin}/api/v1/${path}`, { headers: { authorization: `Bearer ${token}` }, ...init });
  async function expect(status, path, init) {
    const reply = await send(path, init);
    assert.equal(reply.status, status, await reply.clone().text());
    return reply.json();
  }
  const get = (path) => expect(200, path);
  const add = async (body, query = "") =>
    (await expect(201, `profiles?${query}`, { method: "POST", body })).id;
  return { server, origin, token, send, expect, get, add };
}
