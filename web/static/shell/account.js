// The signed-in user: what the pages need to make requests for them, and the sign-out menu.
import { ABOUT_ROLES, personOf } from "../model/account.js";
import { ApiError, createApi } from "../net/api.js";
import { forgetToken, onSignOut, signOut } from "../net/session.js";
import { dropdown } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { hasUnsavedWork, whenSaved } from "./unsaved.js";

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
  /** The page goes at once, but uploads and an edit that are under way may finish. */
  function onSignedOut() {
    if (hasUnsavedWork()) onTokenRejected(new ApiError(401, ""));
    whenSaved(() => location.reload());
  }
  const server = createApi(address.api, token, onFailure);
  /** @type {import("../model/account.js").Session} */
  const session = await createApi(address.api, token)
    .fresh("session")
    .catch((error) => {
      if (error.status === 401) forgetToken(address, token);
      throw error;
    });
  onSignOut(address, token, onSignedOut);
  return { address, token, server, session, onFailure, onSignedOut };
}

/** @param {Account} account @param {boolean} named whether there is room for the name */
export function accountMenu({ address, session, onSignedOut }, named) {
  function onclick() {
    signOut(address);
    onSignedOut();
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
