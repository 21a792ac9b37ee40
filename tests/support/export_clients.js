// Opens exports in the tools that they are for.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { launchFullBrowser, openPage } from "./browser.js";
import { check, projectRoot, run, scratch } from "./hearth.js";

/** Loads the file in Mozilla's profiler-cli, and returns a function that queries it. */
export function loadInFirefoxProfiler(t, file) {
  const cli = join(projectRoot, "node_modules/.bin/profiler-cli");
  const env = { PROFILER_CLI_SESSION_DIR: scratch(), PROFILER_CLI_NO_SYMBOLICATE: "1" };
  const command = (runner, ...args) => runner(cli, [...args, "--session", "s"], { env });
  t.after(() => command(run, "stop"));
  // Its daemon sometimes misses its own limit for starting.
  for (let tries = 1; command(tries < 8 ? run : check, "load", file).status !== 0; tries++) {
    command(run, "stop");
  }
  return (...args) => JSON.parse(command(check, ...args, "--json").stdout);
}

export const firstThreadFunctions = (ask) =>
  ask("thread", "functions", "--thread", "t-0", "--limit", "0", "--include-idle").functions;

/** Returns the rows of `go tool pprof -top`, as { name, self, total }. */
export function pprofTop(file, ...flags) {
  const options = ["-top", "-symbolize=none", "-nodefraction=0", "-unit=ns", ...flags];
  const { stdout } = check("go", ["tool", "pprof", ...options, file], { env: { HOME: scratch() } });
  const rows = stdout.matchAll(/^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$/gm);
  return Array.from(rows, ([, self, total, name]) => ({ name, self: +self, total: +total }));
}

/** Returns each thread's slices. Debian's Chromium lacks chrome://tracing, so this is its DevTools. */
export async function loadInTraceViewer(t, file) {
  const browser = await launchFullBrowser();
  t.after(() => browser.close());
  const { page } = await openPage(browser);
  await page.goto("devtools://devtools/bundled/trace_app.html", { waitUntil: "commit" });
  const text = readFileSync(file, "utf8");
  return page.evaluate(async (text) => {
    const { TraceModel, Handlers } = await import("./models/trace/trace.js");
    const model = TraceModel.Model.createWithAllHandlers();
    await model.parse(JSON.parse(text).traceEvents);
    const parsed = model.parsedTrace();
    const outline = ({ entry, children }) => ({ ...entry, children: children.map(outline) });
    return Handlers.Threads.threadsInTrace(parsed.data ?? parsed).map(({ name, tree }) => ({
      name,
      roots: [...tree.roots].map(outline),
    }));
  }, text);
}
