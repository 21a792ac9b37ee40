// The list of the server's profiles.
import { profileUrl } from "../model/address.js";
import { formatCount, formatDuration } from "../model/format.js";
import { KEPT_FOR_NOW, startOf } from "../model/summary.js";
import { iconButton, message } from "../ui/controls.js";
import { el, fill, prose } from "../ui/dom.js";
import { explain } from "./failure.js";
import { pageHeader } from "./header.js";
import { FORMATS_READ } from "./opener.js";
import { setStatus } from "./ready.js";

/**
 * @typedef {import("../model/address.js").Address} Address
 * @typedef {{ id: string, name: string, samples: number, temporary: boolean }
 *   & import("../model/summary.js").Facts} Entry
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

/** @param {Address} address @param {Entry[]} profiles @param {(profile: Entry) => void} remove */
function listOf(address, profiles, remove) {
  const headings = COLUMNS.map(({ title, style }) => el("th", { class: style }, title));
  const hasTemporary = profiles.some(({ temporary }) => temporary);
  const rows = profiles.map((profile) =>
    el(
      "tr",
      {},
      el("td", {}, el("a", { href: profileUrl(address, profile.id) }, profile.name)),
      ...COLUMNS.map(({ style, text }) => el("td", { class: style }, text(profile))),
      hasTemporary &&
        el(
          "td",
          { class: "removal" },
          profile.temporary && el("span", { class: "tag" }, "not saved"),
          profile.temporary && iconButton("close", `Remove ${profile.name}`, () => remove(profile)),
        ),
    ),
  );
  const last = hasTemporary && el("th", { class: "removal", "aria-label": "Remove" });
  const head = el("thead", {}, el("tr", {}, el("th", {}, "Name"), ...headings, last));
  return el("table", { class: "data-table" }, head, el("tbody", {}, ...rows));
}

/**
 * @param {Address} address @param {import("../net/api.js").Api} api
 * @param {import("./opener.js").Opener} opener @param {Entry[]} profiles
 */
export function showListPage(address, api, opener, profiles) {
  const main = el("main");
  const problem = el("p", { class: "danger", role: "status" });
  const dropping = `Drop a file here to open it: ${FORMATS_READ}. It is ${KEPT_FOR_NOW}.`;

  /** @param {Entry} profile */
  async function remove({ id, name }) {
    try {
      await api.remove(`profiles/${id}`).catch((error) => {
        if (error.status !== 404) throw error;
      });
      api.forget();
      show(await fetchProfiles(api));
    } catch (error) {
      fill(problem, `${name} was not removed. ${explain(error)}`);
    }
  }

  /** @param {Entry[]} shown */
  function show(shown) {
    const hint = el("p", { class: "soft" }, dropping);
    const list = [el("h1", {}, "Profiles"), listOf(address, shown, remove), fill(problem), hint];
    const advice = el("p", {}, ...prose("Record and open one with `hearth run COMMAND`."));
    const empty = shown.length === 0;
    fill(
      main,
      empty ? message("No profiles", advice, hint) : el("div", { class: "profile-list" }, ...list),
    );
  }

  show(profiles);
  document.title = "Profiles · hearth";
  fill(document.body, pageHeader(address, [], [opener.button]), main, opener.layer);
  setStatus("ready");
}
