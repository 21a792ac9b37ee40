// The Export menu.

import { selectionOf } from "../model/state.js";
import { fileStemOf } from "../model/summary.js";
import { errorText } from "../net/api.js";
import { openInFirefoxProfiler } from "../net/firefox.js";
import { dropdown } from "../ui/controls.js";
import { el, saveFile } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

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
 */
export function exportMenu({ api, summary, warn }, currentState) {
  /** @param {string} format @param {Query} [more] */
  const fetchExport = (format, more) =>
    api.blob(`export/${format}`, { ...selectionOf(currentState()), ...more });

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
    el("p", { class: "menu-note" }, "What is selected, with the active transforms."),
    el("hr"),
    ...FORMATS.flatMap((group) => [
      ...group.map(({ id, title, ending, query }) =>
        item("download", `Download ${title}`, ending.replace(".export", ""), async () => {
          saveFile(await fetchExport(id, query?.(currentState())), fileStemOf(summary) + ending);
        }),
      ),
      el("hr"),
    ]),
    item("external", "Open in Firefox Profiler", "", () =>
      openInFirefoxProfiler(() => fetchExport("firefox")),
    ),
  );
  return menu;
}
