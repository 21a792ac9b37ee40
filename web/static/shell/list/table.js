// One page of profiles as a table, and the keys that work in it.
import { mayChange, mayDelete } from "../../model/account.js";
import { profileUrl } from "../../model/address.js";
import { repeatsFact } from "../../model/entries.js";
import {
  formatAge,
  formatBytes,
  formatCount,
  formatDuration,
  formatMoment,
} from "../../model/format.js";
import { filteredBy, orderOf, picked, rowsKeyOf, SORTS, sortedBy } from "../../model/list_state.js";
import { startOf, TEMPORARY_NOTE } from "../../model/summary.js";
import { isListKey, lineAfter } from "../../ui/cells.js";
import { iconButton } from "../../ui/controls.js";
import { el, fill } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { deleteProfile, editProfile } from "../editing.js";
import { labelChips } from "../label_chips.js";

/**
 * @typedef {import("../../model/entries.js").Entry} Entry
 * @typedef {import("../../model/list_state.js").ListState} ListState
 * @typedef {import("./page.js").ListContext} ListContext
 * @typedef {(profile: Entry, context: ListContext) => import("../../ui/dom.js").Child[]} Cell
 */

const ROWS_PER_JUMP = 10;
/** The control in a row that a key presses. */
const ROW_KEYS = new Map(
  Object.entries({ Enter: ".open", " ": "input", e: ".edit", Delete: ".delete" }),
);

/** Whether the focused control acts on the key itself. @param {string} key @param {Element} focused */
const isOwnKey = (key, focused) =>
  (key === " " && !focused.matches("a")) || (key === "Enter" && !focused.matches(".open"));

/** @param {ListContext} context @param {string} key @param {string} value */
function filterLink({ store }, key, value) {
  const now = () => store.linkTo(filteredBy(store.current(), key, value));
  return { href: now().href, onclick: (/** @type {MouseEvent} */ event) => now().onclick(event) };
}

/**
 * A fact is shown instead of the label that repeats it, and filters in the same way.
 * @param {Entry} profile @param {"host" | "command"} key @param {ListContext} context
 */
function factOf(profile, key, context) {
  const [text, value] = [profile[key], profile.labels[key]];
  if (!value || !repeatsFact(key, value, profile)) return text;
  const title = `List the profiles with ${key}=${value}`;
  return el("a", { class: "fact", title, ...filterLink(context, key, value) }, text);
}

/** @type {Cell} */
function nameCell(profile, context) {
  const { id, name, command, notes, labels, temporary } = profile;
  const href = profileUrl(context.account.address, id);
  return [
    el(
      "div",
      { class: "title" },
      el("a", { class: "open", href, title: name }, name),
      temporary && el("span", { class: "tag", title: `It is ${TEMPORARY_NOTE}` }, "not saved"),
      ...labelChips(labels, profile, (key, value) => filterLink(context, key, value)),
    ),
    command && el("p", { class: "command", title: command }, factOf(profile, "command", context)),
    notes && el("p", { class: "note", title: notes }, notes),
  ];
}

/** @type {Cell} */
const addedCell = ({ added_unix, added_by }) => [
  el("span", { title: formatMoment(added_unix) }, formatAge(Date.now() / 1000 - added_unix)),
  added_by && el("span", { class: "author soft" }, ` by ${added_by}`),
];

/** @type {[import("../../model/list_state.js").Sort, Cell][]} */
const COLUMNS = [
  ["name", nameCell],
  ["host", (profile, context) => [factOf(profile, "host", context)]],
  ["recorded", (profile) => [startOf(profile)]],
  ["added", addedCell],
  ["duration", ({ duration_ns }) => [duration_ns ? formatDuration(duration_ns) : ""]],
  ["samples", ({ samples }) => [samples ? formatCount(samples) : ""]],
  ["bytes", ({ bytes }) => [formatBytes(bytes)]],
];

