// A modal dialog. It keeps the keyboard from the page's own keys, and gives the focus back.
import { iconButton } from "./controls.js";
import { el } from "./dom.js";

/**
 * Escape and its Close button end it. The first element with `autofocus` takes the focus.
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
