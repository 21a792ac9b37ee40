#include "cli/sched/history.h"

#include <inttypes.h>

enum { DEFAULT_MAX_STACK = 5, MAX_CPUS = 1 << 16 };

static const struct option_spec timehist_options[] = {
    { OPT_WAKEUPS, 'w', NULL, "List the wake-ups too." },
    { OPT_STATE, 0, NULL,
      "Show the state in which a thread leaves: R runnable, S sleeping, D in I/O wait or X "
      "exited." },
    { OPT_CALL_GRAPH, 'g', NULL, "Show where each thread stopped, which is the default." },
    { OPT_NO_CALL_GRAPH, 0, NULL, "Leave that out." },
    { OPT_MAX_STACK, 0, "N", "At most this many frames of each stack. The default is 5." },
    { OPT_SHOW_INTERPRETER, 0, NULL, "Keep an interpreter's own frames in those stacks." },
    { OPT_SUMMARY, 's', NULL, "Print only the summary of each thread and CPU." },
    { OPT_WITH_SUMMARY, 'S', NULL, "Print the summary after the lines." },
    { 0 },
};

/* By CPU: for how long the selected threads ran on it. Empty if CPUs were not recorded. */
static bool sum_by_cpu(const struct history *history, i64_vec *busy)
{
    vec_each(slice, &history->slices) {
        if (slice->cpu >= MAX_CPUS || !schedule_has_cpus(history->profile))
            continue;
        if (slice->cpu >= busy->count && !vec_resize(busy, (size_t)slice->cpu + 1))
            return false;
        add_ns(&busy->items[slice->cpu],
               selected_length(history->selection, slice->start, slice->end));
    }
    return true;
}

#define COLUMNS "%-31s %9s %12s %12s %12s %10s"

static void print_summary(const struct latency_table *table, const i64_vec *busy, int64_t span)
{
    const struct profile *profile = table->profile;
    puts("Runtime summary");
    print_line(stdout, COLUMNS, "task name", "sched-in", "run-time", "avg-run", "max-run",
               "migrations");
    print_line(stdout, COLUMNS, "[tid/pid]", "(count)", "(msec)", "(msec)", "(msec)", "(count)");
    vec_each(task, &table->tasks)
        print_line(stdout, COLUMNS, task_text(profile, task->thread).text,
                   decimal_text(task->switches, 0).text, milliseconds_text(task->run_ns).text,
                   milliseconds_text(task->run_ns / task->slices).text,
                   milliseconds_text(task->longest_run_ns).text,
                   schedule_has_cpus(profile) ? decimal_text(task->migrations, 0).text : "-");
    putchar('\n');
    for (size_t cpu = 0; cpu < busy->count; cpu++)
        if (busy->items[cpu])
            printf("CPU %2zu ran these tasks for %10s msec  (%s)\n", cpu,
                   milliseconds_text(busy->items[cpu]).text,
                   percent_text((double)busy->items[cpu] / (double)span).text);
    printf("\n    Total number of unique tasks: %zu\n"
           "Total number of context switches: %" PRId64 "\n"
           "           Total run time (msec): %s\n"
           "    Total scheduling time (msec): %s\n",
           table->tasks.count, table->total.switches, milliseconds_text(table->total.run_ns).text,
           milliseconds_text(span).text);
}

static void write_summary(const struct latency_table *table, const i64_vec *busy, int64_t span,
                          struct json_writer *json)
{
    jw_object(json, "summary");
    jw_int(json, "span_ns", span);
    jw_array(json, "run_ns_by_cpu");
    vec_each(ns, busy)
        jw_int(json, NULL, *ns);
    jw_end_array(json);
    latency_write_members(json, table, ALL_ROWS);
    jw_end_object(json);
}

static bool print_timehist(const struct args *args, const struct profile *profile,
                           const struct selection *selection, struct json_writer *json,
                           struct error *err)
{
    SCOPED(history_free)
    struct history history = { .profile = profile,
                               .selection = selection,
                               .shows_wakeups = args_has(args, OPT_WAKEUPS),
                               .shows_state = args_has(args, OPT_STATE),
                               .max_stack = DEFAULT_MAX_STACK,
                               .shows_interpreter = args_has(args, OPT_SHOW_INTERPRETER) };
    SCOPED(latency_table_free) struct latency_table table = { profile };
    SCOPED(vec_release) i64_vec busy = { 0 };
    if (!args_integer(args, OPT_MAX_STACK, 0, UINT32_MAX, &history.max_stack, err) ||
        !history_gather(&history, err) || !latency_table_build(&table, selection, err) ||
        !latency_table_sort(&table, "runtime", ORDER_DEFAULT, err))
        return false;
    if (!sum_by_cpu(&history, &busy))
        return error_no_memory(err);
    history.max_stack = args_has(args, OPT_NO_CALL_GRAPH) ? 0 : history.max_stack;
    bool has_summary = args_has(args, OPT_SUMMARY) || args_has(args, OPT_WITH_SUMMARY);
    bool has_lines = !args_has(args, OPT_SUMMARY) || args_has(args, OPT_WITH_SUMMARY);
    int64_t span = selected_length(selection, table.totals.start, table.totals.end);
    if (json) {
        if (has_lines)
            history_write_members(&history, json);
        if (has_summary)
            write_summary(&table, &busy, span, json);
        return true;
    }
    if (has_lines)
        history_print(&history);
    if (has_lines && has_summary)
        putchar('\n');
    if (has_summary)
        print_summary(&table, &busy, span);
    say_latency_notes(&table);
    return true;
}

static int run_timehist(const struct args *args, struct error *err)
{
    return run_sched_printer(args, print_timehist, true, err);
}

const struct command sched_timehist_command = {
    .name = "sched timehist",
    .summary = "List every turn on a CPU, with the wait before it",
    .usage = "[FILE] [-w] [-s | -S] [OPTIONS]",
    .details = "A line is printed as a thread leaves its CPU. It has the time that the thread was "
               "away before this turn, the part of that for which it was runnable, and how long "
               "it then ran. A dash is a time that was not measured, and + marks a turn that is "
               "only partly in the recording.",
    .examples = "hearth sched timehist | less\n"
                "hearth sched timehist -w --state -p 1234\n"
                "hearth sched timehist --summary\n",
    .options = { .tables = { input_options, timehist_options, sched_reading_options,
                             search_options },
                 .selects = SELECTS_THREADS,
                 .selector_letters = { { OPT_COMMS, 'c' },
                                       { OPT_TID, 't' },
                                       { OPT_CPU, 'C' },
                                       { OPT_PID, 'p' } },
                 .names_input = operand_is_input },
    .run = run_timehist,
};
