#include "cli/base/output.h"
#include "cli/diff/browse.h"
#include "cli/diff/print.h"
#include "cli/input/input.h"
#include "cli/input/perf_filters.h"
#include "cli/remote/remote.h"
#include "cli/serving/serving.h"

#include <errno.h>

enum { EXIT_REGRESSION = 3, USUAL_ROWS = 30 };

static const struct option_spec diff_options[] = {
    { "fail-above", 0, "PERCENT",
      "Exit with status 3 if a function's self share grew by more than this many points beyond the "
      "noise." },
    { "json", 0, NULL, "Print JSON, as the route diff gives it." },
    { "markdown", 0, NULL, "Print Markdown, for a pull request or a job's summary." },
    { "all", 0, NULL, "Also list the functions that are within the noise." },
    { "open", 0, NULL, "Show the comparison in the browser, and serve it until Ctrl-C." },
    { "time", 0, "RANGE[:RANGE]",
      "As in perf: START,STOP as `script` prints times, or a part such as 10%/2 or 20%-35%. After "
      "a colon comes the new side's." },
    { "quiet", 'q', NULL, "Do not warn of files that are unfinished or were hard to import." },
    { "force", 'f', NULL, "Accepted as in perf; a file's owner is never checked." },
    { NULL },
};

/* Each is a parameter of the query, by its own name or that in `renamed`. */
static const struct option_spec query_options[] = {
    { "by", 0, "share|weight",
      "Compare shares of the whole, which is the default, or weights, which needs sides that did "
      "the same work." },
    { "base-time", 0, "FROM,TO",
      "Only this range of the base, in seconds from its start. Either end may be left out." },
    { "new-time", 0, "FROM,TO", "The same for the new side." },
    { "event", 0, "NAME", "The event to compare. The default is the first that both have." },
    { "base-event", 0, "NAME", "The base's event, if it is another." },
    { "search", 0, "TEXT", "List only the functions with this in their name or their module's." },
    { "sort-by", 0, "COLUMN",
      "rank, which is the default; self or total, by their change; base-self, new-self, "
      "base-total, new-total, symbol or dso." },
    { "limit", 0, "COUNT",
      "How many functions to list. The default is 30, or all with --all or --json." },
    { "comms", 'C', "NAMES", "Only threads with these names." },
    { "pid", 0, "PIDS", "Only these processes, as in 120,130-135." },
    { "tid", 0, "TIDS", "Only these threads." },
    { "cpu", 0, "CPUS", "Only samples on these CPUs." },
    { "focus", 0, "FUNCTION", "Only what ran under this function." },
    { "focus-callers", 0, "FUNCTION", "Only what led to this function." },
    { "subtree", 0, "PATH", "Only what ran under this path, as in '_start;main;parse'." },
    { "drop", 0, "FUNCTION", "Leave out what ran under this function." },
    { "dso", 0, "NAME", "Only what ran in this program or library." },
    { "merge", 0, "FUNCTION", "Give this function's samples to its caller." },
    { "fold-dso", 0, "NAME",
      "Give this library's samples to the function by which it was entered." },
    { "fold-recursion", 0, "FUNCTION", "Show this function's recursion as one frame." },
    { "no-recursion", 0, NULL, "Show any function that calls itself as one frame." },
    { "no-inline", 0, NULL, "Give an inlined function's samples to the function that holds it." },
    { "no-kernel", 0, NULL, "Give the kernel's samples to the function that entered it." },
    { "no-idle", 0, NULL, "Leave out the kernel's idle task." },
    { NULL },
};

static const char *const renamed[][2] = { { "new-time", "time" },
                                          { "sort-by", "sort" },
                                          { "comms", "comm" } };

struct diff {
    const struct args *args;
    struct params params;
    struct profile *profiles[SIDES]; /* the new one is NULL if the base serves for both */
    struct diff_table table;
    struct diff_report report;
};

static void diff_free(struct diff *d)
{
    diff_table_free(&d->table);
    params_free(&d->params);
    profile_free(d->profiles[BASE]);
    profile_free(d->profiles[NEW]);
}

static bool parse_operands(struct diff *d, struct error *err)
{
    const struct args *args = d->args;
    bool has_two_parts = args_has(args, "base-time") || args_has(args, "base-event") ||
                         strchr(args_value(args, "time", ""), ':');
    if (args->operand_count != SIDES && (args->operand_count != 1 || !has_two_parts))
        return error_set(err, EINVAL,
                         "name two profiles, the base and then the new one, or one with "
                         "--base-time and --new-time");
    d->report.paths[BASE] = args->operands[0];
    d->report.paths[NEW] = args->operands[args->operand_count - 1];
    return true;
}

static bool refuse_together(const struct args *args, const char *one, const char *other,
                            struct error *err)
{
    return !args_has(args, one) || !args_has(args, other) ||
           error_set(err, EINVAL, "--%s and --%s do not go together; leave one out", one, other);
}

