#include "collector/events/target.h"

#include "collector/proc/id_list.h"
#include "collector/proc/proc.h"
#include "core/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

void target_free(struct target *target)
{
    vec_free(&target->ids);
    vec_free(&target->cpus);
}

bool target_task_is_running(enum target_kind kind, uint32_t id)
{
    struct task_status status;
    if (!proc_task_status(id, &status))
        return false;
    return kind == TARGET_THREADS ? status.thread_running : status.running;
}

bool target_is_running(const struct target *target)
{
    vec_each(id, &target->ids)
        if (target_task_is_running(target->kind, *id))
            return true;
    return target->ids.count == 0;
}

bool choose_cpus(u32_vec *cpus, const u32_vec *wanted, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!read_file(&text, "/sys/devices/system/cpu/online")) {
        text.size = 0;
        buffer_printf(&text, "0-%ld\n", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    }
    if (!id_list_parse(cpus, buffer_text(&text), true))
        return error_set(err, EINVAL, "cannot read the list of CPUs; mount /sys");
    vec_each(cpu, wanted)
        if (!id_list_has(cpus, *cpu))
            return error_set(err, EINVAL, "CPU %u is not online; choose from %.*s", *cpu,
                             (int)text.size - 1, buffer_text(&text));
    size_t kept = 0;
    vec_each(cpu, cpus)
        if (wanted->count == 0 || id_list_has(wanted, *cpu))
            cpus->items[kept++] = *cpu;
    cpus->count = kept;
    return true;
}

/* If a version 1 hierarchy has the perf_event controller, version 2 does not. */
static void find_mount(char *folder, size_t size)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    struct mntent entry;
    char line[2 * PATH_MAX];
    while (mounts && getmntent_r(mounts, &entry, line, sizeof line)) {
        bool is_own = strcmp(entry.mnt_type, "cgroup") == 0 && hasmntopt(&entry, "perf_event");
        if (is_own || (!folder[0] && strcmp(entry.mnt_type, "cgroup2") == 0))
            snprintf(folder, size, "%s", entry.mnt_dir);
    }
    if (mounts)
        endmntent(mounts);
}

int cgroup_open(const char *name, struct error *err)
{
    char mount[PATH_MAX] = "", path[2 * PATH_MAX];
    find_mount(mount, sizeof mount);
    if (!mount[0]) {
        error_set(err, ENOENT, "-G needs a cgroup file system; mount cgroup2 at /sys/fs/cgroup");
        return -1;
    }
    size_t length = strlen(mount);
    name += strncmp(name, mount, length) == 0 ? length : 0;
    snprintf(path, sizeof path, "%s/%s", mount, name + strspn(name, "/"));
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        error_errno(err, "cannot open the cgroup %s", path);
        error_append(err, "; `cat /proc/PID/cgroup` shows the cgroup of a process");
    }
    return fd;
}
