// The list of the server's profiles.
import { profileUrl } from "../model/address.js";
import { formatCount, formatDuration } from "../model/format.js";
import { startOf } from "../model/summary.js";
import { message } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { pageHeader } from "./header.js";
import { setStatus } from "./ready.js";

/**
 * @typedef {import("../model/address.js").Address} Address
 * @typedef {{ id: string, name: string, samples: number } & import("../model/summary.js").Facts
 *   } Entry
 */

/** @type {{ title: string, style: string, text: (profile: Entry) => string | undefined }[]} */
const COLUMNS = [
  { title: "Command", style: "command wide-only", text: (profile) => profile.command },
  { title: "Host", style: "wide-only", text: (profile) => profile.host },
  { title: "Recorded", style: "date wide-only", text: startOf },
  {
    title: "Duration",
    style: "number",
    text: ({ duration_ns }) => (duration_ns ? formatDuration(duration_ns) : ""),
  },
  { title: "Samples", style: "number", text: ({ samples }) => formatCount(samples) },
];

/** Every profile, from as many pages as it takes. @param {import("../net/api.js").Api} api */
export async function fetchProfiles(api) {
  /** @type {Entry[]} */
  const all = [];
  for (;;) {
    const { profiles, total } = await api.json("profiles", { offset: all.length });
    all.push(...profiles);
    if (all.length >= total || profiles.length === 0) return all;
  }
}

/** @param {Address} address @param {Entry[]} profiles */
function listOf(address, profiles) {
  const headings = COLUMNS.map(({ title, style }) => el("th", { class: style }, title));
  const rows = profiles.map((profile) =>
    el(
      "tr",
      {},
      el("td", {}, el("a", { href: profileUrl(address, profile.id) }, profile.name)),
      ...COLUMNS.map(({ style, text }) => el("td", { class: style }, text(profile))),
    ),
  );
  const head = el("thead", {}, el("tr", {}, el("th", {}, "Name"), ...headings));
  const table = el("table", { class: "data-table" }, head, el("tbody", {}, ...rows));
  return el("div", { class: "profile-list" }, el("h1", {}, "Profiles"), table);
}

/** @param {Address} address @param {Entry[]} profiles */
export function showListPage(address, profiles) {
  const advice = el(
    "p",
    {},
    "Record and open one with ",
    el("code", {}, "hearth run COMMAND"),
    ".",
  );
  const content = profiles.length > 0 ? listOf(address, profiles) : message("No profiles", advice);
  document.title = "Profiles · hearth";
  fill(document.body, pageHeader(address), el("main", {}, content));
  setStatus("ready");
}
