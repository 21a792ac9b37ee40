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
  /** @type {Entry[]} */
  let known = [];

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

  return {
    element,
    compare: () => element.querySelector("a")?.click(),

    /** Returns the function that paints. @param {string[]} ids @param {Entry[]} onPage */
    async load(ids, onPage) {
      const seen = [...onPage, ...known];
      const found = await Promise.all(
        ids.map((id) => seen.find((profile) => profile.id === id) ?? fetchEntry(id)),
      );
      return () => {
        known = /** @type {Entry[]} */ (found.filter(Boolean));
        fill(element, ...(known.length > 0 ? contentOf(known) : [])).hidden = known.length === 0;
        if (known.length < ids.length)
          store.update({ picks: known.map(({ id }) => id) }, CORRECTION);
      };
    },
  };
}
