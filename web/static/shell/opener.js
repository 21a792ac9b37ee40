// Opens files from this computer: the Open button, dropping them on the page, and their progress.
import { profileUrl } from "../model/address.js";
import { TEMPORARY_NOTE } from "../model/summary.js";
import { ApiError, errorText } from "../net/api.js";
import { upload } from "../net/upload.js";
import { iconButton } from "../ui/controls.js";
import { hasOpenDialog } from "../ui/dialog.js";
import { el, fill, prose } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { setUnsaved } from "./unsaved.js";

/** @typedef {import("../model/account.js").Session} Session */

export const FORMATS_READ =
  ".hearth, perf.data, perf script, folded stacks, speedscope, pprof, Firefox Profiler, samply, Chrome trace, .cpuprofile, .heapprofile or JFR";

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
    /** @param {string} href @param {string} [remark] */
    succeed: (href, remark) =>
      finish(
        el(
          "div",
          {},
          remark && el("p", { role: "status" }, remark),
          el("a", { href }, "Show this profile"),
        ),
      ),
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
      if (target.isConnected) listener(event);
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

/** Makes a link that would leave the page open in a new tab instead. @param {MouseEvent} event */
function keepPage({ target, defaultPrevented }) {
  const link = target instanceof Element && target.closest("a[href]:not([target], [download])");
  if (!link || defaultPrevented) return;
  link.setAttribute("target", "_blank");
  setTimeout(() => link.removeAttribute("target"));
}

/**
 * Without recording times, the file that is added first becomes the base of a comparison. A file
 * dialog lists "after" above "before", so the older file goes first. Files of one second, as from an
 * archive, keep their order.
 * @param {File[]} files
 */
function oldestFirst(files) {
  /** @param {File} file */
  const secondOf = ({ lastModified }) => Math.floor(lastModified / 1000);
  return [...files].sort((one, other) => secondOf(one) - secondOf(other));
}

/**
 * Returns the Open button, and the layer to put at the end of the page. One file that opens is shown,
 * and several lead to the list. The page stays as it is if a file needs an explanation, or if the
 * user has gone on to something else.
 * @param {import("./account.js").Account} account
 * @param {() => void} [onChanged] the server's profiles may have changed, and the page stays
 */
export function createOpener({ address, token, server, session, onFailure }, onChanged) {
  const { verb, done } = textFor(session);
  const transfers = el("ul", { class: "transfers", "aria-label": `Files being ${done}` });
  const target = { api: address.api, token, maxBytes: session.max_upload_bytes };
  /** The first is being sent. @type {ReturnType<typeof createTransfer>[]} */
  const queue = [];

  /** @param {string} id */
  async function aboutDuplicate(id) {
    const earlier = await server.fresh(`profiles/${id}`).catch(() => undefined);
    const name = earlier ? `, as “${earlier.name}”` : "";
    return `You have already uploaded this file${name}, so nothing was added.`;
  }

  /** Returns the URL of a new profile, or "". @param {(typeof queue)[number]} transfer */
  async function send(transfer) {
    try {
      const { id, existed } = await upload(target, transfer.file, transfer);
      const href = profileUrl(address, id);
      transfer.succeed(href, existed ? await aboutDuplicate(id) : undefined);
      return existed ? "" : href;
    } catch (error) {
      transfer.fail(error);
      if (error instanceof ApiError) onFailure(error);
      return "";
    }
  }

  /** @param {boolean} isSending */
  function protect(isSending) {
    if (isSending) addEventListener("click", keepPage);
    else removeEventListener("click", keepPage);
    setUnsaved(queue, isSending);
  }

  async function sendAll() {
    const startedAt = location.href;
    const opened = [];
    protect(true);
    while (queue.length > 0) {
      opened.push(await send(queue[0]));
      queue.shift();
      if (queue.length > 0) onChanged?.();
    }
    protect(false);
    const hasMovedOn = hasOpenDialog() || location.href !== startedAt || !picker.isConnected;
    if (hasMovedOn || opened.includes("")) return onChanged?.();
    transfers.replaceChildren();
    location.assign(opened.length === 1 ? opened[0] : address.root);
  }

  /** @param {File[]} files */
  function open(files) {
    const wasIdle = queue.length === 0;
    const batch = oldestFirst(files).map((file) => createTransfer(file, session));
    queue.push(...batch);
    transfers.append(...batch.map(({ element }) => element));
    if (!transfers.isConnected) document.body.append(transfers);
    if (wasIdle && batch.length > 0) sendAll();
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
    layer: el("div", { class: "opener" }, picker, listenForDrops(open, session)),
  };
}
