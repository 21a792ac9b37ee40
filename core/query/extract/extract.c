#include "core/query/extract/extract.h"

#include "core/profile/heap.h"
#include "core/profile/losses.h"
#include "core/profile/process_tree.h"
#include "core/profile/runs.h"
#include "core/query/extract/embedded.h"
#include "core/query/extract/located_stacks.h"
#include "core/query/extract/processes.h"
#include "core/query/extract/states.h"
#include "core/query/select/spans.h"

#include <string.h>

struct chosen_event {
    struct spans spans;
    u32_vec rows, stacks;
};

struct extraction {
    const struct selection *selection;
    struct extract_options options;
    struct builder builder;
    struct copier copier;
    VEC(struct chosen_event) events;
    bool is_part;       /* some samples or states were left out */
    bool lacks_threads; /* that had states in the range */
};

static void extraction_free(struct extraction *x)
{
    vec_each(chosen, &x->events) {
        spans_free(&chosen->spans);
        vec_free(&chosen->rows);
        vec_free(&chosen->stacks);
    }
    vec_free(&x->events);
    copier_free(&x->copier);
    profile_free(x->builder.profile);
    builder_free(&x->builder);
}

static uint32_t columns_needed(const struct selection *selection)
{
    return (selection->timed ? SAMPLE_TIME : 0) | (selection->cpus.count ? SAMPLE_CPU : 0) |
           (selection_filters_threads(selection) ? SAMPLE_THREAD : 0);
}

static bool choose_events(struct extraction *x, const struct event *first, struct error *err)
{
    const struct profile *from = x->copier.from;
    vec_each(event, &from->events) {
        bool takes_others = (x->options.all_events && !x->selection->event) ||
                            (x->options.with_heap && event_is_of_heap(event) &&
                             event->measure != MEASURES_PEAK_BYTES);
        takes_others &= !(x->selection->timed && heap_peak_is_fixed(from, event));
        const struct selection *clipping = x->options.heap_filters && event_is_of_heap(event)
                                               ? x->options.heap_filters
                                               : x->selection;
        if (event != first && (!takes_others || (columns_needed(x->selection) & ~event->columns))) {
            x->is_part |= event->samples.rows > 0;
            continue;
        }
        if (!vec_push(&x->events, (struct chosen_event){ 0 }))
            return error_no_memory(err);
        struct chosen_event *chosen = &vec_last(&x->events);
        struct amount total;
        if (!event_total(from, event, &total, err) ||
            !(spans_clip(&chosen->spans, from, event, clipping) || error_no_memory(err)) ||
            !copy_selected_stacks(&x->copier, x->selection, chosen->spans.event,
                                  x->options.hides_interpreter, &chosen->rows, &chosen->stacks,
                                  err))
            return false;
        struct amount kept = { 0 };
        vec_each(row, &chosen->rows)
            amount_add(&kept, spans_amount(&chosen->spans, *row));
        x->is_part |= chosen->rows.count < event->samples.rows || kept.weight != total.weight;
    }
    return true;
}

static bool copy_threads(struct extraction *x)
{
    size_t count = x->copier.from->threads.count;
    SCOPED(free_pointer) bool *sampled = calloc(count, sizeof *sampled);
    if (!sampled)
        return false;
    vec_each(chosen, &x->events)
        for (size_t i = 0; chosen->spans.event->samples.thread && i < chosen->rows.count; i++)
            sampled[chosen->spans.event->samples.thread[chosen->rows.items[i]]] = true;
    if (x->options.all_events) {
        struct states_left_out left_out =
            mark_threads_with_states(sampled, x->copier.from, x->selection);
        x->is_part |= left_out.threads || left_out.time;
        x->lacks_threads = left_out.threads;
    }
    for (thread_id id = 1; !x->is_part && id < count; id++)
        sampled[id] = true;
    if (!copy_selected_processes(&x->copier, x->selection, sampled, x->options.all_events))
        return false;
    for (thread_id id = 1; id < count; id++)
        if (sampled[id])
            copy_id(&x->copier, TABLE_THREADS, id);
    return true;
}

static void copy_event(struct extraction *x, const struct chosen_event *chosen)
{
    uint32_t index = copy_row(&x->copier, TABLE_EVENTS, chosen->spans.event);
    struct samples samples = chosen->spans.event->samples;
    samples.stack = NULL; /* The transformed stacks replace them. */
    for (size_t i = 0; i < chosen->rows.count; i++) {
        struct sample sample = copy_sample(&x->copier, &samples, chosen->rows.items[i]);
        sample.stack = chosen->stacks.items[i];
        builder_sample(&x->builder, index, &sample);
    }
}

