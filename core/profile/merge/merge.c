#include "core/profile/merge/merge.h"

#include "core/profile/display_names.h"
#include "core/profile/merge/parts.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void merge_notice(struct merge *merge, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    builder_notice(&merge->builder, MERGE_NOTICE, text, "");
}

static void merge_free(struct merge *merge)
{
    vec_each(part, &merge->parts) {
        copier_free(&part->copier);
        map_free(&part->task_ids);
        map_free(&part->run_numbers);
        map_free(&part->labels_with_run);
    }
    vec_free(&merge->parts);
    vec_free(&merge->doubtful_modules);
    profile_free(merge->builder.profile);
    builder_free(&merge->builder);
}

static bool merge_begin(struct merge *merge, const struct merge_input *inputs, size_t count)
{
    if (!merge->builder.profile || !vec_resize(&merge->parts, count))
        return false;
    const char *host = "";
    merge->is_one_host = true;
    for (size_t i = 0; i < count; i++) {
        struct part *part = &merge->parts.items[i];
        part->name = inputs[i].name;
        part->copier = (struct copier){ inputs[i].profile, &merge->builder, 0, &part->task_ids };
        if (!copier_begin(&part->copier))
            return false;
        const char *own = profile_fact_text(inputs[i].profile, FACT_HOST);
        merge->is_one_host &= !host[0] || !own[0] || strcmp(host, own) == 0;
        host = own[0] ? own : host;
    }
    return true;
}

/* A CPU runs one thread at a time, so files of different hosts cannot share one. */
static void merge_states(struct merge *merge)
{
    uint32_t cpus = 0;
    bool is_renumbered = false;
    vec_each(part, &merge->parts) {
        const struct profile *from = part->copier.from;
        uint32_t first_cpu = merge->is_one_host ? 0 : cpus;
        vec_each(row, &from->thread_states) {
            struct thread_state state = *row;
            state.cpu += first_cpu;
            cpus = MAX(cpus, state.cpu + 1);
            is_renumbered |= first_cpu > 0;
            copy_row(&part->copier, TABLE_THREAD_STATES, &state);
        }
    }
    if (is_renumbered)
        merge_notice(merge, "In thread states, the CPUs of each file are numbered after those of "
                            "the files before it.");
}

/* A level is known only until its own file ends. */
static void merge_gauges(struct merge *merge)
{
    vec_each(part, &merge->parts) {
        const struct profile *from = part->copier.from;
        SCOPED(map_free) struct map seen = { 0 };
        copy_table(&part->copier, TABLE_GAUGES);
        for (size_t row = from->gauges.count; row-- > 0;) {
            struct gauge last = from->gauges.items[row];
            uint64_t key = pair_key(last.process, last.kind);
            if (last.value && map_get(&seen, key) == MAP_ABSENT) {
                last.time = MAX(last.time, part->length);
                last.value = 0;
                copy_row(&part->copier, TABLE_GAUGES, &last);
            }
            merge->builder.failed |= !map_put(&seen, key, 0);
        }
    }
}

/* Returns false, and adds nothing, unless both counted the same things. */
static bool add_counters(struct profile *sum, const struct profile *more)
{
    bool is_alike = sum->counters.count == more->counters.count;
    for (size_t i = 0; is_alike && i < sum->counters.count; i++)
        is_alike = strcmp(profile_string(sum, sum->counters.items[i].name),
                          profile_string(more, more->counters.items[i].name)) == 0;
    for (size_t i = 0; is_alike && i < sum->counters.count; i++) {
        sum->counters.items[i].value += more->counters.items[i].value;
        sum->counters.items[i].enabled_ns += more->counters.items[i].enabled_ns;
        sum->counters.items[i].running_ns += more->counters.items[i].running_ns;
    }
    return is_alike;
}

static void merge_counters(struct merge *merge)
{
    vec_each(part, &merge->parts)
        if (!add_counters(merge->builder.profile, part->copier.from))
            copy_table(&part->copier, TABLE_COUNTERS);
}

/* The switch has no default, so that the compiler asks how each new table is merged. */
static bool merge_table(struct merge *merge, enum table_id table, struct error *err)
{
    switch (table) {
    case TABLE_MODULES:
        merge_modules(merge);
        break;
    case TABLE_FUNCTIONS:
        merge_functions(merge);
        break;
    case TABLE_THREADS:
        merge_tasks(merge);
        break;
    case TABLE_RUNS:
        merge_runs(merge);
        break;
    case TABLE_EVENTS:
        return merge_events(merge, err);
    case TABLE_THREAD_STATES:
        merge_states(merge);
        break;
    case TABLE_GAUGES:
        merge_gauges(merge);
        break;
    case TABLE_CODE:
        merge_code(merge);
        break;
    case TABLE_SOURCES:
        merge_sources(merge);
        break;
    case TABLE_FACTS:
        merge_facts(merge);
        break;
    case TABLE_COUNTERS:
        merge_counters(merge);
        break;
    case TABLE_LOSSES:
    case TABLE_WAKEUPS:
    case TABLE_PROCESS_FACTS:
    case TABLE_FREES:
    case TABLE_NOTICES:
        vec_each(part, &merge->parts)
            copy_table(&part->copier, table);
        break;
    case TABLE_FRAMES:
    case TABLE_LOCATIONS:
    case TABLE_STACKS:
    case TABLE_PROCESSES:
    case TABLE_LABELS:
        break; /* These rows are copied when another row refers to them. */
    }
    return builder_check(&merge->builder, err);
}

struct profile *profiles_merge(const struct merge_input *inputs, size_t count, struct error *err)
{
    SCOPED(merge_free) struct merge merge = { .builder.profile = profile_new() };
    merge.builder.failed = !merge_begin(&merge, inputs, count);
    if (!builder_check(&merge.builder, err))
        return NULL;
    merge_clocks(&merge);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (!merge_table(&merge, table, err))
            return NULL;
    merge.builder.failed =
        merge.builder.failed || !profile_set_display_names(merge.builder.profile);
    if (!builder_check(&merge.builder, err))
        return NULL;
    struct profile *result = merge.builder.profile;
    merge.builder.profile = NULL;
    return result;
}
