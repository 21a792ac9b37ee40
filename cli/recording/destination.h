/* Where a recording goes. A file is begun under a temporary name, so that an unwritable place is
 * found before the command runs, and an earlier profile is moved aside only once this one has
 * really started. */
#pragma once

#include "core/base/error.h"

#include <limits.h>

/* Start from { .fd = -1 }. */
struct destination {
    int fd;
    const char *name; /* as the user gave it */
    bool is_file;     /* and not a pipe or a device */
    char path[PATH_MAX], temporary[PATH_MAX + 16];
};

/* "-" is standard output. */
bool destination_open(struct destination *destination, const char *name, struct error *err)
    MUST_CHECK;
/* Gives the file its name, and keeps what had that name as NAME.old. */
bool destination_claim(struct destination *destination, struct error *err) MUST_CHECK;
/* Removes a file that was never claimed. */
void destination_close(struct destination *destination);
