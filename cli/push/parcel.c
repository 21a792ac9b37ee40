#include "cli/push/parcel.h"

#include "cli/input/embed_options.h"
#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "core/base/text.h"
#include "core/formats/ending_note.h"
#include "core/profile/file/writer.h"

enum { MOST_LISTED = 20 };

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
           summary_build(&parcel->summary, parcel->profile, err) &&
           profile_encode(parcel->profile, &parcel->bytes, err);
}

void parcel_say_contents(const struct parcel *parcel)
{
    const struct summary *summary = &parcel->summary;
    size_t files = summary->source_files.count, functions = parcel->profile->code.count;
    if (functions)
        say("includes the machine code of %zu function%s (--no-code leaves it out)", functions,
            functions == 1 ? "" : "s");
    if (!files) {
        say("includes no source%s", functions ? "" : " and no machine code");
        return;
    }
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
