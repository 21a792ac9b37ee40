#include "core/query/views/summary/summary.h"

#include "core/profile/process_tree.h"
#include "core/query/states/wall_events.h"
#include "core/query/tree/call_tree.h"
#include "core/query/views/summary/memory.h"
#include "core/query/views/summary/stack_findings.h"

#include <math.h>

static bool count_tasks(struct summary *summary)
{
    const struct profile *profile = summary->profile;
    SCOPED(free_pointer) bool *sampled = calloc(profile->threads.count, sizeof *sampled);
    SCOPED(map_free) struct map pids = { 0 };
    SCOPED(map_free) struct map tids = { 0 };
    if (!sampled)
        return false;
    vec_each(event, &profile->events)
        for (size_t row = 0; event->samples.thread && row < event->samples.rows; row++)
            sampled[event->samples.thread[row]] = true;
    vec_each(state, &profile->thread_states)
        sampled[state->thread] = true;
    for (thread_id id = 1; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        uint32_t pid = profile->processes.items[thread->process].pid;
        if (sampled[id] &&
            (!map_put(&pids, pair_key(pid, process_pid_reuse(profile, thread->process)), 0) ||
             !map_put(&tids, pair_key(pid, thread->tid), 0)))
            return false;
    }
    summary->processes = pids.count;
    summary->threads = tids.count;
    return true;
}

static bool count_embedded(struct summary *summary)
{
    const struct profile *profile = summary->profile;
    SCOPED(map_free) struct map listed = { 0 };
    vec_each(row, &profile->code)
        summary->code_bytes += profile_string_size(profile, row->bytes);
    vec_each(row, &profile->sources) {
        summary->source_bytes += profile_string_size(profile, row->text);
        if (map_get(&listed, row->file) == MAP_ABSENT &&
            (!map_put(&listed, row->file, 0) || !vec_push(&summary->source_files, row->file)))
            return false;
    }
    return true;
}

bool summary_build(struct summary *summary, const struct profile *profile, struct error *err)
{
    summary->profile = profile;
    if (!vec_resize(&summary->totals, profile->events.count) || !count_tasks(summary) ||
        !count_embedded(summary))
        return error_no_memory(err);
    for (size_t i = 0; i < profile->events.count; i++)
        if (!event_total(profile, &profile->events.items[i], &summary->totals.items[i], err))
            return false;
    if (!label_totals_build(&summary->labels, profile) ||
        !module_colors_choose(&summary->colors, profile))
        return error_no_memory(err);
    vec_each(counter, &profile->counters)
        if (!vec_push(&summary->counters,
                      count_from_reading(profile_string(profile, counter->name), counter->value,
                                         counter->enabled_ns, counter->running_ns)))
            return error_no_memory(err);
    for (module_id id = 1; id < profile->modules.count; id++)
        summary->modules += profile->modules.items[id].kind != MODULE_MARKER;
    sum_thread_states(profile, summary->state_ns);
    return quality_assess(&summary->quality, profile, err);
}

static void release_kept(void *summary)
{
    summary_free(summary);
}

bool summary_recall(struct summary *summary, const struct profile *profile, struct error *err)
{
    SCOPED(buffer_free) struct buffer key = { 0 };
    buffer_add_text(&key, "summary");
    struct memo_claim claim = { 0 };
    const struct summary *kept = memo_claim(&claim, profile, &key);
    if (kept) {
        *summary = *kept;
    } else if (summary_build(summary, profile, err)) {
        memo_keep(&claim, summary, sizeof *summary, vec_bytes(&summary->source_files),
                  release_kept);
    } else {
        memo_release(&claim);
        return false;
    }
    summary->kept = claim;
    return true;
}

void summary_free(struct summary *summary)
{
    if (summary->kept.entry) {
        memo_release(&summary->kept);
        *summary = (struct summary){ 0 };
    }
    vec_free(&summary->totals);
    vec_free(&summary->counters);
    vec_free(&summary->source_files);
    label_totals_free(&summary->labels);
    quality_free(&summary->quality);
    module_colors_free(&summary->colors);
}

struct counts summary_counts(const struct summary *summary)
{
    double duration = (double)profile_fact_number(summary->profile, FACT_DURATION_NS, 0);
    double paused = (double)profile_fact_number(summary->profile, FACT_PAUSED_NS, 0);
    return (struct counts){ summary->counters.items, summary->counters.count, duration - paused };
}

static void write_counters(struct json_writer *json, const struct summary *summary)
{
    struct counts counts = summary_counts(summary);
    jw_array(json, "counters");
    vec_each(count, &summary->counters) {
        jw_object(json, NULL);
        count_write_members(json, &counts, count);
        jw_string(json, "unit", count_is_clock(count) ? UNIT_NANOSECONDS : UNIT_COUNT);
        jw_end_object(json);
    }
    jw_end_array(json);
    counts_write_readings(json, &counts);
}

static bool write_facts(struct json_writer *json, const struct profile *profile)
{
    SCOPED(map_free) struct map last_rows = { 0 };
    const struct fact *facts = profile->facts.items;
    for (uint32_t row = 0; row < profile->facts.count; row++)
        if (!map_put(&last_rows, facts[row].key, row))
            return false;
    jw_object(json, "facts");
    for (uint32_t row = 0; row < profile->facts.count; row++) {
        const char *key = profile_string(profile, facts[row].key);
        if (map_get(&last_rows, facts[row].key) != row)
            continue;
        if (facts[row].text)
            jw_string(json, key, profile_string(profile, facts[row].text));
        else
            jw_int(json, key, facts[row].number);
    }
    jw_end_object(json);
    return true;
}

