/* Reads an agent's folder as one profile. */
#pragma once

#include "cli/base/args.h"
#include "core/formats/import/source.h"
#include "core/profile/profile.h"

bool is_folder(const char *path);

/* Reads only the segments that the command's time ranges need. Returns NULL on failure. */
struct profile *folder_input_load(const struct args *args, const char *path,
                                  const struct progress *progress, struct error *err);
