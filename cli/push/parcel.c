#include "cli/push/parcel.h"

#include "cli/input/embed_options.h"
#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "core/base/text.h"
#include "core/commands/program_name.h"
#include "core/formats/ending_note.h"
#include "core/profile/file/writer.h"
#include "core/profile/redact.h"

enum { MOST_LISTED = 20, LONGEST_SHOWN_COMMAND = 500 };

static bool strip_commands(struct profile **profile, struct error *err)
{
    SCOPED(profile_release) struct profile *whole = *profile;
    *profile = profile_redact(whole, OMIT_ARGUMENTS | OMIT_FIELDS, err);
    return *profile != NULL;
}

/* Even a .hearth file is written anew, so that nothing leaves with it that hearth did not read and
 * cannot tell of. */
bool parcel_pack(struct parcel *parcel, const struct args *args, const char *path,
                 struct error *err)
{
    struct embed_limits limits = { USUAL_CODE_LIMIT, USUAL_SOURCE_LIMIT };
    return embed_options_parse(&limits, args, err) &&
           (parcel->profile = input_load(args, path, err)) &&
           perf_data_embed(parcel->profile, args, &limits, err) &&
           note_ending(parcel->profile, parcel->profile, NULL, err) &&
           strip_embedded(&parcel->profile, &limits, err) &&
           (!args_has(args, "no-commands") || strip_commands(&parcel->profile, err)) &&
           summary_build(&parcel->summary, parcel->profile, err) &&
           profile_encode(parcel->profile, &parcel->bytes, err);
}

static void say_origin(const struct profile *profile)
{
    const char *command = profile_fact_text(profile, FACT_COMMAND);
    const char *host = profile_fact_text(profile, FACT_HOST);
    SCOPED(free_pointer) char *program = command_without_arguments(command);
    say("includes the names and paths of functions, threads and binaries%s%s",
        host[0] ? ", and the host name " : "", host);
    if (!program || strcmp(program, command) != 0) {
        say("includes the command line (--no-commands leaves out its arguments):");
        print_line(stderr, "  %.*s%s", LONGEST_SHOWN_COMMAND, command,
                   strlen(command) > LONGEST_SHOWN_COMMAND ? "... (`hearth info` has the rest)"
                                                           : "");
    } else if (command[0]) {
        say("includes no arguments, only the name %s", command);
    }
    if (profile_has_fields(profile))
        say("includes the fields of tracepoints, which may hold file names and kernel addresses "
            "(--no-commands leaves them out)");
}

void parcel_say_contents(const struct parcel *parcel)
{
    say_origin(parcel->profile);
    const struct summary *summary = &parcel->summary;
    size_t files = summary->source_files.count, functions = parcel->profile->code.count;
    if (functions)
        say("includes the machine code of %zu function%s (--no-code leaves it out)", functions,
            functions == 1 ? "" : "s");
    bool has_source_in_names = profile_has_source_in_names(parcel->profile);
    if (has_source_in_names)
        say("includes regular expressions or data: URLs as the names of functions (--no-source "
            "leaves them out)");
    else if (!files)
        say("includes no source%s", functions ? "" : " and no machine code");
    if (!files)
        return;
    say("includes source from %zu file%s (--no-source leaves it out):", files,
        files == 1 ? "" : "s");
    for (size_t i = 0; i < MIN(files, MOST_LISTED); i++)
        print_line(stderr, "  %s", profile_string(parcel->profile, summary->source_files.items[i]));
    if (files > MOST_LISTED)
        print_line(stderr, "  and %zu more, which `hearth info` lists", files - MOST_LISTED);
}

void parcel_free(struct parcel *parcel)
{
    summary_free(&parcel->summary);
    profile_free(parcel->profile);
    buffer_free(&parcel->bytes);
}
