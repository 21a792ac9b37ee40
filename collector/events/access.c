#include "collector/events/access.h"

#include "core/base/io.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { NO_SETTING = -1000, OWN_PROCESSES_LEVEL = 2 };

int perf_open_in_group(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd,
                       unsigned long flags)
{
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, leader_fd,
                        flags | PERF_FLAG_FD_CLOEXEC);
}

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags)
{
    return perf_open_in_group(attr, pid, cpu, -1, flags);
}

int perf_probe(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    SCOPED(close_fd) int fd = perf_open(attr, pid, cpu, 0);
    return fd < 0 ? errno : 0;
}

int probe_access(enum access_level level)
{
    struct perf_event_attr attr = { .size = sizeof attr,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = level != ACCESS_KERNEL };
    return level == ACCESS_WHOLE_CPUS ? perf_probe(&attr, -1, sched_getcpu())
                                      : perf_probe(&attr, 0, -1);
}

bool may_trace(void)
{
    /* Asking for namespace records takes CAP_PERFMON, whatever the paranoid level. */
    struct perf_event_attr attr = { .size = sizeof attr,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .namespaces = 1 };
    return perf_probe(&attr, 0, -1) == 0 || paranoid_level() < 0;
}

long kernel_setting(const char *name, long absent)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!read_file(&text, "/proc/sys/kernel/%s", name) || text.size == 0)
        return absent;
    return strtol(buffer_text(&text), NULL, 10);
}

long paranoid_level(void)
{
    return kernel_setting("perf_event_paranoid", OWN_PROCESSES_LEVEL);
}

bool is_denial(int code)
{
    return code == EACCES || code == EPERM;
}

static bool explain_other(int code, const char *what, struct error *err)
{
    error_set(err, code, "cannot open %s: %s", what, strerror(code));
    if (code == EMFILE)
        error_append(err, "; raise the limit with `ulimit -n`");
    return false;
}

bool explain_no_access(int code, struct error *err)
{
    long paranoid = kernel_setting("perf_event_paranoid", NO_SETTING);
    bool filtered = prctl(PR_GET_SECCOMP) > 0;
    /* The paranoid check answers EACCES, and a container's filter EPERM or ENOSYS. */
    if (filtered && (code == EPERM || code == ENOSYS))
        return error_set(err, code,
                         "a seccomp filter, as in a container, forbids perf_event_open; start the "
                         "container with `--cap-add PERFMON` (or `--security-opt "
                         "seccomp=unconfined`), or record from the host with -p");
    if (is_denial(code) && paranoid > OWN_PROCESSES_LEVEL)
        return error_set(err, code,
                         "kernel.perf_event_paranoid is %ld, which lets only root profile; allow "
                         "your own programs with `sudo sysctl kernel.perf_event_paranoid=2`, or "
                         "run hearth with sudo",
                         paranoid);
    if (is_denial(code))
        return error_set(err, code,
                         "a security policy (SELinux, AppArmor or a sandbox) forbids "
                         "perf_event_open; run hearth with sudo, or outside the container");
    if (code == ENOSYS || code == ENODEV)
        return error_set(err, code,
                         "this kernel or sandbox has no perf_event_open; hearth needs Linux 5.4 or "
                         "later, built with CONFIG_PERF_EVENTS");
    return explain_other(code, "a perf event", err);
}

bool explain_no_cpu_access(int code, struct error *err)
{
    if (!is_denial(code))
        return explain_other(code, "an event for a whole CPU", err);
    return error_set(err, code,
                     "recording whole CPUs needs root while kernel.perf_event_paranoid is %ld; run "
                     "hearth with sudo, or record your own program or its pid (-p)",
                     paranoid_level());
}

bool explain_no_task_access(int code, const char *kind, uint32_t id, struct error *err)
{
    if (code == ESRCH || code == ENOENT)
        return error_set(err, ESRCH, "no %s %u is running; find the right id with `ps` or `pgrep`",
                         kind, id);
    if (is_denial(code))
        return error_set(err, code,
                         "%s %u belongs to another user or is protected; run hearth with sudo",
                         kind, id);
    return explain_other(code, "an event for the target", err);
}

bool explain_no_ring(int code, struct error *err)
{
    struct rlimit limit = { 0 };
    if (code != EPERM || getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return error_set(err, code, "cannot map the sample buffers: %s", strerror(code));
    return error_set(err, code,
                     "too little locked memory is left for the sample buffers (`ulimit -l` is %llu "
                     "KB, kernel.perf_event_mlock_kb is %ld); stop your other profilers, raise "
                     "either limit, or run hearth with sudo",
                     (unsigned long long)limit.rlim_cur / 1024,
                     kernel_setting("perf_event_mlock_kb", 0));
}
