// One side of a comparison: its profile, and a timeline for selecting its range.

import { paintActivity, paintLosses } from "../../draw/activity_painter.js";
import { keepPainted } from "../../draw/canvas.js";
import { AXIS_HEIGHT, paintTimeAxis, surfaceOf } from "../../draw/time_axis.js";
import { fullLevelsOf } from "../../model/activity.js";
import { clockStart } from "../../model/clock.js";
import { formatSpan, spanFromText, textFromSpan } from "../../model/time_span.js";
import { iconButton } from "../../ui/controls.js";
import { el, fill } from "../../ui/dom.js";
import { watchGestures } from "../../ui/drag.js";
import { TimeRange } from "../../ui/time_range.js";

/**
 * @typedef {import("../../model/fields.js").Span} Span
 * @typedef {import("../../model/activity.js").TimelineReply} TimelineReply
 */

const HEIGHT = AXIS_HEIGHT + 22;

/**
 * @param {string} title @param {HTMLElement} source names its profile
 * @param {(time: string, gesture?: string) => void} onRange "" is none
 */
export function createSide(title, source, onRange) {
  /** @type {TimelineReply | undefined} */
  let reply;
  let time = "";
  let ifNone = "";
  const canvas = el("canvas", { "aria-hidden": "true" });
  const words = el("span", { role: "status", "aria-label": `${title} range` });
  const drop = iconButton("close", `Drop the ${title.toLowerCase()} range`, () => onRange(""));
  const range = new TimeRange({
    onDraft: describe,
    onChoose: (span, gesture) => onRange(textFromSpan(span), gesture),
  });
  const strip = el("div", { class: "side-strip" }, canvas, range.element);
  const isDragging = watchGestures(strip, { drag: (down) => range.drag(down), click() {} });

  /** The base may be another profile, which began at another time. */
  const start = () => clockStart(reply?.start_unix_ns ?? 0);

  /** @param {Span} [draft] */
  function describe(draft) {
    const span = draft ?? spanFromText(time);
    const end = span && reply && span[0] < reply.duration_ns ? reply.duration_ns : Infinity;
    fill(words, span ? formatSpan([span[0], Math.min(span[1], end)], start()) : ifNone);
    drop.hidden = !time;
  }

  function paint() {
    const width = range.element.clientWidth;
    if (!reply?.duration_ns || !width || isDragging()) return;
    /** @type {Span} */
    const axis = [0, reply.duration_ns];
    range.set(axis, axis, spanFromText(time), start());
    const surface = surfaceOf(canvas, width, HEIGHT);
    const full = fullLevelsOf(reply, Infinity).sum;
    const down = /** @type {Span} */ ([AXIS_HEIGHT + 2, HEIGHT]);
    paintTimeAxis(surface, axis, { start: start() });
    paintLosses(surface, { reply, axis, down }, true);
    paintActivity(surface, { reply, activity: reply.all, axis, down, full });
  }
  keepPainted(strip, paint);

  return {
    element: el(
      "div",
      { class: "side", role: "group", "aria-label": title },
      el("b", {}, title),
      source,
      el("div", { class: "side-range soft" }, words, drop),
      strip,
    ),

    /** @param {string} chosen @param {string} otherwise stands for no range */
    syncState(chosen, otherwise) {
      [time, ifNone] = [chosen, otherwise];
      describe();
      paint();
    },

    /** @param {TimelineReply | undefined} timeline */
    show(timeline) {
      reply = timeline;
      strip.hidden = !timeline?.duration_ns;
      describe();
      paint();
    },
  };
}
