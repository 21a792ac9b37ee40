// The call tree tab: its toolbar, and the fetching of rows as they are opened or scrolled to.

import { formatShare } from "../model/format.js";
import { endOfHotPath, Outline } from "../model/outline.js";
import { followFrames } from "../model/relocate.js";
import { isSome, nothingSelected } from "../model/sample_word.js";
import { CORRECTION, selectionOf, UNZOOMED } from "../model/state.js";
import { eventOf } from "../model/summary.js";
import { LIST_KEYS } from "../ui/cells.js";
import { segmented, splitControl } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { patternField, withSearch } from "../ui/flame_search.js";
import { OutlineList } from "../ui/outline_list.js";

/**
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../model/outline.js").OutlineReply} OutlineReply
 *
 * @typedef {object} Fetched
 * @property {Outline} outline
 * @property {import("../net/api.js").Query} query the query for its further rows
 * @property {string} subject differs for any other samples or shape
 * @property {string} revealed the row that was asked for, found or not
 * @property {string} searchError
 * @property {State} state
 * @property {boolean} isSameShape as the outline before it, so only its numbers may differ
 *
 * @typedef {{ fetched: Fetched, hotEnd?: Partial<State>, moved?: Partial<State> }} Data
 */

const PAGE = 200;
const LEVELS_OPEN_AT_FIRST = 20;
const ALL_LEVELS = 1_000_000;
/**
 * The maximum number of rows that stay open when the samples change. Their hashes must fit in a
 * URL.
 */
const MAX_KEPT_OPEN = 400;

