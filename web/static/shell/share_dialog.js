// The Share button: makes a read-only link to the current view, and lists the profile's links.
import { formatCount } from "../model/format.js";
import {
  contentsOf,
  isTrustworthy,
  keptUntilOf,
  lifetimesOf,
  limitsOf,
  otherViewersOf,
  PARTS,
  sharedViewOf,
  termsOf,
} from "../model/shares.js";
import { selectionOf } from "../model/state.js";
import { createApi, errorText } from "../net/api.js";
import { copyField } from "../ui/copy_field.js";
import { openDialog, showDialog } from "../ui/dialog.js";
import { el, fill, prose } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { actionForm } from "./forms.js";
import { fetchLinks, linkRow } from "./link_rows.js";

/**
 * @typedef {import("./account.js").Account} Account
 * @typedef {import("../model/shares.js").NewShare} NewShare
 * @typedef {import("../model/shares.js").Part} Part
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../model/summary.js").Summary} Summary
 */

const LINKS_AT_A_TIME = 20;

/** @param {Summary[]} summaries @param {(terms: object) => Promise<void>} create */
function termsForm(summaries, create) {
  const contents = contentsOf(...summaries);
  const parts = /** @type {Part[]} */ (Object.keys(PARTS));
  const boxes = parts.map(() => el("input", { type: "checkbox" }));
  const choices = parts.map((part, index) =>
    el(
      "label",
      { class: "choice" },
      boxes[index],
      el("span", {}, `Leave out ${PARTS[part]}`),
      el("span", { class: "soft", title: contents[part] }, contents[part]),
    ),
  );
  const showsArguments = el("input", { type: "checkbox" });
  const commands = new Set(summaries.flatMap(({ facts }) => facts.command || []));
  const command = [...commands].join(" · ");
  const argumentsChoice =
    command &&
    el(
      "label",
      { class: "choice" },
      showsArguments,
      el("span", {}, "Show the command's arguments"),
      el("span", { class: "soft", title: command }, command),
    );
  const omitsCommands = boxes[parts.indexOf("commands")];
  omitsCommands.addEventListener("change", () => {
    showsArguments.disabled = omitsCommands.checked;
    showsArguments.checked = false;
  });
  const lifetimes = lifetimesOf(keptUntilOf(summaries), Date.now() / 1000).map(([name, seconds]) =>
    el("option", { value: `${seconds}` }, name),
  );
  const expiry = el("select", { "aria-label": "Expires" }, ...lifetimes);
  const button = el("button", { class: "primary", autofocus: true }, "Create link");
  const element = actionForm(
    [argumentsChoice, ...choices],
    [el("label", {}, "Expires", expiry), button],
    () =>
      create({
        omit: parts.filter((_, index) => boxes[index].checked),
        arguments: showsArguments.checked,
        expires_in: Number(expiry.value) || undefined,
      }),
  );
  return { element, button };
}

/** @param {NewShare} share @param {Summary} summary @param {State} state */
function otherViewers({ url, arguments: showsArguments }, summary, state) {
  if (!isTrustworthy(url)) {
    const why = "Firefox Profiler and speedscope can load from a link only over HTTPS.";
    return [el("p", { class: "soft" }, `${why} Use Export to save a file for either.`)];
  }
  /** @param {string} format */
  const exportUrl = (format) => createApi(url, "").urlOf(`export/${format}`, selectionOf(state));
  // The name often repeats the arguments.
  const title = showsArguments ? summary.name : "Shared profile";
  const links = otherViewersOf(exportUrl, title).map(({ name, href }) =>
    el("a", { href, target: "_blank", rel: "noreferrer" }, name, icon("external")),
  );
  return [
    el("p", { class: "other-viewers" }, "Open the selected samples in", ...links),
    el("p", { class: "soft" }, "Clicking sends the link to that site. Nothing is sent until then."),
  ];
}

/**
 * A profile's newest links, with a button for more.
 * @param {Account} account @param {string} path @param {(id: string) => void} onRevoked
 */
