// The one place that knows where the page is served and where its API lies from there.

/**
 * @typedef {object} Address All URLs are absolute.
 * @property {string} root the list of profiles, with any path prefix of a proxy
 * @property {string} api the API of the whole server
 * @property {string} profileApi the shown profile's summary, with its views below; "" on the list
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

/**
 * The secret in a sign-in URL or its fragment. Both fields are "" if there is none.
 * @param {string} text
 */
export function secretIn(text) {
  const fields = new URLSearchParams(text.split("#")[1] ?? "");
  return { token: fields.get("token") ?? "", code: fields.get("code") ?? "" };
}
