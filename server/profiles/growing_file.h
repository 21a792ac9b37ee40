/* A .hearth file that was unfinished when it was opened, and may still be added to. One thread at a
 * time uses it. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

struct growing_file;

/* Reads what is there so far into a new profile, which must outlive the result. Returns NULL if the
 * path is not a plain .hearth file, such as a pipe or a gzipped one, or cannot be read. */
struct growing_file *growing_file_open(const char *path, struct profile *profile);
void growing_file_close(struct growing_file *file); /* accepts NULL */

/* Whether catching up would change the profile. It leaves the profile alone. */
bool growing_file_has_changed(struct growing_file *file);
/* Adds what has been written since, and makes the profile's ending PROFILE_GROWING while someone is
 * writing. Returns false once nothing more can come. */
bool growing_file_catch_up(struct growing_file *file);