function createLinkList(account, path, onRevoked) {
  const element = el("section", { hidden: true });
  const heading = el("h3", {}, "Links to this profile");
  let limit = LINKS_AT_A_TIME;
  let loading = new AbortController();

  async function showMore() {
    const last = element.querySelectorAll("li").length - 1;
    limit += LINKS_AT_A_TIME;
    await refresh();
    element.querySelectorAll("li")[last]?.querySelector("button")?.focus();
  }

  async function refresh() {
    loading.abort();
    loading = new AbortController();
    const { signal } = loading;
    try {
      const { shares, total } = await fetchLinks(account.server, path, { limit }, signal);
      const rows = shares.map((share) =>
        linkRow(account, share, { onRevoked: () => onRevoked(share.id) }),
      );
      const list = el("ul", { class: "link-rows", "aria-label": "Links" }, ...rows);
      const rest = total - shares.length;
      const more = el("button", { onclick: showMore }, `Show older links (${formatCount(rest)})`);
      fill(element, heading, list, rest > 0 && more).hidden = total === 0;
    } catch (error) {
      if (signal.aborted) return;
      fill(element, heading, el("p", { class: "danger" }, errorText(error))).hidden = false;
    }
  }

  return { element, refresh };
}

/** @param {Account} account @param {Summary} summary @param {State} state */
async function openShareDialog(account, summary, state) {
  const { server, session } = account;
  const path = `profiles/${summary.id}/shares`;
  const view = sharedViewOf(state, summary.id);
  /** If it cannot be read, making the link will say why. @type {Summary | undefined} */
  const base = view.base
    ? await server.fresh(`profiles/${encodeURIComponent(view.base)}`).catch(() => undefined)
    : undefined;
  const summaries = base ? [base, summary] : [summary];
  const result = el("div", { class: "new-link", hidden: true });
  let newest = "";
  const links = createLinkList(account, path, (id) => id === newest && showResult(false));

  /** @param {boolean} hasLink */
  function showResult(hasLink) {
    result.hidden = !hasLink;
    form.element.hidden = hasLink;
  }

  function startOver() {
    showResult(false);
    form.button.focus();
  }

  const form = termsForm(summaries, async (terms) => {
    /** @type {NewShare} */
    const share = await server.post(path, { ...terms, base: view.base || undefined });
    const link = copyField("Link", share.url + view.query);
    newest = share.id;
    fill(
      result,
      link.element,
      el("p", {}, `${termsOf(share)} Copy it now: it is not shown again.`),
      ...(view.base ? [] : otherViewers(share, summary, state)),
      el("button", { type: "button", onclick: startOver }, "Make another"),
    );
    showResult(true);
    showDialog(dialog); // the link cannot be shown later
    link.button.focus();
    await links.refresh();
  });

  const cautions = limitsOf(session, keptUntilOf(summaries), Boolean(view.base)).map((text) =>
    el("li", {}, icon("warning"), el("p", {}, ...prose(text))),
  );
  const what = view.base
    ? `both profiles, “${base?.name ?? view.base}” and “${summary.name}”`
    : "the profile";
  const dialog = openDialog(
    view.base ? "Share this comparison" : "Share",
    "form-dialog",
    el(
      "p",
      {},
      `Anyone with the link can read ${what}, with no token, and undo any filter. It opens on this view.`,
    ),
    cautions.length > 0 && el("ul", { class: "findings cautions" }, ...cautions),
    form.element,
    result,
    links.element,
  );
  links.refresh();
}

/** @param {Account} account @param {Summary} summary @param {() => State} currentState */
export function shareButton(account, summary, currentState) {
  let isOpening = false;
  async function onclick() {
    if (isOpening) return;
    isOpening = true;
    await openShareDialog(account, summary, currentState());
    isOpening = false;
  }
  const title = "Make a read-only link to this view";
  const attributes = { class: "quiet", title, "aria-label": "Share", onclick };
  return el("button", attributes, icon("share"), el("span", { class: "wide-only" }, "Share"));
}
