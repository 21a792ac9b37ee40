// Keeps the list's first visible row in the URL, so that Back and a reload return to it.
import { rowsKeyOf } from "../../model/list_state.js";

/** How far each row is below the first. @param {HTMLElement} scroller */
function offsetsIn(scroller) {
  const rows = [...scroller.querySelectorAll("tbody > tr, .link-rows > li")];
  const tops = rows.map((row) => row.getBoundingClientRect().top);
  return tops.map((top) => top - tops[0]);
}

/**
 * Returns the function that scrolls to a state's row, once its rows are shown.
 * @param {import("./page.js").ListContext["store"]} store @param {HTMLElement[]} scrollers
 */
export function keepPlace(store, scrollers) {
  let shown = { rows: "", top: 0 };

  /** @param {HTMLElement} scroller */
  function save(scroller) {
    if (rowsKeyOf(store.current()) !== shown.rows) return;
    const distances = offsetsIn(scroller).map((offset) => Math.abs(offset - scroller.scrollTop));
    const top = Math.max(distances.indexOf(Math.min(...distances)), 0) + 1;
    if (top === shown.top || !scroller.isConnected) return;
    shown.top = top;
    store.remember({ top });
  }
  for (const scroller of scrollers) scroller.addEventListener("scroll", () => save(scroller));

  /** @param {import("../../model/list_state.js").ListState} state @param {HTMLElement} scroller */
  return (state, scroller) => {
    const wanted = { rows: rowsKeyOf(state), top: state.top };
    if (wanted.rows !== shown.rows || wanted.top !== shown.top)
      scroller.scrollTop = offsetsIn(scroller).slice(0, state.top).pop() ?? 0;
    shown = wanted;
  };
}
