#include "cli/base/existing_file.h"
#include "cli/base/replacement.h"
#include "cli/base/signals.h"
#include "cli/input/embed_options.h"
#include "cli/input/input.h"
#include "cli/input/symbolize_pass.h"
#include "cli/remote/address.h"
#include "collector/proc/file_view.h"
#include "core/base/io.h"
#include "core/profile/file/reader.h"
#include "core/profile/file/writer.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const struct option_spec output_options[] = {
    { OPT_OUTPUT, 'o', "FILE",
      "Where to write, or - for standard output. The default is to replace the input." },
    { 0 },
};

static bool is_same_file(const char *input, const char *output)
{
    struct stat in, out;
    return stat(input, &in) == 0 && stat(output, &out) == 0 && is_same_inode(&in, &out);
}

/* Replacing the file must lose nothing that it contains, or that a recorder is about to add. */
static bool check_replaceable(const char *path, const struct profile *profile, struct error *err)
{
    SCOPED(close_fd) int fd = file_view_open(NULL, path);
    char head[64];
    ssize_t got = fd < 0 ? 0 : read(fd, head, sizeof head);
    const char *obstacle = NULL;
    if (got <= 0 || !is_hearth_file(head, (size_t)got))
        obstacle = "is not a plain .hearth file";
    else if (profile->ending == PROFILE_DAMAGED)
        obstacle = "is damaged";
    else if (profile->ending == PROFILE_UNFINISHED && file_writers(fd) == WRITERS_SOME)
        obstacle = "is still being recorded";
    return !obstacle ||
           error_set(err, EINVAL, "%s %s, so it is not replaced; name a new file with -o", path,
                     obstacle);
}

/* An incomplete profile gets no end mark, so that its copy does not claim to be complete. */
static bool write_profile(const struct profile *profile, const char *path, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    struct file_writer *writer = file_writer_new(profile);
    bool encoded = !writer                            ? error_no_memory(err)
                   : profile->ending == PROFILE_WHOLE ? file_writer_finish(writer, &bytes, err)
                                                      : file_writer_flush(writer, &bytes, err);
    file_writer_free(writer);
    SCOPED(replacement_close) struct replacement file = { .fd = -1 };
    if (encoded && replacement_open(&file, path, err) &&
        (write_all(file.fd, bytes.data, bytes.size) ||
         error_set(err, errno, "%s", strerror(errno))) &&
        replacement_commit(&file, err))
        return true;
    if (err->code == EEXIST)
        return false;
    error_prefix(err, "cannot write %s", path);
    return error_append(err, "; choose another place with -o");
}

/* The other operands are debug files. */
static bool first_operand_is_input(const struct args *args)
{
    if (args_has(args, OPT_INPUT))
        return false;
    char magic[SELFMAG];
    SCOPED(close_fd) int fd = file_view_open(NULL, args->operands[0]);
    if (fd < 0)
        return looks_like_input(args->operands[0]);
    return read(fd, magic, SELFMAG) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0;
}

static bool parse_request(struct search_paths *paths, struct download_settings *downloads,
                          const struct args *args, const char *output, struct error *err)
{
    if (is_url(input_path(args)))
        return error_set(err, EINVAL,
                         "this opens the paths that a profile names, so it takes no URL; if you "
                         "trust the profile, `hearth pull` it first");
    for (size_t i = 0; i < args->operand_count; i++)
        if (!search_paths_add_file(paths, args->operands[i], err))
            return error_append(err, "; name the profile first, and then debug files");
    if (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))
        return error_set(err, EINVAL, "a profile is not for a terminal; name a file with -o");
    return symbol_options_parse(paths, downloads, args, err);
}

/* A profile recorded with --no-source gains none unless the options ask for it. */
static bool choose_limits(struct embed_limits *limits, const struct profile *profile,
                          const struct args *args, struct error *err)
{
    limits->code =
        (uint64_t)profile_fact_number(profile, FACT_CODE_LIMIT_BYTES, DEFAULT_CODE_LIMIT);
    limits->source =
        (uint64_t)profile_fact_number(profile, FACT_SOURCE_LIMIT_BYTES, DEFAULT_SOURCE_LIMIT);
    return embed_options_parse(limits, args, err);
}

/* Returns whether anything was added. */
static bool embed_more(struct builder *builder, const struct embed_request *request)
{
    const struct profile *profile = builder->profile;
    size_t code = profile->code.count, sources = profile->sources.count;
    size_t locations = profile->locations.count;
    embed_code_and_source(builder, request);
    if (profile->code.count > code || profile->sources.count > sources)
        note("added the code of %zu and the source of %zu functions", profile->code.count - code,
             profile->sources.count - sources);
    return profile->code.count + profile->sources.count + profile->locations.count >
           code + sources + locations;
}

static int symbolize(const struct args *args, struct error *err)
{
    const char *input = input_path(args), *output = args_value(args, OPT_OUTPUT, input);
    SCOPED(search_paths_free) struct search_paths paths = { 0 };
    SCOPED(download_settings_free) struct download_settings downloads = { 0 };
    if (!parse_request(&paths, &downloads, args, output, err))
        return EXIT_USAGE;
    SCOPED(profile_release) struct profile *profile = input_open(args, NULL, err);
    bool in_place = is_same_file(input, output);
    if (!profile || (in_place && !check_replaceable(input, profile, err)))
        return EXIT_FAILURE;
    struct embed_request embedding = { .provider.paths = &paths };
    if (!choose_limits(&embedding.limits, profile, args, err))
        return EXIT_USAGE;
    input_warn(input, profile);
    signals_survive_io_faults();

    SCOPED(builder_free) struct builder builder = { .profile = profile };
    size_t renamed = profile->renamed.count;
    run_symbolize_pass(&builder, &(struct symbolize_request){ &paths, &downloads });
    bool embedded = embed_more(&builder, &embedding);
    if (!builder_check(&builder, err))
        return EXIT_FAILURE;
    if (in_place && profile->renamed.count == renamed && !embedded) {
        note("found no new names, so %s is left as it was", input);
        return EXIT_SUCCESS;
    }
    if (!write_profile(profile, output, err))
        return EXIT_FAILURE;
    note("wrote %s", strcmp(output, "-") == 0 ? "to standard output" : output);
    return EXIT_SUCCESS;
}

const struct command symbolize_command = {
    .name = "symbolize",
    .summary = "Add names, lines, code and source to a profile from debug files",
    .usage = "[FILE] [DEBUG_FILE...] [-o FILE] [OPTIONS]",
    .details = "A debug file or unstripped binary is used only for the module that has its build "
               "ID. The usual places are searched too. No name is lost, and the profile is "
               "replaced only once the new one is whole.",
    .examples = "hearth symbolize build/server.debug\n"
                "hearth symbolize prod.hearth -o named.hearth --debug-dir ./symbols\n"
                "hearth symbolize --debuginfod\n",
    .options = { .tables = { input_options, output_options, symbol_options, embed_options },
                 .names_input = first_operand_is_input },
    .run = symbolize,
};
