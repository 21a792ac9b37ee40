/* Names the locations of a module after they were recorded, from files with its build ID. A name
 * that a location has is kept, and so are inline frames that the new files cannot match. */
#pragma once

#include "collector/symbols/search_paths.h"
#include "core/profile/builder.h"

/* Counts of a module's sampled locations. */
struct naming_state {
    size_t total, named, with_lines;
};

/* Appends each location that some stack has. False when memory runs out. */
bool list_sampled_locations(const struct profile *profile, u32_vec *sampled) MUST_CHECK;
struct naming_state module_naming_state(const struct profile *profile, const u32_vec *sampled,
                                        module_id module);
/* Empty if the module has none. */
struct build_id module_build_id(const struct profile *profile, module_id module);

struct late_naming {
    bool has_binary, has_symbol_table, has_dwarf; /* what was found */
    const char *fault;                            /* in those files, as a phrase; or NULL */
};

struct late_naming name_module(struct builder *builder, module_id module,
                               const struct search_paths *paths);