/** @param {Entry} profile @param {ListContext} context */
function controlsOf(profile, { account, store, reload }) {
  const { id, name, added_by } = profile;
  const edit = iconButton("edit", `Edit ${name}`, () =>
    editProfile(account, profile, ({ name, notes, labels, revision }) => {
      // Another edit may begin before the new rows arrive.
      Object.assign(profile, { name, notes, labels, revision });
      reload();
    }),
  );
  const remove = iconButton("trash", `Delete ${name}`, () =>
    deleteProfile(account, profile, () => {
      const state = store.current();
      if (state.picks.includes(id)) store.update(picked(state, id));
      reload();
    }),
  );
  edit.classList.add("edit");
  remove.classList.add("delete");
  return [
    mayChange(account.session, added_by) && edit,
    mayDelete(account.session, profile) && remove,
  ];
}

/** @param {Entry} profile @param {ListContext} context */
function rowOf(profile, context) {
  const { store } = context;
  const box = el("input", {
    type: "checkbox",
    value: profile.id,
    "aria-label": `Pick ${profile.name} to compare`,
    onchange: () => store.update(picked(store.current(), profile.id)),
  });
  return el(
    "tr",
    {},
    el("td", { class: "pick" }, el("label", { title: "Pick two to compare" }, box)),
    ...COLUMNS.map(([id, cell]) => el("td", { class: id }, ...cell(profile, context))),
    el("td", { class: "controls" }, ...controlsOf(profile, context)),
  );
}

/** @param {ListContext} context */
export function createProfileTable(context) {
  const { store } = context;
  const { lasting } = context.account.session;
  const headings = COLUMNS.map(([id]) => {
    const onclick = () => store.update(sortedBy(store.current(), id, lasting));
    const button = el("button", { onclick }, SORTS[id], icon("down"));
    return el("th", { scope: "col", class: id }, button);
  });
  const head = el(
    "tr",
    {},
    el("th", { class: "pick", "aria-label": "Compare" }),
    ...headings,
    el("th", { class: "controls", "aria-label": "Actions" }),
  );
  const body = el("tbody");
  const attributes = { class: "data-table row-table profiles", "aria-label": "Profiles" };
  let shown = "";
  /** @type {string[]} */
  let ids = [];
  let rowsKey = "";

  const focusedRow = () => [...body.rows].findIndex((row) => row.contains(document.activeElement));

  /** @param {number} index */
  function focusRow(index) {
    const row = body.rows[Math.min(index, body.rows.length - 1)];
    row?.querySelector("a")?.focus();
  }

  /** @param {ListState} state */
  function syncState(state) {
    COLUMNS.forEach(([id], index) => {
      headings[index].ariaSort = id === state.sort ? `${orderOf(state, lasting)}ending` : null;
    });
    for (const box of body.querySelectorAll("input")) box.checked = state.picks.includes(box.value);
  }

  return {
    element: el("table", attributes, el("thead", {}, head), body),
    syncState,

    /** @param {ListState} state @param {Entry[]} profiles */
    show(state, profiles) {
      // Unchanged rows are kept, so that no click or text selection is lost.
      const content = JSON.stringify([profiles, state.labels, state.search]);
      if (content !== shown) {
        const focused = focusedRow();
        fill(body, ...profiles.map((profile) => rowOf(profile, context)));
        // When rows come and go around it, the next key is still meant for the same profile.
        const same =
          rowsKeyOf(state) === rowsKey ? profiles.findIndex(({ id }) => id === ids[focused]) : -1;
        if (focused >= 0) focusRow(same >= 0 ? same : focused);
      }
      shown = content;
      ids = profiles.map(({ id }) => id);
      rowsKey = rowsKeyOf(state);
      syncState(state);
    },

    /** @type {NonNullable<import("./page.js").Tab["takes"]>} */
    takes(key, target) {
      if (!ROW_KEYS.has(key) && !isListKey(key)) return false;
      if (!(target instanceof Element) || key === "ArrowDown") return true;
      return body.contains(target) && !isOwnKey(key, target);
    },

    /** Returns whether the key did something. @param {string} key */
    press(key) {
      const at = focusedRow();
      if (at < 0 && key !== "ArrowDown") return false;
      const to = lineAfter(key, at, body.rows.length, ROWS_PER_JUMP);
      if (to !== undefined) focusRow(to);
      const selector = ROW_KEYS.get(key);
      const isOwn = isOwnKey(key, document.activeElement ?? body);
      const control = selector && !isOwn && body.rows[at].querySelector(selector);
      if (control instanceof HTMLElement) control.click();
      return to !== undefined || Boolean(control);
    },
  };
}
