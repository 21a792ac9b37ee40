// The header of every page, with a profile's facts and data quality.

import { counterText } from "../model/counters.js";
import { countOf, formatBytes, formatDuration } from "../model/format.js";
import { countOfSamples, isWallTime } from "../model/sample_word.js";
import { UNZOOMED } from "../model/state.js";
import {
  eventOf,
  factsOf,
  findingsOf,
  headlineOf,
  runningOf,
  TEMPORARY_NOTE,
  threadTimeOf,
  titleOf,
} from "../model/summary.js";
import { dropdown } from "../ui/controls.js";
import { el, fill, prose } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { themeButton } from "./theme.js";

/**
 * @typedef {import("../model/address.js").Address} Address
 * @typedef {import("../model/summary.js").Summary} Summary
 * @typedef {import("../ui/dom.js").Child} Child
 */

/** @param {Address} address @param {Child[]} middle @param {Child[]} actions */
export function pageHeader(address, middle = [], actions = []) {
  const { href } = /** @type {HTMLLinkElement} */ (document.querySelector("link[rel=icon]"));
  const logo = el("img", { src: href, alt: "" });
  const link = address.needsToken ? { href: address.root, title: "All profiles" } : {};
  const name = el("span", { class: middle.length > 0 && "wide-only" }, "hearth");
  return el(
    "header",
    { class: "page-header" },
    el("a", { class: "brand", ...link }, logo, name),
    ...middle,
    el("div", { class: "actions" }, ...actions, themeButton()),
  );
}

/** @param {import("../model/summary.js").Finding} finding */
function findingItem({ text, remedy, significant }) {
  const advice = remedy && el("span", { class: "remedy" }, ...prose(remedy));
  const words = el("p", {}, ...prose(`${text} `), advice);
  return el(
    "li",
    { class: significant && "significant" },
    icon(significant ? "warning" : "info"),
    words,
  );
}

/** Warnings about the numbers are always visible, on one line until they are expanded. */
function createWarnings() {
  const count = el("span");
  const headline = el("span", { class: "gist" });
  const list = el("ul", { class: "findings", "aria-label": "Warnings" });
  const element = el(
    "details",
    { class: "warnings", hidden: true },
    el("summary", {}, icon("down"), count, headline),
    list,
  );
  return {
    element,
    /** @param {Summary} summary */
    show(summary) {
      const { warnings } = findingsOf(summary);
      element.hidden = warnings.length === 0;
      fill(count, countOf(warnings.length, "warning"));
      fill(headline, warnings.map(headlineOf).join(" · "));
      fill(list, ...warnings.map(findingItem));
    },
  };
}

/** @param {Summary} summary */
function countersOf({ counters, readings }) {
  if (counters.length === 0) return [];
  const rows = counters.flatMap((row) => [el("dt", {}, row.name), el("dd", {}, counterText(row))]);
  return [
    el("h2", {}, "Counters"),
    el("dl", { "aria-label": "Counters" }, ...rows),
    ...readings.map(({ text }) => el("p", {}, ...prose(text))),
  ];
}

/** @param {Summary} summary */
function statesOf(summary) {
  const rows = threadTimeOf(summary).flatMap(([name, time]) => [
    el("dt", {}, name),
    el("dd", {}, time),
  ]);
  const title = "Time of all threads";
  return rows.length > 0 ? [el("h2", {}, title), el("dl", { "aria-label": title }, ...rows)] : [];
}

/** @param {Summary} summary */
function detailsOf(summary) {
  const { warnings, notes } = findingsOf(summary);
  const findings = [...warnings, ...notes].map(findingItem);
  const facts = factsOf(summary).flatMap(([name, value]) => [
    el("dt", {}, name),
    el("dd", {}, value),
  ]);
  const quality =
    findings.length > 0
      ? el("ul", { class: "findings", "aria-label": "Data quality" }, ...findings)
      : el("p", { class: "soft" }, "Nothing to report.");
  return [
    el("h2", {}, "Profile"),
    el("dl", {}, ...facts),
    ...statesOf(summary),
    el("h2", {}, "Data quality"),
    quality,
    ...countersOf(summary),
  ];
}

/**
 * @param {Address} address @param {import("../views/index.js").ViewContext} context
 * @param {HTMLElement} live stands after the facts @param {Child[]} actions
 */
export function createHeader(address, { summary, update }, live, ...actions) {
  const { events } = summary;
  const { host } = summary.facts;
  const onchange = () => update({ event: picker.value, page: 1, ...UNZOOMED });
  const options = events.map(({ name }) => el("option", { value: name }, name));
  /** @type {HTMLSelectElement} */
  const picker = el("select", { "aria-label": "Event", onchange }, ...options);
  const duration = el("li", { title: "Duration" });
  const samples = el("li");
  const exit = el("li", { class: "danger" });
  const facts = el(
    "ul",
    { class: "facts" },
    host && el("li", { title: "Host" }, host),
    duration,
    samples,
    events.length > 0 && el("li", { title: "Event" }, events.length > 1 ? picker : events[0].name),
    exit,
    summary.temporary &&
      el("li", { title: `This profile is ${TEMPORARY_NOTE}. Export it to keep it.` }, "not saved"),
  );
  const title = el("h1", { title: titleOf(summary) }, titleOf(summary));
  const details = el("div", { class: "profile-details" });
  const menus = [live, dropdown("info", "Details", details), ...actions];
  const warnings = createWarnings();

  function showSummary() {
    const { duration_ns, exit_status } = summary.facts;
    fill(duration, duration_ns ? formatDuration(duration_ns) : "").hidden = !duration_ns;
    fill(exit, exit_status ? `exit status ${exit_status}` : "").hidden = !exit_status;
    fill(details, ...detailsOf(summary));
    warnings.show(summary);
  }

  showSummary();
  return {
    element: pageHeader(address, [title, facts], menus),
    warnings: warnings.element,
    /** Call it when the summary has changed. */
    showSummary,
    /** @param {import("../model/state.js").State} state */
    syncState(state) {
      const event = eventOf(summary, state.event);
      picker.value = event?.name ?? "";
      const size = event?.unit === "bytes" ? `${formatBytes(event.weight)} in ` : "";
      fill(
        samples,
        isWallTime(event) ? runningOf(summary) : size + countOfSamples(event?.samples ?? 0),
      );
      samples.hidden = !samples.textContent;
    },
  };
}
