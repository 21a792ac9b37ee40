/* The folder for files that hearth keeps from one run to the next, and can make again. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <sys/types.h>

#define CACHE_VARIABLE "HEARTH_CACHE"

/* Creates and opens it, and appends its absolute path. That is $HEARTH_CACHE, or /var/cache/hearth
 * for root, who under sudo must not trust the caller's home, or ~/.cache/hearth. Without a home it
 * is in the temporary folder. It fails if another user could change it. Returns -1 on failure. */
int cache_folder_open(struct buffer *path, struct error *err);
/* Makes the file appear whole, in place of any other. Sets errno on failure. */
bool cache_file_write(int folder, const char *name, mode_t mode, const void *bytes, size_t size)
    MUST_CHECK;
