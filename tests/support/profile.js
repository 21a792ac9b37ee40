// Records programs and reads their stacks back.
import assert from "node:assert/strict";
import { join } from "node:path";
import { hearthOk, scratch } from "./hearth.js";

export const exportFolded = (file, flags) =>
  hearthOk(["export", "-i", file, "--format", "folded", "-o", "-", ...flags]).stdout;

/** Parses folded text into [{ names, value }]. */
export const foldedLines = (text) =>
  Array.from(text.matchAll(/^(.*) (\d+)$/gm), ([, names, value]) => ({
    names,
    value: Number(value),
  }));

export class Profile {
  constructor(file, exportFlags = []) {
    this.file = file;
    this.info = JSON.parse(hearthOk(["info", "--json", "-i", file]).stdout);
    this.folded = exportFolded(file, ["--value", "samples", ...exportFlags]);
    this.stacks = foldedLines(this.folded).map(({ names, value }) => ({
      // Where two programs ran, main is "main [app]", which the root of the stack says already.
      text: `${names};`.replaceAll(` [${names.split(";")[0]}];`, ";"),
      count: value,
    }));
    this.samples = this.count(/^/);
  }

  /**
   * Drops the suffixes that distinguish functions of the same name, for a profile that may contain
   * other copies of the program.
   */
  plainNames() {
    for (const stack of this.stacks) stack.text = stack.text.replaceAll(/ \[[^;]*\];/g, ";");
    return this;
  }

  /** Drops the samples that match. */
  without(pattern) {
    this.stacks = this.stacks.filter(({ text }) => !pattern.test(text));
    this.samples = this.count(/^/);
    return this;
  }

  /** Counts the samples whose "thread;root;...;leaf;" contains the text or matches the pattern. */
  count(pattern) {
    const matches = (text) => (pattern.test ? pattern.test(text) : text.includes(pattern));
    return this.stacks.reduce((sum, { text, count }) => sum + (matches(text) ? count : 0), 0);
  }

  share(pattern) {
    return this.count(pattern) / this.samples;
  }

  quality(kind) {
    return this.info.quality.find((entry) => entry.kind === kind);
  }

  #heaviest() {
    const sorted = [...this.stacks].sort((a, b) => b.count - a.count).slice(0, 25);
    return sorted.map(({ text, count }) => `${count} ${text.slice(0, 600)}`).join("\n");
  }

  assertShare(pattern, expected, tolerance = 0.08) {
    assert.ok(this.samples >= 50, `only ${this.samples} samples`);
    const share = this.share(pattern);
    const message = `${pattern} has ${share.toFixed(3)}, not ${expected}\n${this.#heaviest()}`;
    assert.ok(Math.abs(share - expected) <= tolerance, message);
  }

  /**
   * Asserts that the function has at least `min` samples, and that all are under exactly this path.
   */
  assertPath(name, path, min = 20) {
    const inFunction = this.count(`;${name};`);
    const message = `${name} is not always in ${path}\n${this.#heaviest()}`;
    assert.ok(inFunction >= min, `${inFunction} samples in ${name}\n${this.#heaviest()}`);
    assert.equal(this.count(path), inFunction, message);
  }

  assertComplete(min = 0.99) {
    this.assertShare(";[truncated];", 0, 1 - min);
  }

  /** Returns each function with its source file and line, as the speedscope export lists them. */
  frames() {
    const exported = hearthOk(["export", "-i", this.file, "--format", "speedscope", "-o", "-"]);
    return JSON.parse(exported.stdout).shared.frames;
  }
}

/** Runs `hearth record ARGS` and returns its Profile, with the recorder's `stdout` and `stderr`. */
export function record(args, options = {}) {
  const file = join(scratch(), "test.hearth");
  const { stdout, stderr } = hearthOk(["record", "-o", file, ...args], options);
  return Object.assign(new Profile(file), { stdout, stderr });
}

/** Go's handler runs on an alternate stack, so the stack of a frameless function is cut there. */
export const IN_GO_SIGNAL_HANDLER = /;runtime\.sig(return|tramp)/;

/** Matches the frames from the root of a main thread, whatever libc calls its own, then `path`. */
export const fromStart = (path) => new RegExp(`^[^;]*;_start;(?:[^;]*;){1,3}${path};`);
/** The same from the root of another thread. */
export const fromThreadStart = (path) => new RegExp(`^[^;]*;(?!\\[trunc)(?:[^;]*;){2}${path};`);
