// A container that shows one view at a time, and creates each on first use.
import { ApiError, UNREACHABLE } from "../net/api.js";
import { fill, loadStylesheet } from "../ui/dom.js";

/**
 * @typedef {import("../views/index.js").ViewEntry} ViewEntry
 * @typedef {import("../views/index.js").View<unknown>} View
 */

/** @param {ViewEntry} entry */
const filesOf = (entry) => Promise.all([entry.module(), ...entry.stylesheets.map(loadStylesheet)]);

/**
 * Prefetches a view's files. A failure is reported when the view is created.
 * @param {ViewEntry} entry
 */
export const preloadView = (entry) => filesOf(entry).catch(() => {});

/** @param {HTMLElement} element @param {import("../views/index.js").ViewContext} context */
export function createViewHost(element, context) {
  /** @type {Map<ViewEntry, View>} */
  const made = new Map();

  /** @param {ViewEntry} entry */
  async function viewOf(entry) {
    const [module] = await filesOf(entry).catch((error) => {
      throw error instanceof SyntaxError ? error : new ApiError(UNREACHABLE, String(error));
    });
    const view = made.get(entry) ?? module.createView(context);
    made.set(entry, view);
    return view;
  }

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
      const view = await viewOf(entry);
      signal.throwIfAborted();
      if (view.element.parentNode !== element) fill(element, view.element);
      view.syncState(state);
      const data = await view.load(state, signal);
      return () => view.show(state, data);
    },
  };
}
