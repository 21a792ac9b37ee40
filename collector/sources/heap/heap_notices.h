/* Says what --heap could not see, and what to use for that. */
#pragma once

#include "collector/records/record.h"
#include "collector/sources/heap/preload_setup.h"
#include "collector/symbols/elf/elf_file.h"
#include "core/profile/builder.h"
#include "core/runtimes/runtime_info.h"

/* What has been seen of a program since its exec. */
struct program_signs {
    char name[TASK_NAME_SIZE];
    uint64_t first_code; /* an address in the executable; 0 if it mapped none */
    const struct runtime_info *runtime;
    bool has_library, has_started, sees_malloc;
};

enum unseen_reason {
    UNSEEN_PRIVILEGED,
    UNSEEN_STATIC,
    UNSEEN_32_BIT,
    UNSEEN_ENVIRONMENT,
    UNSEEN_ISOLATED,
    UNSEEN_OWN_MALLOC,
    UNSEEN_REASONS,
};

enum { MAX_UNSEEN_NAMES = 3 };

/* Zero-initialise it. */
struct heap_gaps {
    struct unseen_programs {
        char names[MAX_UNSEEN_NAMES][TASK_NAME_SIZE];
        size_t count;
        bool has_more;
    } unseen[UNSEEN_REASONS];
    uint64_t dropped_allocations, dropped_frees;
    uint64_t of_strangers;  /* allocations of tasks that the recorder does not know */
    int64_t mapped_at_peak; /* the part of the peak that programs mapped themselves */
};

/* Call it as a program ends. `executable` may be NULL. */
void heap_gaps_note_program(struct heap_gaps *gaps, const struct program_signs *program,
                            const struct elf_file *executable, struct builder *builder);
void heap_gaps_add_notices(const struct heap_gaps *gaps, const struct heap_setup *setup,
                           struct builder *builder);
