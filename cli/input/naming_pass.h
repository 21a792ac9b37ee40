/* Goes over the modules of a profile, names what it can, and says what it did for each. Ctrl-C
 * skips the rest and keeps what is done. */
#pragma once

#include "cli/input/symbol_options.h"
#include "core/profile/builder.h"

struct naming_request {
    const struct search_paths *paths;
    struct download_settings *downloads;
    /* The profile is a recording that has just used the local files, and is partly written. */
    bool while_recording;
    bool quiet;
};

void run_naming_pass(struct builder *builder, const struct naming_request *request);
