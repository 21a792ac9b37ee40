// The Explore page: a chart of the history, and the stacks of any part of it.
import { createColors } from "../../model/explore/series.js";
import {
  chartKeyOf,
  exploreStateFromQuery,
  latestBounds,
  mergedSpanOf,
  queryFromExploreState,
  spanOf,
  withExploreChanges,
} from "../../model/explore/state.js";
import { isRelative } from "../../model/explore/times.js";
import { countOf } from "../../model/format.js";
import { CORRECTION } from "../../model/state.js";
import { errorText } from "../../net/api.js";
import { iconButton, message } from "../../ui/controls.js";
import { el, fill, isTyping, prose } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { accountMenu } from "../account.js";
import { pageHeader } from "../header.js";
import { holdKeys } from "../held_keys.js";
import { keySection, showKeyLists } from "../keys.js";
import { isLoading, setStatus } from "../ready.js";
import { createUrlStore } from "../store.js";
import { CHART_KEYS, createChart } from "./chart.js";
import { loadChart } from "./chart_data.js";
import { createLegend } from "./legend.js";
import { urlOfMerge } from "./merges.js";
import { createQueryControls } from "./query_controls.js";
import { createSelectionBar } from "./selection_bar.js";
import { createStacks } from "./stacks.js";
import { createTimeControls } from "./time_controls.js";

/**
 * @typedef {import("../../model/explore/state.js").ExploreState} ExploreState
 * @typedef {import("../../model/explore/state.js").Changes} Changes
 * @typedef {import("./merges.js").Part} Part
 * @typedef {import("../account.js").Account} Account
 * @typedef {{ from: string | null, to: string | null, now: string, folder: boolean }} Extent
 *
 * @typedef {object} ExploreContext
 * @property {Account} account
 * @property {Account["server"]} server
 * @property {ReturnType<typeof createUrlStore<ExploreState>>} store
 * @property {import("../../model/explore/series.js").Colors} colors
 * @property {() => number} now in whole seconds, by the server's clock
 * @property {(changes: Changes) => void} reload changes the state, and asks for everything again
 * @property {(changes: Partial<import("../../model/state.js").State>, part?: Part, base?: Part)
 *   => void} open leaves for the views of a part, which by default is what is selected
 * @property {(text: string) => void} warn shows a line until the state next changes
 */

const REFRESH_MS = 10_000;

/** @param {Account} account @param {Extent} extent */
function noHistoryMessage({ address, session }, { folder }) {
  const server = address.root.replace(/\/$/, "");
  /** @param {string} text */
  const paragraph = (text) => el("p", {}, ...prose(text));
  const lines = session.lasting
    ? ["export HEARTH_TOKEN=TOKEN", `hearth agent --server ${server}`]
    : ["hearth agent --dir DIR", ...(folder ? [] : ["hearth serve DIR"])];
  const intro = folder
    ? "Start an agent that writes to the folder which this server shows:"
    : "An agent records a machine all the time. Start one, as root:";
  const more =
    "The token needs the role write, and `hearth token create` on the server makes one. Pyroscope's SDKs can send to this address too.";
  return message(
    "No history yet",
    paragraph(intro),
    el("pre", {}, lines.join("\n")),
    session.lasting && paragraph(more),
    (session.lasting || folder) && paragraph("This page fills in when the first samples arrive."),
  );
}

