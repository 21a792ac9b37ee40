#include "cli/base/command.h"
#include "cli/base/output.h"
#include "cli/base/signals.h"
#include "cli/serve/viewer_link.h"
#include "cli/table/cells.h"
#include "cli/table/print.h"
#include "cli/table/quality_text.h"
#include "cli/top/live_code.h"
#include "cli/top/settings.h"
#include "cli/top/web.h"
#include "collector/permissions/perf_access.h"
#include "core/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <sys/ioctl.h>

#define CLEAR_AND_CUT_LONG_LINES "\033[H\033[2J\033[?7l"
#define WRAP_LONG_LINES "\033[?7h"
enum { DEFAULT_ENTRIES = 20, HEADING_LINES = 7, POLL_MS = 50 };

struct top {
    const struct args *args;
    struct top_settings settings;
    struct top_web web;
    struct live live;
    struct live_code code;
};

static void top_free(struct top *top)
{
    serving_free(&top->web.serving);
    live_code_free(&top->code);
    live_free(&top->live);
    top_settings_free(&top->settings);
}

static size_t event_index(const struct table_model *model)
{
    return (size_t)(model->table.tree.event - model->profile->events.items);
}

static int64_t cpus_sampled(const struct top *top)
{
    size_t chosen = top->settings.recording.recorder.target.cpus.count;
    return chosen ? (int64_t)chosen : profile_fact_number(top->live.source.profile, FACT_CPUS, 0);
}

static void add_heading(void *context, const struct table_model *model, struct buffer *out)
{
    const struct top *top = context;
    const struct profile *profile = model->profile;
    const struct event *event = model->table.tree.event;
    int64_t rate = llround(live_samples_a_second(&top->live, event_index(model)));
    buffer_printf(out, "%s samples/s  kernel: ", count_text(rate).text);
    if (profile_fact_number(profile, FACT_KERNEL_SAMPLED, 1))
        buffer_printf(out, "%.1f%%", 100 * live_kernel_share(&top->live, event_index(model)));
    else
        buffer_add_text(out, "not sampled");
    buffer_printf(out, "  lost: %s%s\n", count_text(top->live.lost_samples).text,
                  top->live.has_ended ? "  (ended)" : "");
    if (event->frequency)
        buffer_printf(out, "[%u Hz ", event->frequency);
    else
        buffer_printf(out, "[every %" PRIu64 " ", event->period);
    add_printable(out, profile_string(profile, event->name), SIZE_MAX);
    buffer_printf(out, "]  %" PRId64 " CPU%s  ", cpus_sampled(top),
                  cpus_sampled(top) == 1 ? "" : "s");
    add_printable(out, profile_fact_text(profile, FACT_COMMAND), SIZE_MAX);
}

static bool advance(void *top, struct error *err)
{
    return live_advance(&((struct top *)top)->live, err);
}

static const struct profile *with_code(void *context, const char *ref, struct error *err)
{
    struct top *top = context;
    return live_code_update(&top->code, top->live.source.profile, ref,
                            &top->settings.recording.recorder.paths, err);
}

static size_t rows_to_print(const struct top *top)
{
    struct winsize size;
    if (top->settings.entries)
        return top->settings.entries;
    if (args_has(top->args, OPT_JSON) || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 ||
        !size.ws_row)
        return DEFAULT_ENTRIES;
    return (size_t)MAX((int)(size.ws_row / top->live.source.profile->events.count) - HEADING_LINES,
                       1);
}

static bool print_text(struct top *top, struct sink *out, struct table_model *model)
{
    SCOPED(buffer_free) struct buffer heading = { 0 };
    add_heading(top, model, &heading);
    sink_char(out, '\n');
    sink_text(out, buffer_text(&heading));
    sink_char(out, '\n');
    return print_rows(out, model, rows_to_print(top), true);
}

static bool print_json(struct top *top, struct sink *out, struct table_model *model)
{
    struct json_writer json = { .sink = out };
    jw_object(&json, NULL);
    jw_decimal(&json, "seconds", (top->live.stepped_at - top->live.began) / NS_PER_MS, 3);
    jw_int(&json, "samples_per_second",
           llround(live_samples_a_second(&top->live, event_index(model))));
    if (profile_fact_number(model->profile, FACT_KERNEL_SAMPLED, 1))
        jw_double(&json, "kernel_share", live_kernel_share(&top->live, event_index(model)));
    jw_int(&json, "cpus", cpus_sampled(top));
    jw_int(&json, "lost_samples", top->live.lost_samples);
    bool written = table_model_write_members(&json, model, rows_to_print(top),
                                             model->layout.graph.style != GRAPH_NONE);
    jw_end_object(&json);
    sink_char(out, '\n');
    return written;
}

