// The top of the Compare tab: the verdict on the whole, and the measures behind it.
import { basisOf, measuresOf, verdictOf } from "../../model/verdict.js";
import { el, fill, prose } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";

/** @typedef {import("../../model/change.js").DiffReply} DiffReply */

/** A change is clear if its bar does not reach the line at zero. @param {number[]} interval */
function intervalBar([from, to]) {
  const bar = el("span", { class: "interval", "aria-hidden": "true" });
  bar.style.setProperty("--from", String((from + 1) / 2));
  bar.style.setProperty("--to", String((to + 1) / 2));
  return bar;
}

/** @param {ReturnType<typeof measuresOf>[number]} measure */
const measureItem = ({ title, verdict, change, noise, means, about, interval }) =>
  el(
    "li",
    { title: about, "data-verdict": verdict },
    el("span", { class: "soft" }, title),
    el("span", {}, el("b", {}, change), " ", el("span", { class: "soft" }, noise)),
    interval && intervalBar(interval),
    el("span", { class: "soft" }, means),
  );

export function createVerdict() {
  const words = el("div", { role: "status", "aria-label": "Verdict" });
  const measures = el("ul", { class: "measures", "aria-label": "The whole" });
  const element = el("section", { class: "verdict", hidden: true }, words, measures);
  let shown = "";
  return {
    element,

    /** @param {DiffReply | undefined} reply */
    show(reply) {
      element.hidden = !reply;
      if (!reply) return;
      const [verdict, basis, figures] = [verdictOf(reply), basisOf(reply), measuresOf(reply)];
      // A screen reader would announce it again after each sort of the table.
      const content = JSON.stringify([verdict, basis, figures]);
      if (content === shown) return;
      shown = content;
      element.dataset.tone = verdict.tone;
      fill(
        words,
        el("h2", {}, verdict.tone === "doubtful" && icon("warning"), verdict.headline),
        el("p", {}, ...prose(verdict.detail)),
        el(
          "p",
          { class: "soft" },
          basis.events.length > 1 ? "The events are " : "The event is ",
          el("b", {}, basis.events.join(" and ")),
          ". ",
          ...prose(basis.text),
        ),
      );
      fill(measures, ...figures.map(measureItem)).hidden = figures.length === 0;
    },
  };
}