static bool refuse_conflicts(const struct args *args, struct error *err)
{
    static const char *const pairs[][2] = {
        { "json", "markdown" },   { "time", "base-time" }, { "time", "new-time" },
        { "open", "time" },       { "open", "json" },      { "open", "markdown" },
        { "open", "fail-above" },
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (!refuse_together(args, pairs[i][0], pairs[i][1], err))
            return false;
    for (const struct option_spec *spec = serving_options; spec->name; spec++)
        if (args_has(args, spec->name) && !args_has(args, "open"))
            return error_set(err, EINVAL, "--%s is for the viewer; add --open", spec->name);
    return true;
}

static bool parse_limit(struct diff *d, struct error *err)
{
    const char *text = args_value(d->args, "fail-above", NULL);
    if (!text)
        return true;
    char *rest;
    d->report.has_limit = true;
    d->report.limit = strtod(text, &rest);
    if (rest == text || (rest[0] && strcmp(rest, "%") != 0) ||
        !(d->report.limit >= 0 && d->report.limit <= 100))
        return error_set(
            err, EINVAL,
            "--fail-above takes points of share from 0 to 100, as in 2.5, not '%.100s'", text);
    return d->table.comparison.noise.measure == BY_SHARE ||
           error_set(err, EINVAL, "--fail-above judges shares; leave out --by weight");
}

static bool parse_query(struct diff *d, struct error *err)
{
    const struct args *args = d->args;
    if (!params_from_options(&d->params, args, query_options, err))
        return false;
    vec_each(param, &d->params.given)
        for (size_t i = 0; i < COUNT_OF(renamed); i++)
            if (strcmp(param->key, renamed[i][0]) == 0)
                param->key = renamed[i][1];
    if (!diff_table_parse(&d->table, &d->params, err))
        return false;
    /* The parameter `time` alone would be for both sides. */
    d->table.comparison.sides[BASE].selection.timed = args_has(args, "base-time");
    d->table.only_differing = !args_has(args, "all");
    d->report.format = args_has(args, "json")       ? DIFF_JSON
                       : args_has(args, "markdown") ? DIFF_MARKDOWN
                                                    : DIFF_TEXT;
    if (!args_has(args, "limit"))
        d->table.limit = args_has(args, "all") || args_has(args, "json") ? UINT32_MAX : USUAL_ROWS;
    return true;
}

static const struct profile *profile_of(const struct diff *d, enum side_index side)
{
    return d->profiles[side] ? d->profiles[side] : d->profiles[BASE];
}

static bool load_sides(struct diff *d, struct error *err)
{
    const char *const *paths = d->report.paths;
    for (int side = 0; side < (strcmp(paths[BASE], paths[NEW]) == 0 ? 1 : SIDES); side++) {
        d->profiles[side] =
            (args_has(d->args, "quiet") ? input_open : input_load)(d->args, paths[side], err);
        if (!d->profiles[side])
            return false;
    }
    return true;
}

/* perf's ranges are by each profile's own clock and length. */
static bool apply_perf_time(struct diff *d, struct error *err)
{
    static const struct option_spec time_spec = { "time" };
    SCOPED(free_pointer) char *ranges = strdup(args_value(d->args, "time", ""));
    if (!ranges)
        return error_no_memory(err);
    char *rest = ranges, *base_range = strsep(&rest, ":");
    for (int side = 0; side < SIDES; side++) {
        struct given_option given = { &time_spec, side == NEW && rest ? rest : base_range };
        struct selection *selection = &d->table.comparison.sides[side].selection;
        SCOPED(perf_filters_free) struct perf_filters filters = { 0 };
        if (!given.value[0])
            continue;
        if (!perf_filters_parse(&filters, &(struct args){ .given = { &given, 1, 1 } },
                                profile_of(d, side), err))
            return false;
        selection->timed = filters.selection.timed;
        selection->from = filters.selection.from;
        selection->to = filters.selection.to;
    }
    return true;
}

static int run_diff(const struct args *args, struct error *err)
{
    SCOPED(diff_free) struct diff d = { args, .report.table = &d.table };
    if (!parse_operands(&d, err) || !refuse_conflicts(args, err) || !parse_query(&d, err) ||
        !parse_limit(&d, err))
        return EXIT_USAGE;
    if (args_has(args, "open")) {
        if (args_has(args, "new-time") && !args_has(args, "base-time") &&
            !params_add(&d.params, "base-time", "0,"))
            return EXIT_FAILURE;
        return diff_browse(d.report.paths, &d.params, args, err);
    }
    if (!load_sides(&d, err))
        return EXIT_FAILURE;
    if (!apply_perf_time(&d, err))
        return EXIT_USAGE;
    if (!diff_table_build(&d.table, profile_of(&d, BASE), profile_of(&d, NEW), err) ||
        !write_output("-", diff_report_write, &d.report, err))
        return EXIT_FAILURE;
    vec_each(row, &d.table.changes.rows)
        if (is_regression(&d.report, row))
            return EXIT_REGRESSION;
    return EXIT_SUCCESS;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare two profiles, or two parts of one",
    .usage = "[OPTIONS] BASE [NEW]",
    .details = "Lists the functions that changed by more than the noise, the most important first. "
               "Functions match by name, so the sides may be different builds, and in any format. "
               "Filters and transforms apply to both.",
    .examples = "hearth diff before.hearth after.hearth\n"
                "hearth diff before.hearth after.hearth --open\n"
                "hearth diff main.hearth branch.hearth --markdown --fail-above 2\n"
                "hearth diff profile.hearth --base-time 0,10 --new-time 50,60\n",
    .options = { .tables = { diff_options, query_options, serving_options, search_options,
                             remote_options } },
    .run = run_diff,
};
