#include "cli/doctor/checks.h"

#include "cli/base/process_setup.h"
#include "collector/events/names/event_parser.h"
#include "collector/events/sampling_plan.h"
#include "collector/permissions/perf_access.h"
#include "collector/permissions/yama.h"
#include "collector/sources/bpf/copier.h"
#include "collector/sources/perf/rings.h"
#include "core/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

PRINTF_LIKE(3) static void set_result(struct check *check, const char *fix, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(check->text, sizeof check->text, format, args);
    va_end(args);
    check->is_limited = fix != NULL;
    snprintf(check->fix, sizeof check->fix, "%s", fix ? fix : "");
}

/* The advice goes into the text if there is no single command for it. */
static void set_result_limited(struct check *check, struct remedy remedy, const char *limit)
{
    if (remedy.command[0])
        set_result(check, remedy.command, "%s.", limit);
    else
        set_result(check, "", "%s; %s.", limit, remedy.text);
}

/* If recording itself is blocked, no paranoid level or capability can pass a check. This reports
 * the check as unknown then, and returns true. */
static bool set_result_if_unknown(struct check *check)
{
    int code = probe_access(ACCESS_OWN_TASKS);
    bool is_unknown = code && (is_filtered_out(code) || !is_denial(code));
    if (is_unknown)
        set_result(check, "", "Unknown until recording works.");
    return is_unknown;
}

static void check_recording(struct check *check)
{
    struct error why;
    int code = probe_access(ACCESS_OWN_TASKS);
    if (code == 0) {
        set_result(check, NULL,
                   "Your own programs can be recorded (kernel.perf_event_paranoid is %ld).",
                   paranoid_level());
        return;
    }
    explain_no_access(code, &why);
    set_result(check, remedy_for_no_access(code).command, "Nothing can be recorded: %s.", why.text);
}

static void check_kernel_stacks(struct check *check)
{
    if (probe_access(ACCESS_KERNEL) == 0)
        set_result(check, NULL, "Kernel stacks and time in system calls are sampled.");
    else if (!set_result_if_unknown(check))
        set_result_limited(check, remedy_for_level(1),
                           "Kernel stacks, time in system calls and context switches are left out");
}

static void check_whole_cpus(struct check *check)
{
    if (probe_access(ACCESS_WHOLE_CPUS) == 0)
        set_result(check, NULL, "-a, -C and -G work, and very short tasks are sampled.");
    else if (!set_result_if_unknown(check))
        set_result_limited(check, remedy_for_level(0),
                           "-a, -C and -G are refused, and tasks shorter than a period are missed");
}

static void check_blocked_threads(struct check *check)
{
    int scope = yama_scope();
    char limit[192];
    snprintf(limit, sizeof limit,
             "--wall cannot read the stacks of threads that %s "
             "(kernel.yama.ptrace_scope is %d)",
             probe_access(ACCESS_KERNEL) == 0 ? "are already blocked when it attaches"
             : scope == YAMA_DESCENDANTS      ? "block in a process that it did not start"
                                              : "block",
             scope);
    if (scope == 0 || (scope < YAMA_NOBODY && has_capability(CAP_SYS_PTRACE)))
        set_result(check, NULL, "--wall can read the stacks of blocked threads.");
    else
        set_result_limited(check, remedy_for_yama(scope), limit);
}

static void check_kernel_names(struct check *check)
{
    enum { ENOUGH_LINES = 64 << 10 };
    SCOPED(close_fd) int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    SCOPED(buffer_free) struct buffer text = { 0 };
    while (fd >= 0 && text.size < ENOUGH_LINES && read_some(fd, &text, ENOUGH_LINES) > 0)
        continue;
    bool has_addresses = false;
    for (const char *line = buffer_text(&text); (line = strchr(line, '\n')); line++)
        has_addresses |= strtoull(line + 1, NULL, 16) != 0;
    long restriction = kernel_setting("kptr_restrict", 0);
    char limit[192];
    snprintf(limit, sizeof limit,
             "Kernel functions have no names: /proc/kallsyms hides its addresses "
             "(kernel.kptr_restrict is %ld, and kernel.perf_event_paranoid %ld)",
             restriction, paranoid_level());
    if (has_addresses)
        set_result(check, NULL, "Kernel functions have names (kernel.kptr_restrict is %ld).",
                   restriction);
    else if (text.size == 0)
        set_result(check, "",
                   "Kernel functions have no names: /proc/kallsyms is missing or masked.");
    else
        set_result_limited(check, remedy_for_kernel_names(), limit);
}