/** @param {import("./index.js").ViewContext} context @returns {import("./index.js").View<Data>} */
export function createView(context) {
  const { api, palette, update, openMenu } = context;
  /** @type {Fetched | undefined} */
  let shown;
  /** The row whose hot path the next load opens. */
  let toFollow = "";
  /** Those of the rows on screen. @type {State["transforms"]} */
  let transforms = [];

  const list = new OutlineList({
    palette,
    onSelect({ hash, frame: { key } }) {
      toFollow = "";
      update({ selected: hash, ...(key && { function: key }) }, "select");
    },
    onOpen: ({ frame: { key } }) => key && update({ view: "callers", function: key }),
    onFollow({ hash }) {
      toFollow = hash;
      update({});
    },
    onMissing: (gesture) => update({}, gesture),
    onMenu: (target, at) => openMenu({ ...target, transforms }, at),
  });
  const direction = segmented("Direction", { down: "Top-down", up: "Bottom-up" }, (value) =>
    update({ inverted: value === "up", ...UNZOOMED }),
  );
  const split = splitControl(context.summary, (value) => update({ split: value, ...UNZOOMED }));
  const field = patternField(update);
  field.input.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Enter") list.stepToMatch(shiftKey ? -1 : 1);
  });
  const matched = el("span", { class: "flame-matched", role: "status", "aria-label": "Matches" });
  const search = el("div", { class: "flame-search" }, matched, field.element);
  const toolbar = el("div", { class: "toolbar" }, direction.element, split.element, search);

  /** @param {State} state */
  const shapeOf = (state) => ({
    ...selectionOf(state),
    inverted: state.inverted,
    split: state.split,
  });
  /** @param {State} state */
  const subjectOf = (state) =>
    JSON.stringify([
      shapeOf(state),
      state.search,
      state.regex,
      eventOf(context.summary, state.event),
    ]);

  /** @param {State} state @param {AbortSignal} signal @returns {Promise<Fetched>} */
  async function fetchFromRoot(state, signal) {
    const isAlike =
      shown?.query.inverted === state.inverted &&
      shown.query.split === state.split &&
      (shown.query.search ?? "") === state.search;
    const open = (isAlike && shown?.outline.openHashes(MAX_KEPT_OPEN)) || [];
    const isSameShape =
      isAlike && String(shown?.query.transforms) === String(shapeOf(state).transforms);
    const usual = state.inverted ? 0 : LEVELS_OPEN_AT_FIRST;
    const { reply, searchError } = await withSearch(state, async (search) => {
      const query = { ...shapeOf(state), ...search, limit: PAGE };
      const isSearch = search.search && !(state.inverted && state.split === "none");
      const follow = isSearch ? ALL_LEVELS : isSameShape ? 0 : usual;
      const rows = { open: open.join(","), reveal: state.selected, follow };
      /** @type {OutlineReply} */
      const rowsFromRoot = await api.json("tree", { ...query, ...rows }, signal);
      return { query, outline: new Outline(rowsFromRoot, state.inverted) };
    });
    return {
      ...reply,
      searchError,
      isSameShape,
      state,
      subject: subjectOf(state),
      revealed: state.selected,
    };
  }

  /**
   * Fetches the visible rows that the outline lacks. Returns false if the profile has changed.
   * @param {Fetched} fetched @param {AbortSignal} signal
   */
  async function fillGaps({ outline, query }, signal) {
    for (let gap = list.firstMissing(); gap; gap = list.firstMissing()) {
      const rows = { from: gap.parent.hash, offset: gap.rank - (gap.rank % PAGE) };
      const reply = await api.json("tree", { ...query, ...rows }, signal);
      signal.throwIfAborted();
      if (!outline.merge(reply) || !gap.parent.children.has(gap.rank)) return false;
    }
    return true;
  }

  /** Opens the hot path that the user asked for. @param {Fetched} fetched @param {AbortSignal} signal */
  async function followHotPath({ outline, query }, signal) {
    if (!toFollow || !outline.has(toFollow)) return undefined;
    const reply = await api.json("tree", { ...query, from: toFollow, follow: ALL_LEVELS }, signal);
    signal.throwIfAborted();
    // If the profile has grown, the rows do not merge, and selecting the end fetches them again.
    outline.merge(reply);
    return endOfHotPath(reply);
  }

  /**
   * The changes that keep the selection on its function, if a transform moved that.
   * @param {State} state @param {Outline} outline the new one @param {AbortSignal} signal
   */
  function followSelection(state, outline, signal) {
    const isLost = shown?.outline.has(state.selected) && !outline.has(state.selected);
    const lost = { selected: isLost && state.selected };
    return shown && followFrames(api, state, shown.state, lost, signal);
  }

  return {
    element: el("div", { class: "view" }, toolbar, list.element),

    syncState(state) {
      direction.set(state.inverted ? "up" : "down");
      split.set(state.split);
      field.syncState(state);
    },

    async load(state, signal) {
      const { selected } = state;
      const isAtHand = !selected || selected === shown?.revealed || shown?.outline.has(selected);
      const kept = isAtHand && shown?.subject === subjectOf(state) ? shown : undefined;
      const isWhole = kept && (!list.isShowing(kept.outline) || (await fillGaps(kept, signal)));
      const fetched = isWhole ? kept : await fetchFromRoot(state, signal);
      const moved = await followSelection(state, fetched.outline, signal);
      return { fetched, moved, hotEnd: await followHotPath(fetched, signal) };
    },

    show(state, { fetched, moved, hotEnd }) {
      shown = fetched;
      if (moved) {
        toFollow &&= moved.selected ?? "";
        return update(moved, CORRECTION);
      }
      toFollow = "";
      transforms = state.transforms;
      const { outline, searchError } = fetched;
      const { search, total } = outline;
      field.input.setAttribute("aria-invalid", String(Boolean(searchError)));
      matched.title = searchError;
      if (searchError) fill(matched, el("span", { class: "danger" }, searchError));
      else if (!search || !isSome(search)) fill(matched, search ? "No matches" : "");
      else fill(matched, el("b", {}, formatShare(search.weight / total.weight)), " matched");

      const among = state.inverted ? "running function" : "function";
      const ifEmpty = isSome(total) ? `No ${among} matches “${state.search}”.` : nothingSelected();
      list.show(outline, { selected: state.selected, keepsPlace: fetched.isSameShape, ifEmpty });
      if (hotEnd) update(hotEnd);
    },

    target() {
      const target = list.target();
      return target && { ...target, transforms };
    },

    keysDependOn: ({ search, regex }) => [search, regex],
    keys: [
      ...LIST_KEYS,
      ["→ ←", "Open or close; then go to a child or the parent"],
      ["e *", "Open the hot path and go to its end"],
      ["n N", "Next and previous match"],
    ],

    onKey({ key }) {
      if (key === "n" || key === "N") list.stepToMatch(key === "n" ? 1 : -1);
    },
  };
}
