// How often `hearth diff` reports a change between runs of one program, and finds a real one.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { compile, hearth, hearthOk, scratch, workloadPath } from "../support/hearth.js";
import { printTable } from "./measure.js";

const RUNS = 8;

function recordInTurn(commands, options) {
  const folder = scratch();
  const files = commands.map(() => []);
  for (let run = 0; run < RUNS; run++) {
    for (const [index, command] of commands.entries()) {
      const file = join(folder, `${index}-${run}.hearth`);
      hearthOk(["record", "-q", "-F", "2000", "-o", file, ...command], options);
      files[index].push(file);
    }
  }
  return files;
}

function compare(base, next) {
  const { status, stdout } = hearth(["diff", "--json", "--fail-above", "2", base, next]);
  return { ...JSON.parse(stdout), failed: status === 3 };
}

const outOf = (replies, holds) => `${replies.filter(holds).length} of ${replies.length}`;

function rowOf(name, replies, slower) {
  return [
    name,
    `${replies[0].base.samples}`,
    outOf(replies, ({ changed_count }) => changed_count > 0),
    slower ? outOf(replies, ({ rows }) => rows[0]?.symbol === slower) : "",
    outOf(replies, ({ failed }) => failed),
  ];
}

export function comparing() {
  const pipeline = compile("pipeline.c");
  const [usual, slow] = recordInTurn([100, 130].map((work) => [pipeline, "400", `${work}`]));
  const [missing] = recordInTurn([[pipeline, "400", "100", `${1 << 18}`]]);
  const input = readFileSync(workloadPath("queries.sql"));
  const [sqlite] = recordInTurn([["sqlite3", "-cmd", ".parameter set @rows 200000"]], { input });
  const among = (files) => files.flatMap((a, i) => files.slice(i + 1).map((b) => compare(a, b)));
  const across = usual.flatMap((base) => slow.map((next) => compare(base, next)));
  printTable(
    `Pairs among ${RUNS} runs at 2 kHz`,
    ["Pairs", "Samples a side", "Report a change", "It comes first", "Fail --fail-above 2"],
    [
      rowOf("One C program", [...among(usual), ...among(slow)]),
      rowOf("The same, with a function that misses the cache", among(missing)),
      rowOf("sqlite3", among(sqlite)),
      rowOf("One function does 30% more", across, "checksum"),
    ],
  );
}
