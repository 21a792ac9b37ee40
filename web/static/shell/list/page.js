// The page that lists a server's profiles and share links, one page of rows at a time.

import { mayWrite } from "../../model/account.js";
import {
  listStateFromQuery,
  pagesFor,
  queryFromListState,
  rowsKeyOf,
  withListChanges,
} from "../../model/list_state.js";
import { CORRECTION } from "../../model/state.js";
import { errorText } from "../../net/api.js";
import { iconButton } from "../../ui/controls.js";
import { hasOpenDialog } from "../../ui/dialog.js";
import { el, fill, isTyping } from "../../ui/dom.js";
import { createKeyQueue } from "../../ui/key_queue.js";
import { accountMenu } from "../account.js";
import { exploreLink } from "../explore/link.js";
import { pageHeader } from "../header.js";
import { keySection, showKeyLists } from "../keys.js";
import { createOpener } from "../opener.js";
import { isLoading, setStatus } from "../ready.js";
import { createUrlStore } from "../store.js";
import { createLinksTab } from "./links_tab.js";
import { createPager } from "./pager.js";
import { keepPlace } from "./place.js";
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
 * @property {(key: string, target?: EventTarget | null) => boolean} [takes] whether the key acts on
 *   the rows. Without a target, whether it would in a row
 * @property {(key: string) => boolean} [press] returns whether the key was handled
 */

const TURNS = new Map(Object.entries({ ArrowLeft: -1, ArrowRight: 1 }));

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
  const context = { account, store, reload };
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
  /** The state that is on screen, unless the server's profiles have changed. @type {ListState | undefined} */
  let shown;
  const showPlace = keepPlace(store, [tabs.profiles.rows, tabs.links.rows]);
  const areRowsStale = () =>
    isLoading() && (!shown || rowsKeyOf(shown) !== rowsKeyOf(store.current()));
  const typedAhead = createKeyQueue(areRowsStale, (key) => hasOpenDialog() || press(key));

  function reload() {
    shown = undefined;
    store.update({});
  }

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
      problem.hidden = true;
      pager.show(state.page, total);
      show();
      if (signal.aborted) return;
      shown = state;
      showPlace(store.current(), tab.rows);
      setStatus("ready");
      typedAhead.replay();
    } catch (error) {
      if (signal.aborted) return;
      shown = undefined;
      typedAhead.clear();
      fill(why, `The list is not up to date: ${errorText(error)}`);
      problem.hidden = false;
      setStatus("failed");
    }
  }

  /** Returns whether the key did something. @param {string} key */
  function press(key) {
    const step = TURNS.get(key);
    if (step) pager.turn(step);
    return Boolean(step || tabs[store.current().tab].press?.(key));
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && key === "Enter"))
      return;
    const { takes } = tabs[store.current().tab];
    // The focus has yet to follow the keys that are waiting.
    if (!typedAhead.isEmpty() && (TURNS.has(key) || takes?.(key))) return typedAhead.add(event);
    const search = main.querySelector("input");
    const leavesField = target === search && key === "ArrowDown";
    const isBox = target instanceof HTMLInputElement && target.type === "checkbox";
    if (isTyping(event) && !leavesField && !isBox) return;
    if (key === "?") showKeys();
    else if (key === "/") search?.focus();
    else if (areRowsStale() && takes?.(key, target)) typedAhead.add(event);
    else if (!press(key)) return;
    event.preventDefault();
  }

  const opener = writes ? createOpener(account, context.reload) : undefined;
  const help = iconButton("keyboard", "Keyboard shortcuts", showKeys);
  help.classList.add("wide-only");
  document.title = "Profiles · hearth";
  fill(
    document.body,
    pageHeader(
      account.address,
      [],
      [exploreLink(account), opener?.button, help, accountMenu(account, true)],
    ),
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
