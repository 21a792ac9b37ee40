// Forms that send a request, and show the error if it fails.
import { errorText } from "../net/api.js";
import { showDialog } from "../ui/dialog.js";
import { el, fill, prose } from "../ui/dom.js";

/** @typedef {import("../ui/dom.js").Child} Child */

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export const field = (label, control, hint) =>
  el(
    "label",
    { class: "field" },
    el("span", {}, label, hint && el("span", { class: "soft" }, ` ${hint}`)),
    control,
  );

/**
 * The fields keep what was typed if `act` throws, and their dialog comes back if it was closed. While
 * it runs, they take no more typing, and a second press is ignored.
 * @param {Child[]} fields @param {Child[]} buttons @param {() => Promise<void>} act
 */
export function actionForm(fields, buttons, act) {
  const problem = el("p", { class: "danger", role: "alert", hidden: true });
  /** @param {boolean} isBusy */
  function setBusy(isBusy) {
    if (isBusy) form.setAttribute("aria-busy", "true");
    else form.removeAttribute("aria-busy");
    for (const control of form.querySelectorAll("input, textarea"))
      control.toggleAttribute("readonly", isBusy);
  }
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    setBusy(true);
    problem.hidden = true;
    await act().catch((error) => {
      fill(problem, ...prose(errorText(error))).hidden = false;
      const dialog = form.closest("dialog");
      if (dialog) showDialog(dialog);
    });
    setBusy(false);
  }
  /** @type {HTMLFormElement} */
  const form = el("form", { onsubmit }, ...fields, problem, el("footer", {}, ...buttons));
  return form;
}
