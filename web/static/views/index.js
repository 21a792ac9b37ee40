// The table of views, and the interface between a view and the page around it.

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
 * @property {string} [subtree] the operand that focuses on this one place in the call tree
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
 * @property {KeyList} [keys] the view's shortcuts, for the list that "?" shows
 */

/**
 * @typedef {object} ViewEntry
 * @property {string} id the value of `view` in the URL
 * @property {string} title
 * @property {string} [short] the title on a phone
 * @property {boolean} [sampleless] it needs no overviews, and is shown without samples too
 * @property {() => Promise<{ createView: (context: ViewContext) => View<any> }>} module
 * @property {string[]} stylesheets below static/; like the module, fetched on first use
 */

/** The tabs, in order. @type {ViewEntry[]} */
export const VIEWS = [
  {
    id: "flame",
    title: "Flamegraph",
    short: "Flame",
    module: () => import("./flame.js"),
    stylesheets: ["views/flame.css", "ui/flamegraph.css"],
  },
  {
    id: "tree",
    title: "Call tree",
    short: "Tree",
    module: () => import("./tree.js"),
    stylesheets: ["views/flame.css", "ui/tables.css", "views/tree.css"],
  },
  {
    id: "report",
    title: "Report",
    module: () => import("./report.js"),
    stylesheets: ["ui/tables.css", "views/report.css"],
  },
  {
    id: "callers",
    title: "Callers",
    module: () => import("./callers.js"),
    stylesheets: [
      "ui/tables.css",
      "ui/function_picker.css",
      "ui/flamegraph.css",
      "views/callers.css",
    ],
  },
  {
    id: "source",
    title: "Source",
    module: () => import("./source/source.js"),
    stylesheets: ["ui/tables.css", "ui/function_picker.css", "views/source/source.css"],
  },
  {
    id: "chart",
    title: "Flame chart",
    short: "Chart",
    module: () => import("./time/chart.js"),
    stylesheets: ["views/flame.css", "ui/flamegraph.css", "views/time/chart.css"],
  },
  {
    id: "heatmap",
    title: "Heatmap",
    short: "Heat",
    module: () => import("./time/heatmap.js"),
    stylesheets: [
      "views/flame.css",
      "ui/flamegraph.css",
      "ui/heatmap.css",
      "views/time/heatmap.css",
    ],
  },
  {
    id: "timechart",
    title: "Timechart",
    short: "Tracks",
    sampleless: true,
    module: () => import("./timechart/timechart.js"),
    stylesheets: ["ui/time_range.css", "ui/selection_chips.css", "views/timechart/timechart.css"],
  },
  {
    id: "sched",
    title: "Latency",
    sampleless: true,
    module: () => import("./sched.js"),
    stylesheets: ["ui/tables.css", "ui/selection_chips.css", "views/sched.css"],
  },
  {
    id: "diff",
    title: "Compare",
    short: "Diff",
    sampleless: true,
    module: () => import("./diff/diff.js"),
    stylesheets: [
      "views/flame.css",
      "ui/flamegraph.css",
      "ui/tables.css",
      "ui/time_range.css",
      "ui/selection_chips.css",
      "views/diff/diff.css",
      "views/diff/verdict.css",
      "views/diff/changed_source.css",
    ],
  },
];

/** Views that stay under the header whatever the tab, as a timeline does. @type {ViewEntry[]} */
export const OVERVIEWS = [
  {
    id: "timeline",
    title: "Timeline",
    module: () => import("./time/timeline.js"),
    stylesheets: ["views/time/timeline.css", "ui/time_range.css"],
  },
];
