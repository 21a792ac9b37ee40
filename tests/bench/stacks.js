// The share of stacks that reach the root and of frames that have a name, beside perf's DWARF mode.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import {
  check,
  lacks,
  perfChainsAllowed,
  projectRoot,
  scratch,
  start,
  until,
  workloadPath,
} from "../support/hearth.js";
import { Profile, record } from "../support/profile.js";
import { printTable } from "./measure.js";

const AIM = 0.99;
const folder = scratch();
const sampling = ["-q", "-e", "cpu-clock", "-F", "999"];
const options = { cwd: folder, env: { HOME: folder }, timeout: 1_800_000 }; // perf keeps a cache

function built(compiler, flags, source) {
  const program = join(scratch(), "program");
  check(compiler, [...flags, "-o", program, workloadPath(source)]);
  return program;
}

function cc1plus() {
  const source = join(folder, "source.ii");
  check("g++", ["-E", join(projectRoot, "examples/photo_index.cpp"), "-o", source]);
  const compiler = check("g++", ["-print-prog-name=cc1plus"]).stdout.trim();
  return { args: ["--", compiler, "-quiet", "-O2", source, "-o", join(folder, "source.s")] };
}

async function redis() {
  const socket = join(folder, "redis.sock");
  const server = start(
    "redis-server",
    ["--port", "0", "--unixsocket", socket, "--save", ""],
    options,
  );
  await until(() => existsSync(socket), "Redis to listen");
  const load = ["-s", socket, "-q", "-n", "60000", "-r", "9999", "-t", "set,get,lpush,zadd"];
  return {
    args: ["-p", String(server.child.pid), "--", "redis-benchmark", ...load],
    stop: () => server.stop("SIGTERM"),
  };
}

const programs = [
  {
    name: "sqlite3",
    needs: ["sqlite3"],
    prepare: () => ({
      args: [
        "--",
        "sqlite3",
        ":memory:",
        ".parameter set @rows 150000",
        `.read ${workloadPath("queries.sql")}`,
      ],
    }),
  },
  { name: "cc1plus", needs: ["g++"], prepare: cc1plus },
  { name: "Redis", needs: ["redis-server", "redis-benchmark"], prepare: redis },
  {
    name: "Rust",
    needs: ["rustc"],
    prepare: () => ({ args: ["--", built("rustc", ["-O"], "nested.rs"), "2000"] }),
  },
  {
    name: "Go",
    needs: ["go"],
    prepare: () => ({ args: ["--", built("go", ["build"], "churn.go"), "1"] }),
  },
];

// Each tool gives { count, rooted, named } for each stack, with a flag in `named` for each physical
// frame. hearth marks the stacks that it could not finish.
function withHearth(args) {
  const { file } = record([...sampling, ...args], options);
  return new Profile(file, ["--no-inline"]).stacks.map(({ text, count }) => {
    const frames = text.split(";").slice(1, -1);
    const rooted = frames[0] !== "[truncated]";
    const named = frames.slice(rooted ? 0 : 1).map((name) => !/\+0x[0-9a-f]+$|^\[/.test(name));
    return { count, rooted, named };
  });
}

// perf does not, so its stacks count if they come to where a process, thread or goroutine begins.
const BEGINNINGS =
  /^(_start|_dl_start_user|__libc_start_main.*|.*clone3?|start_thread|ret_from_fork.*|runtime\.(goexit|mstart|mcall|morestack|rt0_go).*)$/;

function withPerf(args) {
  const file = join(folder, "perf.data");
  const recording = [
    "record",
    ...sampling,
    "--call-graph",
    "dwarf",
    ...perfChainsAllowed,
    "-o",
    file,
    ...args,
  ];
  check("perf", recording, options);
  const reading = ["script", "-i", file, "--no-inline", "--max-stack", "1024", "-F", "comm,ip,sym"];
  const samples = check("perf", reading, options).stdout.trimEnd().split("\n\n");
  rmSync(file);
  return samples.map((sample) => {
    const names = [...sample.matchAll(/^\t *([0-9a-f]+) (.*)$/gm)]
      .filter(([, address]) => address !== "ffffffffffffffff") // its mark for a failed walk
      .map(([, , name]) => name);
    const rooted = names.slice(-3).some((name) => BEGINNINGS.test(name));
    return { count: 1, rooted, named: names.map((name) => name !== "[unknown]") };
  });
}

function shares(stacks) {
  const sum = (value) => stacks.reduce((all, stack) => all + stack.count * value(stack), 0);
  const samples = sum(() => 1);
  return {
    samples,
    rooted: sum(({ rooted }) => rooted) / samples,
    named: sum(({ named }) => named.filter(Boolean).length) / sum(({ named }) => named.length),
  };
}

const percent = (share) => `${(Math.floor(share * 1000) / 10).toFixed(1)}%`;

export async function stacks() {
  const rows = [];
  for (const { name, needs, prepare } of programs) {
    if (lacks(...needs)) {
      rows.push([name, "", "", "", "", "", lacks(...needs)]);
      continue;
    }
    const { args, stop } = await prepare();
    const ours = shares(withHearth(args));
    const theirs = shares(withPerf(args));
    await stop?.();
    const figures = [ours.rooted, theirs.rooted, ours.named, theirs.named].map(percent);
    const verdict = `${AIM * 100}%, ${ours.rooted >= AIM ? "met" : "MISSED"}`;
    rows.push([name, String(ours.samples), ...figures, verdict]);
  }
  const header = ["Program", "Samples", "Root: hearth", "perf", "Named: hearth", "perf", "Aim"];
  printTable("Stacks that reach the root, and frames that have a name", header, rows);
}
