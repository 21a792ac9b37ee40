/* The live profile with one function's code and source, which are read once and kept while the
 * samples change. */
#pragma once

#include "collector/symbols/search/search_paths.h"
#include "core/profile/builder.h"

/* Zero-initialise it. */
struct live_code {
    struct builder builder;
    char *ref;
    size_t max_rows; /* past this it is made afresh, since it keeps what has faded */
};

/* The result is valid until the next call. Returns NULL on failure. */
const struct profile *live_code_update(struct live_code *code, const struct profile *live,
                                       const char *ref, const struct search_paths *paths,
                                       struct error *err);
void live_code_free(struct live_code *code);
