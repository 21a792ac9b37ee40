// The error messages for a page or a view that cannot be shown. Each offers a next step.
import { secretIn } from "../model/address.js";
import { ApiError, errorText, request, UNREACHABLE } from "../net/api.js";
import { redeem, reloadSignedIn } from "../net/session.js";
import { canRemember } from "../net/storage.js";
import { message } from "../ui/controls.js";
import { el, fill, prose } from "../ui/dom.js";
import { pageHeader } from "./header.js";
import { setStatus } from "./ready.js";

/** @typedef {import("../model/address.js").Address} Address */

/** @param {unknown} error */
const statusOf = (error) => (error instanceof ApiError ? error.status : undefined);

/** @param {Address} address @param {boolean} refused whether a secret was tried */
function signInMessage(address, refused) {
  const problem = el("p", { class: "danger", role: "status" });
  const input = el("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    placeholder: "Token or URL",
    "aria-label": "Token or URL",
  });
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    const secret = secretIn(text);
    try {
      const given = secret.token || secret.code ? secret : { token: text, code: "" };
      reloadSignedIn(address, await redeem(address, given));
    } catch (error) {
      fill(problem, statusOf(error) === 401 ? "The server rejected that token." : errorText(error));
    }
  }
  const why = refused
    ? "The server rejected this browser's token: it was revoked, the server has restarted, or the URL was single-use."
    : "Profiles on this server need a token.";
  const how =
    "Paste yours, or the URL that hearth printed when it started. For a team's server, ask whoever runs it.";
  const forgets =
    "This browser keeps no data for this site, so each page will ask again. Allow site data to stay signed in.";
  return message(
    "Sign in",
    el("p", {}, why),
    el("p", { class: "soft" }, how),
    !canRemember() && el("p", { class: "soft" }, forgets),
    el("form", { onsubmit }, input, el("button", { class: "primary" }, "Sign in")),
    problem,
  );
}

/** @param {Address} address */
function serverGoneMessage(address) {
  const problem = el("p", { class: "danger", role: "status" });
  // Reloading while the server is down would replace this page with the browser's error page.
  const onclick = () =>
    request(location.href, { cache: "no-store" }, async () => location.reload()).catch((error) => {
      if (statusOf(error) === UNREACHABLE) fill(problem, "Still no response.");
      else location.reload();
    });
  const advice = address.needsToken
    ? "A profile that it served from a file is still there: `hearth serve FILE` opens it again."
    : "If it stays down, ask whoever sent you the link.";
  return message(
    "The server is not responding",
    el("p", {}, ...prose(`hearth has stopped, or the connection to it is down. ${advice}`)),
    el("button", { class: "primary", onclick }, "Try again"),
    problem,
  );
}

/** @param {Address} address @param {unknown} error */
export function failureMessage(address, error) {
  const status = statusOf(error);
  if (status === UNREACHABLE) return serverGoneMessage(address);
  if (status === 401 && address.needsToken) return signInMessage(address, errorText(error) !== "");
  if (status === undefined) console.error(error);
  const reason = el("p", {}, errorText(error));
  if (status === 404) {
    const list = address.needsToken && el("a", { href: address.root }, "See all profiles");
    return message("No such profile", reason, list);
  }
  const reset = el("a", { href: location.pathname }, "Start again from the whole profile");
  return message("This view could not be shown", reason, reset);
}

/** The server does not say why the link is dead. */
const deadLinkMessage = () =>
  message(
    "This link does not work",
    el("p", {}, "It has expired, was revoked, or was not copied completely."),
    el("p", { class: "soft" }, "Ask whoever sent it for a new one."),
  );

/** For when the whole page has failed. @param {Address} address @param {unknown} error */
export function showFailurePage(address, error) {
  const isDeadLink = !address.needsToken && statusOf(error) === 404;
  const content = isDeadLink ? deadLinkMessage() : failureMessage(address, error);
  document.title = "hearth";
  // What the user has typed stays, and so do the results of their uploads.
  for (const part of document.querySelectorAll("body > :not(dialog, .transfers)")) part.remove();
  document.body.prepend(pageHeader(address), el("main", {}, content));
  content.querySelector("input")?.focus();
  setStatus("failed");
}
