#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/input/selection_flags.h"
#include "cli/script/printer.h"
#include "core/base/text.h"
#include "core/formats/export/size_limit.h"
#include "core/formats/import/perf_script/perf_script.h"
#include "core/query/extract/extract.h"
#include "core/query/select/spans.h"
#include "core/query/select/time_range.h"
#include "core/query/states/wall_events.h"
#include "core/query/tree/interpreter_frames.h"

#include <errno.h>
#include <signal.h>

static const struct option_spec script_options[] = {
    { OPT_FIELDS, 'F', "FIELDS",
      "Any of comm, pid, tid, cpu, time, period, event, trace, ip, sym, symoff, dso, srcline and "
      "labels; "
      "or "
      "changes to the usual ones, as in +pid,-cpu. After sw:, hw: or trace:, only for such "
      "events." },
    { OPT_HIDE_CALL_GRAPH, 'G', NULL, "One line a sample." },
    { OPT_MAX_STACK, 0, "N", "At most this many frames of each stack, from the innermost." },
    { OPT_INLINE, 0, NULL, "List inlined calls, which is the default." },
    { OPT_NS, 0, NULL, "Print times to the nanosecond." },
    { OPT_RELTIME, 0, NULL, "Print times from the start of the recording." },
    { OPT_HEADER, 0, NULL, "Begin with comments on the recording." },
    { OPT_HEADER_ONLY, 0, NULL, "Print only those." },
    { 0 },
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
    struct selection selection;
    const struct profile *original;
    struct profile *transformed; /* or NULL */
    VEC(struct layout) layouts;  /* by event */
    VEC(struct entry) entries;
    struct script_printer printer;
};

static void script_free(struct script *script)
{
    selection_free(&script->selection);
    profile_free(script->transformed);
    vec_each(layout, &script->layouts)
        spans_free(&layout->spans);
    vec_free(&script->layouts);
    vec_free(&script->entries);
    script_printer_free(&script->printer);
}

