/* A line on the terminal that shows how far a long read or transfer has come. Nothing shows for a
 * short one, or when standard error is not a terminal. */
#pragma once

#include "core/base/macros.h"

#define ERASE_LINE "\r\033[K"

struct progress_line {
    const char *activity; /* as in "reading" */
    int64_t next_ns;
    bool shown;
};

struct progress_line progress_line_begin(const char *activity);
/* Fits struct progress, with the line as its context. In bytes; the total is 0 if unknown. */
void progress_line_show(void *context, uint64_t done, uint64_t total);
void progress_line_end(struct progress_line *line);
