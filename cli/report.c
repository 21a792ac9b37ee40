#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "cli/input/perf_filters.h"
#include "cli/report/cells.h"
#include "cli/report/print.h"
#include "cli/report/quality_text.h"
#include "cli/screen/browse.h"

#include "core/profile/losses.h"
#include "core/query/function_ref.h"
#include "core/query/wall_events.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>

static const struct option_spec report_options[] = {
    { "call-graph", 'g', "[SETTINGS]",
      "Any of these, with commas between: graph, fractal, flat, folded or none; the least "
      "percentage to show; the most branches; caller or callee; percent, period or count. The "
      "default is graph,0.5,caller, or callee with --no-children." },
    { "inverted", 'G', NULL, "Draw call graphs from callers down, as -g caller does." },
    { "comms", 'c', "NAMES", "Only the rows of these commands." },
    { "dsos", 'd', "NAMES", "Only the rows of these programs and libraries." },
    { "symbols", 'S', "NAMES", "Only the rows of these functions." },
    { "pid", 0, "PIDS", "Only the rows of these processes, as in 120,130-135." },
    { "tid", 0, "TIDS", "Only the rows of these threads." },
    { "cpu", 'C', "CPUS", "Only samples on these CPUs." },
    { "time", 0, "RANGE",
      "Only samples from START,STOP, as `script` prints times, or in a part such as 10%/2 or "
      "20%-35%." },
    { "event", 0, "NAME", "Only this event's table." },
    { "no-inline", 0, NULL, "Give an inlined function's samples to the function that holds it." },
    { "hide-unresolved", 'U', NULL, "Only the rows of functions with names." },
    { "field-separator", 't', "TEXT", "Put this between columns, and no padding." },
    { "inline", 0, NULL, "Accepted as in perf; inlined functions are shown unless --no-inline." },
    { "header", 0, NULL, "Begin with where, when and how the profile was recorded." },
    { "quiet", 'q', NULL, "Print only the rows, and no warnings." },
    { "force", 'f', NULL, "Accepted as in perf; a file's owner is never checked." },
    { NULL },
};

static const struct option_spec transform_options[] = {
    { "focus", 0, "FUNCTION", "Only what ran under this function." },
    { "drop", 0, "FUNCTION", "Leave out what ran under this function." },
    { "no-kernel", 0, NULL, "Give the kernel's samples to the function that entered it." },
    { "no-recursion", 0, NULL, "Show a function that calls itself as one frame." },
    { NULL },
};

struct report {
    const struct args *args;
    struct report_layout layout;
    struct params params;
    struct perf_filters filters;
    struct profile *profile;
    bool has_code;
};

static void report_free(struct report *r)
{
    params_free(&r->params);
    perf_filters_free(&r->filters);
    profile_free(r->profile);
}

static bool parse_report(struct report *r, struct error *err)
{
    const struct args *args = r->args;
    struct report_layout *layout = &r->layout;
    if (!args_refuse_operands(args, "name the profile with -i", err) ||
        !layout_parse(layout, args, "comm,dso,symbol", err) ||
        !graph_layout_parse(&layout->graph, args_value(args, "call-graph", ""), err) ||
        !params_from_options(&r->params, args, transform_options, err))
        return false;
    if (args_has(args, "inverted") && !graph_layout_parse(&layout->graph, "caller", err))
        return false;
    layout->hides_unnamed = args_has(args, "hide-unresolved");
    layout->separator = args_value(args, "field-separator", NULL);
    if (layout->separator && (!layout->separator[0] || strcmp(layout->separator, ".") == 0))
        return error_set(err, EINVAL, "-t needs a separator other than '.', as in -t ,");
    return true;
}

/* Events without samples get no table, unless there are no others. */
static bool is_reported(const struct report *r, const struct event *event)
{
    if (r->filters.selection.event)
        return strcmp(profile_string(r->profile, event->name), r->filters.selection.event) == 0;
    vec_each(other, &r->profile->events)
        if (other->samples.rows)
            return event->samples.rows > 0 && !event_is_added(r->profile, event);
    return true;
}

static bool choose_samples(struct report *r, struct error *err)
{
    struct selection *selection = &r->filters.selection;
    if (!perf_filters_parse(&r->filters, r->args, r->profile, err) ||
        !transforms_parse(&selection->transforms, &r->params, err))
        return false;
    selection->event = args_value(r->args, "event", NULL);
    vec_each(transform, &selection->transforms) {
        SCOPED(vec_release) u32_vec named = { 0 };
        if (transform_specs[transform->kind].operand == OPERAND_FUNCTION &&
            !function_ref_find(r->profile, transform->operand, &named, err))
            return refuse_unknown_symbol(r->profile, transform->operand, err);
    }
    return selection_event(selection, r->profile, err) != NULL;
}

/* All that can be wrong with the request is found here, before anything is printed. */
static bool fit_to_profile(struct report *r, struct error *err)
{
    bool has_graphs = false;
    if (!choose_samples(r, err))
        return false;
    vec_each(event, &r->profile->events) {
        if (!is_reported(r, event))
            continue;
        struct amount total;
        struct selection selection = r->filters.selection;
        selection.event = profile_string(r->profile, event->name);
        if (!selection_event(&selection, r->profile, err) ||
            !event_total(r->profile, event, &total, err))
            return false;
        has_graphs = has_graphs || event_has_callers(r->profile, event);
        for (size_t i = 0; i < r->layout.key_count; i++) {
            enum report_key key = r->layout.keys[i];
            if ((key == KEY_PID || key == KEY_TID || key == KEY_CPU) &&
                !event_require(event, key == KEY_CPU ? SAMPLE_CPU : SAMPLE_THREAD,
                               report_key_names[key], err))
                return false;
        }
    }
    layout_settle(&r->layout, r->args, has_graphs);
    return true;
}

