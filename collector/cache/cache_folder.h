/* The folder for files that hearth keeps from one run to the next, and can make again. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <sys/types.h>

#define CACHE_VARIABLE "HEARTH_CACHE"

enum cache_need {
    CACHE_IF_CONVENIENT,
    CACHE_REQUIRED, /* without a home, it is in the temporary folder */
};

/* Creates and opens it, and appends its absolute path. That is $HEARTH_CACHE, or /var/cache/hearth
 * for root, who under sudo must not trust the caller's home, or ~/.cache/hearth. It fails if
 * another user could change it. Returns -1 on failure. */
int cache_folder_open(struct buffer *path, enum cache_need need, struct error *err);
/* Makes the file appear whole, in place of any other. Sets errno on failure. */
bool cache_file_write(int folder, const char *name, mode_t mode, const void *bytes, size_t size)
    MUST_CHECK;

/* For the key of what lasts only until the next boot. It is 0 if the boot cannot be identified. */
uint64_t cache_key_of_boot(void);

/* Keeps bytes that only save time, for this user alone, and deletes the oldest such files beyond
 * MAX_CACHE_BYTES. A failure is ignored. */
enum { MAX_CACHE_BYTES = 512 << 20 };
void cache_put(const char *name, const void *bytes, size_t size);

/* A private mapping of a file. Zero-initialised means that there is none. */
struct cached_file {
    char *bytes;
    size_t size;
};

struct cached_file cache_get(const char *name);
void cached_file_close(struct cached_file *file);
