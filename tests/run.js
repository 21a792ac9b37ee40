// Runs the test files, each in a process of its own.
//
//   node tests/run.js [FILE...]            all of them, or the given ones
//   node tests/run.js quick                only the deterministic ones
//   node tests/run.js firefox              the main browser tests, in Firefox
//   node tests/run.js --parallel FILE...   the given ones at the same time
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism, constants, tmpdir } from "node:os";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";

/**
 * The files and folders that sample nothing live, with the slowest first. They run in parallel, and
 * with perf events denied, so that this list cannot become untrue.
 * Those that use profiler-cli are left out, since it gives its daemon only 500 ms to start.
 */
const DETERMINISTIC = [
  "cli/unwind_x86_64.test.js",
  "cli/team_limits.test.js",
  "cli/selection.test.js",
  "cli/unwind_aarch64.test.js",
  "browser/explore.test.js",
  "browser/extremes.test.js",
  "browser/graphs.test.js",
  "browser/labels.test.js",
  "browser/list.test.js",
  "browser/processes.test.js",
  "browser/proxy.test.js",
  "browser/sched.test.js",
  "browser/tables.test.js",
  "cli/access.test.js",
  "cli/corpus.test.js",
  "cli/hardware_samples.test.js",
  "cli/history.test.js",
  "cli/history_folder.test.js",
  "cli/history_sums.test.js",
  "cli/import.test.js",
  "cli/import_meaning.test.js",
  "cli/labels.test.js",
  "cli/limits.test.js",
  "cli/list.test.js",
  "cli/other_formats.test.js",
  "cli/perf_data_forms.test.js",
  "cli/processes.test.js",
  "cli/pyroscope.test.js",
  "cli/replicas.test.js",
  "cli/sched.test.js",
  "cli/screens.test.js",
  "cli/store.test.js",
  "cli/store_faults.test.js",
  "cli/stored_versions.test.js",
  "cli/team_server.test.js",
  "docs/",
  "structure/",
  "web/",
];

/**
 * Live tests whose results do not depend on other load, with the slowest first. They run one for each
 * CPU. Any other live file runs alone.
 */
const TOLERANT = [
  "cli/agent.test.js",
  "cli/agent_spool.test.js",
  "cli/runtime_java.test.js",
  "cli/runtime_node.test.js",
  "cli/heap.test.js",
  "cli/cache.test.js",
  "cli/heap_safety.test.js",
  "browser/heap.test.js",
  "browser/analysis.test.js",
  "browser/team.test.js",
  "browser/page.test.js",
  "cli/compare.test.js",
  "browser/diff.test.js",
  "cli/install.test.js",
  "cli/names_namesakes.test.js",
  "cli/diff",
  "cli/annotate.test.js",
  "cli/script_source.test.js",
  "cli/push.test.js",
  "cli/shared_comparisons.test.js",
  "cli/symbolize.test.js",
  "browser/source.test.js",
  "browser/files.test.js",
  "cli/secrets.test.js",
  "cli/shares.test.js",
  "cli/merge.test.js",
  "cli/upload.test.js",
  "browser/flame.test.js",
  "browser/origins.test.js",
  "browser/shapes.test.js",
  "browser/counters.test.js",
  "cli/export.test.js",
  "cli/import_perf_script.test.js",
  "cli/import_recordings.test.js",
  "cli/names_",
  "cli/kept_files.test.js",
  "cli/perf_data.test.js",
  "cli/perf_data_threads.test.js",
  "cli/record_commit.test.js",
  "cli/report.test.js",
  "cli/script.test.js",
  "cli/serve.test.js",
  "cli/output.test.js",
  "cli/unwind_cgo.test.js",
  "cli/unwind_roots.test.js",
];

/** The main browser tests, which `./dev test firefox` runs. A full run has only the first ones. */
const IN_FIREFOX = [
  "graphs",
  "labels",
  "flame",
  "analysis",
  "time",
  "source",
  "diff",
  "sched",
  "list",
  "explore",
].map((name) => `browser/${name}.test.js`);
const ALWAYS_IN_FIREFOX = 2;

/** With CI set, a test may skip only for these reasons, which no package of ./dev's can fix. */
const MACHINE_LIMITS = [
  "needs root",
  "needs root and a kernel with BPF and BTF",
  "needs root and tracepoints",
  "needs root and writable cgroups",
  "needs root that may mount a tmpfs",
  "needs root with mount and pid namespaces",
  "needs x86-64",
  "needs two CPUs",
  "needs a machine without hardware counters",
  "needs paranoid level 1 or higher",
  "needs paranoid level 2",
  "needs a limit on locked memory",
  "needs Yama to allow attaching",
  "needs IPv6 on loopback",
  "needs a temporary folder that allows setuid",
  "needs micromamba",
  "needs Chromium's remote control",
  "needs the corpus of public files",
];

