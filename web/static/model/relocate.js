// Finds frames again after the transforms have changed. A frame's hash depends on its whole path,
// so the server looks for it by its samples.
import { selectionOf } from "./state.js";
import { printTransform, transformParameters } from "./transforms.js";

/**
 * @typedef {import("./state.js").State} State
 * @typedef {State["transforms"]} Transforms
 * @typedef {{ json: (path: string, query: any, signal?: AbortSignal) => Promise<any> }} Api
 * @typedef {{ hash: string, same_function: boolean, has_samples: boolean }} RelocateReply
 */

/** @param {Transforms} a @param {Transforms} b */
export const isSameList = (a, b) =>
  a.length === b.length && a.every((each, at) => printTransform(each) === printTransform(b[at]));

/**
 * @param {Api} api @param {State} state
 * @param {string} frame a hash @param {Transforms} old under which the frame had that hash
 * @param {AbortSignal} [signal] @returns {Promise<RelocateReply>}
 */
export function relocate(api, state, frame, old, signal) {
  const { inverted, split } = state;
  const olds = transformParameters(old).map(([name, value]) => [`old-${name}`, value]);
  return api.json("relocate", { ...selectionOf(state), inverted, split, frame, olds }, signal);
}

/**
 * Returns the changes that keep the zoom and the selection on their frames, or undefined if there
 * are none. The zoom falls back to a caller. The selection never moves to another function: it
 * keeps a hash that selects nothing, until an undo brings the frame back.
 * @param {Api} api @param {State} state @param {State} shown that of the graph on screen
 * @param {Partial<Record<"zoom" | "selected", string | false>>} lost hashes that only that graph has
 * @param {AbortSignal} signal @returns {Promise<Partial<State> | undefined>}
 */
export async function followFrames(api, state, shown, lost, signal) {
  const isAlike = shown.inverted === state.inverted && shown.split === state.split;
  if (!isAlike || isSameList(shown.transforms, state.transforms)) return undefined;
  const [zoomed, chosen] = await Promise.all(
    [lost.zoom, lost.selected].map((hash) =>
      hash ? relocate(api, state, hash, shown.transforms, signal) : undefined,
    ),
  );
  const zoom = zoomed?.has_samples ? zoomed.hash : state.zoom;
  const selected = chosen?.same_function ? chosen.hash : state.selected;
  return zoom === state.zoom && selected === state.selected ? undefined : { zoom, selected };
}
