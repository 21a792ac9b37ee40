#include "cli/sched/commands.h"

static const struct option_spec latency_options[] = {
    { OPT_SORT, 's', "KEYS",
      "Any of avg, p99, max, when, switch, runtime, comm and pid. The default "
      "is " LATENCY_DEFAULT_KEYS "." },
    { OPT_PIDS, 'p', NULL, "A row for each thread, where the default is one for each name." },
    { OPT_CPU_UPPER, 0, "CPUS", "As --cpu." },
    { 0 },
};

#define COLUMNS "%-24s %12s %10s %12s %12s %12s  %s"

static void print_task(const struct profile *profile, const char *name,
                       const struct task_latency *task)
{
    print_line(stdout, COLUMNS, name, milliseconds_text(task->run_ns).text,
               decimal_text(task->switches, 0).text, milliseconds_text(task->mean_delay_ns).text,
               milliseconds_text(task->p99_delay_ns).text,
               milliseconds_text(task->max_delay_ns).text,
               task->delays ? timestamp_text(profile, task->worst_start).text : "-");
}

static void print_table(const struct latency_table *table)
{
    const struct profile *profile = table->profile;
    print_line(stdout, COLUMNS, "Task", "Runtime ms", "Switches", "Avg delay ms", "p99 delay ms",
               "Max delay ms", "Max delay start");
    vec_each(task, &table->tasks) {
        const struct thread *thread = &profile->threads.items[task->thread];
        char name[64];
        snprintf(name, sizeof name, task->threads == 1 ? "%.40s:%u" : "%.40s:(%u)",
                 profile_string(profile, thread->name),
                 task->threads == 1 ? thread->tid : task->threads);
        print_task(profile, name, task);
    }
    print_task(profile, "TOTAL", &table->total);
    say_latency_notes(table);
}

static bool print_latency(const struct args *args, const struct profile *profile,
                          const struct selection *selection, struct json_writer *json,
                          struct error *err)
{
    SCOPED(latency_table_free) struct latency_table table = { profile, !args_has(args, OPT_PIDS) };
    if (!latency_table_build(&table, selection, err) ||
        !latency_table_sort(&table, args_value(args, OPT_SORT, LATENCY_DEFAULT_KEYS), ORDER_DEFAULT,
                            err))
        return false;
    if (json)
        latency_write_members(json, &table, ALL_ROWS);
    else
        print_table(&table);
    return true;
}

static int run_latency(const struct args *args, struct error *err)
{
    return run_sched_printer(args, print_latency, false, err);
}

const struct command sched_latency_command = {
    .name = "sched latency",
    .summary = "List each task's run time, switches and delays",
    .usage = "[FILE] [-s KEYS] [-p] [OPTIONS]",
    .details = "A delay is the time for which a thread could have run and had no CPU: from its "
               "wake-up, or from when it was preempted, until it runs. A dash means that none "
               "was measured.",
    .examples = "hearth sched latency\n"
                "hearth sched latency --pids --sort max --comms worker\n"
                "hearth sched latency perf.data --json\n",
    .options = { .tables = { input_options, latency_options, sched_reading_options,
                             search_options },
                 .selects = SELECTS_THREADS,
                 .selector_letters = { { OPT_COMMS, 'c' }, { OPT_TID, 't' }, { OPT_CPU, 'C' } },
                 .names_input = operand_is_input },
    .run = run_latency,
};