static void add_preamble(struct buffer *text, const struct report *r, const struct sheet *sheet)
{
    static const char *const facts[][2] = {
        { "hostname", FACT_HOST },     { "os release", FACT_KERNEL }, { "arch", FACT_ARCH },
        { "recorder", FACT_RECORDER }, { "cmdline", FACT_COMMAND },
    };
    for (size_t i = 0; args_has(r->args, "header") && i < COUNT_OF(facts); i++) {
        buffer_printf(text, "# %s : ", facts[i][0]);
        add_shown(text, profile_fact_text(r->profile, facts[i][1]));
        buffer_add_text(text, "\n");
    }
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (!sheet->left_out[key])
            continue;
        buffer_printf(text, "# %s: ", report_key_names[key]);
        add_shown(text, sheet->left_out[key]);
        buffer_add_text(text, "\n");
    }
    buffer_printf(text, "#\n# Total Lost Samples: %" PRId64 "\n#\n",
                  profile_lost_samples(r->profile));
}

static bool print_table(struct sink *out, const struct report *r, struct sheet *sheet,
                        bool is_first)
{
    bool titled = !args_has(r->args, "quiet");
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (is_first)
        add_preamble(&text, r, sheet);
    buffer_add_text(&text, "# ");
    add_sample_count(&text, sheet);
    buffer_add_text(&text, "\n# ");
    add_event_count(&text, sheet);
    buffer_add_text(&text, "\n#\n");
    sink_text(out, is_first ? "" : "\n\n");
    sink_text(out, titled ? buffer_text(&text) : "");
    return !text.failed && print_rows(out, sheet, SIZE_MAX, titled);
}

static bool write_table(struct json_writer *json, const struct report *r, struct sheet *sheet)
{
    bool with_graphs = sheet->layout.graph.style != GRAPH_NONE &&
                       (args_has(r->args, "call-graph") || args_has(r->args, "inverted"));
    jw_object(json, NULL);
    bool written = write_sheet_members(json, sheet, SIZE_MAX, with_graphs);
    jw_end_object(json);
    return written;
}

/* The default event, and then the others in their order. */
static const struct event *event_in_turn(const struct profile *profile, size_t turn)
{
    const struct event *first = default_event(profile), *own = &profile->events.items[turn];
    return turn == 0 ? first : own <= first ? own - 1 : own;
}

static bool print_tables(const void *report, struct sink *out, struct error *err)
{
    const struct report *r = report;
    bool as_json = args_has(r->args, "json"), is_first = true;
    struct json_writer json = { .sink = out };
    if (as_json) {
        jw_object(&json, NULL);
        jw_int(&json, "lost_samples", profile_lost_samples(r->profile));
        jw_array(&json, "tables");
    }
    for (size_t turn = 0; turn < r->profile->events.count; turn++) {
        const struct event *event = event_in_turn(r->profile, turn);
        if (!is_reported(r, event))
            continue;
        struct selection selection = r->filters.selection;
        selection.event = profile_string(r->profile, event->name);
        SCOPED(sheet_free) struct sheet sheet = { 0 };
        if (!sheet_build(&sheet, r->profile, &selection, &r->layout, err))
            return false;
        if (!(as_json ? write_table(&json, r, &sheet) : print_table(out, r, &sheet, is_first)))
            return error_no_memory(err);
        is_first = false;
    }
    if (as_json) {
        jw_end_array(&json);
        jw_end_object(&json);
        sink_char(out, '\n');
    }
    return sink_finish(out, err);
}

/* A perf.data file has no code, which is read from the binaries when first wanted. */
static const struct profile *with_code(void *report, const char *ref, struct error *err)
{
    struct report *r = report;
    (void)ref;
    r->has_code = r->has_code || perf_data_embed(r->profile, r->args, NULL, err);
    return r->has_code ? r->profile : NULL;
}

static int run_report(const struct args *args, struct error *err)
{
    SCOPED(report_free) struct report r = { args };
    if (!parse_report(&r, err))
        return EXIT_USAGE;
    r.profile = input_open(args, NULL, err);
    if (!r.profile || !fit_to_profile(&r, err))
        return EXIT_FAILURE;
    setlocale(LC_CTYPE, ""); /* for the widths of characters */
    if (!args_has(args, "quiet"))
        print_quality_warnings(stderr, r.profile, false);
    struct screen_source source = { r.profile, &r, with_code };
    bool shown = wants_screen(args) ? browse_table(&source, &r.filters.selection, &r.layout, err)
                                    : write_output("-", print_tables, &r, err);
    return shown ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command report_command = {
    .name = "report",
    .summary = "Show where a profile's samples fell, as a table",
    .usage = "[-i FILE] [OPTIONS]",
    .details = "As `perf report`. On a terminal the table is interactive, and ? lists its keys. "
               "Each event has a table of its own, with wall-time first. Shares stay those of all "
               "samples when a "
               "filter hides rows.",
    .examples = "hearth report\n"
                "hearth report --stdio --no-children -g none -n\n"
                "hearth report -i perf.data --sort comm,dso --percent-limit 1\n"
                "hearth report --no-children --symbols malloc --stdio\n"
                "hearth report --json --sort sym | jq '.tables[0].rows[:5]'\n",
    .options = { .tables = { input_options, layout_options, report_options, transform_options,
                             search_options } },
    .run = run_report,
};
