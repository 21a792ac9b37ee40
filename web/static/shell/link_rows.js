// Share links as rows, each with the button that revokes it.

import { mayChange, personOf } from "../model/account.js";
import { comparisonUrl, profileUrl } from "../model/address.js";
import { formatMoment } from "../model/format.js";
import { termsOf } from "../model/shares.js";
import { errorText } from "../net/api.js";
import { el, fill } from "../ui/dom.js";

/** @typedef {import("../model/shares.js").Share} Share */

/**
 * Fetches one page, newest first.
 * @param {import("../net/api.js").Api} server @param {string} path
 * @param {{ offset?: number, limit: number }} page @param {AbortSignal} signal
 * @returns {Promise<{ shares: Share[], total: number }>}
 */
export const fetchLinks = (server, path, page, signal) =>
  server.fresh(path, { ...page, order: "desc" }, signal);

/**
 * A revoked link keeps its row, so that the others do not move under the pointer.
 * @param {import("./account.js").Account} account @param {Share} share
 * @param {{ named?: boolean, onRevoked?: () => void }} options `named` adds the link's profile.
 *   A comparison is always named.
 */
export function linkRow({ address, server, session }, share, { named, onRevoked }) {
  const terms = el("p", { class: "soft", role: "status", tabindex: "-1" }, termsOf(share));
  async function onclick() {
    try {
      await server.remove(`shares/${share.id}`);
    } catch (error) {
      return fill(terms, el("span", { class: "danger" }, `Not revoked: ${errorText(error)}`));
    }
    row.classList.add("revoked");
    fill(terms, "Revoked. It no longer works.").focus();
    revoke.remove();
    onRevoked?.();
  }
  const revoke = el("button", { type: "button", onclick }, "Revoke");
  const made = `Made ${formatMoment(share.created_unix)} by ${personOf(share.created_by)}`;
  const profile = share.base
    ? el(
        "a",
        { href: comparisonUrl(address, share.base, share.profile) },
        `${share.name} compared with ${share.base_name}`,
      )
    : named && el("a", { href: profileUrl(address, share.profile) }, share.name);
  const row = el(
    "li",
    {},
    el("div", {}, profile, el("p", { class: "made" }, made), terms),
    mayChange(session, share.created_by) && revoke,
  );
  return row;
}
