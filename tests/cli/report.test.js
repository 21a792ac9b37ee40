import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import {
  check,
  compile,
  hearth,
  hearthOk,
  hearthPath,
  lacks,
  perfChainsAllowed,
  run,
  scratch,
} from "../support/hearth.js";
import { foldedStacks, recordOddProfile, valuesOf } from "../support/odd_profile.js";
import { MODE, PerfWriter } from "../support/perf_writer.js";
import { parseReport } from "../support/report.js";

function saved(text) {
  const path = join(scratch(), "stacks.folded");
  writeFileSync(path, text);
  return path;
}

const known = saved(
  "main;parse;peek 40\nmain;parse 10\nmain;walk;walk;peek 20\nmain;walk 5\nmain;emit 25\n",
);
const reportOf = (path, ...flags) => hearthOk(["report", "-i", path, ...flags]).stdout;
const rowsOf = (path, ...flags) => parseReport(reportOf(path, ...flags))[0].rows;
const graphOf = (symbol, ...flags) =>
  rowsOf(known, "--sort", "sym", ...flags)
    .find(({ cells }) => cells.at(-1) === `[.] ${symbol}`)
    .graph.map((line) => line.replace(/^ {12}/, ""))
    .filter((line) => /\w/.test(line));

test("recursion counts once in Children, and callers come first", () => {
  assert.deepEqual(
    rowsOf(known, "--sort", "sym", "-g", "none").map(({ cells }) => cells.join(" ")),
    [
      "100.00% 0.00% [.] main",
      "60.00% 60.00% [.] peek",
      "50.00% 10.00% [.] parse",
      "25.00% 25.00% [.] emit",
      "25.00% 5.00% [.] walk",
    ],
  );
});

test("call graphs run both ways, in each style", () => {
  const callers = ["---peek", "   |--40.00%--parse", "   |          main", "    --20.00%--walk"];
  assert.deepEqual(graphOf("peek", "--no-children").slice(0, 4), callers);
  assert.deepEqual(graphOf("peek", "--no-children", "-G").slice(0, 3), [
    "---main",
    "   |--40.00%--parse",
    "   |          peek",
  ]);
  assert.deepEqual(graphOf("walk", "-g", "folded"), ["20.00% walk;walk;peek", "5.00% main;walk"]);
  assert.deepEqual(graphOf("walk", "-g", "folded,callee,period"), [
    "20 walk;walk;main",
    "5 walk;main",
  ]);
  assert.match(graphOf("peek", "--no-children", "-g", "fractal")[1], /--66\.67%--parse/);
  for (const limit of [
    ["-g", "graph,30"],
    ["--percent-limit", "30"],
    ["-g", "0,1"],
  ]) {
    assert.deepEqual(graphOf("peek", "--no-children", ...limit), [
      "---peek",
      "    --40.00%--parse",
      "              main",
    ]);
  }
});

test("a filter hides rows and keeps the shares, unless they are relative", () => {
  const flags = [
    "--no-children",
    "--sort",
    "sym",
    "-g",
    "none",
    "-q",
    "-t",
    ",",
    "-S",
    "peek,emit",
  ];
  assert.equal(reportOf(known, ...flags), "60.00%,[.] peek\n25.00%,[.] emit\n");
  assert.equal(
    reportOf(known, ...flags, "--percentage", "relative"),
    "70.59%,[.] peek\n29.41%,[.] emit\n",
  );
});

test("a symbol's mark tells the privilege that it ran with", () => {
  const perf = new PerfWriter();
  const modes = [MODE.KERNEL, MODE.USER, MODE.HYPERVISOR, MODE.GUEST_KERNEL, MODE.GUEST_USER];
  const address = (mode) => (mode === MODE.KERNEL ? 0xffffffff81000010n : 0x400000);
  const samples = modes.map((mode) => perf.sample([address(mode)], { mode, period: mode }));
  assert.deepEqual(
    rowsOf(saved(perf.file(samples))).map(({ cells }) => cells.at(-1).slice(0, 3)),
    ["[u]", "[g]", "[H]", "[.]", "[k]"],
  );
});

test("a mistake gets the nearest names, and no table", () => {
  for (const [flags, status, message] of [
    [["--symbols", "prase"], 1, /no function 'prase'; did you mean parse/],
    [["--focus", "wlak"], 1, /did you mean walk/],
    [["--sort", "comm,symbl"], 2, /no sort key 'symbl'; did you mean symbol/],
    [["--sort", "socket"], 2, /'socket'; choose from comm, pid/],
    [["-g", "calee"], 2, /did you mean callee/],
    [["--percent-limit", "most"], 2, /from 0 to 100, not 'most'/],
    [["--hierarchy"], 2, /--hierarchy/],
    [["--sort", "cpu"], 1, /samples have no CPUs/],
    [["--tui"], 1, /needs a terminal/],
  ]) {
    const result = hearth(["report", "-i", known, ...flags]);
    assert.deepEqual([result.status, result.stdout], [status, ""], flags.join(" "));
    assert.match(result.stderr, message);
  }
});

test("a closed pipe ends it quietly, and a very deep stack is drawn", () => {
  const names = Array.from({ length: 30_000 }, (_, i) => `f${i}`);
  const deep = saved(`${names.join(";")} 1\n`);
  const script = 'set -o pipefail; "$0" report -q -i "$1" | head -1';
  const { status, stdout, stderr } = run("bash", ["-c", script, hearthPath, deep]);
  assert.deepEqual([status, stderr], [0, ""]);
  assert.match(stdout, /100\.00% .* f0\n$/);
  assert.equal(
    rowsOf(deep, "--no-children", "--max-stack", "30000")[0].graph.length,
    names.length + 1,
  );
});

