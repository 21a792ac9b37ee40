// Formats numbers. They are the same in every locale, because people quote them.

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const compact = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

/** @param {number} count */
export const formatCount = (count) => grouped.format(count);

/** "1 sample", "2,048 samples". @param {number} count @param {string} noun */
export const countOf = (count, noun, plural = `${noun}s`) =>
  `${formatCount(count)} ${count === 1 ? noun : plural}`;

/** Never rounds a nonzero share to 0%, or a partial one to 100%. @param {number} share */
export function formatShare(share) {
  if (!share || !Number.isFinite(share)) return "0%";
  if (share === 1) return "100%";
  if (share > 0 && share < 0.0001) return "<0.01%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${(share * 100).toFixed(Math.abs(share) < 0.009995 ? 2 : 1)}%`;
}

/** @type {[string, number][]} */
const TIME_UNITS = [
  ["s", 1e9],
  ["ms", 1e6],
  ["µs", 1e3],
];

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
  const seconds = Math.round(nanoseconds / 1e9);
  const minutes = Math.round(seconds / 60);
  if (seconds >= 3600) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  if (seconds >= 120) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const rounded = Number(nanoseconds.toPrecision(3));
  const unit = TIME_UNITS.find(([, size]) => Math.abs(rounded) >= size);
  return unit ? `${(rounded / unit[1]).toPrecision(3)} ${unit[0]}` : `${rounded} ns`;
}

const NANOSECONDS_IN = new Map([
  ["nanoseconds", 1],
  ["microseconds", 1e3],
  ["milliseconds", 1e6],
  ["seconds", 1e9],
]);

/** "1.20 s", "3.4G cycles". @param {number} weight @param {string} unit */
export function formatWeight(weight, unit) {
  if (NANOSECONDS_IN.has(unit) || unit === "bytes") return formatBareWeight(weight, unit);
  const noun = unit === "count" ? `event${weight === 1 ? "" : "s"}` : unit;
  return `${formatBareWeight(weight, unit)} ${noun}`;
}

/** The same for a column, where only a time or a size keeps its unit. @param {number} weight */
export function formatBareWeight(weight, /** @type {string} */ unit) {
  const scale = NANOSECONDS_IN.get(unit);
  if (unit === "bytes") return (weight < 0 ? "-" : "") + formatBytes(Math.round(Math.abs(weight)));
  return scale ? formatDuration(weight * scale) : compact.format(weight).replace("B", "G");
}

/** "812 B", "1.25 MiB". @param {number} bytes */
export function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let power = 0;
  while (bytes / 1024 ** power >= 999.5 && power < units.length - 1) power++;
  return `${power ? (bytes / 1024 ** power).toPrecision(3) : bytes} ${units[power]}`;
}

/** In the reader's own time zone and locale. @param {number} unixSeconds */
export const formatMoment = (unixSeconds) =>
  new Date(unixSeconds * 1000).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });

/** @type {[string, number][]} */
const AGE_UNITS = [
  ["year", 365 * 86400],
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

/** "3 hours ago". @param {number} seconds */
export function formatAge(seconds) {
  const unit = AGE_UNITS.find(([, size]) => seconds >= size);
  return unit ? `${countOf(Math.floor(seconds / unit[1]), unit[0])} ago` : "just now";
}
