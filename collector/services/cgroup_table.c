#include "collector/services/cgroup_table.h"

#include "collector/events/target.h"
#include "collector/proc/file_view.h"

#include <fts.h>
#include <string.h>
#include <sys/stat.h>

enum { SPARE_CGROUPS = 1000 };

/* Without memory for it, the cgroup is found through its processes. */
void cgroup_table_add(struct cgroup_table *table, uint64_t id, const char *path)
{
    uint32_t index = interner_add(&table->paths, path, strlen(path));
    if (index != MAP_ABSENT)
        (void)!map_put(&table->path_by_id, id, index);
}

/* A cgroup's id is the inode of its folder. */
void cgroup_table_list(struct cgroup_table *table)
{
    struct error ignored;
    SCOPED(close_fd) int root = cgroup_open("/", &ignored);
    char mount[PATH_MAX];
    FTS *walk = root >= 0 && fd_path(root, mount)
                    ? fts_open((char *[]){ mount, NULL },
                               FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL)
                    : NULL;
    if (!walk)
        return;
    table->listed = 0;
    for (const FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        if (entry->fts_info != FTS_D)
            continue;
        cgroup_table_add(table, entry->fts_ino, entry->fts_path + strlen(mount));
        table->listed++;
    }
    fts_close(walk);
}

const char *cgroup_table_find(struct cgroup_table *table, uint64_t id)
{
    if (map_get(&table->path_by_id, id) == MAP_ABSENT && !table->is_fresh) {
        cgroup_table_list(table);
        table->is_fresh = true;
    }
    uint32_t index = map_get(&table->path_by_id, id);
    return index == MAP_ABSENT ? NULL : table->paths.entries.items[index].bytes;
}

void cgroup_table_begin_segment(struct cgroup_table *table)
{
    if (table->path_by_id.count > 2 * table->listed + SPARE_CGROUPS) {
        cgroup_table_free(table);
        cgroup_table_list(table);
    }
    table->is_fresh = false;
}

void cgroup_table_free(struct cgroup_table *table)
{
    map_free(&table->path_by_id);
    interner_free(&table->paths);
    *table = (struct cgroup_table){ 0 };
}
