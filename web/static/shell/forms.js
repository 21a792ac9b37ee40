// Forms that send a request, and show the error if it fails.
import { errorText } from "../net/api.js";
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
 * The fields keep what was typed if `act` throws. A second press is ignored while it runs.
 * @param {Child[]} fields @param {Child[]} buttons @param {() => Promise<void>} act
 */
export function actionForm(fields, buttons, act) {
  const problem = el("p", { class: "danger", role: "alert", hidden: true });
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    form.setAttribute("aria-busy", "true");
    problem.hidden = true;
    await act().catch((error) => {
      fill(problem, ...prose(errorText(error))).hidden = false;
    });
    form.removeAttribute("aria-busy");
  }
  /** @type {HTMLFormElement} */
  const form = el("form", { onsubmit }, ...fields, problem, el("footer", {}, ...buttons));
  return form;
}
