// The table of views, and the interface between a view and the page around it.
import * as callers from "./callers.js";
import * as diff from "./diff/diff.js";
import * as flame from "./flame.js";
import * as processes from "./processes/processes.js";
import * as wakers from "./processes/wakers.js";
import * as report from "./report.js";
import * as sched from "./sched.js";
import * as source from "./source/source.js";
import * as chart from "./time/chart.js";
import * as heatmap from "./time/heatmap.js";
import * as timeline from "./time/timeline.js";
import * as timechart from "./timechart/timechart.js";
import * as tree from "./tree.js";

/**
 * @typedef {import("../model/state.js").State} State
 *
 * @typedef {[keys: string, effect: string][]} KeyList keys have spaces between them
 *
 * @typedef {object} Target What a menu or a key acts on: a function, or a row that has none.
 * @property {string} name
 * @property {string} [key] the function's key
 * @property {string} [module]
 * @property {string} [comm]
 * @property {number} [tid]
 * @property {string} [line] FILE:LINE, which the source view then opens at
 * @property {string} [subtree] the operand that focuses on this one place in the call tree
 * @property {State["transforms"]} [transforms] those of the graph that `subtree` comes from
 * @property {import("../ui/menu.js").Place} [at] where a key opens its menu
 *
 * @typedef {object} ViewContext What the page passes to a view.
 * @property {import("../net/api.js").Api} api the routes below this profile
 * @property {import("../net/api.js").Api} [server] the routes of the whole server; absent on a
 *   shared link, which can access only its own profiles
 * @property {import("../model/address.js").Address} address
 * @property {import("../model/summary.js").Summary} summary
 * @property {import("../model/palette.js").Palette} palette shared, so colours agree across views
 * @property {(changes: Partial<State>, gesture?: string) => void} update changes the state and
 *   the URL, and loads again. A burst of changes with the same `gesture`, such as typing, makes
 *   one load and one history entry.
 * @property {(changes: Partial<State>) => Record<string, string | ((event: MouseEvent) => void)>
 *   } linkTo the attributes of a link that does the same, or opens the result in a new tab
 * @property {(changes: Partial<State>) => void} remember notes in the URL what the view already
 *   shows, such as how far it is scrolled. It loads nothing, and adds no history entry.
 * @property {(text: string) => void} warn shows a line until the state next changes
 * @property {(target: Target, at: import("../ui/menu.js").Place) => void} openMenu `at` may be a
 *   contextmenu event, which then has no other effect
 */

/**
 * @template Data
 * @typedef {object} View What a view's `createView(context)` returns.
 * @property {HTMLElement} element in the page whenever the functions below are called
 * @property {(state: State) => void} syncState sets the controls, as soon as the state changes
 * @property {(state: State, signal: AbortSignal) => Promise<Data>} load fetches; paints nothing
 * @property {(state: State, data: Data) => void} show paints; never called for an outdated load
 * @property {(event: KeyboardEvent) => void} [onKey] a key that no field or control has used;
 *   the page's own keys follow unless it prevents the default
 * @property {() => Target | undefined} [target] what is selected; by default, state.function
 * @property {() => { name: string, selection: import("../net/api.js").Query } | undefined} [zoomed]
 *   the frame that fills the view, and the parameters of an export that has only its samples
 * @property {(state: State, key: string, target: Element) => unknown} [keysDependOn] the part of
 *   the state that decides what a key acts on. Until that part is painted, the key waits.
 * @property {KeyList} [keys] the view's shortcuts, for the list that "?" shows
 */

/**
 * @typedef {object} ViewEntry
 * @property {string} id the value of `view` in the URL
 * @property {string} title
 * @property {string} [short] the title on a phone
 * @property {boolean} [sampleless] it needs no overviews, and is shown without samples too
 * @property {{ createView: (context: ViewContext) => View<any> }} module
 */

/** The tabs, in order. @type {ViewEntry[]} */
export const VIEWS = [
  {
    id: "flame",
    title: "Flamegraph",
    short: "Flame",
    module: flame,
  },
  {
    id: "tree",
    title: "Call tree",
    short: "Tree",
    module: tree,
  },
  {
    id: "report",
    title: "Report",
    module: report,
  },
  {
    id: "callers",
    title: "Callers",
    module: callers,
  },
  {
    id: "source",
    title: "Source",
    module: source,
  },
  {
    id: "chart",
    title: "Flame chart",
    short: "Chart",
    module: chart,
  },
  {
    id: "heatmap",
    title: "Heatmap",
    short: "Heat",
    module: heatmap,
  },
  {
    id: "timechart",
    title: "Timechart",
    short: "Tracks",
    sampleless: true,
    module: timechart,
  },
  {
    id: "sched",
    title: "Latency",
    sampleless: true,
    module: sched,
  },
  {
    id: "diff",
    title: "Compare",
    short: "Diff",
    sampleless: true,
    module: diff,
  },
  {
    id: "processes",
    title: "Processes",
    short: "Procs",
    sampleless: true,
    module: processes,
  },
  {
    id: "wakers",
    title: "Wakers",
    sampleless: true,
    module: wakers,
  },
];

/** Views that stay under the header whatever the tab, as a timeline does. @type {ViewEntry[]} */
export const OVERVIEWS = [
  {
    id: "timeline",
    title: "Timeline",
    module: timeline,
  },
];