static bool add_event(struct script *script, const struct args *args, uint32_t index,
                      struct error *err)
{
    const struct profile *profile = script->printer.profile;
    const struct event *event = &profile->events.items[index];
    struct selection *selection = &script->selection;
    struct layout *layout = &script->layouts.items[index];
    SCOPED(vec_release) u32_vec rows = { 0 };
    if (event->samples.rows == 0)
        return true;
    selection->event = profile_string(profile, event->name);
    const struct event *original = selection_event(selection, script->original, err);
    if (!original)
        return false;
    /* A transform may leave stacks of one location, whose inlined calls are still to be listed. */
    layout->with_stack =
        !args_has(args, OPT_HIDE_CALL_GRAPH) && event_has_callers(script->original, original);
    if (!script_fields_choose(&layout->fields, args, event, layout->with_stack, err))
        return false;
    script->printer.event_width =
        MAX(script->printer.event_width, (int)MIN(strlen(selection->event), (size_t)99));
    if (!spans_clip(&layout->spans, profile, event, selection))
        return error_no_memory(err);
    event = layout->spans.event;
    if (!selection_rows_untransformed(selection, profile, event, &rows))
        return error_no_memory(err);
    vec_each(row, &rows) {
        struct entry entry = { event->samples.time ? event->samples.time[*row] : 0, index, *row };
        if (layout->fields && !vec_push(&script->entries, entry))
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

/* The printer reads stacks of locations, so transformed ones are made in a copy of the profile. It
 * leaves out inlined calls itself, since perf then prints the innermost line and not the call's. */
static bool apply_transforms(struct script *script, struct error *err)
{
    struct selection *selection = &script->selection;
    script->printer.no_inline = selection->no_inline;
    if (selection->transforms.count == (selection->no_inline ? 1 : 0) &&
        !profile_has_script_functions(script->printer.profile))
        return true;
    struct selection transforms = { .event = selection->event,
                                    .transforms = selection->transforms };
    struct extract_options keeping = {
        .all_events = true, .heap_filters = selection, .no_source = true, .hides_interpreter = true
    };
    script->transformed = profile_extract(script->printer.profile, &transforms, keeping, err);
    script->printer.profile = script->transformed;
    selection->transforms.count = 0;
    return script->transformed != NULL;
}

/* Every sample repeats its stack, so a small profile of deep recursion could fill a disk. */
static bool check_depth(const struct script *script, struct error *err)
{
    enum { MAX_DEEP_FRAMES = 10000000 };
    SCOPED(vec_release) u32_vec depths = { 0 };
    if (!stack_depths(script->printer.profile, &depths))
        return error_no_memory(err);
    int64_t frames = 0;
    vec_each(entry, &script->entries) {
        const struct layout *layout = &script->layouts.items[entry->event];
        uint32_t depth = depths.items[layout->spans.event->samples.stack[entry->row]];
        if (layout->with_stack && (layout->fields & FIELD_IP) && depth > USUAL_STACK_DEPTH)
            frames += depth - USUAL_STACK_DEPTH;
    }
    return frames <= MAX_DEEP_FRAMES ||
           error_set(err, EFBIG,
                     "its samples have %s frames below a depth of %s; fold them with "
                     "--no-recursion, or say how many to print of each stack with --max-stack",
                     count_text(frames).text, count_text(USUAL_STACK_DEPTH).text);
}

static bool prepare(struct script *script, const struct args *args, struct error *err)
{
    struct script_printer *printer = &script->printer;
    printer->nanoseconds = args_has(args, OPT_NS);
    printer->origin = args_has(args, OPT_RELTIME) ? 0 : profile_clock_origin(printer->profile);
    printer->max_stack = UINT64_MAX;
    if (!args_integer(args, OPT_MAX_STACK, 1, UINT32_MAX, &printer->max_stack, err) ||
        !selection_fit(&script->selection, printer->profile, err) || !apply_transforms(script, err))
        return false;
    const struct profile *profile = printer->profile;
    if (!vec_resize(&script->layouts, profile->events.count) ||
        !code_index_build(&printer->code, profile))
        return error_no_memory(err);
    /* Wall-time contains the other events' time again, and readers of this text would add them up.
     */
    struct selection named = { script->selection.event };
    const struct event *only =
        named.event ? selection_event(&named, profile, err) : default_event(profile);
    if (named.event && !only)
        return false;
    bool takes_all = !named.event && !(only && event_is_wall_time(profile, only));
    for (uint32_t index = 0; index < profile->events.count && !args_has(args, OPT_HEADER_ONLY);
         index++)
        if ((takes_all ? !event_is_added(profile, &profile->events.items[index])
                       : only == &profile->events.items[index]) &&
            !add_event(script, args, index, err))
            return false;
    vec_sort(&script->entries, compare_entries);
    return args_has(args, OPT_MAX_STACK) || check_depth(script, err);
}

static bool has_unusual_unit(const struct profile *profile, const struct event *event)
{
    return strcmp(profile_string(profile, event->unit),
                  perf_script_implied_unit(profile_string(profile, event->name))) != 0;
}

/* Returns the noun for one printed entry, or NULL if it is a sample or an interval of --wall. */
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

/* Returns whether the printed weights would be misread without the header. */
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
    SCOPED(sink_free) struct sink out = sink_to_fd(STDOUT_FILENO);
    SCOPED(profile_release) struct profile *profile = NULL;
    SCOPED(script_free) struct script script = { .printer.out = &out };
    if (!args_refuse_operands(args, "name one profile; hearth runs no scripts", err) ||
        !selection_from_flags(&script.selection, args, err))
        return EXIT_USAGE;
    profile = input_load(args, NULL, err);
    if (!profile)
        return EXIT_FAILURE;
    script.original = script.printer.profile = profile;
    if (!prepare(&script, args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    signal(SIGPIPE, SIG_IGN);
    if (args_has(args, OPT_HEADER) || args_has(args, OPT_HEADER_ONLY) ||
        (script.entries.count && needs_header(&script)))
        print_header(profile);
    else if (script.entries.count == 0)
        note("there are no samples to print; `hearth info` shows what the profile holds");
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
    .usage = "[FILE] [-F FIELDS] [OPTIONS]",
    .details = "Samples come in the order of time, each with its stack from the innermost frame. "
               "An address is within its program or library.",
    .examples = "hearth script | less\n"
                "hearth script -F +pid | gzip > profile.txt.gz\n"
                "hearth script -G -F comm,time,ip,sym --comms worker\n",
    .options = { .tables = { input_options, script_options, search_options },
                 .selects = SELECTS_SAMPLES,
                 .selector_letters = { { OPT_COMMS, 'c' }, { OPT_SYMBOLS, 'S' }, { OPT_CPU, 'C' } },
                 .names_input = operand_is_input },
    .run = run_script,
};
