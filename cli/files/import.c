#include "cli/base/output.h"
#include "cli/input/embed_options.h"
#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "cli/input/untrusted.h"
#include "core/base/text.h"
#include "core/formats/ending_note.h"
#include "core/profile/file/writer.h"
#include "core/profile/merge/merge.h"
#include "core/query/select/selection.h"

#include <errno.h>

static const struct option_spec import_options[] = {
    { OPT_OUTPUT, 'o', "FILE", "Where to write, or - for standard output." },
    { 0 },
};

struct import {
    const struct args *args;
    struct embed_limits limits;
    struct untrusted untrusted;
    VEC(struct merge_input) inputs; /* owns the profiles */
    VEC(struct input_name) names;   /* one for each operand */
    struct profile *result;
};

static void import_free(struct import *import)
{
    vec_each(input, &import->inputs)
        profile_free((struct profile *)input->profile);
    vec_free(&import->inputs);
    vec_free(&import->names);
    profile_free(import->result);
}

static bool check_request(const struct args *args, const char *output, struct error *err)
{
    size_t pipes = 0;
    if (!args->operand_count)
        return error_set(err, EINVAL,
                         "name the files, as in `hearth import perf.data -o app.hearth`");
    if (!output[0])
        return error_set(err, EINVAL, "say where to write, as in -o profile.hearth");
    if (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
        return error_set(err, EINVAL, "a profile is not for a terminal; name a file with -o");
    for (size_t i = 0; i < args->operand_count; i++) {
        pipes += strcmp(args->operands[i], "-") == 0;
        if (!refuse_overwriting(args->operands[i], output, err))
            return false;
    }
    return pipes < 2 || error_set(err, EINVAL, "standard input can be read once; give one -");
}

static struct profile *load(const struct import *import, const char *path, struct error *err)
{
    if (import->untrusted.is_on)
        return untrusted_load(&import->untrusted, path, err);
    struct profile *profile = input_load(import->args, path, err);
    if (!profile || perf_data_embed(profile, import->args, &import->limits, err))
        return profile;
    profile_free(profile);
    return NULL;
}

static bool add_input(struct import *import, const char *path, struct error *err)
{
    struct input_name *known = &import->names.items[import->inputs.count];
    *known = input_name(path);
    const char *name = strcmp(path, "-") == 0 ? NULL : known->text;
    struct profile *profile = load(import, path, err);
    if (!profile)
        return false;
    if (!vec_push(&import->inputs,
                  (struct merge_input){ profile, name ? name : "standard input" })) {
        profile_free(profile);
        return error_no_memory(err);
    }
    struct amount total;
    vec_each(event, &profile->events)
        if (!event_total(profile, event, &total, err))
            return error_prefix(err, "%s", path);
    return note_ending(profile, profile, name, err);
}

static bool combine(struct import *import, struct error *err)
{
    if (import->inputs.count == 1) {
        import->result = (struct profile *)import->inputs.items[--import->inputs.count].profile;
        return true;
    }
    import->result = profiles_merge(import->inputs.items, import->inputs.count, err);
    return import->result;
}

static bool write_profile(const void *profile, struct sink *out, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    if (!profile_encode(profile, &bytes, err))
        return false;
    sink_write(out, bytes.data, bytes.size);
    return sink_finish(out, err);
}

/* The message is made first, so that nothing can fail once the output has been replaced. */
static bool write_and_report(const struct profile *profile, bool merged, const char *output,
                             struct error *err)
{
    SCOPED(buffer_free) struct buffer names = { 0 };
    vec_each(event, &profile->events)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", profile_string(profile, event->name));
    if (names.failed)
        return error_no_memory(err);
    if (!write_output(output, write_profile, profile, err))
        return false;
    vec_each(notice, &profile->notices)
        if (merged && strcmp(profile_string(profile, notice->kind), MERGE_NOTICE) == 0)
            note("%s", profile_string(profile, notice->text));
    note("wrote %s, with the event%s %s", strcmp(output, "-") == 0 ? "to standard output" : output,
         profile->events.count == 1 ? "" : "s", buffer_text(&names));
    return true;
}

static bool convert(struct import *import, const char *output, struct error *err)
{
    if (!vec_resize(&import->names, import->args->operand_count))
        return error_no_memory(err);
    for (size_t i = 0; i < import->args->operand_count; i++)
        if (!add_input(import, import->args->operands[i], err))
            return false;
    return combine(import, err) && strip_embedded(&import->result, &import->limits, err) &&
           write_and_report(import->result, import->args->operand_count > 1, output, err);
}

static int import_once(const struct args *args, struct error *err)
{
    SCOPED(import_free)
    struct import import = { args, { DEFAULT_CODE_LIMIT, DEFAULT_SOURCE_LIMIT } };
    const char *output = args_value(args, OPT_OUTPUT, "");
    if (!check_request(args, output, err) || !embed_options_parse(&import.limits, args, err) ||
        !untrusted_parse(&import.untrusted, args, err))
        return EXIT_USAGE;
    if (!convert(&import, output, err))
        return untrusted_exit_status(&import.untrusted, err);
    return EXIT_SUCCESS;
}

static int run_import(const struct args *args, struct error *err)
{
    if (!args_has(args, OPT_RESIDENT) || !args_has(args, OPT_UNTRUSTED))
        return import_once(args, err);
    int status = EXIT_SUCCESS;
    for (bool has_run = false; !status && untrusted_await_file(has_run); has_run = true)
        status = import_once(args, err);
    return status;
}

const struct command import_command = {
    .name = "import",
    .summary = "Make a self-contained profile from other tools' files, or merge several",
    .usage = "FILE... -o FILE [OPTIONS]",
    .details = "Takes .hearth, perf.data, perf script, folded stacks, speedscope, pprof, Firefox "
               "Profiler, samply, Chrome trace, .cpuprofile, .heapprofile and JFR files. A "
               "perf.data or samply profile gets the names, code and source of "
               "this machine's binaries, so the result opens anywhere. With several files, events "
               "of one name and unit add up, and others stay apart. No input is written over.",
    .examples = "hearth import perf.data -o app.hearth\n"
                "hearth import perf.data --symfs ./rootfs --no-source -o app.hearth\n"
                "hearth import host-*.hearth -o fleet.hearth\n",
    .options = { .tables = { import_options, search_options, embed_options, untrusted_options } },
    .run = run_import,
};
