/* The flags of perf's commands, so that one which hearth lacks is refused as that. */
#pragma once

#include "core/base/macros.h"

struct perf_flag {
    char letter;      /* or 0 */
    const char *name; /* not terminated; may be empty */
    size_t length;
};

/* By `word`, which is NAME or NAME=VALUE; or by the letter if that is NULL. */
bool perf_flag_find(const char *command, char letter, const char *word, struct perf_flag *found);
