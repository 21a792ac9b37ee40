#include "core/formats/export/export.h"
#include "cli/input.h"
#include "cli/replacement.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

static const struct option_spec output_options[] = {
    { "format", 0, "FORMAT", "folded, speedscope, or firefox, which is gzipped." },
    { "output", 'o', "FILE", "Where to write, or - for standard output." },
    { NULL },
};

static const struct option_spec value_options[] = {
    { "value", 0, "weight|samples",
      "What a stack's number is: its weight in the event's unit, which is the default, or its "
      "count of samples." },
    { NULL },
};

static bool stat_of(const char *path, int fd_for_dash, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(fd_for_dash, status) : stat(path, status)) == 0;
}

static bool check_output(const char *output, const char *input, const struct exporter *format,
                         struct error *err)
{
    struct stat in, out;
    if (!output || !output[0])
        return error_set(err, EINVAL,
                         "say where to write, as in -o profile%s, or -o - for standard output",
                         format->suffix);
    if (format->gzipped && strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
        return error_set(err, EINVAL,
                         "a %s export is gzip, not for a terminal; write it with -o profile%s",
                         format->name, format->suffix);
    if (stat_of(input, STDIN_FILENO, &in) && stat_of(output, STDOUT_FILENO, &out) &&
        S_ISREG(in.st_mode) && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
        return error_set(err, EINVAL,
                         "the output %s is the profile being read; give -o another name", output);
    return true;
}

static bool parse_request(struct export_job *job, const struct args *args, struct error *err)
{
    SCOPED(params_free) struct params params = { 0 };
    const char *format = args_value(args, "format", NULL);
    if (!args_refuse_operands(args, "name the profile with -i and the output with -o", err))
        return false;
    if (!format)
        return error_set(err, EINVAL, "choose a format, as in --format folded");
    return params_from_options(&params, args, selection_options, err) &&
           params_from_options(&params, args, value_options, err) &&
           export_parse(job, format, &params, err) &&
           check_output(args_value(args, "output", NULL), input_path(args), job->format, err);
}

static bool write_export(const struct export_job *job, const char *path, struct error *err)
{
    SCOPED(replacement_close) struct replacement file = { .fd = -1 };
    struct error failure;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    bool opened = replacement_open(&file, path, &failure);
    SCOPED(sink_free) struct sink out = sink_to_fd(file.fd);
    if (opened && export_write(job, &out, &failure) && replacement_commit(&file, &failure))
        return true;
    /* A reader such as `head` has all that it wants. */
    return failure.code == EPIPE ||
           error_set(err, failure.code, "cannot write %s: %s; %s",
                     strcmp(path, "-") == 0 ? "to standard output" : path, failure.text,
                     opened ? "make room, or choose another place with -o"
                            : "give -o a file in a folder that you can write to");
}

static int run_export(const struct args *args, struct error *err)
{
    SCOPED(export_free) struct export_job job = { 0 };
    if (!parse_request(&job, args, err))
        return EXIT_USAGE;
    SCOPED(profile_release) struct profile *profile = input_load(args, NULL, err);
    if (!profile || !export_prepare(&job, profile, err))
        return EXIT_FAILURE;
    if (job.tree.rows.count == 0)
        say("%s, so the export is empty; `hearth info` shows what the profile holds",
            job.tree.event->samples.rows ? "no sample matches the filters"
                                         : "there are no samples");
    return write_export(&job, args_value(args, "output", NULL), err) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command export_command = {
    .name = "export",
    .summary = "Write a profile in another tool's format",
    .usage = "[-i FILE] --format FORMAT -o FILE [OPTIONS]",
    .details = "folded is for flamegraph.pl and for scripts, speedscope for speedscope.app, and "
               "firefox for profiler.firefox.com. An existing file is replaced only once the new "
               "one is whole. The options from --no-inline on are transforms, which apply in the "
               "order given.",
    .examples =
        "hearth export --format firefox -o profile.json.gz\n"
        "hearth export --format folded --value samples -o - | flamegraph.pl > flame.svg\n"
        "hearth export --format speedscope --comm worker --time 2,5 -o workers.json\n"
        "hearth export --format folded --focus parse --fold-dso libc.so.6 -o parse.folded\n",
    .options = { .tables = { input_options, output_options, value_options, selection_options,
                             search_options } },
    .run = run_export,
};
