// Converts an `annotate` reply to the rows of two listings, source and assembly, and links them.
import { countOf } from "./format.js";
import { baseName } from "./names.js";

/**
 * @typedef {object} Hits absent where there are none
 * @property {number} [self_weight]
 * @property {number} [total_weight]
 * @property {number} [self_samples]
 * @property {number} [total_samples]
 * @property {number} [total_waiting]
 *
 * @typedef {{ key: string, symbol: string }} Named
 * @typedef {Hits & { line: number, text?: string }} Line
 * @typedef {Hits & {
 *   address: string, text?: string, skipped?: number, file?: string, line?: number,
 *   inlined?: Named & { file: string, line: number },
 *   branch?: "call" | "jump", target?: Partial<Named> & { address?: string },
 * }} Instruction
 *
 * @typedef {object} AnnotateReply
 * @property {{ name: string, unit: string }} event
 * @property {{ weight: number, samples: number }} total
 * @property {Named & Required<Hits> & { module: string, namesakes: number }} function
 * @property {{ file: string, newer_than_binary: boolean, lines: Line[] }[]} source
 * @property {(Named & Hits & { instructions: Instruction[] })[]} code
 * @property {string} [source_missing]
 * @property {string} [code_missing]
 *
 * @typedef {object} Row
 * @property {string} id names it in the URL; "" for a heading or a gap, which cannot be selected
 * @property {string} label its line number or address
 * @property {string} text
 * @property {Hits} hits
 * @property {string} place the same for a line and for its instructions; or ""
 * @property {"heading" | "gap"} [kind]
 * @property {string} [title]
 * @property {Instruction} [instruction]
 * @property {boolean} [isJumpedTo]
 */

/** @param {"heading" | "gap"} kind @param {string} text @param {string} [title] @returns {Row} */
const divider = (kind, text, title) => ({
  id: "",
  label: "",
  text,
  hits: {},
  place: "",
  kind,
  title,
});

/** @param {Hits} hits */
const totalOf = (hits) => hits.total_weight ?? 0;
/** @param {Hits} hits */
const selfOf = (hits) => hits.self_weight ?? 0;

/** Only recursion puts a sample in several rows. The margin allows for rounding. */
const RECURSIVE_EXCESS = 1.01;

/** The heaviest file first. @param {AnnotateReply} reply @returns {Row[]} */
export function sourceRows(reply) {
  const files = reply.source
    .map((file) => ({ ...file, weight: file.lines.reduce((sum, line) => sum + totalOf(line), 0) }))
    .sort((a, b) => Number(!a.file) - Number(!b.file) || b.weight - a.weight);
  return files.flatMap(({ file, lines }, index) => [
    ...(index > 0 && file ? [divider("heading", baseName(file), file)] : []),
    ...lines.flatMap((hits, at) => {
      const { line, text } = hits;
      const skipped = at > 0 && text !== lines[at - 1].text ? line - lines[at - 1].line - 1 : 0;
      const row = {
        id: index === 0 ? `L${line}` : `L${line}-${baseName(file)}`,
        label: line ? String(line) : "",
        text: text ?? (line ? "" : "(no line)"),
        hits,
        place: line ? `${file}:${line}` : "",
      };
      return skipped > 0 ? [divider("gap", countOf(skipped, "line")), row] : [row];
    }),
  ]);
}

/** @param {AnnotateReply} reply @returns {Row[]} */
export function codeRows(reply) {
  const all = reply.code.flatMap((block) => block.instructions);
  const targets = new Set(all.map((each) => each.branch === "jump" && each.target?.address));
  return reply.code.flatMap(({ key, symbol, instructions }, index) => {
    const isInlined = key !== reply.function.key;
    const heading = isInlined ? `Inlined into ${symbol}` : index > 0 && "Another piece of its code";
    const rows = instructions.flatMap((instruction) => {
      const { address, text = "", file, line, skipped } = instruction;
      const row = {
        id: address,
        label: address.slice(2),
        text,
        hits: instruction,
        place: line ? `${file}:${line}` : "",
        instruction,
        isJumpedTo: targets.has(address),
      };
      return skipped ? [divider("gap", countOf(skipped, "other instruction")), row] : [row];
    });
    return heading ? [divider("heading", heading, heading), ...rows] : rows;
  });
}

/**
 * Returns the indexes of the rows that have samples, heaviest first. A recursive call contains
 * nearly all of a function's total, so a recursive function that mostly runs its own code is ranked
 * by self.
 * @param {Row[]} rows @param {number} whole the function's total weight
 */
export function byHeat(rows, whole) {
  /** @param {typeof totalOf} amountOf */
  const sum = (amountOf) => rows.reduce((all, { hits }) => all + amountOf(hits), 0);
  const recurses = sum(totalOf) > whole * RECURSIVE_EXCESS;
  const heatOf = recurses && sum(selfOf) >= whole / 2 ? selfOf : totalOf;
  return [...rows.keys()]
    .filter((index) => rows[index].hits.total_samples || rows[index].hits.total_weight)
    .sort((a, b) => heatOf(rows[b].hits) - heatOf(rows[a].hits));
}

const TOKEN =
  /(\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?: .*|\/)?$)|("(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])')|\b(break|case|catch|continue|default|defer|do|else|for|func|fn|goto|if|let|loop|match|range|return|switch|throw|try|while)\b/g;

/**
 * Splits a line of a C-like language for highlighting. It sees only one line, so it can be wrong.
 * @param {string} text
 * @returns {{ text: string, kind?: "comment" | "string" | "keyword" }[]}
 */
export function tokensOf(text) {
  /** @type {ReturnType<typeof tokensOf>} */
  const tokens = [];
  let end = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = match[1] ? "comment" : match[2] ? "string" : "keyword";
    tokens.push({ text: text.slice(end, match.index) }, { text: match[0], kind });
    end = match.index + match[0].length;
  }
  return [...tokens, { text: text.slice(end) }];
}
