#include "collector/symbols/file_view.h"

#include "core/base/io.h"
#include "core/base/map.h"
#include "core/base/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { MAX_VIEWS = 256 };

/* Two mount namespaces can share a root folder and still differ below it. */
static bool identify_root(const char *task, uint64_t *identity)
{
    char path[64];
    struct stat root, mounts = { 0 };
    snprintf(path, sizeof path, "/proc/%s/root", task);
    if (stat(path, &root) != 0)
        return false;
    snprintf(path, sizeof path, "/proc/%s/ns/mnt", task);
    stat(path, &mounts);
    *identity = hash_mix(hash_mix(root.st_dev, root.st_ino), mounts.st_ino);
    return true;
}

/* The numbers on one line of /proc/PID/status. */
static size_t status_ids(const char *status, const char *label, uint32_t *ids, size_t most)
{
    const char *text = strstr(status, label);
    size_t count = 0;
    for (text = text ? text + strlen(label) : ""; count < most; count++) {
        text += strspn(text, " \t");
        if (*text < '0' || *text > '9')
            break;
        char *end;
        ids[count] = (uint32_t)strtoul(text, &end, 10);
        text = end;
    }
    return count;
}

static bool read_rights(struct file_view *view, const char *task)
{
    enum { FILE_SYSTEM_ID = 3, ID_COUNT };
    SCOPED(buffer_free) struct buffer file = { 0 };
    if (!read_file(&file, "/proc/%s/status", task))
        return false;
    const char *status = buffer_text(&file);
    uint32_t uids[ID_COUNT], gids[ID_COUNT];
    if (status_ids(status, "\nUid:", uids, ID_COUNT) != ID_COUNT ||
        status_ids(status, "\nGid:", gids, ID_COUNT) != ID_COUNT)
        return false;
    view->uid = uids[FILE_SYSTEM_ID];
    view->gid = gids[FILE_SYSTEM_ID];
    view->group_count = status_ids(status, "\nGroups:", view->groups, VIEW_MAX_GROUPS);
    return true;
}

static bool same_view(const struct file_view *a, const struct file_view *b)
{
    return a->root_identity == b->root_identity && a->uid == b->uid && a->gid == b->gid &&
           memcmp(a->groups, b->groups, sizeof a->groups) == 0;
}

const struct file_view *file_views_of_task(file_views *views, uint32_t tid)
{
    char task[16], path[64];
    snprintf(task, sizeof task, "%u", tid);
    struct file_view found = { .root = -1 };
    uint64_t own_identity;
    if (!identify_root(task, &found.root_identity) || !read_rights(&found, task))
        return NULL;
    vec_each(view, views)
        if (same_view(*view, &found))
            return *view;
    if (views->count == MAX_VIEWS || !identify_root("self", &own_identity))
        return NULL;

    snprintf(path, sizeof path, "/proc/%s/root", task);
    if (found.root_identity != own_identity && (found.root = open(path, O_PATH | O_CLOEXEC)) < 0)
        return NULL;
    struct file_view *view = shortage_watch(malloc(sizeof *view));
    if (!view || !vec_push(views, view)) {
        free(view);
        close_fd(&found.root);
        return NULL;
    }
    *view = found;
    return view;
}

void file_views_free(file_views *views)
{
    vec_each(view, views) {
        close_fd(&(*view)->root);
        free(*view);
    }
    vec_free(views);
}

/* Absolute links must resolve inside the root too. Before Linux 5.6 nothing can make them, so a
 * link at the end of the path is refused there. */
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
    if (located < 0 || fstat(located, &info) != 0)
        return -1;
    if (!S_ISREG(info.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", located);
    return open(link, O_RDONLY | O_CLOEXEC);
}

/* The raw calls change this thread alone, where glibc's setgroups would change them all. */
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
