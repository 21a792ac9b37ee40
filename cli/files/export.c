#include "core/formats/export/export.h"
#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "cli/input/selection_flags.h"
#include "core/base/io.h"

#include <errno.h>

static const struct option_spec output_options[] = {
    { OPT_FORMAT, 0, "FORMAT",
      "folded, speedscope, firefox, pprof, svg, trace, llvm or hearth. The default follows from "
      "the output's name." },
    { OPT_OUTPUT, 'o', "FILE", "Where to write, or - for standard output." },
    { OPT_MAX_SIZE, 0, "SIZE",
      "Refuse a larger trace, firefox or speedscope file, or more than this of very deep frames "
      "in folded or pprof (default 500M)." },
    { 0 },
};

static const struct option_spec format_options[] = {
    { OPT_VALUE, 0, "weight|samples",
      "What a stack's number is: its weight in the event's unit, which is the default, or its "
      "count of samples where the profile has one." },
    { OPT_INVERTED, 0, NULL, "For svg: the innermost functions first, then their callers." },
    { OPT_SPLIT, 0, "process|thread|label:KEY",
      "For svg: a row of processes, threads or a label's values under the root." },
    { OPT_NO_SOURCE, 0, NULL, "For hearth: leave out the source text." },
    { OPT_NO_CODE, 0, NULL, "For hearth: leave out the machine code." },
    { 0 },
};

static bool check_output(const char *output, const char *input, const struct exporter *format,
                         struct error *err)
{
    if (!output[0])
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

/* Each format's own suffix counts too. */
static const struct {
    const char *suffix, *format;
} other_suffixes[] = {
    { ".hearth", "hearth" },    { ".pprof", "pprof" },     { ".pprof.gz", "pprof" },
    { ".collapsed", "folded" }, { ".json.gz", "firefox" }, { ".speedscope", "speedscope" },
};

/* The whole name may be the suffix without its dot, as in trace.json. */
static bool has_suffix(const char *path, const char *suffix)
{
    size_t length = strlen(path), wanted = strlen(suffix);
    return strcasecmp(path_basename(path), suffix + 1) == 0 ||
           (length >= wanted && strcasecmp(path + length - wanted, suffix) == 0);
}

static const char *format_of_name(const char *output, struct error *err)
{
    for (const struct exporter *const *format = exporters; *format; format++)
        if (has_suffix(output, (*format)->suffix))
            return (*format)->name;
    /* These two are not compressed, so the file would be a Firefox profile under their name. */
    bool is_misleading =
        has_suffix(output, ".speedscope.json.gz") || has_suffix(output, ".trace.json.gz");
    for (size_t i = 0; i < COUNT_OF(other_suffixes) && !is_misleading; i++)
        if (has_suffix(output, other_suffixes[i].suffix))
            return other_suffixes[i].format;
    error_set(err, EINVAL, "choose a format, as in --format folded, or end the name for -o in");
    for (const struct exporter *const *format = exporters; *format; format++)
        error_append(err, "%s %s",
                     format == exporters ? ""
                     : format[1]         ? ","
                                         : " or",
                     *format == &hearth_exporter ? ".hearth" : (*format)->suffix);
    return NULL;
}

static bool check_format_options(const struct args *args, const char *format, struct error *err)
{
    static const struct {
        enum option_id id;
        const struct exporter *format;
    } options[] = {
        { OPT_INVERTED, &svg_exporter },
        { OPT_SPLIT, &svg_exporter },
        { OPT_NO_SOURCE, &hearth_exporter },
        { OPT_NO_CODE, &hearth_exporter },
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (args_has(args, options[i].id) && strcmp(format, options[i].format->name) != 0)
            return error_set(err, EINVAL, "--%s applies only to the format %s; leave it out",
                             option_name(options[i].id), options[i].format->name);
    return true;
}

static bool parse_request(struct export_job *job, const struct args *args, struct error *err)
{
    SCOPED(params_free) struct params params = { 0 };
    if (!args_refuse_operands(args, "name one profile, and the output with -o", err) ||
        !params_add_selectors(&params, args, err))
        return false;
    for (const struct option_spec *spec = format_options; spec->id; spec++)
        if (!params_add_option(&params, option_name(spec->id), args, spec->id, err))
            return false;
    const char *output = args_value(args, OPT_OUTPUT, "");
    const char *format = args_value(args, OPT_FORMAT, NULL);
    if (!format)
        format = format_of_name(output, err);
    if (!format || !check_format_options(args, format, err) ||
        !export_parse(job, format, &params, err) ||
        !args_size(args, OPT_MAX_SIZE, &job->max_bytes, err))
        return false;
    if (!args_has(args, OPT_FORMAT) && job->format == &llvm_exporter)
        note("%s will be an LLVM sample profile; for pprof, end its name in .pb.gz", output);
    return check_output(output, input_path(args), job->format, err);
}

static void explain_empty_export(struct export_job *job, const struct profile *profile)
{
    struct error cause = { 0 };
    const struct event *event = selection_event(&job->selection, profile, &cause);
    if (event && selection_fit(&job->selection, profile, &cause))
        error_set(&cause, 0, "`hearth info` shows what the profile contains");
    note("%s, so the export is empty; %s",
         event && event->samples.rows ? "no sample matches the filters" : "there are no samples",
         cause.text);
}

static bool write_export(const void *job, struct sink *out, struct error *err)
{
    return export_write(job, out, err);
}

static bool embed_if_kept(const struct export_job *job, struct profile *profile,
                          const struct args *args, struct error *err)
{
    struct embed_limits limits = { job->keeping.no_code ? 0 : DEFAULT_CODE_LIMIT,
                                   job->keeping.no_source ? 0 : DEFAULT_SOURCE_LIMIT };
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
        note(
            "this profile does not say how many samples were taken, so the values are its weights");
    if (export_is_empty(&job))
        explain_empty_export(&job, profile);
    return write_output(args_value(args, OPT_OUTPUT, NULL), write_export, &job, err) ? EXIT_SUCCESS
                                                                                     : EXIT_FAILURE;
}

const struct command export_command = {
    .name = "export",
    .summary = "Write a profile in another tool's format",
    .usage = "[FILE] -o FILE [--format FORMAT] [OPTIONS]",
    .details = "folded is for flamegraph.pl and for scripts, speedscope for speedscope.app, "
               "firefox for profiler.firefox.com, pprof for `go tool pprof`, trace for "
               "ui.perfetto.dev, and llvm for clang's -fprofile-sample-use. svg is a flamegraph "
               "with zoom and search, and hearth is the selection as a profile of its own. An "
               "existing file is replaced only once the new one is complete.",
    .examples = "hearth export app.hearth -o flame.svg\n"
                "hearth export --format folded --value samples -o - | flamegraph.pl > flame.svg\n"
                "hearth export --comm worker --time 2,5 -o workers.speedscope.json\n"
                "hearth export --focus parse --fold-dso libc.so.6 -o parse.pb.gz\n"
                "hearth export --time 2,5 --no-source -o spike.hearth\n",
    .options = { .tables = { input_options, output_options, format_options, search_options },
                 .selects = SELECTS_SAMPLES,
                 .selector_letters = { { OPT_CPU, 'C' } },
                 .names_input = operand_is_input },
    .run = run_export,
};
