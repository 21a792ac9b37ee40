#include "cli/base/output.h"
#include "cli/diff/browse.h"
#include "cli/diff/print.h"
#include "cli/input/input.h"
#include "cli/input/selection_flags.h"
#include "cli/remote/remote.h"
#include "cli/serve/serving.h"

#include <errno.h>

enum { EXIT_REGRESSION = 3, DEFAULT_ROWS = 30 };

static const struct option_spec diff_options[] = {
    { OPT_FAIL_ABOVE, 0, "PERCENT",
      "Exit with status 3 if a function's self share grew by more than this many points beyond the "
      "noise." },
    { OPT_JSON, 0, NULL, "Print JSON, as the route diff returns it." },
    { OPT_MARKDOWN, 0, NULL, "Print Markdown, for a pull request or a job's summary." },
    { OPT_ALL, 0, NULL, "Also list the functions that are within the noise." },
    { OPT_OPEN, 0, NULL, "Show the comparison in the browser, and serve it until Ctrl-C." },
    { OPT_FORCE, 'f', NULL, "Accepted as in perf; a file's owner is never checked." },
    { 0 },
};

/* Each is a parameter of the query. */
static const struct option_spec query_options[] = {
    { OPT_BY, 0, "share|weight",
      "Compare shares of the whole, which is the default, or weights, which needs sides that did "
      "the same work." },
    { OPT_BASE_TIME, 0, "RANGE", "As --time, for the base alone. --time also takes RANGE:RANGE." },
    { OPT_NEW_TIME, 0, "RANGE", "The same for the new side." },
    { OPT_BASE_EVENT, 0, "NAME", "The base's event, if it is another." },
    { OPT_SEARCH, 0, "TEXT", "List only the functions with this in their name or their module's." },
    { OPT_SORT, 's', "symbol|label:KEY",
      "Compare functions, which is the default, or the values of a sample label." },
    { OPT_SORT_BY, 0, "COLUMN",
      "rank, which is the default; self or total, by their change; base-self, new-self, "
      "base-total, new-total, symbol or dso." },
    { OPT_LIMIT, 0, "COUNT",
      "How many functions to list. The default is 30, or all with --all or --json." },
    { 0 },
};

struct diff {
    const struct args *args;
    struct profile *profiles[SIDES]; /* the new one is NULL if both sides are in the base */
    struct diff_table table;
    struct diff_report report;
};

static void diff_free(struct diff *d)
{
    diff_table_free(&d->table);
    profile_free(d->profiles[BASE]);
    profile_free(d->profiles[NEW]);
}

static bool parse_operands(struct diff *d, struct error *err)
{
    const struct args *args = d->args;
    bool has_two_parts = args_has(args, OPT_BASE_TIME) || args_has(args, OPT_BASE_EVENT) ||
                         d->table.comparison.time_ranges;
    if (args->operand_count != SIDES && (args->operand_count != 1 || !has_two_parts))
        return error_set(err, EINVAL,
                         "name two profiles, the base and then the new one, or one with "
                         "--base-time and --new-time");
    d->report.paths[BASE] = args->operands[0];
    d->report.paths[NEW] = args->operands[args->operand_count - 1];
    return true;
}

static bool refuse_conflicts(const struct args *args, struct error *err)
{
    static const enum option_id pairs[][2] = {
        { OPT_JSON, OPT_MARKDOWN },
        { OPT_OPEN, OPT_JSON },
        { OPT_OPEN, OPT_MARKDOWN },
        { OPT_OPEN, OPT_FAIL_ABOVE },
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (!args_refuse_both(args, pairs[i][0], pairs[i][1], err))
            return false;
    for (const struct option_spec *spec = serving_options; spec->id; spec++)
        if (args_has(args, spec->id) && !args_has(args, OPT_OPEN))
            return error_set(err, EINVAL, "--%s is for the viewer; add --open",
                             option_name(spec->id));
    return true;
}

static bool parse_limit(struct diff *d, struct error *err)
{
    const char *text = args_value(d->args, OPT_FAIL_ABOVE, NULL);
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
    SCOPED(params_free) struct params params = { 0 };
    for (const struct option_spec *spec = query_options; spec->id; spec++) {
        const char *key = option_name(spec->id);
        if (spec->id == OPT_SORT || spec->id == OPT_SORT_BY) /* The flags are named as in perf. */
            key = spec->id == OPT_SORT ? "group" : "sort";
        if (!params_add_option(&params, key, args, spec->id, err))
            return false;
    }
    if (!params_add_selectors(&params, args, err) || !diff_table_parse(&d->table, &params, err))
        return false;
    d->table.only_differing = !args_has(args, OPT_ALL);
    d->report.format = args_has(args, OPT_JSON)       ? DIFF_JSON
                       : args_has(args, OPT_MARKDOWN) ? DIFF_MARKDOWN
                                                      : DIFF_TEXT;
    if (!args_has(args, OPT_LIMIT))
        d->table.paging.limit =
            args_has(args, OPT_ALL) || args_has(args, OPT_JSON) ? UINT32_MAX : DEFAULT_ROWS;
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
        d->profiles[side] = input_load(d->args, paths[side], err);
        if (!d->profiles[side])
            return false;
    }
    return true;
}

static int run_diff(const struct args *args, struct error *err)
{
    SCOPED(diff_free) struct diff d = { args, .report.table = &d.table };
    if (!refuse_conflicts(args, err) || !parse_query(&d, err) || !parse_operands(&d, err) ||
        !parse_limit(&d, err))
        return EXIT_USAGE;
    if (args_has(args, OPT_OPEN))
        return diff_browse(d.report.paths, &d.table.comparison, args, err);
    if (!load_sides(&d, err))
        return EXIT_FAILURE;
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
                             remote_options },
                 .selects = SELECTS_SAMPLES,
                 .selector_letters = { { OPT_COMMS, 'C' },
                                       { OPT_DSOS, 'd' },
                                       { OPT_SYMBOLS, 'S' } } },
    .run = run_diff,
};
