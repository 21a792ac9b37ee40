// The top of every page, and what it says of a profile and of the quality of its data.
import { countOf, formatDuration } from "../model/format.js";
import { UNZOOMED } from "../model/state.js";
import { eventOf, factsOf, findingsOf, titleOf } from "../model/summary.js";
import { dropdown } from "../ui/controls.js";
import { el, fill, prose } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { themeButton } from "./theme.js";

/**
 * @typedef {import("../model/address.js").Address} Address
 * @typedef {import("../model/summary.js").Summary} Summary
 * @typedef {import("../ui/dom.js").Child} Child
 */

const WARNINGS_SHOWN = 3;

/** @param {Address} address @param {Child[]} middle @param {Child[]} actions */
export function pageHeader(address, middle = [], actions = []) {
  const logo = el("img", { src: new URL("../icon.svg", import.meta.url).href, alt: "" });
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

/** What could make the numbers mislead stays in sight until folded. @param {Summary} summary */
export function warningList(summary) {
  const { warnings } = findingsOf(summary);
  if (warnings.length === 0) return undefined;
  const open = warnings.length <= WARNINGS_SHOWN && matchMedia("(min-width: 721px)").matches;
  return el(
    "details",
    { class: "warnings", open },
    el("summary", {}, icon("down"), countOf(warnings.length, "warning")),
    el("ul", { class: "findings", "aria-label": "Warnings" }, ...warnings.map(findingItem)),
  );
}

/** @param {Summary} summary */
function detailsMenu(summary) {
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
  const content = el(
    "div",
    { class: "profile-details" },
    el("h2", {}, "Profile"),
    el("dl", {}, ...facts),
    el("h2", {}, "Data quality"),
    quality,
  );
  return dropdown("info", "Details", content);
}

/**
 * @param {Address} address @param {import("../views/index.js").ViewContext} context
 * @param {Child[]} actions
 */
export function createHeader(address, { summary, update }, ...actions) {
  const { events } = summary;
  const { host, duration_ns, exit_status } = summary.facts;
  const onchange = () => update({ event: picker.value, page: 1, ...UNZOOMED });
  const options = events.map(({ name }) => el("option", { value: name }, name));
  /** @type {HTMLSelectElement} */
  const picker = el("select", { "aria-label": "Event", onchange }, ...options);
  const samples = el("li");
  const facts = el(
    "ul",
    { class: "facts" },
    host && el("li", { title: "Host" }, host),
    Boolean(duration_ns) && el("li", { title: "Duration" }, formatDuration(duration_ns ?? 0)),
    samples,
    events.length > 0 && el("li", { title: "Event" }, events.length > 1 ? picker : events[0].name),
    Boolean(exit_status) && el("li", { class: "danger" }, `exit status ${exit_status}`),
  );
  const title = el("h1", { title: titleOf(summary) }, titleOf(summary));
  return {
    element: pageHeader(address, [title, facts], [detailsMenu(summary), ...actions]),
    /** @param {import("../model/state.js").State} state */
    reflect(state) {
      const event = eventOf(summary, state.event);
      picker.value = event?.name ?? "";
      fill(samples, countOf(event?.samples ?? 0, "sample"));
    },
  };
}
