// Keys that are typed ahead of a reply. They are meant for the rows that it will bring.

/**
 * A click or more typing empties the queue, since the user has gone on to something else.
 * @param {() => boolean} isStale whether the rows on screen are about to be replaced
 * @param {(key: string) => void} press
 */
export function createKeyQueue(isStale, press) {
  /** @type {string[]} */
  const waiting = [];
  const clear = () => void waiting.splice(0);
  /** @param {KeyboardEvent} event */
  const clearIfLeaving = ({ key }) => (key === "Escape" || key === "Tab") && clear();

  return {
    clear,
    isEmpty: () => waiting.length === 0,

    /** A key that is held down counts once. @param {KeyboardEvent} event */
    add(event) {
      event.preventDefault();
      if (!event.repeat) waiting.push(event.key);
      addEventListener("pointerdown", clear, { capture: true, once: true });
      addEventListener("beforeinput", clear, { capture: true, once: true });
      addEventListener("keydown", clearIfLeaving, true);
    },

    /** Call it when new rows are shown. A key may make them stale again, and the rest then wait. */
    replay() {
      while (waiting.length > 0 && !isStale()) press(waiting.splice(0, 1)[0]);
    },
  };
}
