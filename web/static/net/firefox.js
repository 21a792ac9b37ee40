// Hands a profile to Firefox Profiler in another tab. It goes from tab to tab, not over the network.

const ORIGIN = "https://profiler.firefox.com";
const TIMEOUT_MS = 60_000;

/** @param {Window} tab @returns {Promise<void>} */
function whenReady(tab) {
  return new Promise((resolve, reject) => {
    const deadline = Date.now() + TIMEOUT_MS;
    /** @param {MessageEvent} event */
    const listen = ({ source, origin, data }) => {
      if (source !== tab || origin !== ORIGIN || data?.name !== "ready:response") return;
      stop();
      resolve();
    };
    const timer = setInterval(() => {
      // Until the tab has loaded it has another origin. This message contains no secret.
      if (!tab.closed && Date.now() < deadline)
        return tab.postMessage({ name: "ready:request" }, "*");
      stop();
      reject(new Error("Firefox Profiler did not answer. Download the profile and open it there."));
    }, 100);
    const stop = () => {
      clearInterval(timer);
      removeEventListener("message", listen);
    };
    addEventListener("message", listen);
  });
}

/**
 * Call it straight from a click, or the browser blocks the new tab.
 * @param {() => Promise<Blob>} fetchProfile returns the gzipped export
 */
export async function openInFirefoxProfiler(fetchProfile) {
  const tab = open(`${ORIGIN}/from-post-message/`, "_blank");
  if (!tab) throw new Error("The browser blocked the new tab. Allow pop-ups for this page.");
  const bytes = fetchProfile().then((blob) => blob.arrayBuffer());
  bytes.catch(() => tab.close());
  const [profile] = await Promise.all([bytes, whenReady(tab)]);
  tab.postMessage({ name: "inject-profile", profile }, ORIGIN);
}
