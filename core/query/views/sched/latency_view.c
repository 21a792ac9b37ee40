#include "core/query/views/sched/latency_view.h"

#include "core/query/select/selection_params.h"

void task_write_identity(struct json_writer *json, const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    jw_string(json, "comm", profile_string(profile, thread->name));
    jw_int(json, "pid", profile->processes.items[thread->process].pid);
    jw_int(json, "tid", thread->tid);
}

void write_measured(struct json_writer *json, const char *key, int64_t ns)
{
    if (ns == NOT_MEASURED)
        jw_literal(json, key, "null");
    else
        jw_int(json, key, ns);
}

static void write_figures(struct json_writer *json, const struct profile *profile,
                          const struct task_latency *task)
{
    jw_int(json, "threads", task->threads);
    jw_int(json, "run_ns", task->run_ns);
    jw_int(json, "longest_run_ns", task->longest_run_ns);
    jw_int(json, "switches", task->switches);
    write_measured(json, "migrations",
                   schedule_has_cpus(profile) ? task->migrations : NOT_MEASURED);
    jw_int(json, "delays", task->delays);
    write_measured(json, "mean_delay_ns", task->mean_delay_ns);
    write_measured(json, "p99_delay_ns", task->p99_delay_ns);
    write_measured(json, "max_delay_ns", task->max_delay_ns);
    if (!task->delays) {
        jw_literal(json, "worst", "null");
        return;
    }
    jw_object(json, "worst");
    jw_int(json, "tid", profile->threads.items[task->worst_thread].tid);
    jw_int(json, "start_ns", task->worst_start);
    jw_int(json, "end_ns", task->worst_start + task->max_delay_ns);
    jw_end_object(json);
}

static void write_row(struct json_writer *json, const void *context, size_t index)
{
    const struct latency_table *table = context;
    const struct profile *profile = table->profile;
    const struct task_latency *task = &table->tasks.items[index];
    jw_object(json, NULL);
    if (task->threads == 1)
        task_write_identity(json, profile, task->thread);
    else
        jw_string(json, "comm", profile_string(profile, profile->threads.items[task->thread].name));
    write_figures(json, profile, task);
    jw_end_object(json);
}

void latency_write_members(struct json_writer *json, const struct latency_table *table,
                           struct paging paging)
{
    const struct profile *profile = table->profile;
    struct latency_notes notes = latency_notes_of(table);
    jw_bool(json, "has_wakeups", schedule_has_wakeups(profile));
    jw_int(json, "gap_ns", table->totals.gap_ns);
    jw_array(json, "notes");
    for (size_t i = 0; i < notes.count; i++)
        jw_string(json, NULL, notes.texts[i]);
    jw_end_array(json);
    jw_object(json, "total");
    write_figures(json, profile, &table->total);
    jw_end_object(json);
    paging_write_rows(json, paging, table->tasks.count, write_row, table);
}

bool latency_reply(const struct profile *profile, struct params *params, struct sink *out,
                   struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(search_release) struct search *search = NULL;
    unsigned by_name = false;
    enum sort_order order;
    struct paging paging;
    const char *keys = params_text(params, "sort", LATENCY_DEFAULT_KEYS);
    if (!params_choice(params, "group", (const char *[]){ "tid", "comm", NULL }, &by_name, err) ||
        !sort_order_parse(&order, params, ORDER_DEFAULT, err) ||
        !paging_parse(&paging, params, DEFAULT_PAGE_ROWS, NO_LIMIT, err) ||
        !search_parse(&search, params, err) ||
        !selection_take_rest(&selection, profile, params, err))
        return false;
    SCOPED(latency_table_free) struct latency_table table = { profile, by_name, search };
    if (!latency_table_build(&table, &selection, err))
        return false;
    if (!search_check(search, err) || !latency_table_sort(&table, keys, order, err))
        return false;
    struct json_writer json = json_reply_begin(out);
    latency_write_members(&json, &table, paging);
    json_reply_end(&json);
    return true;
}
