// Keeps the state and the address bar in sync.
import { CORRECTION, queryFromState, stateFromQuery, withChanges } from "../model/state.js";

/** @typedef {import("../model/state.js").State} State */

const GESTURE_PAUSE_MS = 100;

/**
 * @template S
 * @typedef {object} Listeners
 * @property {(state: S, rejected: string[], gesture?: string) => void} onChange called immediately
 *   on each change
 * @property {(state: S) => void} onSettle called next, or when a gesture pauses
 */

/**
 * @template {object} S
 * @param {object} form how the state is written as a query string, and changed
 * @param {(query: string) => { state: S, rejected: string[] }} form.read
 * @param {(state: S) => string} form.print
 * @param {(state: S, changes: Partial<S>) => S} form.change
 * @param {Listeners<S>} listeners
 */
export function createUrlStore(form, { onChange, onSettle }) {
  let { state } = form.read("");
  let timer = 0;
  /** The gesture that made the newest entry of the history. @type {string | undefined} */
  let lastGesture;
  /** The timer is for a gesture to settle, or for `remember` to write the URL. */
  let awaited = "";

  /** @param {Partial<S>} changes */
  const hrefOf = (changes) => location.pathname + form.print(form.change(state, changes));

  /** @param {string} [gesture] */
  function settle(gesture) {
    awaited = "";
    const href = hrefOf({});
    if (href !== location.pathname + location.search) {
      const amends = gesture === CORRECTION || (gesture && gesture === lastGesture);
      if (amends) history.replaceState(null, "", href);
      else history.pushState(null, "", href);
      lastGesture = gesture;
    }
    onSettle(state);
  }

  /** @param {Partial<S>} changes @param {string} [gesture] */
  function update(changes, gesture) {
    clearTimeout(timer);
    if (awaited === "url") amendUrl();
    awaited = "gesture";
    state = form.change(state, changes);
    onChange(state, [], gesture);
    if (gesture && gesture !== CORRECTION) timer = setTimeout(settle, GESTURE_PAUSE_MS, gesture);
    else settle(gesture);
  }

  function amendUrl() {
    awaited = "";
    history.replaceState(null, "", hrefOf({}));
  }

  /**
   * Changes the state in place, because work that is under way takes another object to mean that a
   * new load has replaced it. Browsers limit how often the URL may change, so that waits for a pause.
   * @param {Partial<S>} changes
   */
  function remember(changes) {
    Object.assign(state, form.change(state, changes));
    if (awaited === "gesture") return;
    clearTimeout(timer);
    awaited = "url";
    timer = setTimeout(amendUrl, GESTURE_PAUSE_MS);
  }

  function readUrl() {
    clearTimeout(timer);
    awaited = "";
    lastGesture = undefined;
    const read = form.read(location.search);
    state = read.state;
    history.replaceState(null, "", hrefOf({}) + location.hash);
    onChange(state, read.rejected);
    onSettle(state);
  }

  return {
    current: () => state,
    update,
    remember,
    start() {
      addEventListener("popstate", readUrl);
      readUrl();
    },
    /** @param {Partial<S>} changes */
    linkTo: (changes) => ({
      href: hrefOf(changes),
      onclick(/** @type {MouseEvent} */ event) {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        update(changes);
      },
    }),
  };
}

/**
 * The store of a profile's page.
 * @param {Parameters<typeof stateFromQuery>[1]} choices @param {Listeners<State>} listeners
 */
export function createStore(choices, listeners) {
  const read = (/** @type {string} */ query) => stateFromQuery(query, choices);
  return createUrlStore({ read, print: queryFromState, change: withChanges }, listeners);
}
