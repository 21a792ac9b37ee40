// A context menu, which has the keyboard focus while it is open, and the keys that all menus share.
import { el } from "./dom.js";

/**
 * @typedef {{ label: string, key: string, run: () => void }} MenuItem `key` is its shortcut
 * @typedef {Element | { clientX: number, clientY: number }} Place
 */

const MARGIN = 6;

/** @param {HTMLElement} menu @param {Place} place */
function position(menu, place) {
  const { left, right, top, bottom } =
    place instanceof Element
      ? place.getBoundingClientRect()
      : new DOMRect(place.clientX, place.clientY);
  const { offsetWidth: width, offsetHeight: height } = menu;
  const fitsBelow = bottom + height < innerHeight - MARGIN;
  const fitsAbove = top - height > MARGIN;
  const y = fitsAbove && !fitsBelow ? top - height : bottom;
  const x = fitsAbove || fitsBelow ? left : right;
  menu.style.left = `${Math.max(Math.min(x, innerWidth - width - MARGIN), MARGIN)}px`;
  menu.style.top = `${Math.max(Math.min(y, innerHeight - height - MARGIN), MARGIN)}px`;
}

/**
 * Moves the focus among a menu's controls for an arrow key, Home or End. Returns whether it did.
 * @param {HTMLElement} menu @param {KeyboardEvent} event
 */
export function moveInMenu(menu, { key, target }) {
  const stops = [...menu.querySelectorAll(":is(button, input):enabled, a[href]")].filter(
    (each) => each.getClientRects().length > 0,
  );
  const at = stops.indexOf(/** @type {Element} */ (target));
  const ends = target instanceof HTMLInputElement ? {} : { Home: 0, End: -1 };
  const moves = { ArrowDown: at + 1, ArrowUp: Math.max(at, 0) - 1, ...ends };
  const to = new Map(Object.entries(moves)).get(key);
  const stop = to !== undefined && stops.at(to % stops.length);
  if (stop instanceof HTMLElement) stop.focus();
  return Boolean(stop);
}

/**
 * @param {string} label for screen readers @param {Node} heading
 * @param {MenuItem[][]} groups with a line between them @param {Place} place
 */
export function openMenu(label, heading, groups, place) {
  const opener = document.activeElement;
  const listening = new AbortController();
  const { signal } = listening;
  function close() {
    listening.abort();
    menu.remove();
    if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
  }
  /** @param {MenuItem} item */
  function choose(item) {
    close();
    item.run();
  }

  /** @param {MenuItem} item */
  function buttonFor(item) {
    const attributes = {
      class: "menu-item",
      role: "menuitem",
      tabindex: "-1",
      "aria-keyshortcuts": item.key,
      onclick: () => choose(item),
      onpointermove: () => button.focus({ preventScroll: true }),
    };
    const key = el("kbd", { "aria-hidden": "true" }, item.key);
    /** @type {HTMLButtonElement} */
    const button = el("button", attributes, el("span", {}, item.label), key);
    return button;
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    event.stopPropagation();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const item = groups.flat().find(({ key }) => key === event.key);
    if (item) choose(item);
    else if (event.key === "Escape" || event.key === "Tab") close();
    else if (!moveInMenu(menu, event)) return;
    event.preventDefault();
  }

  const oncontextmenu = (/** @type {Event} */ event) => event.preventDefault();
  const menu = el(
    "div",
    { class: "panel popup-menu", role: "menu", "aria-label": label, onkeydown, oncontextmenu },
    heading,
    ...groups.flatMap((items) => (items.length > 0 ? [el("hr"), ...items.map(buttonFor)] : [])),
  );
  // A long press may also fire while the menu that it opened is still there.
  document.dispatchEvent(new Event("menuopen"));
  document.body.append(menu);
  position(menu, place);
  menu.querySelector("button")?.focus({ preventScroll: true });

  /** @param {Event} event */
  function closeFromOutside({ target }) {
    if (!(target instanceof Node && menu.contains(target))) close();
  }
  for (const type of ["pointerdown", "wheel", "menuopen"]) {
    document.addEventListener(type, closeFromOutside, { capture: true, passive: true, signal });
  }
  addEventListener("popstate", close, { signal });
}
