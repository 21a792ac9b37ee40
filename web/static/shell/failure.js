// What the page says when it cannot show what was asked, each time with a way forward.
import { secretIn } from "../model/address.js";
import { ApiError, request, UNREACHABLE } from "../net/api.js";
import { redeem } from "../net/session.js";
import { message } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { pageHeader } from "./header.js";
import { setStatus } from "./ready.js";

/** @typedef {import("../model/address.js").Address} Address */

/** @param {unknown} error */
const statusOf = (error) => (error instanceof ApiError ? error.status : undefined);

/** @param {unknown} error */
export function explain(error) {
  if (statusOf(error) === UNREACHABLE) return "The server is not answering.";
  return error instanceof Error ? error.message : String(error);
}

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
      await redeem(address, secret.token || secret.code ? secret : { token: text, code: "" });
      location.reload();
    } catch (error) {
      fill(problem, statusOf(error) === 401 ? "The server refused that token." : explain(error));
    }
  }
  const why = refused
    ? "The server refused this browser's token: it has restarted, or the link was for one use."
    : "Profiles on this server need its token.";
  return message(
    "Sign in",
    el("p", {}, why, " Paste the URL that hearth printed when it started, or the token in it."),
    el("form", { onsubmit }, input, el("button", { class: "primary" }, "Sign in")),
    problem,
  );
}

function serverGoneMessage() {
  const problem = el("p", { class: "danger", role: "status" });
  // Reloading while the server is away would trade this page for the browser's error page.
  const onclick = () =>
    request(location.href, { cache: "no-store" }, async () => location.reload()).catch((error) => {
      if (statusOf(error) === UNREACHABLE) fill(problem, "Still no answer.");
      else location.reload();
    });
  return message(
    "The server is not answering",
    el(
      "p",
      {},
      "hearth has stopped, or the connection to it is down. The profile is still in its file: ",
      el("code", {}, "hearth serve FILE"),
      " opens it again.",
    ),
    el("button", { class: "primary", onclick }, "Try again"),
    problem,
  );
}

/** @param {Address} address @param {unknown} error */
export function failureMessage(address, error) {
  const status = statusOf(error);
  if (status === UNREACHABLE) return serverGoneMessage();
  if (status === 401 && address.needsToken) return signInMessage(address, explain(error) !== "");
  if (status === undefined) console.error(error);
  const reason = el("p", {}, explain(error));
  if (status === 404) {
    const list = address.needsToken && el("a", { href: address.root }, "See all profiles");
    return message("No such profile", reason, list);
  }
  const reset = el("a", { href: location.pathname }, "Start again from the whole profile");
  return message("This view could not be shown", reason, reset);
}

/** @param {Address} address @param {unknown} error */
export function showFailurePage(address, error) {
  fill(document.body, pageHeader(address), el("main", {}, failureMessage(address, error)));
  setStatus("failed");
}
