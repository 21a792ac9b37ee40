// The program whose lines take known shares of `work`.
import { readFileSync } from "node:fs";
import { workloadPath } from "./hearth.js";

export const hotLinesSource = readFileSync(workloadPath("hot_lines.c"), "utf8");

/** Returns the number of the line whose comment is this word. */
export const lineOf = (word) =>
  hotLinesSource.split("\n").findIndex((line) => line.includes(`/* ${word} */`)) + 1;

export const LINE_SHARES = { light: 0.1, heavy: 0.5, inlining: 0.2, calling: 0.2 };
