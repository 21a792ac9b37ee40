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
