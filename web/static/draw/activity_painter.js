// Paints a track of the timeline: a bar for each bin, stacked by the kind of code.
import { binCount, LAYERS, levelAt } from "../model/activity.js";
import { fractionAt } from "../model/time_span.js";

/**
 * @typedef {object} TrackScene
 * @property {import("../model/activity.js").TimelineReply} reply has the times of the bins
 * @property {import("../model/activity.js").Activity} activity
 * @property {import("../model/fields.js").Span} axis
 * @property {import("../model/fields.js").Span} down its top and bottom, in CSS pixels
 * @property {number} full the level that fills it
 * @property {boolean} [faded] whether it lies outside the selection
 */

/** @param {import("./time_axis.js").Surface} surface @param {TrackScene} scene */
export function paintActivity(
  { context, scale, theme, width },
  { reply, activity, axis, down, full, faded },
) {
  const [top, bottom] = down.map((y) => Math.round(y * scale));
  /** @param {number} bin */
  const xOf = (bin) =>
    Math.round(fractionAt(axis, reply.start_ns + bin * reply.bin_ns) * width * scale);
  const paths = LAYERS.map(() => new Path2D());
  for (let bin = 0, count = binCount(activity); bin < count; bin++) {
    const level = levelAt(activity, bin);
    if (level === 0) continue;
    // Any activity is at least one pixel high.
    const height = Math.max(Math.min(level / full, 1) * (bottom - top), scale);
    const x = xOf(bin);
    let y = bottom;
    LAYERS.forEach(({ id }, layer) => {
      const part = (height * (activity[id]?.[bin] ?? 0)) / level;
      y -= part;
      if (part > 0) paths[layer].rect(x, y, Math.max(xOf(bin + 1) - x, 1), part);
    });
  }
  context.globalAlpha = faded ? 0.55 : 1;
  LAYERS.forEach(({ id, color }, layer) => {
    context.fillStyle = theme(faded && id !== "idle" && id !== "sleeping" ? "frame-run" : color);
    context.fill(paths[layer]);
  });
  context.globalAlpha = 1;
}
