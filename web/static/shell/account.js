// The signed-in user: what the pages need to make requests for them, and the sign-out menu.
import { ABOUT_ROLES, personOf } from "../model/account.js";
import { createApi } from "../net/api.js";
import { forgetToken, onSignOut } from "../net/session.js";
import { dropdown } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";

/**
 * @typedef {import("../model/address.js").Address} Address
 * @typedef {Awaited<ReturnType<typeof openAccount>>} Account
 */

/**
 * @param {Address} address @param {string} token
 * @param {(error: unknown) => void} onTokenRejected called when the token no longer works
 */
export async function openAccount(address, token, onTokenRejected) {
  /** @param {import("../net/api.js").ApiError} error */
  function onFailure(error) {
    if (error.status !== 401) return;
    forgetToken(address, token);
    onTokenRejected(error);
  }
  const server = createApi(address.api, token, onFailure);
  /** @type {import("../model/account.js").Session} */
  const session = await server.fresh("session");
  onSignOut(address, () => location.reload());
  return { address, token, server, session, onFailure };
}

/** @param {Account} account @param {boolean} named whether there is room for the name */
export function accountMenu({ address, token, session }, named) {
  function onclick() {
    forgetToken(address, token);
    location.reload();
  }
  const person = personOf(session.name);
  const menu = dropdown(
    "user",
    "Account",
    el(
      "p",
      { class: "menu-note" },
      "Signed in as ",
      el("b", {}, person),
      `, with the role ${session.role}. ${ABOUT_ROLES[session.role]}`,
    ),
    el("hr"),
    el("button", { class: "menu-item", onclick }, "Sign out"),
  );
  menu.classList.add("account");
  const button = /** @type {HTMLElement} */ (menu.firstElementChild);
  const label = /** @type {HTMLElement} */ (button.lastElementChild);
  button.title = `Signed in as ${person}`;
  fill(label, session.name || "Owner").hidden = !named;
  return menu;
}
