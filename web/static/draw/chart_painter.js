// Paints a flame chart: the flamegraph's boxes, and above them a time axis with the matches.
import { fractionAt } from "../model/time_span.js";
import { themeReader } from "./canvas.js";
import { paintFlame, ROW_HEIGHT, rectOf } from "./flame_painter.js";
import { AXIS_HEIGHT, paintTimeAxis, surfaceOf } from "./time_axis.js";

/**
 * @typedef {import("./flame_painter.js").Scene
 *   & { tree: import("../model/chart_tree.js").ChartTree }} ChartScene
 */

const MARK_HEIGHT = 4;

/** Cuts notches into the boxes that represent several calls. */
function paintNotches(/** @type {HTMLCanvasElement} */ canvas, /** @type {ChartScene} */ scene) {
  const { tree, span, scrolled, height } = scene;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const pixel = Math.round(devicePixelRatio);
  context.globalAlpha = 1;
  context.fillStyle = themeReader()("surface");
  for (
    let depth = Math.floor(scrolled / ROW_HEIGHT);
    depth * ROW_HEIGHT < scrolled + height;
    depth++
  ) {
    for (const box of tree.boxesIn(depth, span).filter((each) => tree.isIntermittent(each))) {
      const { x, y, w, h } = rectOf(scene, box, devicePixelRatio);
      for (let at = x + 2 * pixel; at < x + w; at += 4 * pixel) {
        context.fillRect(at, y + h - 3 * pixel, pixel, 3 * pixel);
      }
    }
  }
}

/** @param {HTMLCanvasElement} ruler @param {HTMLCanvasElement} canvas @param {ChartScene} scene */
export function paintChart(ruler, canvas, scene) {
  const { tree, span, width } = scene;
  const surface = surfaceOf(ruler, width, AXIS_HEIGHT + MARK_HEIGHT + 1);
  paintTimeAxis(surface, span);
  for (const mark of tree.chart.marks) {
    const [left, right] = mark.map((time) => fractionAt(span, time) * width);
    /** @type {import("../model/fields.js").Span} */
    const across = [Math.max(left, -9), Math.min(Math.max(right, left + 2), width)];
    surface.fill("frame-match", across, [AXIS_HEIGHT, AXIS_HEIGHT + MARK_HEIGHT]);
  }
  paintFlame(canvas, scene);
  paintNotches(canvas, scene);
}