/** @param {Account} account @param {Extent} extent which has data @param {() => number} now */
function showHistory(account, extent, now) {
  const form = {
    read: exploreStateFromQuery,
    print: queryFromExploreState,
    change: withExploreChanges,
  };
  /** @type {ExploreContext["store"]} */
  const store = createUrlStore(form, { onChange, onSettle });
  const { server } = account;
  const colors = createColors();
  /** @type {ExploreContext} */
  const context = { account, server, store, colors, now, reload, open, warn };
  const times = createTimeControls(context);
  const query = createQueryControls(context);
  const chart = createChart(context);
  const legend = createLegend(context, chart.light);
  const bar = createSelectionBar(context, times.zoomIn, chart.focus);
  const stacks = createStacks(context);
  const why = el("p");
  const retry = el("button", { class: "quiet", onclick: () => reload({}) }, "Try again");
  const banner = el("div", { class: "banner", role: "alert" }, icon("warning"), why, retry);
  const overview = el("div", { class: "history-overview" }, chart.element, legend.element);
  let loading = new AbortController();
  let isRefreshing = false;
  /** The chart that is on screen. @type {{ key: string, hasData: boolean } | undefined} */
  let charted;
  const isChartStale = () => charted?.key !== chartKeyOf(store.current());

  /** @param {string} text "" hides the banner */
  function warn(text, canRetry = false) {
    fill(why, text);
    banner.hidden = !text;
    retry.hidden = !canRetry;
  }

  /** @param {Changes} changes */
  function reload(changes) {
    charted = undefined;
    stacks.forget();
    store.update(changes);
  }

  function restart() {
    loading.abort();
    loading = new AbortController();
    return loading.signal;
  }

  /** @param {ExploreState} _ @param {string[]} rejected @param {string} [gesture] */
  function onChange(_, rejected, gesture) {
    loading.abort();
    setStatus("loading");
    const ignored = rejected.join(", ");
    if (gesture !== CORRECTION) warn(ignored && `This link's ${ignored} was not understood.`);
    overview.classList.toggle("stale", isChartStale());
    for (const part of [times, query, chart, legend, bar, stacks]) part.syncState();
  }

  /** @param {import("./chart_data.js").ChartData} [data] */
  function paintChart(data) {
    if (data) colors.assign([...data.series.lines, ...(data.unfiltered?.lines ?? [])]);
    overview.classList.remove("stale");
    query.show(data?.choices);
    chart.show(data);
    legend.show(data);
  }

  /** Returns false if it failed. @param {ExploreState} state @param {AbortSignal} signal */
  async function showChart(state, signal) {
    try {
      const data = await loadChart(server, state, spanOf(state, now()), signal);
      if (signal.aborted) return true;
      const { hasData, reply } = data.series;
      // Some senders measure no CPU time.
      const [other] = state.event || reply.event ? [] : (data.choices?.events ?? []);
      if (other && !other.cpu_time) store.update({ event: other.name }, CORRECTION);
      if (signal.aborted) return true;
      charted = { key: chartKeyOf(state), hasData };
      if (!retry.hidden) warn("");
      if (reply.unreadable)
        warn(`The chart is too low: ${countOf(reply.unreadable, "file")} could not be read.`);
      paintChart(data);
      notePainted({ ...state, search: painted.search, list: painted.list });
      return true;
    } catch (error) {
      if (signal.aborted) return true;
      const isOld = !isChartStale();
      warn(`The chart ${isOld ? "is not up to date" : "failed"}: ${errorText(error)}`, true);
      if (isOld) return false;
      charted = undefined;
      paintChart();
      return false;
    }
  }

  /** @param {ExploreState} state */
  async function onSettle(state) {
    if (!state.from) {
      const [first, last] = [extent.from, extent.to].map((time) => Date.parse(`${time}`) / 1000);
      const end = state.to === "now" ? Math.ceil(last) : spanOf(state, now())[1];
      return store.update(latestBounds([first, end], now()), CORRECTION);
    }
    const signal = restart();
    const [isCharted] = await Promise.all([
      !isChartStale() || showChart(state, signal),
      stacks.load(state, signal),
    ]);
    if (signal.aborted) return;
    setStatus(isCharted ? "ready" : "failed");
    notePainted(state);
  }

  /** The page stays ready meanwhile, because what it shows still matches the state. */
  async function refresh() {
    const state = store.current();
    if (!isRelative(state.to) || document.hidden || isLoading() || isRefreshing) return;
    const hadData = charted?.hasData;
    isRefreshing = true;
    await showChart(state, restart());
    isRefreshing = false;
    if (state === store.current() && !hadData && charted?.hasData) reload({});
  }

  /** Any change of the state meanwhile cancels it. @type {ExploreContext["open"]} */
  async function open(changes, part, base) {
    store.update({});
    const state = store.current();
    const signal = restart();
    const selected = part ?? { span: mergedSpanOf(state, now()), filters: state.label };
    try {
      const url = await urlOfMerge(account, state, changes, selected, base);
      if (!signal.aborted) location.assign(url);
    } catch (error) {
      if (signal.aborted) return;
      store.update({});
      warn(errorText(error));
    }
  }

  // Keys in the chart wait for its bins, and those in the stacks for their search.
  const keyed = [
    { element: chart.element, keysDependOn: chartKeyOf },
    {
      element: stacks.element,
      keysDependOn: (/** @type {ExploreState} */ s) => [s.search, s.list],
    },
  ];
  const releaseKeys = holdKeys(
    /** @type {any} */ (store.current),
    () => /** @type {any} */ (keyed),
  );

  let painted = store.current();
  /** @param {ExploreState} state */
  function notePainted(state) {
    painted = state;
    releaseKeys(/** @type {any} */ (state));
  }
  notePainted(painted);

  /** @type {[key: string, title: string, effect: () => unknown][]} */
  const pageKeys = [
    ["+", "Zoom in on the selection", times.zoomIn],
    ["-", "Zoom out", times.zoomOut],
    ["[", "Earlier", times.earlier],
    ["]", "Later", times.later],
    ["t", "Go to the chart", chart.focus],
    ["/", "Search the flamegraph", stacks.focusSearch],
    ["?", "This list", showKeys],
  ];

  function showKeys() {
    const everywhere = pageKeys.map(
      ([key, title]) => /** @type {[string, string]} */ ([key, title]),
    );
    showKeyLists([
      keySection("Chart", CHART_KEYS),
      keySection("Flamegraph", [...stacks.keys, ["h", "Cost over time"], [".", "Open its menu"]]),
      keySection("Everywhere", everywhere),
    ]);
  }

  addEventListener("keydown", (event) => {
    const effect = pageKeys.find(([key]) => key === event.key)?.[2];
    if (!effect || event.defaultPrevented || isTyping(event)) return;
    event.preventDefault();
    effect();
  });
  // Back may restore the page as it was left, in the middle of opening a merge.
  addEventListener("pageshow", ({ persisted }) => persisted && store.update({}));
  document.addEventListener("visibilitychange", refresh);
  setInterval(refresh, REFRESH_MS);
  const content = [query.element, banner, overview, bar.element, stacks.element];
  showFrame(account, content, times.element, showKeys);
  store.start();
}

