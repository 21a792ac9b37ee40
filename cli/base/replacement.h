/* An output that takes its name only once it is complete, so that a failure loses nothing. Standard
 * output, pipes and devices are written directly.
 *
 * A program and a file that is being recorded are never replaced, and a recorded profile only by a
 * .hearth file. Those errors have the code EEXIST and a complete message. A file of another kind
 * that a .hearth file replaces is kept as NAME.old. */
#pragma once

#include "cli/base/existing_file.h"

/* Start from { .fd = -1 }. */
struct replacement {
    int fd;
    const char *name; /* as the user gave it */
    char target[PATH_MAX];
    struct sibling_path temporary; /* "" when writing directly */
};

/* The path "-" is standard output. A new file has mode 0600. Only one may be open at a time. */
bool replacement_open(struct replacement *file, const char *path, struct error *err) MUST_CHECK;
bool replacement_commit(struct replacement *file, struct error *err) MUST_CHECK;
/* Removes the temporary file, unless it was committed. */
void replacement_close(struct replacement *file);
