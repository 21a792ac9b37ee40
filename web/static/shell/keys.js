// The keys that work in every view, and the list of all keys that "?" shows.
import { toggled } from "../model/transforms.js";
import { openDialog } from "../ui/dialog.js";
import { el, isTyping } from "../ui/dom.js";
import { VIEWS } from "../views/index.js";
import { ACTIONS } from "./actions.js";
import { SWITCHES } from "./transform_bar.js";

/**
 * @typedef {import("../views/index.js").KeyList} KeyList
 * @typedef {{ title: string, view: import("../views/index.js").View<unknown> | undefined }} Shown
 */

/** @type {KeyList} */
const PAGE_KEYS = [
  ["1 – 9 0", "Go to a tab"],
  ["/", "Search"],
  ["↓", "From a tab or the search, go into the view"],
  ...SWITCHES.map(({ key, title }) => /** @type {[string, string]} */ ([key, title])),
  ["u", "Undo the last transform"],
  ["U", "Undo all transforms"],
  ["?", "This list"],
];

/** @type {KeyList} */
const FUNCTION_KEYS = [
  ["Enter .", "Open its menu"],
  ...ACTIONS.flat().map(({ key, title }) => /** @type {[string, string]} */ ([key, title])),
];

/** @param {string} title @param {KeyList} keys */
export function keySection(title, keys) {
  const rows = keys.flatMap(([names, effect]) => [
    el("dt", {}, ...names.split(" ").map((name) => (name === "–" ? name : el("kbd", {}, name)))),
    el("dd", {}, effect),
  ]);
  return el("section", {}, el("h3", {}, title), el("dl", {}, ...rows));
}

/** @param {import("../ui/dom.js").Child[]} sections */
export function showKeyLists(sections) {
  const dialog = openDialog("Keys", "keys", ...sections);
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  dialog.addEventListener("keydown", ({ key }) => key === "?" && dialog.close());
  return dialog;
}

/** @param {Shown[]} shown */
export const showKeys = (shown) =>
  showKeyLists([
    ...shown.map(({ title, view }) => view?.keys && keySection(title, view.keys)),
    keySection("The selected function", FUNCTION_KEYS),
    keySection("Everywhere", PAGE_KEYS),
  ]);

/**
 * @param {object} page
 * @param {ReturnType<typeof import("./store.js").createStore>} page.store
 * @param {ReturnType<typeof import("./actions.js").createActions>} page.actions
 * @param {import("./transform_editor.js").EditTransforms} page.editTransforms
 * @param {() => Shown[]} page.shown the main view, then the overviews
 */
export function listenForKeys({ store, actions, editTransforms, shown }) {
  /** What a key does, if anything. @param {KeyboardEvent} event */
  function effectOf({ key, target }) {
    const { view } = shown()[0];
    const field = view?.element.querySelector("input[type=search]");
    const tab = /^\d$/.test(key) && VIEWS[(Number(key) || 10) - 1];
    const flag = SWITCHES.find((each) => each.key === key);
    const isControl = target instanceof Element && target.closest("a, button, summary");
    if (key === "?") return () => showKeys(shown());
    if (key === "/" && field instanceof HTMLInputElement) {
      return () => {
        field.focus();
        field.select();
      };
    }
    if (tab) return () => store.update({ view: tab.id });
    if (flag) return () => editTransforms((all) => toggled(all, { kind: flag.kind, operand: "" }));
    if (key === "u") return () => editTransforms((all) => all.slice(0, -1));
    if (key === "U") return () => editTransforms(() => []);
    const opensMenu = key === "." || (key === "Enter" && !isControl);
    const isAction = ACTIONS.flat().some((action) => action.key === key);
    return opensMenu || isAction ? () => actions.press(key, view) : undefined;
  }

  /**
   * The Down key moves into the view from its search field, from its tab, or if nothing has the
   * focus.
   * @param {KeyboardEvent} event
   */
  function enterView(event) {
    const { target, key } = event;
    const element = shown()[0].view?.element;
    const isAbove =
      target instanceof Element && target.matches("body, .tabs a, main input[type=search]");
    const widget =
      key === "ArrowDown" && isAbove && element?.querySelector('[tabindex="0"]:not([role=slider])');
    if (!(widget instanceof HTMLElement)) return;
    event.preventDefault();
    widget.focus({ preventScroll: true });
    widget.dispatchEvent(new KeyboardEvent("keydown", { key }));
  }

  addEventListener("keydown", (event) => {
    if (!event.defaultPrevented) enterView(event);
    if (event.defaultPrevented || isTyping(event)) return;
    shown()[0].view?.onKey?.(event);
    const effect = event.defaultPrevented ? undefined : effectOf(event);
    if (!effect) return;
    event.preventDefault();
    // A key that is held down would stack the same transform again and again.
    if (!event.repeat) effect();
  });
}
