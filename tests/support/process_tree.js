// Profiles with a process tree.
import { join } from "node:path";
import { projectRoot } from "./hearth.js";
import { saved } from "./perf_data.js";
import { PerfWriter } from "./perf_writer.js";

/** `make -j2` with --wall as root: it compiles lock_holder.c, runs it, and then runs titled.c. */
export const BUILD = join(projectRoot, "tests/fixtures/version1-processes.hearth");

/**
 * A perf.data in which make (100) starts `count` compilers, 10 ms apart, with pids from 200 that
 * wrap after `pids`. Each lives for 8 ms, and the nth has one sample of weight n.
 */
export function manyCompilers(count, pids = count) {
  const w = new PerfWriter();
  const at = (ms) => 1e9 + ms * 1e6;
  const records = [w.comm("make", { time: 0 }), w.sample([0x1000], { time: at(0), period: 1 })];
  for (let n = 1; n <= count; n++) {
    const [pid, ms] = [200 + ((n - 1) % pids), 10 * n];
    records.push(
      w.fork(100, { pid, time: at(ms) }),
      w.comm("cc1", { pid, exec: true, time: at(ms + 1) }),
      w.mmap("/bin/cc1", 0x1000, 0x1000, { pid, time: at(ms + 2) }),
      w.sample([0x1000], { pid, time: at(ms + 3), period: n }),
      w.side(4, 0, [w.u32(pid, 100, pid, 100), w.u64(0)], { pid, time: at(ms + 8) }),
    );
  }
  return saved(w.file(records));
}
