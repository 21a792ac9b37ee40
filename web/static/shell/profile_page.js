// The page of one profile: header, overviews, tabs and the current view, all following the state.

import { Palette } from "../model/palette.js";
import { setSampleWord } from "../model/sample_word.js";
import { eventOf, findingsOf, titleOf } from "../model/summary.js";
import { iconButton, message } from "../ui/controls.js";
import { el, fill, prose } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { OVERVIEWS, VIEWS } from "../views/index.js";
import { createActions } from "./actions.js";
import { exportMenu } from "./exports.js";
import { failureMessage } from "./failure.js";
import { createHeader } from "./header.js";
import { listenForKeys, showKeys } from "./keys.js";
import { createLive } from "./live.js";
import { isLoading, setStatus } from "./ready.js";
import { createStore } from "./store.js";
import { createTransformBar } from "./transform_bar.js";
import { createViewHost } from "./view_host.js";

/** @typedef {import("../model/state.js").State} State */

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
 * @param {import("./opener.js").Opener} [opener] absent on a shared link
 */
export async function showProfilePage(address, api, opener) {
  /** @type {import("../model/summary.js").Summary} */
  const summary = await api.json("");
  setSampleWord(summary.facts.sample_is);
  const choices = { view: VIEWS.map(({ id }) => id), event: summary.events.map((e) => e.name) };
  const store = createStore(choices, { onChange, onSettle });
  const { update, linkTo } = store;
  const banner = createBanner();
  const basics = { api, summary, update, linkTo, palette: new Palette(), warn: banner.set };
  const actions = createActions(basics, store.current);
  const context = { ...basics, openMenu: actions.openMenu };
  const transformBar = createTransformBar(context, store.current);
  const help = iconButton("keyboard", "List the keys", () => showKeys(shown()));
  help.classList.add("wide-only");
  const menus = [
    transformBar.menu,
    ...(opener ? [opener.button] : []),
    exportMenu(context, store.current),
    help,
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
  const main = createViewHost(el("main"), context);
  let loading = new AbortController();

  /** @param {State} state @param {string[]} rejected */
  function onChange(state, rejected) {
    loading.abort();
    setStatus("loading");
    const ignored = rejected.join(", ");
    banner.set(ignored && `Part of this link was not understood, and was left out: ${ignored}`);
    header.reflect(state);
    transformBar.reflect(state);
    VIEWS.forEach(({ id }, index) => {
      tabs[index].href = linkTo({ view: id }).href;
      tabs[index].setAttribute("aria-current", id === state.view ? "page" : "false");
    });
    for (const host of [...overviews, main]) host.shown()?.reflect(state);
  }

  /** @param {State} state @param {() => Promise<void>} [beforePainting] */
  async function onSettle(state, beforePainting) {
    loading = new AbortController();
    const { signal } = loading;
    if (!eventOf(summary, state.event)?.samples) {
      fill(main.element, noSamplesMessage(summary));
      return setStatus("ready");
    }
    try {
      const painters = await Promise.all([
        transformBar.load(state, signal),
        ...overviews.map((host, index) => host.load(OVERVIEWS[index], state, signal)),
        main.load(VIEWS.find(({ id }) => id === state.view) ?? VIEWS[0], state, signal),
      ]);
      await beforePainting?.();
      if (signal.aborted) return;
      for (const paint of painters) paint();
      if (!signal.aborted) setStatus("ready");
    } catch (error) {
      if (signal.aborted) return;
      fill(main.element, failureMessage(address, error));
      setStatus("failed");
    }
  }

  /**
   * The page stays ready meanwhile, since what it shows is still true of the state.
   * @param {() => Promise<void>} beforePainting
   */
  function refresh(beforePainting) {
    header.showSummary();
    header.reflect(store.current());
    return onSettle(store.current(), beforePainting);
  }

  function shown() {
    const { title = "" } = VIEWS.find(({ id }) => id === store.current().view) ?? {};
    const strips = OVERVIEWS.map(({ title }, index) => ({ title, view: overviews[index].shown() }));
    return [{ title, view: main.shown() }, ...strips];
  }

  listenForKeys({ store, actions, shown });
  document.title = `${titleOf(summary)} · hearth`;
  fill(
    document.body,
    header.element,
    header.warnings,
    banner.element,
    ...overviews.map((host) => host.element),
    el("nav", { class: "tabs", "aria-label": "Views" }, ...tabs),
    transformBar.element,
    main.element,
    opener?.layer,
  );
  store.start();
  live.follow();
}