test("a recording's report has the export's numbers, and no control characters", () => {
  const { path, summary } = recordOddProfile();
  const [table] = parseReport(reportOf(path, "-n", "--stdio"));
  assert.equal(table.count, summary.events[0].weight);
  assert.deepEqual(table.titles, [
    "Children",
    "Self",
    "Samples",
    "Command",
    "Shared Object",
    "Symbol",
  ]);
  assert.ok(table.rows.some(({ cells }) => cells[3] === '<b>";??' && cells[5] === "[.] odd_work"));
  assert.ok(table.rows.some(({ cells }) => cells[5] === "[.] inlined_step (inlined)"));
  for (const flags of [["--header"], ["--sort", "tid,cpu,srcline"], ["--json", "-g"]]) {
    assert.doesNotMatch(reportOf(path, ...flags), /[^\P{Cc}\n]/u);
  }
  assert.match(reportOf(path, "--sort", "srcline", "-g", "none"), /% +odd_names\.c:12\n/);

  const stacks = foldedStacks(path);
  const [{ rows }] = JSON.parse(reportOf(path, "--json", "--sort", "sym", "-g", "graph,0")).tables;
  for (const name of ["plain_work", "inlined_step", "odd_work"]) {
    const row = rows.find(({ symbol }) => symbol === name);
    assert.deepEqual({ self: row.self_weight, total: row.total_weight }, valuesOf(stacks, name));
    const roots = row.call_graph.filter(({ depth }) => depth === 0);
    assert.equal(
      roots.reduce((sum, { weight }) => sum + weight, 0),
      row.total_weight,
    );
  }
  const countOf = (part) => parseReport(reportOf(path, "--time", part))[0].count;
  assert.ok(countOf("50%/1") > 0 && countOf("50%/2") > 0);
  assert.equal(countOf("50%/1") + countOf("50%/2"), table.count);
});

describe("beside perf report", { skip: lacks("perf") }, () => {
  const folder = scratch();
  const options = { cwd: folder, env: { HOME: folder } };
  let recorded;
  function both(...flags) {
    if (!recorded) {
      const program = compile("known_stacks.c", ["-O1", "-fno-omit-frame-pointer"]);
      const events = [
        "-e",
        "cpu-clock:u,page-faults:u",
        "-F",
        "999",
        "--sample-cpu",
        "-g",
        ...perfChainsAllowed,
      ];
      check("perf", ["record", "-q", ...events, "--", program, program], options);
      recorded = true;
    }
    return [
      hearthOk(["report", "--no-inline", ...flags], options),
      check("perf", ["report", "--no-inline", "--stdio", ...flags], options),
    ].map(({ stdout }) => parseReport(stdout));
  }
  const SPINNER = /^\[\.\] (heavy|light|in_thread|in_child|after_exec|split)$/;
  // The two name the C library's functions from different tables, and order equal rows differently.
  const comparable = ({ rows }) =>
    rows
      .filter(({ cells }) => !cells.at(-1).startsWith("[.]") || SPINNER.test(cells.at(-1)))
      .map(({ cells }) => cells.join(" | "))
      .sort();

  for (const line of [
    "-n --stdio",
    "--call-graph --stdio -G",
    "--no-children --sort comm,dso,sym",
    "--no-children --sort cpu,comm -n --show-total-period -g none",
    "--no-children --comms worker",
    "--no-children --comms worker --percentage relative",
    "--no-children --dsos known_stacks --percent-limit 5",
  ]) {
    test(`report ${line}`, () => {
      const [ours, theirs] = both(...line.split(" "));
      assert.equal(ours.length, 2);
      assert.ok(comparable(ours[0]).length > 0);
      for (const [i, table] of ours.entries()) {
        assert.deepEqual(
          [table.heading, table.count, table.titles, comparable(table)],
          [theirs[i].heading, theirs[i].count, theirs[i].titles, comparable(theirs[i])],
        );
      }
    });
  }

  // With children, perf 6.1 drops the row of a caller if the first sample under it ran in a library
  // that --dsos leaves out. Its table without that flag has every row.
  test("report --dsos has the rows that perf gives that program without the flag", () => {
    const [ours] = both("--dsos", "known_stacks", "--percent-limit", "5");
    const [, theirs] = both("--percent-limit", "5");
    const DSO_COLUMN = 3;
    assert.equal(ours.length, 2);
    assert.ok(comparable(ours[0]).length > 0);
    for (const [i, table] of ours.entries()) {
      const rows = theirs[i].rows
        .filter(({ cells }) => cells[DSO_COLUMN] === "known_stacks")
        .map(({ cells }) => ({ cells: cells.filter((_, column) => column !== DSO_COLUMN) }));
      assert.deepEqual(comparable(table), comparable({ rows }));
    }
  });

  test("call graphs are drawn alike, as far as main", () => {
    for (const [symbol, ...flags] of [
      ["heavy", "--no-children"],
      ["split", "-g", "graph,2"],
    ]) {
      const [ours, theirs] = both(...flags).map(([{ rows }]) => {
        const { graph } = rows.find(({ cells }) => cells.at(-1) === `[.] ${symbol}`);
        return graph.filter((line) => /\b(heavy|light|split|main)$/.test(line));
      });
      assert.ok(ours.length >= 2, ours.join("\n"));
      assert.deepEqual(ours, theirs);
    }
  });
});
