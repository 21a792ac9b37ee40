// Keys that are pressed ahead of the server wait for its reply. Otherwise Enter, right after typing
// a search, would act on the rows from before the search.
import { isTyping } from "../ui/dom.js";
import { isLoading } from "./ready.js";
import { SWITCHES } from "./transform_bar.js";

/**
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../views/index.js").View<unknown>} View
 */

const VIEW_KEYS = /^(?:[^/?]|Arrow\w+|Page\w+|Home|End|Enter|Backspace)$/;

/** These need nothing from the view, and are the way out of a slow one. @param {string} key */
const isPageKey = (key) => /^[\duU]$/.test(key) || SWITCHES.some((each) => each.key === key);

/** The browser's own effect of a key, such as typing, cannot be replayed. @param {KeyboardEvent} event */
function canWait(event) {
  const { key, target } = event;
  if (!(target instanceof Element) || event.isComposing || !VIEW_KEYS.test(key)) return false;
  if (!target.matches("body, .tabs a, main *, .overview *")) return false;
  if (target.matches("input[type=search]")) return key === "Enter";
  const pressesControl = (key === "Enter" || key === " ") && target.closest("a, button, summary");
  return !pressesControl && !isTyping(event);
}

/**
 * @param {() => State} currentState
 * @param {() => (View | undefined)[]} shownViews the main view, then the overviews
 */
export function holdKeys(currentState, shownViews) {
  /** @type {State | undefined} */
  let painted;
  /** @type {{ event: KeyboardEvent, target: Element }[]} */
  let held = [];
  let isReplaying = false;

  /** @param {(typeof held)[number]} press */
  function isAhead({ event, target }) {
    const views = shownViews();
    const view = views.find((each) => each?.element.contains(target)) ?? views[0];
    if (!view?.keysDependOn || !isLoading() || isPageKey(event.key)) return false;
    if (painted?.view !== currentState().view) return true;
    /** @param {State} state */
    const basis = (state) => JSON.stringify(view.keysDependOn?.(state, event.key, target));
    return basis(painted) !== basis(currentState());
  }

  /** @param {KeyboardEvent} event */
  function hold(event) {
    if (isReplaying) return;
    if (event.key === "Escape" || !isLoading()) held = [];
    if (!canWait(event)) return;
    const press = { event, target: /** @type {Element} */ (event.target) };
    if (held.length === 0 && !isAhead(press)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    // A key that is held down must stop when it is released.
    if (!event.repeat) held.push(press);
  }

  /** @param {(typeof held)[number]} press */
  function replay({ event: { key, shiftKey, bubbles }, target }) {
    const focused = document.activeElement;
    isReplaying = true;
    target.dispatchEvent(
      new KeyboardEvent("keydown", { key, shiftKey, bubbles, cancelable: true }),
    );
    isReplaying = false;
    // The keys after it go where it has moved the focus.
    const next = document.activeElement ?? document.body;
    if (next !== focused) held = held.map(({ event }) => ({ event, target: next }));
  }

  addEventListener("keydown", hold, true);
  // The user has moved on, so the keys would act on something that they were not meant for.
  for (const type of ["input", "pointerdown", "popstate"]) {
    addEventListener(type, () => held.splice(0), true);
  }

  /** Call it when a state has been painted. @param {State} state */
  return (state) => {
    painted = state;
    while (held.length > 0 && !isAhead(held[0])) replay(held.splice(0, 1)[0]);
  };
}
