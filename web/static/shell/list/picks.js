// The bar with the profiles picked for a comparison, from any page of the list.
import { comparisonUrl } from "../../model/address.js";
import { compareAges, olderFirst } from "../../model/entries.js";
import { picked } from "../../model/list_state.js";
import { CORRECTION } from "../../model/state.js";
import { iconButton } from "../../ui/controls.js";
import { el, fill } from "../../ui/dom.js";

/** @typedef {import("../../model/entries.js").Entry} Entry */

/** @param {import("./page.js").ListContext} context */
export function createPicks({ account: { address, server }, store }) {
  const element = el("section", { class: "picks", "aria-label": "Comparison", hidden: true });
  /** The rows of the page, and the picks from other pages. @type {Entry[]} */
  let known = [];
  let shown = "";

  /** Undefined if it has been deleted. @param {string} id @returns {Promise<Entry | undefined>} */
  const fetchEntry = (id) =>
    server.fresh(`profiles/${id}`).then(
      (summary) => ({ ...summary, ...summary.facts }),
      (error) => (error.status === 404 ? undefined : Promise.reject(error)),
    );

  /** @param {Entry} profile @param {string} role */
  const chipOf = ({ id, name }, role) =>
    el(
      "span",
      { class: "chip" },
      role && el("span", { class: "soft" }, role),
      el("span", { title: name }, name),
      iconButton("close", `Remove ${name} from the comparison`, () =>
        store.update(picked(store.current(), id)),
      ),
    );

  /** @param {Entry[]} profiles */
  function contentOf([one, other]) {
    if (!other) return [chipOf(one, ""), el("span", { class: "soft" }, "Pick another to compare")];
    const [base, next] = olderFirst(one, other);
    const href = comparisonUrl(address, base.id, next.id);
    const compare = el("a", { class: "compare", href }, "Compare");
    const why = el(
      "span",
      { class: "soft" },
      `The base was ${compareAges(base, next).verb} first.`,
    );
    return [chipOf(base, "Base"), chipOf(next, "New"), compare, why];
  }

  /** @param {string[]} ids */
  function paint(ids) {
    const profiles = ids.flatMap((id) => known.find((profile) => profile.id === id) ?? []);
    // An unchanged bar is kept, so that no click is lost.
    const content = JSON.stringify(profiles);
    if (content !== shown) fill(element, ...(profiles.length > 0 ? contentOf(profiles) : []));
    shown = content;
    element.hidden = profiles.length === 0;
  }

  return {
    element,
    compare: () => element.querySelector("a")?.click(),

    /** Follows a tick at once, so that Compare never opens the pair before it. @param {{ picks: string[] }} state */
    syncState: ({ picks }) => paint(picks),

    /** Returns the function that paints. @param {string[]} ids @param {Entry[]} onPage */
    async load(ids, onPage) {
      const seen = [...onPage, ...known];
      const found = await Promise.all(
        ids.map((id) => seen.find((profile) => profile.id === id) ?? fetchEntry(id)),
      );
      return () => {
        const existing = /** @type {Entry[]} */ (found.filter(Boolean));
        known = [...onPage, ...existing];
        paint(ids);
        if (existing.length < ids.length)
          store.update({ picks: existing.map(({ id }) => id) }, CORRECTION);
      };
    },
  };
}