static void write_events(struct json_writer *json, const struct summary *summary)
{
    const struct amount *total = summary->totals.items;
    jw_array(json, "events");
    vec_each(event, &summary->profile->events) {
        jw_object(json, NULL);
        event_write_members(summary->profile, event, json);
        jw_int(json, "samples", total->samples);
        jw_decimal(json, "weight", total->weight, event->decimals);
        if (event->frequency)
            jw_int(json, "frequency", event->frequency);
        if (event->period)
            jw_int(json, "period", (int64_t)MIN(event->period, (uint64_t)INT64_MAX));
        key_totals_write(&summary->labels.by_event.items[event - summary->profile->events.items],
                         event, json);
        jw_end_object(json);
        total++;
    }
    jw_end_array(json);
}

static void write_schedule(struct json_writer *json, const struct summary *summary)
{
    static const char *const keys[THREAD_STATE_KINDS] = {
        [THREAD_RUNNING] = "running_ns",   [THREAD_RUNNABLE] = "runnable_ns",
        [THREAD_SLEEPING] = "sleeping_ns", [THREAD_IO_WAIT] = "io_wait_ns",
        [THREAD_UNKNOWN] = "unknown_ns",
    };
    const struct profile *profile = summary->profile;
    jw_bool(json, "has_thread_states", profile->thread_states.count > 0);
    jw_bool(json, "has_wakeups",
            profile->wakeups.count || profile_fact_number(profile, FACT_WAKEUPS, 0));
    if (!profile->thread_states.count)
        return;
    jw_object(json, "thread_time");
    for (size_t kind = THREAD_RUNNING; kind < THREAD_STATE_KINDS; kind++)
        jw_int(json, keys[kind], (int64_t)fmin(summary->state_ns[kind], 9e18));
    jw_end_object(json);
}

static void write_details(struct json_writer *json, const struct summary *summary, const char *kind)
{
    const struct profile *profile = summary->profile;
    if (strcmp(kind, "truncated") == 0) {
        const struct stack_quality *stacks = &summary->quality.max_truncated;
        jw_object(json, "reasons");
        for (uint32_t reason = 0; reason < TRUNCATION_REASONS; reason++)
            jw_double(json, truncation_key(reason), stacks->truncated_by[reason]);
        jw_end_object(json);
    } else if (strcmp(kind, "unnamed") == 0) {
        const struct stack_quality *stacks = &summary->quality.max_unnamed;
        jw_double(json, "frame_share", stacks->unnamed_frames);
        jw_array(json, "modules");
        for (size_t i = 0; i < stacks->unnamed_module_count; i++) {
            const struct unnamed_module *entry = &stacks->unnamed_modules[i];
            jw_object(json, NULL);
            jw_string(json, "name",
                      profile_string(profile, profile->modules.items[entry->module].name));
            jw_double(json, "share", entry->share);
            jw_end_object(json);
        }
        jw_end_array(json);
    }
}

static void write_quality(struct json_writer *json, const struct summary *summary)
{
    jw_array(json, "quality");
    for (size_t i = 0; i < summary->quality.finding_count; i++) {
        const struct finding *finding = &summary->quality.findings[i];
        jw_object(json, NULL);
        jw_string(json, "kind", finding->kind);
        jw_double(json, "share", finding->share);
        jw_bool(json, "significant", finding->significant);
        jw_string(json, "text", finding->text);
        jw_string(json, "remedy", finding->remedy);
        write_details(json, summary, finding->kind);
        jw_end_object(json);
    }
    jw_end_array(json);
    jw_array(json, "notices");
    vec_each(notice, &summary->quality.notices) {
        jw_object(json, NULL);
        jw_string(json, "kind", notice->kind);
        jw_string(json, "text", notice->text);
        jw_string(json, "remedy", notice->remedy);
        jw_end_object(json);
    }
    jw_end_array(json);
}

static void write_embedded(struct json_writer *json, const struct summary *summary)
{
    jw_object(json, "embedded");
    jw_int(json, "code_bytes", (int64_t)summary->code_bytes);
    jw_int(json, "source_bytes", (int64_t)summary->source_bytes);
    jw_array(json, "source_files");
    vec_each(file, &summary->source_files)
        jw_string(json, NULL, profile_string(summary->profile, *file));
    jw_end_array(json);
    jw_end_object(json);
}

bool summary_write_members(const struct summary *summary, struct json_writer *json)
{
    if (!write_facts(json, summary->profile))
        return false;
    write_events(json, summary);
    write_counters(json, summary);
    jw_int(json, "lost_samples", summary->quality.lost_samples);
    jw_int(json, "processes", (int64_t)summary->processes);
    jw_int(json, "threads", (int64_t)summary->threads);
    jw_int(json, "modules", (int64_t)summary->modules);
    jw_bool(json, "finished", summary->profile->ending == PROFILE_WHOLE);
    jw_bool(json, "damaged", summary->profile->ending == PROFILE_DAMAGED);
    write_quality(json, summary);
    write_embedded(json, summary);
    const struct event *shown = default_event(summary->profile);
    jw_string(json, "default_event", profile_string(summary->profile, shown ? shown->name : 0));
    write_schedule(json, summary);
    memory_write_members(summary->profile, json);
    return true;
}
