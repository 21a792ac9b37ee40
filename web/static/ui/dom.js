// Builds elements. Strings only ever become text nodes, so names from a profile cannot be markup.

/** @typedef {Node | string | false | undefined} Child false, undefined and "" are left out */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | undefined | ((event: any) => unknown)>} attributes
 *   a function under "onclick" listens for "click"
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (typeof value === "string") element.setAttribute(name, value);
    else if (value) element.setAttribute(name, "");
  }
  return fill(element, ...children);
}

/** Replaces an element's children. @template {Element} T @param {T} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/** Renders a sentence, with text in `backticks` as code. @param {string} text */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", {}, part) : part));

/** Whether a key press is text for a field, or meant for the browser. @param {KeyboardEvent} event */
export function isTyping({ target, ctrlKey, metaKey, altKey }) {
  const inField = target instanceof Element && target.matches("input, select, textarea");
  return inField || ctrlKey || metaKey || altKey;
}

/** Saves a blob through the browser's downloads. @param {Blob} blob @param {string} name */
export function saveFile(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
