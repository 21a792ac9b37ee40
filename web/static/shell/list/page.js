// The page that lists a server's profiles and share links, one page of rows at a time.

import { mayWrite } from "../../model/account.js";
import {
  listStateFromQuery,
  pagesFor,
  queryFromListState,
  withListChanges,
} from "../../model/list_state.js";
import { CORRECTION } from "../../model/state.js";
import { errorText } from "../../net/api.js";
import { iconButton } from "../../ui/controls.js";
import { el, fill, isTyping } from "../../ui/dom.js";
import { accountMenu } from "../account.js";
import { pageHeader } from "../header.js";
import { keySection, showKeyLists } from "../keys.js";
import { createOpener } from "../opener.js";
import { isLoading, setStatus } from "../ready.js";
import { createUrlStore } from "../store.js";
import { createLinksTab } from "./links_tab.js";
import { createPager } from "./pager.js";
import { createProfilesTab } from "./profiles_tab.js";

/**
 * @typedef {import("../../model/list_state.js").ListState} ListState
 *
 * @typedef {object} ListContext
 * @property {import("../account.js").Account} account
 * @property {ReturnType<typeof createUrlStore<ListState>>} store
 * @property {() => void} reload for when the server's profiles have changed
 *
 * @typedef {object} Tab
 * @property {HTMLElement} element
 * @property {HTMLElement} rows the part that scrolls
 * @property {(state: ListState) => void} [syncState] sets the controls
 * @property {(state: ListState, signal: AbortSignal) => Promise<{ total: number, show: () => void }>
 *   } load fetches the state's page
 * @property {(key: string) => boolean} [press] returns whether the key was handled
 */

/** @param {boolean} writes */
function showListKeys(writes) {
  /** @type {import("../../views/index.js").KeyList} */
  const reading = [
    ["/", "Search"],
    ["↓ ↑", "Move between rows"],
    ["← →", "Previous and next page"],
    ["Enter", "Open the profile"],
    ["Space", "Pick or unpick it for comparison"],
    ["c", "Compare the two picked"],
  ];
  /** @type {typeof reading} */
  const writing = [
    ["e", "Edit its name, notes and labels"],
    ["Delete", "Delete it"],
  ];
  showKeyLists([keySection("Profiles", [...reading, ...(writes ? writing : [])])]).classList.add(
    "few",
  );
}

/** @param {import("../account.js").Account} account */
export function showListPage(account) {
  const writes = mayWrite(account.session);
  const showKeys = () => showListKeys(writes);
  /** @param {string} query */
  function read(query) {
    const state = listStateFromQuery(query);
    return { state: { ...state, tab: writes ? state.tab : "profiles" }, rejected: [] };
  }
  const form = { read, print: queryFromListState, change: withListChanges };
  /** @type {ListContext["store"]} */
  const store = createUrlStore(form, { onChange, onSettle });
  const context = { account, store, reload: () => store.update({}) };
  const tabs = { profiles: createProfilesTab(context), links: createLinksTab(context) };
  const names = /** @type {const} */ ([
    ["profiles", "Profiles"],
    ["links", "Share links"],
  ]);
  const links = names.map(([tab, title]) =>
    el(
      "a",
      { ...store.linkTo({ tab }), "aria-label": title, "data-short": title },
      el("span", {}, title),
    ),
  );
  const pager = createPager(store);
  const why = el("p");
  const retry = el("button", { class: "quiet", onclick: context.reload }, "Try again");
  const problem = el("div", { class: "banner", role: "alert", hidden: true }, why, retry);
  const main = el("main", { class: "list-page" });
  let loading = new AbortController();
  let rowsShown = "";

  /** @param {ListState} state */
  function onChange(state) {
    loading.abort();
    setStatus("loading");
    const tab = tabs[state.tab];
    names.forEach(([id], index) => {
      links[index].href = store.linkTo({ tab: id }).href;
      links[index].ariaCurrent = id === state.tab ? "page" : "false";
    });
    if (!main.contains(tab.element)) fill(main, tab.element, pager.element);
    tab.syncState?.(state);
  }

  /** @param {ListState} state */
  async function onSettle(state) {
    loading.abort();
    loading = new AbortController();
    const { signal } = loading;
    const tab = tabs[state.tab];
    try {
      const { total, show } = await tab.load(state, signal);
      if (signal.aborted) return;
      if (state.page > pagesFor(total)) return store.update({ page: pagesFor(total) }, CORRECTION);
      const rows = queryFromListState({ ...state, picks: [] });
      if (rows !== rowsShown) tab.rows.scrollTop = 0;
      rowsShown = rows;
      problem.hidden = true;
      pager.show(state.page, total);
      show();
      if (!signal.aborted) setStatus("ready");
    } catch (error) {
      if (signal.aborted) return;
      fill(why, `The list is not up to date: ${errorText(error)}`);
      problem.hidden = false;
      setStatus("failed");
    }
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const { key, target } = event;
    const search = main.querySelector("input");
    const leavesField = target === search && key === "ArrowDown";
    const isBox = target instanceof HTMLInputElement && target.type === "checkbox";
    const isCombined = event.ctrlKey || event.metaKey || event.altKey;
    if (isCombined || (isTyping(event) && !leavesField && !isBox)) return;
    if (key === "?") showKeys();
    else if (key === "/") search?.focus();
    else if (key === "ArrowLeft" || key === "ArrowRight") pager.turn(key === "ArrowLeft" ? -1 : 1);
    else if (!tabs[store.current().tab].press?.(key)) return;
    event.preventDefault();
  }

  const opener = writes ? createOpener(account, context.reload) : undefined;
  const help = iconButton("keyboard", "Keyboard shortcuts", showKeys);
  help.classList.add("wide-only");
  document.title = "Profiles · hearth";
  fill(
    document.body,
    pageHeader(account.address, [], [opener?.button, help, accountMenu(account, true)]),
    writes && el("nav", { class: "tabs", "aria-label": "Lists" }, ...links),
    problem,
    main,
    opener?.layer,
  );
  addEventListener("keydown", onKey);
  // Refresh when the user comes back, for example after pushing from a terminal.
  for (const type of ["focus", "pageshow"])
    addEventListener(type, () => isLoading() || onSettle(store.current()));
  store.start();
}
