// The languages whose functions a recording reads, by the module that holds them.

/** @typedef {{ label: string, color: string }} Language `color` names a --frame-* property */

/** @type {Map<string, Language>} */
const LANGUAGES = new Map([
  ["node-jit", { label: "JavaScript", color: "jit" }],
  ["python", { label: "Python", color: "jit-1" }],
  ["python-jit", { label: "Python", color: "jit-1" }],
  ["java-jit", { label: "Java", color: "jit-2" }],
]);

/** @param {string} module one of kind "jit" @returns {Language} */
export const languageOf = (module) => LANGUAGES.get(module) ?? { label: "JIT", color: "jit" };
