// Finds the base of a comparison among the server's profiles, of which there may be thousands.

import { compareAges, datesOf } from "../../model/entries.js";
import { countOf, formatCount, formatMoment } from "../../model/format.js";
import { startOf } from "../../model/summary.js";
import { errorText } from "../../net/api.js";
import { searchField } from "../../ui/controls.js";
import { el, fill } from "../../ui/dom.js";
import { createKeyQueue } from "../../ui/key_queue.js";

/** @typedef {import("../../model/entries.js").Entry} Entry */

const LISTED = 30;
const TYPING_PAUSE_MS = 120;

/** @param {Entry} entry @param {import("../../model/entries.js").Dated} own */
function aboutEntry(entry, own) {
  const labels = Object.entries(entry.labels)
    .filter(([, value]) => value !== entry.command && value !== entry.host)
    .map(([key, value]) => `${key}=${value.slice(0, 12)}`);
  const samples = entry.samples ? countOf(entry.samples, "sample") : "";
  const age = compareAges(entry, own).sign > 0 ? "Newer" : "Older";
  const facts = [
    age,
    startOf(entry) || `added ${formatMoment(entry.added_unix)}`,
    samples,
    entry.host,
    ...labels,
  ];
  return [...facts, entry.command].filter(Boolean).join(" · ");
}

/**
 * @param {import("../../net/api.js").Api} server
 * @param {import("../../model/summary.js").Summary} own the new side, which is not offered
 * @param {(id: string) => void} onPick
 */
export function createProfilePicker(server, own, onPick) {
  let loading = new AbortController();
  let timer = 0;
  let isStale = false;
  const typedAhead = createKeyQueue(() => isStale, press);
  const list = el("div", { class: "profile-choices", role: "group", "aria-label": "Profiles" });
  const note = el("p", { class: "soft", role: "status" });
  const field = searchField("Find a profile", (text) => {
    field.set(text);
    isStale = true;
    loading.abort();
    clearTimeout(timer);
    timer = setTimeout(refresh, TYPING_PAUSE_MS);
  });

  /** @param {Entry} entry */
  const choice = (entry) =>
    el(
      "button",
      { title: entry.command, onclick: () => onPick(entry.id) },
      el("b", {}, entry.name),
      el("span", { class: "soft" }, aboutEntry(entry, datesOf(own))),
    );

  /** @param {string} search @param {AbortSignal} signal */
  async function fetchList(search, signal) {
    try {
      // The list changes, so replies are not cached.
      const query = { search, sort: "added", order: "desc", limit: LISTED };
      /** @type {{ profiles: Entry[], total: number }} */
      const { profiles, total } = await server.fresh("profiles", query, signal);
      if (signal.aborted) return;
      const others = profiles.filter(({ id }) => id !== own.id);
      const rest = total - profiles.length;
      const none = search
        ? `No other profile matches “${search}”.`
        : "This server has no other profile. Drop one on the page, or start it with both files.";
      fill(list, ...others.map(choice));
      fill(
        note,
        others.length ? rest > 0 && `Search to find the other ${formatCount(rest)}.` : none,
      );
    } catch (error) {
      if (signal.aborted) return;
      fill(list);
      fill(note, `The list failed to load. ${errorText(error)}`);
    }
    isStale = false;
    typedAhead.replay();
  }

  function refresh() {
    clearTimeout(timer);
    isStale = true;
    loading.abort();
    loading = new AbortController();
    return fetchList(field.input.value, loading.signal);
  }

  /** @param {string} key */
  function press(key) {
    const stops = [field.input, ...list.querySelectorAll("button")];
    const at = stops.findIndex((stop) => stop.matches(":focus"));
    if (key === "Enter") stops[at === 0 ? 1 : at]?.click();
    else stops[at + (key === "ArrowDown" ? 1 : -1)]?.focus();
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const isInField = event.target === field.input;
    if (!["ArrowDown", "ArrowUp", isInField && "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (isStale && isInField) typedAhead.add(event);
    else press(event.key);
  }

  return {
    element: el("div", { class: "profile-picker", onkeydown }, field.element, list, note),
    focus: () => field.input.focus(),
    refresh,
  };
}
