// The time of day, which every axis and label shows instead of the time from the start if the user
// asks for it. It is in the reader's own time zone.

/** A page shows one profile, and sets these when the state changes. */
let isOn = false;
let ownStart = 0;

/** @param {boolean} on @param {number | undefined} startUnixNs the profile's fact of that name */
export function setClock(on, startUnixNs = 0) {
  isOn = on;
  ownStart = startUnixNs;
}

/**
 * What to pass as `start` to the functions that label times. It is 0 for the time from the start.
 * @param {number} startUnixNs by default, that of the page's profile
 */
export const clockStart = (startUnixNs = ownStart) => (isOn ? startUnixNs : 0);

/** A number cannot hold a date to the nanosecond, so this splits it. @param {number} start */
function secondsAndNanoseconds(start) {
  const microseconds = Math.round(start / 1e3);
  return [Math.floor(microseconds / 1e6), (microseconds % 1e6) * 1e3];
}

/** Nanoseconds since the local midnight. @param {number} start */
export function sinceMidnight(start) {
  const [seconds, rest] = secondsAndNanoseconds(start);
  const date = new Date(seconds * 1000);
  return (date.getHours() * 3600 + date.getMinutes() * 60 + date.getSeconds()) * 1e9 + rest;
}

/** @param {number} number */
export const twoDigits = (number) => String(number).padStart(2, "0");

/** "14:03:07". @param {Date} date */
export const clockOf = (date) =>
  [date.getHours(), date.getMinutes(), date.getSeconds()].map(twoDigits).join(":");

/**
 * "14:03:07.25", with this many decimals.
 * @param {number} start @param {number} time from the start @param {number} digits
 */
export function formatTimeOfDay(start, time, digits) {
  const [seconds, rest] = secondsAndNanoseconds(start);
  const perSecond = 10 ** digits;
  const units = Math.round((rest + time) / (1e9 / perSecond));
  const date = new Date((seconds + Math.floor(units / perSecond)) * 1000);
  const fraction = digits ? `.${String(units % perSecond).padStart(digits, "0")}` : "";
  return clockOf(date) + fraction;
}
