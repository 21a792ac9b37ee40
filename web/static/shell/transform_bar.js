// The bar that lists the active transforms and the total that shares refer to, and the menu of
// transforms that need no function.

import { formatShare, formatWeight } from "../model/format.js";
import { baseName, shortName } from "../model/names.js";
import {
  countOfSamples,
  isSameAmount,
  isSome,
  isWallTime,
  samplesWord,
} from "../model/sample_word.js";
import { selectionOf } from "../model/state.js";
import { aboutTransform, printTransform, toggled } from "../model/transforms.js";
import { dropdown, iconButton, toggle } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";

/**
 * @typedef {import("../model/state.js").State} State
 * @typedef {import("../model/transforms.js").Transform} Transform
 * @typedef {import("../model/flame_tree.js").Amount} Amount
 * @typedef {Record<"total" | "filtered" | "whole", Amount>
 *   & { event: { name: string, unit: string }, transforms: (Transform & { name: string })[] }} SelectionReply
 */

/** @type {{ key: string, title: string, kind: Transform["kind"] }[]} */
export const SWITCHES = [
  { key: "i", title: "Hide inline frames", kind: "no-inline" },
  { key: "k", title: "Hide kernel frames", kind: "no-kernel" },
  { key: "I", title: "Hide the idle task", kind: "no-idle" },
  { key: "L", title: "Show the interpreter's frames", kind: "show-interpreter" },
  { key: "R", title: "Fold all direct recursion", kind: "no-recursion" },
];

/** @param {SelectionReply} reply @param {State} state */
function describeRemainder({ total, filtered, whole, event }, { label, comm }) {
  if (isSameAmount(total, filtered)) return [];
  if (!isSome(total)) return [`No ${samplesWord()} remain${isWallTime(event) ? "s" : ""}.`];
  const [count, weight] = [countOfSamples(total.samples), formatWeight(total.weight, event.unit)];
  const kept = count ? `${count} (${weight})` : weight;
  const selection = label.length > 0 || comm ? "the filtered samples" : "the timeline's selection";
  const before = isSameAmount(filtered, whole) ? "the profile" : selection;
  const share = el("b", {}, formatShare(total.weight / filtered.weight));
  return [`Shares are of the ${kept} that remain: `, share, ` of ${before}.`];
}

/**
 * @param {import("../views/index.js").ViewContext} context @param {() => State} currentState
 * @param {import("./transform_editor.js").EditTransforms} editTransforms
 */
export function createTransformBar({ api }, currentState, editTransforms) {
  /**
   * Operands are keys and hashes, so their names come from the server.
   * @type {Map<string, string>}
   */
  const names = new Map();
  /** @param {(transform: Transform, index: number, all: readonly Transform[]) => boolean} keeps */
  async function keep(keeps) {
    await editTransforms((all) => all.filter(keeps));
    if (!element.hidden) undo.focus();
  }

  const list = el("ol", { "aria-label": "Transforms" });
  const remainder = el("p", { class: "soft", role: "status", "aria-label": "Remaining samples" });
  const undoLast = () => keep((_, index, all) => index < all.length - 1);
  const undo = el("button", { class: "quiet", onclick: undoLast }, "Undo");
  const clear = el("button", { class: "quiet", onclick: () => keep(() => false) }, "Undo all");
  const element = el("div", { class: "transform-bar", hidden: true }, list, undo, clear, remainder);

  const switches = SWITCHES.map(({ key, title, kind }) => {
    const flip = () => editTransforms((all) => toggled(all, { kind, operand: "" }));
    const control = toggle(title, flip, { class: "menu-item checkbox" });
    control.element.append(el("kbd", { "aria-hidden": "true" }, key));
    return { kind, ...control };
  });
  const note = "To focus on, merge, drop or fold a function, open its menu in any view.";
  const menu = dropdown(
    "filter",
    "Transform",
    ...switches.map((control) => control.element),
    el("hr"),
    el("p", { class: "menu-note" }, note),
  );

  /** @param {Transform} transform @param {number} place */
  function chip(transform, place) {
    const { label } = aboutTransform(transform);
    const unknown = transform.operand.startsWith("@") ? "a frame" : transform.operand;
    const name = names.get(printTransform(transform)) ?? unknown;
    const short = shortName(transform.kind.endsWith("dso") ? baseName(name) : name, 32);
    const remove = iconButton("close", `Remove: ${label} ${short}`.trim(), () => {
      const unwanted = currentState().transforms[place];
      keep((each) => each !== unwanted);
    });
    return el("li", { title: name }, label, short && " ", short && el("b", {}, short), remove);
  }

  let listed = "";
  /** @param {State} state */
  function syncState({ transforms }) {
    for (const { kind, set } of switches) set(transforms.some((each) => each.kind === kind));
    element.hidden = transforms.length === 0;
    const wanted = JSON.stringify(
      transforms.map((each) => [each, names.get(printTransform(each))]),
    );
    if (wanted === listed) return;
    listed = wanted;
    fill(list, ...transforms.map(chip));
    fill(remainder);
  }

  return {
    element,
    menu,
    syncState,
    /** Returns the function that paints. @param {State} state @param {AbortSignal} signal */
    async load(state, signal) {
      if (state.transforms.length === 0) return () => {};
      /** @type {SelectionReply} */
      const reply = await api.json("selection", selectionOf(state), signal);
      return () => {
        for (const each of reply.transforms) {
          if (each.name) names.set(printTransform(each), each.name);
        }
        syncState(state);
        fill(remainder, ...describeRemainder(reply, state));
      };
    },
  };
}
