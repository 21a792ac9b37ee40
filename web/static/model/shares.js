// Share links: what one leads to, and how the page words what it holds and how far it reaches.
import { countOf, formatBytes, formatMoment } from "./format.js";
import { baseName } from "./names.js";
import { queryFromState, stateFromQuery } from "./state.js";

/**
 * @typedef {keyof typeof PARTS} Part
 * @typedef {{ omit: Part[], expires_unix?: number | null }} Terms
 * @typedef {Terms & { id: string, url: string, local_only: boolean }} NewShare
 * @typedef {Terms & { id: string, profile: string, name: string, created_unix: number,
 *   created_by: string }} Share
 */

/** What a link can leave out. */
export const PARTS = { source: "source", code: "machine code", commands: "command lines" };

const HOUR = 3600;
const FILES_NAMED = 3;

/** In seconds. @type {[string, number][]} */
export const LIFETIMES = [
  ["Never", 0],
  ["In an hour", HOUR],
  ["In a day", 24 * HOUR],
  ["In 7 days", 7 * 24 * HOUR],
  ["In 30 days", 30 * 24 * HOUR],
];

/** How much of each part a profile holds. @param {import("./summary.js").Summary} summary */
export function holdingsOf({ embedded, facts, live }) {
  const { source_files: files, source_bytes, code_bytes } = embedded;
  const none = live ? "None yet; it is added when the recording ends" : "None in this profile";
  const more = files.length > FILES_NAMED ? ` and ${files.length - FILES_NAMED} more` : "";
  const names = files.slice(0, FILES_NAMED).map(baseName).join(", ") + more;
  return {
    source: source_bytes
      ? `${formatBytes(source_bytes)} from ${countOf(files.length, "file")}: ${names}`
      : none,
    code: code_bytes ? `${formatBytes(code_bytes)} of the sampled functions` : none,
    commands: facts.command || "No recorded command in this profile",
  };
}

/** "source and machine code", or "". @param {Terms} terms */
export const omissionsOf = ({ omit }) =>
  new Intl.ListFormat("en-GB").format(omit.map((part) => PARTS[part]));

/** In sentences. @param {Terms} terms */
export function termsOf(terms) {
  const omissions = omissionsOf(terms);
  return [
    omissions ? `It leaves out ${omissions}.` : "Nothing is left out.",
    terms.expires_unix ? `It expires ${formatMoment(terms.expires_unix)}.` : "It has no expiry.",
  ].join(" ");
}

/** Undefined if the part was not left out. @param {Terms | undefined} terms @param {Part} part */
export const whyOmitted = (terms, part) =>
  terms?.omit.includes(part)
    ? `This link leaves out ${PARTS[part]}. Whoever sent it can make one that does not.`
    : undefined;

/** What will stop a link of this server from working. @param {import("./account.js").Session} session */
export function limitsOf({ local_only, lasting }) {
  const local =
    "A link works only on this machine, since the server listens on loopback. For others, serve with `--listen`, or `hearth push` the profile to a team server.";
  const passing = "A link ends when this server does, since it has no store.";
  return [...(local_only ? [local] : []), ...(lasting ? [] : [passing])];
}

/**
 * The query that opens a state below a link. A link reaches one profile, so a comparison with
 * another gives way to the first view, and `isExact` is false.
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
