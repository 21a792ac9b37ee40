// Opens files from this computer: the Open button, dropping them on the page, and their progress.
import { profileUrl } from "../model/address.js";
import { TEMPORARY_NOTE } from "../model/summary.js";
import { ApiError, errorText } from "../net/api.js";
import { upload } from "../net/upload.js";
import { iconButton } from "../ui/controls.js";
import { el, fill, prose } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

/** @typedef {import("../model/account.js").Session} Session */

export const FORMATS_READ =
  ".hearth, perf.data, perf script, folded stacks, speedscope, pprof or .cpuprofile";

/** @param {Session} session */
export const aboutUploads = ({ lasting }) =>
  `It is sent to this server, and ${lasting ? "kept there for everyone with a token" : TEMPORARY_NOTE}.`;

/** @param {Session} session */
const textFor = ({ lasting }) =>
  lasting
    ? { verb: "Upload", doing: "Uploading", done: "uploaded" }
    : { verb: "Open", doing: "Opening", done: "opened" };

/** One file's row, from its first byte to its result. @param {File} file @param {Session} session */
function createTransfer(file, session) {
  const { doing, done } = textFor(session);
  const control = new AbortController();
  const name = el("strong", {}, file.name);
  const status = el("p", { class: "soft", role: "status" }, "Waiting…");
  const bar = el("progress", { "aria-label": `${doing} ${file.name}`, value: "0" });
  const close = iconButton("close", "Cancel", () => {
    control.abort();
    element.remove();
  });
  const element = el("li", {}, el("div", {}, name, status, bar), close);

  /** @param {Node} outcome */
  function finish(outcome) {
    bar.remove();
    status.replaceWith(outcome);
    close.title = close.ariaLabel = "Dismiss";
  }

  return {
    element,
    file,
    signal: control.signal,
    /** @param {number} share */
    onProgress(share) {
      fill(status, share < 1 ? `Sending, ${Math.floor(share * 100)}%` : "Reading…");
      if (share < 1) bar.value = share;
      else bar.removeAttribute("value");
    },
    /** @param {string} href */
    succeed: (href) => finish(el("p", {}, el("a", { href }, "Show this profile"))),
    /** @param {unknown} error */
    fail: (error) =>
      finish(
        el("p", { class: "danger", role: "alert" }, ...prose(`Not ${done}: ${errorText(error)}`)),
      ),
  };
}

/** @param {(files: File[]) => void} open @param {Session} session */
function listenForDrops(open, session) {
  const target = el(
    "div",
    { class: "drop-target", hidden: true },
    el("h2", {}, `Drop to ${textFor(session).verb.toLowerCase()}`),
    el("p", {}, `${FORMATS_READ}, gzipped or not.`),
    el("p", { class: "soft" }, aboutUploads(session)),
  );
  /** @param {string} type @param {(event: DragEvent) => void} listener */
  const on = (type, listener) =>
    document.addEventListener(type, (event) => {
      if (!(event instanceof DragEvent) || !event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      listener(event);
    });
  let entered = 0;
  /** @param {number} count */
  const show = (count) => {
    entered = Math.max(count, 0);
    target.hidden = entered === 0;
  };
  on("dragenter", () => show(entered + 1));
  on("dragleave", () => show(entered - 1));
  on("dragover", () => {});
  on("drop", ({ dataTransfer }) => {
    show(0);
    open([...(dataTransfer?.files ?? [])]);
  });
  return target;
}

/**
 * Returns the Open button, and the layer to put at the end of the page. One file that opens is shown,
 * and several lead to the list. A failure leaves the page as it is.
 * @param {import("./account.js").Account} account
 */
export function createOpener({ address, token, session, onFailure }) {
  const { verb, done } = textFor(session);
  const transfers = el("ul", { class: "transfers", "aria-label": `Files being ${done}` });
  const server = { api: address.api, token, maxBytes: session.max_upload_bytes };
  let inProgress = 0;

  /** @param {File[]} files */
  async function open(files) {
    const batch = files.map((file) => createTransfer(file, session));
    transfers.append(...batch.map(({ element }) => element));
    const opened = [];
    inProgress++;
    for (const transfer of batch) {
      try {
        const href = profileUrl(address, await upload(server, transfer.file, transfer));
        transfer.succeed(href);
        opened.push(href);
      } catch (error) {
        transfer.fail(error);
        if (error instanceof ApiError) onFailure(error);
      }
    }
    if (--inProgress > 0 || opened.length === 0 || opened.length < files.length) return;
    transfers.replaceChildren();
    location.assign(opened.length === 1 ? opened[0] : address.root);
  }

  const picker = el("input", { type: "file", multiple: true, hidden: true });
  picker.addEventListener("change", () => {
    open([...(picker.files ?? [])]);
    picker.value = "";
  });
  const title = `${verb} a profile from this computer, or drop it on the page`;
  const attributes = { class: "quiet", title, "aria-label": verb, onclick: () => picker.click() };
  return {
    button: el(
      "button",
      attributes,
      icon(session.lasting ? "upload" : "folder"),
      el("span", { class: "wide-only" }, verb),
    ),
    layer: el("div", { class: "opener" }, picker, listenForDrops(open, session), transfers),
  };
}
