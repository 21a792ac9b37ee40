// The actions on a function, in any view. One table drives the context menu, the keys and their
// help.

import { baseName, exactPattern, shortName } from "../model/names.js";
import { showingSource } from "../model/report.js";
import { samplesWord } from "../model/sample_word.js";
import { selectionOf, UNZOOMED } from "../model/state.js";
import { printTransform, toggled } from "../model/transforms.js";
import { errorText } from "../net/api.js";
import { el } from "../ui/dom.js";
import { openMenu } from "../ui/menu.js";
import { showOverTime } from "./explore/merge_bar.js";
import { setStatus } from "./ready.js";

/**
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../model/transforms.js").TransformKind} TransformKind
 * @typedef {import("../views/index.js").Target} Target
 * @typedef {import("../net/api.js").Api} Api
 *
 * @typedef {object} Action
 * @property {string} key
 * @property {string} title in the list of keys, and unless there is a `label`, in the menu
 * @property {(target: Target, state: State) => string} [label]
 * @property {(target: Target, state: State) => unknown} applies
 * @property {(target: Target, state: State, api: Api) => Partial<State> | Promise<Partial<State>>
 *   } [changes]
 * @property {(target: Target, transforms: State["transforms"]) => State["transforms"]} [edit] in
 *   place of `changes`, for a transform
 * @property {typeof showOverTime} [explore] in place of `changes`, for an action that only a merge has
 */

/** @param {Target} target */
const isFunction = ({ key }) => key;
/** @param {Target} target */
const moduleName = ({ module = "" }) => shortName(baseName(module), 28);

/** @param {string} key @param {string} title @param {Partial<State>} changes @returns {Action} */
const opening = (key, title, changes) => ({
  key,
  title,
  applies: isFunction,
  changes: (target) => ({ ...changes, function: target.key }),
});

/** @param {string} key @param {string} title @param {State["code"]} code @returns {Action} */
const annotating = (key, title, code) => ({
  key,
  title,
  applies: (target) => target.key || target.line,
  changes: (target) => ({ ...showingSource(target), code }),
});

/**
 * @param {string} key @param {string} title @param {TransformKind} kind
 * @param {"key" | "module" | "subtree"} field the operand @returns {Action}
 */
const transforming = (key, title, kind, field) => ({
  key,
  title,
  applies: (target) => target[field],
  edit(target, transforms) {
    const added = { kind, operand: target[field] ?? "" };
    const last = transforms.at(-1);
    // A key that is pressed again before the reply still has the same target.
    const isRepeat =
      last &&
      printTransform(last) === printTransform(added) &&
      target.transforms?.length !== transforms.length;
    return isRepeat ? transforms : [...transforms, added];
  },
});

/** @param {Target} target @param {State} state @param {Api} api */
async function threadOf({ tid, key = "", module = "", comm = "" }, state, api) {
  if (tid !== undefined) return tid;
  const narrowed = {
    ...selectionOf(state),
    ...(comm && { comm }),
    focus: key,
    dso: key ? "" : module,
  };
  const { rows } = await api.json("report", { ...narrowed, group: "tid", limit: 1 });
  if (rows.length === 0) throw new Error("No selected thread has samples there.");
  return rows[0].tid;
}

/** @param {State} state */
const hasDsoFilter = ({ transforms }) => transforms.some(({ kind }) => kind === "dso");

