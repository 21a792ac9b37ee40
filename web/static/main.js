// Signs in, then shows the page that the address names: the list of profiles, one of them, or
// Explore.
import { addressOf, isExploreUrl, profileUrl, summaryPath } from "./model/address.js";
import { ApiError, createApi } from "./net/api.js";
import { signIn } from "./net/session.js";
import { openAccount } from "./shell/account.js";
import { showExplorePage } from "./shell/explore/page.js";
import { showFailurePage } from "./shell/failure.js";
import { showListPage } from "./shell/list/page.js";
import { showProfilePage } from "./shell/profile_page.js";
import { followTheme } from "./shell/theme.js";

const address = addressOf(location.href);
let hasFailed = false;

/** Only the first failure is shown, so that no later one empties the form. @param {unknown} error */
function fail(error) {
  if (!hasFailed) showFailurePage(address, error);
  hasFailed = true;
}

/** No token is read here, so none can be sent. */
async function openLink() {
  const bare = createApi(address.profileApi, "");
  // A view also returns 404 for an unknown function, so the summary is what shows if the link is
  // dead.
  /** @param {ApiError} error */
  const onFailure = ({ status }) =>
    status === 404 &&
    !hasFailed &&
    bare.fresh(summaryPath(address)).catch((error) => error.status === 404 && fail(error));
  const api = createApi(address.profileApi, "", onFailure);
  return showProfilePage(address, api, await api.fresh(summaryPath(address)));
}

/** A server without a store goes straight to its only profile. @param {import("./shell/account.js").Account} account */
async function skipList({ server, session }) {
  if (session.lasting || new URLSearchParams(location.search).has("tab")) return;
  const { profiles, total } = await server.fresh("profiles", { limit: 1 });
  if (total !== 1) return;
  history.replaceState(null, "", profileUrl(address, profiles[0].id) + location.search);
}

/** Asks for the session and the summary at once, which saves a round trip. @param {string} token */
async function askFirst(token) {
  if (!token) throw new ApiError(401, "");
  const summary = address.profileApi && createApi(address.profileApi, token).fresh("");
  if (summary) summary.catch(() => {}); // a failure of the session comes first
  return { account: await openAccount(address, token, fail), summary };
}

async function openWithToken() {
  const { account, summary } = await signIn(address, askFirst);
  if (isExploreUrl(address, location.href)) return showExplorePage(account);
  if (!address.profileApi) await skipList(account);
  const shown = addressOf(location.href);
  if (!shown.profileApi) return showListPage(account);
  const api = createApi(shown.profileApi, account.token, account.onFailure);
  return showProfilePage(shown, api, await (summary || api.fresh("")), account);
}

followTheme();
// A pasted URL may differ from this one only in its fragment, which does not reload the page.
addEventListener("hashchange", () => location.hash && location.reload());
(address.needsToken ? openWithToken() : openLink()).catch(fail);
