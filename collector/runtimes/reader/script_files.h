/* Remembers who named each script file, so that its source can be read at the end with their
 * rights, and from their working folders. */
#pragma once

#include "collector/runtimes/process.h"

/* One way to reach a file. Processes that would read it alike share one. */
struct script_origin {
    const struct file_view *view; /* NULL if it is unknown, and then nothing may be read */
    bool is_public_only;          /* the view's root applies, but not its rights */
    const struct runtime *runtime;
    struct buffer folders; /* those that a relative path may be in, each ending with a zero byte */
    int64_t born;          /* of the oldest of those processes */
};

typedef VEC(struct script_origin) script_origins;

/* Zero-initialised means empty. */
struct script_files {
    VEC(script_origins) origins;
    struct map origins_by_file;
    struct map recently_named; /* by a hash of the file and the process */
    struct map top_level;      /* by function */
};

/* Call it after reading the path from the process. Returns false if memory runs out. */
bool script_files_add(struct script_files *files, string_id file, const char *path,
                      const struct runtime_process *process) MUST_CHECK;
/* Returns NULL if no reader named the file. */
const script_origins *script_files_origins(const struct script_files *files, string_id file);
void script_files_free(struct script_files *files);
