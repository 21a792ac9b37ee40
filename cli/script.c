#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/input/perf_filters.h"
#include "cli/script/printer.h"
#include "collector/perf_script/perf_script.h"
#include "core/base/text.h"
#include "core/query/spans.h"
#include "core/query/wall_events.h"

#include <errno.h>
#include <signal.h>

static const struct option_spec script_options[] = {
    { "fields", 'F', "FIELDS",
      "Any of comm, pid, tid, cpu, time, period, event, trace, ip, sym, symoff, dso and srcline; "
      "or "
      "changes to the usual ones, as in +pid,-cpu. After sw:, hw: or trace:, only for such "
      "events." },
    { "hide-call-graph", 'G', NULL, "One line a sample." },
    { "max-stack", 0, "N", "At most this many frames of each stack, from the innermost." },
    { "no-inline", 0, NULL, "Leave out inlined calls." },
    { "inline", 0, NULL, "List inlined calls, which is the default." },
    { "ns", 0, NULL, "Print times to the nanosecond." },
    { "reltime", 0, NULL, "Print times from the start of the recording." },
    { "header", 0, NULL, "Begin with comments on the recording." },
    { "header-only", 0, NULL, "Print only those." },
    { "event", 0, "NAME",
      "Only this event. The default is wall-time if there is one, and else all." },
    { "comms", 'c', "NAMES", "Only threads with these names." },
    { "pid", 0, "PIDS", "Only these processes." },
    { "tid", 0, "TIDS", "Only these threads." },
    { "cpu", 'C', "CPUS", "Only samples on these CPUs." },
    { "dsos", 0, "NAMES", "Only samples that ran in these programs or libraries." },
    { "symbols", 'S', "NAMES", "Only samples that ran in these functions." },
    { "time", 0, "START,STOP",
      "Only between these printed times; or a part, as in 10%/2 or 20%-35%." },
    { "force", 'f', NULL, "Accepted as in perf; hearth reads any file that you may." },
    { NULL },
};

struct entry {
    int64_t time;
    uint32_t event, row;
};

struct layout {
    unsigned fields;
    bool with_stack;
    struct spans spans;
};

struct script {
    struct perf_filters filters;
    VEC(struct layout) layouts; /* by event */
    VEC(struct entry) entries;
    struct script_printer printer;
};

static void script_free(struct script *script)
{
    perf_filters_free(&script->filters);
    vec_each(layout, &script->layouts)
        spans_free(&layout->spans);
    vec_free(&script->layouts);
    vec_free(&script->entries);
    script_printer_free(&script->printer);
}

static bool has_stacks(const struct profile *profile, const struct event *event)
{
    for (size_t row = 0; row < event->samples.rows; row++)
        if (profile->stacks.items[event->samples.stack[row]].caller)
            return true;
    return false;
}

static bool add_event(struct script *script, const struct args *args, uint32_t index,
                      struct error *err)
{
    const struct profile *profile = script->printer.profile;
    const struct event *event = &profile->events.items[index];
    struct selection *selection = &script->filters.selection;
    struct layout *layout = &script->layouts.items[index];
    SCOPED(vec_release) u32_vec rows = { 0 };
    if (event->samples.rows == 0)
        return true;
    selection->event = profile_string(profile, event->name);
    layout->with_stack = !args_has(args, "hide-call-graph") && has_stacks(profile, event);
    if (!selection_event(selection, profile, err) ||
        !script_fields_choose(&layout->fields, args, profile, event, layout->with_stack, err))
        return false;
    script->printer.event_width =
        MAX(script->printer.event_width, (int)MIN(strlen(selection->event), (size_t)99));
    if (!spans_cut(&layout->spans, profile, event, selection))
        return error_no_memory(err);
    event = layout->spans.event;
    if (!selection_rows_untransformed(selection, profile, event, &rows))
        return error_no_memory(err);
    vec_each(row, &rows) {
        struct entry entry = { event->samples.time ? event->samples.time[*row] : 0, index, *row };
        if (layout->fields &&
            perf_filters_allow(&script->filters, profile, event->samples.stack[*row]) &&
            !vec_push(&script->entries, entry))
            return error_no_memory(err);
    }
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time)
                              : COMPARE(pair_key(a->event, a->row), pair_key(b->event, b->row));
}

