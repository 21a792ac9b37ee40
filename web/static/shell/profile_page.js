// The page of one profile: header, overviews, tabs and the current view, all following the state.

import { mayWrite } from "../model/account.js";
import { setClock } from "../model/clock.js";
import { Palette } from "../model/palette.js";
import { isSome, setSampleWord } from "../model/sample_word.js";
import { LINKED_BASE } from "../model/shares.js";
import { CORRECTION } from "../model/state.js";
import { eventOf, findingsOf, titleOf } from "../model/summary.js";
import { iconButton, message } from "../ui/controls.js";
import { el, fill, prose } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { OVERVIEWS, VIEWS } from "../views/index.js";
import { accountMenu } from "./account.js";
import { createActions } from "./actions.js";
import { mergeBar } from "./explore/merge_bar.js";
import { exportMenu } from "./exports.js";
import { failureMessage } from "./failure.js";
import { createHeader } from "./header.js";
import { holdKeys } from "./held_keys.js";
import { listenForKeys, showKeys } from "./keys.js";
import { createLabelFilters } from "./label_filters.js";
import { createLive } from "./live.js";
import { createOpener } from "./opener.js";
import { catalogueBar, linkBar } from "./origin_bar.js";
import { isLoading, setStatus } from "./ready.js";
import { shareButton } from "./share_dialog.js";
import { createStore } from "./store.js";
import { createTransformBar } from "./transform_bar.js";
import { createTransformEditor } from "./transform_editor.js";
import { createViewHost } from "./view_host.js";

/** @typedef {import("../model/state.js").State} State */

/** @param {{ view: string | null }} state */
const entryOf = ({ view }) => VIEWS.find(({ id }) => id === view) ?? VIEWS[0];

/** @param {import("../views/index.js").ViewEntry} entry */
const overviewsOf = ({ sampleless }) => (sampleless ? [] : OVERVIEWS);

function createBanner() {
  const text = el("p");
  const dismiss = iconButton("close", "Dismiss", () => set(""));
  const attributes = { class: "banner", role: "alert", hidden: true };
  const element = el("div", attributes, icon("warning"), text, dismiss);
  /** @param {string} line "" hides the banner */
  function set(line) {
    fill(text, line);
    element.hidden = !line;
  }
  return { element, set };
}

/** Even where nothing leaks, a range of time has a live heap. @param {import("../model/summary.js").Summary} summary */
const canShow = (summary, /** @type {State} */ state) =>
  isSome(eventOf(summary, state.event)) ||
  (summary.has_heap && /^live-/.test(state.event ?? "") && Boolean(state.time));

/** @param {import("../model/summary.js").Summary} summary */
function noHeapMessage(summary) {
  const notices = summary.notices.filter(({ kind }) => /^heap_(empty|unseen|dropped)/.test(kind));
  const lines = notices.map(({ text, remedy }) => el("p", {}, ...prose(`${text} ${remedy}`)));
  if (summary.live)
    return message("Waiting for allocations", el("p", {}, "No sampled block is live now."));
  return message(
    "No blocks to show",
    ...(lines.length ? lines : [el("p", {}, "Every allocation that was recorded was freed.")]),
  );
}

/** @param {import("../model/summary.js").Summary} summary */
function noSamplesMessage(summary) {
  const { text, remedy = "" } = findingsOf(summary).emptiness ?? {
    text: "This event was never sampled.",
    remedy: "Pick another one in the header.",
  };
  return message(
    summary.live ? "Waiting for samples" : "No samples",
    el("p", {}, text),
    el("p", { class: "soft" }, ...prose(remedy)),
  );
}

/**
 * @param {import("../model/address.js").Address} address
 * @param {import("../net/api.js").Api} api
 * @param {import("../model/summary.js").Summary} summary
 * @param {import("./account.js").Account} [account] absent on a shared link
 */
