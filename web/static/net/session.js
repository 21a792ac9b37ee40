// Takes the secret out of the address bar and keeps the token for this server.
import { secretIn } from "../model/address.js";
import { ApiError, createApi, request } from "./api.js";
import { onForgotten, recall, remember } from "./storage.js";

/** @typedef {import("../model/address.js").Address} Address */

/** @param {Address} address */
const keyOf = (address) => `token:${new URL(address.root).pathname}`;

/**
 * @param {Address} address @param {{ token: string, code: string }} secret
 * @returns {Promise<string>}
 */
async function tokenFor(address, { token, code }) {
  if (/[^ -~]/.test(token)) throw new ApiError(401, "That is not a token.");
  if (token) return token;
  const headers = { "Content-Type": "application/json" };
  const options = { method: "POST", headers, body: JSON.stringify({ code }) };
  return (await request(`${address.api}login`, options, (response) => response.json())).token;
}

/**
 * Returns the token for a secret, and keeps it, if the server accepts it.
 * @param {Address} address @param {{ token: string, code: string }} secret
 */
export async function redeem(address, secret) {
  const token = await tokenFor(address, secret);
  await createApi(address.api, token).fresh("session");
  remember(keyOf(address), token);
  return token;
}

/**
 * Where storage is blocked, the tab's history carries the token across this one reload.
 * @param {Address} address @param {string} token as `redeem` returned it
 */
export function reloadSignedIn(address, token) {
  if (recall(keyOf(address)) !== token) history.replaceState({ token }, "");
  location.reload();
}

/**
 * Calls `open` with the token from the URL, and keeps that token if it succeeds. Otherwise it uses
 * the token of an earlier visit, or "". So the page's first requests are also the token's check.
 * @template T
 * @param {Address} address @param {(token: string) => Promise<T>} open
 */
export async function signIn(address, open) {
  const secret = secretIn(location.hash);
  /** @type {string} */
  const known = history.state?.token ?? recall(keyOf(address));
  if (location.hash || history.state?.token) {
    history.replaceState(null, "", location.pathname + location.search);
  }
  if (!secret.token && !secret.code) return open(known);
  try {
    const token = await tokenFor(address, secret);
    const opened = await open(token);
    remember(keyOf(address), token);
    return opened;
  } catch (error) {
    // A stale link does not sign out someone who is signed in.
    if (known) return open(known);
    throw error;
  }
}

/**
 * For a token that the server rejected. It keeps a newer one, which another tab may have stored.
 * @param {Address} address @param {string} token
 */
export function forgetToken(address, token) {
  if (recall(keyOf(address)) === token) signOut(address);
}

/**
 * Signs the browser out of this server, whoever signed in last: the next page would be theirs.
 * @param {Address} address
 */
export const signOut = (address) => remember(keyOf(address), "");

/**
 * Listens for another tab signing out of this server.
 * @param {Address} address @param {string} token this page's @param {() => void} listener
 */
export const onSignOut = (address, token, listener) => onForgotten(keyOf(address), token, listener);
