/* The processes that had the most memory. */
#pragma once

#include "core/base/json_writer.h"
#include "core/profile/profile.h"

enum { MAX_LARGEST_PROCESSES = 5 };

struct largest_processes {
    const struct process_node *nodes[MAX_LARGEST_PROCESSES]; /* by peak RSS, the highest first */
    size_t count;
    size_t measured; /* how many processes have a peak */
};

struct largest_processes largest_processes_of(const struct profile *profile);
/* Writes the members `has_rss`, `has_heap` and `peak_rss`. */
void memory_write_members(const struct profile *profile, struct json_writer *json);
