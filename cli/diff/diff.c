#include "cli/diff/browse.h"
#include "cli/diff/report.h"
#include "cli/input/input.h"
#include "cli/input/selection_flags.h"
#include "cli/remote/remote.h"

#include <errno.h>
#include <string.h>

static const struct option_spec perf_options[] = {
    { OPT_FORCE, 'f', NULL, "Accepted as in perf; a file's owner is never checked." },
    { 0 },
};

/* Each is a parameter of the query. */
static const struct option_spec query_options[] = {
    { OPT_BY, 0, "share|weight",
      "Compare shares of the whole, or costs. The default is weight if both sides are commands "
      "that "
      "ran to their end, and otherwise share." },
    { OPT_COUNTS, 0, NULL, "Take the values of folded stacks to be counts of samples." },
    { OPT_BASE_TIME, 0, "RANGE", "As --time, for the base alone. --time also takes RANGE:RANGE." },
    { OPT_NEW_TIME, 0, "RANGE", "The same for the new side." },
    { OPT_BASE_EVENT, 0, "NAME", "The base's event, if it is another." },
    { OPT_SEARCH, 0, "TEXT", "List only the functions with this in their name or their module's." },
    { OPT_SORT, 's', "symbol|label:KEY",
      "Compare functions, which is the default, or the values of a sample label." },
    { OPT_SORT_BY, 0, "COLUMN",
      "rank, which is the default; self or total, by their change; base-self, new-self, "
      "base-total, new-total, symbol or dso." },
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
    if (!params_add_option(&params, "limit", args, OPT_LIMIT, err) ||
        !params_add_selectors(&params, args, err) || !diff_table_parse(&d->table, &params, err))
        return false;
    diff_report_limit_rows(&d->table, args);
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

static int browse(struct diff *d, struct error *err)
{
    const struct args *args = d->args;
    SCOPED(serving_free) struct serving serving = SERVING_EMPTY;
    if (!args_refuse_both(args, OPT_OPEN, OPT_BASE_EVENT, err) ||
        !args_refuse_both(args, OPT_OPEN, OPT_SORT, err) ||
        !args_refuse_both(args, OPT_OPEN, OPT_SORT_BY, err) ||
        !serving_prepare(&serving, args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    return diff_browse(&serving, d->report.paths, &d->table.comparison, err);
}

static int run_diff(const struct args *args, struct error *err)
{
    SCOPED(diff_free) struct diff d = { args };
    if (!diff_report_parse(&d.report, args, err) || !parse_query(&d, err) ||
        !parse_operands(&d, err))
        return EXIT_USAGE;
    if (args_has(args, OPT_OPEN))
        return browse(&d, err);
    if (!load_sides(&d, err) ||
        !diff_table_build(&d.table, profile_of(&d, BASE), profile_of(&d, NEW), err))
        return EXIT_FAILURE;
    return diff_report_print(&d.report, &d.table, err);
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare two profiles, or two parts of one",
    .usage = "[OPTIONS] BASE [NEW]",
    .details = "Judges the whole, and lists the functions that changed by more than the noise, the "
               "most important first. "
               "Functions match by name, so the sides may be different builds, and in any format. "
               "Filters and transforms apply to both.",
    .examples = "hearth diff before.hearth after.hearth\n"
                "hearth diff before.hearth after.hearth --open\n"
                "hearth diff main.hearth branch.hearth --markdown --fail-above 2\n"
                "hearth diff profile.hearth --base-time 0,10 --new-time 50,60\n",
    .options = { .tables = { report_options, query_options, perf_options, serving_options,
                             search_options, remote_options },
                 .selects = SELECTS_SAMPLES,
                 .selector_letters = { { OPT_COMMS, 'C' },
                                       { OPT_DSOS, 'd' },
                                       { OPT_SYMBOLS, 'S' } } },
    .run = run_diff,
};
