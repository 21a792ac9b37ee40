// Paints tracks of thread states. A column of pixels is a stack of the states in its time.
import { clamp, fractionAt, lengthOf } from "../model/time_span.js";
import { colorOf, columnShares, intervalsOf, STATES, trackIdentity } from "../model/timechart.js";
import { surfaceOf } from "./time_axis.js";

/**
 * @typedef {import("../model/fields.js").Span} Span
 * @typedef {import("../model/timechart.js").Track} Track
 * @typedef {import("../model/timechart.js").Picked} Picked
 * @typedef {import("../model/timechart.js").TimechartReply} TimechartReply
 * @typedef {import("./time_axis.js").Surface} Surface
 *
 * @typedef {object} Scene
 * @property {TimechartReply} reply
 * @property {TimechartReply} backdrop drawn faintly, for times that the reply does not have
 * @property {Span} window
 * @property {number} scrolled in CSS pixels
 * @property {Picked} [hovered]
 */

export const TRACK_HEIGHT = matchMedia("(pointer: coarse)").matches ? 26 : 20;
const INSET = 2;
/** From the bottom of a track to its top. */
const LAYERS = /** @type {const} */ (["running", "other", "runnable", "io", "gap", "sleeping"]).map(
  (name) => STATES.indexOf(name),
);
const GAP = STATES.indexOf("gap");
/** The minimum height of a state in a column, in CSS pixels, so that brief states stay visible. */
const TRACE = 1;
const BACKDROP_OPACITY = 0.4;
const PIXELS_PER_ARROW = 8;

/** @param {string} hex */
const channelsOf = (hex) => [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));

/** Writes tracks into the pixels of an image, and blends those that two states share. */
class Raster {
  #heights = new Float32Array(STATES.length);

  /** @param {Surface} surface */
  constructor({ context, theme, scale }) {
    this.image = context.createImageData(context.canvas.width, context.canvas.height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.colors = STATES.map((state) => channelsOf(theme(colorOf(state))));
    this.scale = scale;
    this.height = Math.round((TRACK_HEIGHT - 2 * INSET) * scale);
    this.sums = new Float32Array(4 * this.height);
    this.bytes = new Uint8ClampedArray(4 * this.height);
    this.column = new Uint32Array(this.bytes.buffer);
  }

  /** Fills `column`, from the bottom up. @param {Float32Array} shares @param {number} x */
  #stack(shares, x, /** @type {number} */ opacity) {
    const { sums, bytes, height } = this;
    const heights = this.#heights;
    let [total, largest, foot] = [0, 0, 0];
    for (let state = 0; state < STATES.length; state++) {
      const share = shares[x * STATES.length + state];
      heights[state] = share && Math.max(share * height, TRACE * this.scale);
      total += heights[state];
      if (heights[state] > heights[largest]) largest = state;
    }
    heights[largest] -= Math.max(total - height, 0);
    sums.fill(0);
    for (const state of LAYERS) {
      const top = Math.min(foot + heights[state], height);
      const color = this.colors[state];
      for (let y = Math.floor(foot); y < top; y++) {
        const isStripe = state !== GAP || ((x + height - y) / this.scale) % 5 < 2;
        const cover = (Math.min(top, y + 1) - Math.max(foot, y)) * (isStripe ? 1 : 0.12);
        for (let channel = 0; channel < 3; channel++)
          sums[4 * y + channel] += color[channel] * cover;
        sums[4 * y + 3] += cover;
      }
      foot = top;
    }
    for (let at = 0; at < sums.length; at += 4) {
      for (let channel = 0; channel < 3; channel++) {
        bytes[at + channel] = sums[at + channel] / sums[at + 3];
      }
      bytes[at + 3] = 255 * sums[at + 3] * opacity;
    }
  }

  /** @param {Float32Array} shares @param {number} top @param {Span} across @param {number} opacity */
  track(shares, top, [left, right], opacity) {
    const { width, height } = this.image;
    const foot = Math.round((top + INSET) * this.scale) + this.height - 1;
    const [lowest, highest] = [Math.max(foot - height + 1, 0), Math.min(foot + 1, this.height)];
    for (let x = left; x < right; x++) {
      const first = x * STATES.length;
      let isNew = x === left || shares[first + GAP] > 0;
      for (let at = first; !isNew && at < first + STATES.length; at++) {
        isNew = shares[at] !== shares[at - STATES.length];
      }
      if (isNew) this.#stack(shares, x, opacity);
      for (let y = lowest; y < highest; y++) this.pixels[(foot - y) * width + x] = this.column[y];
    }
  }
}

/** @param {Surface} surface @param {Scene} scene @param {Track[]} tracks */
function paintStates(surface, { reply, backdrop, window, scrolled }, tracks) {
  const raster = new Raster(surface);
  const { width } = raster.image;
  const [left, right] = reply.window_ns.map((time) =>
    clamp(Math.round(fractionAt(window, time) * width), [0, width]),
  );
  const wider = new Map(backdrop.lanes.map((track) => [trackIdentity(track), track]));
  for (const track of tracks) {
    const top = track.row * TRACK_HEIGHT - scrolled;
    const standIn = right - left < width && wider.get(trackIdentity(track));
    if (standIn) {
      const shares = columnShares(standIn, backdrop, window, width);
      raster.track(shares, top, [0, left], BACKDROP_OPACITY);
      raster.track(shares, top, [right, width], BACKDROP_OPACITY);
    }
    raster.track(columnShares(track, reply, window, width), top, [left, right], 1);
  }
  surface.context.putImageData(raster.image, 0, 0);
}

