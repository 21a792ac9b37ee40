// Turns clicks on tracks into the selection, asking the server for what is not on the page.

import { selectionOf } from "../../model/state.js";
import { NOTHING_SELECTED, selectingTracks } from "../../model/time_state.js";
import { pickTracks } from "../../model/track_picks.js";
import { errorText } from "../../net/api.js";

/**
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../model/activity.js").Track} Track
 */

const MAX_TRACKS = 100_000;
/** Servers and proxies refuse much longer URLs. */
const MAX_LIST_LENGTH = 4000;

/**
 * The query that lists the timeline's tracks: all filters except those that the timeline sets.
 * @param {State} state
 */
export const tracksQuery = (state) => ({
  ...selectionOf({ ...state, ...NOTHING_SELECTED }),
  window: state.axis,
  tracks: state.tracks,
  order: state.track_order,
  search: state.track_filter,
});

/**
 * @param {import("../index.js").ViewContext} context
 * @param {import("./track_list.js").TrackList} list @param {() => State} current
 */
export function createPicker({ api, update, warn }, list, current) {
  let anchor = 0;

  /** @param {import("../../net/api.js").Query} query @returns {Promise<Track[]>} */
  const fetchTracks = async (query) => (await api.json("timeline", { ...query, bins: 0 })).tracks;

  /** @param {Partial<import("../../model/track_picks.js").Ids>} ids */
  async function tidsOf(ids) {
    const query = { event: current().event, ...ids, limit: MAX_TRACKS };
    return (await fetchTracks(query)).filter(({ kind }) => kind === "thread").map(({ id }) => id);
  }

  /** @param {number} first @param {number} last */
  async function tracksBetween(first, last) {
    const limit = Math.min(last - first + 1, MAX_TRACKS);
    const onPage = Array.from(
      { length: limit },
      (_, row) => list.trackAt(first + row) ?? [],
    ).flat();
    if (onPage.length === limit) return onPage;
    return fetchTracks({ ...tracksQuery(current()), offset: first, limit });
  }

  /** @param {number} index @param {import("../../model/track_picks.js").PickMode} mode */
  return async (index, mode) => {
    const state = current();
    if (!list.trackAt(index)) return;
    list.setCursor(index);
    if (mode !== "range") anchor = index;
    try {
      const tracks = await tracksBetween(Math.min(anchor, index), Math.max(anchor, index));
      const ids = await pickTracks(state, tracks, mode, tidsOf);
      if (current() !== state) return;
      if (Object.values(ids).join().length <= MAX_LIST_LENGTH) update(selectingTracks(ids));
      else warn("That is too many tracks to name in a link. Select their processes instead.");
    } catch (error) {
      warn(`Those tracks could not be selected: ${errorText(error)}`);
    }
  };
}
