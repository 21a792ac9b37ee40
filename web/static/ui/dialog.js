// A modal dialog. It blocks the page's keyboard shortcuts, and restores the focus when it closes.
import { iconButton } from "./controls.js";
import { el } from "./dom.js";

/**
 * Escape or the Close button closes it. The first element with `autofocus` gets the focus.
 * @param {string} title @param {string} style its class @param {import("./dom.js").Child[]} content
 */
export function openDialog(title, style, ...content) {
  /** @type {HTMLDialogElement} */
  const dialog = el(
    "dialog",
    {
      class: `dialog ${style}`,
      "aria-label": title,
      onclose: () => dialog.open || dialog.remove(),
      onkeydown: (event) => dialog.open && event.stopPropagation(),
    },
    el(
      "header",
      {},
      el("h2", {}, title),
      iconButton("close", "Close", () => dialog.close()),
    ),
    el("div", {}, ...content),
  );
  showDialog(dialog);
  return dialog;
}

/**
 * Opens a dialog again if it was closed, as before a reply that the user must see.
 * @param {HTMLDialogElement} dialog
 */
export function showDialog(dialog) {
  if (dialog.open) return;
  document.body.append(dialog);
  dialog.showModal();
}

export const hasOpenDialog = () => document.querySelector("dialog[open]") !== null;
