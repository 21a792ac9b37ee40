#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "cli/input/selection_flags.h"
#include "cli/screen/browse.h"
#include "cli/table/cells.h"
#include "cli/table/print.h"
#include "cli/table/quality_text.h"

#include "core/base/text.h"
#include "core/profile/losses.h"
#include "core/query/states/wall_events.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>

static const struct option_spec report_options[] = {
    { OPT_CALL_GRAPH, 'g', "[SETTINGS]",
      "Any of these, with commas between: graph, fractal, flat, folded or none; the least "
      "percentage to show; the most branches; caller or callee; percent, period or count. The "
      "default is graph,0.5,caller, or callee with --no-children." },
    { OPT_INVERTED, 'G', NULL, "Draw call graphs from callers down, as -g caller does." },
    { OPT_HIDE_UNRESOLVED, 'U', NULL, "Only the rows of functions with names." },
    { OPT_FIELD_SEPARATOR, 't', "TEXT", "Put this between columns, and no padding." },
    { OPT_INLINE, 0, NULL, "Accepted as in perf; inlined functions are shown unless --no-inline." },
    { OPT_HEADER, 0, NULL, "Begin with where, when and how the profile was recorded." },
    { OPT_QUIET, 'q', NULL, "Print only the rows, and no warnings." },
    { 0 },
};

struct report {
    const struct args *args;
    struct report_layout layout;
    struct selection selection;
    struct profile *profile;
    bool has_code;
};

static void report_free(struct report *r)
{
    selection_free(&r->selection);
    profile_free(r->profile);
}

static bool parse_report(struct report *r, struct error *err)
{
    const struct args *args = r->args;
    struct report_layout *layout = &r->layout;
    if (!input_refuse_operands(args, err) || !layout_parse(layout, args, "comm,dso,symbol", err) ||
        !graph_layout_parse(&layout->graph, args_value(args, OPT_CALL_GRAPH, ""), err) ||
        !selection_from_flags(&r->selection, args, err))
        return false;
    if (args_has(args, OPT_INVERTED) && !graph_layout_parse(&layout->graph, "caller", err))
        return false;
    layout->hides_unnamed = args_has(args, OPT_HIDE_UNRESOLVED);
    layout->separator = args_value(args, OPT_FIELD_SEPARATOR, NULL);
    if (layout->separator && (!layout->separator[0] || strcmp(layout->separator, ".") == 0))
        return error_set(err, EINVAL, "-t needs a separator other than '.', as in -t ,");
    return true;
}

/* Events without samples get no table, unless there are no others. */
static bool is_reported(const struct report *r, const struct event *event)
{
    if (r->selection.event)
        return strcmp(profile_string(r->profile, event->name), r->selection.event) == 0;
    vec_each(other, &r->profile->events)
        if (other->samples.rows)
            return event->samples.rows > 0 && !event_is_added(r->profile, event);
    return true;
}

/* All that can be wrong with the request is found here, before anything is printed. */
static bool fit_to_profile(struct report *r, struct error *err)
{
    bool has_graphs = false;
    if (!selection_fit(&r->selection, r->profile, err) ||
        !selection_event(&r->selection, r->profile, err))
        return false;
    for (size_t i = 0; i < r->layout.labels.count; i++)
        if (!require_label_key(r->profile, label_column_key(&r->layout.labels, i), err))
            return false;
    layout_take_row_filters(&r->layout, &r->selection);
    vec_each(event, &r->profile->events) {
        if (!is_reported(r, event))
            continue;
        struct amount total;
        struct selection selection = r->selection;
        selection.event = profile_string(r->profile, event->name);
        if (!selection_event(&selection, r->profile, err) ||
            !event_total(r->profile, event, &total, err))
            return false;
        has_graphs = has_graphs || event_has_callers(r->profile, event);
        for (size_t i = 0; i < r->layout.key_count; i++) {
            enum report_key key = r->layout.keys[i];
            if ((key == KEY_PID || key == KEY_TID || key == KEY_CPU || key == KEY_CMDLINE) &&
                !event_require(event, key == KEY_CPU ? SAMPLE_CPU : SAMPLE_THREAD,
                               report_key_names[key], err))
                return false;
        }
    }
    layout_finish(&r->layout, r->args, has_graphs);
    return true;
}

