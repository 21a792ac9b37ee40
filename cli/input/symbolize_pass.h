/* Symbolizes each module of a profile, and reports what it did for each. Ctrl-C skips the rest and
 * keeps what is done. */
#pragma once

#include "cli/input/symbol_options.h"
#include "core/profile/builder.h"

struct symbolize_request {
    const struct search_paths *paths;
    struct download_settings *downloads;
    /* The profile is a recording that has just used the local files, and is partly written. */
    bool while_recording;
    bool quiet;
};

void run_symbolize_pass(struct builder *builder, const struct symbolize_request *request);
