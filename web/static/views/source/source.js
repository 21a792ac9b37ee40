// The Source tab: one function's lines and instructions side by side, with their hits.

import { codeRows, sourceRows, tokensOf } from "../../model/annotation.js";
import { formatShare, formatWeight } from "../../model/format.js";
import { baseName, shortName } from "../../model/names.js";
import { countOfSamples, isWallTime, samplesWord } from "../../model/sample_word.js";
import { whyOmitted } from "../../model/shares.js";
import { selectionOf } from "../../model/state.js";
import { actionsButton, iconButton, message, segmented, toggle } from "../../ui/controls.js";
import { el, fill } from "../../ui/dom.js";
import { createFunctionPicker } from "../../ui/function_picker.js";
import { Pane } from "./pane.js";

/**
 * @typedef {import("../../model/annotation.js").AnnotateReply} AnnotateReply
 * @typedef {import("../../model/annotation.js").Row} Row
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../index.js").ViewContext} ViewContext
 * @typedef {{ reply: AnnotateReply, list: import("../../model/report.js").Report | false }} Data
 */

const NAME_LETTERS = 60;
const MIN_WIDTH_FOR_LIST = "(min-width: 1600px)";
/** The transforms that change self or total in other views, but that `annotate` ignores. */
const MOVES_SAMPLES = /^(?:merge|fold-.*|no-kernel|focus.*|subtree)$/;
const AS_RECORDED =
  "No frame is merged, folded or cut here, so other views may show different shares";
const PREFIXES = /^(?:(?:lock|rep\w*|notrack|bnd) )*\S*/;

/** `at` as FILE:LINE, which is how a report's row names a line. @param {State} state */
const lineOf = ({ at }) => (/:[1-9]\d{0,8}$/.test(at) ? at : undefined);

/** A line chooses the function if nothing else does. @param {State} state */
const subjectOf = (state) => ({
  function: state.function,
  line: (!state.function && lineOf(state)) || "",
});

/** @param {Row} row */
const lineContent = ({ text }) =>
  tokensOf(text).map(({ text, kind }) => (kind ? el("span", { class: kind }, text) : text));

/**
 * What following a call or jump changes, if it can be followed.
 * @param {Row} row @param {Row[]} rows @returns {Partial<State> | undefined}
 */
function destinationOf({ instruction }, rows) {
  const { address, key, symbol = "" } = instruction?.target ?? {};
  if (rows.some(({ id }) => id === address)) return { at: address };
  if (!key || /@(?:plt|got)$/.test(symbol)) return undefined;
  return { function: key, at: instruction?.branch === "jump" ? (address ?? "") : "" };
}

