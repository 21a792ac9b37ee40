#include "core/history/sum/sum.h"

#include "core/base/oom.h"
#include "core/base/text.h"
#include "core/history/sum/parts.h"
#include "core/profile/display_names.h"

#include <errno.h>

enum { MAX_NOTICES = 50, TEXT_BYTES_AS_A_ROW = 64 };

struct sum *sum_new(const struct sum_options *options)
{
    struct sum *sum = oom_check(calloc(1, sizeof *sum));
    if (!sum)
        return NULL;
    sum->options = *options;
    sum->builder.profile = oom_check(profile_new());
    if (!sum->builder.profile)
        sum_release(&sum);
    return sum;
}

void sum_release(struct sum **variable)
{
    struct sum *sum = *variable;
    if (!sum)
        return;
    struct interner *interners[] = { &sum->family_keys, &sum->groups, &sum->snapshots,
                                     &sum->host_names };
    struct map *maps[] = { &sum->row_by_key,      &sum->latest_snapshots, &sum->module_by_key,
                           &sum->code_by_place,   &sum->sources_by_hash,  &sum->task_ids,
                           &sum->latest_task_ids, &sum->process_by_key,   &sum->last_state_by_tid,
                           &sum->life_by_pid,     &sum->life_by_fork,     &sum->copied_lives };
    for (size_t i = 0; i < COUNT_OF(interners); i++)
        interner_free(interners[i]);
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    vec_each(family, &sum->families)
        vec_free(&family->snapshot_of_row);
    vec_free(&sum->families);
    vec_free(&sum->mixed_modules);
    vec_free(&sum->hosts);
    vec_free(&sum->facts);
    profile_free(sum->builder.profile);
    builder_free(&sum->builder);
    free(sum);
    *variable = NULL;
}

struct builder *sum_builder(struct sum *sum)
{
    return &sum->builder;
}

size_t sum_memory(const struct sum *sum)
{
    size_t slots = sum->row_by_key.capacity + sum->groups.index.capacity;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        slots += sum->builder.indexes[table].rows_by_hash.capacity;
    return profile_memory(sum->builder.profile) + interner_memory(&sum->groups) +
           slots * sizeof(struct map_slot);
}

bool sum_check_memory(struct sum *sum, struct error *err)
{
    sum->unchecked = 0;
    uint64_t limit = sum->options.memory_limit;
    if (limit && sum_memory(sum) > limit)
        return error_set(err, E2BIG, "the merge needs more than %s of memory",
                         size_text(limit).text);
    return builder_check(&sum->builder, err);
}

static void add_notices(struct part *part)
{
    vec_each(notice, &part->profile->notices)
        if (part->sum->builder.profile->notices.count < MAX_NOTICES)
            copy_row(&part->copier, TABLE_NOTICES, notice);
}

/* The switch has no default, so that the compiler asks how each new table is added up. */
static void add_table(struct part *part, enum table_id table)
{
    bool has_samples = part->sum->options.form == SUM_SAMPLES;
    switch (table) {
    case TABLE_THREAD_STATES:
        if (has_samples)
            part_add_states(part);
        break;
    case TABLE_WAKEUPS:
        if (has_samples)
            part_add_wakeups(part);
        break;
    case TABLE_NOTICES: /* They are about one recording, and have no labels to be chosen by. */
        if (has_samples)
            add_notices(part);
        break;
    case TABLE_SOURCES:
        part_add_code_and_source(part);
        break;
    case TABLE_FACTS:
        part_add_facts(part);
        break;
    case TABLE_RUNS:
    case TABLE_GAUGES:
    case TABLE_FREES:
    case TABLE_COUNTERS: /* These describe a whole recording, of which a sum may hold a part. */
    case TABLE_EVENTS:
    case TABLE_LOSSES:
    case TABLE_CODE:
    case TABLE_MODULES:
    case TABLE_FUNCTIONS:
    case TABLE_FRAMES:
    case TABLE_LOCATIONS:
    case TABLE_STACKS:
    case TABLE_PROCESSES:
    case TABLE_PROCESS_FACTS:
    case TABLE_THREADS:
    case TABLE_LABELS: /* These come with the rows or the source. */
        break;
    }
}

static void part_free(struct part *part)
{
    copier_free(&part->copier);
    vec_free(&part->processes);
    vec_free(&part->next_titles);
}

bool sum_add(struct sum *sum, const struct sum_input *input, struct error *err)
{
    struct period period = period_within(input->period, sum->options.period);
    SCOPED(part_free)
    struct part part = {
        .sum = sum,
        .profile = input->profile,
        .sender = input->sender,
        .is_sender_private = input->is_sender_private,
        .start = input->start,
        .order = input->order,
        .period = { period.from - input->start, period.to - input->start },
        .copier = { input->profile, &sum->builder, input->start - sum->options.period.from },
    };
    if (period.from >= period.to)
        return true;
    if (!copier_begin(&part.copier))
        return error_no_memory(err);
    if (!part_add_rows(&part, err))
        return false;
    if (part.has_rows && sum->options.form != SUM_TOTALS) {
        sum->inputs++;
        for (enum table_id table = 0; table < TABLE_COUNT; table++)
            add_table(&part, table);
    }
    sum->unchecked += input->profile->stacks.count + input->profile->thread_states.count +
                      interner_memory(&input->profile->strings) / TEXT_BYTES_AS_A_ROW;
    return sum->unchecked < ROWS_BETWEEN_CHECKS ? builder_check(&sum->builder, err)
                                                : sum_check_memory(sum, err);
}

static void tell_about_tasks_and_losses(struct sum *sum)
{
    if (sum->is_renumbered)
        builder_notice(&sum->builder, HISTORY_NOTICE,
                       "Processes or threads of different hosts had one ID, so all but the first "
                       "have another, usually with a multiple of 10,000,000 added.",
                       "");
    if (!sum->unassigned_losses)
        return;
    char text[200];
    snprintf(text, sizeof text,
             "The hosts lost %s samples in this time, and some may have had these labels.",
             count_text(sum->unassigned_losses).text);
    builder_notice(&sum->builder, HISTORY_NOTICE, text, "");
}

struct profile *sum_finish(struct sum *sum, struct error *err)
{
    struct builder *builder = &sum->builder;
    struct period period = sum->options.period;
    if (!sum_check_memory(sum, err))
        return NULL;
    sum_finish_snapshots(sum);
    sum_finish_events(sum);
    sum_finish_facts(sum);
    builder_fact_number(builder, FACT_START_UNIX_NS, period.from);
    builder_fact_number(builder, FACT_DURATION_NS, period.to - period.from);
    if (!sum->options.is_rollup) {
        builder_fact_number(builder, FACT_START_TIMESTAMP_NS, period.from);
        tell_about_tasks_and_losses(sum);
        sum_finish_code(sum);
        builder->failed = builder->failed || !profile_set_display_names(builder->profile);
    }
    if (!builder_check(builder, err))
        return NULL;
    struct profile *result = builder->profile;
    builder->profile = NULL;
    return result;
}
