#include "cli/base/command.h"
#include "cli/base/progress_line.h"
#include "cli/compare/runner.h"
#include "cli/compare/series.h"
#include "cli/compare/stopping.h"
#include "cli/diff/browse.h"
#include "cli/input/selection_flags.h"
#include "cli/record/destination.h"
#include "cli/record/push_after.h"
#include "cli/team/upload.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/commands/credentials.h"
#include "core/profile/file/writer.h"
#include "core/profile/heap.h"

#include <errno.h>

enum { MIN_RUNS = 3, MAX_RUNS = 10000 };

static const struct option_spec compare_options[] = {
    { OPT_RUNS, 0, "N", "Record each command this many times, and not until the answer is clear." },
    { OPT_BUDGET, 0, "SECONDS",
      "Stop after this long even if it is not clear, but not before 3 runs of each (default 60)." },
    { OPT_WARMUP, 0, "N", "First run each command this many times without counting (default 1)." },
    { OPT_TIMEOUT, 0, "SECONDS", "Give up if one run takes longer (default 600)." },
    { OPT_IGNORE_STATUS, 0, NULL, "Accept an exit status other than 0, if every run has it." },
    { OPT_SHOW_OUTPUT, 0, NULL, "Show the commands' output on standard error." },
    { OPT_OUTPUT, 'o', "NAME",
      "Keep the profiles as NAME.base.hearth and NAME.new.hearth, or in the folder NAME (default "
      "base.hearth and new.hearth)." },
    { OPT_FREQ, 'F', "HZ", "Samples per second on each busy CPU (default 3999), or max." },
    { OPT_PUSH, 0, NULL,
      "Then send both profiles to a team server, as `hearth push` does with the options below, and "
      "put the comparison's link in the report." },
    { 0 },
};

enum stop_reason { ENDED_BY_RUNS, ENDED_CLEAR, ENDED_BY_BUDGET, ENDED_BY_SIGNAL };

struct compare {
    const struct args *args;
    uint64_t wanted_runs, warmups; /* no number of runs is wanted if it is 0 */
    int64_t budget_ns, began;
    struct diff_report report;
    struct buffer paths[SIDES], url;
    char *shown_commands[SIDES];
    struct destination destinations[SIDES];
    struct push_plan push;
    struct serving serving;

    struct runner runner;
    struct series series[SIDES];
    uint32_t runs;
    int signal;
    struct diff_table table;
    const struct profile *profiles[SIDES];
};

static void compare_free(struct compare *c)
{
    diff_table_free(&c->table);
    runner_close(&c->runner);
    serving_free(&c->serving);
    push_plan_free(&c->push);
    buffer_free(&c->url);
    for (int side = 0; side < SIDES; side++) {
        destination_close(&c->destinations[side]);
        series_free(&c->series[side]);
        buffer_free(&c->paths[side]);
        free(c->shown_commands[side]);
    }
}

static void name_profile(struct buffer *path, const char *output, const char *side)
{
    struct stat info;
    size_t length = strlen(output) - (ends_with(output, ".hearth") ? strlen(".hearth") : 0);
    if (!output[0] || ends_with(output, "/"))
        buffer_add_text(path, output);
    else if (stat(output, &info) == 0 && S_ISDIR(info.st_mode))
        buffer_printf(path, "%s/", output);
    else
        buffer_printf(path, "%.*s.", (int)length, output);
    buffer_printf(path, "%s.hearth", side);
}

