/* Parses the text of /proc/PID/maps, wherever it came from. */
#pragma once

#include "collector/records/record.h"
#include "core/base/buffer.h"

struct maps_entry {
    struct mapping_record mapping; /* its path points into the text */
    bool readable, executable;
};

/* Zero-initialised means empty. */
struct maps {
    struct buffer text;
    VEC(struct maps_entry) entries; /* in order of address */
};

/* Replaces the entries with those of `text`, which it splits in place, and skips malformed lines.
 * Returns false if there are none, or if memory runs out. */
bool maps_parse(struct maps *maps);
void maps_free(struct maps *maps);

/* Returns the length of a mapping's path without the kernel's " (deleted)". */
size_t mapped_path_length(const char *path);
