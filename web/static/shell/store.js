// Keeps the state and the address bar in step.
import { CORRECTION, queryFromState, stateFromQuery, withChanges } from "../model/state.js";

/** @typedef {import("../model/state.js").State} State */

const GESTURE_PAUSE_MS = 100;

/**
 * @param {Parameters<typeof stateFromQuery>[1]} choices
 * @param {object} listeners
 * @param {(state: State, rejected: string[]) => void} listeners.onChange at once, on each change
 * @param {(state: State) => void} listeners.onSettle then, or when a gesture pauses
 */
export function createStore(choices, { onChange, onSettle }) {
  let { state } = stateFromQuery("");
  let timer = 0;
  /** The gesture that made the newest entry of the history. @type {string | undefined} */
  let lastGesture;

  /** @param {Partial<State>} changes */
  const hrefOf = (changes) => location.pathname + queryFromState(withChanges(state, changes));

  /** @param {string} [gesture] */
  function settle(gesture) {
    const href = hrefOf({});
    if (href !== location.pathname + location.search) {
      const amends = gesture === CORRECTION || (gesture && gesture === lastGesture);
      if (amends) history.replaceState(null, "", href);
      else history.pushState(null, "", href);
      lastGesture = gesture;
    }
    onSettle(state);
  }

  /** @param {Partial<State>} changes @param {string} [gesture] */
  function update(changes, gesture) {
    clearTimeout(timer);
    state = withChanges(state, changes);
    onChange(state, []);
    if (gesture && gesture !== CORRECTION) timer = setTimeout(settle, GESTURE_PAUSE_MS, gesture);
    else settle(gesture);
  }

  function readUrl() {
    clearTimeout(timer);
    lastGesture = undefined;
    const read = stateFromQuery(location.search, choices);
    state = read.state;
    history.replaceState(null, "", hrefOf({}) + location.hash);
    onChange(state, read.rejected);
    onSettle(state);
  }

  return {
    current: () => state,
    update,
    start() {
      addEventListener("popstate", readUrl);
      readUrl();
    },
    /** @param {Partial<State>} changes */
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
