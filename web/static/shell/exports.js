// The menu that takes a profile to other tools.
import { selectionOf } from "../model/state.js";
import { fileStemOf } from "../model/summary.js";
import { openInFirefoxProfiler } from "../net/firefox.js";
import { dropdown } from "../ui/controls.js";
import { el, saveFile } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { explain } from "./failure.js";

const FORMATS = [
  { id: "folded", title: "folded stacks", ending: ".folded" },
  { id: "speedscope", title: "for speedscope", ending: ".speedscope.json" },
  { id: "firefox", title: "for Firefox Profiler", ending: ".json.gz" },
];

/**
 * @param {import("../views/index.js").ViewContext} context
 * @param {() => import("../model/state.js").State} currentState
 */
export function exportMenu({ api, summary, warn }, currentState) {
  const stem = fileStemOf(summary);
  /** @param {string} format */
  const fetchExport = (format) => api.blob(`export/${format}`, selectionOf(currentState()));

  /**
   * @param {import("../ui/icons.js").IconName} symbol @param {string} text @param {string} note
   * @param {() => Promise<void>} action
   */
  function item(symbol, text, note, action) {
    async function onclick() {
      menu.setAttribute("aria-busy", "true");
      await action().catch((error) => warn(`The export failed. ${explain(error)}`));
      menu.removeAttribute("aria-busy");
    }
    const aside = el("span", { class: "soft", "aria-hidden": "true" }, note);
    return el("button", { class: "menu-item", onclick }, icon(symbol), text, aside);
  }

  const menu = dropdown(
    "download",
    "Export",
    el("p", { class: "menu-note" }, "The selected samples, with the transforms in force."),
    el("hr"),
    ...FORMATS.map(({ id, title, ending }) =>
      item("download", `Download ${title}`, ending, async () => {
        saveFile(await fetchExport(id), stem + ending);
      }),
    ),
    el("hr"),
    item("external", "Open in Firefox Profiler", "", () =>
      openInFirefoxProfiler(() => fetchExport("firefox")),
    ),
  );
  return menu;
}
