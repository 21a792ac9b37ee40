// The search for functions in a graph, with its matched share and the steps from match to match.

import { formatShare } from "../model/format.js";
import { isSome, weightAndCount } from "../model/sample_word.js";
import { ApiError } from "../net/api.js";
import { iconButton, searchField, toggle } from "./controls.js";
import { el, fill } from "./dom.js";

/**
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../model/flame_tree.js").FlameTree} FlameTree
 * @typedef {(changes: Partial<State>, gesture?: string) => void} Update
 */

/** The field for state.search, with its switch for state.regex. @param {Update} update */
export function patternField(update) {
  const about = { class: "quiet", title: "Regular expression", "aria-label": "Regular expression" };
  const regex = toggle(".*", (on) => update({ regex: on }), about);
  /** @param {string} search */
  const onInput = (search) => update({ search }, "search");
  const field = searchField("Search functions", onInput, regex.element);
  return {
    ...field,
    /** @param {State} state */
    syncState(state) {
      field.set(state.search);
      regex.set(state.regex);
    },
  };
}

/**
 * Fetches with the state's search. A pattern is often invalid while it is being typed, so this then
 * fetches without it, to keep the graph on screen.
 * @template Reply
 * @param {State} state @param {(search: import("../net/api.js").Query) => Promise<Reply>} fetch
 */
export async function withSearch({ search, regex }, fetch) {
  try {
    return { reply: await fetch({ search, regex: regex && search !== "" }), searchError: "" };
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 400 && search)) throw error;
    return { reply: await fetch({}), searchError: error.message };
  }
}

/** How much of a graph matches. @param {FlameTree} tree */
function matchedOf({ reply: { search, total, event } }) {
  if (!search || !isSome(search)) return undefined;
  return {
    share: formatShare(search.weight / total.weight),
    title: weightAndCount(search, event.unit),
  };
}

/** @param {Update} update @param {{ select: (box: number) => void }} graph */
export function createSearch(update, graph) {
  /** @type {number[]} */
  let matches = [];
  let current = -1;
  /** @param {number} by */
  function step(by) {
    if (matches.length === 0) return;
    current = (Math.max(current, by < 0 ? 0 : -1) + by + matches.length) % matches.length;
    graph.select(matches[current]);
  }

  const field = patternField(update);
  field.input.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Enter") step(shiftKey ? -1 : 1);
  });
  const result = el("span", { class: "flame-matched", role: "status", "aria-label": "Matches" });
  const previous = iconButton("up", "Previous match", () => step(-1));
  const next = iconButton("down", "Next match", () => step(1));

  return {
    element: el("div", { class: "flame-search" }, result, field.element, previous, next),
    step,
    syncState: field.syncState,
    /** @param {FlameTree} tree @param {State} state @param {string} error */
    show(tree, { window, selected }, error, matched = matchedOf(tree)) {
      const { search } = tree.reply;
      matches = search ? tree.matchesIn(tree.spanOf(window)) : [];
      current = matches.findIndex((box) => tree.key[box] === selected);
      previous.disabled = next.disabled = matches.length === 0;
      field.input.setAttribute("aria-invalid", String(Boolean(error)));
      result.title = error;
      if (error) fill(result, el("span", { class: "danger" }, error));
      else if (!matched) fill(result, search ? "No matches" : "");
      else {
        const drawn = matches.filter((box) => !tree.isRun(box)).length;
        const place = current >= 0 && current < drawn ? `${current + 1} of ` : "";
        const hidden = drawn < matches.length ? ", more too thin to draw" : "";
        const share = el("b", {}, matched.share);
        fill(result, share, ` matched · ${place}${drawn} in view${hidden}`);
        result.title = matched.title;
      }
    },
  };
}
