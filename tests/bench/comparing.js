// How often `compare` and `diff` report a change between runs of one program, and how often they
// find a function of about a quarter of the time that does 10% more.
import { join } from "node:path";
import { compile, hearth, hearthOk, ordinaryUser, scratch } from "../support/hearth.js";
import { copyOfWorkload } from "../support/runtimes.js";
import { median, printTable } from "./measure.js";

const NULL_COMPARISONS = Number(process.env.BENCH_COMPARISONS ?? 100);
const SLOWER_COMPARISONS = 10;
// An unchanged program would use all of the default budget, every time.
const NULL_BUDGET = "3";
const SLOWER_BUDGET = "20";
// `diff` gets one run a side, which does as much work as this many of those that `compare` gets.
const LONGER = 20;
const options = { ...ordinaryUser.options, cwd: scratch(), timeout: 600_000 };

// Each returns the words of a command that takes about `size` tenths of a second.
function programs() {
  const pipeline = compile("pipeline.c");
  const extension = compile("sql_checksum.c", ["-O2", "-g", "-shared", "-fPIC"]);
  const script = copyOfWorkload("pipeline.py");
  const query = (rows, steps) =>
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${rows}) ` +
    `SELECT count(DISTINCT hex(checksum(i, ${steps}) % 5000)) FROM n`;
  return {
    C: (size, percent) => [pipeline, 20 * size, percent],
    "C, missing the cache": (size, percent) => [pipeline, 12 * size, 2 * percent, 1 << 18],
    sqlite3: (size, percent) => [
      ...["sqlite3", "-cmd", `.load ${extension}`, ":memory:"],
      query(80_000 * size, 1.6 * percent),
    ],
    Python: (size, percent) => ["/usr/bin/python3", script, 20 * size, percent],
  };
}

function report(command, ...args) {
  const began = Date.now();
  const { stdout, stderr } = hearth([command, "-q", "--json", ...args], options);
  if (!stdout) throw new Error(stderr);
  return { ...JSON.parse(stdout), seconds: (Date.now() - began) / 1000 };
}

const quoted = (words) => words.map((word) => (/ /.test(word) ? `'${word}'` : word)).join(" ");
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function withCompare(command) {
  const [usual, slower] = [100, 110].map((percent) => quoted(command(1, percent)));
  return {
    same: times(NULL_COMPARISONS, () => report("compare", "--budget", NULL_BUDGET, usual, usual)),
    slower: times(SLOWER_COMPARISONS, () =>
      report("compare", "--budget", SLOWER_BUDGET, usual, slower),
    ),
  };
}

function withDiff(command) {
  const folder = scratch();
  function record(index, percent) {
    const file = join(folder, `${index}-${percent}.hearth`);
    const words = command(LONGER, percent).map(String);
    hearthOk(["record", "-q", "-F", "3999", "-o", file, ...words], options);
    return file;
  }
  const pairs = times(SLOWER_COMPARISONS, (index) => [record(index, 100), record(index, 110)]);
  const among = (files) => files.flatMap((a, i) => files.slice(i + 1).map((b) => [a, b]));
  const same = [0, 1].flatMap((side) => among(pairs.map((pair) => pair[side])));
  const diff = (files) => report("diff", "--fail-above", "2", ...files);
  return { same: same.map(diff), slower: pairs.map(diff) };
}

const isAlarm = ({ changed_count, verdict }) => changed_count > 0 || verdict !== "same";
const isFound = ({ rows: [first] }) =>
  first?.symbol === "checksum" && first.self.verdict === "grew";
const outOf = (reports, holds) => `${reports.filter(holds).length} of ${reports.length}`;

export function comparing() {
  const rows = Object.entries(programs()).map(([name, command]) => {
    const [ours, single] = [withCompare(command), withDiff(command)];
    const found = ours.slower.filter(isFound);
    const share = median(found.map(({ rows: [first] }) => first.self.base.share)) ?? 0;
    const met =
      ours.same.filter(isAlarm).length <= ours.same.length / 100 &&
      found.length >= 0.9 * SLOWER_COMPARISONS;
    return [
      name,
      `${Math.round(100 * share)}%`,
      outOf(ours.same, isAlarm),
      outOf(single.same, isAlarm),
      outOf(single.same, ({ gate }) => gate === "failed"),
      outOf(ours.slower, isFound),
      outOf(single.slower, isFound),
      `${median(ours.slower.map(({ seconds }) => seconds)).toFixed(0)} s`,
      `1% and 90%, ${met ? "met" : "MISSED"}`,
    ];
  });
  const outcomes = ["False alarms: compare", "diff", "Fails by 2%", "Named first: compare", "diff"];
  printTable(
    "A program against itself, and against one whose function does 10% more",
    ["Program", "Function", ...outcomes, "Time to find it", "Aim"],
    rows,
  );
}