static bool prepare(struct script *script, const struct args *args, struct error *err)
{
    struct script_printer *printer = &script->printer;
    const struct profile *profile = printer->profile;
    printer->no_inline = args_has(args, "no-inline");
    printer->nanoseconds = args_has(args, "ns");
    printer->origin = args_has(args, "reltime") ? 0 : perf_time_origin(profile);
    printer->max_stack = UINT64_MAX;
    if (!args_integer(args, "max-stack", 1, UINT32_MAX, &printer->max_stack, err) ||
        !perf_filters_parse(&script->filters, args, profile, err))
        return false;
    if (!vec_resize(&script->layouts, profile->events.count) ||
        !code_index_build(&printer->code, profile))
        return error_no_memory(err);
    /* Wall-time holds the other events' time again, and readers of this text would add them up. */
    struct selection named = { args_value(args, "event", NULL) };
    const struct event *only =
        named.event ? selection_event(&named, profile, err) : default_event(profile);
    if (named.event && !only)
        return false;
    bool takes_all = !named.event && !(only && event_is_wall_time(profile, only));
    for (uint32_t index = 0; index < profile->events.count && !args_has(args, "header-only");
         index++)
        if ((takes_all ? !event_is_added(profile, &profile->events.items[index])
                       : only == &profile->events.items[index]) &&
            !add_event(script, args, index, err))
            return false;
    vec_sort(&script->entries, compare_entries);
    return true;
}

static bool has_unusual_unit(const struct profile *profile, const struct event *event)
{
    return strcmp(profile_string(profile, event->unit),
                  perf_script_implied_unit(profile_string(profile, event->name))) != 0;
}

/* What one printed entry is, or NULL if it is a sample, or a span of --wall as its event shows. */
static const char *entry_noun(const struct profile *profile, const struct event *event)
{
    if (event_has_waits(profile, event))
        return NULL;
    if (!profile_counts_samples(profile))
        return event_count_noun(profile, event);
    for (size_t row = 0; event->samples.count && row < event->samples.rows; row++)
        if (event->samples.count[row] != 1)
            return "record";
    return NULL;
}

/* Whether the printed weights would be misread without the header. */
static bool needs_header(const struct script *script)
{
    const struct profile *profile = script->printer.profile;
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct event *event = &profile->events.items[i];
        unsigned fields = script->layouts.items[i].fields;
        if (fields & FIELD_PERIOD && fields & FIELD_EVENT &&
            (has_unusual_unit(profile, event) || entry_noun(profile, event)))
            return true;
    }
    return false;
}

static void print_header(const struct profile *profile)
{
    static const char *const facts[][2] = {
        { "hostname", FACT_HOST }, { "os release", FACT_KERNEL }, { "recorder", FACT_RECORDER },
        { "arch", FACT_ARCH },     { "cmdline", FACT_COMMAND },
    };
    puts("# ========");
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (profile_fact_text(profile, facts[i][1])[0])
            print_line(stdout, "# %s : %s", facts[i][0], profile_fact_text(profile, facts[i][1]));
    const char *noun = NULL;
    vec_each(event, &profile->events) {
        struct script_event_name name = script_event_name(profile, event);
        print_line(stdout, "# event : name = %s", name.text);
        if (has_unusual_unit(profile, event))
            print_line(stdout, PERF_SCRIPT_UNIT_LABEL "%s : %s", name.text,
                       profile_string(profile, event->unit));
        noun = noun ? noun : entry_noun(profile, event);
    }
    if (noun)
        print_line(stdout, PERF_SCRIPT_ENTRY_LABEL "%s", noun);
    puts("# ========\n#");
    fflush(stdout);
}

static int run_script(const struct args *args, struct error *err)
{
    if (!args_refuse_operands(
            args, "hearth runs no Perl or Python scripts, and -i names the profile", err))
        return EXIT_USAGE;
    SCOPED(profile_release) struct profile *profile = input_load(args, NULL, err);
    if (!profile)
        return EXIT_FAILURE;
    SCOPED(sink_free) struct sink out = sink_to_fd(STDOUT_FILENO);
    SCOPED(script_free) struct script script = { .printer = { profile, &out } };
    if (!prepare(&script, args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    signal(SIGPIPE, SIG_IGN);
    if (args_has(args, "header") || args_has(args, "header-only") ||
        (script.entries.count && needs_header(&script)))
        print_header(profile);
    else if (script.entries.count == 0)
        say("there are no samples to print; `hearth info` shows what the profile holds");
    vec_each(entry, &script.entries) {
        const struct layout *layout = &script.layouts.items[entry->event];
        if (!out.failure && !script_print(&script.printer, layout->spans.event, entry->row,
                                          layout->fields, layout->with_stack))
            out.failure = ENOMEM;
    }
    return finish_stdout(&out, err) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command script_command = {
    .name = "script",
    .summary = "Print every sample, as `perf script` does",
    .usage = "[-i FILE] [-F FIELDS] [OPTIONS]",
    .details = "Samples come in the order of time, each with its stack from the innermost frame. "
               "An address is within its program or library.",
    .examples = "hearth script | less\n"
                "hearth script -F +pid | gzip > profile.txt.gz\n"
                "hearth script -G -F comm,time,ip,sym --comms worker\n",
    .options = { .tables = { input_options, script_options, search_options } },
    .run = run_script,
};
