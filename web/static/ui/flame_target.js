// What a menu or a key acts on in a painted flamegraph or flame chart.
import { rectOf } from "../draw/flame_painter.js";
import { NONE } from "../model/flame_tree.js";

/**
 * The selected function, with the place of its box on the screen.
 * @param {import("../draw/flame_painter.js").Scene | undefined} scene @param {HTMLElement} canvas
 */
export function selectedTarget(scene, canvas) {
  const target = scene && scene.selected !== NONE && scene.tree.target(scene.selected);
  if (!target) return undefined;
  const { x, y, h } = rectOf(scene, scene.selected, 1);
  const { left, top } = canvas.getBoundingClientRect();
  return { ...target, at: { clientX: left + x, clientY: top + y + h } };
}
