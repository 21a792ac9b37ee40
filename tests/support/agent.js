// Starts an agent on processes or a cgroup of the test's own, and reads its folder.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { hearthPath, scratch, start, until } from "./hearth.js";

/** Returns [{ file, name, start, ms, id }] in the order of names. `start` is a BigInt. */
export function segmentsIn(folder) {
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.flatMap((name) => {
    const [, start, ms, id] = /^(\d{20})-(\d+)-(\w{32})\.hearth$/.exec(name) ?? [];
    return id ? [{ file: join(folder, name), name, start: BigInt(start), ms: Number(ms), id }] : [];
  });
}

/** Starts a program that lasts until the test ends, and returns its pid as text. */
export function startTarget(t, program, args, options) {
  const running = start(program, args, options);
  t.after(() => running.stop("SIGKILL"));
  return String(running.child.pid);
}

/**
 * The flags must have -p or -G. The result has the `folder`, unless that is null, and
 * `waitForSegments(count)`, which counts those that are made from now on. `around` starts it.
 */
export async function startAgent(
  t,
  flags,
  { folder = join(scratch(), "history"), around = [], ...options } = {},
) {
  const [program, ...args] = [
    ...around,
    hearthPath,
    "agent",
    ...(folder ? ["--dir", folder] : []),
    ...flags,
  ];
  const agent = start(program, args, options);
  t.after(() => agent.stop("SIGKILL"));
  await agent.waitFor("stderr", /recording/);
  async function waitForSegments(count, where = folder) {
    const seen = new Set(segmentsIn(where).map(({ id }) => id));
    const wanted = seen.size + count;
    await until(() => {
      for (const { id } of segmentsIn(where)) seen.add(id);
      return seen.size >= wanted;
    }, `${count} segments\n${agent.stderr}`);
  }
  return Object.assign(agent, { folder, waitForSegments });
}
