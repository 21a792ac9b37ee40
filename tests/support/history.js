// Asks a server about its history, and works out from a list of samples what it should answer.
import assert from "node:assert/strict";
import { SAMPLE_NS } from "./fleet.js";

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
export const iso = (ms) => new Date(ms).toISOString();

/** Takes what `serveStore` returns, and Unix milliseconds. */
export const postMerge = (team, from, to, labels = {}, more = {}, status = 201) =>
  team.expect(status, "merges", {
    method: "POST",
    body: JSON.stringify({ labels, from: iso(from), to: iso(to), ...more }),
  });

export const rollUp = (team) => team.expect(200, "history/roll-up", { method: "POST" });

/** Returns the weight of each stack of folded text, from its `main` on and without modules. */
export function weightsOfFolded(text) {
  const weights = {};
  for (const line of text
    .replaceAll(/ \[\w+\]/g, "")
    .split("\n")
    .filter(Boolean)) {
    const [, stack, weight] = /^(?:.*?;)??(main(?:;.*)?) (\d+)$/.exec(line);
    weights[stack] = (weights[stack] ?? 0) + Number(weight);
  }
  return weights;
}

export async function weightsOfMerge(team, id, query = "") {
  const reply = await team.send(`profiles/${id}/export/folded?${query}`);
  const text = await reply.text();
  assert.equal(reply.status, 200, text);
  return weightsOfFolded(text);
}

export const selectSamples = (samples, from, to, labels = {}) =>
  samples.filter(
    (sample) =>
      sample.time >= from &&
      sample.time < to &&
      Object.entries(labels).every(([key, values]) => [values].flat().includes(sample[key] ?? "")),
  );

export function weightsOfSamples(samples) {
  const weights = {};
  for (const { stack } of samples) weights[stack] = (weights[stack] ?? 0) + SAMPLE_NS;
  return weights;
}

export function getSeries(team, from, to, params = "") {
  return team.get(`history/series?from=${iso(from)}&to=${iso(to)}&${params}`);
}

/** The weights that a series should have, with 0 for its gaps. */
export function binsOfSamples(samples, series) {
  const bins = series.total.map(() => 0);
  for (const { time } of samples) {
    const bin = Math.floor((time / SECOND - series.from_unix) / series.step_seconds);
    if (bin >= 0 && bin < bins.length) bins[bin] += SAMPLE_NS;
  }
  return bins;
}
