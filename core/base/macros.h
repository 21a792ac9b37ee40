/* Compiler attributes and the few generic helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* Calls release(&variable) when the variable leaves scope. Initialise where you declare. */
#define SCOPED(release) __attribute__((cleanup(release)))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
/* GCC drops a call to a function that only prefetches, unless it inlines it first. */
#define PREFETCHER static inline __attribute__((always_inline))
#define MUST_CHECK __attribute__((warn_unused_result))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate their arguments twice. */
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

/* For SCOPED: frees any malloc'd pointer variable. */
static inline void free_pointer(void *variable)
{
    free(*(void **)variable);
}

/* Closes a descriptor unless it is negative, and leaves -1. */
static inline void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Moves a descriptor out of a SCOPED variable. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
