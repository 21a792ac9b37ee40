// Turns clicks on tracks into the selection, asking the server for what is not on the page.
import { selectionOf } from "../../model/state.js";
import { NOTHING_SELECTED, selectingTracks } from "../../model/time_state.js";
import { pickTracks } from "../../model/track_picks.js";

/**
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../model/activity.js").Track} Track
 */

const MOST_TRACKS = 100_000;
/** Servers and proxies refuse much longer URLs. */
const LONGEST_LIST = 4000;

/** What lists the timeline's tracks: all the filters but those that it sets. @param {State} state */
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
    const query = { event: current().event, ...ids, limit: MOST_TRACKS };
    return (await fetchTracks(query)).filter(({ kind }) => kind === "thread").map(({ id }) => id);
  }

  /** @param {number} first @param {number} last */
  async function tracksBetween(first, last) {
    const limit = Math.min(last - first + 1, MOST_TRACKS);
    const onPage = Array.from(
      { length: limit },
      (_, row) => list.trackAt(first + row) ?? [],
    ).flat();
    if (onPage.length === limit) return onPage;
    return fetchTracks({ ...tracksQuery(current()), offset: first, limit });
  }

  /** @param {number} index @param {import("../../model/track_picks.js").Manner} manner */
  return async (index, manner) => {
    const state = current();
    if (!list.trackAt(index)) return;
    list.setCursor(index);
    if (manner !== "range") anchor = index;
    try {
      const tracks = await tracksBetween(Math.min(anchor, index), Math.max(anchor, index));
      const ids = await pickTracks(state, tracks, manner, tidsOf);
      if (current() !== state) return;
      if (Object.values(ids).join().length <= LONGEST_LIST) update(selectingTracks(ids));
      else warn("That is too many tracks to name in a link. Select their processes instead.");
    } catch (error) {
      warn(`Those tracks could not be selected: ${error instanceof Error ? error.message : error}`);
    }
  };
}
