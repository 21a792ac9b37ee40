/* The viewer's pages and bundles, which bundle.cmake makes of web/static. */
#pragma once

#include <stddef.h>

struct web_file {
    const char *path;        /* NULL ends the table. Below static/, it has a hash of the content */
    const char *start, *end; /* the content, compressed with gzip */
    size_t plain_size;
};

extern const struct web_file web_files[];
