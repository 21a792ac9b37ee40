#include "collector/proc/file_view.h"

#include "core/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

struct fd_link fd_link(int fd)
{
    struct fd_link link;
    snprintf(link.text, sizeof link.text, "/proc/self/fd/%d", fd);
    return link;
}

bool fd_path(int fd, char path[PATH_MAX])
{
    ssize_t length = readlink(fd_link(fd).text, path, PATH_MAX - 1);
    path[MAX(length, 0)] = '\0';
    return length > 0;
}

/* Absolute links must resolve inside the root too. Before Linux 5.6 there is no way to do that, so
 * there a link at the end of the path is rejected. */
static int locate_in_root(int root, const char *path)
{
    enum { SYSCALL_OPENAT2 = 437, IN_ROOT = 0x10 };
    const uint64_t how[] = { O_PATH | O_CLOEXEC, 0, IN_ROOT };
    int fd = (int)syscall(SYSCALL_OPENAT2, root, path, how, sizeof how);
    if (fd >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
        return fd;
    return openat(root, path + strspn(path, "/"), O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

int file_view_open(const struct file_view *view, const char *path)
{
    SCOPED(close_fd)
    int located =
        view && view->root >= 0 ? locate_in_root(view->root, path) : open(path, O_PATH | O_CLOEXEC);
    struct stat info;
    struct statfs file_system;
    if (located < 0 || fstat(located, &info) != 0 || fstatfs(located, &file_system) != 0)
        return -1;
    if (!S_ISREG(info.st_mode) || file_system.f_type == PROC_SUPER_MAGIC) {
        errno = EINVAL;
        return -1;
    }
    return open(fd_link(located).text, O_RDONLY | O_CLOEXEC);
}

/* The raw system calls change only this thread, whereas glibc's setgroups changes them all. */
int file_view_open_as_program(const struct file_view *view, const char *path)
{
    if (!view || geteuid() != 0 || view->uid == 0)
        return file_view_open(view, path);
    gid_t own_groups[256];
    int own_count = getgroups(COUNT_OF(own_groups), own_groups);
    if (own_count < 0 || syscall(SYS_setgroups, view->group_count, view->groups) != 0)
        return -1;
    setfsgid(view->gid);
    setfsuid(view->uid);
    errno = EACCES;
    int fd = (uid_t)setfsuid((uid_t)-1) == view->uid ? file_view_open(view, path) : -1;
    int code = errno;
    setfsuid(0);
    setfsgid(getegid());
    syscall(SYS_setgroups, own_count, own_groups);
    errno = code;
    return fd;
}
