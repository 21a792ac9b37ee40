// A container that shows one view at a time, and creates each on first use.
import { fill } from "../ui/dom.js";

/**
 * @typedef {import("../views/index.js").ViewEntry} ViewEntry
 * @typedef {import("../views/index.js").View<unknown>} View
 */

/** @param {HTMLElement} element @param {import("../views/index.js").ViewContext} context */
export function createViewHost(element, context) {
  /** @type {Map<ViewEntry, View>} */
  const made = new Map();

  return {
    element,

    /** The view on screen, if any. */
    shown: () => [...made.values()].find((view) => view.element.parentNode === element),

    /**
     * Returns the function that paints, for the caller to use if the state is still the same.
     * @param {ViewEntry} entry @param {import("../model/state.js").State} state
     * @param {AbortSignal} signal
     */
    async load(entry, state, signal) {
      const view = made.get(entry) ?? entry.module.createView(context);
      made.set(entry, view);
      if (view.element.parentNode !== element) fill(element, view.element);
      view.syncState(state);
      const data = await view.load(state, signal);
      return () => view.show(state, data);
    },
  };
}