static bool print_tables(struct top *top, struct error *err)
{
    const struct profile *profile = top->live.source.profile;
    SCOPED(sink_free) struct sink out = sink_to_fd(STDOUT_FILENO);
    bool redraws = !args_has(top->args, OPT_JSON) && terminal_is_usable();
    sink_text(&out, redraws ? CLEAR_AND_CUT_LONG_LINES : "");
    vec_each(event, &profile->events) {
        struct selection selection = top->settings.selection;
        selection.event = profile_string(profile, event->name);
        SCOPED(table_model_free) struct table_model model = { 0 };
        if (!table_model_build(&model, profile, &selection, &top->settings.layout, err))
            return false;
        bool is_printed = args_has(top->args, OPT_JSON) ? print_json(top, &out, &model)
                                                        : print_text(top, &out, &model);
        if (!is_printed)
            return error_no_memory(err);
    }
    sink_text(&out, redraws ? WRAP_LONG_LINES : "");
    return sink_finish(&out, err) || explain_stdout_failure(err);
}

/* Runs until a signal, or, unless it is serving, until the sampling ends. */
static bool show_each_refresh(struct top *top, struct error *err)
{
    bool serves = args_has(top->args, OPT_WEB);
    SCOPED(signals_restore) struct signals signals = { 0 };
    signals_block(&signals);
    signal(SIGPIPE, SIG_IGN);
    if (serves && !top_web_start(&top->web, &top->live, err))
        return false;
    if (serves)
        note("serving until Ctrl-C");
    while ((serves || !top->live.has_ended) &&
           !signals_wait(&signals, POLL_MS * NS_PER_MS).number) {
        uint64_t version = top->live.source.version;
        if (!live_advance(&top->live, err))
            return false;
        if (version != top->live.source.version &&
            !(serves ? top_web_update(&top->web, &top->live, err) : print_tables(top, err)))
            return false;
    }
    if (!is_quiet)
        print_quality_warnings(stderr, top->live.source.profile, false);
    return true;
}

static int run_top(const struct args *args, struct error *err)
{
    SCOPED(top_free) struct top top = { args, .web = { SERVING_EMPTY }, .live.feed = FEED_NONE };
    struct top_settings *settings = &top.settings;
    if (!top_settings_parse(settings, args, err))
        return status_of_bad_options(err) == EXIT_USAGE ? EXIT_USAGE : EXIT_FAILURE;
    top.live.delay_ns = settings->delay_ns;
    top.live.window.max_rows = settings->max_stacks;
    top.live.source = (struct screen_source){ .context = &top,
                                              .with_code = with_code,
                                              .advance = advance,
                                              .add_heading = add_heading,
                                              .zeroing = args_has(args, OPT_ZERO) };
    struct feed_request request = { .recorder = &settings->recording.recorder,
                                    .may_narrow = !settings->has_target,
                                    .duration_ns = settings->recording.duration_ns };
    if (!live_start(&top.live, request, err))
        return EXIT_FAILURE;
    if (top.live.feed.narrowed)
        note("sampling only your own processes; for the whole machine, %s",
             remedy_for_full_rights().text);
    if (args_has(args, OPT_WEB) && !serving_prepare(&top.web.serving, args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    SCOPED(buffer_free) struct buffer query = { 0 };
    link_add_selection(&query, &settings->selection);
    if (query.size) {
        query.data[0] = '?';
        top.web.serving.page_query = buffer_text(&query);
    }
    setlocale(LC_CTYPE, ""); /* for the widths of characters */
    if (!args_has(args, OPT_WEB) && wants_screen(args)
            ? browse_table(&top.live.source, &settings->selection, &settings->layout, err)
            : show_each_refresh(&top, err))
        return EXIT_SUCCESS;
    if (err->code != EPIPE)
        return EXIT_FAILURE;
    err->text[0] = '\0'; /* a reader such as `head` has all that it wants */
    return EXIT_SUCCESS;
}

const struct command top_command = {
    .name = "top",
    .summary = "Show where the CPUs are busy now, as a live table or flamegraph",
    .usage = "[OPTIONS]",
    .details = "As `perf top`. A sample's weight halves every 10 seconds. On a terminal the table "
               "is interactive, and ? lists its keys. Nothing is written to disk.",
    .examples = "sudo hearth top\n"
                "hearth top -g -p 1234\n"
                "sudo hearth top --web\n"
                "hearth top -p 1234 --stdio -z -d 5 -E 10\n",
    .options = { .tables = { top_sampling_options, top_options, layout_options, serving_options,
                             search_options },
                 .selects = SELECTS_SAMPLES,
                 .lacks = OPT_TIME },
    .run = run_top,
};
