/* The path of each cgroup by its id, in the hierarchy that perf events use. It has the cgroups that
 * the kernel reports as they are made, and finds the others in the mounted hierarchy. */
#pragma once

#include "core/base/interner.h"

/* Zero-initialised means empty. */
struct cgroup_table {
    struct map path_by_id;
    struct interner paths;
    size_t listed; /* how many the hierarchy had when it was last listed */
    bool is_fresh; /* it was listed in this segment */
};

void cgroup_table_add(struct cgroup_table *table, uint64_t id, const char *path);
/* Returns NULL if there is no such cgroup. */
const char *cgroup_table_find(struct cgroup_table *table, uint64_t id);
/* Starts again from the hierarchy once most of the table is likely to be gone. */
void cgroup_table_begin_segment(struct cgroup_table *table);
/* Adds every cgroup that exists now. */
void cgroup_table_list(struct cgroup_table *table);
void cgroup_table_free(struct cgroup_table *table);
