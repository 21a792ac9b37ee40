// Fetches and turns the pages of a table whose rows the server pages.
import { formatCount } from "../model/format.js";
import { iconButton } from "./controls.js";

/**
 * @param {number} pageSize
 * @param {() => number} currentPage the state's, which may not have arrived yet
 * @param {(page: number) => void} onTurn
 */
export function createTablePager(pageSize, currentPage, onTurn) {
  let lastPage = 1;
  /** @param {number} rowCount */
  const pagesFor = (rowCount) => Math.max(Math.ceil(rowCount / pageSize), 1);
  /** @param {number} by */
  const turn = (by) => onTurn(Math.max(Math.min(currentPage(), lastPage) + by, 1));
  const previous = iconButton("left", "Previous page", () => turn(-1));
  const next = iconButton("right", "Next page", () => turn(1));

  return {
    previous,
    next,

    /**
     * Fetches a page, or the last one if there are fewer.
     * @template {{ row_count: number }} Reply
     * @param {number} wanted @param {(rows: { offset: number, limit: number }) => Promise<Reply>} ask
     */
    async load(wanted, ask) {
      /** @param {number} page */
      const fetchPage = (page) => ask({ offset: (page - 1) * pageSize, limit: pageSize });
      const reply = await fetchPage(wanted);
      const page = Math.min(wanted, pagesFor(reply.row_count));
      return { page, reply: page === wanted ? reply : await fetchPage(page) };
    },

    /**
     * Sets the buttons, and returns the page's rows as "101–200".
     * @param {number} page @param {{ rows: unknown[], row_count: number }} reply
     */
    show(page, { rows, row_count }) {
      const first = (page - 1) * pageSize;
      lastPage = pagesFor(row_count);
      previous.disabled = page === 1;
      next.disabled = page >= lastPage;
      return `${formatCount(first + 1)}–${formatCount(first + rows.length)}`;
    },
  };
}
