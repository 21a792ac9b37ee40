/* Opens a profile in any format that hearth reads, known by its content, gzipped or not. A file
 * that is unfinished or damaged opens with what it holds, and says so in the profile's `ending`. */
#pragma once

#include "core/formats/source.h"
#include "core/profile/profile.h"

/* The path "-" is standard input. NULL on failure, with the file named in the error. */
struct profile *profile_load(const char *path, struct error *err);
/* The source must be new. NULL on failure. */
struct profile *profile_load_from(struct source *source, struct error *err);