const root = fileURLToPath(new URL(".", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "hearth-run-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

function allFiles() {
  const folders = readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return folders
    .flatMap(({ name }) => readdirSync(join(root, name)).map((file) => join(root, name, file)))
    .filter((path) => path.endsWith(".test.js"));
}

/** Returns the words that make a command run with perf_event_open failing. */
function denyingPerfEvents() {
  const program = join(scratch, "deny_perf");
  execFileSync("gcc", [join(root, "workloads/deny_perf.c"), "-o", program]);
  return [program, String(constants.errno.EPERM)];
}

const WITH_FIREFOX = ["env", "TEST_BROWSER=firefox"];
const results = [];
let started = 0;

/** Prints the file's report in one piece when it ends, and adds its outcome to `results`. */
async function runFile(file, wrapper) {
  const tapPath = join(scratch, `${started++}.tap`);
  const [program, ...args] = [
    ...wrapper,
    process.execPath,
    ...["--test-reporter=spec", "--test-reporter-destination=stdout"],
    ...["--test-reporter=tap", `--test-reporter-destination=${tapPath}`],
    ...["--test", file],
  ];
  const start = Date.now();
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"] });
  const output = [];
  child.stdout.on("data", (bytes) => output.push(bytes));
  const [status] = await once(child, "close");

  const name = relative(process.cwd(), file) + (wrapper === WITH_FIREFOX ? " in Firefox" : "");
  const report = Buffer.concat(output)
    .toString()
    .replaceAll(/^ℹ \w+ [\d.]+\n/gm, "");
  console.log(`── ${name} (${((Date.now() - start) / 1000).toFixed(1)} s)\n${report}`);
  const tap = readFileSync(tapPath, { encoding: "utf8", flag: "a+" });
  const count = (what) => Number(new RegExp(`^# ${what} (\\d+)$`, "m").exec(tap)?.[1] ?? 0);
  const skips = Array.from(
    tap.matchAll(/^ *(?:not )?ok \d+ - (.*?) # (?:SKIP|TODO) ?(.*)$/gm),
    ([, test, reason]) => ({ test: `${name}: ${test}`, reason }),
  );
  results.push({ name, failed: status !== 0, pass: count("pass"), fail: count("fail"), skips });
}

async function runFiles(files, concurrency, wrapper = []) {
  const queue = [...files];
  async function work() {
    while (queue.length > 0) await runFile(queue.shift(), wrapper);
  }
  await Promise.all(Array.from({ length: concurrency }, work));
}

const runInFirefox = (names) =>
  runFiles(
    names.map((name) => join(root, name)),
    availableParallelism(),
    WITH_FIREFOX,
  );

/** Prints the totals, and returns whether the run passed. */
function summarize() {
  const skips = results.flatMap(({ skips }) => skips);
  const forbidden = skips.filter(
    ({ reason }) => process.env.CI && !MACHINE_LIMITS.includes(reason),
  );
  const failed = results.filter(({ failed }) => failed);
  const total = (what) => results.reduce((sum, result) => sum + result[what], 0);
  for (const { test, reason } of skips) console.log(`skipped ${test} (${reason})`);
  console.log(`ℹ tests ${total("pass") + total("fail") + skips.length}`);
  console.log(`ℹ pass ${total("pass")}\nℹ fail ${total("fail")}\nℹ skipped ${skips.length}`);
  for (const { name } of failed) console.log(`✖ ${name} failed`);
  for (const { test, reason } of forbidden) console.log(`✖ ${test} may not skip in CI: ${reason}`);
  if (forbidden.length > 0) {
    console.log(
      "Add the missing package to scripts/packages.txt. If no package can supply it, add the " +
        "reason to MACHINE_LIMITS in tests/run.js.",
    );
  }
  return failed.length === 0 && forbidden.length === 0;
}

const words = process.argv.slice(2);
if (words[0] === "--parallel") {
  await runFiles(words.slice(1), words.length - 1);
} else if (words[0] === "firefox") {
  await runInFirefox(IN_FIREFOX);
} else {
  const isQuick = words[0] === "quick";
  const files = isQuick || words.length === 0 ? allFiles() : words;
  const listedIn = (list) => [
    ...new Set(
      list.flatMap((entry) => files.filter((file) => relative(root, file).startsWith(entry))),
    ),
  ];
  const [deterministic, tolerant] = [DETERMINISTIC, TOLERANT].map(listedIn);
  // One more than the CPUs, because many of these tests wait for a server's timeouts.
  await runFiles(deterministic, availableParallelism() + 1, denyingPerfEvents());
  const alone = files.filter((file) => !deterministic.includes(file) && !tolerant.includes(file));
  if (!isQuick) {
    await runFiles(tolerant, availableParallelism());
    await runFiles(alone, 1);
  }
  if (words.length === 0) await runInFirefox(IN_FIREFOX.slice(0, ALWAYS_IN_FIREFOX));
}
process.exitCode = summarize() ? 0 : 1;
