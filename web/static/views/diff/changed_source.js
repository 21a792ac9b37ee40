// The selected function's source, with the hits of both sides and the edits between them.
import { tokensOf } from "../../model/annotation.js";
import { formatNoise, formatValue, formatVerdict } from "../../model/change.js";
import { missingOf, rowsOf } from "../../model/changed_lines.js";
import { countOf } from "../../model/format.js";
import { baseName, shortName } from "../../model/names.js";
import { whyOmitted } from "../../model/shares.js";
import { iconButton, segmented } from "../../ui/controls.js";
import { el, fill, prose } from "../../ui/dom.js";
import { changeText } from "./look.js";
import { isInvalidComparison } from "./sides.js";

/**
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../model/changed_lines.js").DiffSourceReply} Reply
 * @typedef {import("../../model/changed_lines.js").Row} Row
 * @typedef {{ reply?: Reply, rejection?: string }} Data
 */

const NAME_LETTERS = 60;
const HEADINGS = [
  ["hits", "Base"],
  ["hits", "New"],
  ["change", "Change"],
  ["number", "Was", "The line's number in the base"],
  ["number", "Line", "The line's number in the new side"],
  ["code", "Source"],
];

/** @param {"del" | "ins" | "div"} tag @param {string | null | undefined} text */
const codeLine = (tag, text) =>
  el(
    tag,
    {},
    ...tokensOf(text ?? "").map(({ text, kind }) =>
      kind ? el("span", { class: kind }, text) : text,
    ),
  );

/** @param {Row} row */
function codeOf({ base, new: now, edit }) {
  if (!base && !now) return [el("div", { class: "soft" }, "(unknown lines and other files)")];
  if (!edit) return [codeLine("div", now?.text ?? base?.text)];
  return [base && codeLine("del", base.text), now && codeLine("ins", now.text)].filter(
    (line) => line !== null,
  );
}

/**
 * @param {Row} row @param {Reply} reply @param {State["line_change"]} extent
 * @param {number} most the largest value in the listing
 */
function lineOf(row, reply, extent, most) {
  const change = row[extent];
  const hits = /** @type {const} */ (["base", "new"]).map((side) => {
    const value = change[side][reply.by];
    const cell = el("td", { class: "hits" }, value > 0 && formatValue(change, side, reply));
    cell.style.setProperty("--heat", String(value && value / most));
    return cell;
  });
  const isSome = change.change !== 0;
  const title = `${formatVerdict(change, reply)}; the noise is ${formatNoise(change, reply)}`;
  return el(
    "tr",
    { class: row.edit },
    ...hits,
    el("td", { class: "change", title: isSome && title }, isSome && changeText(change, reply)),
    ...[row.base, row.new].map((place) => el("td", { class: "number" }, String(place?.line ?? ""))),
    el("td", { class: "code" }, ...codeOf(row)),
  );
}

/**
 * @param {import("../index.js").ViewContext} context
 * @param {() => void} onClose moves the focus elsewhere
 */
export function createChangedSource({ summary, update }, onClose) {
  /** @type {Reply | undefined} */
  let shown;
  let shownExtent = "";
  const name = el("h3");
  const file = el("span", { class: "soft" });
  const extent = segmented("Hits of a line", { total: "Total", self: "Self" }, (line_change) =>
    update({ line_change }),
  );
  const closeButton = iconButton("close", "Close the source", close);
  const note = el("p", { class: "soft", role: "note" });
  const body = el("tbody");
  const headings = HEADINGS.map(([kind, text, title]) => el("th", { class: kind, title }, text));
  const scroller = el(
    "div",
    { class: "changed-lines", tabindex: "0", role: "group", "aria-label": "Lines" },
    el("table", {}, el("thead", {}, el("tr", {}, ...headings)), body),
  );
  const element = el(
    "section",
    { class: "changed-source", "aria-label": "Source of the function", hidden: true, onkeydown },
    el("header", {}, name, file, extent.element, closeButton),
    note,
    scroller,
  );

  function close() {
    onClose();
    update({ function: "", lit: "", diff_selected: "" });
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== "Escape") return;
    event.preventDefault();
    close();
  }

  /** Scrolls to the largest change. @param {Reply} reply @param {State["line_change"]} chosen */
  function showLines(reply, chosen) {
    const rows = rowsOf(reply);
    const most = reply.lines.reduce(
      (max, { [chosen]: change }) => Math.max(max, change.base[reply.by], change.new[reply.by]),
      0,
    );
    fill(
      body,
      ...rows.map((row) => {
        if (!("skipped" in row)) return lineOf(row, reply, chosen, most);
        const text = `⋯ ${countOf(row.skipped, "line")} without samples or edits`;
        return el("tr", {}, el("td", { class: "gap soft", colspan: `${HEADINGS.length}` }, text));
      }),
    );
    const sizes = rows.map((row) => ("skipped" in row ? 0 : Math.abs(row[chosen].change)));
    const largest = body.rows[sizes.indexOf(Math.max(...sizes))];
    scroller.scrollTop = (largest?.offsetTop ?? 0) - scroller.clientHeight / 2;
  }

  return {
    element,
    focus: () => (scroller.hidden ? closeButton : scroller).focus(),

    /** @param {State} state */
    syncState: (state) => extent.set(state.line_change),

    /**
     * @param {State} state @param {(query: { function: string }) => Promise<Reply>} ask
     * @returns {Promise<Data | undefined>}
     */
    async load(state, ask) {
      if (!state.function) return undefined;
      try {
        return { reply: await ask({ function: state.function }) };
      } catch (error) {
        if (!(error instanceof Error && isInvalidComparison(error))) throw error;
        return { rejection: error.message };
      }
    },

    /** @param {State} state @param {Data | undefined} data */
    show(state, data) {
      const reply = data?.reply;
      const hasLines = Boolean(reply?.lines.some((line) => line.base || line.new));
      element.hidden = !data;
      element.classList.toggle("has-lines", hasLines);
      scroller.hidden = !hasLines;
      extent.element.hidden = !hasLines;
      fill(name, reply ? shortName(reply.symbol, NAME_LETTERS) : "No source").title =
        reply?.symbol ?? "";
      const paths = [...new Set([reply?.base_file ?? "", reply?.file ?? ""])].filter(Boolean);
      fill(file, [...new Set(paths.map(baseName))].join(" → ")).title = paths.join(" → ");
      const missing = reply
        ? missingOf(reply, whyOmitted(summary.share, "source"))
        : `The selected function cannot be shown: ${data?.rejection}.`;
      fill(note, ...prose(missing)).hidden = !missing;
      if (reply && (reply !== shown || state.line_change !== shownExtent))
        showLines(reply, state.line_change);
      [shown, shownExtent] = [reply, state.line_change];
    },
  };
}
