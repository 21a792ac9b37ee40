// The line under a profile's header that says where it comes from: a server's list, or a link.
import { mayChange, personOf } from "../model/account.js";
import { labelUrl } from "../model/address.js";
import { repeatsFact } from "../model/entries.js";
import { formatMoment } from "../model/format.js";
import { termsOf } from "../model/shares.js";
import { iconButton } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { editProfile } from "./editing.js";
import { labelChips } from "./label_chips.js";

/** @typedef {import("../model/summary.js").Summary} Summary */

const ATTRIBUTES = { class: "origin-bar", "aria-label": "About this profile" };

/** @param {Summary} summary */
export const linkBar = ({ share }) =>
  share &&
  el(
    "aside",
    ATTRIBUTES,
    el(
      "p",
      { class: "soft" },
      el("b", {}, `A read-only link${share.side ? " to two profiles" : ""}. `),
      share.side === "base" && "This page has its base, so the sides are swapped. ",
      termsOf(share),
    ),
  );

/** Shows the first line of the notes, and expands to the rest. @param {string} notes */
const notesOf = (notes) =>
  el(
    "details",
    { class: "notes" },
    el("summary", {}, icon("down"), el("span", {}, "Notes"), el("span", { class: "gist" }, notes)),
    el("p", {}, notes),
  );

/**
 * Without a store, the bar is shown only if the profile has notes or labels.
 * @param {import("./account.js").Account} account @param {Summary} summary
 * @param {() => void} onEdited the summary has changed in place
 */
export function catalogueBar(account, summary, onEdited) {
  const { address, session } = account;
  const element = el("aside", ATTRIBUTES);
  const edit = iconButton("edit", "Edit name, notes and labels", () =>
    editProfile(account, summary, ({ name, notes, labels, revision, kept_until_unix }) => {
      Object.assign(summary, { name, notes, labels, revision, kept_until_unix });
      show();
      edit.focus();
      onEdited();
    }),
  );

  function show() {
    const { name, notes, labels, facts, added_by, added_unix } = summary;
    const title = `${name}, added ${formatMoment(added_unix)} by ${personOf(added_by)}`;
    const chips = labelChips(labels, facts, (key, value) => ({
      href: labelUrl(address, key, value),
    }));
    const hasOwnLabels = Object.entries(labels).some(
      ([key, value]) => key !== "commit" && !repeatsFact(key, value, facts),
    );
    fill(
      element,
      el("a", { class: "back", href: address.root }, icon("left"), "All profiles"),
      el("b", { title }, name),
      mayChange(session, added_by) && edit,
      ...chips,
      notes && notesOf(notes),
    ).hidden = !session.lasting && !notes && !hasOwnLabels;
  }

  show();
  return element;
}
