/* Embeds the lines of the script functions that a runtime's reader found. */
#pragma once

#include "collector/runtimes/reader/script_files.h"

/* `heat` is by location. The hottest functions come first, as long as the profile's source stays
 * within the limit. */
void embed_script_source(struct builder *builder, const struct script_files *files,
                         const u64_vec *heat, uint64_t limit);
