// Steps through a program with tests/tools/single_step.c, and compares the stack that hearth finds
// at each instruction with the true one.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { check, hearthOk, projectRoot, scratch } from "./hearth.js";
import { blocksOf, mappingsOf, replay } from "./replay.js";

const ELF_EXECUTABLE = 2;

const tracer = join(scratch(), "single_step");
if (process.arch === "x64") {
  check("gcc", ["-O1", join(projectRoot, "tests/tools/single_step.c"), "-o", tracer]);
}

/** Returns the load bias of a mapped file, and its functions from the highest address down. */
function describeModule({ path, start }) {
  if (path === "[vdso]") return { bias: start, symbols: [] };
  const table = check("nm", ["-nr", path]).stdout || check("nm", ["-nrD", path]).stdout;
  const symbols = Array.from(table.matchAll(/^(\w+) [TtWi] ([^@\n]+)/gm), ([, hex, name]) => ({
    start: Number.parseInt(hex, 16),
    name,
  }));
  return { bias: readFileSync(path).readUInt16LE(16) === ELF_EXECUTABLE ? 0 : start, symbols };
}

/**
 * Returns a function from a run-time address to a frame. Its `text` is as `hearth script` prints
 * it, and its `place` is MODULE:FUNCTION+OFFSET by the nearest symbol that nm lists.
 */
function frameFinder(maps) {
  const mappings = mappingsOf(maps);
  const modules = new Map();
  const frames = new Map();
  return (address) => {
    if (frames.has(address)) return frames.get(address);
    const { path } = mappings.find(({ start, end }) => start <= address && address < end);
    if (!modules.has(path))
      modules.set(path, describeModule(mappings.find((m) => m.path === path)));
    const { bias, symbols } = modules.get(path);
    const inFile = address - bias;
    const { name = "", start = 0 } = symbols.find(({ start }) => start <= inFile) ?? {};
    const place = `${basename(path)}:${name}+${inFile - start}`;
    frames.set(address, { text: `${inFile.toString(16)} (${path})`, place });
    return frames.get(address);
  };
}

/** Returns a capture for `replay`. Each sample also has its true `frames`, from the leaf. */
export function singleStep(...command) {
  // An empty environment keeps the loader's work small, and its binding lazy.
  const blocks = blocksOf(check("env", ["-i", tracer, ...command], { encoding: "buffer" }).stdout);
  const maps = blocks.pop().toString();
  const frameAt = frameFinder(maps);
  const samples = [];
  for (let i = 0; i < blocks.length; i += 4) {
    const [registers, stack, chain, shadow] = blocks.slice(i, i + 4);
    const frames = [];
    for (let at = shadow.length - 8; at >= 0; at -= 8)
      frames.push(frameAt(shadow.readUIntLE(at, 6)));
    samples.push({ registers, stack, chain, frames });
  }
  return { arch: "x86_64", maps, samples };
}

/** Returns each sample's { found, truncated } as hearth unwinds it, from the leaf. */
function unwind(capture, options) {
  const args = ["script", "-i", replay(capture, options), "-F", "ip,dso", "--no-inline"];
  const { stdout } = hearthOk(args, { env: { HOME: scratch() } });
  return stdout
    .trim()
    .split(/\n\n+/)
    .map((text) => {
      const found = text.trim().split(/\n\s*/);
      // The root of a truncated stack is a marker, which is in no module.
      const truncated = found.at(-1).endsWith("([unknown])");
      return { found: truncated ? found.slice(0, -1) : found, truncated };
    });
}

/**
 * Asserts that each stack has exactly the true addresses, or else is marked as truncated and has
 * only the innermost of them. A stack may be truncated only if `mayTruncate` matches the places of
 * its frames, written from the outermost as "PLACE;PLACE;". `options` are those of `replay`.
 * Returns the number of truncated stacks.
 */
export function assertTrueStacks(capture, { mayTruncate = /^$/, ...options } = {}) {
  const stacks = unwind(capture, options);
  assert.equal(stacks.length, capture.samples.length);
  const faults = new Map();
  for (const [step, { found, truncated }] of stacks.entries()) {
    const { frames } = capture.samples[step];
    const depth = truncated ? found.length : Math.max(found.length, frames.length);
    const places = frames.slice(0, depth).reduce((text, { place }) => `${place};${text}`, "");
    if (depth > frames.length || frames.slice(0, depth).some(({ text }, i) => text !== found[i])) {
      const truth = frames.map(({ text, place }) => `${text} ${place}`);
      faults.set(frames[0], ["wrong stack:", ...found, "true stack:", ...truth].join("\n  "));
    } else if (truncated && !mayTruncate.test(places)) {
      faults.set(frames[depth - 1], `truncated: ${places}`);
    }
  }
  const report = [...faults.values()].slice(0, 10).join("\n");
  assert.ok(faults.size === 0, `faults at ${faults.size} addresses\n${report}`);
  return stacks.filter(({ truncated }) => truncated).length;
}

/** Asserts that the program really ran an instruction at a place that matches each pattern. */
export function assertVisited({ samples }, ...patterns) {
  const places = [...new Set(samples.map(({ frames }) => frames[0].place))];
  for (const pattern of patterns) {
    assert.ok(
      places.some((place) => pattern.test(place)),
      `nothing ran at ${pattern}`,
    );
  }
}
