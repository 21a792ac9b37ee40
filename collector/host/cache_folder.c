#include "collector/host/cache_folder.h"

#include "core/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* Other users may read it, since root's command may run as one of them. */
static int open_own_folder(const char *path)
{
    bool is_new = mkdir(path, 0755) == 0;
    SCOPED(close_fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || (is_new && fchmod(fd, 0755) != 0) || fstat(fd, &info) != 0)
        return -1;
    errno = EPERM;
    return info.st_uid == geteuid() && !(info.st_mode & (S_IWGRP | S_IWOTH)) ? take_fd(&fd) : -1;
}

static int open_usual_folder(char path[PATH_MAX])
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char parent[PATH_MAX - sizeof "/hearth"] = "/var/cache";
    if (geteuid() != 0 && cache && cache[0] == '/')
        snprintf(parent, sizeof parent, "%s", cache);
    else if (geteuid() != 0)
        snprintf(parent, sizeof parent, "%s/.cache",
                 home && home[0] == '/' ? home : "/nonexistent");
    mkdir(parent, 0700);
    snprintf(path, PATH_MAX, "%s/hearth", parent);
    int fd = open_own_folder(path);
    if (fd >= 0 && faccessat(fd, ".", W_OK, AT_EACCESS) == 0)
        return fd;
    close_fd(&fd);
    snprintf(path, PATH_MAX, "%s/hearth-cache-%u", temp_folder(), geteuid());
    return open_own_folder(path);
}

int cache_folder_open(struct buffer *path, struct error *err)
{
    const char *chosen = getenv(CACHE_VARIABLE);
    char given[PATH_MAX], real[PATH_MAX];
    snprintf(given, sizeof given, "%s", chosen ? chosen : "");
    SCOPED(close_fd) int fd = given[0] ? open_own_folder(given) : open_usual_folder(given);
    if (fd < 0 || !realpath(given, real)) {
        error_errno(err,
                    "cannot use %s; set " CACHE_VARIABLE " to a folder that only you can write",
                    given);
        return -1;
    }
    buffer_add_text(path, real);
    return take_fd(&fd);
}

bool cache_file_write(int folder, const char *name, mode_t mode, const void *bytes, size_t size)
{
    char partial[NAME_MAX + 1];
    snprintf(partial, sizeof partial, ".%d-%" PRId64, gettid(), monotonic_ns());
    SCOPED(close_fd)
    int fd = openat(folder, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0 && fchmod(fd, mode) == 0 && write_all(fd, bytes, size) &&
        renameat(folder, partial, folder, name) == 0)
        return true;
    int error = errno;
    unlinkat(folder, partial, 0);
    errno = error;
    return false;
}
