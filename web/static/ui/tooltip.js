// A box that follows the pointer and stays within the window.
import { el, fill } from "./dom.js";

const OFFSET = 14;
const MARGIN = 6;

/** The caller puts `element` anywhere in the page. */
export function createTooltip() {
  const element = el("div", { class: "tooltip", role: "tooltip", hidden: true });
  /** @type {MouseEvent | undefined} */
  let shownFor;
  return {
    element,
    /** The event that opened the tooltip, if the pointer is still on that target. */
    resting() {
      const target = !element.hidden && shownFor?.target;
      return target instanceof Element && target.matches(":hover") ? shownFor : undefined;
    },
    /** @param {MouseEvent} event @param {Node} content */
    show(event, content) {
      const { clientX, clientY } = event;
      shownFor = event;
      fill(element, content).hidden = false;
      const { offsetWidth, offsetHeight } = element;
      const left = Math.min(clientX + OFFSET, innerWidth - offsetWidth - MARGIN);
      const fitsBelow = clientY + OFFSET + offsetHeight < innerHeight;
      const top = fitsBelow ? clientY + OFFSET : clientY - OFFSET - offsetHeight;
      element.style.translate = `${Math.max(left, MARGIN)}px ${Math.max(top, MARGIN)}px`;
    },
    hide() {
      element.hidden = true;
    },
  };
}
