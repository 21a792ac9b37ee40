// Paints a track of the timeline: a bar for each bin, stacked by the kind of code, and the
// marks for what was not sampled.
import { binCount, LAYERS, levelAt } from "../model/activity.js";
import { LOSS_KINDS, severityOf } from "../model/losses.js";
import { clamp, fractionAt } from "../model/time_span.js";

/**
 * @typedef {import("../model/fields.js").Span} Span
 * @typedef {object} TrackScene
 * @property {import("../model/activity.js").TimelineReply} reply has the times of the bins
 * @property {import("../model/activity.js").Activity} activity
 * @property {Span} axis
 * @property {Span} down its top and bottom, in CSS pixels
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

const MIN_MARK_WIDTH = 3;
const CAP_HEIGHT = 3;
const HATCH_SPACING = 6;

/** @param {import("./time_axis.js").Surface} surface @param {Span} across @param {Span} down */
function hatch({ context, scale }, across, down) {
  const [[left, right], [top, bottom]] = [across, down].map((ends) => ends.map((n) => n * scale));
  const [step, height] = [HATCH_SPACING * scale, bottom - top];
  context.save();
  context.beginPath();
  context.rect(left, top, right - left, height);
  context.clip();
  context.beginPath();
  for (let x = Math.floor((left - height) / step) * step; x < right; x += step) {
    context.moveTo(x, bottom);
    context.lineTo(x + height, top);
  }
  context.lineWidth = scale;
  context.stroke();
  context.restore();
}

/**
 * Hatches the times of the losses, more strongly the more is missing. Paint the activity over it.
 * @param {import("./time_axis.js").Surface} surface
 * @param {Pick<TrackScene, "reply" | "axis" | "down">} scene
 * @param {boolean} capped whether each also gets a solid line on top, just above `down`
 */
export function paintLosses(surface, { reply, axis, down }, capped) {
  const { context, theme, width } = surface;
  for (const loss of reply.losses.toReversed()) {
    const [from, to] = loss.span_ns.map((time) => fractionAt(axis, time) * width);
    if (to < 0 || from > width) continue;
    const left = clamp(from, [0, width - MIN_MARK_WIDTH]);
    const across = /** @type {Span} */ ([left, clamp(to, [left + MIN_MARK_WIDTH, width])]);
    const { color } = LOSS_KINDS[loss.kind];
    context.strokeStyle = theme(color);
    context.globalAlpha = 0.2 + 0.45 * severityOf(loss, reply.period_ns);
    hatch(surface, across, down);
    context.globalAlpha = 1;
    if (capped) surface.fill(color, across, [down[0] - CAP_HEIGHT, down[0]]);
  }
}