static void check_counters(struct check *check)
{
    struct error why;
    SCOPED(event_catalog_close) struct event_catalog catalog = { 0 };
    SCOPED(event_list_free) struct event_list cycles = { 0 };
    int code = event_list_parse(&cycles, "cycles", &catalog, &why)
                   ? event_plan(&cycles.items[0], (struct perf_event_attr){ 0 }).refusal
                   : why.code;
    size_t core_types = event_catalog_pmus(&catalog)->core_types;
    bool is_denied = is_denial(code) || is_filtered_out(code);
    if (code && !(is_denied && core_types))
        set_result(
            check, "",
            "There are no hardware counters, as in most virtual machines, so cpu-clock is used "
            "instead of cycles. They need bare metal, or a virtual PMU (QEMU: -cpu host,pmu=on).");
    else
        set_result(check, NULL,
                   "There are hardware counters%s. The processor's own event names %s.",
                   core_types > 1 ? ", on each type of core" : "",
                   event_catalog_vendor(&catalog) ? "come from libpfm4" : "would need libpfm4");
}

static void check_locked_memory(struct check *check)
{
    enum { WANTED_KB_PER_CPU = 4700, ENOUGH_SAMPLES = 32 };
    struct error why;
    struct rlimit limit = { 0 };
    SCOPED(vec_release) u32_vec cpus = { 0 };
    SCOPED(rings_close) struct rings rings = { 0 };
    raise_limit(RLIMIT_MEMLOCK);
    getrlimit(RLIMIT_MEMLOCK, &limit);
    char assignment[64];
    snprintf(assignment, sizeof assignment, "kernel.perf_event_mlock_kb=%d", WANTED_KB_PER_CPU);
    struct remedy remedy = remedy_for_sysctl(assignment);
    const char *fix = remedy.command;
    if (!choose_cpus(&cpus, &(u32_vec){ 0 }, &why) ||
        !rings_open(&rings, &cpus, DEFAULT_FREQUENCY, &why)) {
        bool is_known = probe_access(ACCESS_OWN_TASKS) == 0;
        set_result(check, is_known ? fix : "", "%s.",
                   is_known ? why.text : "Unknown until recording works");
        return;
    }
    size_t size = rings_get(&rings, 0, RING_SAMPLES)->size;
    uint32_t copy = ring_stack_copy(size, DEFAULT_FREQUENCY);
    char problem[96];
    if (copy < MAX_STACK_COPY)
        snprintf(problem, sizeof problem, "Stacks deeper than %u bytes are truncated", copy);
    else
        snprintf(problem, sizeof problem,
                 "A CPU's buffer holds only %zu samples, so a busy machine may lose some",
                 size / copy);
    if (copy == MAX_STACK_COPY && size / copy >= ENOUGH_SAMPLES)
        set_result(check, NULL, "There is enough for the largest stack copies.");
    else
        set_result(check, fix, "%s (`ulimit -l` is %llu KB, kernel.perf_event_mlock_kb is %ld).",
                   problem, (unsigned long long)limit.rlim_cur / 1024,
                   kernel_setting("perf_event_mlock_kb", 0));
}

static void check_bpf(struct check *check)
{
    struct error why;
    struct bpf_copier *copier = bpf_copier_open(&why);
    char limit[sizeof why.text + 128];
    if (copier) {
        set_result(check, NULL,
                   "BPF copies stacks of up to %d MB, and scripts' frames, at the sample.",
                   MAX_DEEP_COPY >> 20);
        bpf_copier_close(copier);
        return;
    }
    snprintf(limit, sizeof limit,
             "Stacks end at 64 KB, and scripts' frames are read late. BPF is not used: %s",
             why.text);
    if (why.code == EPERM && sudo_grants(CAP_SYS_ADMIN))
        set_result_limited(check, remedy_for_capability(CAP_SYS_ADMIN), limit);
    else
        set_result(check, "", "%s.", limit);
}

