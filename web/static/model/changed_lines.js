// Converts a `diff/source` reply to the rows of one listing, and says what it lacks.

/**
 * @typedef {import("./change.js").Change} Change
 * @typedef {{ line: number, text: string | null }} Place
 * @typedef {{ base: Place | null, new: Place | null, self: Change, total: Change }} Line
 *   With neither place, it holds the samples in unknown lines and in other files.
 * @typedef {import("./change.js").Sides & { symbol: string, base_file: string, file: string,
 *   lines: Line[] }} DiffSourceReply
 *
 * @typedef {Line & { edit?: "added" | "removed" | "edited" }} Row
 * @typedef {{ skipped: number }} Gap
 */

const SIDES = /** @type {const} */ (["base", "new"]);
const TITLES = { base: "the base", new: "the new side" };
/** The lines that are kept on each side of one with samples or an edit. */
const CONTEXT = 15;

/** @param {Line[]} lines @param {"base" | "new"} side */
const hasText = (lines, side) => lines.some((line) => typeof line[side]?.text === "string");

/** The server aligns lines in the same way. @param {string} text */
const withoutSpaces = (text) => text.replace(/\s/g, "");

/** @param {Line} line @returns {Row["edit"]} */
function editOf(line) {
  const [before, after] = SIDES.map((side) => line[side]?.text ?? undefined);
  if (before !== undefined && after !== undefined)
    return withoutSpaces(before) === withoutSpaces(after) ? undefined : "edited";
  if (before !== undefined && !line.new) return "removed";
  return after !== undefined && !line.base ? "added" : undefined;
}

/**
 * Marks the edits, and replaces long stretches without samples or edits with gaps.
 * @param {DiffSourceReply} reply @returns {(Row | Gap)[]}
 */
export function rowsOf({ lines }) {
  // A side without samples has no text, which does not mean that it lacks the code.
  const showsEdits = SIDES.every((side) => hasText(lines, side));
  const rows = lines.map((line) => ({ ...line, edit: showsEdits ? editOf(line) : undefined }));
  const isKept = rows.map(() => false);
  rows.forEach(({ edit, total }, index) => {
    if (edit || total.base.weight || total.new.weight)
      isKept.fill(true, Math.max(index - CONTEXT, 0), index + CONTEXT + 1);
  });
  /** @type {(Row | Gap)[]} */
  const result = [];
  rows.forEach((row, index) => {
    const last = result.at(-1);
    if (isKept[index]) result.push(row);
    else if (last && "skipped" in last) last.skipped++;
    else result.push({ skipped: 1 });
  });
  return result;
}

/**
 * Says in sentences which lines or source the listing lacks, or returns "".
 * @param {DiffSourceReply} reply @param {string} [whyOmitted] if a link leaves out the source
 */
export function missingOf({ lines }, whyOmitted) {
  const sampled = SIDES.filter((side) => lines.some(({ total }) => total[side].weight > 0));
  const numbered = sampled.filter((side) => lines.some((line) => line[side]));
  if (numbered.length === 0)
    return "There are no line numbers for this function. Build it with `-g` and record it again.";
  const unsampled = SIDES.find((side) => !sampled.includes(side));
  const unnumbered = sampled.find((side) => !numbered.includes(side));
  const textless = numbered.filter((side) => !hasText(lines, side));
  const whose = textless.map((side) => TITLES[side]).join(" or ");
  const matching =
    numbered.length > 1 ? " Lines are matched by their distance from the function's start." : "";
  const noSource = whyOmitted ?? `There is no source for this function in ${whose}.`;
  return [
    unsampled && `It has no samples in ${TITLES[unsampled]}, so edits are not shown.`,
    unnumbered && `It has no line numbers in ${TITLES[unnumbered]}. Build that with \`-g\`.`,
    textless.length > 0 && noSource + matching,
  ]
    .filter(Boolean)
    .join(" ");
}