static bool parse_commands(struct compare *c, struct error *err)
{
    const struct args *args = c->args;
    const char *output = args_value(args, OPT_OUTPUT, "");
    if (args->operand_count != SIDES)
        return error_set(err, EINVAL,
                         "give two commands, each in quotes, as in `hearth compare './old input' "
                         "'./new input'`");
    if (strcmp(output, "-") == 0)
        return error_set(err, EINVAL, "there are two profiles, so -o must name a folder or a file");
    for (int side = 0; side < SIDES; side++) {
        const char *command = args->operands[side];
        if (!command[strspn(command, " \t")])
            return error_set(err, EINVAL,
                             "a command is empty; check the variable that it came from");
        if (ends_with(command, ".hearth") && !strchr(command, ' '))
            return error_set(err, EINVAL, "`hearth diff` compares profiles; this runs commands");
        name_profile(&c->paths[side], output, side == BASE ? "base" : "new");
        c->report.paths[side] = buffer_text(&c->paths[side]);
        c->report.commands[side] = c->shown_commands[side] = mask_credentials(command);
        if (c->paths[side].failed || !c->shown_commands[side])
            return error_no_memory(err);
    }
    return true;
}

/* "" is the profiles' default. */
static const char *compared_event(const struct args *args)
{
    const char *named = args_value(args, OPT_EVENT, "");
    if (heap_measure_of_name(named))
        return named;
    if (asks_for_heap(args) && !named[0])
        return EVENT_PEAK_BYTES;
    return args_has(args, OPT_WALL) ? EVENT_WALL_TIME : "";
}

/* Leaves a table that is parsed, but not built. */
static bool reset_table(struct compare *c, struct error *err)
{
    SCOPED(params_free) struct params params = { 0 };
    diff_table_free(&c->table);
    c->table = (struct diff_table){ 0 };
    if (!params_add(&params, "by", "weight") ||
        !params_add(&params, "event", compared_event(c->args)))
        return error_no_memory(err);
    if (!params_add_option(&params, "limit", c->args, OPT_LIMIT, err) ||
        !diff_table_parse(&c->table, &params, err))
        return false;
    diff_report_limit_rows(&c->table, c->args);
    return true;
}

static bool parse_options(struct compare *c, struct error *err)
{
    const struct args *args = c->args;
    return parse_commands(c, err) && diff_report_parse(&c->report, args, err) &&
           args_refuse_both(args, OPT_RUNS, OPT_BUDGET, err) &&
           args_integer(args, OPT_RUNS, 2, MAX_RUNS, &c->wanted_runs, err) &&
           args_integer(args, OPT_WARMUP, 0, MAX_RUNS, &c->warmups, err) &&
           args_duration(args, OPT_BUDGET, &c->budget_ns, err) &&
           args_duration(args, OPT_TIMEOUT, &c->runner.timeout_ns, err) && reset_table(c, err);
}

