#include "collector/events/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

/* A version 1 hierarchy with the perf_event controller takes it away from version 2. */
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
