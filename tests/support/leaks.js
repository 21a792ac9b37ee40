// Collects everything that a profile or a link exposes, for tests that look for leaked data.
import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { check, hearth } from "./hearth.js";

const choicesIn = ({ error }, before) => error.split(before)[1].split(", ");

/**
 * Returns the decompressed chunks of a .hearth file. It uses zstd, because hearth would mask them.
 */
export function chunksOf(bytes) {
  const [file, bodies] = [Buffer.from(bytes), []];
  for (let at = 12; at < file.length; at += 12 + bodies.at(-1).length)
    bodies.push(file.subarray(at + 12, at + 12 + file.readUInt32LE(at + 4)));
  return check("zstd", ["-dc"], { input: Buffer.concat(bodies) }).stdout;
}

/** Returns what the commands print about a .hearth file. */
export function unpack(bytes) {
  const input = Buffer.from(bytes);
  const read = (...args) => hearth([...args, "-i", "-"], { input }).stdout;
  return read("info", "--json") + read("script") + read("annotate", "--json", "work");
}

/** Returns the headers and decoded body of every view and export that the server lists. */
export async function everythingBelow(url, { readHearth = unpack, init } = {}) {
  const json = async (path) => (await fetch(url + path, init)).json();
  const views = choicesIn(await json("none"), "it has ").slice(0, -1);
  const formats = choicesIn(await json("export/none"), "choose one of ");
  assert.ok(views.includes("annotate") && formats.includes("hearth"));
  const paths = ["", "summary", "file", ...views, ...formats.map((name) => `export/${name}`)];
  let all = "";
  paths.push("annotate?function=work", "callers?function=work");
  for (const view of views) if (view.startsWith("diff")) paths.push(`${view}?base-time=0,0.05`);
  for (const path of paths) {
    const reply = await fetch(url + path, init);
    const bytes = Buffer.from(await reply.arrayBuffer());
    assert.ok(reply.status < 500, path);
    all += JSON.stringify([...reply.headers]);
    if (reply.ok && /file|hearth/.test(path)) all += readHearth(bytes);
    else all += bytes[0] === 0x1f ? gunzipSync(bytes) : bytes;
  }
  return all;
}