/** In groups, as the menu has them. @type {Action[][]} */
export const ACTIONS = [
  [
    opening("c", "Callers and callees", { view: "callers" }),
    annotating("s", "Source", "source"),
    annotating("a", "Assembly", "asm"),
    {
      key: "g",
      title: "Find in the flamegraph",
      applies: isFunction,
      changes: ({ key, name }) => ({
        ...UNZOOMED,
        view: "flame",
        function: key,
        search: exactPattern(name),
        regex: true,
      }),
    },
    {
      key: "h",
      title: "Cost over time, in a merge",
      label: () => "Cost over time",
      applies: isFunction,
      explore: showOverTime,
    },
  ],
  [
    transforming("f", "Focus on function", "focus", "key"),
    transforming("F", "Focus on this subtree", "subtree", "subtree"),
    transforming("m", "Merge into its caller", "merge", "key"),
    {
      ...transforming("x", "Drop its samples", "drop", "key"),
      label: () => `Drop its ${samplesWord()}`,
    },
    transforming("r", "Fold its recursion", "fold-recursion", "key"),
    {
      ...transforming("l", "Fold its library", "fold-dso", "module"),
      label: (target) => `Fold ${moduleName(target)}`,
    },
  ],
  [
    {
      key: "d",
      title: "Only samples in its shared object; press again for all",
      label: (target, state) =>
        hasDsoFilter(state)
          ? "All shared objects"
          : `Only ${samplesWord()} in ${moduleName(target)}`,
      applies: ({ module }, state) => module || hasDsoFilter(state),
      edit: ({ module = "" }, transforms) => toggled(transforms, { kind: "dso", operand: module }),
    },
    {
      key: "t",
      title: "Only its thread, or its busiest; press again for all",
      label: ({ tid }, state) =>
        state.tid
          ? "All threads"
          : `Only ${tid === undefined ? "its busiest thread" : `thread ${tid}`}`,
      applies: ({ key, module, comm, tid }, state) =>
        state.tid || key || module || comm || tid !== undefined,
      changes: async (target, state, api) => ({
        tid: state.tid ? "" : String(await threadOf(target, state, api)),
        page: 1,
      }),
    },
  ],
  [
    {
      key: "y",
      title: "Copy name",
      applies: ({ name }) => name && navigator.clipboard,
      changes: ({ name }) => navigator.clipboard.writeText(name).then(() => ({})),
    },
  ],
];

/**
 * @param {Pick<import("../views/index.js").ViewContext, "api" | "summary" | "update" | "warn">
 *   } context
 * @param {() => State} currentState
 * @param {import("./transform_editor.js").EditTransforms} editTransforms
 */
export function createActions({ api, summary, update, warn }, currentState, editTransforms) {
  /** @param {Action} action @param {Target} target */
  const applies = (action, target) =>
    Boolean(action.applies(target, currentState())) &&
    (!action.explore || summary.merge) &&
    (action.key !== "t" || summary.threads > 0);

  /** @param {Action} action @param {Target} target */
  function run({ edit, explore, changes: changesFor }, target) {
    explore?.(summary, currentState(), target);
    const changes = changesFor?.(target, currentState(), api);
    if (edit) editTransforms((all) => edit(target, all), target.transforms);
    else if (changes instanceof Promise) afterWaiting(changes, update);
    else if (changes) update(changes);
  }

  /**
   * Marks the page as loading meanwhile, and drops the result if the user has changed the state
   * since.
   * @template T @param {Promise<T>} result @param {(result: T) => void} use
   */
  async function afterWaiting(result, use) {
    const state = currentState();
    setStatus("loading");
    try {
      const value = await result;
      if (state !== currentState()) return;
      update({});
      use(value);
    } catch (error) {
      update({});
      warn(errorText(error));
    }
  }

  /** @param {Target} target @param {import("../ui/menu.js").Place} place */
  function open(target, place) {
    if (place instanceof Event) place.preventDefault();
    const groups = ACTIONS.map((group) =>
      group
        .filter((action) => applies(action, target))
        .map((action) => ({
          label: action.label?.(target, currentState()) ?? action.title,
          key: action.key,
          run: () => run(action, target),
        })),
    );
    const heading = el(
      "div",
      { class: "menu-heading", title: target.name, "aria-hidden": "true" },
      el("b", {}, shortName(target.name, 40)),
      target.module !== target.name && el("span", { class: "soft" }, moduleName(target)),
    );
    if (groups.some((items) => items.length > 0)) openMenu(target.name, heading, groups, place);
  }

  /** @param {string} key @param {Target | undefined} target */
  function perform(key, target) {
    const action = ACTIONS.flat().find((each) => each.key === key);
    const subject = target ?? { name: "" };
    if (action && applies(action, subject)) run(action, subject);
    else if (!target) warn("Select a function first.");
    else if (action) warn(`“${action.title}” does not apply to what is selected here.`);
    else open(target, target.at ?? document.activeElement ?? document.body);
  }

  /** @returns {Promise<Target>} */
  async function lookUpSelected() {
    const query = { ...selectionOf(currentState()), function: currentState().function, limit: 0 };
    const { key, symbol, module } = (await api.json("callers", query)).function;
    return { key, name: symbol, module };
  }

  return {
    openMenu: open,

    /**
     * Does the key's action, or for any other key opens the menu.
     * @param {string} key @param {import("../views/index.js").View<unknown> | undefined} view
     */
    press(key, view) {
      if (view?.target || !currentState().function) perform(key, view?.target?.());
      else afterWaiting(lookUpSelected(), (target) => perform(key, target));
    },
  };
}
