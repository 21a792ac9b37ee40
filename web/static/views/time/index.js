// The views that have time as an axis.

/** @type {import("../index.js").ViewEntry[]} */
export const TIME_VIEWS = [];

/** @type {import("../index.js").ViewEntry[]} */
export const TIME_OVERVIEWS = [];
