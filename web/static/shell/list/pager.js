// Shows which rows are on this page, with links to the other pages.
import { formatCount } from "../../model/format.js";
import { PAGE_SIZE, pagesFor } from "../../model/list_state.js";
import { iconButton } from "../../ui/controls.js";
import { el, fill } from "../../ui/dom.js";

/** @param {import("./page.js").ListContext["store"]} store */
export function createPager(store) {
  let pages = Infinity; // until the first reply
  let shown = 0;
  /** @param {number} wanted */
  function goTo(wanted) {
    const page = Math.min(Math.max(Math.round(wanted) || 1, 1), pages);
    number.value = String(page);
    if (page !== store.current().page) store.update({ page });
  }
  /** @param {number} step */
  const turn = (step) => goTo(store.current().page + step);
  const range = el("span", { class: "soft", role: "status", "aria-label": "Rows" });
  const previous = iconButton("left", "Previous page", () => turn(-1));
  const next = iconButton("right", "Next page", () => turn(1));
  /** @type {HTMLInputElement} */
  const number = el("input", {
    inputmode: "numeric",
    "aria-label": "Page",
    onchange: () => goTo(Number(number.value)),
  });
  const last = el("span", { class: "soft" });
  const controls = el("div", {}, previous, number, last, next);
  return {
    element: el("nav", { class: "pager", "aria-label": "Pages" }, range, controls),
    turn,
    /** @param {number} page @param {number} total rows */
    show(page, total) {
      pages = pagesFor(total);
      const ends = [(page - 1) * PAGE_SIZE + 1, Math.min(page * PAGE_SIZE, total)];
      fill(range, total > 0 && `${ends.map(formatCount).join("–")} of ${formatCount(total)}`);
      fill(last, `of ${formatCount(pages)}`);
      if (page !== shown || document.activeElement !== number) number.value = String(page);
      shown = page;
      previous.disabled = page === 1;
      next.disabled = page === pages;
      controls.hidden = pages === 1;
    },
  };
}
