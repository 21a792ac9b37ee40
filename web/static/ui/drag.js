// Distinguishes clicks, drags and pinches, for a mouse, a pen or fingers.

/**
 * @typedef {object} Drag
 * @property {(event: PointerEvent) => void} move
 * @property {(finished: boolean) => void} end false if Escape or the browser cancelled it
 *
 * @typedef {object} Gestures
 * @property {(down: PointerEvent) => boolean} [accepts] whether a press here means anything
 * @property {(down: PointerEvent) => Drag | undefined} drag the pointer has left where it was pressed
 * @property {(down: PointerEvent) => void} click
 * @property {(factor: number, clientX: number) => void} [pinch] since the last call
 */

const SLOP = 4;

/**
 * The pointer is captured by `element`, so its children may be replaced during a drag.
 * @param {HTMLElement} element @param {Gestures} gestures
 * @returns {() => boolean} whether a drag is under way
 */
export function watchGestures(element, gestures) {
  /** The latest place of each pointer that is down. @type {Map<number, number>} */
  const pointers = new Map();
  /** @type {PointerEvent | undefined} */
  let down;
  /** @type {Drag | undefined} */
  let drag;

  /** @param {boolean} finished */
  function stop(finished) {
    const ended = drag;
    down = drag = undefined;
    removeEventListener("keydown", cancelOnEscape, true);
    ended?.end(finished);
  }

  /** @param {KeyboardEvent} event */
  function cancelOnEscape(event) {
    if (event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    stop(false);
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || gestures.accepts?.(event) === false) return;
    if (event.isPrimary) pointers.clear();
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event.clientX);
    if (pointers.size === 1) down = event;
    else stop(Boolean(gestures.pinch));
  });

  element.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    if (before === undefined) return;
    pointers.set(event.pointerId, event.clientX);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other !== undefined) {
      const [was, is] = [before, event.clientX].map((x) => Math.max(Math.abs(x - other), 20));
      gestures.pinch?.(is / was, other);
    }
    if (!down) return;
    if (!drag && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > SLOP) {
      drag = gestures.drag(down);
      if (drag) addEventListener("keydown", cancelOnEscape, true);
      else down = undefined;
    }
    drag?.move(event);
  });

  element.addEventListener("pointerup", ({ pointerId }) => {
    const clicked = !drag && down;
    pointers.delete(pointerId);
    stop(true);
    if (clicked) gestures.click(clicked);
  });

  element.addEventListener("pointercancel", ({ pointerId }) => {
    pointers.delete(pointerId);
    stop(false);
  });

  return () => drag !== undefined;
}

/** How far a wheel turned, in pixels. @param {WheelEvent} event */
export function wheelDistance({ deltaMode, deltaX, deltaY }) {
  const unit = deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
  return { x: deltaX * unit, y: deltaY * unit };
}

/** The zoom factor of a wheel event. A pinch on a trackpad arrives as Ctrl with small deltas. */
export function wheelFactor(/** @type {WheelEvent} */ event) {
  const doublings = -wheelDistance(event).y / (event.ctrlKey ? 70 : 200);
  return 2 ** Math.min(Math.max(doublings, -1), 1);
}