static void check_sample_rate(struct check *check)
{
    long max = kernel_setting("perf_event_max_sample_rate", DEFAULT_FREQUENCY);
    struct remedy remedy = remedy_for_sysctl("kernel.perf_event_max_sample_rate=10000");
    set_result(check, max < DEFAULT_FREQUENCY ? remedy.command : NULL,
               "Up to %ld samples per second (kernel.perf_event_max_sample_rate).", max);
}

static void check_tracepoints(struct check *check)
{
    struct error why;
    SCOPED(tracefs_close) struct tracefs tracefs = { 0 };
    bool is_listed = tracefs_open(&tracefs, &why);
    if (is_listed && may_trace())
        set_result(check, NULL, "Tracepoints can be recorded; tracefs is %s%s.",
                   tracefs.is_private ? "not mounted, so hearth mounts it for itself" : "at ",
                   tracefs.is_private ? "" : tracefs.path);
    else if (!is_listed)
        set_result(check, why.code == ENODEV ? "" : remedy_for_tracefs().command,
                   "Not available: %s.", why.text);
    else if (!set_result_if_unknown(check))
        set_result_limited(check, remedy_for_level(-1),
                           "Tracepoints can be listed but not recorded");
}

/* Returns this cgroup's quota as a number of CPUs, or 0 if there is no limit. */
static double cpu_quota(void)
{
    SCOPED(buffer_free) struct buffer quota = { 0 };
    SCOPED(buffer_free) struct buffer period = { 0 };
    char *rest = NULL;
    double allowed = 0;
    if (read_file(&quota, "/sys/fs/cgroup/cpu.max") ||
        read_file(&quota, "/sys/fs/cgroup/cpu/cpu.cfs_quota_us"))
        allowed = strtod(buffer_text(&quota), &rest);
    if (allowed <= 0 || !rest)
        return 0;
    bool is_apart = read_file(&period, "/sys/fs/cgroup/cpu/cpu.cfs_period_us");
    double each = strtod(is_apart ? buffer_text(&period) : rest, NULL);
    return each > 0 ? allowed / each : 0;
}

static void check_container(struct check *check)
{
    bool has_own_pids = has_own_pid_namespace();
    double quota = cpu_quota();
    char limit[128] = "", fix[64];
    if (quota > 0)
        snprintf(limit, sizeof limit,
                 "A quota of %.2f CPUs stalls programs, and that wait has no samples. ", quota);
    snprintf(fix, sizeof fix, "docker run %s%s...", has_own_pids ? "--pid=host " : "",
             quota > 0 ? "--cpus=0 " : "");
    set_result(check, has_own_pids || quota > 0 ? fix : NULL, "%s%s%s%s", limit,
               has_own_pids ? "Processes outside this pid namespace cannot be seen or named."
                            : "Every process on the machine can be seen.",
               has_seccomp_filter() ? " A seccomp filter is in force." : "",
               is_in_user_namespace()
                   ? " In this user namespace, root can profile no more than an ordinary user can."
                   : "");
}

bool check_machine(check_vec *checks, struct error *err)
{
    static const struct {
        const char *name;
        void (*run)(struct check *check);
    } all[] = {
        { "recording", check_recording },      { "kernel stacks", check_kernel_stacks },
        { "whole machine", check_whole_cpus }, { "kernel names", check_kernel_names },
        { "counters", check_counters },        { "locked memory", check_locked_memory },
        { "sample rate", check_sample_rate },  { "tracepoints", check_tracepoints },
        { "waits", check_blocked_threads },    { "BPF", check_bpf },
        { "container", check_container },
    };
    if (!vec_resize(checks, COUNT_OF(all)))
        return error_no_memory(err);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        checks->items[i].name = all[i].name;
        all[i].run(&checks->items[i]);
    }
    return true;
}
