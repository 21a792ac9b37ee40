/* What a file of records says of where it was made. Its processes are gone or far away, so this is
 * all that can tie it to the files of this machine. */
#pragma once

#include "collector/symbols/search_paths.h"
#include "core/base/map.h"

#include <sys/types.h>

#define KERNEL_PATH "[kernel.kallsyms]"

/* Zero-initialised means that nothing is known, and that no file is opened. */
struct origin {
    bool opens_files;
    bool is_this_system;   /* it has this machine's name and kernel release */
    int64_t ended_unix_ns; /* no sample is later than this; 0 if unknown */
    uid_t owner;           /* of the file, or root */

    struct map id_by_path;
    VEC(struct build_id) ids; /* empty where the file gives several for a path */
};

/* False when memory runs out. */
bool origin_add_build_id(struct origin *origin, const char *path, struct build_id id) MUST_CHECK;
/* The mapping's own, or else the one listed for its path. May be empty. */
struct build_id origin_build_id(const struct origin *origin, const struct mapping_record *mapping);
/* A descriptor for a process's perf map, or -1. */
int origin_open_perf_map(const struct origin *origin, const struct search_paths *paths,
                         uint32_t pid);
void origin_free(struct origin *origin);
