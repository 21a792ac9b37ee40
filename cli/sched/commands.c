#include "cli/sched/commands.h"

#include "cli/base/output.h"
#include "cli/input/selection_flags.h"
#include "core/query/select/time_range.h"

#include <errno.h>
#include <inttypes.h>

const struct option_spec sched_reading_options[] = {
    { OPT_JSON, 0, NULL, "Print JSON, with times in nanoseconds." },
    { 0 },
};

int run_sched_printer(const struct args *args, sched_printer *print, bool needs_stacks,
                      struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    if (!input_refuse_operands(args, err) || !selection_from_flags(&selection, args, err))
        return EXIT_USAGE;
    SCOPED(profile_release)
    struct profile *profile =
        needs_stacks ? input_load(args, NULL, err) : input_load_states(args, err);
    if (!profile || !schedule_require(profile, err))
        return EXIT_FAILURE;
    SCOPED(sink_free) struct sink out = sink_to_fd(STDOUT_FILENO);
    struct json_writer json = { .sink = &out };
    bool as_json = args_has(args, OPT_JSON);
    if (as_json) { /* this stays in the sink if the printer fails */
        jw_object(&json, NULL);
        jw_int(&json, "time_origin_ns", profile_clock_origin(profile));
    }
    if (!selection_fit(&selection, profile, err) ||
        !print(args, profile, &selection, as_json ? &json : NULL, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    if (as_json) {
        jw_end_object(&json);
        sink_char(&out, '\n');
    }
    return finish_stdout(&out, err) ? EXIT_SUCCESS : EXIT_FAILURE;
}

struct short_text milliseconds_text(int64_t ns)
{
    struct short_text shown = { "-" };
    if (ns != NOT_MEASURED)
        snprintf(shown.text, sizeof shown.text, "%.3f", (double)ns / 1e6);
    return shown;
}

struct short_text timestamp_text(const struct profile *profile, int64_t time)
{
    struct short_text shown;
    uint64_t us = ((uint64_t)profile_clock_origin(profile) + (uint64_t)time) / 1000;
    snprintf(shown.text, sizeof shown.text, "%" PRIu64 ".%06" PRIu64, us / 1000000, us % 1000000);
    return shown;
}

struct short_text task_text(const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    uint32_t pid = profile->processes.items[thread->process].pid;
    const char *name = profile_string(profile, thread->name);
    struct short_text shown;
    if (pid == thread->tid)
        snprintf(shown.text, sizeof shown.text, "%.23s[%u]", name, pid);
    else
        snprintf(shown.text, sizeof shown.text, "%.23s[%u/%u]", name, thread->tid, pid);
    return shown;
}

void say_latency_notes(const struct latency_table *table)
{
    struct latency_notes notes = latency_notes_of(table);
    fflush(stdout);
    if (!table->tasks.count)
        note("no thread ran in the selection");
    for (size_t i = 0; table->tasks.count && i < notes.count; i++)
        note("%s", notes.texts[i]);
}
