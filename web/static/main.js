// Signs in, then shows the page that the address names: the list of profiles, or one of them.
import { addressOf, profileUrl } from "./model/address.js";
import { ApiError, createApi } from "./net/api.js";
import { signIn } from "./net/session.js";
import { showFailurePage } from "./shell/failure.js";
import { fetchProfiles, showListPage } from "./shell/list_page.js";
import { createOpener } from "./shell/opener.js";
import { showProfilePage } from "./shell/profile_page.js";
import { followTheme } from "./shell/theme.js";

/** @param {import("./model/address.js").Address} address */
async function openPage(address) {
  const token = address.needsToken ? await signIn(address) : "";
  if (address.needsToken && !token) throw new ApiError(401, "");
  if (!address.needsToken) return showProfilePage(address, createApi(address.profileApi, token));
  const opener = createOpener(address, token);
  if (address.profileApi)
    return showProfilePage(address, createApi(address.profileApi, token), opener);

  const api = createApi(address.api, token);
  const profiles = await fetchProfiles(api);
  if (profiles.length !== 1) return showListPage(address, api, opener, profiles);
  history.replaceState(null, "", profileUrl(address, profiles[0].id) + location.search);
  const only = addressOf(location.href);
  return showProfilePage(only, createApi(only.profileApi, token), opener);
}

followTheme();
// A URL pasted over this one may differ only in its secret, which loads nothing by itself.
addEventListener("hashchange", () => location.hash && location.reload());
const address = addressOf(location.href);
openPage(address).catch((error) => showFailurePage(address, error));