static void add_preamble(struct buffer *text, const struct report *r,
                         const struct table_model *model)
{
    static const char *const facts[][2] = {
        { "hostname", FACT_HOST },     { "os release", FACT_KERNEL }, { "arch", FACT_ARCH },
        { "recorder", FACT_RECORDER }, { "cmdline", FACT_COMMAND },
    };
    for (size_t i = 0; args_has(r->args, OPT_HEADER) && i < COUNT_OF(facts); i++) {
        buffer_printf(text, "# %s : ", facts[i][0]);
        add_printable(text, profile_fact_text(r->profile, facts[i][1]), SIZE_MAX);
        buffer_add_text(text, "\n");
    }
    for (unsigned key = 0; key < KEY_LABEL; key++) {
        if (!model->only_value[key])
            continue;
        buffer_printf(text, "# %s: ", report_key_names[key]);
        add_printable(text, model->only_value[key], SIZE_MAX);
        buffer_add_text(text, "\n");
    }
    buffer_printf(text, "#\n# Total Lost Samples: %" PRId64 "\n#\n",
                  profile_lost_samples(r->profile));
}

static bool print_table(struct sink *out, const struct report *r, struct table_model *model,
                        bool is_first)
{
    bool titled = !args_has(r->args, OPT_QUIET);
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (is_first)
        add_preamble(&text, r, model);
    buffer_add_text(&text, "# ");
    add_sample_count(&text, model);
    buffer_add_text(&text, "\n# ");
    add_event_count(&text, model);
    buffer_add_text(&text, "\n#\n");
    sink_text(out, is_first ? "" : "\n\n");
    sink_text(out, titled ? buffer_text(&text) : "");
    return !text.failed && print_rows(out, model, SIZE_MAX, titled);
}

static bool write_table(struct json_writer *json, const struct report *r, struct table_model *model)
{
    bool with_graphs = model->layout.graph.style != GRAPH_NONE &&
                       (args_has(r->args, OPT_CALL_GRAPH) || args_has(r->args, OPT_INVERTED));
    jw_object(json, NULL);
    bool written = table_model_write_members(json, model, SIZE_MAX, with_graphs);
    jw_end_object(json);
    return written;
}

/* The default event, and then the others in their order. */
static const struct event *event_in_order(const struct profile *profile, size_t index)
{
    const struct event *first = default_event(profile), *own = &profile->events.items[index];
    return index == 0 ? first : own <= first ? own - 1 : own;
}

static bool print_tables(const void *report, struct sink *out, struct error *err)
{
    const struct report *r = report;
    bool as_json = args_has(r->args, OPT_JSON), is_first = true;
    struct json_writer json = { .sink = out };
    if (as_json) {
        jw_object(&json, NULL);
        jw_int(&json, "lost_samples", profile_lost_samples(r->profile));
        jw_array(&json, "tables");
    }
    for (size_t index = 0; index < r->profile->events.count; index++) {
        const struct event *event = event_in_order(r->profile, index);
        if (!is_reported(r, event))
            continue;
        struct selection selection = r->selection;
        selection.event = profile_string(r->profile, event->name);
        SCOPED(table_model_free) struct table_model model = { 0 };
        if (!table_model_build(&model, r->profile, &selection, &r->layout, err))
            return false;
        if (event->samples.rows && !model.table.tree.groups.count)
            note("no sample of %s matches the filters; `hearth info` shows what the profile "
                 "contains",
                 selection.event);
        if (!(as_json ? write_table(&json, r, &model) : print_table(out, r, &model, is_first)))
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
    if (!args_has(args, OPT_QUIET))
        print_quality_warnings(stderr, r.profile, false);
    struct screen_source source = { r.profile, &r, with_code };
    bool shown = wants_screen(args) ? browse_table(&source, &r.selection, &r.layout, err)
                                    : write_output("-", print_tables, &r, err);
    return shown ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command report_command = {
    .name = "report",
    .summary = "Show where a profile's samples fell, as a table",
    .usage = "[FILE] [OPTIONS]",
    .details = "As `perf report`. On a terminal the table is interactive, and ? lists its keys. "
               "Each event has a table of its own, with wall-time first. Shares stay those of all "
               "samples when a "
               "filter hides rows.",
    .examples = "hearth report\n"
                "hearth report --stdio --no-children -g none -n\n"
                "hearth report perf.data --sort comm,dso --percent-limit 1\n"
                "hearth report --no-children --symbols malloc --stdio\n"
                "hearth report --json --sort sym | jq '.tables[0].rows[:5]'\n",
    .options = { .tables = { input_options, layout_options, report_options, search_options },
                 .selects = SELECTS_SAMPLES,
                 .selector_letters = { { OPT_COMMS, 'c' },
                                       { OPT_DSOS, 'd' },
                                       { OPT_SYMBOLS, 'S' },
                                       { OPT_CPU, 'C' } },
                 .names_input = operand_is_input },
    .run = run_report,
};
