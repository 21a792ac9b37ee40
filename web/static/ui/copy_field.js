// A text with a button that copies it.
import { el, fill } from "./dom.js";
import { icon } from "./icons.js";

/** Browsers have the clipboard API only on HTTPS and loopback. @param {HTMLInputElement} input */
async function copyFrom(input) {
  input.focus();
  input.select();
  try {
    await navigator.clipboard.writeText(input.value);
    return true;
  } catch {
    return document.execCommand("copy");
  }
}

/** @param {string} label @param {string} value */
export function copyField(label, value) {
  /** @type {HTMLInputElement} */
  const input = el("input", {
    readonly: true,
    value,
    "aria-label": label,
    onfocus: () => input.select(),
  });
  const outcome = el("span", { class: "soft", role: "status" });
  const onclick = async () =>
    fill(outcome, (await copyFrom(input)) ? "Copied" : "Press Ctrl+C to copy");
  const button = el("button", { type: "button", class: "primary", onclick }, icon("copy"), "Copy");
  return { element: el("div", { class: "copy-field" }, input, outcome, button), button };
}