/** @param {Row} row @param {Row[]} rows @param {ViewContext["linkTo"]} linkTo */
function instructionContent(row, rows, linkTo) {
  const { address = "", branch, target, inlined, line } = row.instruction ?? {};
  const [mnemonic] = PREFIXES.exec(row.text) ?? [""];
  const destination = destinationOf(row, rows);
  const isLocal = branch === "jump" && destination && !destination.function;
  const arrow = BigInt(target?.address ?? 0) > BigInt(address) ? "↓" : "↑";
  const name = isLocal ? `${arrow} ${target?.address?.slice(2)}` : target?.symbol;
  const shown = name && shortName(name, NAME_LETTERS);
  const link = destination && { ...linkTo(destination), tabindex: "-1" };
  const goal = shown && el(link ? "a" : "span", { ...link, title: name }, shown);
  // A name takes the place of the bare address that ends a direct call or jump.
  const operands = row.text.slice(mnemonic.length).trimStart();
  const lead = !goal
    ? operands
    : target?.address
      ? operands.replace(/#?0x\w+$/, "")
      : `${operands} `;
  const from =
    inlined && `${shortName(inlined.symbol, 40)}, ${baseName(inlined.file)}:${inlined.line}`;
  return [
    el("span", { class: "mnemonic" }, mnemonic),
    el("span", { class: "operands" }, lead, goal),
    el(
      "span",
      { class: "origin", title: inlined && `Inlined from ${inlined.symbol}` },
      [line && `line ${line}`, from].filter(Boolean).join(" · "),
    ),
  ];
}

/** @param {AnnotateReply} reply @param {State} state */
function figuresOf({ function: subject, total, event }, { transforms }) {
  const share = (/** @type {number} */ weight) => el("b", {}, formatShare(weight / total.weight));
  const samples =
    samplesWord() === "waits" || isWallTime(event)
      ? formatWeight(subject.total_weight, event.unit)
      : countOfSamples(subject.total_samples);
  const heaviest =
    subject.namesakes > 1 ? ` · the heaviest of ${subject.namesakes} with this name` : "";
  const mayDiffer = transforms.some(({ kind }) => MOVES_SAMPLES.test(kind));
  return [
    `${subject.module} · total `,
    share(subject.total_weight),
    " · self ",
    share(subject.self_weight),
    ` · shares below are of its ${samples}${heaviest}`,
    mayDiffer && el("span", { title: AS_RECORDED }, " · stacks as recorded"),
  ];
}

/**
 * @param {AnnotateReply} reply @param {Pane} lines @param {Pane} code
 * @param {ViewContext["summary"]["share"]} share
 */
function showListings(reply, lines, code, share) {
  const shared = { whole: reply.function.total_weight, unit: reply.event.unit };
  const rows = sourceRows(reply);
  const file = rows.find(({ place }) => place)?.place.replace(/:\d+$/, "") ?? "";
  const doubt =
    reply.source.some((each) => each.newer_than_binary) &&
    "The file is newer than the binary, so its lines may have moved.";
  const note = [doubt, whyOmitted(share, "source") ?? reply.source_missing]
    .filter(Boolean)
    .join(" ");
  lines.show({ ...shared, rows, note, caption: baseName(file) || "Source", captionTitle: file });
  lines.element.classList.toggle("bare", !rows.some(({ text, place }) => place && text));
  const noCode = whyOmitted(share, "code") ?? reply.code_missing;
  code.show({ ...shared, rows: codeRows(reply), note: noCode, caption: "Assembly" });
}

/** @param {ViewContext} context @returns {import("../index.js").View<Data>} */
export function createView(context) {
  const { api, update, linkTo, openMenu } = context;
  /** @type {AnnotateReply | undefined} */
  let shown;
  /** What the panes were last scrolled for, so that a growing profile does not move them. */
  let revealed = "";
  /** What `shown` was asked for by, which need not be its key. */
  let shownSubject = "";
  /** @param {State} state */
  const isShown = (state) =>
    state.function === shown?.function.key || JSON.stringify(subjectOf(state)) === shownSubject;

  /** @param {Row} row @param {string} [gesture] */
  const onSelect = (row, gesture) => update({ function: shown?.function.key, at: row.id }, gesture);
  const lines = new Pane({
    label: "Source",
    name: "lines",
    content: lineContent,
    onSelect,
    onEnter: () => false,
  });
  /** @type {Pane} */
  const code = new Pane({
    label: "Assembly",
    name: "code",
    content: (row, rows) => instructionContent(row, rows, linkTo),
    onSelect,
    onEnter(row) {
      const destination = destinationOf(row, code.rows);
      if (destination) update(destination);
      return Boolean(destination);
    },
  });
  const target = () =>
    shown && {
      key: shown.function.key,
      name: shown.function.symbol,
      module: shown.function.module,
    };
  /** @param {import("../../ui/menu.js").Place} at */
  function onMenu(at) {
    const subject = target();
    if (subject) openMenu(subject, at);
  }

  /** The pane that n and N move in. */
  let active = lines;
  const picker = createFunctionPicker(context);
  const listSwitch = toggle("Functions", showList, {
    class: "checkbox",
    title: "List the functions",
  });
  /** @param {boolean} on */
  function showList(on) {
    listSwitch.set(on);
    picker.element.hidden = !on;
    if (on && shown) update({});
  }
  showList(matchMedia(MIN_WIDTH_FOR_LIST).matches);
  const name = el("h2", { class: "source-name", oncontextmenu: onMenu });
  const more = actionsButton(() => onMenu(more));
  const figures = el("p", { class: "source-figures", role: "status", "aria-label": "Function" });
  const panes = { both: "Both", source: "Source", asm: "Assembly" };
  const layout = segmented("Show", panes, (value) => update({ code: value }));
  const syntaxes = { att: "AT&T", intel: "Intel" };
  const syntax = segmented("Syntax", syntaxes, (value) => update({ syntax: value }));
  const options = el(
    "div",
    { class: "source-options" },
    iconButton("up", "Hotter row", () => active.stepByHeat(-1)),
    iconButton("down", "Next hottest row", () => active.stepByHeat(1)),
    syntax.element,
    layout.element,
  );
  const listings = el("div", { class: "listings" }, lines.element, code.element);
  const unsampled = message(
    "No samples here",
    el("p", {}, "This function is not in the selection. Go back, or pick another."),
  );

  /** @param {State} state */
  function select(state) {
    const visible = [lines, code].filter((pane) => !pane.element.hidden);
    const holds = (/** @type {Pane} */ pane) =>
      pane.rows.findIndex(({ id, place }) => id && (id === state.at || place === lineOf(state)));
    const hasLines = Boolean(lines.rows[lines.hottest()]?.place);
    const owner = [lines, code].find((pane) => holds(pane) >= 0) ?? (hasLines ? visible[0] : code);
    const index = holds(owner) >= 0 ? holds(owner) : owner.hottest();
    const place = owner.rows[index]?.place ?? "";
    const key = [shown?.function.key, state.at, state.code, code.rows.length].join();
    for (const pane of [lines, code]) {
      pane.select(pane === owner ? index : pane.hottestAt(place), place, key !== revealed);
    }
    revealed = key;
    active = visible.includes(owner) ? owner : visible[0];
  }

  return {
    element: el(
      "div",
      { class: "view with-picker" },
      picker.element,
      el(
        "div",
        { class: "source-body" },
        el("div", { class: "toolbar" }, listSwitch.element, name, more, figures, options),
        listings,
        Object.assign(unsampled, { hidden: true }),
      ),
    ),
    target,
    keys: [
      ["↑ ↓ PgUp PgDn", "Select a line or an instruction"],
      ["n N", "Next hottest row, and back"],
      ["Enter", "Follow a call or a jump"],
    ],

    keysDependOn(state, key, target) {
      return picker.keysDependOn(state, key, target, isShown(state));
    },

    syncState(state) {
      if (state.view !== "source") revealed = ""; // a detached pane loses its scroll offset
      if (state.list && !shown) showList(true);
      layout.set(state.code);
      syntax.set(state.syntax);
      picker.syncState(state);
      lines.element.hidden = state.code === "asm";
      code.element.hidden = state.code === "source";
      syntax.element.hidden = code.element.hidden || !context.summary.facts.arch?.includes("86");
      if (state.view === "source" && isShown(state)) select(state);
    },

    async load(state, signal) {
      const query = { ...selectionOf(state), ...subjectOf(state), syntax: state.syntax };
      const [reply, list] = await Promise.all([
        api.json("annotate", query, signal),
        !picker.element.hidden && picker.load(state, signal),
      ]);
      return { reply, list };
    },

    show(state, { reply, list }) {
      listings.hidden = !reply.function.total_samples && !reply.function.total_weight;
      unsampled.hidden = !listings.hidden;
      if (reply !== shown) showListings(reply, lines, code, context.summary.share);
      shown = reply;
      shownSubject = JSON.stringify(subjectOf(state));
      if (list) picker.show(state, list, reply.function.key);
      fill(name, shortName(reply.function.symbol, NAME_LETTERS)).title = reply.function.symbol;
      fill(figures, ...figuresOf(reply, state));
      select(state);
    },

    onKey(event) {
      const { key } = event;
      if (key !== "Enter") active.onKey(event);
      if (key === "/" && picker.element.hidden) showList(true);
      if (key === "n" || key === "N") active.stepByHeat(key === "n" ? 1 : -1);
    },
  };
}
