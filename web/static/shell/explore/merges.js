// Makes merges, and leaves the page for their views.
import { profileUrl } from "../../model/address.js";
import { labelsOf, queryFromExploreState, viewStateOf } from "../../model/explore/state.js";
import { boundOf } from "../../model/explore/times.js";
import { queryFromState } from "../../model/state.js";
import { rememberWayBack } from "./merge_bar.js";

/**
 * @typedef {{ span: import("../../model/fields.js").Span, filters: readonly string[] }} Part
 * @typedef {{ id: string, from: string, to: string, empty: boolean }} Merge
 */

/** @param {import("../../net/api.js").Api} server @param {Part} part @returns {Promise<Merge>} */
export const makeMerge = (server, { span, filters }) =>
  server.post("merges", {
    labels: labelsOf(filters),
    from: boundOf(span[0]),
    to: boundOf(span[1]),
  });

/**
 * Returns the URL of a part's views, or with a `base`, of the comparison.
 * @param {import("../account.js").Account} account
 * @param {import("../../model/explore/state.js").ExploreState} state
 * @param {Partial<import("../../model/state.js").State>} changes to the state of those views
 * @param {Part} part @param {Part} [base]
 */
export async function urlOfMerge({ server, address }, state, changes, part, base) {
  const [merge, other] = await Promise.all([
    makeMerge(server, part),
    base && makeMerge(server, base),
  ]);
  if (merge.empty) throw new Error("There are no samples in that range with those labels.");
  if (other?.empty) throw new Error("The base has no samples.");
  if (other?.id === merge.id)
    throw new Error("Both sides are the same. Select another range, or other labels.");
  rememberWayBack(merge.id, queryFromExploreState(state));
  const comparing = other && { view: "diff", base: other.id };
  return (
    profileUrl(address, merge.id) +
    queryFromState({ ...viewStateOf(state), clock: true, ...comparing, ...changes })
  );
}
