// Buttons, fields and menus. A control reports what the user did, and `set` shows the state.
import { isLabelKey, keyOfLabel, labelKey, labelKeysOf } from "../model/labels.js";
import { el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { moveInMenu } from "./menu.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./icons.js").IconName} IconName */

/** @param {IconName} name @param {string} label @param {() => void} onclick */
export const iconButton = (name, label, onclick) =>
  el("button", { class: "quiet square", title: label, "aria-label": label, onclick }, icon(name));

/** Opens a function's menu without a right click. @param {(button: HTMLElement) => void} open */
export function actionsButton(open) {
  /** @type {HTMLButtonElement} */
  const button = iconButton("more", "Actions", () => open(button));
  button.setAttribute("aria-haspopup", "menu");
  return button;
}

/**
 * @param {string} text @param {(on: boolean) => void} onChange
 * @param {Record<string, string>} attributes
 */
export function toggle(text, onChange, attributes = {}) {
  const onclick = () => onChange(element.getAttribute("aria-pressed") !== "true");
  /** @type {HTMLButtonElement} */
  const element = el("button", { ...attributes, onclick }, text);
  /** @param {boolean} on */
  const set = (on) => element.setAttribute("aria-pressed", String(on));
  return { element, set };
}

/**
 * A row of buttons of which one is on.
 * @template {string} T
 * @param {string} label @param {Record<T, string>} texts @param {(value: T) => void} onChange
 */
export function segmented(label, texts, onChange) {
  const values = /** @type {T[]} */ (Object.keys(texts));
  const toggles = values.map((value) => toggle(texts[value], () => onChange(value)));
  const attributes = { class: "segmented", role: "group", "aria-label": label };
  return {
    element: el("div", attributes, ...toggles.map((each) => each.element)),
    /** @param {T} chosen */
    set(chosen) {
      for (const [index, each] of toggles.entries()) each.set(values[index] === chosen);
    },
  };
}

/** @param {HTMLSelectElement} select @param {string[][]} options values and texts @param {string} chosen */
export function setOptions(select, options, chosen) {
  const all = options.some(([value]) => value === chosen)
    ? options
    : [...options, [chosen, chosen]];
  // Replacing the options would close the list while it is open.
  if (String([...select.options].map(({ value, text }) => [value, text])) !== String(all))
    fill(select, ...all.map(([value, text]) => el("option", { value }, text)));
  select.value = chosen;
}

/**
 * Chooses a label key, or none for "". It is hidden if the profile has no labels.
 * @param {string} title @param {import("../model/summary.js").Summary} summary
 * @param {(key: import("../model/labels.js").LabelKey | "") => void} onChange
 */
export function labelPicker(title, summary, onChange) {
  const keys = labelKeysOf(summary);
  const options = keys.map((key) => el("option", { value: labelKey(key) }, key));
  const onchange = () => onChange(isLabelKey(element.value) ? element.value : "");
  /** @type {HTMLSelectElement} */
  const element = el(
    "select",
    { class: "label-picker", "aria-label": title, hidden: keys.length === 0, onchange },
    el("option", { value: "" }, `${title}…`),
    ...options,
  );
  return {
    element,
    /** @param {string} chosen anything but a label key selects none */
    set(chosen) {
      // The summary lists a limited number of keys, and a link may name another.
      if (isLabelKey(chosen) && ![...element.options].some(({ value }) => value === chosen))
        element.append(el("option", { value: chosen }, keyOfLabel(chosen)));
      element.value = isLabelKey(chosen) ? chosen : "";
    },
  };
}

/**
 * Chooses between one tree and a tree for each process, thread or value of a label.
 * @param {import("../model/summary.js").Summary} summary
 * @param {(split: import("../model/state.js").State["split"]) => void} onChange
 */
export function splitControl(summary, onChange) {
  const splits = { none: "Merged", process: "Processes", thread: "Threads" };
  const tasks = segmented("Split", splits, onChange);
  tasks.element.hidden = summary.threads === 0;
  const labels = labelPicker("Split by label", summary, (key) => onChange(key || "none"));
  return {
    element: el("div", { class: "split-control" }, tasks.element, labels.element),
    /** @param {import("../model/state.js").State["split"]} split */
    set(split) {
      tasks.set(/** @type {keyof typeof splits} */ (split));
      labels.set(split);
    },
  };
}

/**
 * The field that "/" goes to. Escape empties it.
 * @param {string} label @param {(text: string) => void} onInput @param {Child[]} extras
 */
export function searchField(label, onInput, ...extras) {
  /** @type {HTMLInputElement} */
  const input = el("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    oninput: () => onInput(input.value),
    onkeydown(/** @type {KeyboardEvent} */ event) {
      if (event.key !== "Escape") return;
      event.preventDefault();
      if (input.value) onInput("");
      else input.blur();
    },
  });
  return {
    element: el("div", { class: "search-field" }, icon("search"), input, ...extras),
    input,
    /** @param {string} text */
    set(text) {
      if (input.value !== text) input.value = text;
    },
  };
}

/**
 * A button that opens a panel. Escape, a click elsewhere or a button in the panel closes it.
 * The arrow keys open it and move within it. The element gets an "open" event when it opens.
 * @param {IconName} name @param {string} label @param {Child[]} content
 */
export function dropdown(name, label, ...content) {
  const panel = el("div", { class: "panel", hidden: true }, ...content);
  const button = el(
    "button",
    { class: "quiet", "aria-label": label, "aria-expanded": "false" },
    icon(name),
    el("span", { class: "wide-only" }, label),
  );
  const element = el("div", { class: "dropdown" }, button, panel);
  /** @param {boolean} open */
  const setOpen = (open) => {
    if (!open && panel.contains(document.activeElement)) button.focus();
    panel.hidden = !open;
    button.setAttribute("aria-expanded", String(open));
    if (!open) return;
    // Not every browser focuses a button that is clicked.
    button.focus();
    element.dispatchEvent(new Event("open"));
  };
  button.addEventListener("click", () => setOpen(panel.hidden));
  panel.addEventListener("click", ({ target }) => {
    if (/** @type {Element} */ (target).closest("button")) setOpen(false);
  });
  element.addEventListener("keydown", (event) => {
    const opens = panel.hidden && (event.key === "ArrowDown" || event.key === "ArrowUp");
    if (opens) button.click();
    if (panel.hidden) return;
    if (event.key === "Escape") setOpen(false);
    else if (event.defaultPrevented || !(moveInMenu(panel, event) || opens)) return;
    event.preventDefault();
  });
  for (const type of ["pointerdown", "focusin"]) {
    document.addEventListener(type, ({ target }) => {
      if (!element.contains(/** @type {Node} */ (target))) setOpen(false);
    });
  }
  return element;
}

/** A message shown instead of content that cannot be shown. @param {string} title @param {Child[]} body */
export const message = (title, ...body) =>
  el("div", { class: "message", role: "alert" }, el("h2", {}, title), ...body);
