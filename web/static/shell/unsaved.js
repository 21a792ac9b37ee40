// Work that leaving the page would lose, such as uploads in progress and edits that are not saved.

/** @type {Set<object>} */
const holders = new Set();
/** @type {(() => void)[]} */
const waiting = [];

/** @param {BeforeUnloadEvent} event */
const askFirst = (event) => event.preventDefault();

/**
 * While anything has unsaved work, the browser asks before it leaves or closes the page.
 * @param {object} holder @param {boolean} hasWork
 */
export function setUnsaved(holder, hasWork) {
  if (hasWork) holders.add(holder);
  else holders.delete(holder);
  if (holders.size > 0) return addEventListener("beforeunload", askFirst);
  removeEventListener("beforeunload", askFirst);
  for (const action of waiting.splice(0)) action();
}

export const hasUnsavedWork = () => holders.size > 0;

/** Acts now, or when the last work is saved or given up. @param {() => void} action */
export function whenSaved(action) {
  if (hasUnsavedWork()) waiting.push(action);
  else action();
}
