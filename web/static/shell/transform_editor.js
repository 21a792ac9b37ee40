// Every change to the list of transforms goes through here. A subtree is named by its path under
// the transforms before it, so it needs a new name when those change.
import { isSameList, relocate } from "../model/relocate.js";
import { transformed } from "../model/state.js";
import { NOTHING_SELECTED } from "../model/time_state.js";
import { errorText } from "../net/api.js";
import { setStatus } from "./ready.js";

/**
 * @typedef {import("../model/state.js").State} State
 * @typedef {State["transforms"]} Transforms
 * @typedef {ReturnType<typeof createTransformEditor>} EditTransforms
 */

/** The transforms that shape the stacks for one of a list. @param {Transforms} list @param {number} at */
const contextAt = (list, at) =>
  list.filter(({ kind }, index) => index < at || kind === "show-interpreter");

/**
 * @param {Pick<import("../views/index.js").ViewContext, "api" | "update" | "warn">} context
 * @param {() => State} currentState
 */
export function createTransformEditor({ api, update, warn }, currentState) {
  /** The context in which each subtree's name is valid. @type {WeakMap<object, Transforms>} */
  const origins = new WeakMap();
  /** An edit that waits for the server. @type {{ from: Transforms, to: Transforms } | undefined} */
  let pending;

  /** @param {Transforms} list @param {Transforms} [shown] the context of new subtrees */
  function noteOrigins(list, shown) {
    list.forEach((each, at) => {
      if (each.kind === "subtree" && each.operand.startsWith("@") && !origins.has(each))
        origins.set(each, shown ?? contextAt(list, at));
    });
  }

  /** Returns the origin of a subtree that needs a new name. @param {Transforms} list @param {number} at */
  function outdatedOrigin(list, at) {
    const origin = origins.get(list[at]);
    return origin && !isSameList(origin, contextAt(list, at)) ? origin : undefined;
  }

  /** Leaves out a subtree whose frame is gone. @param {State} state @param {Transforms} wanted */
  async function renameSubtrees(state, wanted) {
    const list = [...wanted];
    for (let at = 0; at < list.length; at++) {
      const origin = outdatedOrigin(list, at);
      if (!origin) continue;
      const hash = list[at].operand.slice(1);
      /** @type {State} */
      const graph = { ...state, transforms: contextAt(list, at), inverted: false, split: "none" };
      let found = await relocate(api, graph, hash, origin);
      if (!found.has_samples) {
        const unfiltered = { ...graph, ...NOTHING_SELECTED, comm: "", label: [] };
        found = await relocate(api, unfiltered, hash, origin);
      }
      if (found.same_function) list[at] = { kind: "subtree", operand: `@${found.hash}` };
      else list.splice(at--, 1);
    }
    return list;
  }

  /**
   * The URL never has an outdated name, so an edit that outdates one waits for the server. Further
   * edits build on it meanwhile.
   * @param {(transforms: Transforms) => Transforms} change
   * @param {Transforms} [shown] those of the graph in which the user picked a new subtree
   */
  return async function editTransforms(change, shown) {
    const state = currentState();
    const from = state.transforms;
    noteOrigins(from);
    const to = change(pending?.from === from ? pending.to : from);
    noteOrigins(to, shown);
    pending = undefined;
    if (!to.some((_, at) => outdatedOrigin(to, at))) return update(transformed(state, to));

    const edit = { from, to };
    const isWanted = () => pending === edit && currentState().transforms === from;
    pending = edit;
    setStatus("loading");
    try {
      const renamed = await renameSubtrees(state, to);
      if (!isWanted()) return;
      update(transformed(currentState(), renamed));
      if (renamed.length < to.length)
        warn(
          "The frame of a focused subtree is no longer in the graph, so that focus was removed.",
        );
    } catch (error) {
      if (!isWanted()) return;
      pending = undefined;
      update({});
      warn(`The transforms were not changed. ${errorText(error)}`);
    }
  };
}