static void copy_runs(struct extraction *x)
{
    for (size_t i = 0; i < profile_run_count(x->copier.from); i++) {
        struct run run = profile_run(x->copier.from, i);
        if (x->selection->timed)
            run.flags |= RUN_PARTLY_RECORDED;
        if (x->is_part)
            run.wall_ns = run.cpu_ns = run.peak_rss = 0;
        if (selection_allows_run(x->selection, run.number))
            copy_row(&x->copier, TABLE_RUNS, &run);
    }
}

static void copy_frees(struct extraction *x)
{
    const struct profile *from = x->copier.from;
    if (!heap_event(x->builder.profile, MEASURES_ALLOCATED_BYTES))
        return;
    vec_each(row, &from->frees)
        if (x->copier.ids[TABLE_THREADS].items[row->thread] &&
            selection_allows_time(x->selection, row->allocated_at) &&
            selection_allows_time(x->selection, span_end(row->allocated_at, row->lifetime)))
            copy_row(&x->copier, TABLE_FREES, row);
}

static bool is_about_whole(const char *key)
{
    return strcmp(key, FACT_CPU_TIME_NS) == 0 || strcmp(key, FACT_SYSTEM_TIME_NS) == 0 ||
           strcmp(key, FACT_HEAP_OWN_NS) == 0 ||
           strchr(key, ':'); /* which names runtimes and their files */
}

static void copy_facts(struct extraction *x)
{
    const struct selection *selection = x->selection;
    vec_each(row, &x->copier.from->facts) {
        const char *key = profile_string(x->copier.from, row->key);
        struct fact fact = *row;
        if ((x->is_part && is_about_whole(key)) ||
            (x->lacks_threads && strcmp(key, FACT_ALL_SWITCHES) == 0))
            continue;
        if (selection->timed && strcmp(key, FACT_DURATION_NS) == 0)
            fact.number = MAX(MIN(fact.number, selection->to), selection->from) - selection->from;
        if ((strcmp(key, FACT_START_UNIX_NS) == 0 || strcmp(key, FACT_START_MONOTONIC_NS) == 0 ||
             strcmp(key, FACT_START_TIMESTAMP_NS) == 0) &&
            __builtin_sub_overflow(fact.number, x->copier.time_shift, &fact.number))
            continue;
        copy_row(&x->copier, TABLE_FACTS, &fact);
    }
    if (x->is_part && heap_event(x->builder.profile, MEASURES_PEAK_BYTES))
        builder_fact_number(&x->builder, FACT_HEAP_IS_PARTIAL, 1);
    /* `hearth symbolize` keeps to these, so it does not put back what was taken out. */
    if (x->options.no_code)
        builder_fact_number(&x->builder, FACT_CODE_LIMIT_BYTES, 0);
    if (x->options.no_source)
        builder_fact_number(&x->builder, FACT_SOURCE_LIMIT_BYTES, 0);
}

static bool names_module_left_out(const struct copier *copier, const char *text)
{
    for (module_id id = 1; id < copier->from->modules.count; id++) {
        const struct module *module = &copier->from->modules.items[id];
        if (!copier->strings.items[module->name] && module->name &&
            strstr(text, profile_string(copier->from, module->name)))
            return true;
    }
    return false;
}

static bool has_jit_code(const struct profile *profile)
{
    vec_each(module, &profile->modules)
        if (module->kind == MODULE_JIT)
            return true;
    return false;
}

static void copy_notices(struct extraction *x)
{
    const struct profile *from = x->copier.from;
    bool is_changed = x->is_part || x->selection->transforms.count;
    vec_each(notice, &from->notices) {
        bool is_stale = names_module_left_out(&x->copier, profile_string(from, notice->text)) ||
                        (strcmp(profile_string(from, notice->kind), "jit") == 0 &&
                         !has_jit_code(x->builder.profile));
        if (!is_changed || !is_stale)
            copy_row(&x->copier, TABLE_NOTICES, notice);
    }
    if (x->is_part)
        builder_notice(&x->builder, SELECTION_NOTICE,
                       x->builder.profile->losses.count
                           ? "This is a selection from a larger profile. Its losses are all those "
                             "of its time, so their share is at most what is stated."
                           : "This is a selection from a larger profile.",
                       "");
    if (x->selection->transforms.count)
        builder_notice(&x->builder, SELECTION_NOTICE,
                       "Its stacks were transformed. Where a function was merged or cut off, its "
                       "samples are on the line that called it.",
                       "");
}

