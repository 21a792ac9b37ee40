#include "core/query/views/wakers/wakers.h"

#include "cli/sched/commands.h"
#include "core/profile/process_tree.h"

static const struct option_spec waker_options[] = {
    { OPT_SORT, 's', "KEYS",
      "What makes a row: thread, function or thread,function. The default is " WAKER_DEFAULT_KEYS
      "." },
    { OPT_STACKS, 'g', NULL, "Under each row, print the waker's stack that ended the most sleep." },
    { 0 },
};

#define COLUMNS "%10s %7s %10s %9s %8s  %s"

static const char *function_name(const struct profile *profile, function_id id)
{
    return id ? profile_string(profile, profile->functions.items[id].name) : "[stack not seen]";
}

static void print_row(const struct waker_table *table, const struct waker_row *row, bool with_stack)
{
    const struct profile *profile = table->profile;
    SCOPED(buffer_free) struct buffer who = { 0 };
    if (table->by_thread)
        buffer_printf(&who, "%u:%s%s", profile->threads.items[row->thread].tid,
                      labelled_thread_name(profile, row->thread), table->by_function ? " in " : "");
    if (table->by_function)
        buffer_add_text(&who, function_name(profile, row->function));
    if (row->waited_in)
        buffer_printf(&who, "  ->  %s", function_name(profile, row->waited_in));
    print_line(stdout, COLUMNS, duration_text((double)row->waited_ns).text,
               percent_text((double)row->waited_ns / (double)table->slept_ns).text,
               duration_text((double)row->direct_ns).text, count_text(row->wakeups).text,
               count_text(row->waiters).text, buffer_text(&who));
    struct waker_frames frames = waker_frames_of(profile, with_stack ? row->stack : 0);
    for (size_t i = 0; i < frames.count; i++)
        print_line(stdout, COLUMNS "%s", "", "", "", "", "", "    ",
                   function_name(profile, frames.functions[i]));
}

static void print_rest(const struct waker_table *table, int64_t ns, const char *what)
{
    if (ns)
        print_line(stdout, COLUMNS, duration_text((double)ns).text,
                   percent_text((double)ns / (double)table->slept_ns).text, "", "", "", what);
}

static bool print_wakers(const struct args *args, const struct profile *profile,
                         const struct selection *selection, struct json_writer *json,
                         struct error *err)
{
    SCOPED(waker_table_free) struct waker_table table = { profile };
    if (!waker_table_set_keys(&table, args_value(args, OPT_SORT, WAKER_DEFAULT_KEYS), err) ||
        !waker_table_build(&table, selection, err))
        return false;
    if (json) {
        wakers_write_members(json, &table, ALL_ROWS);
        return true;
    }
    print_line(stdout, COLUMNS, "Waited", "Share", "Directly", "Wake-ups", "Waiters",
               "Woken by  ->  where they mostly waited");
    vec_each(row, &table.rows)
        print_row(&table, row, args_has(args, OPT_STACKS));
    print_rest(&table, table.external_ns, "[a timer, a device or a task that was not recorded]");
    print_rest(&table, table.unfinished_ns, "[no wake-up in the recording]");
    fflush(stdout);
    if (!table.slept_ns)
        note("no thread slept in the selection");
    return true;
}

static int run_wakers(const struct args *args, struct error *err)
{
    return run_sched_printer(args, print_wakers, true, err);
}

const struct command sched_wakers_command = {
    .name = "sched wakers",
    .summary = "Rank who woke the waiting threads, such as the holder of a lock",
    .usage = "[FILE] [-s KEYS] [-g] [OPTIONS]",
    .details = "Each sleep counts for the thread and function that ended it. Time in which that "
               "thread queued for a lock too goes to the one that woke it. The filters choose "
               "the waits, and not the wakers. The profile must be from `sudo hearth record "
               "--wall`, or from `perf sched record`.",
    .examples = "hearth sched wakers\n"
                "hearth sched wakers -g --focus handle_request\n"
                "hearth sched wakers --sort thread --json\n",
    .options = { .tables = { input_options, waker_options, sched_reading_options, search_options },
                 .selects = SELECTS_SAMPLES,
                 .selector_letters = { { OPT_COMMS, 'c' }, { OPT_TID, 't' }, { OPT_CPU, 'C' } },
                 .names_input = operand_is_input },
    .run = run_wakers,
};
