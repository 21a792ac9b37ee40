/* Clears away the files that runtimes wrote only because the launcher turned their support on:
 * perf maps, and the logs that V8 writes beside them. A file stays if the user asked for it, if it
 * was there before, or if it is not the process's own. */
#pragma once

#include "collector/code/jit_process.h"
#include "collector/code/jit_setup.h"
#include "core/base/map.h"

struct litter_folder {
    int fd;
    uint64_t identity;
};

/* Zero-initialised means that nothing is ever removed. */
struct jit_litter {
    struct jit_setup setup;
    struct map earlier_maps;           /* by pid */
    VEC(struct litter_folder) folders; /* that Node has worked in */
    VEC(struct jit_process) ended;     /* whose files are still there */
};

/* Call it before the command runs. */
void jit_litter_begin(struct jit_litter *litter, struct jit_setup setup);
void jit_litter_free(struct jit_litter *litter);

static inline bool jit_litter_covers(const struct jit_litter *litter, enum runtime runtime)
{
    return litter->setup.runtimes >> runtime & 1;
}

/* Notes where a live thread works. */
void jit_litter_note_folder(struct jit_litter *litter, uint32_t tid);
/* For a process whose files have been read for the last time. It takes the place of an
 * earlier image with its pid, whose map is now its own. */
void jit_litter_add(struct jit_litter *litter, const struct jit_process *process);

typedef bool jit_files_wanted(void *context, const struct jit_process *process);
/* Removes the files of the processes added, except those that are still wanted. */
void jit_litter_sweep(struct jit_litter *litter, jit_files_wanted *wanted, void *context);
