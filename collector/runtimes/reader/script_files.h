/* Remembers which process named each script file, so that its source can be read at the end with
 * that process's rights, and from its working folder. */
#pragma once

#include "collector/runtimes/process.h"

struct script_origin {
    uint32_t pid;
    int64_t born;
    const struct file_view *view;
    const struct runtime *runtime;
    struct buffer folders; /* those that a relative path may be in, each ending with a zero byte */
};

/* Zero-initialised means empty. */
struct script_files {
    VEC(struct script_origin) origins;
    struct map origin_by_file;
};

/* Returns false if memory runs out. */
bool script_files_add(struct script_files *files, string_id file,
                      const struct runtime_process *process) MUST_CHECK;
/* Returns NULL if no reader named the file. */
const struct script_origin *script_files_origin(const struct script_files *files, string_id file);
void script_files_free(struct script_files *files);
