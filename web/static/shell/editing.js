// The dialogs that edit a profile's name, notes and labels, and that delete it.
import { editsOf, mergeEdit, textsOf } from "../model/entries.js";
import { TEMPORARY_NOTE } from "../model/summary.js";
import { ApiError } from "../net/api.js";
import { openDialog, showDialog } from "../ui/dialog.js";
import { el, fill } from "../ui/dom.js";
import { actionForm, field } from "./forms.js";
import { setUnsaved } from "./unsaved.js";

/**
 * @typedef {import("./account.js").Account} Account
 * @typedef {import("../model/entries.js").EntryMetadata} EntryMetadata
 * @typedef {import("../model/entries.js").Texts} Texts
 */

const CONFLICT = 409;

/** @param {() => void} onclick @param {boolean} autofocus */
const cancelButton = (onclick, autofocus) =>
  el("button", { type: "button", onclick, autofocus }, "Cancel");

/**
 * A field that can show someone else's version of its text below it.
 * @param {string} label @param {HTMLInputElement | HTMLTextAreaElement} control
 * @param {{ hint?: string, canJoin?: boolean }} options
 */
function sharedField(label, control, { hint, canJoin } = {}) {
  const title = `Their ${label.toLowerCase()}`;
  const other = el("div", {
    class: "their-text",
    role: "group",
    "aria-label": title,
    hidden: true,
  });

  /** @param {string} caption @param {() => string} textOf */
  function choice(caption, textOf) {
    function onclick() {
      control.value = textOf();
      control.dispatchEvent(new Event("input", { bubbles: true }));
      control.focus();
      other.hidden = true;
    }
    return el("button", { type: "button", onclick }, caption);
  }

  return {
    control,
    element: el("div", {}, field(label, control, hint), other),
    /** @param {string} mine @param {string} theirs */
    show(mine, theirs) {
      control.value = mine;
      fill(
        other,
        el("b", {}, title),
        canJoin && choice("Keep both", () => `${theirs}\n\n${control.value}`.trim()),
        choice("Use theirs", () => theirs),
        el("p", { class: control.className }, theirs || el("i", { class: "soft" }, "Nothing")),
      ).hidden = mine === theirs;
    },
  };
}

function createFields() {
  const asTyped = { class: "code", wrap: "off", spellcheck: "false", autocapitalize: "off" };
  const name = sharedField("Name", el("input", { required: true, autofocus: true }));
  const notes = sharedField("Notes", el("textarea", { rows: "5" }), { canJoin: true });
  const labels = sharedField("Labels", el("textarea", { rows: "5", ...asTyped }), {
    hint: "KEY=VALUE, one a line",
  });
  return {
    elements: [name.element, notes.element, labels.element],
    selectName: () => name.control.select(),
    read: () => ({
      name: name.control.value,
      notes: notes.control.value,
      labels: labels.control.value,
    }),
    /** @param {Texts} mine @param {Texts} theirs shown where it differs */
    show(mine, theirs = mine) {
      name.show(mine.name, theirs.name);
      notes.show(mine.notes, theirs.notes);
      labels.show(mine.labels, theirs.labels);
    },
  };
}

/**
 * @param {Account} account @param {EntryMetadata} profile
 * @param {(latest: EntryMetadata) => void} onChanged for this edit, or another that it met
 */
export function editProfile({ server, session }, profile, onChanged) {
  const path = `profiles/${profile.id}`;
  // A live profile's summary changes in place.
  let before = { ...profile };
  const fields = createFields();
  const notice = el("p", { class: "conflict", role: "alert", tabindex: "-1", hidden: true });

  /** Returns undefined if the profile has changed since `before`. @returns {Promise<EntryMetadata | undefined>} */
  const send = () =>
    server
      .patch(path, { ...editsOf(before, fields.read()), if_revision: before.revision })
      .catch((error) => {
        if (!(error instanceof ApiError) || error.status !== CONFLICT) throw error;
      });

  /** Moves the edit onto the latest revision, and returns the fields that both have changed. */
  async function catchUp() {
    /** @type {EntryMetadata} */
    const latest = await server.fresh(path);
    const { mine, theirs, conflicts } = mergeEdit(before, fields.read(), latest);
    before = latest;
    fields.show(mine, theirs);
    return conflicts;
  }

  /** @param {string[]} conflicts */
  function showConflicts(conflicts) {
    const what = new Intl.ListFormat("en-GB").format(conflicts);
    const advice = "Both versions are below. Saving again keeps what is in the fields.";
    fill(notice, el("b", {}, `Not saved: someone else has changed the ${what}. `), advice);
    notice.hidden = false;
    showDialog(dialog);
    notice.focus(); // so that a second Enter does not save over theirs unseen
    onChanged(before);
  }

  async function save() {
    notice.hidden = true;
    for (;;) {
      const saved = await send();
      if (saved) {
        dialog.close();
        return onChanged(saved);
      }
      const conflicts = await catchUp();
      if (conflicts.length > 0) return showConflicts(conflicts);
    }
  }

  function noteUnsaved() {
    const isEdited = JSON.stringify(fields.read()) !== JSON.stringify(textsOf(before));
    setUnsaved(dialog, dialog.open && isEdited);
  }

  const form = actionForm(
    [
      notice,
      ...fields.elements,
      !session.lasting && el("p", { class: "soft" }, `These are ${TEMPORARY_NOTE}.`),
    ],
    [cancelButton(() => dialog.close(), false), el("button", { class: "primary" }, "Save")],
    save,
  );
  fields.show(textsOf(before));
  const dialog = openDialog("Edit profile", "form-dialog", form);
  // A dialog that comes back takes the focus.
  for (const type of ["input", "focusin", "close"]) dialog.addEventListener(type, noteUnsaved);
  fields.selectName();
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
