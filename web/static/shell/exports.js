// The Export menu.

import { shortName } from "../model/names.js";
import { isSome } from "../model/sample_word.js";
import { selectionOf } from "../model/state.js";
import { fileStemOf } from "../model/summary.js";
import { errorText } from "../net/api.js";
import { openInFirefoxProfiler } from "../net/firefox.js";
import { dropdown } from "../ui/controls.js";
import { el, fill, saveFile } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { whenLoaded } from "./ready.js";

/**
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../net/api.js").Query} Query
 */

/** In groups. @type {{ id: string, title: string, ending: string, query?: (state: State) => Query }[][]} */
const FORMATS = [
  [
    {
      id: "svg",
      title: "a flamegraph",
      ending: ".svg",
      query: ({ inverted, split }) => ({ inverted, split }),
    },
    { id: "hearth", title: "as a profile", ending: ".export.hearth" },
    {
      id: "hearth",
      title: "without source or code",
      ending: ".export.hearth",
      query: () => ({ "no-source": true, "no-code": true }),
    },
  ],
  [
    { id: "folded", title: "folded stacks", ending: ".folded" },
    { id: "speedscope", title: "for speedscope", ending: ".speedscope.json" },
    { id: "firefox", title: "for Firefox Profiler", ending: ".json.gz" },
    { id: "pprof", title: "for pprof", ending: ".pb.gz" },
    { id: "trace", title: "for Perfetto", ending: ".trace.json" },
    { id: "llvm", title: "for clang's PGO", ending: ".prof" },
  ],
];

/**
 * @param {import("../views/index.js").ViewContext} context
 * @param {() => State} currentState
 * @param {() => import("../views/index.js").View<unknown> | undefined} shownView
 */
export function exportMenu({ api, summary, warn }, currentState, shownView) {
  /** @param {string} format @param {(state: State) => Query} [more] */
  async function fetchExport(format, more) {
    // Until then the view may not know of a zoom that the user has asked for.
    await whenLoaded();
    const state = currentState();
    const selection = shownView()?.zoomed?.()?.selection ?? selectionOf(state);
    // A profile that has only counters is still worth keeping.
    const nonempty = format !== "hearth" || summary.events.some(isSome);
    return api.blob(`export/${format}`, { ...selection, nonempty, ...more?.(state) });
  }

  const scope = el("p", { class: "menu-note" });
  async function describeScope() {
    await whenLoaded();
    const zoomed = shownView()?.zoomed?.();
    const what = zoomed
      ? ["Only the zoomed frame, ", el("b", {}, shortName(zoomed.name, 40)), ", with"]
      : ["What the timeline and filters select, with"];
    fill(scope, ...what, " the active transforms.");
  }

  /**
   * @param {import("../ui/icons.js").IconName} symbol @param {string} text @param {string} note
   * @param {() => Promise<void>} action
   */
  function item(symbol, text, note, action) {
    async function onclick() {
      menu.setAttribute("aria-busy", "true");
      await action().catch((error) => warn(`The export failed. ${errorText(error)}`));
      menu.removeAttribute("aria-busy");
    }
    const aside = el("span", { class: "soft", "aria-hidden": "true" }, note);
    return el("button", { class: "menu-item", onclick }, icon(symbol), text, aside);
  }

  const menu = dropdown(
    "download",
    "Export",
    scope,
    el("hr"),
    ...FORMATS.flatMap((group) => [
      ...group.map(({ id, title, ending, query }) =>
        item("download", `Download ${title}`, ending.replace(".export", ""), async () => {
          saveFile(await fetchExport(id, query), fileStemOf(summary) + ending);
        }),
      ),
      el("hr"),
    ]),
    item("external", "Open in Firefox Profiler", "", () =>
      openInFirefoxProfiler(() => fetchExport("firefox")),
    ),
  );
  menu.addEventListener("open", describeScope);
  return menu;
}
