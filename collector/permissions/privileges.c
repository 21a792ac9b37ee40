#include "collector/permissions/privileges.h"

#include "core/base/macros.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PERFMON = 38 }; /* newer than the oldest kernel headers that hearth builds with */

/* The kernel's initial namespaces have fixed inode numbers. */
static bool has_left_namespace(const char *path, ino_t first)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino != first;
}

bool has_own_pid_namespace(void)
{
    return has_left_namespace("/proc/self/ns/pid", 0xeffffffc);
}

bool is_in_user_namespace(void)
{
    return has_left_namespace("/proc/self/ns/user", 0xeffffffd);
}

bool is_in_container(void)
{
    return has_own_pid_namespace() || access("/.dockerenv", F_OK) == 0 ||
           access("/run/.containerenv", F_OK) == 0;
}

bool has_seccomp_filter(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

bool has_capability(int capability)
{
    struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
    return !is_in_user_namespace() && syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

int perf_capability(void)
{
    return prctl(PR_CAPBSET_READ, PERFMON) < 0 ? CAP_SYS_ADMIN : PERFMON;
}

/* No process that this one starts can have a capability outside its bounding set. */
static bool is_obtainable(int capability)
{
    return !is_in_user_namespace() && prctl(PR_CAPBSET_READ, capability) > 0;
}

static bool has_read_only_settings(void)
{
    struct statvfs status;
    return statvfs("/proc/sys/kernel", &status) == 0 && status.f_flag & ST_RDONLY;
}

bool sudo_grants(int capability)
{
    return geteuid() != 0 && is_obtainable(capability);
}

static const char *capability_name(int capability)
{
    switch (capability) {
    case PERFMON:
        return "PERFMON";
    case CAP_SYS_PTRACE:
        return "SYS_PTRACE";
    case CAP_DAC_OVERRIDE:
        return "DAC_OVERRIDE";
    case CAP_SYSLOG:
        return "SYSLOG";
    case CAP_IPC_LOCK:
        return "IPC_LOCK";
    default:
        return "SYS_ADMIN";
    }
}

PRINTF_LIKE(2) static struct remedy make_remedy(const char *command, const char *format, ...)
{
    struct remedy remedy;
    va_list args;
    va_start(args, format);
    vsnprintf(remedy.text, sizeof remedy.text, format, args);
    va_end(args);
    snprintf(remedy.command, sizeof remedy.command, "%s", command);
    return remedy;
}

static struct remedy start_container_with(const char *flags, const char *capability)
{
    char command[96];
    snprintf(command, sizeof command, "docker run %s--cap-add %s ...", flags, capability);
    return make_remedy(command, "start the container with `%s--cap-add %s`", flags, capability);
}

struct remedy remedy_for_capability(int capability)
{
    const char *name = capability_name(capability);
    if (is_in_user_namespace())
        return make_remedy("", "record as the host's root, since capabilities have no effect in a "
                               "user namespace such as a rootless container's");
    if (sudo_grants(capability) && is_in_container() && has_read_only_settings())
        return make_remedy("docker exec --user root ...", "run hearth as the container's root");
    if (sudo_grants(capability))
        return make_remedy("sudo hearth ...", "run hearth with sudo");
    /* A container's other users do not get the capabilities that are added to it. */
    if (is_in_container() && !is_obtainable(capability))
        return start_container_with(geteuid() == 0 ? "" : "--user root ", name);
    return make_remedy("",
                       "start hearth as root with CAP_%s, which was dropped for this process (in a "
                       "service, by CapabilityBoundingSet=)",
                       name);
}

struct remedy remedy_for_sysctl(const char *assignments)
{
    const char *sudo = geteuid() == 0 ? "" : "sudo ";
    const char *place =
        is_in_user_namespace() || (is_in_container() && !is_obtainable(CAP_SYS_ADMIN))
            ? " on the host"
        : has_read_only_settings() ? " outside this sandbox"
                                   : "";
    char command[160];
    snprintf(command, sizeof command, "%ssysctl %s%s%s", sudo, assignments, *place ? "  #" : "",
             place);
    return make_remedy(command, "run `%ssysctl %s`%s%s", sudo, assignments,
                       *place && !*sudo ? " as root" : "", place);
}

struct remedy remedy_either(struct remedy first, struct remedy second)
{
    return make_remedy(first.command[0] ? first.command : second.command, "%s, or %s", first.text,
                       second.text);
}

struct remedy remedy_for_seccomp(const char *call, int capability)
{
    if (!is_in_container())
        return make_remedy("", "allow %s in the filter (in a service, with SystemCallFilter=)",
                           call);
    /* If the capability is in the bounding set, the container's filter is not Docker's default
     * one. */
    if (prctl(PR_CAPBSET_READ, capability) <= 0)
        return start_container_with("", capability_name(capability));
    return make_remedy("docker run --security-opt seccomp=unconfined ...",
                       "allow %s in the container's seccomp profile, or start it with "
                       "`--security-opt seccomp=unconfined`",
                       call);
}
