// How often `hearth diff` reports a change between runs of one program, and finds a real one.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { compile, hearth, hearthOk, scratch, workloadPath } from "../support/hearth.js";
import { printTable } from "./measure.js";

const RECORDINGS = 8;

function recordInTurn(commands, options) {
  const folder = scratch();
  const files = commands.map(() => []);
  for (let run = 0; run < RECORDINGS; run++) {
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

function rowOf(name, runs, replies, slower) {
  return [
    name,
    `${runs}`,
    `${replies[0].base.samples}`,
    outOf(replies, ({ changed_count }) => changed_count > 0),
    slower ? outOf(replies, ({ rows }) => rows[0]?.symbol === slower) : "",
    outOf(replies, ({ failed }) => failed),
  ];
}

const among = (files) => files.flatMap((a, i) => files.slice(i + 1).map((b) => compare(a, b)));

/** The same work in each recording, divided among that many processes. */
function pipelineRows(pipeline, processes) {
  const run = (args) => `${pipeline} ${400 / processes} ${args}; `;
  const [usual, slow, missing] = recordInTurn(
    ["100", "130", `100 ${1 << 18}`].map((args) => ["sh", "-c", run(args).repeat(processes)]),
  );
  const across = usual.flatMap((base) => slow.map((next) => compare(base, next)));
  return [
    rowOf("One C program", processes, [...among(usual), ...among(slow)]),
    rowOf("The same, with a function that misses the cache", processes, among(missing)),
    rowOf("One function does 30% more", processes, across, "checksum"),
  ];
}

export function comparing() {
  const pipeline = compile("pipeline.c");
  const input = readFileSync(workloadPath("queries.sql"));
  const [sqlite] = recordInTurn([["sqlite3", "-cmd", ".parameter set @rows 200000"]], { input });
  const outcomes = ["Report a change", "It comes first", "Fail --fail-above 2"];
  printTable(
    `Pairs among ${RECORDINGS} recordings at 2 kHz`,
    ["Pairs", "Runs a side", "Samples a side", ...outcomes],
    [
      ...pipelineRows(pipeline, 1),
      ...pipelineRows(pipeline, 5),
      rowOf("sqlite3", 1, among(sqlite)),
    ],
  );
}
