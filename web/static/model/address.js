// The one place that knows where the page is served and where its API lies from there.

/**
 * @typedef {object} Address All URLs are absolute.
 * @property {string} root the list of profiles, with any path prefix of a proxy
 * @property {string} api the API of the whole server
 * @property {string} profileApi the shown profile, with its views below; "" on the list
 * @property {boolean} needsToken false on a shared link, whose path is its key
 */

/** @param {string} href @returns {Address} */
export function addressOf(href) {
  const folder = new URL(".", href);
  const [, prefix, kind, name] = /^(.*\/)([ps])\/([^/]+)\/$/.exec(folder.pathname) ?? [];
  const root = folder.origin + (prefix ?? folder.pathname);
  const api = `${root}api/v1/`;
  if (kind === "s") return { root, api, profileApi: folder.href, needsToken: false };
  return { root, api, profileApi: kind ? `${api}profiles/${name}` : "", needsToken: true };
}

/** @param {Address} address @param {string} id */
export const profileUrl = (address, id) => `${address.root}p/${encodeURIComponent(id)}/`;

/** @param {Address} address @param {string} query "" or with its "?" */
export const exploreUrl = (address, query = "") => `${address.root}explore${query}`;

/** @param {Address} address @param {string} href */
export const isExploreUrl = (address, href) => href.split(/[?#]/)[0] === exploreUrl(address);

/** @param {Address} address @param {string} base @param {string} id the profile that came after */
export const comparisonUrl = (address, base, id) =>
  `${profileUrl(address, id)}?${new URLSearchParams({ view: "diff", base })}`;

/**
 * A link to a comparison has an address for each side. Returns the one that this page is not at.
 * @param {Address} address
 */
export const otherSideUrl = ({ profileApi }) =>
  profileApi.replace(/(-base)?\/$/, (_, suffix) => (suffix ? "/" : "-base/"));

/** The list, filtered by a label. @param {Address} address @param {string} key @param {string} value */
export const labelUrl = (address, key, value) =>
  `${address.root}?${new URLSearchParams({ label: `${key}=${value}` })}`;

/** The summary's path relative to `profileApi`. @param {Address} address */
export const summaryPath = (address) => (address.needsToken ? "" : "summary");

/**
 * The secret in a sign-in URL or its fragment. Both fields are "" if there is none.
 * @param {string} text
 */
export function secretIn(text) {
  const fields = new URLSearchParams(text.split("#")[1] ?? "");
  return { token: fields.get("token") ?? "", code: fields.get("code") ?? "" };
}