/**
 * @param {Account} account @param {HTMLElement[]} content
 * @param {HTMLElement} [times] for the header @param {() => void} [showKeys]
 */
function showFrame(account, content, times, showKeys) {
  const { address } = account;
  const list = el("a", { class: "page-link", href: `${address.root}?tab=profiles` }, "Profiles");
  const help = showKeys && iconButton("keyboard", "Keyboard shortcuts", showKeys);
  help?.classList.add("wide-only");
  const title = el("h1", { class: "page-title" }, "Explore");
  document.title = "Explore · hearth";
  fill(
    document.body,
    pageHeader(address, [title, times], [list, help, accountMenu(account, true)]),
    el("main", { class: "explore-page" }, ...content),
  );
}

/** @param {Account} account */
export async function showExplorePage(account) {
  /** @type {Extent} */
  let extent = await account.server.fresh("history");
  const skew = Date.parse(extent.now) - Date.now();
  if (!extent.from) {
    showFrame(account, [noHistoryMessage(account, extent)]);
    setStatus("ready");
  }
  while (!extent.from) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS / 4));
    extent = await account.server.fresh("history").catch((error) => {
      if (error.status === 401) throw error;
      return extent;
    });
  }
  showHistory(account, extent, () => Math.ceil((Date.now() + skew) / 1000));
}
