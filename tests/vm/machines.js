// The emulated machines, and the programs that each is given.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { projectRoot, workloadPath } from "../support/hearth.js";
import { HARD_STACK_FLAGS } from "../support/stacks.js";

const arm64 = {
  arch: "arm64",
  qemu: ["qemu-system-aarch64", "-M", "virt,gic-version=3", "-cpu", "cortex-a72"],
  console: "ttyAMA0",
  compiler: "aarch64-linux-gnu-gcc",
  hearth: "build/vm/arm64/hearth",
  event: "cycles",
};
const x86 = {
  arch: "amd64",
  qemu: ["qemu-system-x86_64", "-M", "q35", "-cpu", "qemu64", "-vga", "none"],
  console: "ttyS0",
  compiler: "gcc",
  hearth: "build/hearth",
  event: "cpu-clock",
};

/**
 * `event` is the one that hearth should choose there. With `icount` the clocks count the guest's
 * instructions, so a busy host changes no measurement; on one CPU they are then exact. Without it,
 * the timers of 16 PMUs leave qemu no time for the guest. With it, x86 cannot start a second CPU.
 */
export const machines = [
  { name: "arm64-1", cpus: 1, icount: true, hasExactClock: true, ...arm64 },
  { name: "arm64-2", cpus: 2, ...arm64 },
  { name: "arm64-16", cpus: 16, icount: true, ...arm64 },
  { name: "x86-2", cpus: 2, ...x86 },
  { name: "x86-16", cpus: 16, ...x86 },
];

/** Sources in tests/workloads, with their flags. Each is on the guest's PATH. */
const workloads = {
  "blocked.c": [],
  "deep_stacks.c": [],
  "deny_perf.c": [],
  "hard_stacks.c": HARD_STACK_FLAGS,
  "known_counts.c": [],
  "known_stacks.c": [],
  "fixed_work.c": [],
  "ping_pong.c": [],
  "two_threads.c": [],
  "waiter.c": [],
};

// An emulated interrupt takes so long that the kernel would keep lowering its limit on the rate.
const KERNEL_OPTIONS =
  "quiet panic=-1 cryptomgr.notests " +
  "sysctl.kernel.perf_event_max_sample_rate=4000 sysctl.kernel.perf_cpu_time_max_percent=0";

const imageOf = (machine) => join(projectRoot, "build/vm", `image-${machine.arch}`);

/** The folder that the guest sees as /host. It stays after a run, with the files of every job. */
export const sharedFolder = (machine) => join(projectRoot, "build/vm/runs", machine.name);

export function prepare(machine) {
  const run = (program, ...args) => execFileSync(program, args, { stdio: "inherit" });
  run(join(projectRoot, "scripts/vm_image.sh"), machine.arch, imageOf(machine));
  const shared = sharedFolder(machine);
  const bin = join(shared, "bin");
  rmSync(shared, { recursive: true, force: true });
  mkdirSync(bin, { recursive: true });
  copyFileSync(join(projectRoot, "tests/vm/init.sh"), join(shared, "init.sh"));
  copyFileSync(join(projectRoot, machine.hearth), join(bin, "hearth"));
  for (const [source, flags] of Object.entries(workloads)) {
    const program = join(bin, basename(source, ".c"));
    run(machine.compiler, "-O2", "-g", "-pthread", ...flags, workloadPath(source), "-o", program);
  }
}

/** The program and its arguments. The guest's console is on standard input and output. */
export function qemuCommand(machine) {
  return [
    ...machine.qemu,
    ...["-smp", `${machine.cpus}`, "-m", "2G", "-nic", "none", "-no-reboot"],
    ...["-accel", "tcg", ...(machine.icount ? ["-icount", "shift=2"] : [])],
    ...["-display", "none", "-monitor", "none", "-serial", "stdio"],
    ...["-kernel", join(imageOf(machine), "kernel")],
    ...["-initrd", join(imageOf(machine), "initramfs")],
    ...["-append", `console=${machine.console} ${KERNEL_OPTIONS}`],
    ...["-virtfs", `local,path=${sharedFolder(machine)},mount_tag=host,security_model=none`],
  ];
}
