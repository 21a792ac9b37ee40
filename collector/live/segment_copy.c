#include "collector/live/segment_copy.h"

#include "core/profile/naming.h"
#include "core/profile/tables.h"

#include <string.h>

/* The rows of --wall are made from thread states, which have no labels. */
static void complete_labels(struct profile *working, struct labeller *labeller)
{
    vec_each(event, &working->events) {
        struct samples *s = &event->samples;
        for (size_t row = 0; row < s->rows; row++)
            if (!s->labels[row])
                s->labels[row] =
                    labeller_recall(labeller, working->threads.items[s->thread[row]].process);
    }
}

static void copy_samples(struct copier *copier)
{
    for (uint32_t event = 0; event < copier->from->events.count; event++) {
        const struct samples *samples = &copier->from->events.items[event].samples;
        for (size_t row = 0; row < samples->rows; row++) {
            struct sample sample = copy_sample(copier, samples, row);
            sample.time = MAX(sample.time, 0); /* The kernel may write a sample a little late. */
            builder_sample(copier->to, event, &sample);
        }
    }
}

/* An earlier segment's notice about a module is repeated only if the module is in this one. */
static void copy_notices(struct copier *copier, size_t old_notices)
{
    const struct profile *from = copier->from;
    for (size_t row = 0; row < from->notices.count; row++) {
        const struct notice *notice = &from->notices.items[row];
        if (row >= old_notices || strcmp(profile_string(from, notice->kind), "module") != 0)
            copy_row(copier, TABLE_NOTICES, notice);
    }
    for (module_id module = 1; module < from->modules.count; module++) {
        const struct notice *fault =
            copier->ids[TABLE_MODULES].items[module] ? find_module_fault(from, module) : NULL;
        if (fault)
            copy_row(copier, TABLE_NOTICES, fault);
    }
}

/* What began in an earlier segment is dated to the start of this one. */
static void clamp_times(struct profile *segment)
{
    vec_each(fact, &segment->process_facts)
        fact->time = MAX(fact->time, 0);
    vec_each(gauge, &segment->gauges)
        gauge->time = MAX(gauge->time, 0);
    vec_each(loss, &segment->losses) {
        loss->time = MAX(loss->time, 1);
        loss->duration = MIN(loss->duration, loss->time);
    }
}

struct profile *segment_copy(struct profile *working, const struct segment_request *request)
{
    if (request->labeller)
        complete_labels(working, request->labeller);
    SCOPED(profile_release) struct profile *segment = profile_new();
    SCOPED(builder_free) struct builder builder = { segment };
    SCOPED(copier_free) struct copier copier = { working, &builder, -request->start };
    if (!segment || !copier_begin(&copier))
        return NULL;
    /* The order of these rows is that of execs and renames. */
    copy_table(&copier, TABLE_PROCESSES);
    copy_table(&copier, TABLE_THREADS);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (!profile_tables[table].reserved_rows && table != TABLE_NOTICES)
            copy_table(&copier, table);
    copy_samples(&copier);
    copy_notices(&copier, request->old_notices);
    clamp_times(segment);
    builder_fact_number(&builder, FACT_START_UNIX_NS, request->start_unix_ns);
    builder_fact_number(&builder, FACT_START_MONOTONIC_NS, request->start_monotonic_ns);
    builder_fact_number(&builder, FACT_DURATION_NS, request->duration);
    if (builder.failed)
        return NULL;
    segment = NULL;
    return builder.profile;
}
