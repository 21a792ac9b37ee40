// Some formats count lines, records or intervals, and calling those samples would mislead.
import { countOf } from "./format.js";

/** A page shows one profile, so it sets this once. */
let word = "sample";

/** @param {string | undefined} sampleIs the profile's fact of that name */
export function setSampleWord(sampleIs) {
  word = sampleIs || "sample";
}

/** "1 sample", "2,048 lines". @param {number} count */
export const countOfSamples = (count) => countOf(count, word);

/** For a column. */
export const samplesHeading = () => `${word[0].toUpperCase()}${word.slice(1)}s`;
