/* The options that say where names come from. */
#pragma once

#include "cli/base/args.h"
#include "collector/symbols/search/search_paths.h"
#include "core/base/buffer.h"

/* The first is --symfs and --debug-dir. The second adds downloads to those. */
extern const struct option_spec search_options[], symbol_options[];

/* Zero-initialised means that nothing is downloaded. */
struct download_settings {
    struct buffer urls;
    int64_t timeout_ns;
};

/* Each fails only on wrong usage, or when memory runs out. The paths point into the args. */
bool search_options_parse(struct search_paths *paths, const struct args *args, struct error *err)
    MUST_CHECK;
bool symbol_options_parse(struct search_paths *paths, struct download_settings *downloads,
                          const struct args *args, struct error *err) MUST_CHECK;
void download_settings_free(struct download_settings *downloads);
