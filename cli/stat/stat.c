#include "cli/base/command.h"
#include "cli/base/existing_file.h"
#include "cli/stat/run.h"
#include "cli/stat/table.h"

#include <errno.h>
#include <string.h>

static FILE *open_output(const struct stat_settings *settings, struct error *err)
{
    if (!settings->output || strcmp(settings->output, "-") == 0)
        return settings->output ? stdout : stderr;
    if (!refuse_file_of_command(settings->output, settings->command, err) ||
        !check_output_path(settings->output, err) ||
        !refuse_replacing_recording(settings->output, err))
        return NULL;
    /* Intervals are written as they come. Otherwise the old contents stay until there are new
     * counts. */
    FILE *out = fopen(settings->output, settings->interval_ns && !settings->append ? "we" : "ae");
    if (!out)
        error_errno(err, "cannot write %s", settings->output);
    return out;
}

static int count_runs(struct totals *totals, FILE *out, struct error *err)
{
    const struct stat_settings *settings = totals->settings;
    SCOPED(signals_restore) struct signals signals = { 0 };
    signals_block(&signals);
    /* A closed pipe must not kill hearth and leave the command running. */
    sigset_t closed_pipe;
    sigemptyset(&closed_pipe);
    sigaddset(&closed_pipe, SIGPIPE);
    sigprocmask(SIG_BLOCK, &closed_pipe, NULL);
    struct run_result result = { 0 };
    int first_failure = 0;
    for (uint64_t run = 0; !result.interrupted && (run < settings->runs || !settings->runs);
         run++) {
        result = count_one_run(totals, &signals, out, err);
        if (!result.counted)
            return result.status;
        first_failure = first_failure ? first_failure : result.status;
        result.interrupted |= signals_wait(&signals, 0).number != 0;
    }
    if (!settings->interval_ns) {
        /* This fails only on a pipe or a device, which has no old contents. */
        if (out != stdout && out != stderr && !settings->append)
            (void)!ftruncate(fileno(out), 0);
        print_totals(out, totals);
    }
    fflush(out);
    if (sigtimedwait(&closed_pipe, NULL, &(struct timespec){ 0 }) > 0)
        clearerr(out);
    return first_failure;
}

static int run_stat(const struct args *args, struct error *err)
{
    SCOPED(stat_settings_free) struct stat_settings settings = { 0 };
    if (!stat_settings_parse(&settings, args, err))
        return status_of_bad_options(err);
    SCOPED(totals_free) struct totals totals = { 0 };
    FILE *out = totals_plan(&totals, &settings, err) ? open_output(&settings, err) : NULL;
    if (!out)
        return EXIT_CANNOT_RECORD;
    int status = count_runs(&totals, out, err);
    if (out == stdout || out == stderr)
        return status;
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return status;
    error_set(err, EIO, "cannot write all of %s; is its disk full?", settings.output);
    return EXIT_CANNOT_RECORD;
}

const struct command stat_command = {
    .name = "stat",
    .summary = "Count events in a command, running processes or the whole machine",
    .usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
    .details =
        "Prints totals to standard error, as perf does, with ratios and what they mean. With "
        "-p, -t, -a or -C the command only sets how long to count, and without one Ctrl-C stops "
        "counting. The exit status is the command's, or 125 if counting failed.",
    .examples = "hearth stat ./bench\n"
                "hearth stat -r 5 -e cache-misses,instructions,cycles ./bench\n"
                "hearth stat -p 1234 sleep 10\n"
                "sudo hearth stat -a -I 1000 -x, -e 'syscalls:sys_enter_read*'\n",
    .options = { .tables = { stat_options }, .takes_command = true },
    .run = run_stat,
};
