// Launches the machine's browser for tests and benchmarks, with no access to other hosts. It is
// Chromium, unless TEST_BROWSER is "firefox".
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import playwright, { chromium } from "playwright-core";
import { scratch, until, which } from "./hearth.js";

const candidates = process.env.CHROMIUM
  ? [process.env.CHROMIUM]
  : ["chromium", "google-chrome", "chromium-browser"];

/** The browser's path, or undefined. */
export const chromiumPath = candidates.map(which).find(Boolean);

const firefoxPath = ["firefox-esr", "firefox"].map(which).find(Boolean);
export const isFirefox = process.env.TEST_BROWSER === "firefox";

/** For a test's `skip`: false, or why no browser test can run here. */
export const skip = isFirefox
  ? !firefoxPath && "needs Firefox on PATH"
  : !chromiumPath && "needs Chromium on PATH, or its path in $CHROMIUM";

/** For a test that needs touch, a colour scheme or the like to be controlled. */
export const onlyInChromium = { skip: isFirefox && "needs Chromium's remote control" };

const offline = [
  "--disable-background-networking",
  "--disable-component-update",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];

const firefoxDownloads = isFirefox && scratch();
const firefoxUserPrefs = {
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "browser.download.folderList": 2,
  "browser.download.dir": firefoxDownloads,
  "browser.download.alwaysOpenPanel": false,
  "browser.download.viewableInternally.enabledTypes": "",
};

const launch = (executablePath, args) =>
  chromium.launch({ executablePath, args: [...offline, ...args] });

/**
 * Returns the browser as users have it, with DevTools, for Playwright. The caller closes it.
 * `args` are more Chromium flags.
 */
export const launchFullBrowser = (args = []) => launch(chromiumPath, args);

/** The same, but as the headless shell where there is one, which takes a third less CPU time. */
export function launchBrowser(args = []) {
  // Playwright's usual Firefox is a patched build. A distribution's speaks WebDriver BiDi.
  if (isFirefox) {
    return playwright._bidiFirefox.launch({ executablePath: firefoxPath, firefoxUserPrefs });
  }
  const shell = !process.env.CHROMIUM && which("chromium-headless-shell");
  return launch(shell || chromiumPath, args);
}

/**
 * Opens a page in a context of its own, made with Playwright's context `options`. Returns
 * { page, errors }; `errors` gathers the page's console errors and uncaught exceptions.
 */
export async function openPage(browser, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  const errors = [];
  page.on("console", (message) => {
    if (message.type() === "error") errors.push(message.text());
  });
  page.on("pageerror", (error) => errors.push(String(error)));
  return { page, errors };
}

/** Gives the name and the bytes of the next file that the page saves. */
export async function nextDownload(page) {
  if (!isFirefox) {
    const saved = await page.waitForEvent("download");
    return [saved.suggestedFilename(), readFileSync(await saved.path())];
  }
  // Firefox reports no downloads to Playwright. The file is empty until its .part replaces it.
  const pathOf = (name) => join(firefoxDownloads, name);
  const isWhole = (name) => !name.endsWith(".part") && statSync(pathOf(name)).size > 0;
  const name = await until(() => readdirSync(firefoxDownloads).find(isWhole), "a download");
  const bytes = readFileSync(pathOf(name));
  rmSync(pathOf(name));
  return [name, bytes];
}
