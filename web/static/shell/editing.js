// The dialogs that edit a profile's name, notes and labels, and that delete it.
import { editsOf, labelsAsText } from "../model/entries.js";
import { TEMPORARY_NOTE } from "../model/summary.js";
import { openDialog } from "../ui/dialog.js";
import { el } from "../ui/dom.js";
import { actionForm, field } from "./forms.js";

/**
 * @typedef {import("./account.js").Account} Account
 * @typedef {import("../model/entries.js").Entry} Entry
 * @typedef {import("../model/entries.js").EntryMetadata} EntryMetadata
 */

/** @param {() => void} onclick @param {boolean} autofocus */
const cancelButton = (onclick, autofocus) =>
  el("button", { type: "button", onclick, autofocus }, "Cancel");

/** @param {Account} account @param {EntryMetadata} profile @param {(saved: Entry) => void} onSaved */
export function editProfile({ server, session }, profile, onSaved) {
  const name = el("input", { value: profile.name, required: true, autofocus: true });
  const notes = el("textarea", { rows: "5" }, profile.notes);
  const asTyped = {
    class: "code",
    rows: "5",
    wrap: "off",
    spellcheck: "false",
    autocapitalize: "off",
  };
  const labels = el("textarea", asTyped, labelsAsText(profile.labels));
  const form = actionForm(
    [
      field("Name", name),
      field("Notes", notes),
      field("Labels", labels, "KEY=VALUE, one a line"),
      !session.lasting && el("p", { class: "soft" }, `These are ${TEMPORARY_NOTE}.`),
    ],
    [cancelButton(() => dialog.close(), false), el("button", { class: "primary" }, "Save")],
    async () => {
      const typed = { name: name.value, notes: notes.value, labels: labels.value };
      const saved = await server.patch(`profiles/${profile.id}`, editsOf(profile, typed));
      dialog.close();
      onSaved(saved);
    },
  );
  const dialog = openDialog("Edit profile", "form-dialog", form);
  name.select();
}

/** @param {Account} account @param {EntryMetadata} profile @param {() => void} onDeleted */
export function deleteProfile({ server }, { id, name }, onDeleted) {
  const effect =
    " will be deleted for everybody, and its links will stop working. This cannot be undone.";
  const form = actionForm(
    [el("p", {}, el("b", {}, name), effect)],
    [cancelButton(() => dialog.close(), true), el("button", { class: "primary grave" }, "Delete")],
    async () => {
      await server.remove(`profiles/${id}`);
      dialog.close();
      onDeleted();
    },
  );
  const dialog = openDialog("Delete this profile?", "form-dialog", form);
}
