// The command lines of the two recorders, and their files.
import { join } from "node:path";
import { check, hearthPath, perfChainsAllowed, scratch } from "../support/hearth.js";

export const folder = scratch();
export const ourFile = join(folder, "profile.hearth");
export const perfFile = join(folder, "perf.data");
const sampling = (rate, event) => ["record", "-q", "-e", event, "-F", String(rate)];
const perfStacks = ["--call-graph", "dwarf", ...perfChainsAllowed];
export const hearthAt = (rate, { file = ourFile, event = "cpu-clock" } = {}) => [
  hearthPath,
  ...sampling(rate, event),
  "-o",
  file,
];
export const perfAt = (rate, { event = "cpu-clock" } = {}) => [
  "perf",
  ...sampling(rate, event),
  ...perfStacks,
  "-o",
  perfFile,
];
export const env = { HOME: folder }; // perf keeps a cache there
export const info = (file) => JSON.parse(check(hearthPath, ["info", "--json", "-i", file]).stdout);
