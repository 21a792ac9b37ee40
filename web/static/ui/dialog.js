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
      onclose: () => dialog.remove(),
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
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
