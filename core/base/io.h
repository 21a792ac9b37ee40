/* Whole reads and writes on descriptors. These set errno on failure, because the caller knows
 * which file it was and what the user can do about it. */
#pragma once

#include "core/base/buffer.h"

#include <sys/types.h>

bool write_all(int fd, const void *bytes, size_t size) MUST_CHECK;
/* Appends one read of at most `most` bytes. Gives the count, 0 at the end, -1 on failure. */
ssize_t read_some(int fd, struct buffer *into, size_t most);
/* Appends everything up to the end. */
bool read_all(int fd, struct buffer *into) MUST_CHECK;
/* Replaces the buffer's contents with those of the file at the formatted path. */
bool read_file(struct buffer *into, const char *path_format, ...) PRINTF_LIKE(2) MUST_CHECK;

enum writers { WRITERS_NONE, WRITERS_SOME, WRITERS_UNKNOWN };
/* Whether any process on this machine has the file open for writing. Only its owner and root can
 * tell, through a descriptor that is open for reading alone. */
enum writers file_writers(int fd);

/* The part after the last slash. */
const char *path_basename(const char *path);
/* CLOCK_MONOTONIC, in nanoseconds. */
int64_t monotonic_ns(void);
