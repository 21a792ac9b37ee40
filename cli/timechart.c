#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/recording/schedule_record.h"
#include "cli/remote/address.h"
#include "cli/serving/serving.h"
#include "core/base/text.h"
#include "core/query/timechart/overview.h"

#include <errno.h>

enum { USUAL_WIDTH = 1400, USUAL_THREADS = 60 };

static const struct option_spec timechart_options[] = {
    { "output", 'o', "FILE",
      "Write an SVG overview there, or to standard output for -, and serve nothing." },
    { "width", 'w', "PIXELS", "With -o: the picture's width. The default is 1400." },
    { "proc-num", 'n', "COUNT",
      "With -o: how many threads to draw, of those that ran most. The default is 60." },
    { "process", 'p', "PID|NAME",
      "Only this process, or the threads and processes whose names have this text." },
    { "tasks-only", 'T', NULL, "Leave out the CPUs' own lanes." },
    { "force", 'f', NULL, "Accepted, as in perf. No file's owner is checked." },
    { NULL },
};

static const struct option_spec filter_options[] = {
    { "time", 0, "FROM,TO",
      "Only this range, in seconds from the start. Either end may be left out." },
    { "pid", 0, "PIDS", "Only these processes, as in 120,130-135." },
    { "tid", 0, "TIDS", "Only these threads." },
    { "cpu", 'C', "CPUS", "Only these CPUs, and the threads that were on them." },
    { NULL },
};

/* Leaves the parameters for the caller to use again. */
static bool parse_request(struct lane_request *request, struct params *params,
                          const struct args *args, struct error *err)
{
    const char *process = args_value(args, "process", "");
    bool is_pid = !process[strspn(process, "0123456789")];
    if (!args_refuse_operands(
            args, "name the profile with -i, or record one with `hearth timechart record`", err) ||
        !params_from_options(params, args, filter_options, err))
        return false;
    if (process[0] && !params_add(params, is_pid ? "pid" : "search", process))
        return error_no_memory(err);
    return lane_request_parse(request, params, err);
}

static bool write_svg(const void *subject, struct sink *out, struct error *err)
{
    const struct buffer *svg = subject;
    sink_write(out, svg->data, svg->size);
    return sink_finish(out, err);
}

static int draw(struct lane_request *request, const struct args *args, struct error *err)
{
    const char *output = args_value(args, "output", "");
    uint64_t width = USUAL_WIDTH, threads = USUAL_THREADS;
    if (!args_integer(args, "width", OVERVIEW_LEAST_WIDTH, OVERVIEW_MOST_WIDTH, &width, err) ||
        !args_integer(args, "proc-num", 1, OVERVIEW_MOST_THREADS, &threads, err) ||
        !refuse_overwriting(input_path(args), output, err))
        return EXIT_USAGE;
    request->order = ORDER_START;
    request->most_threads = (uint32_t)threads;
    request->cpus = args_has(args, "tasks-only") ? CPUS_NONE : CPUS_AUTO;
    request->most_cpus_open = OVERVIEW_MOST_CPUS;
    request->active = request->selection.timed;
    SCOPED(profile_release) struct profile *profile = input_load(args, NULL, err);
    SCOPED(lanes_free) struct lanes lanes = { 0 };
    SCOPED(buffer_free) struct buffer svg = { 0 };
    if (!profile || !lanes_build(&lanes, profile, request, err) ||
        !(overview_draw(&lanes, (uint32_t)width, &svg) || error_no_memory(err)) ||
        !write_output(output, write_svg, &svg, err))
        return EXIT_FAILURE;
    if (!lanes.listed_threads)
        say("no thread matches the filters");
    else if (lanes.listed_threads < lanes.matching_threads)
        say("drew the %u threads that ran most, of %s; -n draws more, and without -o the viewer "
            "shows all",
            lanes.listed_threads, count_text(lanes.matching_threads).text);
    return EXIT_SUCCESS;
}

/* The same choices as the viewer's URL has them, where a repeated key would not add up. */
static void add_page_query(struct buffer *query, const struct params *params,
                           const struct args *args)
{
    static const char *const keys[][2] = { { "time", "during" },
                                           { "search", "lane_filter" },
                                           { "pid", "pid" },
                                           { "tid", "tid" },
                                           { "cpu", "cpu" } };
    buffer_printf(query, "?view=timechart%s",
                  args_has(args, "tasks-only") ? "&cpu_lanes=closed" : "");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        size_t before = query->size;
        vec_each(param, &params->given) {
            if (strcmp(param->key, keys[i][0]) != 0 || !param->value[0])
                continue;
            if (query->size == before)
                buffer_printf(query, "&%s=", keys[i][1]);
            else
                buffer_add_text(query, ",");
            add_url_escaped(query, param->value);
        }
    }
}

/* A file that is still being written may yet get its first states. */
static bool has_states_or_may(const struct profile *profile, struct error *err)
{
    return profile->ending == PROFILE_GROWING || schedule_require(profile, err);
}

static int serve(const struct params *params, const struct args *args, struct error *err)
{
    SCOPED(buffer_free) struct buffer query = { 0 };
    SCOPED(serving_free) struct serving serving = SERVING_EMPTY;
    if (args_has(args, "width") || args_has(args, "proc-num")) {
        error_set(err, EINVAL, "--width and --proc-num are for a picture; add -o FILE.svg");
        return EXIT_USAGE;
    }
    add_page_query(&query, params, args);
    serving.page_query = buffer_text(&query);
    serving.accepts = has_states_or_may;
    return serving_run(&serving, args, err);
}

static int run_timechart(const struct args *args, struct error *err)
{
    SCOPED(params_free) struct params params = { 0 };
    SCOPED(lane_request_free) struct lane_request request = { 0 };
    if (!parse_request(&request, &params, args, err))
        return EXIT_USAGE;
    return args_has(args, "output") ? draw(&request, args, err) : serve(&params, args, err);
}

const struct command timechart_command = {
    .name = "timechart",
    .summary = "Show when each thread ran and waited",
    .usage = "[record] [OPTIONS]",
    .details = "Opens the viewer's Timechart tab and serves it until Ctrl-C, or with -o writes an "
               "SVG overview that is always under 1 MB. It reads a profile from `hearth timechart "
               "record` or `hearth record --wall`, and a perf.data from `perf sched record` or "
               "`perf timechart record`.",
    .examples = "hearth timechart record make -j8\n"
                "hearth timechart\n"
                "hearth timechart -i perf.data -p postgres --time 2,2.5 -o stall.svg\n",
    .options = { .tables = { input_options, timechart_options, filter_options, serving_options,
                             search_options } },
    .run = run_timechart,
    .subcommands = (const struct command *const[]){ &timechart_record_command, NULL },
};
