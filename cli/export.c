#include "core/formats/export/export.h"
#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"

#include <errno.h>

static const struct option_spec output_options[] = {
    { "format", 0, "FORMAT", "folded, speedscope, firefox, pprof, svg, trace, llvm or hearth." },
    { "output", 'o', "FILE", "Where to write, or - for standard output." },
    { NULL },
};

static const struct option_spec format_options[] = {
    { "value", 0, "weight|samples",
      "What a stack's number is: its weight in the event's unit, which is the default, or its "
      "count of samples where the profile has one." },
    { "inverted", 0, NULL, "For svg: the innermost functions first, then their callers." },
    { "split", 0, "process|thread", "For svg: a row of processes or threads under the root." },
    { "no-source", 0, NULL, "For hearth: leave out the source text." },
    { "no-code", 0, NULL, "For hearth: leave out the machine code." },
    { NULL },
};

static bool check_output(const char *output, const char *input, const struct exporter *format,
                         struct error *err)
{
    if (!output || !output[0])
        return error_set(err, EINVAL,
                         "say where to write, as in -o profile%s, or -o - for standard output",
                         format->suffix);
    if ((format->gzipped || format->packed) && strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
        return error_set(
            err, EINVAL,
            "a %s export is compressed, not for a terminal; write it with -o profile%s",
            format->name, format->suffix);
    return refuse_overwriting(input, output, err);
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
           params_from_options(&params, args, format_options, err) &&
           export_parse(job, format, &params, err) &&
           check_output(args_value(args, "output", NULL), input_path(args), job->format, err);
}

static bool write_export(const void *job, struct sink *out, struct error *err)
{
    return export_write(job, out, err);
}

static bool embed_if_kept(const struct export_job *job, struct profile *profile,
                          const struct args *args, struct error *err)
{
    struct embed_limits limits = { job->keeping.no_code ? 0 : USUAL_CODE_LIMIT,
                                   job->keeping.no_source ? 0 : USUAL_SOURCE_LIMIT };
    return (!limits.code && !limits.source) || perf_data_embed(profile, args, &limits, err);
}

static int run_export(const struct args *args, struct error *err)
{
    SCOPED(export_free) struct export_job job = { 0 };
    if (!parse_request(&job, args, err))
        return EXIT_USAGE;
    SCOPED(profile_release) struct profile *profile = input_load(args, NULL, err);
    bool wants_counts = job.counts_samples;
    if (!profile || !embed_if_kept(&job, profile, args, err) || !export_prepare(&job, profile, err))
        return EXIT_FAILURE;
    if (wants_counts && !job.counts_samples)
        say("this profile does not say how many samples were taken, so the values are its weights");
    if (export_is_empty(&job))
        say("%s, so the export is empty; `hearth info` shows what the profile holds",
            selection_event(&job.selection, profile, err)->samples.rows
                ? "no sample matches the filters"
                : "there are no samples");
    return write_output(args_value(args, "output", NULL), write_export, &job, err) ? EXIT_SUCCESS
                                                                                   : EXIT_FAILURE;
}

const struct command export_command = {
    .name = "export",
    .summary = "Write a profile in another tool's format",
    .usage = "[-i FILE] --format FORMAT -o FILE [OPTIONS]",
    .details = "folded is for flamegraph.pl and for scripts, speedscope for speedscope.app, "
               "firefox for profiler.firefox.com, pprof for `go tool pprof`, trace for "
               "ui.perfetto.dev, and llvm for clang's -fprofile-sample-use. svg is a flamegraph "
               "with zoom and search, and hearth is the selection as a profile of its own. An "
               "existing file is replaced only once the new one is whole. The options from "
               "--no-inline to --fold-recursion are transforms, which apply in the order given.",
    .examples = "hearth export --format svg -o flame.svg\n"
                "hearth export --format folded --value samples -o - | flamegraph.pl > flame.svg\n"
                "hearth export --format speedscope --comm worker --time 2,5 -o workers.json\n"
                "hearth export --format pprof --focus parse --fold-dso libc.so.6 -o parse.pb.gz\n"
                "hearth export --format hearth --time 2,5 --no-source -o spike.hearth\n",
    .options = { .tables = { input_options, output_options, format_options, selection_options,
                             search_options } },
    .run = run_export,
};
