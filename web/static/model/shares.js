// Share links: the view that a link opens, and the text that describes its contents and limits.
import { countOf, formatBytes, formatMoment } from "./format.js";
import { baseName } from "./names.js";
import { queryFromState, stateFromQuery } from "./state.js";

/**
 * @typedef {keyof typeof PARTS} Part
 * @typedef {{ omit: Part[], arguments?: boolean, expires_unix?: number | null,
 *   ends_with_profile?: boolean }} Terms
 * @typedef {Terms & { id: string, url: string, local_only: boolean }} NewShare
 * @typedef {Terms & { id: string, profile: string, name: string, created_unix: number,
 *   created_by: string }} Share
 */

/** What a link can leave out. */
export const PARTS = { source: "source", code: "machine code", commands: "command lines" };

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
 * Describes how much of each part a profile has.
 * @param {import("./summary.js").Summary} summary
 */
export function contentsOf({ embedded, live }) {
  const { source_files: files, source_bytes, code_bytes } = embedded;
  const none = live ? "None yet; it is added when the recording ends" : "None in this profile";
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
function expiryOf({ expires_unix, ends_with_profile }) {
  if (!expires_unix) return "It never expires.";
  const cause = ends_with_profile ? ", when the server deletes the profile" : "";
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
 */
export function limitsOf({ local_only, lasting }, keptUntil) {
  const local =
    "A link works only on this machine, since the server listens on loopback. For others, serve with `--listen`, or `hearth push` the profile to a team server.";
  const passing = "A link stops working when this server exits, since it has no store.";
  const limits = [...(local_only ? [local] : []), ...(lasting ? [] : [passing])];
  if (!keptUntil) return limits;
  const deleted = `The server deletes this profile, and its links, on ${formatMoment(keptUntil)}. The label \`keep=yes\` prevents that.`;
  return [...limits, deleted];
}

/**
 * Returns the query that opens a state through a share link. A link can access only one profile, so
 * a comparison with another is replaced by the default view, and `isExact` is false.
 * @param {import("./state.js").State} state
 */
export function sharedViewOf(state) {
  const query = new URLSearchParams(queryFromState(state));
  if (!query.has("base")) return { query: queryFromState(state), isExact: true };
  const isExact = state.view !== "diff";
  for (const name of [...query.keys()]) if (/^base(_|$)/.test(name)) query.delete(name);
  if (!isExact) query.delete("view");
  return { query: queryFromState(stateFromQuery(query.toString()).state), isExact };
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
