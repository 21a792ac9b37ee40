// Makes tokens and share links, and sends requests that fetch would not.
import assert from "node:assert/strict";
import { request } from "node:http";
import { hearthOk } from "./hearth.js";

export const newToken = (store, name, role) =>
  hearthOk(["token", "create", name, "--role", role, "--store", store]).stdout.trim();

export const bearer = (token) => ({ authorization: `Bearer ${token}` });

/** Makes a link with an API's `send`, and returns the reply's JSON with the link's `secret`. */
export async function share(send, path, terms, init) {
  const reply = await send(path, { method: "POST", body: terms && JSON.stringify(terms), ...init });
  assert.equal(reply.status, 201, await reply.clone().text());
  const link = await reply.json();
  return { ...link, secret: /\/s\/(\w+)\/$/.exec(link.url)[1] };
}

/** Sends any headers, even Host. Returns { status, headers, text }, without the date. */
export const sendRaw = (url, { body, ...options } = {}) =>
  new Promise((resolve, reject) => {
    const sent = request(url, { agent: false, ...options }, async (reply) => {
      const { date: _, ...headers } = reply.headers;
      const text = Buffer.concat(await reply.toArray()).toString("latin1");
      resolve({ status: reply.statusCode, headers, text });
    });
    sent.on("error", reject).end(body);
  });
