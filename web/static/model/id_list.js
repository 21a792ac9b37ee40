// Sets of pids, tids or CPUs, written as the filters take them: "7,120-135".

/** @typedef {import("./fields.js").Span} Range from the first id to the last */

const MAX_ID = 2 ** 32 - 1;

/** @param {string} list @returns {Range[]} */
const rangesOf = (list) =>
  (list ? list.split(",") : []).map((part) => {
    const [first, last = first] = part.split("-").map(Number);
    return [first, last];
  });

/** Sorts and joins ranges. @param {Range[]} ranges */
function listOf(ranges) {
  /** @type {number[][]} */
  const joined = [];
  for (const [first, last] of [...ranges].sort((a, b) => a[0] - b[0])) {
    const previous = joined.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else if (first <= last) joined.push([first, last]);
  }
  return joined.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

/** Returns the normalised list, or undefined if the text is invalid. @param {string} text */
export function parseIds(text) {
  if (!text.split(",").every((part) => /^\d+(-\d+)?$/.test(part))) return undefined;
  const ranges = rangesOf(text);
  const valid = ranges.every(([first, last]) => first <= last && last <= MAX_ID);
  return valid ? listOf(ranges) : undefined;
}

/** @param {string} list @param {number} id */
export const hasId = (list, id) =>
  rangesOf(list).some(([first, last]) => first <= id && id <= last);

/** @param {string} list */
export const countIds = (list) =>
  rangesOf(list).reduce((count, [first, last]) => count + last - first + 1, 0);

/** @param {string} list @param {number[]} ids */
export const withIds = (list, ids) => listOf([...rangesOf(list), ...rangesOf(ids.join(","))]);

/** Removes the ids if the list has them all, and else adds them. @param {string} list */
export function toggleIds(list, /** @type {number[]} */ ids) {
  if (withIds(list, ids) !== list) return withIds(list, ids);
  let ranges = rangesOf(list);
  for (const [from, to] of rangesOf(withIds("", ids))) {
    ranges = ranges.flatMap(([first, last]) =>
      from >= first && to <= last
        ? [
            [first, from - 1],
            [to + 1, last],
          ]
        : [[first, last]],
    );
  }
  return listOf(ranges.filter(([first, last]) => first <= last));
}
