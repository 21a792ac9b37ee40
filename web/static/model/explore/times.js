// The times of the Explore page, in Unix seconds. A URL has them in UTC or as `now-1h`, and the page
// shows them in the reader's time zone.
import { clockOf, twoDigits } from "../clock.js";

/** @typedef {import("../fields.js").Span} Span */

/** @type {Record<string, number>} */
const UNITS = { w: 604_800, d: 86_400, h: 3600, m: 60, s: 1 };
const RELATIVE = /^now(?:-(\d{1,9})([wdhms]))?$/;
const IN_FULL = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;
const LOCAL = /^(?:(\d{4})-(\d\d?)-(\d\d?))?[ t]?(?:(\d\d?):(\d\d)(?::(\d\d))?)?$/;
const LATEST = 4_102_444_800;

/** @param {number} time */
export const boundOf = (time) => new Date(time * 1000).toISOString().replace(".000", "");

/** @param {string} bound */
export const isRelative = (bound) => RELATIVE.test(bound);

/** Returns NaN for anything but a bound. @param {string} bound @param {number} now */
export function timeOf(bound, now) {
  const relative = RELATIVE.exec(bound);
  if (relative) return Math.max(now - Number(relative[1] ?? 0) * UNITS[relative[2] ?? "s"], 1);
  const time = IN_FULL.test(bound) ? Math.floor(Date.parse(bound) / 1000) : Number.NaN;
  return time > 0 && time <= LATEST ? time : Number.NaN;
}

/** @param {Span} span */
export const rangeText = (span) => span.map(boundOf).join(",");

/** @param {string} text FROM,TO in full @returns {Span | undefined} */
export function rangeOf(text) {
  const [from, to, extra] = text.split(",").map((bound) => timeOf(bound, Number.NaN));
  return from < to && extra === undefined ? [from, to] : undefined;
}

/** "90s", "3h". @param {number} seconds */
function inOneUnit(seconds) {
  const unit = Object.keys(UNITS).find((each) => seconds % UNITS[each] === 0) ?? "s";
  return `${seconds / UNITS[unit]}${unit}`;
}

/** The bounds of a span. One that would end in the future follows the present instead. */
export function boundsOf(/** @type {Span} */ [from, to], /** @type {number} */ now) {
  if (to < now) return { from: boundOf(Math.max(from, 1)), to: boundOf(Math.max(to, 2)) };
  return { from: `now-${inOneUnit(Math.min(to - from, 520 * UNITS.w))}`, to: "now" };
}

/** @param {Date} date */
const dayOf = (date) =>
  `${date.getFullYear()}-${twoDigits(date.getMonth() + 1)}-${twoDigits(date.getDate())}`;

/** "2026-03-01 03:12:00". @param {number} time */
export const formatLocal = (time) =>
  `${dayOf(new Date(time * 1000))} ${clockOf(new Date(time * 1000))}`;

/** "3 s", "1 h 30 min". @param {number} seconds */
export function formatLength(seconds) {
  const parts = Object.entries({ d: 86_400, h: 3600, min: 60, s: 1 }).map(
    ([unit, size], index, all) => ({
      unit,
      count: Math.floor((seconds % (all[index - 1]?.[1] ?? Infinity)) / size),
    }),
  );
  const shown = parts.filter(({ count }) => count > 0);
  return shown.map(({ unit, count }) => `${count} ${unit}`).join(" ") || "0 s";
}

/** "2026-03-01 03:12:00 to 03:12:03 (3 s)". @param {Span} span */
export function formatRange([from, to]) {
  const [start, end] = [from, to].map(formatLocal);
  const rest = start.slice(0, 10) === end.slice(0, 10) ? end.slice(11) : end;
  return `${start} to ${rest} (${formatLength(to - from)})`;
}

/**
 * Returns the bound that a person typed, or "" if it is none. A time without a date is the last one
 * up to `near`, or with a `direction` of 1, the first one after it.
 * @param {string} typed @param {number} near @param {1 | -1} direction
 */
export function parseTyped(typed, near, direction) {
  const text = typed.trim().toLowerCase();
  const relative = text.replaceAll(" ", "").replace(/^-?(?=\d+[wdhms]$)/, "now-");
  if (isRelative(relative)) return relative;
  const inFull = /^\d{10}$/.test(text)
    ? Number(text)
    : timeOf(text.toUpperCase().replace(" ", "T"), 0);
  if (inFull <= LATEST) return boundOf(inFull);
  const fields = text ? LOCAL.exec(text)?.slice(1) : undefined;
  if (!fields || !(fields[0] || fields[3])) return "";
  const [year, month, day, hours, minutes, seconds] = fields.map((field) => Number(field ?? 0));
  const date = fields[0] ? new Date(year, month - 1, day) : new Date(near * 1000);
  const isDate = !fields[0] || (date.getMonth() === month - 1 && date.getDate() === day);
  if (!isDate || hours > 23 || minutes > 59 || seconds > 59) return "";
  date.setHours(hours, minutes, seconds, 0);
  if (!fields[0] && date.getTime() > near * 1000 === direction < 0)
    date.setDate(date.getDate() + direction);
  const time = date.getTime() / 1000;
  return time > 0 && time <= LATEST ? boundOf(time) : "";
}

/** The last second of the local day that has this time. @param {number} time */
export const endOfDay = (time) => new Date(time * 1000).setHours(23, 59, 59, 0) / 1000;

const TICK_STEPS = [
  ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800],
  ...[1, 2, 3, 6, 12].map((hours) => hours * UNITS.h),
];

/** Round local times that are at least `least` seconds apart. @param {Span} span */
export function ticksIn([from, to], /** @type {number} */ least) {
  const step = TICK_STEPS.find((each) => each >= least) ?? Math.ceil(least / UNITS.d) * UNITS.d;
  /** @param {number} time */
  const offsetAt = (time) => -60 * new Date(time * 1000).getTimezoneOffset();
  const offset = offsetAt(from);
  const ticks = [];
  for (let local = Math.ceil((from + offset) / step) * step; local - offset < to; local += step) {
    const time = local - (step > UNITS.h ? offsetAt(local - offset) : offset);
    const date = new Date(time * 1000);
    const clock = clockOf(date);
    const day = date.toLocaleDateString("en-US", { month: "short", day: "numeric" });
    ticks.push({ time, label: clock === "00:00:00" ? day : clock.slice(0, step < 60 ? 8 : 5) });
  }
  return ticks;
}
