// The tooltip of a track of the timeline.

import { formatAmount, formatLevel, LAYERS, levelAt, trackTitle } from "../../model/activity.js";
import { countOf, formatShare } from "../../model/format.js";
import { formatLossAmount, formatLossTime, LOSS_KINDS } from "../../model/losses.js";
import { samplesWord } from "../../model/sample_word.js";
import { formatSpan } from "../../model/time_span.js";
import { colorSwatch } from "../../ui/cells.js";
import { el } from "../../ui/dom.js";

/** @typedef {import("../../model/activity.js").Track} Track */

/** @param {Track | undefined} track */
function about(track) {
  if (track?.kind === "thread") return `Thread of ${track.process} ${track.pid}`;
  return track?.kind === "process" && `Process with ${countOf(track.threads ?? 0, "thread")}`;
}

/** @param {{ label: string, color: string }} layer */
export const layerKey = ({ label, color }) => el("span", {}, colorSwatch(color), label);

/** @param {Pick<import("../../model/losses.js").Loss, "kind" | "amount">} loss */
export function lossKey(loss) {
  const key = layerKey(LOSS_KINDS[loss.kind]);
  key.className = "loss-key";
  key.append(el("span", {}, `: ${formatLossAmount(loss)}`));
  return key;
}

/**
 * @param {import("../../model/activity.js").TimelineReply} reply
 * @param {(Track & import("../../model/activity.js").Activity) | undefined} track none for the sum
 * @param {number} full the level that fills the track
 * @param {number | undefined} time none over the label
 */
export function trackCard(reply, track, full, time) {
  const activity = track ?? reply.all;
  const amount = track ?? reply.in_window;
  const share = formatShare(amount.weight / reply.in_window.weight);
  const parts = [
    el("b", {}, track ? trackTitle(track) : "All tracks"),
    el("div", { class: "soft" }, about(track)),
    el("div", {}, el("b", {}, share), ` of all tracks (${formatAmount(reply, amount)})`),
  ];
  if (time !== undefined) {
    const bin = Math.floor((time - reply.start_ns) / reply.bin_ns);
    const start = reply.start_ns + bin * reply.bin_ns;
    const level = levelAt(activity, bin);
    /** @param {number} part */
    const words = (part) => formatLevel(reply, part * Math.min(full / level, 1), reply.bin_ns);
    const rows = LAYERS.toReversed()
      .filter(({ id }) => activity[id]?.[bin])
      .map((layer) =>
        el("div", { class: "card-row" }, layerKey(layer), words(activity[layer.id]?.[bin] ?? 0)),
      );
    parts.push(el("hr"), el("div", { class: "soft" }, formatSpan([start, start + reply.bin_ns])));
    parts.push(
      ...(level > 0
        ? rows
        : [el("div", {}, samplesWord() === "samples" ? "Not sampled" : `No ${samplesWord()}`)]),
    );
    for (const loss of reply.losses) {
      // A mark is wider than the shortest of them.
      const [from, to] = loss.span_ns;
      if (time < from - 2 * reply.bin_ns || time > to + 2 * reply.bin_ns) continue;
      const when = el("div", { class: "soft" }, `In all tracks, ${formatLossTime(loss)}`);
      parts.push(el("hr"), el("div", {}, lossKey(loss)), when);
    }
  }
  return el("div", { class: "track-card" }, ...parts);
}
