// Follows a profile that is still being written, and lets its owner stop the recording.
import { summaryPath } from "../model/address.js";
import { el, fill } from "../ui/dom.js";

/** @typedef {import("../model/summary.js").Summary} Summary */

const LIVE_PAUSE_MS = 500;
const PRESS_PAUSE_MS = 200;
/** For a file that has stopped growing, or a server that does not respond. */
const IDLE_PAUSE_MS = 4000;
/** This leaves most of the CPU to the server and the recorded program, even for a large profile. */
const PAUSE_PER_REFRESH_TIME = 4;

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Returns a function that waits for a press to end. A click is lost if its element is replaced. */
function watchPresses() {
  let isPressed = false;
  /** @param {PointerEvent} event */
  function note({ buttons }) {
    isPressed = buttons === 1;
  }
  for (const type of /** @type {const} */ (["down", "move", "up", "cancel"])) {
    addEventListener(`pointer${type}`, note, { capture: true, passive: true });
  }
  return async () => {
    while (isPressed) await pause(PRESS_PAUSE_MS);
  };
}

/**
 * @param {Pick<import("../views/index.js").ViewContext, "address" | "api" | "server" | "summary" | "warn">} context
 * @param {object} page
 * @param {() => boolean} page.isBusy the user's own change comes first
 * @param {(beforePainting: () => Promise<void>) => Promise<void>} page.refresh shows the summary,
 *   which has changed in place
 */
export function createLive({ address, api, server, summary, warn }, { isBusy, refresh }) {
  const status = el("span", { class: "live-status", role: "status", "aria-label": "Recording" });
  const title = "End the recording, and the command that it started";
  const stopButton = el("button", { title, onclick: stop }, "Stop");
  const element = el("div", { class: "live" }, status, stopButton);
  const endOfPress = watchPresses();
  let isReachable = true;

  function syncState() {
    element.hidden = !summary.live || !isReachable;
    stopButton.hidden = !summary.can_stop;
    const text = stopButton.disabled ? "Stopping" : "Recording";
    if (status.textContent !== text) fill(status, text);
  }

  async function stop() {
    stopButton.disabled = true;
    syncState();
    await api.post("stop").catch((error) => {
      stopButton.disabled = false;
      warn(`The recording was not stopped: ${error.message}`);
    });
  }

  async function look() {
    /** @type {Summary | undefined} */
    const latest = await api.fresh(summaryPath(address)).catch(() => undefined);
    if (isReachable !== Boolean(latest)) {
      warn(latest ? "" : "The server is not responding, so the profile may be out of date.");
    }
    isReachable = Boolean(latest);
    const hasNews = latest && (latest.bytes !== summary.bytes || latest.live !== summary.live);
    if (hasNews && !isBusy()) {
      Object.assign(summary, latest);
      api.forget();
      server?.forget();
      await refresh(endOfPress);
    }
    syncState();
  }

  syncState();
  return {
    element,
    async follow() {
      for (let took = 0; !summary.finished && !summary.damaged; ) {
        const least = summary.live && isReachable ? LIVE_PAUSE_MS : IDLE_PAUSE_MS;
        await pause(Math.max(least, took * PAUSE_PER_REFRESH_TIME));
        const began = performance.now();
        if (!document.hidden) await look();
        took = performance.now() - began;
      }
    },
  };
}
