// Shortens C++, Rust, Go and Java names, dropping the least distinctive parts first.

const OPERATOR = /operator ?(?:<=>|<<=?|>>=?|->\*?|[<>]=?|\(\))/y;

/**
 * Splits a name at each "::" outside brackets, with template arguments folded to "<…>".
 * Returns undefined if the brackets do not pair up.
 * @param {string} name
 */
function scopesOf(name) {
  const scopes = [""];
  let angles = 0;
  let others = 0;
  let opened = 0;
  for (let at = 0; at < name.length; ) {
    OPERATOR.lastIndex = at;
    const pair = name.slice(at, at + 2);
    const token = OPERATOR.exec(name)?.[0] ?? (pair === "::" || pair === "->" ? pair : name[at]);
    if (token === "<") {
      if (angles++ === 0) opened = at;
    } else if (token === ">") {
      if (--angles < 0) return undefined;
      if (angles === 0) {
        scopes[scopes.length - 1] += opened === 0 ? implementor(name.slice(1, at)) : "<…>";
      }
    } else if (angles === 0) {
      if ("({[".includes(token)) others++;
      if (")}]".includes(token)) others--;
      // Rust's "::<T>" belongs to the name before it.
      if (token !== "::" || others > 0) scopes[scopes.length - 1] += token;
      else if (name[at + 2] !== "<") scopes.push("");
    }
    at += token.length;
  }
  return angles === 0 ? scopes : undefined;
}

/** "Vec" for Rust's "alloc::vec::Vec<T> as core::ops::Drop". @param {string} inside */
function implementor(inside) {
  const type = /::| as /.test(inside) && /(\w+)\W*$/.exec(inside.split(/<| as /)[0]);
  return type ? type[1] : `<${inside}>`;
}

/** A Go name that has an import path or a receiver. It captures from the package on. */
const GO_NAME = /^(?:[\w.~%-]+\/)+([\w%-]+\.[\w.()*[\]-]+)$|^(\w+\.\(\*[\w.()[\]-]+)$/;

/** A closure, such as func1, stays with its function. @param {string} name */
function goForms(name) {
  const parts = name.split(/(?<!\.)\.(?![.\d]|(?:func|gowrap|deferwrap)\d)/);
  return parts.map((_, first) => parts.slice(first).join("."));
}

/** What distinguishes functions of the same name: parameters, then notes in brackets. */
const QUALIFIERS =
  /^(.*?[\w>)])((?<!operator)\((?:[^()]|\([^()]*\))*\)(?: const)?)?((?: \[[^[\]]+\])*)$/;
const MAX_QUALIFIED_LENGTH = 2000;

/**
 * Returns shorter and shorter forms of a name, starting with the name itself. Scopes are dropped
 * before qualifiers.
 * @param {string} name
 */
export function shorterNames(name) {
  const match =
    /[)\]]$| const$/.test(name) && name.length < MAX_QUALIFIED_LENGTH && QUALIFIERS.exec(name);
  if (!match || match[1] === name) return plainForms(name);
  const [, plain, parameters = "", notes] = match;
  const forms = plainForms(plain);
  const shortest = forms[forms.length - 1];
  const bare = parameters.replaceAll(/\w+::/g, "");
  const kept = forms.map((form) => form + parameters + notes);
  return [...new Set([...kept, shortest + bare + notes])];
}

/** @param {string} name */
function plainForms(name) {
  // In a placeholder such as python3+0x1a2b30, the colour already shows the module.
  const address = /\+(0x[\da-f]+)$/.exec(name);
  if (address) return [name, address[1]];
  const go = GO_NAME.exec(name);
  if (go) return [...new Set([name, ...goForms(go[1] ?? go[2])])];
  const forms = [name];
  const isJava = /^(?:[a-z_]\w*\.){2,}[A-Z][\w$]*\.[\w$<>]+$/.test(name);
  const scopes = isJava ? name.split(".") : (scopesOf(name) ?? [name]);
  // A closure or call operator is meaningless without its enclosing scope.
  let last = scopes.length - 1;
  while (last > 0 && /^(?:\{|operator\(\)|\$_\d)/.test(scopes[last])) last--;
  for (let first = 0; first <= last; first++) {
    forms.push(scopes.slice(first).join(isJava ? "." : "::"));
  }
  forms.push(forms[forms.length - 1].replaceAll("<…>", ""));
  return [...new Set(forms)].filter(Boolean);
}

/**
 * Returns the longest form that fits, or else the shortest one truncated with an ellipsis, or else
 * "".
 * @param {string[]} forms from shorterNames
 * @param {(text: string) => boolean} fits
 */
export function fitName(forms, fits) {
  const whole = forms.find(fits);
  if (whole !== undefined) return whole;
  const letters = [...(forms.at(-1) ?? "")];
  /** @param {number} count */
  const cut = (count) => `${letters.slice(0, count).join("")}…`;
  let low = 0;
  for (let high = letters.length; high - low > 1; ) {
    const middle = (low + high) >> 1;
    if (fits(cut(middle))) low = middle;
    else high = middle;
  }
  return low >= 2 ? cut(low) : "";
}

/** For text outside the canvas. @param {string} name @param {number} letters */
export const shortName = (name, letters) =>
  fitName(shorterNames(name), (text) => text.length <= letters);

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1) || path;

/** A regular expression for exactly this name. @param {string} name */
export const exactPattern = (name) => `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
