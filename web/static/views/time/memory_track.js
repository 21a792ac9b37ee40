// The timeline's tracks of the selected processes' resident memory and live heap.

import { surfaceOf } from "../../draw/time_axis.js";
import { countOf, formatBytes } from "../../model/format.js";
import { processSelectionOf } from "../../model/processes.js";
import { formatSpan, fractionAt } from "../../model/time_span.js";
import { el, fill } from "../../ui/dom.js";
import { trackLabel } from "./track_list.js";

/**
 * @typedef {Record<"start_ns" | "bin_ns" | "processes" | "highest", number> & { bytes: number[] }} Levels
 * @typedef {import("../../model/fields.js").Span} Span
 */

const HEIGHT = 24;

const GAUGES = /** @type {const} */ ([
  { kind: "rss", name: "RSS", title: "Resident memory", color: "frame-module-3" },
  { kind: "heap", name: "Live heap", title: "Live heap", color: "frame-module-1" },
]);

/** @param {import("../index.js").ViewContext} context @param {(typeof GAUGES)[number]} gauge */
function createTrack({ api, summary }, { kind, name, title, color }) {
  /** @type {Levels | undefined} */
  let shown;
  const label = el("div");
  const canvas = el("canvas", { "aria-hidden": "true" });
  const element = el("div", { class: "memory-track", hidden: true }, label, canvas);
  const whose = () => countOf(shown?.processes ?? 0, "process", "processes");

  return {
    element,

    /**
     * @param {import("../../model/state.js").State} state @param {number} bins none if it is hidden
     * @param {AbortSignal} signal @returns {Promise<Levels | undefined>}
     */
    async load(state, bins, signal) {
      if (!summary[`has_${kind}`] || !bins) return undefined;
      const whom = {
        pid: state.pid,
        tid: state.tid,
        comm: state.comm,
        ...processSelectionOf(state),
      };
      return api.json("gauges", { ...whom, kind, window: state.axis, bins }, signal);
    },

    /** @param {Levels | undefined} levels */
    show(levels) {
      shown = levels;
      element.hidden = !levels;
      const scale =
        levels?.highest || kind === "heap" ? formatBytes(levels?.highest ?? 0) : "not read";
      fill(label, trackLabel(name, whose()), el("span", { class: "track-scale" }, scale));
    },

    /** @param {Span} axis @param {number} width @param {number} highest the level at the top */
    paint(axis, width, highest) {
      if (!shown) return;
      const { start_ns, bin_ns, bytes } = shown;
      const surface = surfaceOf(canvas, width, HEIGHT);
      /** @param {number} bin */
      const xOf = (bin) => fractionAt(axis, start_ns + bin * bin_ns) * width;
      surface.fill("line", [0, width], [HEIGHT - 1, HEIGHT]);
      for (const [bin, level] of bytes.entries()) {
        if (level <= 0) continue;
        const top = HEIGHT - 1 - Math.max((level / highest) * (HEIGHT - 4), 1);
        surface.fill(color, [xOf(bin), xOf(bin + 1)], [top, HEIGHT - 1]);
      }
    },

    /** Returns the tooltip, if the pointer is on the track. @param {number | undefined} time */
    cardAt(/** @type {PointerEvent} */ { clientY }, time) {
      const { top, bottom } = element.getBoundingClientRect();
      if (!shown?.bin_ns || clientY < top || clientY >= bottom) return undefined;
      const bin = time === undefined ? -1 : Math.floor((time - shown.start_ns) / shown.bin_ns);
      const start = shown.start_ns + bin * shown.bin_ns;
      const when = bin < 0 ? "at the highest reading" : formatSpan([start, start + shown.bin_ns]);
      const level = bin < 0 ? shown.highest : (shown.bytes[bin] ?? 0);
      return el(
        "div",
        { class: "track-card" },
        el("b", {}, `${title} of ${whose()}`),
        el("div", {}, el("b", {}, formatBytes(level)), " ", el("span", { class: "soft" }, when)),
        kind === "rss" &&
          shown.processes > 1 &&
          el("div", { class: "soft" }, "Shared pages count once for each."),
      );
    },
  };
}

/** @param {import("../index.js").ViewContext} context */
export function createMemoryTracks(context) {
  const tracks = GAUGES.map((gauge) => createTrack(context, gauge));
  let highest = 0;
  return {
    elements: tracks.map(({ element }) => element),

    /** @param {Parameters<(typeof tracks)[number]["load"]>} request */
    load: (...request) => Promise.all(tracks.map((track) => track.load(...request))),

    /** They share one scale, so that the gap between them shows. @param {(Levels | undefined)[]} all */
    show(all = []) {
      highest = Math.max(0, ...all.map((levels) => levels?.highest ?? 0));
      for (const [index, track] of tracks.entries()) track.show(all[index]);
    },

    /** @param {Span} axis @param {number} width */
    paint(axis, width) {
      for (const track of tracks) track.paint(axis, width, highest);
    },

    /** @param {PointerEvent} event @param {number | undefined} time */
    cardAt: (event, time) => tracks.map((track) => track.cardAt(event, time)).find(Boolean),
  };
}