/** @param {Surface} surface @param {string} text @param {number} room in CSS pixels */
function fitted({ context, scale }, text, room) {
  const share = (room * scale) / context.measureText(text).width;
  const kept = Math.floor(text.length * share) - 2;
  return share >= 1 ? text : kept >= 3 ? `${text.slice(0, kept)}…` : "";
}

/**
 * Labels wide intervals, and separates adjacent ones of the same colour.
 * @param {Surface} surface
 */
function paintLabels(surface, /** @type {Scene} */ scene, /** @type {Track} */ track) {
  const { context, scale, theme, width } = surface;
  const top = track.row * TRACK_HEIGHT - scene.scrolled;
  let before = { to: -1, state: -1, room: 0 };
  for (const { from, to, state, label } of intervalsOf(track, scene.reply)) {
    const [left, right] = [from, to].map((time) =>
      clamp(fractionAt(scene.window, time) * width, [0, width]),
    );
    const room = right - left;
    if (before.to === from && before.state === state && Math.min(room, before.room) >= 4) {
      surface.fill("surface", [left, left], [top + INSET, top + TRACK_HEIGHT - INSET]);
    }
    before = { to, state, room };
    const text = label && room > 24 && state !== GAP && fitted(surface, label, room - 8);
    if (!text) continue;
    const ink = { running: "surface", io: "surface", other: "text" }[String(STATES[state])];
    context.fillStyle = theme(ink ?? "text-soft");
    context.fillText(text, (left + 4) * scale, (top + TRACK_HEIGHT / 2 + 0.5) * scale);
  }
}

/**
 * Draws from a dot in the waker's track to the edge of the woken thread's.
 * @param {Surface} surface @param {Scene} scene @param {number} time @param {Span} rows
 * @param {boolean} strong
 */
function paintArrow({ context, scale, theme, width }, scene, time, rows, strong) {
  const x = (Math.round(fractionAt(scene.window, time) * width) + 0.5) * scale;
  const [from, middle] = rows.map((row) => ((row + 0.5) * TRACK_HEIGHT - scene.scrolled) * scale);
  const way = Math.sign(middle - from) * scale;
  const tip = middle - way * 3;
  const size = strong ? 4.5 : 2.5;
  const path = new Path2D();
  path.arc(x, from, size * 0.6 * scale, 0, 2 * Math.PI);
  path.rect(
    x - (strong ? 1 : 0.5) * scale,
    from,
    (strong ? 2 : 1) * scale,
    tip - from - way * size,
  );
  const head = new Path2D();
  head.moveTo(x, tip);
  head.lineTo(x - size * scale, tip - 2 * size * way);
  head.lineTo(x + size * scale, tip - 2 * size * way);
  head.closePath();
  context.strokeStyle = theme("surface");
  context.lineWidth = 2 * scale;
  context.fillStyle = theme("text");
  context.globalAlpha = strong ? 1 : 0.28;
  for (const part of strong ? [path, head] : []) context.stroke(part);
  for (const part of [path, head]) context.fill(part);
  context.globalAlpha = 1;
}

/** Where the arrow to a picked interval goes, if it has one. @param {Picked} [picked] */
export function arrowOf({ row, interval } = /** @type {Picked} */ ({})) {
  const from = interval?.waker?.row;
  if (row === undefined || from === undefined || from === row) return undefined;
  return { time: interval?.woken_ns ?? 0, rows: /** @type {Span} */ ([from, row]) };
}

/** @param {Surface} surface @param {Scene} scene @param {Picked | undefined} picked */
function paintPick(surface, scene, picked, /** @type {number} */ weight) {
  if (!picked?.interval || picked.row === undefined) return;
  const { context, scale, theme, width } = surface;
  const [left, right] = picked.interval.span_ns.map((time) =>
    Math.round(clamp(fractionAt(scene.window, time) * width, [-9, width + 9])),
  );
  const top = picked.row * TRACK_HEIGHT - scene.scrolled + 1;
  context.strokeStyle = theme("text");
  context.lineWidth = weight * scale;
  const size = [Math.max(right - left, 1) + 2, TRACK_HEIGHT - 2];
  context.strokeRect((left - 1) * scale, top * scale, size[0] * scale, size[1] * scale);
  const arrow = arrowOf(picked);
  if (arrow) paintArrow(surface, scene, arrow.time, arrow.rows, true);
}

/** Whether all wake-ups are few enough to draw. @param {TimechartReply} reply @param {number} width */
export const showsAllArrows = ({ wakeups, wakeup_count }, width) =>
  wakeups.length === 3 * wakeup_count && wakeup_count * PIXELS_PER_ARROW <= width;

/**
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 * @param {Scene} scene
 */
export function paintTimechart(canvas, width, height, scene) {
  const surface = surfaceOf(canvas, width, height);
  const { reply, scrolled } = scene;
  if (!canvas.width || !canvas.height || lengthOf(scene.window) <= 0) return;
  const tracks = reply.lanes.filter(
    ({ row }) => (row + 1) * TRACK_HEIGHT > scrolled && row * TRACK_HEIGHT < scrolled + height,
  );
  paintStates(surface, scene, tracks);
  for (const track of tracks) paintLabels(surface, scene, track);
  for (let at = 0; showsAllArrows(reply, width) && at < reply.wakeups.length; at += 3) {
    const [time, from, to] = reply.wakeups.slice(at, at + 3);
    paintArrow(surface, scene, reply.window_ns[0] + time, [from, to], false);
  }
  paintPick(surface, scene, scene.hovered, 1);
  paintPick(surface, scene, reply.picked, 2);
}
