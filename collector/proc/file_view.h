/* The file system as a profiled program sees it, which in a container differs from what hearth
 * sees. Paths come from that program, so only regular files outside /proc are ever opened: a FIFO
 * would hang the recorder, and opening a device or reading a file of /proc can have side effects.
 */
#pragma once

#include "core/base/macros.h"

#include <limits.h>
#include <sys/types.h>

enum { VIEW_MAX_GROUPS = 32 };

struct file_view {
    int root; /* -1 if it is hearth's own */
    uint64_t root_identity;
    uid_t uid;
    gid_t gid, groups[VIEW_MAX_GROUPS];
    size_t group_count;
};

/* Both return a descriptor to read from, or -1 with errno set. A NULL view is hearth's own. */

/* Uses hearth's rights, for files that are then verified by build ID or inode. */
int file_view_open(const struct file_view *view, const char *path);
/* Uses the program's rights, for files whose contents go into the profile as they are. */
int file_view_open_as_program(const struct file_view *view, const char *path);

/* The symbolic link that leads to one of hearth's own open files. */
struct fd_link {
    char text[32];
};

struct fd_link fd_link(int fd);
/* Gets the path that the link resolves to. Returns false, and an empty path, on failure. */
bool fd_path(int fd, char path[PATH_MAX]);