export function showProfilePage(address, api, summary, account) {
  if (summary.share?.side === "new" && !location.search)
    history.replaceState(null, "", `?view=diff&base=${LINKED_BASE}`);
  const choices = { view: VIEWS.map(({ id }) => id), event: summary.events.map((e) => e.name) };
  const store = createStore(choices, { onChange, onSettle });
  const { update, linkTo } = store;
  const banner = createBanner();
  const basics = { api, summary, update, linkTo, palette: new Palette(summary), warn: banner.set };
  const editTransforms = createTransformEditor(basics, store.current);
  const actions = createActions(basics, store.current, editTransforms);
  const context = {
    ...basics,
    address,
    remember: store.remember,
    server: account?.server,
    openMenu: actions.openMenu,
  };
  const transformBar = createTransformBar(context, store.current, editTransforms);
  const labelFilters = createLabelFilters(context, store.current);
  const help = iconButton("keyboard", "Keyboard shortcuts", () => showKeys(shown()));
  help.classList.add("wide-only");
  const writer = account && mayWrite(account.session) ? account : undefined;
  const opener = writer && createOpener(writer);
  opener?.button.classList.add("wide-only");
  const menus = [
    labelFilters.menu,
    transformBar.menu,
    !account?.session.lasting && opener?.button,
    exportMenu(context, store.current, () => main.shown()),
    writer && shareButton(writer, summary, store.current),
    help,
    account && accountMenu(account, false),
  ];
  const live = createLive(context, { isBusy: isLoading, refresh });
  const header = createHeader(address, context, live.element, ...menus);
  const overviews = OVERVIEWS.map(({ title }) =>
    createViewHost(el("section", { class: "overview", "aria-label": title }), context),
  );
  const tabs = VIEWS.map(({ id, title, short = title }) =>
    el(
      "a",
      { ...linkTo({ view: id }), "aria-label": title, "data-short": short },
      el("span", {}, title),
    ),
  );
  const tabBar = el("nav", { class: "tabs", "aria-label": "Views" }, ...tabs);
  const main = createViewHost(el("main"), context);
  let loading = new AbortController();

  /** @param {State} state */
  function syncEvent(state) {
    setSampleWord(eventOf(summary, state.event), summary.facts.sample_is);
    setClock(state.clock, summary.facts.start_unix_ns);
    header.syncState(state);
  }

  /** @param {State} state @param {string[]} rejected @param {string} [gesture] */
  function onChange(state, rejected, gesture) {
    loading.abort();
    setStatus("loading");
    const ignored = rejected.join(", ");
    if (gesture !== CORRECTION)
      banner.set(ignored && `Part of this link was not understood, and was left out: ${ignored}`);
    syncEvent(state);
    labelFilters.syncState(state);
    transformBar.syncState(state);
    VIEWS.forEach(({ id }, index) => {
      tabs[index].href = linkTo({ view: id }).href;
      tabs[index].setAttribute("aria-current", id === state.view ? "page" : "false");
    });
    // A narrow window scrolls its tabs.
    const { offsetLeft, offsetWidth } = tabs[VIEWS.indexOf(entryOf(state))];
    tabBar.scrollLeft = offsetLeft + (offsetWidth - tabBar.clientWidth) / 2;
    for (const host of [...overviews, main]) host.shown()?.syncState(state);
  }

  /** @param {State} state @param {() => Promise<void>} [beforePainting] */
  async function onSettle(state, beforePainting) {
    const attempt = new AbortController();
    const { signal } = attempt;
    loading = attempt;
    const entry = entryOf(state);
    for (const { element } of overviews) element.hidden = Boolean(entry.sampleless);
    if (!entry.sampleless && !canShow(summary, state)) {
      const isOfHeap = /^(alloc|live|peak)-/.test(eventOf(summary, state.event)?.name ?? "");
      fill(main.element, (isOfHeap ? noHeapMessage : noSamplesMessage)(summary));
      return setStatus("ready");
    }
    try {
      const painters = await Promise.all([
        transformBar.load(state, signal),
        ...overviewsOf(entry).map((strip, index) => overviews[index].load(strip, state, signal)),
        main.load(entry, state, signal),
      ]);
      await beforePainting?.();
      if (signal.aborted) return;
      for (const paint of painters) paint();
      if (!signal.aborted) setStatus("ready");
      releaseKeys(state);
    } catch (error) {
      if (signal.aborted) return;
      attempt.abort(); // the other replies are of no use now
      fill(main.element, failureMessage(address, error));
      setStatus("failed");
    }
  }

  /**
   * The page stays ready meanwhile, because what it shows still matches the state.
   * @param {() => Promise<void>} beforePainting
   */
  function refresh(beforePainting) {
    header.showSummary();
    syncEvent(store.current());
    return onSettle(store.current(), beforePainting);
  }

  function shown() {
    const entry = entryOf(store.current());
    const strips = overviewsOf(entry).map(({ title }, index) => ({
      title,
      view: overviews[index].shown(),
    }));
    return [{ title: entry.title, view: main.shown() }, ...strips];
  }

  function originBar() {
    if (!account) return linkBar(summary);
    if (summary.merge) return mergeBar(address, summary);
    return catalogueBar(account, summary, header.showSummary);
  }

  const releaseKeys = holdKeys(store.current, () => shown().map(({ view }) => view));
  listenForKeys({ store, actions, editTransforms, shown });
  document.title = `${titleOf(summary)} · hearth`;
  fill(
    document.body,
    header.element,
    originBar(),
    header.warnings,
    banner.element,
    ...overviews.map((host) => host.element),
    tabBar,
    labelFilters.element,
    transformBar.element,
    main.element,
    opener?.layer,
  );
  store.start();
  live.follow();
}
