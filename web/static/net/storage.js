// localStorage, which throws where the user has blocked it. The page then just forgets on reload.

/** @param {string} key */
export function recall(key) {
  try {
    return localStorage.getItem(`hearth:${key}`) ?? "";
  } catch {
    return "";
  }
}

/** @param {string} key @param {string} value "" removes the key */
export function remember(key, value) {
  try {
    if (value) localStorage.setItem(`hearth:${key}`, value);
    else localStorage.removeItem(`hearth:${key}`);
  } catch {
    // See above.
  }
}

export function canRemember() {
  remember("probe", "1");
  const works = recall("probe") !== "";
  remember("probe", "");
  return works;
}

/**
 * Listens for another tab removing a key. A page that Back restores has missed such events, so it
 * checks whether the key still has its value.
 * @param {string} key @param {string} value @param {() => void} listener
 */
export function onForgotten(key, value, listener) {
  addEventListener("storage", (event) => {
    const isCleared = event.key === null;
    if (isCleared || (event.key === `hearth:${key}` && !event.newValue)) listener();
  });
  addEventListener("pageshow", ({ persisted }) => persisted && recall(key) !== value && listener());
}
