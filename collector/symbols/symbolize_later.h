/* Symbolizes the locations of a module after the recording, from files with its build ID. Existing
 * names are kept, and so are inline frames that the new files lack. */
#pragma once

#include "collector/symbols/search/search_paths.h"
#include "core/profile/builder.h"

/* Counts of a module's sampled locations. */
struct symbol_coverage {
    size_t total, named, with_lines;
};

/* Appends each location that some stack has. Returns false if memory runs out. */
bool list_sampled_locations(const struct profile *profile, u32_vec *sampled) MUST_CHECK;
struct symbol_coverage module_symbol_coverage(const struct profile *profile, const u32_vec *sampled,
                                              module_id module);
/* The result is empty if the module has none. */
struct build_id module_build_id(const struct profile *profile, module_id module);

struct symbolize_result {
    bool has_binary, has_symbol_table, has_dwarf; /* what was found */
    const char *problem;                          /* in those files, as a phrase; or NULL */
};

struct symbolize_result symbolize_module(struct builder *builder, module_id module,
                                         const struct search_paths *paths);
