/* What the steps of a merge share. Each step notes a lack of memory in the builder. */
#pragma once

#include "core/profile/copy.h"

struct part {
    const char *name;
    struct copier copier;
    struct map task_ids;
    struct map run_numbers, labels_with_run; /* from its own to the result's */
    int64_t length; /* of its time, which begins at the copier's shift; 0 if it has none */
};

struct merge {
    struct builder builder;
    VEC(struct part) parts;
    bool is_one_host;
    bool labels_runs;         /* each sample gets the number of its run */
    u32_vec doubtful_modules; /* by the result's module: nonzero if its build is not the only one */
};

void merge_notice(struct merge *merge, const char *format, ...) PRINTF_LIKE(2);

/* The clocks come first, and then the tables in the order of the schema. */
void merge_clocks(struct merge *merge);
void merge_modules(struct merge *merge);
void merge_functions(struct merge *merge);
void merge_tasks(struct merge *merge);
void merge_runs(struct merge *merge);
/* Takes a label set of the part, and returns the result's with the number of its run. */
label_set_id merge_labels_with_run(struct merge *merge, struct part *part, label_set_id set);
bool merge_events(struct merge *merge, struct error *err) MUST_CHECK;
void merge_code(struct merge *merge);
void merge_sources(struct merge *merge);
void merge_facts(struct merge *merge);
