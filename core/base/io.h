/* Whole reads and writes on descriptors. These set errno on failure, because the caller knows
 * which file it was and what the user can do about it. */
#pragma once

#include "core/base/buffer.h"

#include <sys/types.h>

bool write_all(int fd, const void *bytes, size_t size) MUST_CHECK;
/* Appends one read of at most `max_size` bytes. Returns the count, 0 at the end, or -1 on
 * failure. */
ssize_t read_some(int fd, struct buffer *into, size_t max_size);
/* Appends everything up to the end. */
bool read_all(int fd, struct buffer *into) MUST_CHECK;
/* Replaces the buffer's contents with those of the file at the formatted path. */
bool read_file(struct buffer *into, const char *path_format, ...) PRINTF_LIKE(2) MUST_CHECK;

/* $TMPDIR, or else /tmp. */
const char *temp_folder(void);
enum temp_place { TEMP_ON_DISK, TEMP_ON_DISK_OR_IN_MEMORY };
/* Opens a file without a name in temp_folder(). The second choice is for a server whose container
 * has no writable folder. Returns -1 on failure. */
int temp_file_open(enum temp_place place);

enum writers { WRITERS_NONE, WRITERS_SOME, WRITERS_UNKNOWN };
/* Whether any process on this machine has the file open for writing. Only its owner and root can
 * find out, and only through a read-only descriptor. */
enum writers file_writers(int fd);

/* Returns the part after the last slash. */
const char *path_basename(const char *path);
/* CLOCK_MONOTONIC, in nanoseconds. */
int64_t monotonic_ns(void);
int64_t unix_ns_now(void);
/* The CPU time that the calling thread has used. */
int64_t thread_cpu_ns(void);
/* How many CPUs the calling thread may run on. */
unsigned usable_cpus(void);