/* A time range that cuts a loss gets its part of the amount, so that the parts add up. */
static void copy_loss(struct extraction *x, struct loss loss)
{
    const struct selection *selection = x->selection;
    int64_t start = loss_start(&loss), length = loss.time - start;
    if (selection->timed && length) {
        int64_t from = MAX(start, selection->from), to = MIN(loss.time, selection->to);
        if (from >= to)
            return;
        __extension__ __int128 amount = MAX(loss.amount, 0);
        loss.amount = (int64_t)(amount * (to - start) / length - amount * (from - start) / length);
        loss.time = to;
        loss.duration = to - from;
    } else if (!selection_allows_time(selection, loss.time)) {
        return;
    }
    copy_row(&x->copier, TABLE_LOSSES, &loss);
}

/* The switch has no default, so that the compiler asks how a selection limits each new table. */
static void extract_table(struct extraction *x, enum table_id table)
{
    struct copier *copier = &x->copier;
    switch (table) {
    case TABLE_THREADS:
        x->builder.failed |= !copy_threads(x);
        break;
    case TABLE_RUNS:
        copy_runs(x);
        break;
    case TABLE_EVENTS:
        vec_each(chosen, &x->events)
            copy_event(x, chosen);
        break;
    case TABLE_LOSSES:
        vec_each(loss, &copier->from->losses)
            copy_loss(x, *loss);
        break;
    case TABLE_THREAD_STATES:
        if (x->options.all_events)
            copy_selected_states(copier, x->selection);
        break;
    case TABLE_WAKEUPS:
        if (x->options.all_events)
            copy_selected_wakeups(copier, x->selection);
        break;
    case TABLE_PROCESS_FACTS:
        if (x->options.all_events)
            copy_selected_process_facts(copier, x->selection);
        break;
    case TABLE_GAUGES:
        if (x->options.all_events)
            copy_selected_gauges(copier, x->selection);
        break;
    case TABLE_FREES:
        copy_frees(x);
        break;
    case TABLE_COUNTERS:
        if (!x->is_part)
            copy_table(copier, table);
        break;
    case TABLE_CODE:
        break; /* It follows the source, since it adds frames that are in no stack. */
    case TABLE_SOURCES:
        if (!x->options.no_source)
            copy_source_of_stacks(copier);
        if (!x->options.no_code)
            copy_code_of_stacks(copier);
        break;
    case TABLE_NOTICES:
        copy_notices(x);
        break;
    case TABLE_FACTS:
        copy_facts(x);
        break;
    case TABLE_MODULES:
    case TABLE_FUNCTIONS:
    case TABLE_FRAMES:
    case TABLE_LOCATIONS:
    case TABLE_STACKS:
    case TABLE_PROCESSES:
    case TABLE_LABELS:
        break; /* These rows are copied when another row refers to them. */
    }
}

struct profile *profile_extract(const struct profile *profile, const struct selection *selection,
                                struct extract_options options, struct error *err)
{
    const struct event *first = selection_event(selection, profile, err);
    if (!first)
        return NULL;
    SCOPED(extraction_free) struct extraction x = { selection, options, { profile_new() } };
    x.copier = (struct copier){ profile, &x.builder, selection->timed ? -selection->from : 0 };
    x.builder.failed = !x.builder.profile || !copier_begin(&x.copier);
    if (!builder_check(&x.builder, err) || !choose_events(&x, first, err))
        return NULL;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        extract_table(&x, table);
    x.builder.failed = x.builder.failed || !process_tree_build(x.builder.profile);
    if (!builder_check(&x.builder, err))
        return NULL;
    struct profile *result = x.builder.profile;
    x.builder.profile = NULL;
    return result;
}

bool profile_extract_if_partial(struct profile **part, const struct profile *profile,
                                const struct selection *selection, struct error *err)
{
    if (!selection->event && !selection_filters_labels(selection) && !selection->transforms.count &&
        !columns_needed(selection))
        return true;
    *part =
        profile_extract(profile, selection, (struct extract_options){ .all_events = true }, err);
    return *part != NULL;
}
