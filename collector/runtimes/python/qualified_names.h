/* Before 3.11, a code object knows only its bare name. The qualified one follows from where the
 * code is among the functions and classes of its module. */
#pragma once

#include "collector/runtimes/python/objects.h"

/* Zero-initialised means empty. */
struct qualified_names {
    struct buffer texts; /* each ends with a zero byte */
    struct map text_by_code;
    struct map state_by_globals; /* how many names the module had when it was searched */
};

/* Returns the qualified name of the code that a frame with these globals runs, or NULL. It lasts
 * until the next call. */
const char *qualified_name_find(struct qualified_names *names, const struct python_heap *heap,
                                uint64_t globals, uint64_t code);
void qualified_names_free(struct qualified_names *names);
