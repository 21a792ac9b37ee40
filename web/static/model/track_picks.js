// How a click on a track changes the selection. Filters intersect, so a selection of several
// processes uses pid, and one that mixes processes and threads uses only tid.
import { toggleIds, withIds } from "./id_list.js";
import { NO_TRACKS } from "./time_state.js";

/**
 * @typedef {import("./activity.js").Track} Track
 * @typedef {typeof NO_TRACKS} Ids
 * @typedef {"only" | "toggle" | "range"} PickMode
 */

/**
 * @param {Ids} current
 * @param {Track[]} tracks the one clicked, or for "range" all from the last one clicked to it
 * @param {PickMode} mode
 * @param {(ids: Partial<Ids>) => Promise<number[]>} tidsOf the threads that pass those filters
 * @returns {Promise<Partial<Ids>>} the changes
 */
export async function pickTracks(current, tracks, mode, tidsOf) {
  // In a range of threads, a process's track is only a heading, and may cover threads outside the
  // range.
  const threads = tracks.filter(({ kind }) => kind === "thread");
  const picked = threads.length > 0 ? threads : tracks;
  const ids = picked.map(({ id }) => id);
  const field = /** @type {const} */ ({ thread: "tid", process: "pid", cpu: "cpu" })[
    picked[0].kind
  ];
  const list = withIds("", ids);
  if (mode !== "toggle") {
    return { ...NO_TRACKS, [field]: mode === "only" && current[field] === list ? "" : list };
  }
  const { pid, tid } = current;
  if (field === "cpu" || !(field === "pid" ? tid : pid)) {
    return { [field]: toggleIds(current[field], ids) };
  }
  const chosen = pid ? withIds("", await tidsOf({ pid, tid })) : tid;
  return { pid: "", tid: toggleIds(chosen, field === "pid" ? await tidsOf({ pid: list }) : ids) };
}
