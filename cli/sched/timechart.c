#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/input/selection_flags.h"
#include "cli/record/record.h"
#include "cli/serve/serving.h"
#include "cli/serve/viewer_link.h"
#include "core/base/text.h"
#include "core/query/views/timechart/overview.h"

#include <errno.h>

enum { DEFAULT_WIDTH = 1400, DEFAULT_THREADS = 60 };

static const struct option_spec timechart_options[] = {
    { OPT_OUTPUT, 'o', "FILE",
      "Write an SVG overview there, or to standard output for -, and serve nothing." },
    { OPT_WIDTH, 'w', "PIXELS", "With -o: the picture's width. The default is 1400." },
    { OPT_PROC_NUM, 'n', "COUNT",
      "With -o: how many threads to draw, of those that ran most. The default is 60." },
    { OPT_PROCESS, 'p', "PID|NAME",
      "Only this process, or the threads and processes whose names have this text." },
    { OPT_TASKS_ONLY, 'T', NULL, "Leave out the CPUs' own tracks." },
    { 0 },
};

/* Anything else is most likely a command that was meant for `timechart record`. */
static bool first_operand_is_input(const struct args *args)
{
    return looks_like_input(args->operands[0]) || access(args->operands[0], F_OK) == 0;
}

static bool is_pid(const char *process)
{
    return !process[strspn(process, "0123456789")];
}

static bool parse_request(struct track_request *request, const struct args *args, struct error *err)
{
    SCOPED(params_free) struct params params = { 0 };
    const char *process = args_value(args, OPT_PROCESS, "");
    return args_refuse_operands(
               args, "name one profile, or record one with `hearth timechart record`", err) &&
           params_add_selectors(&params, args, err) &&
           params_add_option(&params, is_pid(process) ? "pid" : "search", args, OPT_PROCESS, err) &&
           track_request_parse(request, &params, err);
}

static bool write_svg(const void *subject, struct sink *out, struct error *err)
{
    const struct buffer *svg = subject;
    sink_write(out, svg->data, svg->size);
    return sink_finish(out, err);
}

static int draw(struct track_request *request, const struct args *args, struct error *err)
{
    const char *output = args_value(args, OPT_OUTPUT, "");
    uint64_t width = DEFAULT_WIDTH, threads = DEFAULT_THREADS;
    if (!args_integer(args, OPT_WIDTH, OVERVIEW_MIN_WIDTH, OVERVIEW_MAX_WIDTH, &width, err) ||
        !args_integer(args, OPT_PROC_NUM, 1, OVERVIEW_MAX_THREADS, &threads, err) ||
        !refuse_overwriting(input_path(args), output, err))
        return EXIT_USAGE;
    request->order = ORDER_START;
    request->max_threads = (uint32_t)threads;
    request->cpus = args_has(args, OPT_TASKS_ONLY) ? CPUS_NONE : CPUS_AUTO;
    request->max_cpus_open = OVERVIEW_MAX_CPUS;
    request->active = request->selection.time != NULL;
    SCOPED(profile_release) struct profile *profile = input_load(args, NULL, err);
    SCOPED(sched_tracks_free) struct sched_tracks tracks = { 0 };
    SCOPED(buffer_free) struct buffer svg = { 0 };
    if (!profile || !selection_fit(&request->selection, profile, err) ||
        !sched_tracks_build(&tracks, profile, request, err) ||
        !(overview_draw(&tracks, (uint32_t)width, &svg) || error_no_memory(err)) ||
        !write_output(output, write_svg, &svg, err))
        return EXIT_FAILURE;
    if (!tracks.listed_threads)
        note("no thread matches the filters");
    else if (tracks.listed_threads < tracks.matching_threads)
        note("drew the %u threads that ran most, of %s; -n draws more, and without -o the viewer "
             "shows all",
             tracks.listed_threads, count_text(tracks.matching_threads).text);
    return EXIT_SUCCESS;
}

struct first_page {
    struct selection *selection;
    struct buffer query;
};

static bool link_to_timechart(struct serving *serving, const struct profile *profile,
                              struct error *err)
{
    struct first_page *page = serving->context;
    /* A file that is still being written may yet get its first states. */
    bool fits =
        profile->ending == PROFILE_GROWING
            ? selection_resolve(page->selection, profile, err)
            : schedule_require(profile, err) && selection_fit(page->selection, profile, err);
    if (!fits)
        return false;
    const char *process = args_value(serving->args, OPT_PROCESS, "");
    buffer_add_text(&page->query, "?view=timechart");
    link_add_text(&page->query, "cpu_lanes",
                  args_has(serving->args, OPT_TASKS_ONLY) ? "closed" : NULL);
    link_add_time(&page->query, "during", page->selection);
    link_add_text(&page->query, "lane_filter", is_pid(process) ? NULL : process);
    link_add_selection(&page->query, page->selection);
    serving->page_query = buffer_text(&page->query);
    return !page->query.failed || error_no_memory(err);
}

static int serve(struct selection *selection, const struct args *args, struct error *err)
{
    struct first_page page = { selection };
    SCOPED(serving_free) struct serving serving = SERVING_EMPTY;
    if (args_has(args, OPT_WIDTH) || args_has(args, OPT_PROC_NUM)) {
        error_set(err, EINVAL, "--width and --proc-num are for a picture; add -o FILE.svg");
        return EXIT_USAGE;
    }
    serving.on_load = link_to_timechart;
    serving.context = &page;
    int status = serving_run(&serving, args, err);
    buffer_free(&page.query);
    return status;
}

static int run_timechart(const struct args *args, struct error *err)
{
    SCOPED(track_request_free) struct track_request request = { 0 };
    if (!parse_request(&request, args, err))
        return EXIT_USAGE;
    return args_has(args, OPT_OUTPUT) ? draw(&request, args, err)
                                      : serve(&request.selection, args, err);
}

const struct command timechart_command = {
    .name = "timechart",
    .summary = "Show when each thread ran and waited",
    .usage = "[record | FILE] [OPTIONS]",
    .details = "Opens the viewer's Timechart tab and serves it until Ctrl-C, or with -o writes an "
               "SVG overview that is always under 1 MB. It reads a profile from `hearth timechart "
               "record` or `hearth record --wall`, and a perf.data from `perf sched record` or "
               "`perf timechart record`.",
    .examples = "hearth timechart record make -j8\n"
                "hearth timechart\n"
                "hearth timechart perf.data -p postgres --time 2,2.5 -o stall.svg\n",
    .options = { .tables = { input_options, timechart_options, serving_options, search_options },
                 .selects = SELECTS_THREADS,
                 .selector_letters = { { OPT_CPU, 'C' } },
                 .names_input = first_operand_is_input },
    .run = run_timechart,
    .subcommands = (const struct command *const[]){ &timechart_record_command, NULL },
};