/* Finds what would fail later, before any time is spent. Returns 0 or the exit status. */
static int prepare(struct compare *c, struct error *err)
{
    SCOPED(record_settings_free) struct record_settings settings = { 0 };
    if (!parse_options(c, err))
        return EXIT_USAGE;
    if (!record_settings_parse(&settings, c->args, err))
        return status_of_bad_options(err);
    settings.output = c->report.paths[NEW];
    int status = push_after_plan(&c->push, c->args, &settings, err);
    if (status)
        return status == EXIT_USAGE ? EXIT_USAGE : EXIT_FAILURE;
    if (args_has(c->args, OPT_OPEN) && !serving_prepare(&c->serving, c->args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    /* They are opened again at the end, since a command may clean their folder. */
    for (int side = 0; side < SIDES; side++) {
        SCOPED(destination_close) struct destination trial = DESTINATION_NONE;
        if (!destination_open(&trial, c->report.paths[side], NULL, err))
            return EXIT_FAILURE;
    }
    return 0;
}

static bool build_table(struct compare *c, struct error *err)
{
    if (!reset_table(c, err))
        return false;
    for (int side = 0; side < SIDES; side++) {
        c->profiles[side] = series_profile(&c->series[side], c->began, err);
        if (!c->profiles[side])
            return false;
    }
    return diff_table_build(&c->table, c->profiles[BASE], c->profiles[NEW], err);
}

/* A log gets only the lines that are marked for it. */
static void show_progress(const struct compare *c, bool is_for_log)
{
    SCOPED(buffer_free) struct buffer line = { 0 };
    if (c->wanted_runs)
        buffer_printf(&line, "%u of %u runs", c->runs, (unsigned)c->wanted_runs);
    else
        buffer_printf(&line, "%u run%s in %d of at most %d s", c->runs, c->runs == 1 ? "" : "s",
                      (int)((monotonic_ns() - c->began) / NS_PER_SECOND),
                      (int)((c->budget_ns - 1) / NS_PER_SECOND + 1));
    if (c->runs)
        buffer_printf(&line, ": base %s, new %s",
                      duration_text(c->series[BASE].wall_ns / c->runs).text,
                      duration_text(c->series[NEW].wall_ns / c->runs).text);
    if (is_quiet)
        return;
    if (isatty(STDERR_FILENO) && !args_has(c->args, OPT_SHOW_OUTPUT))
        fprintf(stderr, ERASE_LINE "hearth: %s", c->warmups ? "warming up" : buffer_text(&line));
    else if (is_for_log)
        note("%s", c->warmups ? "warming up" : buffer_text(&line));
}

/* The commands take turns to go first, so that neither always follows the other. A pair that a
 * signal interrupts is left out. */
static bool record_pair(struct compare *c, struct error *err)
{
    SCOPED(profile_release) struct profile *base = NULL;
    SCOPED(profile_release) struct profile *new = NULL;
    struct profile **profiles[SIDES] = { &base, &new };
    for (uint32_t turn = 0; turn < SIDES; turn++) {
        enum side_index side = (turn + c->runs) % SIDES;
        *profiles[side] = runner_record(&c->runner, side, &c->signal, err);
        if (!*profiles[side])
            return c->signal != 0;
    }
    if (c->warmups) {
        c->warmups--;
        return true;
    }
    for (int side = 0; side < SIDES; side++) {
        struct profile *run = *profiles[side];
        *profiles[side] = NULL;
        if (!series_add(&c->series[side], run, err))
            return false;
    }
    c->runs++;
    return true;
}

static bool record_runs(struct compare *c, enum stop_reason *ending, struct error *err)
{
    show_progress(c, c->warmups > 0);
    for (uint32_t look = FIRST_LOOK;;) {
        int64_t before = monotonic_ns();
        if (!record_pair(c, err))
            return false;
        int64_t now = monotonic_ns();
        bool is_look = c->runs == look,
             is_out_of_time = now + (now - before) > c->began + c->budget_ns;
        look = is_look ? next_look(look) : look;
        show_progress(c, is_look || c->runs == 1);
        *ending = c->signal ? ENDED_BY_SIGNAL : c->wanted_runs ? ENDED_BY_RUNS : ENDED_BY_BUDGET;
        if (c->signal || c->runs == (c->wanted_runs ? c->wanted_runs : MAX_RUNS) ||
            (!c->wanted_runs && is_out_of_time && c->runs >= MIN_RUNS))
            return true;
        if (c->wanted_runs || !is_look)
            continue;
        if (!build_table(c, err))
            return false;
        *ending = ENDED_CLEAR;
        if (answer_is_clear(&c->table.changes, &c->report))
            return true;
    }
}

static bool save_profiles(struct compare *c, struct error *err)
{
    for (int side = 0; side < SIDES; side++) {
        struct destination *destination = &c->destinations[side];
        SCOPED(buffer_free) struct buffer bytes = { 0 };
        if (!profile_encode(c->profiles[side], &bytes, err) ||
            !destination_open(destination, c->report.paths[side], NULL, err))
            return false;
        if (!write_all(destination->fd, bytes.data, bytes.size))
            return error_errno(err, "cannot write %s; choose another place with -o",
                               destination->name);
    }
    for (int side = 0; side < SIDES; side++) {
        struct destination *destination = &c->destinations[side];
        if (!destination_claim(destination, err) ||
            !destination_finish(destination, c->profiles[side], NULL, err))
            return false;
        c->report.paths[side] = destination->name;
        destination_report(destination);
        destination_close(destination);
    }
    note("wrote %s and %s", c->report.paths[BASE], c->report.paths[NEW]);
    return true;
}

static bool measure(struct compare *c, struct error *err)
{
    static const char *const endings[][2] = {
        [ENDED_BY_RUNS] = { "runs", "The commands took turns." },
        [ENDED_CLEAR] = { "clear", "The commands took turns until the answer was clear." },
        [ENDED_BY_BUDGET] = { "budget", "The commands took turns until the time was up." },
        [ENDED_BY_SIGNAL] = { "interrupted", "The commands took turns until the interruption." },
    };
    SCOPED(signals_restore) struct signals signals = { 0 };
    signals_block(&signals);
    signals_survive_io_faults();
    c->runner.args = c->args;
    c->runner.signals = &signals;
    c->began = monotonic_ns();
    enum stop_reason ending = ENDED_BY_RUNS;
    bool is_recorded = runner_open(&c->runner, err) && record_runs(c, &ending, err);
    runner_close(&c->runner);
    c->runner.signals = NULL;
    if (isatty(STDERR_FILENO) && !is_quiet)
        fputs(ERASE_LINE, stderr);
    if (is_recorded && !c->runs)
        return error_set(err, EINTR, "interrupted before both commands had been measured");
    c->report.ending = endings[ending][0];
    c->report.ending_text = endings[ending][1];
    return is_recorded && build_table(c, err) && save_profiles(c, err);
}

static bool push(struct compare *c)
{
    struct error err = { 0 };
    if (!c->push.args)
        return true;
    if (push_comparison(&c->push, c->report.paths[BASE], c->report.paths[NEW], &c->url, &err)) {
        c->report.url = buffer_text(&c->url);
        return true;
    }
    say("cannot push: %s. The profiles are safe in %s and %s", err.text, c->report.paths[BASE],
        c->report.paths[NEW]);
    return false;
}

static int run_compare(const struct args *args, struct error *err)
{
    SCOPED(compare_free)
    struct compare c = { .args = args,
                         .warmups = 1,
                         .budget_ns = 60 * NS_PER_SECOND,
                         .destinations = { DESTINATION_NONE, DESTINATION_NONE },
                         .serving = SERVING_EMPTY,
                         .runner = RUNNER_EMPTY };
    c.runner.timeout_ns = 600 * NS_PER_SECOND;
    int status = prepare(&c, err);
    if (status)
        return status;
    if (!measure(&c, err))
        return c.signal ? EXIT_SIGNALLED + c.signal : EXIT_FAILURE;
    bool goes_on = !c.signal || c.signal == SIGINT, is_pushed = !goes_on || push(&c);
    status = diff_report_print(&c.report, &c.table, err);
    if (status == EXIT_SUCCESS && goes_on && args_has(args, OPT_OPEN))
        return reset_table(&c, err)
                   ? diff_browse(&c.serving, c.report.paths, &c.table.comparison, err)
                   : EXIT_FAILURE;
    if (status != EXIT_REGRESSION && c.signal)
        return EXIT_SIGNALLED + c.signal;
    return status == EXIT_SUCCESS && !is_pushed ? EXIT_FAILURE : status;
}

const struct command compare_command = {
    .name = "compare",
    .summary = "Run two commands in turn, and report what got slower or faster",
    .usage = "[OPTIONS] 'BASE COMMAND' 'NEW COMMAND'",
    .details = "Records both commands in turn until the answer is clear. Reports their wall time, "
               "CPU time and peak memory, and the functions and source lines that account for the "
               "difference. The noise is measured from the runs. The commands get no input, and "
               "their output is dropped. Ctrl-C reports what was measured so far.",
    .examples = "hearth compare './old/app input.txt' './new/app input.txt'\n"
                "hearth compare --runs 20 --open './app --cache off' './app --cache on'\n"
                "hearth compare --markdown --fail-above 2 main/bench branch/bench\n"
                "hearth compare --wall --push --share './client --old' './client --new'\n",
    .options = { .tables = { compare_options, report_options, sampling_options, heap_options,
                             embed_options, symbol_options, push_options, remote_options,
                             serving_options } },
    .run = run_compare,
};
