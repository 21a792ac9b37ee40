#include "collector/permissions/perf_access.h"

#include "core/base/io.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { OWN_PROCESSES_LEVEL = 2 };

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
    return perf_probe(&attr, 0, -1) == 0 ||
           (paranoid_level() < 0 && probe_access(ACCESS_OWN_TASKS) == 0);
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

/* The paranoid check fails with EACCES, and a container's filter with EPERM or ENOSYS. */
bool is_filtered_out(int code)
{
    return has_seccomp_filter() && (code == EPERM || code == ENOSYS);
}

/* Debian and Ubuntu add levels above 2, which deny even a process with CAP_PERFMON. */
static bool is_above_standard_levels(void)
{
    return paranoid_level() > OWN_PROCESSES_LEVEL && !has_capability(CAP_SYS_ADMIN);
}

static struct remedy set_level(int level)
{
    char assignment[48];
    snprintf(assignment, sizeof assignment, "kernel.perf_event_paranoid=%d", level);
    return remedy_for_sysctl(assignment);
}

/* If this returns false and access is still denied, a security module is the cause. */
static bool is_limited_by_level(int level)
{
    return is_above_standard_levels() ||
           (paranoid_level() > level && !has_capability(perf_capability()) &&
            !has_capability(CAP_SYS_ADMIN));
}

struct remedy remedy_for_level(int level)
{
    int capability = is_above_standard_levels() ? CAP_SYS_ADMIN : perf_capability();
    if (!is_limited_by_level(level))
        return (struct remedy){ "allow perf events in the security policy (SELinux, AppArmor or "
                                "lockdown) that refuses them" };
    /* One capability for one container is the smaller change, unless it is CAP_SYS_ADMIN. */
    if (geteuid() == 0 && capability != CAP_SYS_ADMIN && !is_in_user_namespace())
        return remedy_either(remedy_for_capability(capability), set_level(level));
    return remedy_either(set_level(level), remedy_for_capability(capability));
}

struct remedy remedy_for_full_rights(void)
{
    if (is_limited_by_level(0) && sudo_grants(CAP_SYS_ADMIN))
        return (struct remedy){ "record as root (sudo)", "sudo hearth ..." };
    return remedy_for_level(0);
}

struct remedy remedy_for_kernel_names(void)
{
    bool hidden_from_all = kernel_setting("kptr_restrict", 0) >= 2;
    if (has_capability(CAP_SYSLOG))
        return hidden_from_all ? remedy_for_sysctl("kernel.kptr_restrict=1")
                               : (struct remedy){ "let hearth read /proc/kallsyms, which a "
                                                  "security policy or a mount hides" };
    struct remedy show_to_all = remedy_for_sysctl(
        paranoid_level() > 1 ? "kernel.kptr_restrict=0 kernel.perf_event_paranoid=1"
                             : "kernel.kptr_restrict=0");
    if (hidden_from_all)
        return show_to_all;
    return geteuid() == 0 ? remedy_either(remedy_for_capability(CAP_SYSLOG), show_to_all)
                          : remedy_either(show_to_all, remedy_for_capability(CAP_SYSLOG));
}

struct remedy remedy_for_no_access(int code)
{
    if (!is_filtered_out(code))
        return is_denial(code) ? remedy_for_level(OWN_PROCESSES_LEVEL) : (struct remedy){ 0 };
    struct remedy unblock = remedy_for_seccomp("perf_event_open", perf_capability());
    if (!is_above_standard_levels())
        return unblock;
    struct remedy lower = set_level(OWN_PROCESSES_LEVEL), both;
    snprintf(both.text, sizeof both.text, "%.160s, and also %.140s, since that setting is %ld",
             unblock.text, lower.text, paranoid_level());
    snprintf(both.command, sizeof both.command, "%.90s%s%.60s", lower.command,
             unblock.command[0] ? ", then: " : "", unblock.command);
    return both;
}

bool explain_no_access(int code, struct error *err)
{
    struct remedy remedy = remedy_for_no_access(code);
    if (is_filtered_out(code))
        return error_set(err, code, "a seccomp filter forbids perf_event_open; %s", remedy.text);
    if (is_denial(code) && is_above_standard_levels())
        return error_set(err, code,
                         "kernel.perf_event_paranoid is %ld, which lets only %s profile; %s",
                         paranoid_level(),
                         sudo_grants(CAP_SYS_ADMIN) && !has_capability(perf_capability())
                             ? "root"
                             : "a process with CAP_SYS_ADMIN (CAP_PERFMON is not enough)",
                         remedy.text);
    if (is_denial(code))
        return error_set(err, code, "perf_event_open is denied; %s", remedy.text);
    if (code == ENOSYS || code == ENODEV)
        return error_set(err, code,
                         "this kernel or sandbox has no perf_event_open; hearth needs Linux 5.4 or "
                         "later, built with CONFIG_PERF_EVENTS");
    return explain_other(code, "a perf event", err);
}

bool explain_level(int level, struct error *err)
{
    int capability = perf_capability();
    const char *holder = capability == CAP_SYS_ADMIN ? "CAP_SYS_ADMIN" : "CAP_PERFMON";
    if (!is_limited_by_level(level))
        return error_append(err, " is denied; %s", remedy_for_level(level).text);
    return error_append(err, " needs %s while kernel.perf_event_paranoid is %ld; %s",
                        sudo_grants(capability) ? "root" : holder, paranoid_level(),
                        remedy_for_level(level).text);
}

bool explain_no_cpu_access(int code, struct error *err)
{
    if (!is_denial(code))
        return explain_other(code, "an event for a whole CPU", err);
    error_set(err, code, "recording whole CPUs");
    explain_level(0, err);
    return error_append(err, "; your own program or its pid (-p) can be recorded without that");
}

bool explain_no_task_access(int code, const char *kind, uint32_t id, struct error *err)
{
    if (code == ESRCH || code == ENOENT)
        return error_set(err, ESRCH,
                         "no %s %u is running%s; find the right id with `ps` or `pgrep`", kind, id,
                         has_own_pid_namespace() ? " in this pid namespace" : "");
    if (is_denial(code) && has_capability(CAP_SYS_PTRACE))
        return error_set(err, code,
                         "a security policy (SELinux or AppArmor) protects %s %u; allow hearth to "
                         "read it there",
                         kind, id);
    if (is_denial(code))
        return error_set(err, code, "%s %u belongs to another user or is protected; %s", kind, id,
                         remedy_for_capability(CAP_SYS_PTRACE).text);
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
                     "either limit, or %s",
                     (unsigned long long)limit.rlim_cur / 1024,
                     kernel_setting("perf_event_mlock_kb", 0),
                     remedy_for_capability(CAP_IPC_LOCK).text);
}
