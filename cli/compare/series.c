#include "cli/compare/series.h"

#include "core/profile/builder.h"
#include "core/profile/labels.h"
#include "core/profile/runs.h"

#include <string.h>

/* Each part has its own copy of the names, code and source. */
enum { MAX_PARTS = 8 };

static struct profile *first_part(const struct series *series)
{
    return (struct profile *)series->parts.items[0].profile;
}

static bool set_fact(struct profile *profile, const char *key, int64_t number, struct error *err)
{
    SCOPED(builder_free) struct builder builder = { profile };
    builder_fact_number(&builder, key, number);
    return builder_check(&builder, err);
}

/* Later runs repeat the notices of the first with other numbers. */
static void drop_repeated_notices(struct profile *merged, const struct profile *first)
{
    size_t kept = 0;
    for (size_t i = 0; i < merged->notices.count; i++) {
        struct notice notice = merged->notices.items[i];
        bool is_repeated = strcmp(profile_string(merged, notice.kind), MERGE_NOTICE) == 0;
        for (size_t j = 0; i >= first->notices.count && j < kept; j++)
            is_repeated |= merged->notices.items[j].kind == notice.kind;
        if (!is_repeated)
            merged->notices.items[kept++] = notice;
    }
    merged->notices.count = kept;
}

static bool merge_parts(struct series *series, struct error *err)
{
    /* Without their times of day, the parts follow each other in this order. */
    vec_each(part, &series->parts)
        if (!set_fact((struct profile *)part->profile, FACT_START_UNIX_NS, 0, err))
            return false;
    struct profile *merged = profiles_merge(series->parts.items, series->parts.count, err);
    if (!merged)
        return false;
    drop_repeated_notices(merged, first_part(series));
    while (series->parts.count)
        profile_free((struct profile *)series->parts.items[--series->parts.count].profile);
    series->parts.items[series->parts.count++].profile = merged;
    return true;
}

bool series_add(struct series *series, struct profile *run, struct error *err)
{
    if (!vec_push(&series->parts, (struct merge_input){ run, "a run" })) {
        profile_free(run);
        return error_no_memory(err);
    }
    series->wall_ns += (double)profile_run(run, 0).wall_ns;
    return series->parts.count < MAX_PARTS || merge_parts(series, err);
}

const struct profile *series_profile(struct series *series, int64_t pairing, struct error *err)
{
    bool is_merged =
        series->parts.count == 1 && profile_has_label_key(first_part(series), RUN_LABEL);
    if ((!is_merged && !merge_parts(series, err)) ||
        !set_fact(first_part(series), FACT_PAIRED_RUNS, pairing, err))
        return NULL;
    return first_part(series);
}

void series_free(struct series *series)
{
    vec_each(part, &series->parts)
        profile_free((struct profile *)part->profile);
    vec_free(&series->parts);
}
