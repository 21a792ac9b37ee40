#include "collector/code/origin.h"

#include "collector/code/jit_runtime.h"
#include "collector/symbols/elf_file.h"
#include "collector/symbols/file_view.h"

#include <limits.h>
#include <stdio.h>

static uint64_t key_of(const char *path)
{
    return hash_bytes(path, strlen(path));
}

bool origin_add_build_id(struct origin *origin, const char *path, struct build_id id)
{
    uint32_t index = map_get(&origin->id_by_path, key_of(path));
    if (index == MAP_ABSENT)
        return vec_push(&origin->ids, id) &&
               map_put(&origin->id_by_path, key_of(path), (uint32_t)origin->ids.count - 1);
    if (!build_id_equal(&origin->ids.items[index], &id))
        origin->ids.items[index].size = 0;
    return true;
}

struct build_id origin_build_id(const struct origin *origin, const struct mapping_record *mapping)
{
    uint32_t index = map_get(&origin->id_by_path, key_of(mapping->path));
    return mapping->build_id.size || index == MAP_ABSENT ? mapping->build_id
                                                         : origin->ids.items[index];
}

/* Anyone can put a file or a link in /tmp under the name that the process used. */
static int open_map_in(const struct origin *origin, const char *root, uint32_t pid)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" PERF_MAP_PATH, root, pid);
    SCOPED(close_fd) int fd = file_view_open(NULL, path);
    struct stat named, opened;
    bool trusted =
        fd >= 0 && fstat(fd, &opened) == 0 && lstat(path, &named) == 0 &&
        named.st_dev == opened.st_dev && named.st_ino == opened.st_ino &&
        (opened.st_uid == 0 || opened.st_uid == geteuid() || opened.st_uid == origin->owner);
    return trusted ? take_fd(&fd) : -1;
}

int origin_open_perf_map(const struct origin *origin, const struct search_paths *paths,
                         uint32_t pid)
{
    if (!origin->opens_files)
        return -1;
    int fd = paths->symfs ? open_map_in(origin, paths->symfs, pid) : -1;
    return fd >= 0 ? fd : open_map_in(origin, "", pid);
}

void origin_free(struct origin *origin)
{
    map_free(&origin->id_by_path);
    vec_free(&origin->ids);
}
