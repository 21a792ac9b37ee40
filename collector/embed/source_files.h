/* Reads the source files that debug info names. A profiled program picks those paths, and profiles
 * get shared, so a file is read only as that program could read it, and only if it is named like
 * source both in the debug info and after following links. */
#pragma once

#include "collector/symbols/file_view.h"
#include "core/base/buffer.h"

#include <time.h>

/* Zero-initialised means empty. */
struct source_file {
    struct buffer text;
    u32_vec line_starts; /* with one more for the end */
    time_t modified;
};

/* False if the file is absent or refused. */
bool source_file_read(struct source_file *file, const struct file_view *view, const char *path);
void source_file_free(struct source_file *file);
