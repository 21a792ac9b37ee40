/* The file system as a profiled program sees it, which in a container is not as hearth does.
 * Paths come from that program, so only regular files are ever opened: a FIFO would hang the
 * recorder, and opening a device can act on it. */
#pragma once

#include "core/base/vec.h"

#include <sys/types.h>

enum { VIEW_MAX_GROUPS = 32 };

struct file_view {
    int root; /* -1 if it is hearth's own */
    uint64_t root_identity;
    uid_t uid;
    gid_t gid, groups[VIEW_MAX_GROUPS];
    size_t group_count;
};

/* Zero-initialised means empty. */
typedef VEC(struct file_view *) file_views;

/* The view of a live task, shared with all others like it; NULL if it is gone or out of reach. */
const struct file_view *file_views_of_task(file_views *views, uint32_t tid);
void file_views_free(file_views *views);

/* Each gives a descriptor to read from, or -1 with errno set. A NULL view is hearth's own. */

/* With hearth's rights: for files that must then prove themselves by build ID or inode. */
int file_view_open(const struct file_view *view, const char *path);
/* With the program's rights: for files whose contents go into the profile as they are. */
int file_view_open_as_program(const struct file_view *view, const char *path);
