/* The flags of perf's commands, so that an error can say when hearth lacks one of them. */
#pragma once

#include "core/base/macros.h"

struct perf_flag {
    char letter;      /* or 0 */
    const char *name; /* not terminated; may be empty */
    size_t length;
};

/* Looks up `word`, which is NAME or NAME=VALUE, or the letter if `word` is NULL. */
bool perf_flag_find(const char *command, char letter, const char *word, struct perf_flag *found);
