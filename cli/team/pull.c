#include "cli/base/output.h"
#include "cli/input/fetch.h"
#include "cli/input/input.h"
#include "core/base/text.h"
#include "core/formats/ending_note.h"
#include "core/profile/file/reader.h"
#include "core/profile/file/writer.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#define SUFFIX ".hearth"

enum { MAX_STEM = 100 };

static const struct option_spec pull_options[] = {
    { OPT_OUTPUT, 'o', "FILE",
      "Where to write, or - for standard output. The default is the profile's name, in this "
      "folder." },
    { OPT_FORCE, 'f', NULL, "Replace the file if it exists." },
    { OPT_QUIET, 'q', NULL, "Print nothing but warnings and errors." },
    { 0 },
};

/* The server chose the name, which must not lead to another folder, a hidden file or an option. */
static const char *choose_output(struct buffer *output, const struct remote *remote)
{
    SCOPED(buffer_free) struct buffer name = { 0 };
    fetch_name(remote, &name);
    const char *text = buffer_text(&name), *end = text + name.size;
    if (name.size >= strlen(SUFFIX) && strcmp(end - strlen(SUFFIX), SUFFIX) == 0)
        end -= strlen(SUFFIX);
    bool has_gap = false;
    for (const char *at = text; at < end && output->size < MAX_STEM;) {
        size_t length = printable_length(at);
        bool is_kept = length > 1 || isalnum((unsigned char)*at) ||
                       (output->size && !has_gap && strchr("._-", *at));
        if (is_kept)
            buffer_printf(output, "%s%.*s", has_gap && output->size ? "-" : "", (int)length, at);
        has_gap = !is_kept;
        at += MAX(length, 1);
    }
    buffer_add_text(output, output->size ? SUFFIX : "profile" SUFFIX);
    return buffer_text(output);
}

static bool check_not_existing(const char *output, const struct args *args, struct error *err)
{
    struct stat status;
    if (args_has(args, OPT_FORCE) || strcmp(output, "-") == 0 || lstat(output, &status) != 0)
        return true;
    /* Writing to a pipe or a device destroys nothing, but only the user may choose one. */
    return (args_has(args, OPT_OUTPUT) && stat(output, &status) == 0 && !S_ISREG(status.st_mode)) ||
           error_set(err, EEXIST,
                     "%s exists; name another file with -o, or replace it with --force", output);
}

static bool check_request(const struct args *args, struct error *err)
{
    const char *output = args_value(args, OPT_OUTPUT, NULL);
    if (args->operand_count != 1 || !is_url(args->operands[0]))
        return error_set(err, EINVAL, "give one URL: that of a profile's page, or a share link");
    if (output && !output[0])
        return error_set(err, EINVAL, "say where to write, as in -o profile.hearth");
    return !output || strcmp(output, "-") != 0 || !isatty(STDOUT_FILENO) ||
           error_set(err, EINVAL, "a profile is not for a terminal; name a file with -o");
}

/* If it were saved unchanged, a stranger's perf.data would later have its paths opened, and an
 * older server's file would keep its credentials. */
static bool convert_if_unsafe(struct buffer *bytes, struct profile *profile, struct error *err)
{
    if (is_hearth_file(bytes->data, bytes->size) && !profile->had_credentials)
        return true;
    bytes->size = 0;
    return note_ending(profile, profile, NULL, err) && profile_encode(profile, bytes, err);
}

static bool write_bytes(const void *subject, struct sink *out, struct error *err)
{
    const struct buffer *bytes = subject;
    sink_write(out, bytes->data, bytes->size);
    return sink_finish(out, err);
}

static int pull(const struct args *args, struct error *err)
{
    struct remote remote;
    if (!check_request(args, err) || !remote_of_url(&remote, args, args->operands[0], err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    const char *url = args->operands[0], *output = args_value(args, OPT_OUTPUT, NULL);
    if (output && !check_not_existing(output, args, err))
        return EXIT_FAILURE;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    SCOPED(buffer_free) struct buffer chosen = { 0 };
    SCOPED(profile_release) struct profile *profile = fetch_profile(&remote, url, &bytes, err);
    if (!profile)
        return EXIT_FAILURE;
    input_warn(url, profile);
    output = output ? output : choose_output(&chosen, &remote);
    if (!convert_if_unsafe(&bytes, profile, err) || !check_not_existing(output, args, err) ||
        !write_output(output, write_bytes, &bytes, err))
        return EXIT_FAILURE;
    note("wrote %s (%s)", strcmp(output, "-") == 0 ? "to standard output" : output,
         size_text(bytes.size).text);
    return EXIT_SUCCESS;
}

const struct command pull_command = {
    .name = "pull",
    .summary = "Fetch a profile from a server",
    .usage = "URL [-o FILE] [OPTIONS]",
    .details = "The URL is that of a profile's page, in any view, or a share link. A page needs a "
               "token: one in the URL, or the one that HEARTH_SERVER and HEARTH_TOKEN or "
               "~/.config/hearth/config give for that very server. Every command that reads a "
               "profile also takes such a URL.",
    .examples = "hearth pull https://hearth.example.com/p/4f1c9a0b7d2e6358/\n"
                "hearth pull \"$SHARE_LINK\" -o before.hearth\n"
                "hearth report -i https://hearth.example.com/p/4f1c9a0b7d2e6358/\n",
    .options = { .tables = { pull_options, remote_options } },
    .run = pull,
};
