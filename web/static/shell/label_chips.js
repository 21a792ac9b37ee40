// A profile's labels, each a link to the profiles that have it.
import { labelsToShow } from "../model/entries.js";
import { el } from "../ui/dom.js";

/**
 * @param {Record<string, string>} labels @param {import("../model/summary.js").Facts} facts
 * @param {(key: string, value: string) => Parameters<typeof el>[1]} linkFor returns the link's attributes
 */
export const labelChips = (labels, facts, linkFor) =>
  labelsToShow(labels, facts).map(({ key, value, short }) =>
    el(
      "a",
      { class: "label", title: `List the profiles with ${key}=${value}`, ...linkFor(key, value) },
      el("span", { class: "soft" }, `${key}=`),
      short,
    ),
  );
