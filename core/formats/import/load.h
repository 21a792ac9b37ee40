/* Opens a profile in any format that hearth reads, gzipped or not. The format is detected from the
 * content. An unfinished or damaged file opens with the data that it has, and the profile's
 * `ending` says so. */
#pragma once

#include "core/formats/import/importer.h"

/* Zero means the default, and the options may be NULL. */
struct load_options {
    const struct importer *const *extra_importers; /* tried first; ends in NULL */
    void *context;                                 /* for their `read` */
    struct progress progress;
    uint64_t inflation_limit; /* the most bytes that gzip may produce */
    bool only_states; /* only thread states are needed, so samples and stacks may be left out */
};

/* Each returns NULL on failure. The path "-" is standard input, and errors name the file. */
struct profile *profile_load(const char *path, const struct load_options *options,
                             struct error *err);
/* Reads from the descriptor's position, and leaves it open. */
struct profile *profile_load_fd(int fd, const struct load_options *options, struct error *err);
struct profile *profile_load_memory(const void *bytes, size_t size,
                                    const struct load_options *options, struct error *err);
