// Share links: the view that a link opens, and the text that describes its contents and limits.
import { countOf, formatBytes, formatMoment } from "./format.js";
import { baseName } from "./names.js";
import { queryFromState } from "./state.js";

/**
 * @typedef {keyof typeof PARTS} Part
 * @typedef {{ omit: Part[], arguments?: boolean, expires_unix?: number | null,
 *   ends_with_profile?: boolean, base?: string, side?: "base" | "new" }} Terms A link to a
 *   comparison has `base` for its maker, and `side` for its visitor.
 * @typedef {Terms & { id: string, url: string, local_only: boolean }} NewShare
 * @typedef {Terms & { id: string, profile: string, name: string, created_unix: number,
 *   created_by: string, base_name?: string }} Share
 */

/** What a link can leave out. */
export const PARTS = { source: "source", code: "machine code", commands: "command lines" };

/** The state's `base` under a link to a comparison, where profiles have no IDs. */
export const LINKED_BASE = "linked";

const HOUR = 3600;
const FILES_NAMED = 3;

/** In seconds. @type {[string, number][]} */
const LIFETIMES = [
  ["In an hour", HOUR],
  ["In a day", 24 * HOUR],
  ["In 7 days", 7 * 24 * HOUR],
  ["In 30 days", 30 * 24 * HOUR],
];

/**
 * When the server deletes the first of a link's profiles, or undefined for never.
 * @param {import("./summary.js").Summary[]} summaries
 */
export function keptUntilOf(summaries) {
  const times = summaries.flatMap(({ kept_until_unix }) => kept_until_unix ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/**
 * The lifetimes that a link can have. None goes past the time when the server deletes the profile.
 * @param {number | undefined} keptUntil @param {number} now both in Unix seconds
 * @returns {[string, number][]}
 */
export function lifetimesOf(keptUntil, now) {
  if (!keptUntil) return [["Never", 0], ...LIFETIMES];
  const shorter = LIFETIMES.filter(([, seconds]) => now + seconds <= keptUntil);
  return [["With the profile", 0], ...shorter];
}

/**
 * Describes how much of each part a link's profiles have.
 * @param {import("./summary.js").Summary[]} summaries
 */
export function contentsOf(...summaries) {
  const files = [...new Set(summaries.flatMap(({ embedded }) => embedded.source_files))];
  const [source_bytes, code_bytes] = /** @type {const} */ (["source_bytes", "code_bytes"]).map(
    (part) => summaries.reduce((sum, { embedded }) => sum + embedded[part], 0),
  );
  const none = summaries.some(({ live }) => live)
    ? "None yet; it is added when the recording ends"
    : `None in ${summaries.length > 1 ? "these profiles" : "this profile"}`;
  const more = files.length > FILES_NAMED ? ` and ${files.length - FILES_NAMED} more` : "";
  const names = files.slice(0, FILES_NAMED).map(baseName).join(", ") + more;
  return {
    source: source_bytes
      ? `${formatBytes(source_bytes)} from ${countOf(files.length, "file")}: ${names}`
      : `${none}. Regular expressions that name functions count as source`,
    code: code_bytes ? `${formatBytes(code_bytes)} of the sampled functions` : none,
    commands: "Even the program's name, with the commit and the fields of tracepoints",
  };
}

/** "source and machine code", or "". @param {Terms} terms */
function omissionsOf(terms) {
  const parts = terms.omit.map((part) => PARTS[part]);
  if (!terms.arguments && !terms.omit.includes("commands")) parts.push("the command's arguments");
  return new Intl.ListFormat("en-GB").format(parts);
}

/** @param {Terms} terms */
function expiryOf({ expires_unix, ends_with_profile, base, side }) {
  if (!expires_unix) return "It never expires.";
  const which = base || side ? "one of the profiles" : "the profile";
  const cause = ends_with_profile ? `, when the server deletes ${which}` : "";
  return `It expires ${formatMoment(expires_unix)}${cause}.`;
}

/** In sentences. @param {Terms} terms */
export function termsOf(terms) {
  const omissions = omissionsOf(terms);
  return [omissions ? `It leaves out ${omissions}.` : "Nothing is left out.", expiryOf(terms)].join(
    " ",
  );
}

/** Undefined if the part was not left out. @param {Terms | undefined} terms @param {Part} part */
export const whyOmitted = (terms, part) =>
  terms?.omit.includes(part)
    ? `This link leaves out ${PARTS[part]}. Whoever sent it can make one that does not.`
    : undefined;

/**
 * Returns the limits on this server's links, as sentences.
 * @param {import("./account.js").Session} session @param {number} [keptUntil] the profile's
 * @param {boolean} [isComparison]
 */
export function limitsOf({ local_only, lasting }, keptUntil, isComparison) {
  const local =
    "A link works only on this machine, since the server listens on loopback. For others, serve with `--listen`, or `hearth push` the profile to a team server.";
  const passing = "A link stops working when this server exits, since it has no store.";
  const limits = [...(local_only ? [local] : []), ...(lasting ? [] : [passing])];
  if (!keptUntil) return limits;
  const which = isComparison ? "one of these profiles" : "this profile";
  const deleted = `The server deletes ${which}, and its links, on ${formatMoment(keptUntil)}. The label \`keep=yes\` prevents that.`;
  return [...limits, deleted];
}

/**
 * Returns the query that opens a state through a share link, and the ID of the `base` that the link
 * must hold too, or "". Only the Compare tab shares a second profile.
 * @param {import("./state.js").State} state @param {string} id the shown profile's
 */
export function sharedViewOf(state, id) {
  if (!state.base || state.base === id)
    return { query: queryFromState({ ...state, base: "" }), base: "" };
  if (state.view !== "diff")
    return { query: queryFromState({ ...state, base: "", base_time: "" }), base: "" };
  return { query: queryFromState({ ...state, base: LINKED_BASE }), base: state.base };
}

/**
 * The addresses at which other viewers load a link's profile.
 * @param {(format: string) => string} exportUrl @param {string} title
 */
export function otherViewersOf(exportUrl, title) {
  const [firefox, speedscope] = ["firefox", "speedscope"].map(exportUrl).map(encodeURIComponent);
  const named = `title=${encodeURIComponent(title)}`;
  return [
    { name: "Firefox Profiler", href: `https://profiler.firefox.com/from-url/${firefox}/` },
    { name: "speedscope", href: `https://www.speedscope.app/#profileURL=${speedscope}&${named}` },
  ];
}

/** Whether a browser lets a page on HTTPS fetch from there. @param {string} url */
export function isTrustworthy(url) {
  const { protocol, hostname } = new URL(url);
  return protocol === "https:" || /^(127(\.\d+){3}|\[::1\]|(.+\.)?localhost)$/.test(hostname);
}
